//! A connection's URL, and which parts of it are secret. No message here repeats any of the text.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use crate::{name, run::LOCAL_HOST};

/// Stands for a secret. A password that really is three stars is written `%2A%2A%2A`.
pub const PLACEHOLDER: &str = "***";

const MAX_BYTES: usize = 16 * 1024;
pub(super) const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// An option whose name contains one of these is a secret.
const SECRET_WORDS: [&str; 4] = ["pass", "pwd", "secret", "token"];
/// The options known to have no say in where a secret is sent, or in how it is protected.
const HARMLESS_OPTIONS: [&str; 10] = [
    "application_name",
    "connect_timeout",
    "format",
    "compression",
    "delimiter",
    "quote",
    "encoding",
    "header",
    "decimal",
    "sheet",
];
const HOW_TO_ESCAPE: &str = "In a password, write @ as %40, / as %2F, ? as %3F, # as %23, & as %26 and % as %25.";

/// Its secrets are percent-encoded, so that every parser finds the same parts. `Debug` hides them; JSON does not.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Url {
    pub(super) scheme: String,
    /// For a server.
    pub(super) authority: Option<Authority>,
    pub(super) path: String,
    pub(super) options: Vec<(String, String)>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Authority {
    pub user: Option<String>,
    pub password: Option<String>,
    pub host: String,
}

impl Url {
    /// Takes a password as people paste it wherever that has only one reading.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.len() > MAX_BYTES || text.contains(char::is_control) {
            return Err(format!("A URL is one line of at most {} KiB. Write a line break as %0A.", MAX_BYTES / 1024));
        }
        let (scheme, rest) = text.split_once(':').unwrap_or_default();
        let (authority, rest) = match (scheme, rest.strip_prefix("//")) {
            ("postgres" | "postgresql" | "mysql" | "mariadb" | "s3", Some(rest)) => {
                let (authority, rest) = Authority::parse(rest)?;
                (Some(authority), rest.replace('@', "%40").replace('#', "%23"))
            }
            ("sqlite" | "file", _) if !rest.is_empty() => (None, rest.into()),
            ("env", _) => {
                name::check_variable(rest).map_err(|cure| format!("A variable's name follows env:. {cure}"))?;
                (None, rest.into())
            }
            _ => {
                return Err("Write a URL as postgres://…, mysql://…, sqlite:PATH, file:DIR, s3://… or env:NAME.".into());
            }
        };
        let (path, query) = rest.split_once('?').unwrap_or((&rest, ""));
        let options = query.split('&').filter(|pair| !pair.is_empty()).map(option).collect::<Result<_, _>>()?;
        Ok(Self { scheme: scheme.into(), authority, path: path.into(), options })
    }

    /// Reads the URL of a connection, filling each placeholder from the URL that it had.
    pub fn for_connection(text: &str, saved: Option<&Self>) -> Result<Self, String> {
        let mut url = Self::parse(text)?;
        let is_absolute = url.path.strip_prefix("//").unwrap_or(&url.path).starts_with('/');
        if matches!(url.scheme.as_str(), "sqlite" | "file") && !is_absolute {
            return Err(format!("Use an absolute path, such as {}:/srv/data.", url.scheme));
        }
        let is_same_address = saved.is_some_and(|saved| saved.has_address_of(&url));
        let mut saved = saved.cloned();
        let known: Vec<_> = saved.iter_mut().flat_map(Self::slots).collect();
        for (name, secret) in url.slots().filter(|(_, secret)| *secret == PLACEHOLDER) {
            match known.iter().rfind(|(known, _)| *known == name) {
                Some((_, kept)) if is_same_address => secret.clone_from(kept),
                Some(_) => return Err(format!("The address has changed, so type the {name} again in place of ***.")),
                None => return Err(format!("No {name} is saved for this connection. Type it in place of ***.")),
            }
        }
        Ok(url)
    }

    pub fn has_address_of(&self, other: &Self) -> bool {
        self.address() == other.address()
    }

    /// Fills the placeholders that `other` has secrets for, wherever it leads. For a form, which holds only what its
    /// user has typed.
    pub fn with_secrets_of(mut self, other: &mut Self) -> Self {
        let known: Vec<_> = other.slots().collect();
        for (name, secret) in self.slots().filter(|(_, secret)| *secret == PLACEHOLDER) {
            known.iter().filter(|(known, _)| *known == name).for_each(|(_, kept)| secret.clone_from(kept));
        }
        self
    }

    /// What a host connects to: the URL, or the one in the variable that it names, with `{host}` filled in.
    pub fn resolve(&self, host: &str, variable: impl FnOnce(&str) -> Option<String>) -> Result<Self, String> {
        let text = match self.variable() {
            Some(name) => variable(name).ok_or_else(|| lacks_variable(host, name))?,
            None => self.reveal(),
        };
        let url = Self::for_connection(&text, None).and_then(|url| match url.variable() {
            Some(_) => Err("A variable cannot name another.".into()),
            None => Self::parse(&url.reveal().replace("{host}", host)),
        });
        url.map_err(|fault| self.variable().map(|name| format!("In the variable {name}: {fault}")).unwrap_or(fault))
    }

    /// The name in `env:NAME`.
    pub fn variable(&self) -> Option<&str> {
        (self.scheme == "env").then_some(&self.path)
    }

    /// With its secrets.
    pub fn reveal(&self) -> String {
        let authority = self.authority.as_ref().map(|Authority { user, password, host }| match (user, password) {
            (Some(user), Some(password)) => format!("//{user}:{password}@{host}"),
            (Some(user), None) => format!("//{user}@{host}"),
            (None, _) => format!("//{host}"),
        });
        let options: Vec<_> = self.options.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let mark = if options.is_empty() { "" } else { "?" };
        format!("{}:{}{}{mark}{}", self.scheme, authority.unwrap_or_default(), self.path, options.join("&"))
    }

    /// With a placeholder for each secret.
    pub fn shown(&self) -> String {
        let mut url = self.clone();
        url.slots().for_each(|(_, secret)| *secret = PLACEHOLDER.into());
        url.reveal()
    }

    /// Decoded.
    pub fn secrets(&self) -> Vec<String> {
        self.clone().slots().map(|(_, secret)| percent_decode_str(secret).decode_utf8_lossy().into()).collect()
    }

    /// Each secret, and what it is called.
    fn slots(&mut self) -> impl Iterator<Item = (&str, &mut String)> {
        let password = self.authority.as_mut().and_then(|authority| Some(("password", authority.password.as_mut()?)));
        let options = self.options.iter_mut().map(|(name, value)| (name.as_str(), value));
        password.into_iter().chain(options.filter(|(name, _)| is_secret(name))).filter(|(_, secret)| !secret.is_empty())
    }

    /// All that decides who gets the secrets, and how. A database's name is part of it, since a pooler routes by that.
    fn address(&self) -> impl PartialEq + use<> {
        let mut options = self.options.clone();
        options.retain(|(name, _)| !is_secret(name) && !HARMLESS_OPTIONS.contains(&name.as_str()));
        options.sort_by(|a, b| a.0.cmp(&b.0));
        let server = self.authority.clone().map(|authority| (authority.user, authority.host));
        (self.scheme.clone(), server, (self.scheme != "s3").then(|| self.path.clone()), options)
    }
}

impl Authority {
    /// Also gives the path and options that follow.
    fn parse(text: &str) -> Result<(Self, &str), String> {
        let unclear = || format!("It is not clear where the host's name starts and ends. {HOW_TO_ESCAPE}");
        let end_of_host = |text: &str| text.find(['/', '?']).unwrap_or(text.len());
        let head = &text[..end_of_host(text)];
        let (login, rest) = match text.rsplit_once('@') {
            Some((login, rest)) if login.len() < head.len() => (Some(login), rest),
            // The last @ ends a password that has a slash in it, or else lies in the path or an option.
            Some((login, _)) if head.contains(':') && login.contains(['@', '?']) => return Err(unclear()),
            Some((login, rest)) if head.contains(':') => (Some(login), rest),
            _ => head.rfind('@').map_or((None, text), |at| (Some(&text[..at]), &text[at + 1..])),
        };
        let (host, rest) = rest.split_at(end_of_host(rest));
        let mut ports = host.split(',').filter_map(|host| host.rsplit(']').next()?.split_once(':'));
        if host.contains('#') || !ports.all(|(_, port)| port.parse::<u16>().is_ok()) {
            return Err(format!(
                "Write the server as USER:PASSWORD@HOST:PORT, with a number for the port. {HOW_TO_ESCAPE}"
            ));
        }
        let (user, password) = match login.and_then(|login| login.split_once(':')) {
            Some((user, password)) => (Some(user), Some(encoded(password)?)),
            None => (login, None),
        };
        let user = user.map(|user| user.replace('@', "%40").replace('#', "%23"));
        Ok((Self { user, password, host: host.into() }, rest))
    }
}

impl fmt::Debug for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shown().fmt(f)
    }
}

pub fn lacks_variable(host: &str, variable: &str) -> String {
    let machine = if host == LOCAL_HOST { "The server".into() } else { format!("The agent on {host}") };
    format!("{machine} has no environment variable {variable}.")
}

fn option(pair: &str) -> Result<(String, String), String> {
    let (name, value) =
        pair.split_once('=').ok_or_else(|| format!("Write an option as NAME=VALUE. {HOW_TO_ESCAPE}"))?;
    Ok((name.into(), if is_secret(name) { encoded(value)? } else { value.into() }))
}

fn is_secret(option: &str) -> bool {
    let name = name::folded(&percent_decode_str(option).decode_utf8_lossy());
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

/// A `+` stays a plus sign, as keys for cloud storage have them.
fn encoded(secret: &str) -> Result<String, String> {
    if secret == PLACEHOLDER {
        return Ok(secret.into());
    }
    let decoded = percent_decode_str(secret).decode_utf8().map_err(|_| HOW_TO_ESCAPE)?;
    Ok(utf8_percent_encode(&decoded, RESERVED).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pasted_password_is_understood_and_never_shown() {
        for password in ["p@ss", "p/ss", "p#ss", "pa'ss-W0rd/9", "12/34", "a:b", "100%", "é ü", "{host}", "a+b&c=d"] {
            let url = Url::parse(&format!("postgres://me@corp:{password}@db:5432/erp?sslmode=require"))
                .or_else(|_| Url::parse(&format!("postgres://me%40corp:{password}@db:5432/erp?sslmode=require")))
                .unwrap();
            assert_eq!(url.secrets(), [password]);
            assert_eq!(format!("{url:?}"), r#""postgres://me%40corp:***@db:5432/erp?sslmode=require""#);
            assert_eq!(Url::parse(&url.reveal()), url.resolve("local", |_| None));
        }
    }

    #[test]
    fn what_has_two_readings_is_refused_without_being_repeated() {
        let texts =
            ["u:h1dden@x/y@db/erp", "u:h1dden?x@db/erp", "u:h1dden/erp", "db/erp?password=a&h1dden", "u:h1dden%ab@db"];
        for text in texts {
            let fault = Url::parse(&format!("mysql://{text}")).unwrap_err();
            assert!(fault.contains("%40") && !fault.contains("h1dden"), "{fault}");
        }
        assert!(!Url::parse("host=db password=h1dden").unwrap_err().contains("h1dden"));
    }

    #[test]
    fn options_can_be_secret() {
        let url = Url::parse("s3://b/p?access_key_id=id&secret_access_key=a+b/c#@&Session_T%6Fken=t").unwrap();
        assert_eq!(url.shown(), "s3://b/p?access_key_id=id&secret_access_key=***&Session_T%6Fken=***");
        assert_eq!(url.secrets(), ["a+b/c#@", "t"]);
    }

    #[test]
    fn a_placeholder_keeps_the_secret_only_at_the_same_address() {
        let saved = Url::parse("postgres://u:one@db/erp?sslmode=require&sslpassword=two").unwrap();
        let edit = |from, to| Url::for_connection(&saved.shown().replace(from, to), Some(&saved));
        assert_eq!(edit("", ""), Ok(saved.clone()));
        assert_eq!(edit("?", "?application_name=x&").unwrap().secrets(), ["one", "two"]);
        assert_eq!(edit(":***", ":new").unwrap().secrets(), ["new", "two"]);
        let moves = [
            ("@db", "@db2"),
            ("@db", "@db:1"),
            ("//u", "//v"),
            ("erp", "hr"),
            ("require", "disable"),
            ("?", "?host=x&"),
        ];
        for (from, to) in moves {
            assert!(edit(from, to).unwrap_err().contains("type the password again"), "{to}");
        }
        assert!(Url::for_connection(&saved.shown(), None).unwrap_err().contains("No password is saved"));
    }

    #[test]
    fn a_connection_has_an_absolute_path_and_may_name_a_variable() {
        for text in ["sqlite:a.db", "sqlite://a.db", "sqlite::memory:", "file:in?format=csv"] {
            assert!(Url::for_connection(text, None).unwrap_err().contains("absolute"), "{text}");
        }
        let resolve = |value: Option<&str>| Url::parse("env:TILL")?.resolve("store-1", |_| value.map(String::from));
        assert_eq!(resolve(Some("sqlite:/srv/{host}.db")).unwrap().reveal(), "sqlite:/srv/store-1.db");
        assert!(resolve(Some("sqlite:a.db")).unwrap_err().starts_with("In the variable TILL"));
        assert!(resolve(None).unwrap_err().contains("no environment variable TILL"));
    }
}

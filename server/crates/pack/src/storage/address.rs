//! `s3://BUCKET/PREFIX?…`, and the options of any URL of files.

use std::collections::HashMap;

use jobdeck_model::name::nearest;
use percent_encoding::percent_decode_str;

use crate::{Error, Kind, Result};

/// They mean nothing to the cloud route, but one connection may serve both that and replication.
pub const FILE_OPTIONS: [&str; 8] =
    ["format", "compression", "delimiter", "quote", "encoding", "header", "decimal", "sheet"];
const S3_OPTIONS: [&str; 5] = ["endpoint", "region", "access_key_id", "secret_access_key", "session_token"];

pub struct Bucket {
    pub name: String,
    pub prefix: String,
    pub endpoint: Option<url::Url>,
    pub(super) region: Option<String>,
    pub(super) key_id: String,
    pub(super) secret: String,
    pub(super) token: Option<String>,
}

pub struct Query(HashMap<String, String>);

impl Bucket {
    /// With the options that are left. `variable` is asked for credentials only if the URL has none.
    pub fn parse(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<(Self, Query)> {
        let (place, query) = url.split_once('?').unwrap_or((url, ""));
        let mut query = Query::parse(query, &[&FILE_OPTIONS[..], &S3_OPTIONS].concat())?;
        let path = place.strip_prefix("s3://").unwrap_or_default();
        let (name, prefix) = path.split_once('/').unwrap_or((path, ""));
        if !is_plain_name(name) {
            return Err(wrong("An S3 URL reads s3://BUCKET/PREFIX?access_key_id=…&secret_access_key=…."));
        }
        let endpoint = query.take("endpoint", "an address such as https://storage.example.com", |typed| {
            let url = url::Url::parse(typed).ok()?;
            (matches!(url.scheme(), "http" | "https") && !url.authority().contains('@')).then_some(url)
        })?;
        let region =
            query.take("region", "a name such as eu-west-1", |typed| is_plain_name(typed).then(|| typed.to_owned()))?;
        let mut credentials = ["access_key_id", "secret_access_key", "session_token"].map(|name| query.text(name));
        if credentials.iter().all(Option::is_none) {
            credentials = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"].map(variable);
        }
        if !credentials.iter().flatten().all(|text| text.bytes().all(|byte| matches!(byte, b' '..=b'~'))) {
            return Err(wrong("The S3 credentials have a line break or another character that no key has."));
        }
        let [Some(key_id), Some(secret), token] = credentials.map(|text| text.filter(|text| !text.is_empty())) else {
            return Err(wrong(
                "S3 needs credentials. Put `access_key_id` and `secret_access_key` in the URL, or for `jobdeck sync` \
                 set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
            ));
        };
        let prefix = decoded(prefix).trim_matches('/').into();
        Ok((Self { name: name.into(), prefix, endpoint, region, key_id, secret, token }, query))
    }
}

impl Query {
    pub fn parse(query: &str, known: &[&str]) -> Result<Self> {
        let mut options = HashMap::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            if !known.contains(&name) {
                // Anything else may be the tail of a secret that has an & in it.
                let is_word = pair.contains('=') && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
                let typed = if is_word { format!(" `{name}`") } else { String::new() };
                let near = nearest(name, known.iter().copied()).map_or("", |(word, _)| word);
                return Err(wrong(format!("The URL has an unknown option{typed}. Did you mean `{near}`?")));
            }
            if options.insert(name.into(), decoded(value)).is_some() {
                return Err(wrong(format!("The URL has the option `{name}` twice.")));
            }
        }
        Ok(Self(options))
    }

    pub fn text(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    pub fn take<T>(&mut self, name: &str, takes: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>> {
        let refusal = || wrong(format!("The URL's option `{name}` takes {takes}."));
        self.text(name).map(|value| parse(&value).ok_or_else(refusal)).transpose()
    }

    pub fn choice<T: Copy>(&mut self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
        self.take(name, &format!("one of {}", words.join(", ")), |typed| {
            choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(typed)).map(|(_, choice)| *choice)
        })
    }
}

fn wrong(message: impl Into<String>) -> Error {
    Kind::Setting.says(message)
}

fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
}

/// A plus sign stays one, since secret keys have them.
pub fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

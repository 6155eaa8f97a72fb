//! A URL as a form edits it, one part at a time. Parts that are not set again keep their very spelling.

use percent_encoding::{AsciiSet, percent_decode_str, utf8_percent_encode};

use super::url::{Authority, PLACEHOLDER, RESERVED, Url};

const IN_PATH: &AsciiSet = &RESERVED.remove(b'/').remove(b':').remove(b'{').remove(b'}');
const IN_HOST: &AsciiSet = &IN_PATH.add(b'/').remove(b'[').remove(b']').remove(b',');

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    User,
    Password,
    Host,
    Port,
    /// A database, a bucket's prefix, a file, a folder or a variable.
    Path,
    Option(&'static str),
}

impl Url {
    /// It is not valid until its parts are set, so read `reveal` as any typed URL is read.
    pub fn blank(scheme: &str) -> Self {
        let authority = Self::parse(&format!("{scheme}://")).ok().and_then(|url| url.authority);
        Self { scheme: scheme.into(), authority, path: String::new(), options: Vec::new() }
    }

    pub fn scheme(&self) -> &str {
        &self.scheme
    }

    /// Decoded, and empty if the URL has none.
    pub fn part(&self, part: Part) -> String {
        if self.is_literal(part) {
            return self.path.clone();
        }
        percent_decode_str(self.spelling(part).unwrap_or_default()).decode_utf8_lossy().into()
    }

    /// An empty value removes the part.
    pub fn set_part(&mut self, part: Part, value: &str) {
        let reserved = match part {
            Part::User | Part::Password | Part::Port => RESERVED,
            Part::Host => IN_HOST,
            Part::Path | Part::Option(_) => IN_PATH,
        };
        let text = if self.is_literal(part) { value.into() } else { utf8_percent_encode(value, reserved).to_string() };
        self.spell(part, text);
    }

    pub fn has_placeholder(&self, part: Part) -> bool {
        self.spelling(part) == Some(PLACEHOLDER)
    }

    pub fn set_placeholder(&mut self, part: Part) {
        self.spell(part, PLACEHOLDER.into());
    }

    fn is_literal(&self, part: Part) -> bool {
        part == Part::Path && matches!(self.scheme.as_str(), "sqlite" | "env")
    }

    fn spelling(&self, part: Part) -> Option<&str> {
        let server = self.authority.as_ref();
        match part {
            Part::User => server?.user.as_deref(),
            Part::Password => server?.password.as_deref(),
            Part::Host => Some(server?.host_and_port().0),
            Part::Port => Some(server?.host_and_port().1),
            Part::Path if server.is_none() => Some(&self.path),
            Part::Path => self.path.strip_prefix('/'),
            Part::Option(name) => self.options.iter().rfind(|(other, _)| other == name).map(|(_, value)| &**value),
        }
    }

    fn spell(&mut self, part: Part, text: String) {
        let after = |mark, text: &str| if text.is_empty() { String::new() } else { format!("{mark}{text}") };
        let given = Some(text.clone()).filter(|text| !text.is_empty());
        match (part, &mut self.authority) {
            (Part::Option(name), _) => {
                self.options.retain(|(other, _)| other != name);
                self.options.extend(given.map(|value| (name.into(), value)));
            }
            (Part::Path, None) => self.path = text,
            (_, None) => {}
            (Part::Path, _) => self.path = after('/', &text),
            (Part::Host, Some(server)) => server.host = text + &after(':', server.host_and_port().1),
            (Part::Port, Some(server)) => server.host = server.host_and_port().0.to_owned() + &after(':', &text),
            (Part::User | Part::Password, Some(server)) => {
                *if part == Part::User { &mut server.user } else { &mut server.password } = given;
                // A password is written only after a user, even an empty one.
                let user = server.user.take().unwrap_or_default();
                server.user = Some(user).filter(|user| !user.is_empty() || server.password.is_some());
            }
        }
    }
}

impl Authority {
    /// Of several hosts, the port is the last one's.
    fn host_and_port(&self) -> (&str, &str) {
        let is_whole = |host: &str| host.matches('[').count() == host.matches(']').count();
        let split = self.host.rsplit_once(':').filter(|(host, port)| is_whole(host) && !port.is_empty());
        split.filter(|(_, port)| !port.contains(',')).unwrap_or((&self.host, ""))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_in_a_part_reads_back_from_the_url() {
        let parts = [
            (Part::Password, "p@ss/?#&%41 ***"),
            (Part::Port, "5433"),
            (Part::Host, "[::1]"),
            (Part::User, "me@corp:1"),
            (Part::Path, "a b?c"),
            (Part::Option("sslrootcert"), "/etc/a&b=c.pem"),
        ];
        let mut url = Url::blank("postgres");
        parts.iter().for_each(|(part, value)| url.set_part(*part, value));
        let read = Url::parse(&url.reveal()).unwrap();
        assert_eq!(parts.map(|(part, _)| (part, read.part(part))), parts.map(|(part, value)| (part, value.into())));

        parts.iter().for_each(|(part, _)| url.set_part(*part, ""));
        assert_eq!(url.reveal(), "postgres://");
    }

    #[test]
    fn three_typed_stars_are_a_password_and_a_path_is_written_as_its_connector_reads_it() {
        let mut url = Url::parse("mysql://u:***@db/erp").unwrap();
        assert!(url.has_placeholder(Part::Password));
        url.set_part(Part::Password, PLACEHOLDER);
        assert!(!url.has_placeholder(Part::Password));

        for (scheme, written) in [("sqlite", "sqlite:/srv/%41 a"), ("file", "file:/srv/%2541%20a")] {
            let mut url = Url::blank(scheme);
            url.set_part(Part::Path, "/srv/%41 a");
            assert_eq!([url.reveal(), url.part(Part::Path)], [written, "/srv/%41 a"]);
        }
    }
}

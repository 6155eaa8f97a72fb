//! Where each database's SQL can have a `:name`, and how it spells a value.

use jobdeck_model::job::ParamType;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Postgres,
    MySql {
        /// The quotes within which a backslash escapes.
        escaping: &'static str,
    },
    Sqlite,
}

impl Dialect {
    pub fn of_mysql_mode(sql_mode: &str) -> Self {
        let has = |mode| sql_mode.split(',').any(|each| each == mode);
        let escaping = match (has("NO_BACKSLASH_ESCAPES"), has("ANSI_QUOTES")) {
            (true, _) => "",
            (false, true) => "'",
            (false, false) => "'\"",
        };
        Self::MySql { escaping }
    }

    /// The offset and name of each `:name` outside strings, quoted names and comments.
    pub(super) fn placeholders(self, sql: &str) -> Vec<(usize, &str)> {
        let (mut found, mut at) = (Vec::new(), 0);
        while at < sql.len() {
            let (before, rest) = sql.split_at(at);
            // As in a cast, an array's slice `a[1:n]`, or a label.
            let is_joined = self != Self::Sqlite && before.ends_with(|c| is_in_word(c) || ":)]'\"`".contains(c));
            let name = rest.strip_prefix(':').map(word).filter(|name| !name.is_empty() && !is_joined);
            found.extend(name.map(|name| (at, name)));
            at += self.token_length(rest).unwrap_or(rest.len());
        }
        found
    }

    /// None for a string or comment that is never closed.
    fn token_length(self, sql: &str) -> Option<usize> {
        let through = |from: usize, end: &str| Some(from + sql[from..].find(end)? + end.len());
        match (self, sql.as_bytes()) {
            (Self::Postgres, [b'-', b'-', ..]) => sql.find(['\n', '\r']),
            (Self::Postgres, [b'/', b'*', ..]) => nested_comment_length(sql.as_bytes()),
            (Self::Postgres, [b'E' | b'e', b'\'', ..]) => Some(1 + quoted_length(&sql.as_bytes()[1..], true)?),
            (Self::Postgres, [b'$', ..]) if let Some(tag) = dollar_tag(sql) => through(tag.len(), tag),
            (Self::MySql { .. }, [b'#', ..] | [b'-', b'-', ..=b' ', ..]) | (Self::Sqlite, [b'-', b'-', ..]) => {
                sql.find('\n')
            }
            (_, [b'/', b'*', ..]) => through(2, "*/"),
            (Self::Sqlite, [b'[', ..]) => through(1, "]"),
            (Self::MySql { escaping }, bytes @ [quote @ (b'\'' | b'"' | b'`'), ..]) => {
                quoted_length(bytes, escaping.as_bytes().contains(quote))
            }
            (Self::Sqlite, bytes @ [b'`', ..]) | (_, bytes @ [b'\'' | b'"', ..]) => quoted_length(bytes, false),
            _ => Some(word(sql).len().max(1)),
        }
    }

    /// `value` is in its type's one spelling.
    pub(super) fn literal(self, kind: ParamType, value: Option<&str>) -> String {
        match (self, kind, value) {
            (Self::Postgres, ParamType::Integer, None) => "(NULL::integer)".into(),
            (Self::Postgres, ParamType::Number, None) => "(NULL::numeric)".into(),
            (Self::Postgres, ParamType::Date, None) => "(NULL::date)".into(),
            (_, _, None) => "NULL".into(),
            (_, ParamType::Text, Some(text)) | (Self::Sqlite, ParamType::Date, Some(text)) => self.text(text),
            (_, ParamType::Date, Some(date)) => format!("DATE '{date}'"),
            // A cast would bind more tightly than the sign.
            (_, _, Some(number)) if number.starts_with('-') => format!("({number})"),
            (_, _, Some(plain)) => plain.into(),
        }
    }

    /// Where settings change how strings are read, the spelling has no quote, space or other mark of the value's.
    fn text(self, text: &str) -> String {
        match self {
            // It has no type, and so takes that of the column beside it.
            Self::Postgres => {
                let is_mark = |c: char| c.is_ascii() && !c.is_ascii_alphanumeric();
                let spelled = |c: char| if is_mark(c) { format!("\\x{:02x}", u32::from(c)) } else { c.into() };
                format!("E'{}'", text.chars().map(spelled).collect::<String>())
            }
            Self::MySql { .. } => {
                format!("_utf8mb4 X'{}'", text.bytes().map(|byte| format!("{byte:02x}")).collect::<String>())
            }
            Self::Sqlite => format!("'{}'", text.replace('\'', "''")),
        }
    }
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_$".contains(character) || !character.is_ascii()
}

fn word(sql: &str) -> &str {
    &sql[..sql.find(|c| !is_in_word(c)).unwrap_or(sql.len())]
}

/// The `$$` or `$tag$` at the start.
fn dollar_tag(sql: &str) -> Option<&str> {
    let (tag, _) = word(&sql[1..]).split_once('$')?;
    (!tag.starts_with(|c: char| c.is_ascii_digit())).then(|| &sql[..tag.len() + 2])
}

fn quoted_length(sql: &[u8], has_escapes: bool) -> Option<usize> {
    let mut at = 1;
    loop {
        at += match *sql.get(at)? {
            b'\\' if has_escapes => 2,
            byte if byte != sql[0] => 1,
            _ if sql.get(at + 1) == Some(&sql[0]) => 2,
            _ => return Some(at + 1),
        };
    }
}

fn nested_comment_length(sql: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        (at, depth) = match sql.get(at..at + 2)? {
            b"/*" => (at + 2, depth + 1),
            b"*/" => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    Some(at)
}

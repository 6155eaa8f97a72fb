//! The kinds of line in a crontab.

use super::Kind;

pub const UNREADABLE: &str = "Cron takes only NAME=VALUE, with any quotes around the whole value, or five time fields \
and a command.";
const BLANKS: [char; 2] = [' ', '\t'];

pub enum Line<'a> {
    Comment(&'a str),
    /// A blank line, or a comment that describes nothing below it.
    Break,
    Setting {
        name: &'a str,
        value: &'a str,
    },
    Entry(Entry<'a>),
    Unreadable,
}

pub struct Entry<'a> {
    /// Five fields with one space between, or a word such as `@daily`.
    pub times: String,
    pub rest: &'a str,
}

/// Each line with its number and its text.
pub fn all(text: &str) -> impl Iterator<Item = (usize, &str, Line<'_>)> {
    text.split(['\n', '\r']).zip(1..).map(|(text, number)| (number, text, read(text.trim_start())))
}

fn read(text: &str) -> Line<'_> {
    match text.strip_prefix('#').map(|comment| comment.trim_matches(|c: char| c == '#' || c.is_whitespace())) {
        Some(comment) if is_boilerplate(comment) => Line::Break,
        Some(comment) => Line::Comment(comment),
        None if text.is_empty() => Line::Break,
        None => setting(text).or_else(|| entry(text).map(Line::Entry)).unwrap_or(Line::Unreadable),
    }
}

/// An entry that is commented out, or the last line of a header that `crontab` writes.
fn is_boilerplate(comment: &str) -> bool {
    let is_time = |field: &str| field.starts_with(|c: char| c == '*' || c.is_ascii_digit());
    entry(comment).is_some_and(|entry| entry.times.starts_with('@') || entry.times.split(' ').take(3).all(is_time))
        || comment.split_whitespace().take(3).eq(["m", "h", "dom"])
        || comment.starts_with("(Cron version")
}

/// Nothing in a value is expanded or escaped, and a `#` is part of it.
fn setting(text: &str) -> Option<Line<'_>> {
    let (name, value) = text.split_once('=')?;
    let name = name.trim_end_matches(BLANKS);
    let is_one_word = name.starts_with(['"', '\'']) || !name.contains(BLANKS);
    is_one_word.then_some(Line::Setting { name: unquoted(name)?, value: unquoted(value.trim_matches(BLANKS))? })
}

/// None if a leading quote does not close at the very end.
pub fn unquoted(text: &str) -> Option<&str> {
    match text.chars().next() {
        Some(quote @ ('"' | '\'')) => text[1..].strip_suffix(quote).filter(|inner| !inner.contains(quote)),
        _ => Some(text),
    }
}

fn entry(text: &str) -> Option<Entry<'_>> {
    let count = match text.chars().next()? {
        '@' => 1,
        '*' | '0'..='9' => 5,
        _ => return None,
    };
    let (mut fields, mut rest) = (Vec::new(), text);
    for _ in 0..count {
        let field;
        (field, rest) = first_word(rest);
        fields.push(Some(field).filter(|field| !field.is_empty())?);
    }
    Some(Entry { times: fields.join(" "), rest })
}

impl<'a> Entry<'a> {
    pub fn user_and_command(&self, kind: Kind) -> (Option<&'a str>, &'a str) {
        let (user, command) = first_word(self.rest);
        match kind {
            Kind::User => (None, self.rest),
            Kind::System => (Some(user), command),
        }
    }
}

pub fn first_word(text: &str) -> (&str, &str) {
    text.split_once(BLANKS).map_or((text, ""), |(word, rest)| (word, rest.trim_start_matches(BLANKS)))
}

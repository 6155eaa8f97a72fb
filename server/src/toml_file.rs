//! Reads TOML that people write, and points at the line when it is wrong.

use std::path::Path;

use jobdeck_model::{connection::without_url, name};
use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

use crate::text_file::TextFile;

pub struct TomlFile(TextFile);

impl TomlFile {
    pub fn read(path: &Path) -> Result<Self, String> {
        TextFile::read(path).map(Self)
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, String> {
        toml::from_str(&self.0.text).map_err(|error| {
            let message = without_url(error.message());
            let message = unknown_key(&message).unwrap_or_else(|| without_type_names(&message));
            self.at(error.span().map(|span| span.start), &message)
        })
    }

    /// Places a message about a field such as `jobs.0.tasks.1.run` at that key, or else at the nearest one above it.
    pub fn about_field(&self, field: &str, message: &str) -> String {
        let root = DeTable::parse(&self.0.text).ok().map(|root| DeValue::Table(root.into_inner()));
        let (mut value, mut rest, mut offset) = (root.as_ref(), field, None);
        while let Some(parent) = value {
            // The last key is the user's, and may have dots of its own.
            let split = rest.split_once('.').filter(|_| parent.get(rest).is_none());
            let step = split.map_or(rest, |(step, _)| step);
            let found = step.parse::<usize>().ok().and_then(|index| parent.get(index)).or_else(|| parent.get(step));
            offset = found.map(|found| found.span().start).or(offset);
            value = found.filter(|_| split.is_some()).map(|found| found.get_ref());
            rest = split.map_or(rest, |(_, rest)| rest);
        }
        self.at(offset, &format!("{rest}: {message}"))
    }

    fn at(&self, offset: Option<usize>, message: &str) -> String {
        let line = offset.map(|offset| self.0.text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1);
        format!("{}{}: {message}", self.0.name, line.map(|line| format!(", line {line}")).unwrap_or_default())
    }
}

/// Serde names the Rust type that it wanted.
fn without_type_names(message: &str) -> String {
    message
        .replace("expected u8", "expected a whole number from 0 to 255")
        .replace("expected u32", "expected a positive whole number")
        .replace("expected a nonzero u32", "expected a positive whole number")
        .replace("expected struct Task", "expected a task, as in { run = \"./report.sh\" }")
        .replace("expected struct ConnectionSpec", "expected a name and a url, under a line [[connections]]")
        .replace("expected struct JobSpec", "expected a job, under a line [[jobs]]")
        .replace(
            "map, expected a sequence",
            "table, expected a list; a list's tables take double brackets, as in [[jobs]]",
        )
}

/// Rewrites serde's "unknown field `x`, expected one of `a`, `b`".
fn unknown_key(message: &str) -> Option<String> {
    let (key, expected) = message.strip_prefix("unknown field `")?.rsplit_once("`, expected")?;
    let (nearest, _) = name::nearest(key, expected.split('`').skip(1).step_by(2))?;
    Some(format!("unknown key `{key}`; the nearest known key is `{nearest}`"))
}

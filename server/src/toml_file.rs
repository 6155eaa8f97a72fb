//! Reads TOML that people write, and points at the line when it is wrong.

use std::{fs, io, path::Path};

use jobdeck_model::name;
use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

pub struct TomlFile {
    name: String,
    text: String,
}

impl TomlFile {
    /// The path `-` is standard input.
    pub fn read(path: &Path) -> Result<Self, String> {
        let (name, text) = match path.to_str() {
            Some("-") => ("standard input".into(), io::read_to_string(io::stdin())),
            _ => (path.display().to_string(), fs::read_to_string(path)),
        };
        let text = text.map_err(|error| format!("cannot read {name}: {error}"))?;
        // A shell would take the carriage returns of a file saved on Windows as part of its commands.
        Ok(Self { name, text: text.replace("\r\n", "\n") })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, String> {
        toml::from_str(&self.text).map_err(|error| {
            let message = unknown_key(error.message()).unwrap_or_else(|| error.message().into());
            self.at(error.span().map(|span| span.start), &message)
        })
    }

    /// Places a message about a field such as `jobs.0.tasks.1.run` at that key, or else at the nearest one above it.
    pub fn about_field(&self, field: &str, message: &str) -> String {
        let root = DeTable::parse(&self.text).ok().map(|root| DeValue::Table(root.into_inner()));
        let mut value = root.as_ref();
        let path = field.split('.').map_while(|step| {
            let found = match value? {
                DeValue::Array(items) => items.get(step.parse::<usize>().ok()?),
                other => other.get(step),
            }?;
            value = Some(found.get_ref());
            Some(found.span().start)
        });
        let key = field.rsplit('.').next().unwrap_or(field);
        self.at(path.last(), &format!("{key}: {message}"))
    }

    fn at(&self, offset: Option<usize>, message: &str) -> String {
        let line = offset.map(|offset| self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1);
        format!("{}{}: {message}", self.name, line.map(|line| format!(", line {line}")).unwrap_or_default())
    }
}

/// Rewrites serde's "unknown field `x`, expected one of `a`, `b`".
fn unknown_key(message: &str) -> Option<String> {
    let (key, expected) = message.strip_prefix("unknown field `")?.rsplit_once("`, expected")?;
    let (nearest, _) = name::nearest(key, expected.split('`').skip(1).step_by(2))?;
    Some(format!("unknown key `{key}`; the nearest known key is `{nearest}`"))
}

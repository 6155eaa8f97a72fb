//! A pack as XML 1.0. Users' names and values never become markup.

use jobdeck_pack::Header;

use super::Line;
use crate::packs::content::Table;

pub fn open_pack(header: &Header, out: &mut Vec<u8>) {
    let (name, job) = (header.name, escaped(&header.job));
    out.extend(format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<pack name=\"{name}\" job=\"{job}\">\n").bytes());
}

pub fn open_table(table: &Table, out: &mut Vec<u8>) {
    let (name, extent) = (escaped(&table.task), serde_json::json!(table.extent));
    out.extend(format!("  <table name=\"{name}\" extent={extent}>\n").bytes());
    for (position, column) in table.schema.columns.iter().enumerate() {
        let key = if table.schema.key.contains(&position) { " key=\"true\"" } else { "" };
        let (name, kind) = (escaped(&column.name), escaped(&column.type_name()));
        out.extend(format!("    <column name=\"{name}\" type=\"{kind}\"{key}/>\n").bytes());
    }
}

pub fn line(table: &Table, line: &Line<'_>, out: &mut Vec<u8>) {
    out.extend(format!("    <row change=\"{}\">", line.change).bytes());
    for ((value, column), position) in line.values.iter().zip(&table.schema.columns).zip(0..) {
        let rest = match value.text() {
            None if line.unchanged.contains(&position) => " unchanged=\"true\"/>".into(),
            None => " null=\"true\"/>".into(),
            Some(text) if text.chars().all(is_allowed) => format!(">{}</value>", escaped(&text)),
            Some(text) => format!(" encoding=\"hex\">{}</value>", hex::encode(text)),
        };
        out.extend(format!("<value column=\"{}\"{rest}", escaped(&column.name)).bytes());
    }
    out.extend(b"</row>\n");
}

/// XML cannot hold the others, not even as references.
fn is_allowed(letter: char) -> bool {
    matches!(letter, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..)
}

/// Tabs and line ends are references too, since a parser would change them.
fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\t' | '\n' | '\r' => escaped.push_str(&format!("&#{};", u32::from(letter))),
            _ => escaped.push(if is_allowed(letter) { letter } else { char::REPLACEMENT_CHARACTER }),
        }
    }
    escaped
}

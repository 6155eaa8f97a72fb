//! Names and text within a statement, for a session whose sql_mode keeps backslash escapes.

use crate::data::TableName;

const LONGEST_NAME: usize = 64;

pub fn name(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// A schema is another database, as that of a foreign key's child can be.
pub fn table(table: &TableName) -> String {
    table.schema.iter().chain([&table.name]).map(|part| name(part)).collect::<Vec<_>>().join(".")
}

pub fn text(text: &str) -> String {
    let mut out = Vec::new();
    write_text(text.as_bytes(), &mut out);
    String::from_utf8_lossy(&out).into_owned()
}

pub fn write_text(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'\'');
    let mut start = 0;
    for special in memchr::memchr2_iter(b'\'', b'\\', text) {
        // The next stretch starts with it again, which doubles it.
        out.extend_from_slice(&text[start..=special]);
        start = special;
    }
    out.extend_from_slice(&text[start..]);
    out.push(b'\'');
}

pub fn check_name(name: &str) -> Result<(), String> {
    let rule = match name.chars().count() {
        0 => "cannot be empty".into(),
        length if length > LONGEST_NAME => format!("has at most {LONGEST_NAME} characters, and this has {length}"),
        _ if name.ends_with(|last: char| last.is_ascii_whitespace()) => "cannot end in a space".into(),
        _ if name.contains(|each| each == '\0' || each > '\u{FFFF}') => "cannot hold NUL or the likes of emoji".into(),
        _ => return Ok(()),
    };
    Err(format!("A name in MySQL {rule}."))
}

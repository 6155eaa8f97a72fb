//! JSON Lines: one object on each line. Numbers keep their digits, and nested values their text.

use std::{borrow::Cow, collections::HashMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{
    DataFile,
    chunks::{Chunks, whole_lines},
    columns::{Found, Pick, Survey},
    guess::{BOOL, Guess, IN_STRINGS},
};
use crate::{
    Error, Result,
    connectors::Rows,
    data::{Type, Value},
};

/// No database has more, and a file whose keys are data would fill the memory.
const MOST_COLUMNS: usize = 4096;

/// The keys seen so far, in order.
#[derive(Default)]
struct Keys {
    names: Vec<String>,
    positions: HashMap<String, usize>,
}

/// Puts an object's values at their keys' positions.
struct Members<'a, 'de> {
    keys: &'a mut Keys,
    values: &'a mut Vec<Option<&'de str>>,
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

pub fn survey(file: &DataFile<'_>) -> Result<Survey> {
    let (mut keys, mut columns) = (Keys::default(), Vec::<(Guess, bool)>::new());
    each_object(file, false, &mut keys, |values, _| {
        columns.resize_with(values.len(), Default::default);
        for (value, (guess, is_nested)) in values.iter().zip(&mut columns) {
            match value.unwrap_or("null").as_bytes() {
                b"null" => {}
                b"true" | b"false" => guess.see_known(BOOL),
                [b'{' | b'[', ..] => *is_nested = true,
                [b'"', text @ .., _] => guess.see(text, IN_STRINGS),
                number => guess.see_number(number),
            }
        }
        Ok(())
    })?;
    let found = keys.names.into_iter().zip(columns).enumerate().map(|(position, (name, (guess, is_nested)))| Found {
        name,
        kind: if is_nested { Some(Type::Json) } else { guess.kind() },
        nullable: true,
        position,
    });
    Ok(Survey::guessed(found))
}

pub fn read(file: &DataFile<'_>, survey: &Survey, picks: &[Pick<'_>], rows: &mut Rows<'_>) -> Result<()> {
    let mut keys = Keys::default();
    survey.found.iter().for_each(|found| _ = keys.position(&found.name, usize::MAX));
    each_object(file, survey.is_own, &mut keys, |values, locate| {
        rows.batch.begin_row(picks.len());
        for pick in picks {
            let Some(json) = pick.found.and_then(|found| values[found.position]).filter(|&json| json != "null") else {
                rows.batch.push_cell(None);
                continue;
            };
            let is_string = json.starts_with('"') && (survey.is_own || pick.column.kind != Type::Json);
            let text = if is_string { serde_json::from_str(json) } else { Ok(Text(json.into())) };
            text.map_err(|_| "The text has an escape that stands for no character.".into())
                .and_then(|Text(text)| pick.push_text(text.as_bytes(), &mut rows.batch))
                .map_err(|fault| locate(fault).in_column(&pick.column.name))?;
        }
        rows.end_row()
    })
}

/// Gives each object's values by position, and a way to make an error that names its line.
fn each_object(
    file: &DataFile<'_>,
    is_own: bool,
    keys: &mut Keys,
    mut visit: impl FnMut(&[Option<&str>], &dyn Fn(String) -> Error) -> Result<()>,
) -> Result<()> {
    let mut chunks = Chunks::new(file, is_own)?;
    while let Some(chunk) = chunks.next(whole_lines)? {
        let (mut values, mut start) = (Vec::new(), 0);
        for end in memchr::memchr2_iter(b'\n', b'\r', chunk.text.as_bytes()).chain([chunk.text.len()]) {
            let (line, offset) = (&chunk.text[start..end], std::mem::replace(&mut start, end + 1));
            if line.trim_ascii().is_empty() {
                continue;
            }
            let locate = |message| file.fault_at(chunk.line_at(offset), message);
            values.clear();
            values.resize(keys.names.len(), None);
            let mut parser = serde_json::Deserializer::from_str(line);
            parser.deserialize_map(Members { keys, values: &mut values }).and_then(|()| parser.end()).map_err(
                |fault| {
                    let fault = fault.to_string().replace(" line 1 column", " character");
                    locate(format!("Each line must be one JSON object, and this one is not: {fault}."))
                },
            )?;
            visit(&values, &locate)?;
        }
    }
    Ok(())
}

impl Keys {
    /// Lines mostly have their keys in one order, so `likely` is tried first.
    fn position(&mut self, name: &str, likely: usize) -> usize {
        if self.names.get(likely).is_some_and(|known| known == name) {
            return likely;
        }
        self.positions.get(name).copied().unwrap_or_else(|| {
            self.positions.insert(name.into(), self.names.len());
            self.names.push(name.into());
            self.names.len() - 1
        })
    }
}

impl<'de> Visitor<'de> for Members<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> std::result::Result<(), A::Error> {
        let mut likely = 0;
        while let Some((Text(name), value)) = object.next_entry::<Text<'_>, &RawValue>()? {
            let position = self.keys.position(&name, likely);
            self.values.resize(self.keys.names.len(), None);
            if self.values[position].replace(value.get()).is_some() {
                return Err(serde::de::Error::custom(format!("the key {name:?} comes twice")));
            }
            if position >= MOST_COLUMNS {
                return Err(serde::de::Error::custom(format!("the file has more than {MOST_COLUMNS} different keys")));
            }
            likely = position + 1;
        }
        Ok(())
    }
}

/// A JSON column's value is nested where that keeps it exact, and otherwise is a string with its text.
pub fn write_value(value: Value<'_>, kind: Type, out: &mut Vec<u8>) {
    let is_bare = match value {
        Value::Null => return out.extend(b"null"),
        Value::Bytes(bytes) => return out.extend(b"\"\\\\x".iter().chain(hex::encode(bytes).as_bytes()).chain(b"\"")),
        Value::Text(text) if kind == Type::Json && can_nest(text) => true,
        Value::Text(text) => return write_string(&String::from_utf8_lossy(text), out),
        Value::Bool(_) | Value::Int(_) => true,
        Value::Float32(number) => number.is_finite(),
        Value::Float64(number) => number.is_finite(),
        Value::Decimal(number) => number.is_finite(),
        _ => false,
    };
    let quote = (!is_bare).then_some(b'"');
    out.extend(quote);
    value.write_text(out);
    out.extend(quote);
}

pub fn write_string(text: &str, out: &mut Vec<u8>) {
    serde_json::to_writer(out, text).expect("memory takes any text");
}

fn can_nest(json: &[u8]) -> bool {
    !matches!(json, b"null" | [b'"', ..])
        && whole_lines(json) == 0
        && serde_json::from_slice::<&RawValue>(json).is_ok_and(|parsed| parsed.get().len() == json.len())
}

//! Documents for MySQL's JSON type. Its parser misreads the last digits of long numbers, such as 0.9999999999999999,
//! and its SQL parser does not, so those numbers are set again by JSON_REPLACE.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::{
    literals::{self, Refusal},
    mapping::DECIMAL_DIGITS,
    quoting,
};
use crate::data::{Batch, Type, Value};

/// With no exponent, a number of up to this many characters is read exactly.
const SAFE_LENGTH: usize = 15;
/// MySQL refuses a deeper document.
const DEEPEST: usize = 100;
const INVALID: Refusal = "it is not JSON that MySQL can read";

pub fn write(document: &[u8], out: &mut Vec<u8>) -> Result<(), Refusal> {
    let mut replacements = Vec::new();
    if may_be_misread(document) {
        replace(serde_json::from_slice(document).or(Err(INVALID))?, "$", 0, &mut replacements)?;
    }
    let (open, close) = if replacements.is_empty() { ("", "") } else { ("JSON_REPLACE(", ")") };
    out.extend(open.bytes());
    quoting::write_text(document, out);
    out.extend(replacements.into_iter().chain(close.bytes()));
    Ok(())
}

fn may_be_misread(json: &[u8]) -> bool {
    json.split(|byte| !matches!(byte, b'0'..=b'9' | b'.')).any(|digits| digits.len() > SAFE_LENGTH)
        || json.windows(2).any(|pair| matches!(pair, [b'0'..=b'9', b'e' | b'E']))
}

/// Appends `, path, number` for each number in need of it.
fn replace(value: &RawValue, path: &str, depth: usize, out: &mut Vec<u8>) -> Result<(), Refusal> {
    let text = value.get();
    match text.as_bytes() {
        _ if depth > DEEPEST => Err(INVALID),
        json if !may_be_misread(json) => Ok(()),
        [b'{', ..] => {
            let members: BTreeMap<String, &RawValue> = serde_json::from_str(text).or(Err(INVALID))?;
            members.into_iter().try_for_each(|(name, member)| {
                replace(member, &format!("{path}.{}", serde_json::Value::String(name)), depth + 1, out)
            })
        }
        [b'[', ..] => {
            let items: Vec<&RawValue> = serde_json::from_str(text).or(Err(INVALID))?;
            (0..)
                .zip(items)
                .try_for_each(|(at, item): (usize, _)| replace(item, &format!("{path}[{at}]"), depth + 1, out))
        }
        [b'"', ..] => Ok(()),
        _ if text.parse::<i64>().is_ok() || text.parse::<u64>().is_ok() => Ok(()),
        number => {
            out.extend(format!(",{},", quoting::text(path)).bytes());
            let fits = |kind| Batch::default().push_converted(Value::Text(number), kind).is_ok();
            match text.parse() {
                Ok(double) if fits(Type::Float64) => literals::write_double(double, out),
                _ if !text.contains(['e', 'E']) && fits(Type::Decimal(Some(DECIMAL_DIGITS))) => out.extend(number),
                _ => return Err("one of its numbers would be rounded"),
            }
            Ok(())
        }
    }
}

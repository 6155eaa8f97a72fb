//! Values as SQL, and the values that the server would change without a warning.

use super::{
    json, quoting,
    types::{Size, SqlType},
};
use crate::data::{
    Interval, Value,
    calendar::{self, Day, MICROS_PER_SECOND},
};

const TIME_LIMIT: u64 = 839 * 3600 * MICROS_PER_SECOND as u64;

/// Why a value does not fit, as the end of a sentence.
pub type Refusal = &'static str;

#[inline]
pub fn check(value: Value<'_>, kind: &SqlType) -> Result<(), Refusal> {
    const FINITE: Refusal = "MySQL has no NaN or infinity";
    const ROUNDED: Refusal = "it would be rounded";
    let require = |holds: bool, refusal| if holds { Ok(()) } else { Err(refusal) };
    let keeps = |micros: i64, digits: u8| require(micros % 10_i64.pow((6 - digits).into()) == 0, ROUNDED);
    match (value, kind) {
        (Value::Int(year), SqlType::Year) => require(year == 0 || year > 1900, "its years start in 1901"),
        (Value::Int(number), SqlType::Bit(_)) => require(number >= 0, "it is negative"),
        (Value::Decimal(number), _) if !number.is_finite() => Err(FINITE),
        (Value::Decimal(number), SqlType::Bit(_)) => require(number.scaled(0) >= Some(0), "it is negative"),
        (Value::Float32(number), _) if !number.is_finite() => Err(FINITE),
        (Value::Float64(number), _) if !number.is_finite() => Err(FINITE),
        (Value::Float32(_) | Value::Float64(_), SqlType::Float { digits: Some((_, scale)), .. }) => {
            let scale = usize::from(*scale);
            let is_kept = match value {
                Value::Float32(number) => format!("{number:.scale$}").parse() == Ok(number),
                other => matches!(other, Value::Float64(number) if format!("{number:.scale$}").parse() == Ok(number)),
            };
            require(is_kept, ROUNDED)
        }
        (Value::Text(text), SqlType::Text(Size::Fixed(_))) => {
            require(!text.ends_with(b" "), "it would lose its last spaces")
        }
        (Value::Bytes(bytes), SqlType::Bytes(Size::Fixed(size))) => {
            require(bytes.len() >= *size as usize, "it would be padded")
        }
        // Anything else could be taken for a label's number, or for a label in another case or order.
        (Value::Text(text), SqlType::Enum(labels)) if !kind.has_doubtful_labels() => {
            require(labels.iter().any(|label| label.as_bytes() == text), "it is none of the labels")
        }
        (Value::Text(text @ [_, ..]), SqlType::Set(labels)) if !kind.has_doubtful_labels() => {
            let mut later = labels.iter();
            let is_listed =
                text.split(|&byte| byte == b',').all(|member| later.any(|label| label.as_bytes() == member));
            require(is_listed, "it is no list of the labels in their order")
        }
        (Value::Date(days), _) => check_day(days),
        (
            Value::Timestamp(micros) | Value::TimestampTz(micros),
            SqlType::Datetime(digits) | SqlType::Timestamp(digits),
        ) => {
            let (days, of_day) = calendar::split(micros);
            check_day(days).and(keeps(of_day, *digits))
        }
        (Value::Interval(Interval { micros, days, months }), SqlType::Time(digits)) => {
            let is_short = (days, months) == (0, 0) && micros.unsigned_abs() < TIME_LIMIT;
            require(is_short, "it has no days or months, and fewer than 839 hours").and(keeps(micros, *digits))
        }
        _ => Ok(()),
    }
}

/// For a value that has passed `check`.
#[inline]
pub fn write(value: Value<'_>, kind: &SqlType, out: &mut Vec<u8>) -> Result<(), Refusal> {
    match value {
        Value::Null => out.extend_from_slice(b"NULL"),
        Value::Bool(_) | Value::Int(_) => value.write_text(out),
        // Zeros beyond the column's digits would earn a warning.
        Value::Decimal(number) => number.write_with_scale(number.digits().1, out),
        // The server reads a double first, so a float's own shortest digits would be rounded twice.
        Value::Float32(number) => write_double(number.into(), out),
        Value::Float64(number) => write_double(number, out),
        Value::Text(text) if *kind == SqlType::Json => return json::write(text, out),
        Value::Text(text) => quoting::write_text(text, out),
        Value::Bytes(bytes) => {
            out.extend_from_slice(b"x'");
            let start = out.len();
            out.resize(start + 2 * bytes.len(), 0);
            hex::encode_to_slice(bytes, &mut out[start..]).expect("there are two digits for each byte");
            out.push(b'\'');
        }
        // The session is in UTC.
        Value::TimestampTz(micros) => return write(Value::Timestamp(micros), kind, out),
        Value::Date(_) | Value::Time(_) | Value::Timestamp(_) | Value::Interval(_) | Value::Uuid(_) => {
            out.push(b'\'');
            value.write_text(out);
            out.push(b'\'');
        }
    }
    Ok(())
}

/// With no exponent it would be a decimal.
pub fn write_double(number: f64, out: &mut Vec<u8>) {
    let mut buffer = ryu::Buffer::new();
    let digits = buffer.format(number);
    out.extend(digits.bytes().chain(if digits.contains('e') { "" } else { "e0" }.bytes()));
}

fn check_day(days: i32) -> Result<(), Refusal> {
    match calendar::day(days) {
        Day::Real(civil) if (1..=9999).contains(&civil.year) => Ok(()),
        Day::Zero(_) => Ok(()),
        _ => Err("MySQL has only the years 1 to 9999"),
    }
}

//! MySQL's stored JSON, spelled just as the server spells it for a query.

use std::io::{self, Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use mysql::{Value as Cell, consts::ColumnType};
use mysql_common::{
    binlog::{
        decimal::Decimal,
        jsonb::{ObjectKey, OpaqueValue, Value},
    },
    io::ParseBuf,
};

use super::times;
use crate::connectors::mysql::capture::cursor::little_endian;

/// The powers of ten between which a number is written without an exponent.
const PLAIN: std::ops::Range<i32> = -15..15;
/// The bytes that fill one line of Base64.
const LINE: usize = 57;

pub fn text(stored: &[u8]) -> Option<Vec<u8>> {
    // What a column that allows no NULL holds until it is given a value.
    let value = if stored.is_empty() { Value::Null } else { ParseBuf(stored).parse(()).ok()? };
    let mut out = Vec::with_capacity(stored.len());
    write(&value, &mut out).ok().map(|()| out)
}

fn write(value: &Value<'_>, out: &mut Vec<u8>) -> io::Result<()> {
    match value {
        Value::Null => write!(out, "null"),
        Value::Bool(flag) => write!(out, "{flag}"),
        Value::I16(number) => write!(out, "{number}"),
        Value::U16(number) => write!(out, "{number}"),
        Value::I32(number) => write!(out, "{number}"),
        Value::U32(number) => write!(out, "{number}"),
        Value::I64(number) => write!(out, "{number}"),
        Value::U64(number) => write!(out, "{number}"),
        Value::F64(number) => write_double(*number, out),
        Value::String(text) => write_text(text.str_raw(), out),
        Value::SmallArray(items) => write_list(items.iter(), *b"[]", out, write),
        Value::LargeArray(items) => write_list(items.iter(), *b"[]", out, write),
        Value::SmallObject(members) => write_list(members.iter(), *b"{}", out, write_member),
        Value::LargeObject(members) => write_list(members.iter(), *b"{}", out, write_member),
        Value::Opaque(value) => write_opaque(value, out),
    }
}

fn write_list<T>(
    items: impl Iterator<Item = io::Result<T>>,
    [open, close]: [u8; 2],
    out: &mut Vec<u8>,
    write_item: fn(&T, &mut Vec<u8>) -> io::Result<()>,
) -> io::Result<()> {
    out.push(open);
    for (at, item) in items.enumerate() {
        out.extend(if at == 0 { "" } else { ", " }.bytes());
        write_item(&item?, out)?;
    }
    out.write_all(&[close])
}

fn write_member((name, value): &(ObjectKey<'_>, Value<'_>), out: &mut Vec<u8>) -> io::Result<()> {
    write_text(name.value_raw(), out)?;
    out.extend(b": ");
    write(value, out)
}

fn write_text(text: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    Ok(serde_json::to_writer(out, str::from_utf8(text).map_err(io::Error::other)?)?)
}

fn write_double(number: f64, out: &mut Vec<u8>) -> io::Result<()> {
    // Where two shortest spellings are equally near, this takes the even one as the server does, and `format!` does not.
    let mut buffer = ryu::Buffer::new();
    let shortest = buffer.format(number.abs());
    let (mantissa, power) = shortest.split_once('e').unwrap_or((shortest, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = format!("{whole}{fraction}");
    let significant = all.trim_start_matches('0');
    let power = power.parse::<i32>().map_err(io::Error::other)? + significant.len() as i32 - fraction.len() as i32 - 1;
    let digits = significant.trim_end_matches('0');
    out.extend(number.is_sign_negative().then_some(b'-'));
    let (before, zeros) = ((power + 1).max(0) as usize, (-power - 1).max(0) as usize);
    match digits.len() {
        0 => write!(out, "0.0"),
        length if power >= 0 && length > before => write!(out, "{}.{}", &digits[..before], &digits[before..]),
        1 if !PLAIN.contains(&power) => write!(out, "{digits}e{power}"),
        _ if !PLAIN.contains(&power) => write!(out, "{}.{}e{power}", &digits[..1], &digits[1..]),
        _ if power < 0 => write!(out, "0.{}{digits}", "0".repeat(zeros)),
        _ => write!(out, "{digits:0<before$}.0"),
    }
}

/// A value of a SQL type that JSON lacks.
fn write_opaque(value: &OpaqueValue<'_>, out: &mut Vec<u8>) -> io::Result<()> {
    let (kind, bytes) = (value.value_type(), value.data_raw());
    let packed = || little_endian(bytes) as i64;
    let cell = match kind {
        ColumnType::MYSQL_TYPE_NEWDECIMAL => return write!(out, "{}", Decimal::read_packed(bytes, false)?),
        ColumnType::MYSQL_TYPE_TIME => times::unpack_time(packed()),
        ColumnType::MYSQL_TYPE_DATE | ColumnType::MYSQL_TYPE_DATETIME | ColumnType::MYSQL_TYPE_TIMESTAMP => {
            times::unpack_datetime(packed())
        }
        _ => Cell::NULL,
    };
    match cell {
        Cell::Date(year, month, day, ..) if kind == ColumnType::MYSQL_TYPE_DATE => {
            write!(out, "\"{year:04}-{month:02}-{day:02}\"")
        }
        Cell::Date(year, month, day, hours, minutes, seconds, micros) => {
            write!(out, "\"{year:04}-{month:02}-{day:02} {hours:02}:{minutes:02}:{seconds:02}.{micros:06}\"")
        }
        Cell::Time(is_negative, days, hours, minutes, seconds, micros) => {
            let (sign, hours) = (if is_negative { "-" } else { "" }, days * 24 + u32::from(hours));
            write!(out, "\"{sign}{hours:02}:{minutes:02}:{seconds:02}.{micros:06}\"")
        }
        _ => {
            let lines: Vec<_> = bytes.chunks(LINE).map(|line| BASE64_STANDARD.encode(line)).collect();
            write_text(format!("base64:type{}:{}", kind as u8, lines.join("\n")).as_bytes(), out)
        }
    }
}

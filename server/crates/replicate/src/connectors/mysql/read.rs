//! Rows by the binary protocol, which unlike the text one gives floats exactly.

use std::{mem, time::Instant};

use mysql::{
    Value as Cell,
    consts::{ColumnFlags, ColumnType},
    prelude::Queryable,
};

use super::{
    mapping::DECIMAL_DIGITS,
    quoting,
    session::Session,
    types::{Size, SqlType},
};
use crate::{
    Error, Result,
    connectors::Rows,
    data::{
        Batch, Interval, Schema, Type, Value,
        calendar::{self, Civil, MICROS_PER_SECOND},
    },
};

const BINARY_CHARSET: u16 = 63;
/// Warnings that a value was cut: by GROUP_CONCAT, or to NULL for passing max_allowed_packet.
const CUT_SHORT: [u16; 2] = [1260, 1301];

pub fn describe(session: &mut Session, query: &str) -> Result<Schema> {
    let sql = format!("SELECT * FROM ({query}\n) AS q");
    let columns = session.with(&sql, |connection| {
        let statement = connection.prep(&sql)?;
        let columns = statement.columns().iter().map(|it| type_of(it).column(&it.name_str(), true, None)).collect();
        connection.close(statement).map(|()| columns)
    })?;
    Ok(Schema { columns, ..Schema::default() })
}

pub fn read(session: &mut Session, schema: &Schema, from: &str, rows: &mut Rows<'_>) -> Result<()> {
    let names: Vec<String> = schema.columns.iter().map(|column| quoting::name(&column.name)).collect();
    let sql = format!("SELECT {} FROM {from}", names.join(", "));
    let deadline = session.timeout().map(|timeout| Instant::now() + timeout);
    let taken = session.with(&sql, |connection| {
        let statement = connection.prep(&sql)?;
        let mut result = connection.exec_iter(&statement, ())?;
        let is_bit: Vec<bool> =
            result.columns().as_ref().iter().map(|it| it.column_type() == ColumnType::MYSQL_TYPE_BIT).collect();
        while let Some(row) = result.next() {
            let taken = match deadline {
                Some(deadline) if Instant::now() > deadline => {
                    Err(Error::passing("Reading the rows passed the time-out. Raise the command time-out."))
                }
                _ => push_row(&row?.unwrap(), schema, &is_bit, &mut rows.batch).and_then(|()| rows.end_row()),
            };
            if taken.is_err() {
                // Dropping it would read all the other rows.
                mem::forget(result);
                return Ok(taken);
            }
        }
        drop(result);
        connection.close(statement).map(Ok)
    })?;
    taken.inspect_err(|_| session.abandon())?;
    let cut = session.warnings()?.into_iter().find(|warning| CUT_SHORT.contains(&warning.code));
    cut.map_or(Ok(()), |warning| Err(warning.into()))
}

pub fn push_row(row: &[Cell], schema: &Schema, is_bit: &[bool], batch: &mut Batch) -> Result<()> {
    batch.begin_row(schema.columns.len());
    for (at, column) in schema.columns.iter().enumerate() {
        if push(&row[at], column.kind, is_bit[at], batch).is_none() {
            return Err(invalid(at, row, schema, is_bit));
        }
    }
    Ok(())
}

pub fn invalid(at: usize, row: &[Cell], schema: &Schema, is_bit: &[bool]) -> Error {
    let column = &schema.columns[at];
    let message = format!(
        "The value is not valid for its type, {}. Correct it at the source, or leave the column out.",
        column.type_name()
    );
    Error::new(message).in_column(&column.name).at_row(name_row(row, schema, is_bit))
}

#[inline]
fn push(cell: &Cell, kind: Type, is_bit: bool, batch: &mut Batch) -> Option<()> {
    let value = match (cell, kind) {
        (Cell::NULL, _) => Value::Null,
        (Cell::Bytes(bits), _) if is_bit => {
            let number = bits.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
            return push(&Cell::UInt(number), kind, false, batch);
        }
        (&Cell::Int(number), Type::Decimal(_)) => return push_digits(number, kind, batch),
        (&Cell::UInt(number), Type::Decimal(_)) => return push_digits(number, kind, batch),
        (&Cell::UInt(bit @ (0 | 1)), Type::Bool) => Value::Bool(bit == 1),
        (&Cell::Int(number), _) => Value::Int(number),
        (&Cell::UInt(number), _) => Value::Int(number.try_into().ok()?),
        (&Cell::Float(number), _) => Value::Float32(number),
        (&Cell::Double(number), _) => Value::Float64(number),
        (Cell::Bytes(bytes), Type::Bytes(_)) => Value::Bytes(bytes),
        (Cell::Bytes(text), Type::Decimal(digits)) if has_digits(text, digits) => return batch.push_parsed(text, kind),
        (Cell::Bytes(text), _) => Value::Text(str::from_utf8(text).ok()?.as_bytes()),
        (&Cell::Date(year, month, day, hours, minutes, seconds, micros), _) => {
            let days = calendar::days_or_zero_date(Civil { year: year.into(), month, day })?;
            match (kind, clock(hours.into(), minutes, seconds, micros)) {
                (Type::Date, 0) => Value::Date(days),
                (Type::TimestampTz(_), of_day) => Value::TimestampTz(calendar::join(days, of_day)?),
                (_, of_day) => Value::Timestamp(calendar::join(days, of_day)?),
            }
        }
        (&Cell::Time(is_negative, days, hours, minutes, seconds, micros), _) => {
            let micros = clock(i64::from(days) * 24 + i64::from(hours), minutes, seconds, micros);
            Value::Interval(Interval { micros: if is_negative { -micros } else { micros }, ..Interval::default() })
        }
    };
    batch.push_converted(value, kind).ok()
}

fn push_digits(number: impl itoa::Integer, kind: Type, batch: &mut Batch) -> Option<()> {
    let mut buffer = itoa::Buffer::new();
    let text = buffer.format(number).as_bytes();
    matches!(kind, Type::Decimal(digits) if has_digits(text, digits)).then(|| batch.push_parsed(text, kind))?
}

fn clock(hours: i64, minutes: u8, seconds: u8, micros: u32) -> i64 {
    ((hours * 60 + i64::from(minutes)) * 60 + i64::from(seconds)) * MICROS_PER_SECOND + i64::from(micros)
}

/// Whether a number is within these digits by its length alone.
fn has_digits(number: &[u8], digits: Option<(u16, u16)>) -> bool {
    let mut parts = number.strip_prefix(b"-").unwrap_or(number).split(|&byte| byte == b'.').map(<[u8]>::len);
    let (before, after) = (parts.next().unwrap_or(0), parts.next().unwrap_or(0));
    digits.is_none_or(|(precision, scale)| before + usize::from(scale) <= precision.into() && after <= scale.into())
}

/// A cell that cannot be read shows as NULL.
fn name_row(row: &[Cell], schema: &Schema, is_bit: &[bool]) -> String {
    let mut whole = Batch::default();
    whole.begin_row(schema.columns.len());
    for (at, column) in schema.columns.iter().enumerate() {
        let is_sound = push(&row[at], column.kind, is_bit[at], &mut Batch::default()).is_some();
        push(if is_sound { &row[at] } else { &Cell::NULL }, column.kind, is_bit[at], &mut whole);
    }
    whole.rows().map(|row| row.describe(schema)).collect()
}

/// For a column of a query's result. The server only estimates the length of a text, so that is left open.
fn type_of(column: &mysql::Column) -> SqlType {
    let (is_unsigned, length) = (column.flags().contains(ColumnFlags::UNSIGNED_FLAG), column.column_length());
    let (int, digits) = (|bits| SqlType::Int { bits, is_unsigned }, column.decimals().min(6));
    match column.column_type() {
        ColumnType::MYSQL_TYPE_TINY => int(8),
        ColumnType::MYSQL_TYPE_SHORT => int(16),
        ColumnType::MYSQL_TYPE_INT24 => int(24),
        ColumnType::MYSQL_TYPE_LONG => int(32),
        ColumnType::MYSQL_TYPE_LONGLONG => int(64),
        ColumnType::MYSQL_TYPE_BIT => SqlType::Bit(length.clamp(1, 64) as u8),
        ColumnType::MYSQL_TYPE_YEAR => SqlType::Year,
        ColumnType::MYSQL_TYPE_DECIMAL | ColumnType::MYSQL_TYPE_NEWDECIMAL => {
            // The length counts the sign and the point.
            let scale = u16::from(column.decimals());
            let precision = length.saturating_sub(u32::from(!is_unsigned) + u32::from(scale > 0));
            SqlType::Decimal {
                precision: precision.clamp(1, DECIMAL_DIGITS.0.into()) as u16,
                scale,
                is_unsigned: false,
            }
        }
        ColumnType::MYSQL_TYPE_FLOAT => SqlType::Float { is_double: false, digits: None },
        ColumnType::MYSQL_TYPE_DOUBLE => SqlType::Float { is_double: true, digits: None },
        ColumnType::MYSQL_TYPE_DATE | ColumnType::MYSQL_TYPE_NEWDATE => SqlType::Date,
        ColumnType::MYSQL_TYPE_TIME => SqlType::Time(digits),
        ColumnType::MYSQL_TYPE_DATETIME => SqlType::Datetime(digits),
        ColumnType::MYSQL_TYPE_TIMESTAMP => SqlType::Timestamp(digits),
        ColumnType::MYSQL_TYPE_JSON => SqlType::Json,
        ColumnType::MYSQL_TYPE_GEOMETRY => SqlType::Geometry("geometry"),
        ColumnType::MYSQL_TYPE_NULL => SqlType::LONGTEXT,
        _ if column.character_set() == BINARY_CHARSET => SqlType::Bytes(Size::Long(4)),
        _ => SqlType::LONGTEXT,
    }
}

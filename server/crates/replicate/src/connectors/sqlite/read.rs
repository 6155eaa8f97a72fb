//! Stored values as cells of their column's type: exactly, or not at all.

use rusqlite::types::ValueRef;
use serde::de::IgnoredAny;

use super::{failure, quote, session::Session, types::FLOAT_DIGITS};
use crate::{
    Error, Result,
    connectors::Rows,
    data::{Batch, Column, Schema, Type, Value},
};

/// A float holds every integer up to this.
const FLOAT_INTEGERS: u64 = 1 << f64::MANTISSA_DIGITS;

pub fn select<'a>(columns: impl Iterator<Item = &'a Column>, from: &str) -> String {
    format!("SELECT {} FROM {from}", columns.map(|column| quote(&column.name)).collect::<Vec<_>>().join(", "))
}

pub fn read(session: &Session, schema: &Schema, from: &str, rows: &mut Rows<'_>) -> Result<()> {
    let mut statement = session.prepare(&select(schema.columns.iter(), from))?;
    let mut found = statement.raw_query();
    while let Some(row) = found.next().map_err(failure)? {
        rows.batch.begin_row(schema.columns.len());
        for (position, column) in schema.columns.iter().enumerate() {
            let value = row.get_ref_unwrap(position);
            if push_into(&mut rows.batch, value, column).is_none() {
                return Err(misfit(value, column).in_column(&column.name).at_row(describe(row, schema)));
            }
        }
        rows.end_row()?;
    }
    Ok(())
}

#[inline]
pub fn push_into(batch: &mut Batch, stored: ValueRef<'_>, column: &Column) -> Option<()> {
    (column.nullable || !matches!(stored, ValueRef::Null)).then(|| push(batch, stored, column.kind))?
}

#[inline]
pub fn push(batch: &mut Batch, stored: ValueRef<'_>, kind: Type) -> Option<()> {
    let value = match (stored, kind) {
        (ValueRef::Null, _) => Value::Null,
        (ValueRef::Integer(number), Type::Int16 | Type::Int32 | Type::Int64) => Value::Int(number),
        (ValueRef::Integer(number @ (0 | 1)), Type::Bool) => Value::Bool(number == 1),
        (ValueRef::Integer(number), Type::Float32 | Type::Float64) if number.unsigned_abs() <= FLOAT_INTEGERS => {
            Value::Float64(number as f64)
        }
        (ValueRef::Real(number), Type::Float32 | Type::Float64) => Value::Float64(number),
        (ValueRef::Text(b"NaN"), Type::Float32 | Type::Float64) => Value::Float64(f64::NAN),
        (ValueRef::Integer(number), Type::Decimal(_) | Type::Text(_) | Type::Json) => {
            return push_number(batch, Value::Int(number), number as f64, kind);
        }
        (ValueRef::Real(number), Type::Decimal(_) | Type::Text(_) | Type::Json) => {
            return push_number(batch, Value::Float64(number), number, kind);
        }
        (ValueRef::Text(bytes) | ValueRef::Blob(bytes), Type::Bytes(_)) => Value::Bytes(bytes),
        (ValueRef::Text(text) | ValueRef::Blob(text), Type::Text(_)) => Value::Text(utf8(text)?.as_bytes()),
        (ValueRef::Text(text), Type::Json) => {
            serde_json::from_str::<IgnoredAny>(utf8(text)?).ok().map(|_| Value::Text(text))?
        }
        (ValueRef::Blob(bytes), Type::Uuid) => Value::Bytes(bytes),
        (ValueRef::Text(_), Type::Int16 | Type::Int32 | Type::Int64 | Type::Float32 | Type::Float64) => return None,
        (
            ValueRef::Text(text),
            Type::Decimal(Some(_)) | Type::Time(..6) | Type::Timestamp(..6) | Type::TimestampTz(..6),
        ) => Value::Text(text),
        // The remaining types have no limits to check.
        (ValueRef::Text(text), _) => return batch.push_parsed(text, kind),
        _ => return None,
    };
    batch.push_converted(value, kind).ok()
}

/// A float stands for the shortest decimal that leads to it.
fn push_number(batch: &mut Batch, value: Value<'_>, number: f64, kind: Type) -> Option<()> {
    if let Type::Decimal(Some((precision, scale @ ..=FLOAT_DIGITS))) = kind {
        let power = |digits: u16| 10_u64.pow(digits.into()) as f64;
        let unscaled = (number * power(scale)).round();
        if unscaled.abs() < power(precision.min(FLOAT_DIGITS)) && unscaled / power(scale) == number {
            batch.push_scaled((unscaled as i64).into(), scale);
            return Some(());
        }
    }
    batch.push_converted(value, kind).ok().filter(|()| kind != Type::Json || number.is_finite())
}

fn utf8(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok()
}

fn misfit(stored: ValueRef<'_>, column: &Column) -> Error {
    let (shown, name) = (as_stored(stored).0.quoted(), &column.name);
    let (fault, expression) = match (stored, column.kind) {
        (ValueRef::Null, _) => {
            return Error::new("It is NULL, which a key cannot be. Give the row a value, or filter it out.");
        }
        (ValueRef::Text(bytes) | ValueRef::Blob(bytes), _) if utf8(bytes).is_none() => {
            ("is not UTF-8 text".into(), format!("CAST({name} AS BLOB)"))
        }
        (ValueRef::Integer(_), Type::Date | Type::Timestamp(_) | Type::TimestampTz(_)) => {
            ("is a number among times".into(), format!("datetime({name}, 'auto')"))
        }
        (_, kind) => (format!("does not fit the type {kind}"), format!("CAST({name} AS TEXT)")),
    };
    Error::new(format!("The value {shown} {fault}. Correct it, or use a query that selects {expression}."))
}

fn describe(row: &rusqlite::Row<'_>, schema: &Schema) -> String {
    let (mut schema, mut batch) = (schema.clone(), Batch::default());
    batch.begin_row(schema.columns.len());
    for (position, column) in schema.columns.iter_mut().enumerate() {
        let (value, kind) = as_stored(row.get_ref_unwrap(position));
        batch.push(value, kind);
        column.kind = kind;
    }
    crate::data::Row(batch.bytes()).describe(&schema)
}

fn as_stored(stored: ValueRef<'_>) -> (Value<'_>, Type) {
    match stored {
        ValueRef::Null => (Value::Null, Type::Int64),
        ValueRef::Integer(number) => (Value::Int(number), Type::Int64),
        ValueRef::Real(number) => (Value::Float64(number), Type::Float64),
        ValueRef::Text(text) if utf8(text).is_some() => (Value::Text(text), Type::Text(None)),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => (Value::Bytes(bytes), Type::Bytes(None)),
    }
}

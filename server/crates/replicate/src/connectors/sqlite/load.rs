//! Adds rows by prepared statements of many rows each.

use rusqlite::{Statement, ffi, types::ValueRef};

use super::{
    failure, quote,
    session::Session,
    types::{self, Affinity, FLOAT_DIGITS},
};
use crate::{
    Error, Result,
    data::{Batch, Decimal, Row, Schema, Type, Value},
    sql::{self, Loadable},
};

/// Enough to spread a statement's cost, while its copies of the values still fit SQLite's quick allocator.
const CELLS_PER_STATEMENT: usize = 256;

pub fn load(session: &Session, table: &Loadable<'_>, batches: &mut dyn Iterator<Item = Result<Batch>>) -> Result<()> {
    let columns = &table.schema.columns;
    // FAIL needs no statement journal, and leaves a count that points to the row at fault. But it would also override
    // what a trigger's own statements do on a conflict.
    let (verb, most) =
        match table.is_new || !has_triggers(session, table.name)? || settles_conflicts(session, table.name)? {
            true => ("INSERT OR FAIL", CELLS_PER_STATEMENT.div_ceil(columns.len())),
            false => ("INSERT", 1),
        };
    let names = columns.iter().map(|column| quote(&column.name)).collect::<Vec<_>>().join(", ");
    let row = format!("({})", vec!["?"; columns.len()].join(","));
    let insert = |rows| format!("{verb} INTO {} ({names}) VALUES {}", table.name, vec![&row[..]; rows].join(","));
    let (mut one, mut many) =
        (session.prepare(&insert(1))?, session.connection.prepare(&insert(most)).map_err(failure)?);
    let affinities = columns.iter().map(|column| types::affinity(&types::declared(column))).collect();
    let mut writer = Writer { session, schema: table.schema, affinities, text: Vec::new() };
    for batch in batches {
        let batch = batch?;
        session.restart_timeout();
        let rows: Vec<Row<'_>> = batch.rows().collect();
        let mut groups = rows.chunks_exact(most);
        groups.try_for_each(|group| writer.insert(&mut many, group))?;
        groups.remainder().chunks(1).try_for_each(|row| writer.insert(&mut one, row))?;
    }
    Ok(())
}

pub fn has_triggers(session: &Session, quoted: &str) -> Result<bool> {
    is_in_schema(session, quoted, "type = 'trigger'")
}

/// By an ON CONFLICT clause, which can drop the new row or an old one.
pub fn settles_conflicts(session: &Session, quoted: &str) -> Result<bool> {
    is_in_schema(session, quoted, "type = 'table' AND (sql LIKE '%CONFLICT%REPLACE%' OR sql LIKE '%CONFLICT%IGNORE%')")
}

fn is_in_schema(session: &Session, quoted: &str, condition: &str) -> Result<bool> {
    let tables =
        session.rows(&format!("SELECT tbl_name FROM sqlite_schema WHERE {condition}"), [], |row| row.get(0))?;
    Ok(tables.iter().any(|table: &String| super::quote_table(table).eq_ignore_ascii_case(quoted)))
}

struct Writer<'a> {
    session: &'a Session,
    schema: &'a Schema,
    affinities: Vec<Affinity>,
    text: Vec<u8>,
}

impl Writer<'_> {
    fn insert(&mut self, statement: &mut Statement<'_>, rows: &[Row<'_>]) -> Result<()> {
        let mut parameter = 0_usize;
        for row in rows {
            for ((cell, column), &affinity) in row.cells().zip(&self.schema.columns).zip(&self.affinities) {
                let named = |error: Error| error.in_column(&column.name).at_row(row.describe(self.schema));
                // SQLite would put a number of its own in place of a NULL key.
                if cell.is_none() && !column.nullable {
                    return Err(named(sql::null_refused()));
                }
                let value = Value::decode(cell, column.kind);
                let stored = stored(value, column.kind, affinity, &mut self.text).ok_or_else(|| {
                    let (shown, declared) = (value.quoted(), types::declared(column));
                    let cure = "Let Jobdeck create the table, or declare the column with no type.";
                    named(Error::new(format!("SQLite would change the value {shown} in a {declared} column. {cure}")))
                })?;
                parameter += 1;
                statement.raw_bind_parameter(parameter, stored).map_err(|fault| named(failure(fault)))?;
            }
        }
        let (error, done) = match statement.raw_execute() {
            Ok(done) if done == rows.len() => return Ok(()),
            Ok(_) => (sql::row_dropped(), 0),
            Err(fault) if fault.sqlite_error_code() != Some(ffi::ErrorCode::ConstraintViolation) => {
                return Err(failure(fault));
            }
            Err(fault) => {
                let is_twice = fault.sqlite_extended_error_code() == Some(ffi::SQLITE_CONSTRAINT_PRIMARYKEY);
                (if is_twice { sql::duplicate_key() } else { failure(fault) }, self.session.connection.changes())
            }
        };
        Err(error.at_row(rows[(done as usize).min(rows.len() - 1)].describe(self.schema)))
    }
}

/// None if the column's affinity would change the value.
#[inline]
fn stored<'a>(value: Value<'a>, kind: Type, affinity: Affinity, text: &'a mut Vec<u8>) -> Option<ValueRef<'a>> {
    let converts = matches!(affinity, Affinity::Numeric | Affinity::Real);
    text.clear();
    Some(match value {
        Value::Null => ValueRef::Null,
        Value::Bool(flag) => ValueRef::Integer(flag.into()),
        Value::Int(number) => ValueRef::Integer(number),
        Value::Float32(number) => float(number.into(), converts)?,
        Value::Float64(number) => float(number, converts)?,
        Value::Decimal(number) if converts && number.is_finite() => decimal(number, kind, text)?,
        Value::Decimal(number) => {
            // One spelling for each value, so that keys match.
            match kind {
                Type::Decimal(Some((_, scale))) => number.write_with_scale(scale.into(), text),
                _ => number.write(text),
            }
            ValueRef::Text(text)
        }
        Value::Text(text) if converts && is_respelled(text) => return None,
        Value::Text(text) => ValueRef::Text(text),
        Value::Bytes(bytes) => ValueRef::Blob(bytes),
        _ => {
            value.write_text(text);
            ValueRef::Text(text)
        }
    })
}

fn float(number: f64, converts: bool) -> Option<ValueRef<'static>> {
    match number {
        // As a float, SQLite would store it as NULL.
        _ if number.is_nan() => Some(ValueRef::Text(b"NaN")),
        _ if converts && types::is_minus_zero(number) => None,
        _ => Some(ValueRef::Real(number)),
    }
}

/// As an integer, or as a float that reads back as the same number.
#[inline]
fn decimal(number: Decimal<'_>, kind: Type, text: &mut Vec<u8>) -> Option<ValueRef<'static>> {
    if let Type::Decimal(Some((..=FLOAT_DIGITS, scale))) = kind {
        // Both floats are exact, so their quotient is the nearest.
        return Some(ValueRef::Real(number.scaled(scale)? as i64 as f64 / 10_u64.pow(scale.into()) as f64));
    }
    if let Some(whole) = number.scaled(0).and_then(|whole| whole.try_into().ok()) {
        return Some(ValueRef::Integer(whole));
    }
    number.write_with_scale(number.digits().1, text);
    let float: f64 = str::from_utf8(text).ok()?.parse().ok()?;
    (float.to_string().as_bytes() == text).then_some(ValueRef::Real(float))
}

/// Whether a numeric affinity would turn the text into a number that reads back differently.
fn is_respelled(text: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(text) else { return false };
    let Ok(number) = text.trim().parse::<f64>() else { return false };
    let is_same = text.parse::<i64>().is_ok_and(|whole| whole.to_string() == text)
        || (number.fract() != 0.0 && ryu::Buffer::new().format(number) == text);
    text.contains(|letter: char| letter.is_ascii_digit()) && !is_same
}

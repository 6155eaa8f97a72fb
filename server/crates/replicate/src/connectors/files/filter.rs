//! A task's filter, which for files is a condition in SQLite's SQL.
//!
//! SQLite only judges each row. The values that travel never pass through it, so they stay exact.

use rusqlite::{Connection, config::DbConfig, types::ValueRef};

use crate::{
    Error, Result,
    data::{Batch, Column, Row, Schema, Type, Value},
};

pub struct Filter {
    database: Connection,
    statement: String,
    /// Those that the condition may name.
    pub columns: Vec<Column>,
}

impl Filter {
    pub fn new(condition: &str, whole: &Schema) -> Result<Self> {
        let (words, quoted) = (condition.to_lowercase(), |name: &str| name.replace('"', "\"\""));
        let is_named = |column: &&Column| {
            let name = column.name.to_lowercase();
            words.contains(&name) || words.contains(&quoted(&name))
        };
        let columns: Vec<Column> = whole.columns.iter().filter(is_named).cloned().collect();
        let cells = columns.iter().map(|column| {
            let affinity = match column.kind {
                Type::Bool | Type::Int16 | Type::Int32 | Type::Int64 | Type::Decimal(_) => "NUMERIC",
                Type::Float32 | Type::Float64 => "REAL",
                Type::Bytes(_) => "BLOB",
                _ => "TEXT",
            };
            format!(", CAST(? AS {affinity}) AS \"{}\"", quoted(&column.name))
        });
        let statement = format!("SELECT 1 FROM (SELECT 1{}) WHERE ({condition}\n)", cells.collect::<String>());
        let database = Connection::open_in_memory().map_err(refused)?;
        // Otherwise a misspelt name in double quotes would count as text.
        database.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false).map_err(refused)?;
        database.prepare_cached(&statement).map_err(refused)?;
        Ok(Self { database, statement, columns })
    }

    /// Gives the rows that pass. The cells of `columns` are the last of each row.
    pub fn each_match(&self, batch: &Batch, skipped: usize, mut take: impl FnMut(Row<'_>) -> Result<()>) -> Result<()> {
        let (mut statement, mut text) = (self.database.prepare_cached(&self.statement).map_err(refused)?, Vec::new());
        for row in batch.rows() {
            for (position, (cell, column)) in row.cells().skip(skipped).zip(&self.columns).enumerate() {
                let bound = match Value::decode(cell, column.kind) {
                    Value::Null => ValueRef::Null,
                    Value::Bool(flag) => ValueRef::Integer(flag.into()),
                    Value::Int(number) => ValueRef::Integer(number),
                    Value::Float32(number) => ValueRef::Real(number.into()),
                    Value::Float64(number) => ValueRef::Real(number),
                    Value::Bytes(bytes) => ValueRef::Blob(bytes),
                    value => {
                        text.clear();
                        value.write_text(&mut text);
                        ValueRef::Text(&text)
                    }
                };
                statement.raw_bind_parameter(position + 1, bound).map_err(refused)?;
            }
            if statement.raw_query().next().map_err(refused)?.is_some() {
                take(row)?;
            }
        }
        Ok(())
    }
}

fn refused(fault: rusqlite::Error) -> Error {
    let reason = if let rusqlite::Error::SqlInputError { msg, .. } = fault { msg } else { fault.to_string() };
    Error::new(format!("The filter cannot be applied: {reason}. For files, write it in SQLite's SQL."))
}

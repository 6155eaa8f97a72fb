//! The rows of the ranges that differ, kept in a temporary database so that memory stays flat.

use rusqlite::{Connection, params};

use super::Hashes;
use crate::{
    Error, Result,
    data::{Fingerprint, Row, Schema, Value},
};

const MAX_EXAMPLES: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Source,
    Destination,
}

pub struct Suspects(Connection);

#[derive(Default)]
pub struct Findings {
    missing: u64,
    surplus: u64,
    changed: u64,
    pub examples: Vec<String>,
}

impl Suspects {
    pub fn new() -> Result<Self> {
        // With no name, SQLite makes a file that it removes at once, and spills to it.
        let database = Connection::open("").map_err(failed)?;
        database
            .execute_batch("CREATE TABLE rows (key BLOB, is_source INTEGER, hash BLOB, row BLOB); BEGIN")
            .map_err(failed)?;
        Ok(Self(database))
    }

    pub(super) fn add(&mut self, side: Side, row: Row<'_>, hashes: Hashes) -> Result<()> {
        let values = params![hashes.key.to_le_bytes(), side == Side::Source, hashes.row.to_le_bytes(), row.0];
        self.0
            .prepare_cached("INSERT INTO rows VALUES (?1, ?2, ?3, ?4)")
            .and_then(|mut insert| insert.execute(values))
            .map_err(failed)?;
        Ok(())
    }

    /// With `expects_more`, rows that only the destination has are no difference.
    pub fn findings(self, schema: &Schema, expects_more: bool) -> Result<Findings> {
        let sql = "SELECT SUM(is_source), SUM(NOT is_source), MAX(IIF(is_source, row, NULL)), MAX(IIF(is_source, NULL, row))
                   FROM rows GROUP BY key HAVING 2 * SUM(is_source) <> COUNT(*) OR MIN(hash) <> MAX(hash) ORDER BY MAX(row)";
        let mut statement = self.0.prepare(sql).map_err(failed)?;
        let keys = statement
            .query_map([], |key| <(u32, u32, Option<Vec<u8>>, Option<Vec<u8>>)>::try_from(key))
            .map_err(failed)?;
        let mut findings = Findings::default();
        for key in keys {
            let (in_source, in_destination, original, copy) = key.map_err(failed)?;
            let (original, copy) = (original.as_deref().map(Row), copy.as_deref().map(Row));
            let (count, what) = match original.zip(copy) {
                _ if in_source > in_destination => (&mut findings.missing, "is missing from the destination".into()),
                _ if in_source < in_destination && expects_more => continue,
                Some((original, copy)) if in_source == in_destination => {
                    (&mut findings.changed, contrast(original, copy, schema))
                }
                _ => (&mut findings.surplus, "is only in the destination".into()),
            };
            *count += u64::from(in_source.abs_diff(in_destination).max(1));
            if let Some(row) = original.or(copy).filter(|_| findings.examples.len() < MAX_EXAMPLES) {
                findings.examples.push(format!("The {} {what}.", row.describe(schema)));
            }
        }
        Ok(findings)
    }
}

impl Findings {
    /// None if the two sides are equal.
    pub fn sentence(&self) -> Option<String> {
        let Self { missing, surplus, changed, .. } = self;
        (missing + surplus + changed > 0)
            .then(|| format!("Rows differ: {missing} missing, {changed} changed, {surplus} only in the destination."))
    }
}

fn contrast(original: Row<'_>, copy: Row<'_>, schema: &Schema) -> String {
    let sides = [original, copy].map(|row| Vec::from_iter(row.cells()));
    let columns = schema.columns.iter().enumerate().filter_map(|(position, column)| {
        let mut fingerprint = Fingerprint::of_key(schema, &[position]);
        let [original, copy] = sides.each_ref().map(|cells| Value::decode(cells[position], column.kind).quoted());
        (fingerprint.hash(&sides[0]) != fingerprint.hash(&sides[1]))
            .then(|| format!("{} = {original} in the source and {copy} in the destination", column.name))
    });
    format!("has {}", columns.collect::<Vec<_>>().join("; "))
}

fn failed(error: rusqlite::Error) -> Error {
    Error::caused("Cannot keep the differing rows in the temporary folder", &error)
}

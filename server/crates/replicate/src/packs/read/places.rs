//! Every place that each row of a filtered table has been sent to, since a source does not tell where a row was.
//!
//! It only grows. So a read that fails does no harm, and a snapshot can take a row from hosts that missed its move.

use std::{path::Path, time::Duration};

use rusqlite::Connection;
use xxhash_rust::xxh3::xxh3_64;

use super::shares::Place;
use crate::{Error, Result, data::TableName};

const PATIENCE: Duration = Duration::from_secs(60);
const SCHEMA: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    CREATE TABLE IF NOT EXISTS places (tab INT, key BLOB, place BLOB, PRIMARY KEY (tab, key, place)) WITHOUT ROWID";

pub struct Places {
    connection: Connection,
    table: i64,
}

impl Places {
    pub fn open(path: &Path, table: &TableName) -> Result<Self> {
        let connection = Connection::open(path).map_err(failure)?;
        connection.busy_timeout(PATIENCE).and_then(|()| connection.execute_batch(SCHEMA)).map_err(failure)?;
        Ok(Self { connection, table: xxh3_64(table.to_string().as_bytes()).cast_signed() })
    }

    pub fn of(&self, key: &[u8]) -> Result<Vec<Place>> {
        let find = || {
            let mut select = self.connection.prepare_cached("SELECT place FROM places WHERE tab = ?1 AND key = ?2")?;
            select
                .query_map((self.table, key), |row| row.get(0).map(Place::from_be_bytes))?
                .collect::<rusqlite::Result<_>>()
        };
        find().map_err(failure)
    }

    /// Gives the row's other places. `save` must follow.
    pub fn note(&self, key: &[u8], place: Place) -> Result<Vec<Place>> {
        let mut others = self.of(key)?;
        let insert = || {
            if self.connection.is_autocommit() {
                self.connection.execute_batch("BEGIN IMMEDIATE")?;
            }
            let mut insert = self.connection.prepare_cached("INSERT OR IGNORE INTO places VALUES (?1, ?2, ?3)")?;
            insert.execute((self.table, key, place.to_be_bytes()))
        };
        if !others.contains(&place) {
            insert().map_err(failure)?;
        }
        others.retain(|&other| other != place);
        Ok(others)
    }

    pub fn save(&self) -> Result<()> {
        if self.connection.is_autocommit() { Ok(()) } else { self.connection.execute_batch("COMMIT").map_err(failure) }
    }
}

fn failure(fault: rusqlite::Error) -> Error {
    Error::caused("Cannot record which host has which row", &fault)
}

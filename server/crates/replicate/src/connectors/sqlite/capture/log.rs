//! The table in which triggers record changes, in the order of their commits, since writers take turns.

use rusqlite::ErrorCode;

use super::super::{failure, session::Session};
use crate::{
    Result,
    capture::{Position, lost_position},
};

/// So many entries are removed in one transaction, which the application's writers may have to wait for.
const PRUNED_AT_ONCE: u64 = 5000;
const SAMPLED_PAGES: u32 = 1000;
/// The columns before the cells.
const HEAD: &str = "sequence INTEGER PRIMARY KEY, day, number, kind, row_id";
/// Turns `day`, a Julian day, into milliseconds since 1970.
pub const MILLIS: &str = "CAST(round((day - 2440587.5) * 86400000) AS INTEGER)";

/// What an entry says of its row. Those that come before a change have only the cells that identify the row.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Inserted,
    /// It has kept its key.
    Updated,
    /// It is updated, and has no key or gets another. `Arrived` follows.
    Left,
    Arrived,
    Deleted,
    /// It is in the way of a new row. Only what follows shows whether REPLACE has removed it.
    Threatened,
}

impl Kind {
    pub const ALL: [Self; 6] =
        [Self::Inserted, Self::Updated, Self::Left, Self::Arrived, Self::Deleted, Self::Threatened];
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (*self as u8).fmt(f)
    }
}

/// The column for a captured table's column at this position. It has no type, so SQLite converts nothing.
pub fn cell(position: usize) -> String {
    format!("c{position}")
}

pub struct Log {
    pub name: String,
}

impl Log {
    /// Its first entry belongs to no table. The last one acknowledged always stays, so numbers only rise.
    pub fn create(&self, session: &Session) -> Result<()> {
        session.execute(&format!("CREATE TABLE {} ({HEAD})", self.name))?;
        session.execute(&format!("INSERT INTO {} (day) VALUES (julianday('now'))", self.name)).map(drop)
    }

    pub fn widen(&self, session: &Session, cells: usize) -> Result<()> {
        let sql = "SELECT count(*) FROM pragma_table_info(?1, 'main') WHERE name GLOB 'c[0-9]*'";
        let present = session.value::<u32>(sql, [&self.name])?.unwrap_or_default() as usize;
        let add = |position| session.execute(&format!("ALTER TABLE {} ADD COLUMN {}", self.name, cell(position)));
        (present..cells).try_for_each(|position| add(position).map(drop))
    }

    /// The last entry's time tells it from one that has its number in a restored file.
    pub fn end(&self, session: &Session) -> Result<Position> {
        let sql = format!("SELECT sequence, {MILLIS} || '' FROM {} ORDER BY 1 DESC LIMIT 1", self.name);
        let last = session.rows(&sql, [], |row| <(i64, String)>::try_from(row))?.pop();
        let (sequence, detail) = last.ok_or_else(|| lost_position(&format!("The table {} was emptied.", self.name)))?;
        Ok(Position { sequence: sequence.cast_unsigned(), detail })
    }

    pub fn require(&self, session: &Session, position: &Position) -> Result<()> {
        let sql = format!("SELECT {MILLIS} || '' FROM {} WHERE sequence = {}", self.name, position.sequence);
        match session.value::<String>(&sql, [])? {
            Some(time) if time == position.detail => Ok(()),
            _ => Err(lost_position("The SQLite file lacks the last change that was applied. Has it been restored?")),
        }
    }

    /// False if a writer was in the way, and some entries are left for another time.
    pub fn prune(&self, session: &Session, before: u64) -> Result<bool> {
        let first: Option<i64> = session.value(&format!("SELECT min(sequence) FROM {}", self.name), [])?.flatten();
        for from in (first.map_or(before, i64::cast_unsigned)..before).step_by(PRUNED_AT_ONCE as usize) {
            let delete = format!("DELETE FROM {} WHERE sequence < {}", self.name, before.min(from + PRUNED_AT_ONCE));
            match session.prepare(&delete)?.raw_execute() {
                Err(fault) if fault.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => return Ok(false),
                outcome => outcome.map_err(failure)?,
            };
        }
        Ok(true)
    }

    /// Of a long log, going by its first pages.
    pub fn bytes(&self, session: &Session) -> Result<u64> {
        let sql = format!(
            "SELECT CAST(total(payload) / max(1, total(iif(pagetype = 'leaf', ncell, 0)))
                * ((SELECT max(sequence) FROM {0}) - (SELECT min(sequence) FROM {0})) AS INTEGER)
             FROM (SELECT * FROM dbstat WHERE name = '{0}' LIMIT {SAMPLED_PAGES})",
            self.name
        );
        Ok(session.value::<Option<i64>>(&sql, [])?.flatten().unwrap_or_default().cast_unsigned())
    }
}

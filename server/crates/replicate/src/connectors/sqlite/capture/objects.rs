//! What one capture keeps in the file: the log, each table's triggers, and a list of those tables.

use xxhash_rust::xxh3::xxh3_128;

use super::{
    super::{failure, session::Session},
    log::Log,
    triggers,
};
use crate::{Result, capture::Captured, sql::OWN_PREFIX};

pub struct Objects {
    prefix: String,
    pub list: String,
    pub log: Log,
}

/// A table whose triggers have missed nothing since they were made.
#[derive(Clone, PartialEq)]
pub struct Recorded {
    /// Marks its entries. New triggers get a new one.
    pub number: i64,
    pub epoch: String,
}

impl Objects {
    pub fn new(capture: &str) -> Self {
        let prefix = format!("_{capture}_");
        Self { list: format!("{prefix}tables"), log: Log { name: format!("{prefix}log") }, prefix }
    }

    /// The list and the log, as far as they are there.
    pub fn tables(&self, session: &Session) -> Result<Vec<String>> {
        let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name IN (?1, ?2) ORDER BY 1";
        session.rows(sql, [&self.list, &self.log.name], |row| row.get(0))
    }

    pub fn are_there(&self, session: &Session) -> Result<bool> {
        Ok(self.tables(session)?.len() == 2)
    }

    pub fn recorded(&self, session: &Session, tables: &[Captured]) -> Result<Vec<Option<Recorded>>> {
        if !self.are_there(session)? {
            return Ok(vec![None; tables.len()]);
        }
        let sql = format!("SELECT number, name, digest, epoch FROM {}", self.list);
        let mut listed: Vec<(i64, String, String, String)> = session.rows(&sql, [], |row| row.try_into())?;
        let mut recorded = vec![None; tables.len()];
        for (table, recorded) in tables.iter().zip(&mut recorded) {
            for at in (0..listed.len()).filter(|&at| listed[at].1 == table.table.name).collect::<Vec<_>>() {
                if listed[at].2 == self.digest(session, table, listed[at].0)? {
                    let (number, .., epoch) = listed.remove(at);
                    *recorded = Some(Recorded { number, epoch });
                    break;
                }
            }
        }
        Ok(recorded)
    }

    /// None unless just these tables are recorded.
    pub fn in_place(&self, session: &Session, tables: &[Captured]) -> Result<Option<Vec<Recorded>>> {
        match self.recorded(session, tables)?.into_iter().collect::<Option<Vec<_>>>() {
            Some(all) if self.are_there(session)? && self.others(session, &all)?.is_empty() => Ok(Some(all)),
            _ => Ok(None),
        }
    }

    /// Within a transaction.
    pub fn install(&self, session: &Session, tables: &[Captured]) -> Result<Vec<Recorded>> {
        if !self.are_there(session)? {
            self.remove(session)?;
            self.log.create(session)?;
            session
                .execute(&format!("CREATE TABLE {} (number INTEGER PRIMARY KEY, name, digest, epoch)", self.list))?;
        }
        let present = self.recorded(session, tables)?;
        let highest: Option<i64> = session.value(&format!("SELECT max(number) FROM {}", self.list), [])?.flatten();
        for number in self.others(session, &Vec::from_iter(present.iter().flatten().cloned()))? {
            triggers::remove(session, &self.trigger_prefix(number))?;
            session.execute(&format!("DELETE FROM {} WHERE number = {number}", self.list))?;
        }
        let mut numbers = highest.unwrap_or_default() + 1..;
        let each = tables.iter().zip(present).map(|(table, present)| {
            present.map_or_else(|| self.record(session, table, numbers.next().unwrap_or_default()), Ok)
        });
        each.zip(tables).map(|(outcome, table)| outcome.map_err(|error| error.in_table(&table.table))).collect()
    }

    /// Within a transaction. Gives a phrase for each thing removed.
    pub fn remove(&self, session: &Session) -> Result<Vec<String>> {
        let count = triggers::remove(session, &self.prefix)?;
        let mut removed = Vec::from_iter((count > 0).then(|| format!("{count} triggers")));
        for table in self.tables(session)? {
            session.execute(&format!("DROP TABLE {table}"))?;
            removed.push(format!("the table {table}"));
        }
        Ok(removed)
    }

    fn record(&self, session: &Session, table: &Captured, number: i64) -> Result<Recorded> {
        self.log.widen(session, table.schema.columns.len())?;
        triggers::create(session, &self.trigger_prefix(number), &self.log, number, table)?;
        let (digest, epoch) = (self.digest(session, table, number)?, uuid::Uuid::new_v4().simple().to_string());
        let insert = format!("INSERT INTO {} VALUES ({number}, ?1, ?2, ?3)", self.list);
        session.prepare(&insert)?.execute([&table.table.name, &digest, &epoch]).map_err(failure)?;
        Ok(Recorded { number, epoch })
    }

    fn others(&self, session: &Session, wanted: &[Recorded]) -> Result<Vec<i64>> {
        let mut numbers: Vec<i64> = session.rows(&format!("SELECT number FROM {}", self.list), [], |row| row.get(0))?;
        numbers.retain(|&number| wanted.iter().all(|each| each.number != number));
        Ok(numbers)
    }

    fn trigger_prefix(&self, number: i64) -> String {
        format!("{}{number}_", self.prefix)
    }

    /// Of all that the triggers rely on: the table, its unique indexes, and the order of its triggers. A rebuild that
    /// copies the triggers too still gives the table another first page.
    fn digest(&self, session: &Session, table: &Captured, number: i64) -> Result<String> {
        let sql = "SELECT iif(type = 'table', rootpage, '') || sql FROM sqlite_schema
            WHERE tbl_name = ?1 COLLATE NOCASE AND (instr(name, ?2) <> 1 OR instr(name, ?3) = 1)
                AND (type <> 'index' OR sql LIKE 'CREATE UNIQUE%') ORDER BY type, rowid";
        let names = [&table.table.name, OWN_PREFIX, &self.trigger_prefix(number)];
        let declarations: Vec<String> = session.rows(sql, names, |row| row.get(0))?;
        let columns: Vec<_> = table.schema.columns.iter().map(|column| &column.name).collect();
        let all = serde_json::to_vec(&(declarations, columns, &table.schema.key)).expect("names are JSON");
        Ok(format!("{:032x}", xxh3_128(&all)))
    }
}

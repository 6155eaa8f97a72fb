//! What one capture keeps in the file: the log, each table's triggers, and a list of those tables.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::{
    super::{failure, session::Session},
    log::Log,
    triggers,
};
use crate::{Error, Result, capture::Captured, sql::OWN_PREFIX};

pub struct Objects {
    prefix: String,
    pub list: String,
    pub log: Log,
}

/// A table that has been given triggers.
#[derive(Clone, Serialize, Deserialize)]
pub struct Recorded {
    /// Marks its entries.
    pub number: i64,
    pub epoch: String,
    table: String,
    /// Those that the entries have.
    columns: Vec<String>,
    /// How many columns the table had in all.
    width: u32,
    digest: String,
}

impl Recorded {
    fn has_columns_of(&self, table: &Captured) -> bool {
        self.columns.iter().eq(table.schema.columns.iter().map(|column| &column.name))
    }
}

impl Objects {
    pub fn new(capture: &str) -> Self {
        let prefix = format!("_{capture}_");
        Self { list: format!("{prefix}tables"), log: Log { name: format!("{prefix}log") }, prefix }
    }

    pub fn are_there(&self, session: &Session) -> Result<bool> {
        Ok(self.tables(session)?.len() == 2)
    }

    /// For each table whose triggers have missed nothing. They may record more or fewer of its last columns.
    pub fn recorded(&self, session: &Session, tables: &[Captured]) -> Result<Vec<Option<Recorded>>> {
        let mut listed = self.listed(session)?;
        let find = |table: &Captured| {
            for (at, each) in listed.iter().enumerate().filter(|(_, each)| each.table == table.table.name) {
                let starts_alike = each.columns.iter().zip(&table.schema.columns).all(|(own, its)| *own == its.name);
                if starts_alike && each.digest == self.digest(session, table, each.number, each.width)? {
                    return Ok(Some(listed.remove(at)));
                }
            }
            Ok(None)
        };
        tables.iter().map(find).collect()
    }

    /// None unless just these tables and columns are recorded.
    pub fn in_place(&self, session: &Session, tables: &[Captured]) -> Result<Option<Vec<Recorded>>> {
        let recorded = self.recorded(session, tables)?.into_iter().zip(tables);
        let all: Option<Vec<_>> =
            recorded.map(|(each, table)| each.filter(|each| each.has_columns_of(table))).collect();
        let has_no_others = self.are_there(session)? && self.listed(session)?.len() == tables.len();
        Ok(all.filter(|_| has_no_others))
    }

    /// Within a transaction.
    pub fn install(&self, session: &Session, tables: &[Captured]) -> Result<Vec<Recorded>> {
        if !self.are_there(session)? {
            self.remove(session)?;
            self.log.create(session)?;
            session.execute(&format!("CREATE TABLE {} (recorded TEXT)", self.list))?;
        }
        let (listed, present) = (self.listed(session)?, self.recorded(session, tables)?);
        for spent in listed.iter().filter(|each| present.iter().flatten().all(|kept| kept.number != each.number)) {
            triggers::remove(session, &self.trigger_prefix(spent.number))?;
        }
        session.execute(&format!("DELETE FROM {}", self.list))?;
        let (mut number, mut all) = (listed.iter().map(|each| each.number).max().unwrap_or(0), Vec::new());
        for (table, present) in tables.iter().zip(present) {
            let recorded = match present {
                Some(present) if present.has_columns_of(table) => Ok(present),
                Some(present) => self.record(session, table, present.number, present.epoch),
                None => {
                    number += 1;
                    self.record(session, table, number, uuid::Uuid::new_v4().simple().to_string())
                }
            };
            let recorded = recorded.map_err(|error| error.in_table(&table.table))?;
            let json = serde_json::to_string(&recorded).expect("it is JSON");
            session.prepare(&format!("INSERT INTO {} VALUES (?1)", self.list))?.execute([json]).map_err(failure)?;
            all.push(recorded);
        }
        Ok(all)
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

    /// The list and the log, as far as they are there.
    fn tables(&self, session: &Session) -> Result<Vec<String>> {
        let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name IN (?1, ?2) ORDER BY 1";
        session.rows(sql, [&self.list, &self.log.name], |row| row.get(0))
    }

    fn listed(&self, session: &Session) -> Result<Vec<Recorded>> {
        if !self.are_there(session)? {
            return Ok(Vec::new());
        }
        let texts: Vec<String> = session.rows(&format!("SELECT recorded FROM {}", self.list), [], |row| row.get(0))?;
        let parsed = texts.iter().map(|text| serde_json::from_str(text)).collect::<serde_json::Result<_>>();
        parsed.map_err(|fault| Error::caused(format!("Drop the table {}, which cannot be read", self.list), &fault))
    }

    fn record(&self, session: &Session, table: &Captured, number: i64, epoch: String) -> Result<Recorded> {
        self.log.widen(session, table.schema.columns.len())?;
        triggers::create(session, &self.trigger_prefix(number), &self.log, number, table)?;
        let name = table.table.name.clone();
        let width = session.value("SELECT count(*) FROM pragma_table_xinfo(?1, 'main')", [&name])?.unwrap_or_default();
        let columns = table.schema.columns.iter().map(|column| column.name.clone()).collect();
        Ok(Recorded { number, epoch, table: name, columns, width, digest: self.digest(session, table, number, width)? })
    }

    fn trigger_prefix(&self, number: i64) -> String {
        format!("{}{number}_", self.prefix)
    }

    /// Of all that the triggers rely on: the table's first `width` columns, its unique indexes, and the order of its
    /// triggers. A rebuild that copies the triggers too still gives the table another first page.
    fn digest(&self, session: &Session, table: &Captured, number: i64, width: u32) -> Result<String> {
        let (name, text) = (&table.table.name, |row: &rusqlite::Row<'_>| row.get::<_, String>(0));
        let sql = "SELECT iif(type = 'table', rootpage || '', sql) FROM sqlite_schema
            WHERE tbl_name = ?1 COLLATE NOCASE AND (instr(name, ?2) <> 1 OR instr(name, ?3) = 1)
                AND (type <> 'index' OR sql LIKE 'CREATE UNIQUE%') ORDER BY type, rowid";
        let declarations = session.rows(sql, [name, OWN_PREFIX, &self.trigger_prefix(number)], text)?;
        let sql =
            "SELECT json_array(name, type, `notnull`, dflt_value, pk, hidden) FROM pragma_table_xinfo(?1, 'main')";
        let columns = session.rows(&format!("{sql} WHERE cid < {width} ORDER BY cid"), [name], text)?;
        let all = (declarations, columns, triggers::rowid(session, name)?, table.identifying());
        Ok(format!("{:032x}", xxh3_128(&serde_json::to_vec(&all).expect("it is JSON"))))
    }
}

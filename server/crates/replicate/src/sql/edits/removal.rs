//! Removes rows from a table with a key. A row that others refer to waits until they are gone or refer to another, so
//! that nothing cascades; the transaction fails if it is still waiting at the end.

use super::{
    net::{Keyed, Kind},
    stage::Edited,
};
use crate::{
    Result,
    data::{Row, calendar},
    sql::{Database, apply::Table, select},
    stream::Target,
};

/// Each pass removes one generation from a table that refers to itself. What is left goes at the end, all at once.
const MOST_PASSES: usize = 64;

impl Edited<'_> {
    /// Comes before any savepoint, whose rollback must not take the stage with it.
    pub fn expect_removals(&mut self, database: &mut dyn Database) -> Result<()> {
        if self.references.is_none() {
            let references = database.references_to(&self.table.target.table)?;
            if !references.is_empty() && !self.schema().key.is_empty() {
                self.doomed = Some(self.empty_stage(database, "doomed", &self.key_schema())?);
            }
            self.references = Some(references);
        }
        Ok(())
    }

    pub fn remove_keyed(&mut self, database: &mut dyn Database, net: &Keyed<'_>) -> Result<()> {
        let mut rows = net.fates.iter().filter(|fate| fate.kind == Kind::Removed).map(|fate| fate.row()).peekable();
        if rows.peek().is_none() {
            return Ok(());
        }
        let stage = self.stage_columns(database, &self.schema().key, rows)?;
        self.spare(database, &stage)?;
        if !self.doom(database, &stage)? {
            self.table.counts.deleted += self.delete_listed(database, &self.table.name, &stage)?;
        }
        Ok(())
    }

    pub fn truncate(&mut self, database: &mut dyn Database, time: i64) -> Result<()> {
        let target = self.table.target;
        if let Some(doomed) = self.doomed.as_ref().filter(|_| target.soft_delete.is_none()) {
            database.execute(&format!("DELETE FROM {doomed}"))?;
            let rows = format!("{} WHERE {}", self.table.name, self.table.within_scope(database, "1 = 1"));
            return self.doom(database, &rows).map(drop);
        }
        let soft_delete = target.soft_delete.map(|(column, _)| (column, time - calendar::UNIX_MICROS));
        let target = Target { soft_delete, ..target.clone() };
        let mut table = Table::new(database, self.table.number, &target);
        table.remove(database, "1 = 1").map(|()| self.table.counts += table.counts)
    }

    /// Makes room for a row with this key, where a deleted one has been kept or is waiting.
    pub fn vacate(&mut self, database: &mut dyn Database, row: Row<'_>) -> Result<()> {
        let stage = self.stage_columns(database, &self.schema().key, [row])?;
        self.spare(database, &stage)?;
        if self.doomed.is_some() {
            let is_listed = self.table.is_listed(database, &stage, &self.schema().key);
            self.table.refuse_orphans(database, &is_listed)?;
            self.table.finish(database)?;
        }
        self.delete_listed(database, &self.table.name, &stage).map(drop)
    }

    /// The keys in the stage no longer wait to be removed.
    pub fn spare(&self, database: &mut dyn Database, stage: &str) -> Result<()> {
        self.waiting().map_or(Ok(()), |doomed| self.delete_listed(database, &doomed, stage).map(drop))
    }

    pub fn remove_unreferenced(&mut self, database: &mut dyn Database) -> Result<()> {
        let Some(doomed) = self.waiting() else { return Ok(()) };
        let references = self.references.as_deref().unwrap_or_default();
        let free = references.iter().map(|reference| {
            let pairs = reference.columns.iter();
            let joined =
                pairs.map(|(child, parent)| format!("c.{} = t.{}", database.quote(child), database.quote(parent)));
            let (child, joined) = (database.quote_table(&reference.child), joined.collect::<Vec<_>>().join(" AND "));
            let (table, same_key) = (&self.table.name, self.same_key(database));
            format!("NOT EXISTS (SELECT 1 FROM {table} AS t JOIN {child} AS c ON {joined} WHERE {same_key})")
        });
        let free = free.collect::<Vec<_>>().join(" AND ");
        let refers_to_itself = references.iter().any(|reference| reference.child == self.table.target.table);
        for _ in 0..if refers_to_itself { MOST_PASSES } else { 1 } {
            let ready = self.empty_stage(database, "ready", &self.key_schema())?;
            if database.execute(&format!("INSERT INTO {ready} SELECT * FROM {doomed} AS s WHERE {free}"))? == 0 {
                break;
            }
            database.measure_stage(&ready)?;
            self.table.counts.deleted += self.delete_listed(database, &self.table.name, &ready)?;
            self.delete_listed(database, &doomed, &ready)?;
        }
        Ok(())
    }

    pub fn remove_the_rest(&mut self, database: &mut dyn Database) -> Result<()> {
        self.remove_unreferenced(database)?;
        if let Some(doomed) = self.waiting()
            && !select::first(database, &self.key_schema(), &format!("{doomed} LIMIT 1"))?.is_empty()
        {
            let is_listed = self.table.is_listed(database, &doomed, &self.schema().key);
            self.table.remove(database, &is_listed)?;
        }
        self.table.finish(database)
    }

    /// Has the keys in that table wait. False if nothing can refer to them.
    fn doom(&mut self, database: &mut dyn Database, keys: &str) -> Result<bool> {
        let Some(doomed) = &self.doomed else { return Ok(false) };
        let key = self.names(database, &self.schema().key).join(", ");
        database.execute(&format!("INSERT INTO {doomed} SELECT {key} FROM {keys}"))?;
        self.has_doomed = true;
        database.measure_stage(doomed).map(|()| true)
    }

    fn waiting(&self) -> Option<String> {
        self.doomed.clone().filter(|_| self.has_doomed)
    }
}

//! Writes rows into a table with a key.

use std::collections::BTreeMap;

use super::{
    net::{Fate, Keyed, Kind},
    stage::Edited,
};
use crate::{
    Error, Result,
    data::{Column, Row, Schema, Value, calendar},
    sql::{Database, select},
};

impl Edited<'_> {
    pub fn write_keyed(&mut self, database: &mut dyn Database, net: &Keyed<'_>) -> Result<()> {
        let mut by_unchanged: BTreeMap<&[u16], Vec<Row<'_>>> = BTreeMap::new();
        for fate in net.fates.iter().filter(|fate| fate.kind == Kind::Written) {
            by_unchanged.entry(&fate.unchanged).or_default().push(fate.row());
        }
        for (unchanged, mut rows) in by_unchanged {
            // Neighbouring keys share pages.
            rows.sort_by_cached_key(|row| row.cells().nth(self.schema().key[0]));
            self.upsert(database, &rows, unchanged)?;
        }
        let marked = net.fates.iter().filter(|fate| fate.marked_at.is_some()).collect::<Vec<_>>();
        match self.table.target.soft_delete {
            Some((column, _)) if !marked.is_empty() => self.mark(database, column, &marked),
            _ => Ok(()),
        }
    }

    fn upsert(&mut self, database: &mut dyn Database, rows: &[Row<'_>], unchanged: &[u16]) -> Result<()> {
        let (schema, sent) = (self.schema(), self.sent(unchanged));
        let stage = self.stage_columns(database, &sent, rows.iter().copied())?;
        self.spare(database, &stage)?;
        let assigned =
            sent.iter().filter(|at| !schema.key.contains(at) || database.may_update_itself(&schema.columns[**at]));
        let assigned = self.names(database, &assigned.copied().collect::<Vec<_>>());
        let same_key = self.same_key(database);
        let updated = self.table.update(database, &stage, &assigned, &same_key)?;
        self.table.counts.updated += updated;
        if updated == rows.len() as u64 {
            return Ok(());
        }
        if unchanged.is_empty() {
            return self.table.insert_missing(database, &stage);
        }
        let (staged, missing) = (schema.select(&sent), self.table.missing(database, &stage));
        let first = select::first(database, &staged, &format!("{missing} LIMIT 1"))?;
        first.rows().next().map_or(Ok(()), |row| Err(row_lacking().at_row(row.describe(&staged))))
    }

    fn mark(&mut self, database: &mut dyn Database, column: usize, fates: &[&Fate<'_>]) -> Result<()> {
        let schema = self.schema();
        let staged = schema.select(&[&schema.key[..], &[column]].concat());
        let stage = self.stage(database, &staged, fates, |batch, fate| {
            batch.begin_row(staged.columns.len());
            schema.key.iter().for_each(|&part| batch.push_cell(fate.row().cells().nth(part).flatten()));
            let at = fate.marked_at.map_or(Value::Null, |time| Value::TimestampTz(time - calendar::UNIX_MICROS));
            Ok(batch.push_converted(at, schema.columns[column].kind)?)
        })?;
        let name = database.quote(&schema.columns[column].name);
        let held = schema.columns[..column].iter().filter(|each| database.may_update_itself(each));
        let held = held.map(|each| database.quote(&each.name)).map(|name| (name.clone(), format!("t.{name}")));
        let assignments: Vec<_> = held.chain([(name.clone(), format!("s.{name}"))]).collect();
        let condition = format!("{} AND t.{name} IS NULL", self.same_key(database));
        self.table.counts.deleted += self.table.assign(database, &stage, &assignments, &condition)?;
        Ok(())
    }

    /// Gives a row a new key in place, so that it keeps its unchanged values and the destination's cascades follow it.
    pub fn move_row(
        &mut self,
        database: &mut dyn Database,
        old: Row<'_>,
        new: Row<'_>,
        unchanged: &[u16],
    ) -> Result<()> {
        let (schema, sent) = (self.schema(), self.sent(unchanged));
        self.vacate(database, new)?;
        let former = |part: usize| Column { name: format!("_jobdeck_old_{part}"), ..schema.columns[part].clone() };
        let mut staged = schema.select(&sent);
        staged.columns.extend(schema.key.iter().map(|&part| former(part)));
        let stage = self.stage(database, &staged, [()], |batch, ()| {
            batch.begin_row(staged.columns.len());
            for (row, columns) in [(new, &sent), (old, &schema.key)] {
                columns.iter().for_each(|&column| batch.push_cell(row.cells().nth(column).flatten()));
            }
            Ok(())
        })?;
        let same = schema.key.iter().map(|&part| {
            format!("s.{} = t.{}", database.quote(&former(part).name), database.quote(&schema.columns[part].name))
        });
        let condition = same.collect::<Vec<_>>().join(" AND ");
        let assigned = self.names(database, &sent);
        match self.table.update(database, &stage, &assigned, &condition)? {
            0 => return Err(row_lacking().at_row(old.describe(schema))),
            updated => self.table.counts.updated += updated,
        }
        Ok(())
    }

    fn sent(&self, unchanged: &[u16]) -> Vec<usize> {
        (0..self.schema().columns.len()).filter(|&column| !unchanged.contains(&(column as u16))).collect()
    }

    pub fn key_schema(&self) -> Schema {
        self.schema().select(&self.schema().key)
    }
}

pub fn row_lacking() -> Error {
    Error::new("The source has changed this row, and the destination lacks it. Run once with `reload`.")
}

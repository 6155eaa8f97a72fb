//! The rows that changed while a snapshot was being started. The snapshot may have either version of each, so it is
//! given the last one instead.

use std::collections::HashMap;

use crate::{
    Error, Result,
    capture::{Action, Captured, Position, Receiver},
    connectors::{Relation, Rows, Selection},
    data::{Batch, Row, Schema, TableName},
};

/// Beyond this, starting again is the better way.
const MOST_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Amendments(Vec<Amended>);

struct Amended {
    table: TableName,
    schema: Schema,
    /// By key, and None for a row that is gone.
    rows: HashMap<Vec<u8>, Option<Vec<u8>>>,
}

/// Takes the changes of that moment.
pub struct Window {
    pub amendments: Amendments,
    /// Tables that need none, since no one could write to them.
    pub locked: Vec<usize>,
    /// Tables whose changes cannot be made up for.
    pub unsettled: Vec<usize>,
    bytes: usize,
}

impl Amendments {
    /// Runs `read`, which gives the selection's rows, and passes them on as amended.
    pub fn apply(
        &self,
        selection: &Selection,
        rows: &mut Rows<'_>,
        read: impl FnOnce(&mut Rows<'_>) -> Result<()>,
    ) -> Result<()> {
        let is_read = |each: &&Amended| matches!(&selection.relation, Relation::Table(table) if *table == each.table);
        let mut amended = self.0.iter().filter(is_read).filter(|each| !each.rows.is_empty()).peekable();
        if amended.peek().is_none() {
            return read(rows);
        }
        let amended = amended.find(|each| each.schema.columns == selection.schema.columns);
        amended
            .ok_or_else(|| Error::passing("The table was altered as its snapshot began. Run again."))?
            .apply(rows, read)
    }
}

impl Amended {
    fn apply(&self, rows: &mut Rows<'_>, read: impl FnOnce(&mut Rows<'_>) -> Result<()>) -> Result<()> {
        let mut pass = |row: Row<'_>| {
            rows.batch.push_row(row);
            rows.end_row()
        };
        let mut take =
            |batch: Batch| batch.rows().filter(|&row| !self.rows.contains_key(&self.key(row))).try_for_each(&mut pass);
        Rows::collect(None, &mut take, read)?;
        self.rows.values().flatten().try_for_each(|row| pass(Row(row)))
    }

    fn key(&self, row: Row<'_>) -> Vec<u8> {
        let mut key = Batch::default();
        self.schema.key.iter().for_each(|&part| key.push_cell(row.cells().nth(part).flatten()));
        key.into_bytes()
    }
}

impl Window {
    pub fn new(tables: &[Captured], locked: &[usize]) -> Self {
        let tables = tables.iter().cloned().map(|Captured { table, schema, .. }| Amended {
            table,
            schema,
            rows: HashMap::new(),
        });
        Self { amendments: Amendments(tables.collect()), locked: locked.into(), unsettled: Vec::new(), bytes: 0 }
    }
}

impl Receiver for Window {
    fn at(&mut self, _: u64, _: i64) {}

    fn wants(&self, table: usize) -> bool {
        !self.locked.contains(&table) && !self.unsettled.contains(&table)
    }

    fn change(&mut self, table: usize, action: Action<'_>) -> Result<()> {
        let (old, new) = match action {
            Action::Insert(new) => (None, Some(new)),
            Action::Update { old, new, .. } => (old, Some(new)),
            Action::Delete(old) => (Some(old), None),
            Action::Truncate => return Err(self.reshaped(table)),
        };
        self.bytes += old.into_iter().chain(new).map(|row| row.0.len()).sum::<usize>();
        // Without a key, nothing tells whether the snapshot has the change.
        if self.amendments.0[table].schema.key.is_empty() || self.bytes > MOST_BYTES {
            return Err(self.reshaped(table));
        }
        let amended = &mut self.amendments.0[table];
        for (row, kept) in old.map(|old| (old, None)).into_iter().chain(new.map(|new| (new, Some(new.0.to_vec())))) {
            amended.rows.insert(amended.key(row), kept);
        }
        Ok(())
    }

    fn reshaped(&mut self, table: usize) -> Error {
        self.unsettled.push(table);
        Error::passing("The table changed as its snapshot began.")
    }

    fn commit(&mut self, _: &Position) -> Result<()> {
        Ok(())
    }
}

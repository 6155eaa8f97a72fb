//! A table that is being edited, and the temporary tables through which rows reach it.

use xxhash_rust::xxh3::xxh3_64;

use super::net::Net;
use crate::{
    Result,
    connectors::BATCH_BYTES,
    data::{Batch, Row, Schema},
    sql::{Database, Loadable, Reference, apply::Table},
    stream::Target,
};

pub struct Edited<'a> {
    pub table: Table<'a>,
    /// The foreign keys that refer to it, once a change may remove a row.
    pub references: Option<Vec<Reference>>,
    /// The stage with the keys of rows that wait for others to stop referring to them.
    pub doomed: Option<String>,
    pub has_doomed: bool,
}

impl<'a> Edited<'a> {
    pub fn new(database: &dyn Database, position: usize, target: &'a Target) -> Self {
        Self { table: Table::new(database, position, target), references: None, doomed: None, has_doomed: false }
    }

    pub fn schema(&self) -> &'a Schema {
        &self.table.target.schema
    }

    pub fn remove(&mut self, database: &mut dyn Database, net: &Net<'_>) -> Result<()> {
        match net {
            Net::Keyed(net) => self.remove_keyed(database, net),
            Net::Keyless(_) => Ok(()),
        }
    }

    pub fn write(&mut self, database: &mut dyn Database, net: &Net<'_>) -> Result<()> {
        match net {
            Net::Keyed(net) => self.write_keyed(database, net),
            Net::Keyless(net) => self.write_keyless(database, net),
        }
    }

    /// It is named after what it is for, so that a stream of small transactions finds the same one again.
    pub fn empty_stage(&self, database: &mut dyn Database, purpose: &str, schema: &Schema) -> Result<String> {
        let facts = serde_json::to_vec(&(&self.table.name, purpose, schema)).expect("these are JSON");
        database.empty_stage(&format!("_jobdeck_edits_{:016x}", xxh3_64(&facts)), schema)
    }

    /// `push` adds the row that an item stands for.
    pub fn stage<T>(
        &self,
        database: &mut dyn Database,
        schema: &Schema,
        items: impl IntoIterator<Item = T>,
        push: impl FnMut(&mut Batch, T) -> Result<()>,
    ) -> Result<String> {
        let name = self.empty_stage(database, "rows", schema)?;
        database.load(&Loadable { name: &name, schema, is_new: false }, &mut batches(items, push))?;
        database.measure_stage(&name).map(|()| name)
    }

    /// A stage with these of the rows' columns.
    pub fn stage_columns<'r>(
        &self,
        database: &mut dyn Database,
        columns: &[usize],
        rows: impl IntoIterator<Item = Row<'r>>,
    ) -> Result<String> {
        let (is_whole, mut cells) = (columns.iter().copied().eq(0..self.schema().columns.len()), Vec::new());
        self.stage(database, &self.schema().select(columns), rows, |batch, row| {
            if is_whole {
                batch.push_row(row);
            } else {
                cells.clear();
                cells.extend(row.cells());
                batch.begin_row(columns.len());
                columns.iter().for_each(|&column| batch.push_cell(cells[column]));
            }
            Ok(())
        })
    }

    /// Quoted.
    pub fn names(&self, database: &dyn Database, columns: &[usize]) -> Vec<String> {
        columns.iter().map(|&column| database.quote(&self.schema().columns[column].name)).collect()
    }

    /// The condition that the stage `s` and the table `t` agree in their keys.
    pub fn same_key(&self, database: &dyn Database) -> String {
        self.table.same(database, &self.schema().key, ["s", "t"])
    }

    /// Deletes the rows of `table`, which has this one's key, whose keys are in the stage.
    pub fn delete_listed(&self, database: &mut dyn Database, table: &str, stage: &str) -> Result<u64> {
        let key = self.names(database, &self.schema().key);
        database.execute(&database.delete_joined(table, &key, stage, &self.same_key(database)))
    }
}

pub fn batches<T>(
    items: impl IntoIterator<Item = T>,
    mut push: impl FnMut(&mut Batch, T) -> Result<()>,
) -> impl Iterator<Item = Result<Batch>> {
    let mut items = items.into_iter();
    std::iter::from_fn(move || {
        let mut batch = Batch::default();
        while let Some(item) = (batch.bytes().len() < BATCH_BYTES).then(|| items.next()).flatten() {
            if let Err(error) = push(&mut batch, item) {
                return Some(Err(error));
            }
        }
        (!batch.is_empty()).then_some(Ok(batch))
    })
}

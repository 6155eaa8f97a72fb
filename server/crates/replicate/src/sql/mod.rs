//! The source and the destination that every SQL database shares.

mod apply;
mod claims;
mod database;
mod edits;
pub mod marks;
mod select;
mod spool;

use jobdeck_model::replication::RowCounts;

pub use self::database::{Database, Loadable, Reference};
use crate::{
    Dialect, Error, Result,
    capture::Steps,
    connectors::{
        Birth, Destination, End, Existing, Listed, Mapped, Mark, Naming, Relation, Rows, Scale, Selection, Source,
    },
    data::{Column, Schema, TableName},
    stream::{Changes, Claim, Target},
};

/// Jobdeck's own tables start with this.
pub const OWN_PREFIX: &str = "_jobdeck";

pub struct Sql(pub Box<dyn Database>);

pub(crate) fn duplicate_key() -> Error {
    Error::new("Two rows have this key. Choose a key that tells the rows apart, or filter one out.")
}

pub(crate) fn null_refused() -> Error {
    Error::new("It is NULL, which the destination's column does not allow. Give the row a value, or filter it out.")
}

pub(crate) fn left_open() -> Error {
    Error::new("The statements left a transaction open, so it was rolled back. End them with COMMIT.")
}

impl Source for Sql {
    fn identity(&mut self) -> Result<String> {
        self.0.identity()
    }

    fn tables(&mut self) -> Result<Vec<Listed>> {
        let mut tables = self.0.tables()?;
        tables.retain(|listed| !listed.table.name.starts_with(OWN_PREFIX));
        tables.sort_by(|a, b| a.table.cmp(&b.table));
        Ok(tables)
    }

    fn dialect(&self) -> Dialect {
        self.0.dialect()
    }

    fn describe(&mut self, relation: &Relation) -> Result<Schema> {
        self.0.describe(relation)
    }

    fn read(&mut self, selection: &Selection, rows: &mut Rows<'_>) -> Result<()> {
        let from = select::from(&mut *self.0, selection)?;
        self.0.read_selection(selection, &from, rows)
    }

    fn statement(&mut self, selection: &Selection) -> Result<String> {
        let columns = Vec::from_iter(selection.schema.columns.iter().map(|column| self.0.quote(&column.name)));
        Ok(format!("SELECT {} FROM {}", columns.join(", "), select::from(&mut *self.0, selection)?))
    }

    fn birth(&mut self, table: Option<&TableName>) -> Result<Birth> {
        self.0.birth(table)
    }

    fn scale(&self, column: &Column) -> Option<Scale> {
        self.0.scale(column)
    }

    fn extreme(&mut self, selection: &Selection, end: End) -> Result<Option<Mark>> {
        select::extreme(&mut *self.0, selection, end)
    }

    fn now(&mut self, column: &Column) -> Result<Mark> {
        self.0.now(column)
    }

    fn open_transactions(&mut self) -> Result<Option<Vec<String>>> {
        self.0.open_transactions()
    }
}

impl Destination for Sql {
    fn naming(&self) -> Naming {
        self.0.naming()
    }

    fn column_for(&self, source: &Column, key_columns: usize) -> Mapped {
        self.0.column_for(source, key_columns)
    }

    fn fit_row(&self, columns: &mut [Mapped], key: &[usize]) {
        self.0.fit_row(columns, key);
    }

    fn holds(&self, column: &Column, other: &Column) -> bool {
        self.0.holds(column, other)
    }

    fn holds_zero_dates(&self) -> bool {
        self.0.holds_zero_dates()
    }

    fn lock(&mut self, table: &TableName) -> Result<bool> {
        self.0.lock(table)
    }

    fn unlock(&mut self, table: &TableName) -> Result<()> {
        self.0.unlock(table)
    }

    fn inspect(&mut self, table: &TableName) -> Result<Option<Existing>> {
        // It takes several queries, and someone may drop the table between two of them.
        self.0.inspect(table).or_else(|error| self.0.inspect(table).map_err(|_| error))
    }

    fn claims(&mut self, table: &TableName) -> Result<Vec<Claim>> {
        claims::read(&mut *self.0, table)
    }

    fn apply(&mut self, targets: &[Target], changes: &mut Changes<'_>) -> Result<Vec<RowCounts>> {
        if self.0.blocks_its_source()? {
            return apply::apply(&mut *self.0, targets, &mut spool::drain(changes)?);
        }
        apply::apply(&mut *self.0, targets, changes)
    }

    fn apply_edits(&mut self, targets: &[Target], steps: &mut Steps<'_>) -> Result<Vec<RowCounts>> {
        edits::apply(&mut *self.0, targets, steps)
    }
}

pub fn row_dropped() -> Error {
    Error::new("A trigger or rule of the destination table dropped a row. Change it, or `filter` such rows out.")
}

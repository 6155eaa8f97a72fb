//! Edits a table with no key. SQL cannot delete just some of several equal rows, so all go, and the surplus comes back.

use std::{collections::BTreeMap, iter};

use super::{
    keyed::row_lacking,
    net::Keyless,
    stage::{Edited, batches},
};
use crate::{
    Error, Result,
    connectors::Rows,
    data::{Column, Row, Schema, Type, Value},
    sql::{Database, Loadable, apply::balanced},
};

const NUMBER: &str = "_jobdeck_number";

impl Edited<'_> {
    pub fn write_keyless(&mut self, database: &mut dyn Database, net: &Keyless<'_>) -> Result<()> {
        let (removed, added) = net.balance();
        if let Some(reference) = self.references.iter().flatten().next().filter(|_| !removed.is_empty()) {
            let child = &reference.child;
            return Err(Error::new(format!("Rows of {child} refer to it, so its changes need a key. Set `key`.")));
        }
        // A join can hash or look up only plain equality, so rows go by where they have NULL.
        let mut by_nulls: BTreeMap<Vec<bool>, Vec<(Row<'_>, usize)>> = BTreeMap::new();
        for (row, count) in removed {
            by_nulls.entry(row.cells().map(|cell| cell.is_none()).collect()).or_default().push((row, count));
        }
        by_nulls.iter().try_for_each(|(nulls, rows)| self.remove_equal(database, nulls, rows))?;
        self.table.counts.inserted += added.len() as u64;
        self.add(database, added)
    }

    fn remove_equal(&mut self, database: &mut dyn Database, nulls: &[bool], rows: &[(Row<'_>, usize)]) -> Result<()> {
        let (schema, table) = (self.schema(), &self.table.name);
        let number = |name| database.column_for(&Column::new(name, Type::Int64), 0).column;
        let counted = Schema { columns: vec![number(NUMBER), number("found")], ..Schema::default() };
        let mut staged = schema.clone();
        staged.columns.push(counted.columns[0].clone());
        let stage = self.stage(database, &staged, rows.iter().zip(0..), |batch, ((row, _), number)| {
            batch.begin_row(staged.columns.len());
            row.cells().for_each(|cell| batch.push_cell(cell));
            batch.push(Value::Int(number), Type::Int64);
            Ok(())
        })?;
        let same = schema.columns.iter().zip(nulls).map(|(column, is_null)| {
            let [staged, own] = ["s", "t"].map(|side| format!("{side}.{}", database.quote(&column.name)));
            if *is_null { format!("{own} IS NULL") } else { database.is_same(column, &staged, &own) }
        });
        let same = balanced(&same.collect::<Vec<_>>(), "AND");

        let matches = format!("{stage} AS s JOIN {table} AS t ON {same} GROUP BY s.{NUMBER}");
        let from = format!("(SELECT s.{NUMBER} AS {NUMBER}, COUNT(*) AS found FROM {matches}) AS counted");
        let mut found = vec![0; rows.len()];
        for row in Rows::gather(|rows| database.read(&counted, &from, rows))?.rows() {
            if let [Value::Int(number), Value::Int(count)] = row.values(&counted).collect::<Vec<_>>()[..] {
                found[number as usize] = count as usize;
            }
        }
        if let Some(((row, _), _)) = rows.iter().zip(&found).find(|((_, wanted), found)| *found < wanted) {
            return Err(row_lacking().at_row(row.describe(schema)));
        }
        // Two rows that the destination holds as one value would each have counted the other's.
        if database.execute(&database.delete_joined(table, &[], &stage, &same))? != found.iter().sum::<usize>() as u64 {
            return Err(crate::sql::row_dropped());
        }
        self.table.counts.deleted += rows.iter().map(|(_, count)| *count as u64).sum::<u64>();
        self.add(database, rows.iter().zip(found).flat_map(|(&(row, gone), found)| iter::repeat_n(row, found - gone)))
    }

    fn add<'r>(&self, database: &mut dyn Database, rows: impl IntoIterator<Item = Row<'r>>) -> Result<()> {
        let mut batches = batches(rows, |batch, row| {
            batch.push_row(row);
            Ok(())
        });
        database.load(&Loadable { name: &self.table.name, schema: self.schema(), is_new: false }, &mut batches)
    }
}

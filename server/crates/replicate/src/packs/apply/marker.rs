//! Marks collected rows with their host, so that equal keys of two hosts do not collide.
//!
//! A generation goes with the host. It rises when the host's table has been replaced by another, whose keys stand for
//! other rows.

use jobdeck_model::{name::MAX_NAME_CHARS, replication::Replication};

use crate::{
    Error, Result,
    connectors::Existing,
    data::{Batch, Column, Row, Schema, Type, Value},
    pipeline::Landing,
    stream::{Change, Scope},
};

const DEFAULT_COLUMN: &str = "_jobdeck_host";

pub struct Marker {
    /// The source's columns and then the marks, which lead the key if there is one.
    pub schema: Schema,
    /// Where the marks are, and their values.
    marks: Scope,
}

impl Marker {
    pub fn new(
        source: &Schema,
        (host, generation): (&str, i32),
        settings: &Replication,
        existing: Option<&Existing>,
    ) -> Result<Self> {
        let name = settings.host_column.as_deref().unwrap_or(DEFAULT_COLUMN);
        let (host_column, generation_column) = (name.to_owned(), format!("{name}_generation"));
        if let Some(clash) = [&host_column, &generation_column].into_iter().find(|name| source.find(name).is_some()) {
            let cure = "Choose another `host_column`, or leave it out with `columns`.";
            return Err(Error::new(format!("Collected rows get a column of this name. {cure}")).in_column(clash));
        }
        let mut marks = vec![(host_column, Type::Text(Some(MAX_NAME_CHARS as u32)), Value::Text(host.as_bytes()))];
        // A table of the user's own making can do without it until a host is reinstalled.
        if existing.is_none_or(|table| table.schema.find(&generation_column).is_some()) {
            marks.push((generation_column, Type::Int32, Value::Int(generation.into())));
        } else if generation > 1 {
            return Err(Error::new(format!(
                "On {host} it has been replaced by another, whose rows would overwrite those collected so far. Add the \
                 integer column {generation_column} to the destination's table and its key, with 1 in every row."
            )));
        }

        let (mut schema, mut values) = (source.clone(), Batch::default());
        let columns = Vec::from_iter(source.columns.len()..source.columns.len() + marks.len());
        values.begin_row(marks.len());
        for (name, kind, value) in marks {
            values.push(value, kind);
            schema.columns.push(Column { nullable: false, ..Column::new(name, kind) });
        }
        if !schema.key.is_empty() {
            schema.key.splice(..0, columns.clone());
        }
        Ok(Self { schema, marks: Scope { columns, values } })
    }

    /// The host's present rows.
    pub fn scope(&self, landing: &Landing) -> Result<Scope> {
        let Scope { columns, values } = self.marks.clone();
        Ok(Scope { values: landing.cells(values, &columns)?, columns })
    }

    pub fn change(&self, change: Change) -> Change {
        match change {
            Change::Insert(rows) => Change::Insert(self.rows(&rows)),
            Change::Upsert(rows) => Change::Upsert(self.rows(&rows)),
            Change::Keep(keys) => Change::Keep(joined(&keys, |key| [self.row(), key])),
            Change::Delete { columns, values } => {
                Change::Delete { columns: [&columns[..], &self.marks.columns].concat(), values: self.rows(&values) }
            }
            other => other,
        }
    }

    pub fn rows(&self, rows: &Batch) -> Batch {
        joined(rows, |row| [row, self.row()])
    }

    fn row(&self) -> Row<'_> {
        Row(self.marks.values.bytes())
    }
}

fn joined<'a>(rows: &'a Batch, halves: impl Fn(Row<'a>) -> [Row<'a>; 2]) -> Batch {
    let mut joined = Batch::with_capacity(rows.bytes().len());
    for halves in rows.rows().map(halves) {
        let cells = || halves.into_iter().flat_map(Row::cells);
        joined.begin_row(cells().count());
        cells().for_each(|cell| joined.push_cell(cell));
    }
    joined
}

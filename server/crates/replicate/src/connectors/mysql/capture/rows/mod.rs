//! The binlog's row images, as rows of a captured table.

mod charset;
mod document;
mod field;
mod stored;
mod times;

use mysql::Value as Cell;

use self::field::{Field, Read};
pub use self::stored::Stored;
use super::{
    binlog::event::{Rows, Verb},
    cursor::Cursor,
    layout::Layout,
};
use crate::{
    Error, Result,
    capture::{Action, Captured},
    connectors::mysql::{read, session::Session, types::SqlType},
    data::{Batch, Row, Schema},
};

type Image<'a> = [Option<&'a [u8]>];

pub struct Decoder {
    /// Of all the table's columns.
    kinds: Vec<SqlType>,
    schema: Schema,
    identifying: Vec<usize>,
    /// One for each column of `schema`.
    fields: Vec<Field>,
    are_bits: Vec<bool>,
    cells: Vec<Cell>,
}

impl Decoder {
    /// None if the table does not have these columns.
    pub fn new(layout: &Layout, captured @ Captured { schema, .. }: &Captured) -> Option<Self> {
        let fields = schema.columns.iter().map(|column| {
            let at = layout.columns.iter().position(|own| own.column.name == column.name)?;
            (layout.columns[at].column.kind == column.kind).then(|| Field::new(&layout.table, at, &layout.columns[at]))
        });
        Some(Self {
            kinds: layout.columns.iter().map(|each| each.kind.clone()).collect(),
            schema: schema.clone(),
            identifying: captured.identifying(),
            fields: fields.collect::<Option<_>>()?,
            are_bits: vec![false; schema.columns.len()],
            cells: Vec::new(),
        })
    }

    /// Gives each row's change to `take`. False where the rows cannot be read with the table's present layout.
    pub fn decode(
        &mut self,
        rows: &Rows<'_>,
        stored: &[Stored],
        session: &mut Session,
        mut take: impl FnMut(Action<'_>) -> Result<()>,
    ) -> Result<bool> {
        if !self.suits(stored, session.server.is_mariadb) {
            return Ok(false);
        }
        let (mut old, mut new) = (Batch::default(), Batch::default());
        all_rows(rows, stored, |before, after| {
            let keeps_key = |(before, after): (&Image<'_>, &Image<'_>)| {
                let mut key = self.identifying.iter().map(|&part| self.fields[part].at);
                !self.schema.key.is_empty() && key.all(|at| before[at] == after[at])
            };
            let before = before.filter(|_| !before.zip(after).is_some_and(keeps_key));
            for (image, is_old, batch) in [(before, true, &mut old), (after, false, &mut new)] {
                if let Some(image) = image
                    && !self.read(image, stored, is_old, session, batch)?
                {
                    return Ok(false);
                }
            }
            take(match rows.verb {
                Verb::Insert => Action::Insert(Row(new.bytes())),
                Verb::Delete => Action::Delete(Row(old.bytes())),
                Verb::Update => {
                    Action::Update { old: before.map(|_| Row(old.bytes())), new: Row(new.bytes()), unchanged: &[] }
                }
            })?;
            Ok(true)
        })
    }

    /// MariaDB adds a hidden hash for each unique index on long values.
    fn suits(&self, stored: &[Stored], is_mariadb: bool) -> bool {
        stored.split_at_checked(self.kinds.len()).is_some_and(|(shown, hidden)| {
            shown.iter().zip(&self.kinds).all(|(stored, kind)| stored.suits(kind))
                && hidden.iter().all(|stored| is_mariadb && *stored == Stored::Int(8))
        })
    }

    /// Makes the row the batch's only one. False if one of its values cannot be known.
    fn read(
        &mut self,
        image: &Image<'_>,
        stored: &[Stored],
        is_old: bool,
        session: &mut Session,
        batch: &mut Batch,
    ) -> Result<bool> {
        let (key, mut invalid) = (&self.identifying, None);
        self.cells.clear();
        for (position, field) in self.fields.iter_mut().enumerate() {
            let bytes = image[field.at].filter(|_| !is_old || key.is_empty() || key.contains(&position));
            self.cells.push(match bytes.map(|bytes| field.read(stored[field.at], bytes, session)).transpose()? {
                None => Cell::NULL,
                Some(Read::Cell(cell)) => cell,
                Some(Read::Unknowable) => return Ok(false),
                Some(Read::Invalid) => {
                    invalid.get_or_insert(position);
                    Cell::NULL
                }
            });
        }
        if let Some(position) = invalid {
            return Err(read::invalid(position, &self.cells, &self.schema, &self.are_bits));
        }
        batch.clear();
        read::push_row(&self.cells, &self.schema, &self.are_bits, batch).map(|()| true)
    }
}

/// Whether `holds` is true of each row as it was before and as it is after.
pub fn all_rows(
    rows: &Rows<'_>,
    stored: &[Stored],
    mut holds: impl FnMut(Option<&Image<'_>>, Option<&Image<'_>>) -> Result<bool>,
) -> Result<bool> {
    let (mut rest, mut before, mut after) = (Cursor(&rows.images), Vec::new(), Vec::new());
    let (has_before, has_after) = (rows.verb != Verb::Insert, rows.verb != Verb::Delete);
    while !rest.0.is_empty() {
        for (_, image) in [(has_before, &mut before), (has_after, &mut after)].into_iter().filter(|(has, _)| *has) {
            stored::split(stored, &mut rest, image).ok_or_else(unreadable)?;
        }
        if !holds(has_before.then_some(&before), has_after.then_some(&after))? {
            return Ok(false);
        }
    }
    Ok(true)
}

pub fn unreadable() -> Error {
    Error::new("The binlog has a change in a form that Jobdeck cannot read. Run once with `reload` to go past it.")
}

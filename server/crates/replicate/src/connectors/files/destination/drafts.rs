//! The parts that a transaction writes.

use super::{
    span::{leading_key, widen},
    stored::Stored,
};
use crate::{
    Error, Result,
    connectors::{
        Rows,
        files::{
            Folder, Piece,
            formats::{Writer, writer},
            manifest::{Manifest, Part},
            storage::joined,
        },
    },
    data::{Batch, Row, Schema},
};

/// Of rows in transit. Changing one row rewrites this much at most.
pub const PART_BYTES: u64 = 64 << 20;

pub struct Drafts {
    folder: String,
    /// Has the table's new schema, and lists the drafts as its parts.
    pub manifest: Manifest,
    /// Of the last draft, until it is full.
    writer: Option<Box<dyn Writer>>,
}

impl Drafts {
    pub fn new(stored: &Stored, schema: Schema) -> Self {
        let Manifest { generation, file_type, .. } = stored.manifest;
        let manifest = Manifest { generation, file_type, schema, ..Manifest::default() };
        Self { folder: stored.folder.clone(), manifest, writer: None }
    }

    /// The cells of one row, in the order of the table's columns.
    pub fn push(&mut self, folder: &Folder, cells: &[Option<&[u8]>]) -> Result<()> {
        self.push_as(folder, cells, |schema| describe(cells, schema))
    }

    /// `name` names the row for an error.
    pub fn push_as(
        &mut self,
        folder: &Folder,
        cells: &[Option<&[u8]>],
        name: impl FnOnce(&Schema) -> String,
    ) -> Result<()> {
        if self.writer.is_none() {
            self.begin(folder)?;
        }
        let (Some(writer), Some(part)) = (&mut self.writer, self.manifest.parts.last_mut()) else { return Ok(()) };
        let schema = &self.manifest.schema;
        let outcome = match cells.iter().zip(&schema.columns).find(|(cell, column)| cell.is_none() && !column.nullable)
        {
            Some((_, column)) => Err(Error::new("It does not allow NULL.").in_column(&column.name)),
            None => writer.write(cells),
        };
        outcome.map_err(|error| error.at_row(name(schema)))?;
        part.rows += 1;
        part.bytes += cells.iter().map(|cell| 4 + cell.map_or(0, <[u8]>::len) as u64).sum::<u64>();
        leading_key(schema, cells).into_iter().for_each(|number| widen(&mut part.span, number));
        if part.bytes < PART_BYTES { Ok(()) } else { self.close(folder) }
    }

    pub fn begin(&mut self, folder: &Folder) -> Result<()> {
        let name = self.manifest.draft_name();
        let file = folder.storage.create(&joined(&self.folder, &name))?;
        self.manifest.parts.push(Part { name, ..Part::default() });
        self.writer = Some(writer(file, self.manifest.file_type, &self.manifest.schema)?);
        Ok(())
    }

    /// Makes the last draft durable.
    pub fn close(&mut self, folder: &Folder) -> Result<()> {
        let (Some(writer), Some(part)) = (self.writer.take(), self.manifest.parts.last()) else { return Ok(()) };
        folder.storage.save(&joined(&self.folder, &part.name), writer.finish()?)
    }

    /// What cannot be removed now is removed after the next commit.
    pub fn discard(&self, folder: &Folder) {
        self.manifest.parts.iter().for_each(|part| _ = folder.storage.remove(&joined(&self.folder, &part.name)));
    }
}

pub fn describe(cells: &[Option<&[u8]>], schema: &Schema) -> String {
    let mut row = Batch::default();
    row.begin_row(cells.len());
    cells.iter().for_each(|&cell| row.push_cell(cell));
    Row(row.bytes()).describe(schema)
}

impl Folder {
    pub(super) fn each_batch(
        &self,
        piece: &Piece,
        wanted: &Schema,
        take: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        Rows::collect(None, take, |rows| self.read_piece(piece, wanted, rows))
    }
}

//! Parquet, through the library's column readers and writers.

mod leaf;
mod nested;
mod write;

use std::fs::File;

use parquet::{
    basic::{LogicalType, Repetition},
    file::reader::{FileReader, SerializedFileReader},
    schema::types::SchemaDescriptor,
};

pub use self::write::{caveat, writer};
use self::{leaf::Leaf, nested::Node};
use super::{
    DataFile,
    columns::{Found, Pick, Survey},
};
use crate::{
    Result,
    connectors::{Rows, files::unreadable},
    data::{Batch, Type, Value},
};

/// About how much is decoded at a time.
const STEP_BYTES: i64 = 1 << 20;
const MOST_STEP_ROWS: i64 = 2048;

/// One of the file's columns within a row group.
struct Field {
    leaves: Vec<Leaf>,
    nesting: Option<Node>,
}

pub fn survey(file: &DataFile<'_>) -> Result<Survey> {
    let reader = open(file)?;
    let schema = reader.metadata().file_metadata().schema_descr();
    let found = schema.root_schema().get_fields().iter().enumerate().map(|(position, field)| {
        let info = field.get_basic_info();
        let kind = match leaves(schema, position).next() {
            Some(leaf) if is_flat(schema, position) => leaf::kind(&schema.column(leaf)),
            _ => Type::Json,
        };
        let kind = Some(kind).filter(|_| info.logical_type_ref() != Some(&LogicalType::Unknown));
        Found { name: field.name().into(), kind, nullable: info.repetition() != Repetition::REQUIRED, position }
    });
    Ok(Survey { found: found.collect(), is_guessed: false, is_own: false })
}

pub fn read(file: &DataFile<'_>, picks: &[Pick<'_>], rows: &mut Rows<'_>) -> Result<()> {
    let reader = open(file)?;
    let (schema, mut done) = (reader.metadata().file_metadata().schema_descr(), 0);
    let fault = |row: usize, pick: &Pick<'_>, message: String| {
        file.fault(message).in_column(&pick.column.name).at_row(format!("row {}", row + 1))
    };
    for group in 0..reader.num_row_groups() {
        let group = reader.get_row_group(group).map_err(|fault| unreadable(file.path, &fault))?;
        let field = |position: usize| {
            let leaf = |leaf| Ok(Leaf::new(schema.column(leaf), group.get_column_reader(leaf)?));
            let leaves = leaves(schema, position).map(leaf).collect::<parquet::errors::Result<Vec<_>>>();
            let leaves = leaves.map_err(|fault| unreadable(file.path, &fault))?;
            let field = schema.root_schema().get_fields().get(position).filter(|_| !leaves.is_empty());
            let field = field.ok_or_else(|| file.fault("It lacks a column that it should have."))?;
            Ok(Field { leaves, nesting: (!is_flat(schema, position)).then(|| Node::of(field)) })
        };
        let fields = picks.iter().map(|pick| pick.found.map(|found| field(found.position)).transpose());
        let mut fields = fields.collect::<Result<Vec<Option<Field>>>>()?;

        let (count, bytes) = (group.metadata().num_rows(), group.metadata().total_byte_size());
        let step = (STEP_BYTES / (bytes / count.max(1)).max(1)).clamp(1, MOST_STEP_ROWS);
        for start in (0..count).step_by(step as usize) {
            let (step, mut columns) = (step.min(count - start) as usize, Vec::new());
            for (field, pick) in fields.iter_mut().zip(picks) {
                let cells = field.as_mut().map(|field| field.read(step)).transpose();
                columns.push(cells.map_err(|(row, message)| fault(done + row, pick, message))?.unwrap_or_default());
            }
            let kinds = fields.iter().map(|field| field.as_ref().map_or(Type::Text(None), Field::kind));
            let mut cursors: Vec<_> = (columns.iter().zip(kinds).zip(picks))
                .map(|((cells, kind), pick)| (cells.rows(), kind, pick.column.kind.takes_cells_of(kind), pick))
                .collect();
            for row in done..done + step {
                rows.batch.begin_row(picks.len());
                for (cells, kind, passes, pick) in &mut cursors {
                    match cells.next().and_then(|cell| cell.cells().next()?) {
                        Some(text) if !*passes && *kind == Type::Text(None) => pick.push_text(text, &mut rows.batch),
                        cell if !*passes => rows.batch.push_converted(Value::decode(cell, *kind), pick.column.kind),
                        cell => {
                            rows.batch.push_cell(cell);
                            Ok(())
                        }
                    }
                    .map_err(|message| fault(row, pick, message))?;
                }
                rows.end_row()?;
            }
            done += step;
        }
    }
    Ok(())
}

impl Field {
    fn kind(&self) -> Type {
        if self.nesting.is_some() { Type::Json } else { self.leaves[0].kind }
    }

    /// The next values, each as a row of one cell. An error says which of them is at fault.
    fn read(&mut self, rows: usize) -> std::result::Result<Batch, (usize, String)> {
        let mut cells =
            self.leaves.iter_mut().map(|leaf| leaf.read(rows)).collect::<std::result::Result<Vec<_>, _>>()?;
        Ok(match &self.nesting {
            Some(node) => node.assemble(&self.leaves, &cells, rows),
            None => cells.swap_remove(0),
        })
    }
}

fn open(file: &DataFile<'_>) -> Result<SerializedFileReader<File>> {
    let own = file.file.try_clone().map_err(|fault| unreadable(file.path, &fault))?;
    SerializedFileReader::new(own).map_err(|fault| unreadable(file.path, &fault))
}

fn leaves(schema: &SchemaDescriptor, position: usize) -> impl Iterator<Item = usize> {
    (0..schema.num_columns()).filter(move |&leaf| schema.get_column_root_idx(leaf) == position)
}

fn is_flat(schema: &SchemaDescriptor, position: usize) -> bool {
    let field = &schema.root_schema().get_fields()[position];
    field.is_primitive() && field.get_basic_info().repetition() != Repetition::REPEATED
}

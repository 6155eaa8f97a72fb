use std::{fs::File, io::Write};

use flate2::{Compression, write::GzEncoder};

use super::{FileType, Format, csv, jsonl, parquet};
use crate::{
    Result,
    connectors::files::unwritable,
    data::{Schema, Type, Value},
};

const BUFFER_BYTES: usize = 128 * 1024;

pub trait Writer {
    /// A column that does not allow NULL has none.
    fn write(&mut self, cells: &[Option<&[u8]>]) -> Result<()>;
    fn finish(self: Box<Self>) -> Result<File>;
}

struct Lines {
    output: Output,
    buffer: Vec<u8>,
    is_json: bool,
    /// What comes before each column's value, and its type.
    columns: Vec<(Vec<u8>, Type)>,
}

enum Output {
    Plain(File),
    Gzip(Box<GzEncoder<File>>),
}

pub fn writer(file: File, FileType { format, is_gzipped }: FileType, schema: &Schema) -> Result<Box<dyn Writer>> {
    if format == Format::Parquet {
        return parquet::writer(file, schema);
    }
    let (is_json, mut buffer, mut columns) = (format == Format::Jsonl, Vec::new(), Vec::new());
    for column in &schema.columns {
        let mut lead = if columns.is_empty() { Vec::new() } else { vec![csv::delimiter(format)] };
        if is_json {
            lead.extend(columns.is_empty().then_some(b'{'));
            jsonl::write_string(&column.name, &mut lead);
            lead.push(b':');
        } else {
            buffer.extend(&lead);
            csv::write_name(&column.name, &mut buffer);
        }
        columns.push((lead, column.kind));
    }
    buffer.extend((!is_json).then_some(b'\n'));
    let output =
        if is_gzipped { Output::Gzip(GzEncoder::new(file, Compression::new(3)).into()) } else { Output::Plain(file) };
    Ok(Box::new(Lines { output, buffer, is_json, columns }))
}

impl Lines {
    fn flush(&mut self) -> Result<()> {
        match &mut self.output {
            Output::Plain(file) => file.write_all(&self.buffer),
            Output::Gzip(encoder) => encoder.write_all(&self.buffer),
        }
        .map(|()| self.buffer.clear())
        .map_err(unwritable)
    }
}

impl Writer for Lines {
    fn write(&mut self, cells: &[Option<&[u8]>]) -> Result<()> {
        for (&cell, (lead, kind)) in cells.iter().zip(&self.columns) {
            self.buffer.extend_from_slice(lead);
            match Value::decode(cell, *kind) {
                value if self.is_json => jsonl::write_value(value, *kind, &mut self.buffer),
                value => csv::write_value(value, &mut self.buffer),
            }
        }
        self.buffer.extend(if self.is_json { "}\n" } else { "\n" }.bytes());
        if self.buffer.len() < BUFFER_BYTES { Ok(()) } else { self.flush() }
    }

    fn finish(mut self: Box<Self>) -> Result<File> {
        self.flush()?;
        match self.output {
            Output::Plain(file) => Ok(file),
            Output::Gzip(encoder) => encoder.finish().map_err(unwritable),
        }
    }
}

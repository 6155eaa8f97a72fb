//! A pack as CSV, JSON or XML. Values are written as a file destination writes them.

use std::io::{self, Write};

use serde_json::json;

use super::{Flow, Line, each_line, xml};
use crate::{
    connectors::files::formats::{csv, jsonl},
    data::Value,
    packs::content::{Decoder, Extent, Table},
};

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Format {
    /// It holds one table.
    Csv,
    Json,
    Xml,
}

/// Writes the tables at these positions. The outer error is the output's, and the inner one the pack's.
pub fn convert(
    pack: &Decoder,
    tables: &[usize],
    format: Format,
    output: &mut dyn Write,
) -> io::Result<crate::Result<()>> {
    let (header, mut text) = (pack.pack.header(), Vec::new());
    match format {
        Format::Csv => {}
        Format::Json => write!(text, r#"{{"pack":{},"job":{},"tables":["#, json!(header.name), json!(header.job))?,
        Format::Xml => xml::open_pack(header, &mut text),
    }
    for (number, &position) in tables.iter().enumerate() {
        let table = &pack.contents.tables[position];
        match format {
            Format::Csv => csv_header(table, &mut text),
            Format::Json => json_header(table, number == 0, &mut text)?,
            Format::Xml => xml::open_table(table, &mut text),
        }
        let (mut is_first, mut written) = (true, Ok(()));
        let read = each_line(pack, position, &mut |line| {
            match format {
                Format::Csv => csv_line(table, &line, &mut text),
                Format::Json => json_line(table, &line, std::mem::take(&mut is_first), &mut text),
                Format::Xml => xml::line(table, &line, &mut text),
            }
            written = output.write_all(&text);
            text.clear();
            if written.is_ok() { Flow::Continue(()) } else { Flow::Break(Ok(())) }
        });
        written?;
        if read.is_err() {
            return Ok(read);
        }
        text.extend(format.endings()[0].bytes());
    }
    text.extend(format.endings()[1].bytes());
    output.write_all(&text).and_then(|()| output.flush()).map(Ok)
}

impl Format {
    /// Of a table, and of the whole.
    fn endings(self) -> [&'static str; 2] {
        match self {
            Self::Csv => ["", ""],
            Self::Json => ["]}", "]}\n"],
            Self::Xml => ["  </table>\n", "</pack>\n"],
        }
    }
}

fn csv_header(table: &Table, text: &mut Vec<u8>) {
    text.extend(b"_jobdeck_op");
    if table.extent == Extent::Edits {
        text.extend(b",_jobdeck_unchanged");
    }
    for column in &table.schema.columns {
        text.push(b',');
        csv::write_name(&column.name, text);
    }
    text.push(b'\n');
}

fn csv_line(table: &Table, line: &Line<'_>, text: &mut Vec<u8>) {
    text.extend(line.change.bytes());
    let names = unchanged_names(table, line);
    let names = names.as_ref().map_or(Value::Null, |names| Value::Text(names.as_bytes()));
    for &value in (table.extent == Extent::Edits).then_some(&names).into_iter().chain(line.values) {
        text.push(b',');
        csv::write_value(value, text);
    }
    text.push(b'\n');
}

fn json_header(table: &Table, is_first: bool, text: &mut Vec<u8>) -> io::Result<()> {
    let columns = table.schema.columns.iter().map(|column| json!({"name": column.name, "type": column.type_name()}));
    let [name, extent, key, columns] =
        [json!(table.task), json!(table.extent), json!(table.schema.key_names()), columns.collect()];
    text.extend((!is_first).then_some(b','));
    write!(text, "\n{{\"name\":{name},\"extent\":{extent},\"key\":{key},\"columns\":{columns},\"rows\":[")
}

fn json_line(table: &Table, line: &Line<'_>, is_first: bool, text: &mut Vec<u8>) {
    text.extend((!is_first).then_some(b','));
    text.extend(["\n{\"change\":\"", line.change, "\",\"values\":{"].concat().bytes());
    for (position, (&value, column)) in line.values.iter().zip(&table.schema.columns).enumerate() {
        text.extend((position > 0).then_some(b','));
        jsonl::write_string(&column.name, text);
        text.push(b':');
        jsonl::write_value(value, column.kind, text);
    }
    text.push(b'}');
    unchanged_names(table, line).into_iter().for_each(|names| text.extend(format!(",\"unchanged\":{names}").bytes()));
    text.push(b'}');
}

/// As a JSON array, if there are any.
fn unchanged_names(table: &Table, line: &Line<'_>) -> Option<String> {
    let names = Vec::from_iter(line.unchanged.iter().map(|&column| &table.schema.columns[usize::from(column)].name));
    (!names.is_empty()).then(|| json!(names).to_string())
}

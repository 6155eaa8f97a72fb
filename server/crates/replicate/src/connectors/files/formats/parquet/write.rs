use std::{fs::File, sync::Arc};

use bytes::Bytes;
use parquet::{
    basic::{Compression, LogicalType as Logical, Repetition, TimeUnit, Type as Physical},
    column::writer::{ColumnWriter, ColumnWriterImpl},
    data_type::{ByteArray, DataType},
    errors::Result as Written,
    file::{
        properties::{EnabledStatistics, WriterProperties},
        writer::SerializedFileWriter,
    },
    schema::types::Type as Field,
};

use crate::{
    Error, Result,
    connectors::files::{formats::Writer, unwritable},
    data::{
        Column, Schema, Type, Value,
        calendar::{UNIX_DAYS, UNIX_MICROS},
    },
};

const ROW_GROUP_BYTES: usize = 8 << 20;
/// Small, so that a column of distinct values soon gives its dictionary up.
const DICTIONARY_BYTES: usize = 32 * 1024;
const ARRAYS_AT_ONCE: usize = 1024;
const FIXED_BYTES: i32 = 16;

struct Parquet {
    file: SerializedFileWriter<File>,
    columns: Vec<Buffer>,
    bytes: usize,
}

/// One column of a row group. Only the vectors for its physical type are used.
struct Buffer {
    column: Column,
    physical: Physical,
    levels: Vec<i16>,
    flags: Vec<bool>,
    ints: Vec<i32>,
    longs: Vec<i64>,
    floats: Vec<f32>,
    doubles: Vec<f64>,
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

pub fn caveat(kind: Type) -> Option<&'static str> {
    match (kind, stored_as(kind).0) {
        (Type::Decimal(_) | Type::Interval, Physical::BYTE_ARRAY) => {
            Some("Parquet has no such type, so other programs see the exact value as text.")
        }
        _ => None,
    }
}

fn stored_as(kind: Type) -> (Physical, Option<Logical>) {
    match kind {
        Type::Bool => (Physical::BOOLEAN, None),
        Type::Int16 => (Physical::INT32, Some(Logical::integer(16, true))),
        Type::Int32 => (Physical::INT32, None),
        Type::Int64 => (Physical::INT64, None),
        Type::Float32 => (Physical::FLOAT, None),
        Type::Float64 => (Physical::DOUBLE, None),
        Type::Decimal(Some((precision @ 1..=38, scale))) if scale <= precision => (
            if precision <= 18 { Physical::INT64 } else { Physical::FIXED_LEN_BYTE_ARRAY },
            Some(Logical::decimal(scale.into(), precision.into())),
        ),
        // Parquet's own interval has neither a sign nor microseconds.
        Type::Decimal(_) | Type::Interval | Type::Text(_) => (Physical::BYTE_ARRAY, Some(Logical::String)),
        Type::Json => (Physical::BYTE_ARRAY, Some(Logical::Json)),
        Type::Bytes(_) => (Physical::BYTE_ARRAY, None),
        Type::Date => (Physical::INT32, Some(Logical::Date)),
        Type::Time(_) => (Physical::INT64, Some(Logical::time(false, TimeUnit::MICROS))),
        Type::Timestamp(_) => (Physical::INT64, Some(Logical::timestamp(false, TimeUnit::MICROS))),
        Type::TimestampTz(_) => (Physical::INT64, Some(Logical::timestamp(true, TimeUnit::MICROS))),
        Type::Uuid => (Physical::FIXED_LEN_BYTE_ARRAY, Some(Logical::Uuid)),
    }
}

pub fn writer(file: File, schema: &Schema) -> Result<Box<dyn Writer>> {
    let field = |column: &Column| {
        let (physical, logical) = stored_as(column.kind);
        let mut field = Field::primitive_type_builder(&column.name, physical).with_repetition(if column.nullable {
            Repetition::OPTIONAL
        } else {
            Repetition::REQUIRED
        });
        if physical == Physical::FIXED_LEN_BYTE_ARRAY {
            field = field.with_length(FIXED_BYTES);
        }
        if let Some(Logical::Decimal(decimal)) = &logical {
            field = field.with_precision(decimal.precision).with_scale(decimal.scale);
        }
        field.with_logical_type(logical).build().map(Arc::new)
    };
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_dictionary_page_size_limit(DICTIONARY_BYTES);
    let file = (schema.columns.iter().map(field).collect::<Written<_>>())
        .and_then(|fields| Field::group_type_builder("schema").with_fields(fields).build())
        .and_then(|root| SerializedFileWriter::new(file, root.into(), properties.build().into()))
        .map_err(unwritable)?;
    Ok(Box::new(Parquet { file, columns: schema.columns.iter().map(Buffer::new).collect(), bytes: 0 }))
}

impl Writer for Parquet {
    fn write(&mut self, cells: &[Option<&[u8]>]) -> Result<()> {
        for (&cell, buffer) in cells.iter().zip(&mut self.columns) {
            self.bytes += 4 + cell.map_or(0, <[u8]>::len);
            if buffer.push(cell).is_none() {
                let Column { name, kind, .. } = &buffer.column;
                let value = Value::decode(cell, *kind).quoted();
                let cure = "Cast the column to text in a `query`, or write csv or jsonl.";
                return Err(Error::new(format!("Parquet has no {kind} {value}. {cure}")).in_column(name));
            }
        }
        if self.bytes < ROW_GROUP_BYTES { Ok(()) } else { self.flush().map_err(unwritable) }
    }

    fn finish(mut self: Box<Self>) -> Result<File> {
        self.flush().and_then(|()| self.file.into_inner()).map_err(unwritable)
    }
}

impl Parquet {
    fn flush(&mut self) -> Written<()> {
        if std::mem::take(&mut self.bytes) == 0 {
            return Ok(());
        }
        let mut group = self.file.next_row_group()?;
        for buffer in &mut self.columns {
            let mut column = group.next_column()?.expect("each buffer has a column");
            std::mem::replace(buffer, Buffer::new(&buffer.column)).write(column.untyped())?;
            column.close()?;
        }
        group.close().map(drop)
    }
}

impl Buffer {
    fn new(column: &Column) -> Self {
        Self {
            column: column.clone(),
            physical: stored_as(column.kind).0,
            levels: Vec::new(),
            flags: Vec::new(),
            ints: Vec::new(),
            longs: Vec::new(),
            floats: Vec::new(),
            doubles: Vec::new(),
            bytes: Vec::new(),
            ends: Vec::new(),
        }
    }

    /// None if the value does not fit. The infinities are the greatest number and its negative, as DuckDB reads them.
    #[inline]
    fn push(&mut self, cell: Option<&[u8]>) -> Option<()> {
        if self.column.nullable {
            self.levels.push(cell.is_some().into());
        }
        let scale = if let Type::Decimal(Some((_, scale))) = self.column.kind { scale } else { 0 };
        match (Value::decode(cell, self.column.kind), self.physical) {
            (Value::Null, _) => {}
            (Value::Bool(flag), _) => self.flags.push(flag),
            (Value::Int(number), Physical::INT32) => self.ints.push(number as i32),
            (Value::Int(number) | Value::Time(number), _) => self.longs.push(number),
            (Value::Float32(number), _) => self.floats.push(number),
            (Value::Float64(number), _) => self.doubles.push(number),
            (Value::Decimal(number), Physical::INT64) => self.longs.push(number.scaled(scale)?.try_into().ok()?),
            (Value::Date(days), _) => self.ints.push(match days {
                i32::MAX => i32::MAX,
                i32::MIN => -i32::MAX,
                _ => days.checked_add(UNIX_DAYS).filter(|&days| days < i32::MAX)?,
            }),
            (Value::Timestamp(micros) | Value::TimestampTz(micros), _) => self.longs.push(match micros {
                i64::MAX => i64::MAX,
                i64::MIN => -i64::MAX,
                _ => micros.checked_add(UNIX_MICROS).filter(|&micros| micros < i64::MAX)?,
            }),
            (value, physical) => {
                match value {
                    Value::Text(bytes) | Value::Bytes(bytes) => self.bytes.extend_from_slice(bytes),
                    Value::Uuid(bytes) => self.bytes.extend(bytes),
                    Value::Decimal(number) if physical == Physical::FIXED_LEN_BYTE_ARRAY => {
                        self.bytes.extend(number.scaled(scale)?.to_be_bytes());
                    }
                    _ => value.write_text(&mut self.bytes),
                }
                self.ends.push(self.bytes.len());
            }
        }
        Some(())
    }

    fn write(self, writer: &mut ColumnWriter<'_>) -> Written<()> {
        let levels = self.column.nullable.then_some(&self.levels[..]);
        match writer {
            ColumnWriter::BoolColumnWriter(writer) => writer.write_batch(&self.flags, levels, None).map(drop),
            ColumnWriter::Int32ColumnWriter(writer) => writer.write_batch(&self.ints, levels, None).map(drop),
            ColumnWriter::Int64ColumnWriter(writer) => writer.write_batch(&self.longs, levels, None).map(drop),
            ColumnWriter::FloatColumnWriter(writer) => writer.write_batch(&self.floats, levels, None).map(drop),
            ColumnWriter::DoubleColumnWriter(writer) => writer.write_batch(&self.doubles, levels, None).map(drop),
            ColumnWriter::ByteArrayColumnWriter(writer) => write_arrays(writer, self.bytes.into(), &self.ends, levels),
            ColumnWriter::FixedLenByteArrayColumnWriter(writer) => {
                write_arrays(writer, self.bytes.into(), &self.ends, levels)
            }
            ColumnWriter::Int96ColumnWriter(_) => unreachable!("no type is stored in 96 bits"),
        }
    }
}

/// The library wants a handle for each value, so these are made a few at a time.
fn write_arrays<T: DataType<T: From<ByteArray>>>(
    writer: &mut ColumnWriterImpl<'_, T>,
    bytes: Bytes,
    ends: &[usize],
    levels: Option<&[i16]>,
) -> Written<()> {
    let mut start = 0;
    let mut all = ends.iter().map(|&end| ByteArray::from(bytes.slice(std::mem::replace(&mut start, end)..end)).into());
    let (rows, mut values) = (levels.map_or(ends.len(), <[i16]>::len), Vec::<T::T>::new());
    for first in (0..rows).step_by(ARRAYS_AT_ONCE) {
        let levels = levels.map(|levels| &levels[first..rows.min(first + ARRAYS_AT_ONCE)]);
        let count = levels.map_or(ARRAYS_AT_ONCE, |levels| levels.iter().filter(|&&level| level > 0).count());
        values.clear();
        values.extend(all.by_ref().take(count));
        writer.write_batch(&values, levels, None)?;
    }
    Ok(())
}

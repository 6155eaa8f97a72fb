//! Decodes a column of plain values.

use parquet::{
    basic::{ConvertedType as Converted, LogicalType as Logical, TimeUnit, Type as Physical},
    column::reader::{ColumnReader, ColumnReaderImpl},
    data_type::DataType,
    schema::types::{ColumnDescPtr, ColumnDescriptor},
};

use crate::data::{
    Batch, Interval, Type, Value,
    calendar::{self, MICROS_PER_DAY, UNIX_DAYS, UNIX_MICROS},
};

/// 2000-01-01 as a Julian day, by which the old 96-bit timestamps count.
const JULIAN_EPOCH: i128 = 2_451_545;
const OUT_OF_RANGE: &str = "The value is beyond the range of its type.";

type Pushed = Result<(), String>;

pub struct Leaf {
    reader: ColumnReader,
    column: ColumnDescPtr,
    pub kind: Type,
    pub levels: Levels,
}

/// For each value last read: how much of its path is there, and at which depth it continues a list. Each is empty
/// if it would hold only zeros.
#[derive(Default)]
pub struct Levels {
    pub defined: Vec<i16>,
    pub repeated: Vec<i16>,
}

/// The library fills in the converted type wherever there is one for the logical type.
pub fn kind(column: &ColumnDescriptor) -> Type {
    let digits = if nanos_per_unit(column) == 1_000_000 { 3 } else { 6 };
    match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
        (Some(Logical::Timestamp(stamp)), ..) if !stamp.is_adjusted_to_u_t_c => Type::Timestamp(digits),
        (Some(Logical::Timestamp(_)), ..) | (_, Converted::TIMESTAMP_MILLIS | Converted::TIMESTAMP_MICROS, _) => {
            Type::TimestampTz(digits)
        }
        (Some(Logical::Time(_)), ..) | (_, Converted::TIME_MILLIS | Converted::TIME_MICROS, _) => Type::Time(digits),
        (Some(Logical::Uuid), ..) => Type::Uuid,
        (Some(Logical::Float16), ..) | (.., Physical::FLOAT) => Type::Float32,
        (_, Converted::DECIMAL, _) => Type::Decimal(Some((column.type_precision() as u16, column.type_scale() as u16))),
        (_, Converted::UINT_64, _) => Type::Decimal(Some((20, 0))),
        (_, Converted::DATE, _) => Type::Date,
        (_, Converted::INTERVAL, _) => Type::Interval,
        (_, Converted::UTF8 | Converted::ENUM, _) => Type::Text(None),
        (_, Converted::JSON, _) => Type::Json,
        (_, Converted::INT_8 | Converted::INT_16 | Converted::UINT_8, _) => Type::Int16,
        (_, Converted::UINT_32, _) | (.., Physical::INT64) => Type::Int64,
        (.., Physical::INT32) => Type::Int32,
        (.., Physical::BOOLEAN) => Type::Bool,
        (.., Physical::INT96) => Type::Timestamp(6),
        (.., Physical::DOUBLE) => Type::Float64,
        (.., Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) => Type::Bytes(None),
    }
}

fn nanos_per_unit(column: &ColumnDescriptor) -> i64 {
    match (column.logical_type_ref(), column.converted_type()) {
        (Some(Logical::Timestamp(stamp) | Logical::Time(stamp)), _) if stamp.unit == TimeUnit::NANOS => 1,
        (_, Converted::TIME_MILLIS | Converted::TIMESTAMP_MILLIS) => 1_000_000,
        _ => 1000,
    }
}

impl Leaf {
    pub fn new(column: ColumnDescPtr, reader: ColumnReader) -> Self {
        Self { reader, kind: kind(&column), column, levels: Levels::default() }
    }

    /// A row of one cell for each level of the next `rows` rows.
    pub fn read(&mut self, rows: usize) -> Result<Batch, (usize, String)> {
        let (kind, unit) = (self.kind, nanos_per_unit(&self.column));
        let is_unsigned = matches!(self.column.converted_type(), Converted::UINT_32 | Converted::UINT_64);
        let mut step = Step { levels: &mut self.levels, present: self.column.max_def_level(), rows };
        match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => {
                step.read(reader, |&flag, out| push(Value::Bool(flag), kind, out))
            }
            ColumnReader::FloatColumnReader(reader) => step.read(reader, |&n, out| push(Value::Float32(n), kind, out)),
            ColumnReader::DoubleColumnReader(reader) => step.read(reader, |&n, out| push(Value::Float64(n), kind, out)),
            ColumnReader::Int32ColumnReader(reader) => step.read(reader, |&number, out| {
                push_integer(if is_unsigned { number.cast_unsigned().into() } else { number.into() }, kind, unit, out)
            }),
            ColumnReader::Int64ColumnReader(reader) => step.read(reader, |&number, out| match is_unsigned {
                true => push_scaled(number.cast_unsigned().into(), 0, out),
                false => push_integer(number, kind, unit, out),
            }),
            ColumnReader::Int96ColumnReader(reader) => step.read(reader, |stamp, out| {
                let [low, high, day] = [0, 1, 2].map(|at| i128::from(stamp.data()[at]));
                let nanos = (day - JULIAN_EPOCH) * i128::from(MICROS_PER_DAY) * 1000 + (high << 32 | low);
                push(Value::Timestamp(real_moment(micros(nanos)?, 0)?), kind, out)
            }),
            ColumnReader::ByteArrayColumnReader(reader) => {
                step.read(reader, |bytes, out| push_bytes(bytes.data(), kind, out))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                step.read(reader, |bytes, out| push_bytes(bytes.data(), kind, out))
            }
        }
    }
}

struct Step<'a> {
    levels: &'a mut Levels,
    /// The level of a value that is there.
    present: i16,
    rows: usize,
}

impl Step<'_> {
    fn read<T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        push: impl Fn(&T::T, &mut Batch) -> Pushed,
    ) -> Result<Batch, (usize, String)> {
        let (Levels { defined, repeated }, mut values) = (&mut *self.levels, Vec::new());
        defined.clear();
        repeated.clear();
        let damaged = |cause: String| (0, format!("The file is damaged: {cause}"));
        let outcome = reader.read_records(self.rows, Some(defined), Some(repeated), &mut values);
        let (rows, _, count) = outcome.map_err(|fault| damaged(fault.to_string()))?;
        if rows != self.rows {
            return Err(damaged("the column ends early.".into()));
        }
        let (mut cells, mut values) = (Batch::with_capacity(count * 16), values.iter());
        for at in 0..count {
            cells.begin_row(1);
            match defined.get(at).is_none_or(|&level| level == self.present).then(|| values.next()).flatten() {
                None => cells.push_cell(None),
                Some(value) => push(value, &mut cells).map_err(|fault| {
                    (at - repeated.iter().take(at + 1).filter(|&&level| level > 0).count().min(at), fault)
                })?,
            }
        }
        Ok(cells)
    }
}

#[inline]
fn push(value: Value<'_>, kind: Type, out: &mut Batch) -> Pushed {
    out.push(value, kind);
    Ok(())
}

#[inline]
fn push_scaled(unscaled: i128, scale: u16, out: &mut Batch) -> Pushed {
    out.push_scaled(unscaled, scale);
    Ok(())
}

/// The greatest number and its negative are the infinities, as DuckDB writes them.
#[inline]
fn push_integer(number: i64, kind: Type, unit: i64, out: &mut Batch) -> Pushed {
    let in_micros = || if unit == 1000 { Ok(number) } else { micros(i128::from(number) * i128::from(unit)) };
    let value = match kind {
        Type::Decimal(Some((_, scale))) => return push_scaled(number.into(), scale, out),
        Type::Date if number.abs() == i64::from(i32::MAX) => Value::Date(if number > 0 { i32::MAX } else { i32::MIN }),
        Type::Date => {
            let days = i32::try_from(number - i64::from(UNIX_DAYS)).ok();
            Value::Date(days.filter(|&days| matches!(calendar::day(days), calendar::Day::Real(_))).ok_or(OUT_OF_RANGE)?)
        }
        Type::Time(_) => {
            Value::Time(Some(in_micros()?).filter(|time| (0..=MICROS_PER_DAY).contains(time)).ok_or(OUT_OF_RANGE)?)
        }
        Type::Timestamp(_) | Type::TimestampTz(_) => Value::Timestamp(match number {
            i64::MAX => i64::MAX,
            _ if number == -i64::MAX => i64::MIN,
            _ => real_moment(in_micros()?, UNIX_MICROS)?,
        }),
        Type::Int16 if i16::try_from(number).is_err() => return Err(OUT_OF_RANGE.into()),
        _ => Value::Int(number),
    };
    push(value, kind, out)
}

#[inline]
fn push_bytes(bytes: &[u8], kind: Type, out: &mut Batch) -> Pushed {
    let value = match (kind, bytes) {
        (Type::Text(_) | Type::Json, _) => {
            Value::Text(str::from_utf8(bytes).map_err(|_| "The text is not UTF-8.")?.as_bytes())
        }
        (Type::Decimal(Some((_, scale))), _) => {
            let sign = if bytes.first().is_some_and(|&first| first > 127) { -1 } else { 0 };
            let unscaled =
                bytes.iter().try_fold(sign, |sum: i128, &byte| sum.checked_mul(256)?.checked_add(byte.into()));
            return push_scaled(unscaled.ok_or("Decimals of more than 38 digits cannot be read.")?, scale, out);
        }
        (Type::Float32, &[low, high]) => Value::Float32(half(u16::from_le_bytes([low, high]))),
        (Type::Interval, _) => match bytes.as_chunks().0 {
            &[months, days, millis] => Value::Interval(Interval {
                months: i32::from_le_bytes(months),
                days: i32::from_le_bytes(days),
                micros: i64::from(u32::from_le_bytes(millis)) * 1000,
            }),
            _ => return Err(OUT_OF_RANGE.into()),
        },
        (Type::Uuid, _) => Value::Uuid(bytes.try_into().map_err(|_| OUT_OF_RANGE)?),
        (Type::Bytes(_), _) => Value::Bytes(bytes),
        _ => return Err(OUT_OF_RANGE.into()),
    };
    push(value, kind, out)
}

fn micros(nanos: i128) -> Result<i64, String> {
    if nanos % 1000 != 0 {
        let cure = "Round it in the file, or leave the column out with `columns`.";
        return Err(format!("The time has nanoseconds, and databases keep only microseconds. {cure}"));
    }
    i64::try_from(nanos / 1000).map_err(|_| OUT_OF_RANGE.into())
}

fn real_moment(micros: i64, epoch: i64) -> Result<i64, &'static str> {
    let is_real = |&micros: &i64| micros != i64::MIN && !calendar::is_zero_date(calendar::split(micros).0);
    micros.checked_sub(epoch).filter(is_real).ok_or(OUT_OF_RANGE)
}

/// A 16-bit float: a sign, five bits of exponent, and ten of fraction.
fn half(bits: u16) -> f32 {
    let size = match (i32::from(bits >> 10 & 31), f32::from(bits & 1023)) {
        (31, 0.0) => f32::INFINITY,
        (31, _) => f32::NAN,
        (0, fraction) => fraction * 2_f32.powi(-24),
        (exponent, fraction) => (1024.0 + fraction) * 2_f32.powi(exponent - 25),
    };
    if bits >> 15 == 1 { -size } else { size }
}

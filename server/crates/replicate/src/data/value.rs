use super::{Decimal, Type};

/// One cell, decoded. Dates and times count as `calendar` describes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float32(f32),
    Float64(f64),
    Decimal(Decimal<'a>),
    /// UTF-8, for `Text` and `Json`. Readers check that, so writers need not.
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    Date(i32),
    /// Microseconds since midnight, up to 24:00.
    Time(i64),
    Timestamp(i64),
    TimestampTz(i64),
    Interval(Interval),
    Uuid([u8; 16]),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Interval {
    pub micros: i64,
    pub days: i32,
    pub months: i32,
}

impl<'a> Value<'a> {
    /// `cell` must be of a column of type `kind`.
    #[inline]
    pub fn decode(cell: Option<&'a [u8]>, kind: Type) -> Self {
        let Some(cell) = cell else { return Self::Null };
        match kind {
            Type::Bool => Self::Bool(cell[0] != 0),
            Type::Int16 => Self::Int(i16::from_be_bytes(first(cell)).into()),
            Type::Int32 => Self::Int(i32::from_be_bytes(first(cell)).into()),
            Type::Int64 => Self::Int(i64::from_be_bytes(first(cell))),
            Type::Float32 => Self::Float32(f32::from_be_bytes(first(cell))),
            Type::Float64 => Self::Float64(f64::from_be_bytes(first(cell))),
            Type::Decimal(_) => Self::Decimal(Decimal(cell)),
            Type::Text(_) | Type::Json => Self::Text(cell),
            Type::Bytes(_) => Self::Bytes(cell),
            Type::Date => Self::Date(i32::from_be_bytes(first(cell))),
            Type::Time(_) => Self::Time(i64::from_be_bytes(first(cell))),
            Type::Timestamp(_) => Self::Timestamp(i64::from_be_bytes(first(cell))),
            Type::TimestampTz(_) => Self::TimestampTz(i64::from_be_bytes(first(cell))),
            Type::Interval => Self::Interval(Interval {
                micros: i64::from_be_bytes(first(cell)),
                days: i32::from_be_bytes(first(&cell[8..])),
                months: i32::from_be_bytes(first(&cell[12..])),
            }),
            Type::Uuid => Self::Uuid(first(cell)),
        }
    }

    /// Appends the cell's bytes. The value must be one of type `kind`, which for an integer gives the width.
    #[inline]
    pub(super) fn encode(self, kind: Type, out: &mut Vec<u8>) {
        match self {
            Self::Null => {}
            Self::Bool(value) => out.push(value.into()),
            Self::Int(value) if kind == Type::Int16 => out.extend((value as i16).to_be_bytes()),
            Self::Int(value) if kind == Type::Int32 => out.extend((value as i32).to_be_bytes()),
            Self::Int(value) | Self::Time(value) | Self::Timestamp(value) | Self::TimestampTz(value) => {
                out.extend(value.to_be_bytes())
            }
            Self::Float32(value) => out.extend(value.to_be_bytes()),
            Self::Float64(value) => out.extend(value.to_be_bytes()),
            Self::Decimal(Decimal(bytes)) | Self::Text(bytes) | Self::Bytes(bytes) => out.extend_from_slice(bytes),
            Self::Date(days) => out.extend(days.to_be_bytes()),
            Self::Interval(Interval { micros, days, months }) => {
                out.extend(micros.to_be_bytes());
                out.extend(days.to_be_bytes());
                out.extend(months.to_be_bytes());
            }
            Self::Uuid(bytes) => out.extend(bytes),
        }
    }
}

#[inline]
fn first<const N: usize>(cell: &[u8]) -> [u8; N] {
    *cell.first_chunk().expect("a cell has its type's size")
}

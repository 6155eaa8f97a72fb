//! How the binlog stores a column, as a table map tells it. That is enough to find a row's cells, but not to read them:
//! by default it has no names, signs, character sets or labels.

use mysql_common::binlog::decimal::decimal_bin_size;

use crate::connectors::mysql::{
    capture::cursor::{Cursor, is_set},
    types::{Size, SqlType},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stored {
    /// Here and for the next four, the size in bytes.
    Int(usize),
    Float(usize),
    Bit(usize),
    Enum(usize),
    Set(usize),
    Decimal {
        precision: usize,
        scale: usize,
    },
    Year,
    Date,
    /// Here and for the next two, the digits after the second.
    Time(u8),
    Datetime(u8),
    Timestamp(u8),
    /// Here and below, the size of the length that comes first. This one has lost its padding.
    Fixed(usize),
    Varying(usize),
    Long(usize),
    Compressed(usize),
    Json(usize),
}

impl Stored {
    /// None for a type that is not known, such as the times of before MySQL 5.6.
    pub fn list(types: &[u8], metadata: &[u8]) -> Option<Vec<Self>> {
        let mut metadata = Cursor(metadata);
        types.iter().map(|&code| Self::of(code, &mut metadata)).collect()
    }

    fn of(code: u8, metadata: &mut Cursor<'_>) -> Option<Self> {
        let mut byte = || metadata.number(1).map(|byte| byte as usize);
        let prefix = |longest: usize| if longest > 255 { 2 } else { 1 };
        Some(match code {
            1 => Self::Int(1),
            2 => Self::Int(2),
            9 => Self::Int(3),
            3 => Self::Int(4),
            8 => Self::Int(8),
            4 | 5 => Self::Float(byte()?),
            10 => Self::Date,
            13 => Self::Year,
            15 => Self::Varying(prefix(byte()? | byte()? << 8)),
            16 => Self::Bit(byte()?.min(1) + byte()?),
            17 => Self::Timestamp(byte()? as u8),
            18 => Self::Datetime(byte()? as u8),
            19 => Self::Time(byte()? as u8),
            140 => Self::Compressed(byte()?),
            141 => Self::Compressed(prefix(byte()? | byte()? << 8)),
            245 => Self::Json(byte()?),
            246 => Self::Decimal { precision: byte()?, scale: byte()? },
            242 | 252 | 255 => Self::Long(byte()?),
            254 => match (byte()?, byte()?) {
                (247, bytes) => Self::Enum(bytes),
                (248, bytes) => Self::Set(bytes),
                // A length's two high bits are kept, inverted, within the type.
                (kind, low) => Self::Fixed(prefix((!kind & 0x30) << 4 | low)),
            },
            _ => return None,
        })
    }

    /// Whether a column of this type could be stored so.
    pub fn suits(self, kind: &SqlType) -> bool {
        match (self, kind) {
            (Self::Int(bytes), SqlType::Int { bits, .. }) => bytes * 8 == usize::from(*bits),
            (Self::Bit(bytes), SqlType::Bit(bits)) => bytes == usize::from(bits.div_ceil(8)),
            (Self::Float(bytes), SqlType::Float { is_double, .. }) => bytes == if *is_double { 8 } else { 4 },
            (Self::Decimal { precision, scale }, SqlType::Decimal { precision: all, scale: after, .. }) => {
                (precision, scale) == (usize::from(*all), usize::from(*after))
            }
            (Self::Time(own), SqlType::Time(its))
            | (Self::Datetime(own), SqlType::Datetime(its))
            | (Self::Timestamp(own), SqlType::Timestamp(its)) => own == *its,
            (_, SqlType::Text(size) | SqlType::Bytes(size)) => matches!(
                (self, size),
                (Self::Fixed(_), Size::Fixed(_))
                    | (Self::Varying(_) | Self::Compressed(_), Size::Varying(_))
                    | (Self::Long(_) | Self::Compressed(_), Size::Long(_))
            ),
            (Self::Long(_) | Self::Varying(_), SqlType::Unknown(sql)) => sql.starts_with("vector"),
            (Self::Int(1), SqlType::Flag)
            | (Self::Enum(_), SqlType::Enum(_))
            | (Self::Set(_), SqlType::Set(_))
            | (Self::Year, SqlType::Year)
            | (Self::Date, SqlType::Date)
            | (Self::Fixed(_), SqlType::Uuid | SqlType::Inet4 | SqlType::Inet6)
            | (Self::Long(_) | Self::Compressed(_), SqlType::JsonText | SqlType::Geometry(_))
            | (Self::Json(_), SqlType::Json) => true,
            _ => false,
        }
    }

    #[inline]
    fn take<'a>(self, image: &mut Cursor<'a>) -> Option<&'a [u8]> {
        let with_fraction = |whole: usize, digits: u8| whole + usize::from(digits.div_ceil(2));
        image.take(match self {
            Self::Int(bytes) | Self::Float(bytes) | Self::Bit(bytes) | Self::Enum(bytes) | Self::Set(bytes) => bytes,
            Self::Decimal { precision, scale } => decimal_bin_size(precision, scale),
            Self::Year => 1,
            Self::Date => 3,
            Self::Time(digits) => with_fraction(3, digits),
            Self::Timestamp(digits) => with_fraction(4, digits),
            Self::Datetime(digits) => with_fraction(5, digits),
            Self::Fixed(prefix)
            | Self::Varying(prefix)
            | Self::Long(prefix)
            | Self::Compressed(prefix)
            | Self::Json(prefix) => return image.counted(prefix),
        })
    }
}

/// Reads the next row, which has all its columns, into `cells`.
pub fn split<'a>(columns: &[Stored], rows: &mut Cursor<'a>, cells: &mut Vec<Option<&'a [u8]>>) -> Option<()> {
    let nulls = rows.take(columns.len().div_ceil(8))?;
    cells.clear();
    for (at, column) in columns.iter().enumerate() {
        cells.push(if is_set(nulls, at) { None } else { Some(column.take(rows)?) });
    }
    Some(())
}

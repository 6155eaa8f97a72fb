//! MySQL's types: their spelling, their logical types, and which holds which.

use std::{fmt, ops::RangeInclusive};

use super::quoting;
use crate::data::{Column, Dialect, Native, Type};

const INTEGERS: [(&str, u8); 5] = [("tinyint", 8), ("smallint", 16), ("mediumint", 24), ("int", 32), ("bigint", 64)];
/// The prefixes of `text` and `blob`, for a length of one to four bytes.
const LONG_SIZES: [&str; 4] = ["tiny", "", "medium", "long"];
const SHAPES: [&str; 8] = [
    "geometry",
    "point",
    "linestring",
    "polygon",
    "multipoint",
    "multilinestring",
    "multipolygon",
    "geometrycollection",
];
pub const JSON_TEXT: &str = "json /* kept as text */";
const COLLATE: &str = " COLLATE ";

#[derive(Clone, Debug, PartialEq)]
pub enum SqlType {
    Int {
        bits: u8,
        is_unsigned: bool,
    },
    /// `tinyint(1)`, which is an integer although clients show it as a boolean.
    Flag,
    Bit(u8),
    Year,
    Decimal {
        precision: u16,
        scale: u16,
        is_unsigned: bool,
    },
    /// With `digits`, in all and after the point, it rounds what it is given.
    Float {
        is_double: bool,
        digits: Option<(u16, u16)>,
    },
    Text(Size),
    Bytes(Size),
    Enum(Vec<String>),
    Set(Vec<String>),
    Date,
    Time(u8),
    Datetime(u8),
    Timestamp(u8),
    /// MySQL's, which is stored parsed.
    Json,
    /// MariaDB's, which is checked text.
    JsonText,
    Uuid,
    Inet4,
    Inet6,
    Geometry(&'static str),
    Unknown(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    Fixed(u32),
    Varying(u32),
    /// Stored apart from the row, with a length of this many bytes.
    Long(u8),
}

impl SqlType {
    pub const LONGTEXT: Self = Self::Text(Size::Long(4));

    /// The type of a column that is MySQL's or MariaDB's.
    pub fn of(column: &Column) -> Option<Self> {
        column.native_in(Dialect::Mysql).map(|sql| Self::parse(split_collation(sql).0))
    }

    /// As the catalog spells it. Display widths and ZEROFILL are no part of a value, and are left out.
    pub fn parse(sql: &str) -> Self {
        let (name, rest) = sql.split_at(sql.find(['(', ' ']).unwrap_or(sql.len()));
        let (arguments, flags) = rest.strip_prefix('(').and_then(|rest| rest.rsplit_once(')')).unwrap_or(("", rest));
        let mut numbers = arguments.split(',').map(|number| number.parse::<u32>().ok());
        let (first, second) = (numbers.next().flatten(), numbers.next().flatten());
        let (size, is_unsigned) = (first.unwrap_or(0), flags.contains("unsigned"));
        let long = |suffix| (1..).zip(LONG_SIZES).find(|(_, size)| name.strip_suffix(suffix) == Some(size));
        match name {
            "tinyint" if size == 1 && !is_unsigned => Self::Flag,
            _ if let Some(&(_, bits)) = INTEGERS.iter().find(|each| each.0 == name) => Self::Int { bits, is_unsigned },
            "bit" => Self::Bit(size.clamp(1, 64) as u8),
            "year" => Self::Year,
            "decimal" => Self::Decimal { precision: size as u16, scale: second.unwrap_or(0) as u16, is_unsigned },
            "float" | "double" => {
                Self::Float { is_double: name == "double", digits: second.map(|scale| (size as u16, scale as u16)) }
            }
            "char" => Self::Text(Size::Fixed(size)),
            "varchar" => Self::Text(Size::Varying(size)),
            _ if let Some((bytes, _)) = long("text") => Self::Text(Size::Long(bytes)),
            "binary" => Self::Bytes(Size::Fixed(size)),
            "varbinary" => Self::Bytes(Size::Varying(size)),
            _ if let Some((bytes, _)) = long("blob") => Self::Bytes(Size::Long(bytes)),
            "enum" => Self::Enum(labels(arguments)),
            "set" => Self::Set(labels(arguments)),
            "date" => Self::Date,
            "time" => Self::Time(size.min(6) as u8),
            "datetime" => Self::Datetime(size.min(6) as u8),
            "timestamp" => Self::Timestamp(size.min(6) as u8),
            "json" if sql == JSON_TEXT => Self::JsonText,
            "json" => Self::Json,
            "uuid" => Self::Uuid,
            "inet4" => Self::Inet4,
            "inet6" => Self::Inet6,
            "geomcollection" => Self::Geometry("geometrycollection"),
            _ if let Some(shape) = SHAPES.iter().find(|shape| **shape == name) => Self::Geometry(shape),
            _ => Self::Unknown(sql.into()),
        }
    }

    /// `collation` is None where it is that of the tables which Jobdeck creates.
    pub fn column(&self, name: &str, nullable: bool, collation: Option<&str>) -> Column {
        let sql = collation.map_or_else(|| self.to_string(), |collation| format!("{self}{COLLATE}{collation}"));
        Column { nullable, native: Some(Native { dialect: Dialect::Mysql, sql }), ..Column::new(name, self.kind()) }
    }

    pub fn kind(&self) -> Type {
        let length = |label: &String| label.chars().count() as u32;
        match self {
            Self::Bit(1) => Type::Bool,
            Self::Int { .. } | Self::Flag | Self::Bit(_) | Self::Year => match self.range().map(|range| *range.end()) {
                Some(..=0x7FFF) => Type::Int16,
                Some(..=0x7FFF_FFFF) => Type::Int32,
                Some(..=0x7FFF_FFFF_FFFF_FFFF) => Type::Int64,
                _ => Type::Decimal(Some((20, 0))),
            },
            Self::Decimal { precision, scale, .. } => Type::Decimal(Some((*precision, *scale))),
            Self::Float { is_double: true, .. } => Type::Float64,
            Self::Float { .. } => Type::Float32,
            Self::Text(size) => Type::Text(size.declared()),
            Self::Bytes(size) => Type::Bytes(size.declared()),
            Self::Enum(labels) => Type::Text(labels.iter().map(length).chain([1]).max()),
            Self::Set(labels) => Type::Text(Some(labels.iter().map(|label| length(label) + 1).sum())),
            Self::Date => Type::Date,
            Self::Time(_) => Type::Interval,
            Self::Datetime(digits) => Type::Timestamp(*digits),
            Self::Timestamp(digits) => Type::TimestampTz(*digits),
            Self::Json | Self::JsonText => Type::Json,
            Self::Uuid => Type::Uuid,
            Self::Inet4 => Type::Text(Some(15)),
            Self::Inet6 => Type::Text(Some(45)),
            // The stored form: a spatial reference in four bytes, then well-known binary.
            Self::Geometry(_) => Type::Bytes(None),
            Self::Unknown(sql) if sql.starts_with("vector") => Type::Bytes(None),
            Self::Unknown(_) => Type::Text(None),
        }
    }

    /// None unless its values are integers.
    pub fn range(&self) -> Option<RangeInclusive<i128>> {
        Some(match *self {
            Self::Int { bits, is_unsigned: true } | Self::Bit(bits) => 0..=(1 << bits) - 1,
            Self::Int { bits, .. } => -(1 << (bits - 1))..=(1 << (bits - 1)) - 1,
            Self::Flag => -128..=127,
            Self::Year => 0..=2155,
            _ => return None,
        })
    }

    pub fn holds(&self, other: &Self) -> bool {
        match (self, other) {
            _ if self == other => true,
            (Self::Int { .. } | Self::Flag | Self::Bit(_), _) => (self.range().zip(other.range()))
                .is_some_and(|(own, its)| own.contains(its.start()) && own.contains(its.end())),
            (
                Self::Decimal { is_unsigned: true, .. },
                Self::Decimal { is_unsigned, .. } | Self::Int { is_unsigned, .. },
            ) => *is_unsigned && self.kind().holds(other.kind()),
            (Self::Decimal { is_unsigned: false, .. } | Self::Float { digits: None, .. }, _)
            | (Self::Datetime(_) | Self::Timestamp(_), _) => self.kind().holds(other.kind()),
            (Self::Time(own), Self::Time(its)) => own >= its,
            (Self::Text(Size::Fixed(own)), Self::Text(Size::Fixed(its))) => own >= its,
            (Self::Text(Size::Long(own)), Self::Text(Size::Long(its)))
            | (Self::Bytes(Size::Long(own)), Self::Bytes(Size::Long(its))) => own >= its,
            (Self::Text(Size::Varying(_)) | Self::Bytes(Size::Varying(_)), _) => self.kind().holds(other.kind()),
            (Self::Text(Size::Long(4)), Self::Json | Self::JsonText) => true,
            (Self::Text(Size::Long(own)), _) => {
                matches!(other.kind(), Type::Text(Some(most)) if Size::long_for(4 * u64::from(most)) <= *own)
            }
            (Self::Bytes(Size::Long(own)), _) => {
                matches!(other.kind(), Type::Bytes(Some(most)) if Size::long_for(most.into()) <= *own)
            }
            (Self::Enum(own), Self::Enum(its)) => its.iter().all(|label| own.contains(label)),
            // A set's members are spelled in the order of its labels.
            (Self::Set(own), Self::Set(its)) => own.iter().filter(|label| its.contains(label)).eq(its),
            (Self::Geometry("geometry"), Self::Geometry(_)) => true,
            _ => false,
        }
    }

    /// The catalog shows a character beyond three bytes as `?`, so labels with one are not known for sure.
    pub fn has_doubtful_labels(&self) -> bool {
        matches!(self, Self::Enum(labels) | Self::Set(labels) if labels.iter().any(|label| label.contains('?')))
    }
}

impl Size {
    /// The bytes of length that a long type needs for so many bytes of value.
    pub fn long_for(bytes: u64) -> u8 {
        (bytes.max(1).ilog2() / 8 + 1).min(4) as u8
    }

    fn declared(self) -> Option<u32> {
        match self {
            Self::Fixed(most) | Self::Varying(most) => Some(most.max(1)),
            Self::Long(_) => None,
        }
    }
}

impl fmt::Display for SqlType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = |is_unsigned: &bool| if *is_unsigned { " unsigned" } else { "" };
        let list = |labels: &[String]| labels.iter().map(|label| quoting::text(label)).collect::<Vec<_>>().join(",");
        let clock = |name: &str, digits: &u8| if *digits == 0 { name.into() } else { format!("{name}({digits})") };
        f.write_str(&match self {
            Self::Int { bits, is_unsigned } => {
                let name = INTEGERS.iter().find(|each| each.1 == *bits).map_or("bigint", |each| each.0);
                format!("{name}{}", sign(is_unsigned))
            }
            Self::Flag => "tinyint(1)".into(),
            Self::Bit(bits) => format!("bit({bits})"),
            Self::Year => "year".into(),
            Self::Decimal { precision, scale, is_unsigned } => {
                format!("decimal({precision},{scale}){}", sign(is_unsigned))
            }
            Self::Float { is_double, digits } => {
                let digits = digits.map(|(all, after)| format!("({all},{after})")).unwrap_or_default();
                format!("{}{digits}", if *is_double { "double" } else { "float" })
            }
            Self::Text(Size::Fixed(size)) => format!("char({size})"),
            Self::Text(Size::Varying(size)) => format!("varchar({size})"),
            Self::Text(Size::Long(bytes)) => format!("{}text", LONG_SIZES[usize::from(bytes - 1)]),
            Self::Bytes(Size::Fixed(size)) => format!("binary({size})"),
            Self::Bytes(Size::Varying(size)) => format!("varbinary({size})"),
            Self::Bytes(Size::Long(bytes)) => format!("{}blob", LONG_SIZES[usize::from(bytes - 1)]),
            Self::Enum(labels) => format!("enum({})", list(labels)),
            Self::Set(labels) => format!("set({})", list(labels)),
            Self::Date => "date".into(),
            Self::Time(digits) => clock("time", digits),
            Self::Datetime(digits) => clock("datetime", digits),
            Self::Timestamp(digits) => clock("timestamp", digits),
            Self::Json => "json".into(),
            Self::JsonText => JSON_TEXT.into(),
            Self::Uuid => "uuid".into(),
            Self::Inet4 => "inet4".into(),
            Self::Inet6 => "inet6".into(),
            Self::Geometry(shape) => (*shape).into(),
            Self::Unknown(sql) => sql.clone(),
        })
    }
}

/// None where it is that of the tables which Jobdeck creates.
pub fn collation_of(column: &Column) -> Option<&str> {
    split_collation(column.native_in(Dialect::Mysql)?).1
}

fn split_collation(sql: &str) -> (&str, Option<&str>) {
    let outside_labels = sql.rsplit_once(COLLATE).filter(|(_, collation)| !collation.contains(')'));
    outside_labels.map_or((sql, None), |(kind, collation)| (kind, Some(collation)))
}

/// Reads `'a','it''s'`.
fn labels(list: &str) -> Vec<String> {
    let (mut labels, mut chars) = (Vec::new(), list.chars().peekable());
    while chars.any(|each| each == '\'') {
        let label = std::iter::from_fn(|| match chars.next()? {
            '\'' => chars.next_if_eq(&'\''),
            '\\' => chars.next().map(|escaped| match escaped {
                '0' => '\0',
                'n' => '\n',
                'r' => '\r',
                'Z' => '\x1A',
                other => other,
            }),
            other => Some(other),
        });
        labels.push(label.collect());
    }
    labels
}

use std::fmt;

use serde::{Deserialize, Serialize};

/// A column's logical type. A source type with no match here travels as `Text`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    Bool,
    Int16,
    Int32,
    Int64,
    Float32,
    Float64,
    /// Digits in all and after the point, if they are limited.
    Decimal(Option<(u16, u16)>),
    /// The most characters.
    Text(Option<u32>),
    /// The most bytes.
    Bytes(Option<u32>),
    Date,
    /// A time of day. This and the next two carry their digits after the second, at most 6.
    Time(u8),
    /// A wall time.
    Timestamp(u8),
    /// An instant.
    TimestampTz(u8),
    Interval,
    Uuid,
    Json,
}

impl Type {
    /// Whether every value of `other` is a value of this type too, with the same meaning.
    pub fn holds(self, other: Self) -> bool {
        match (self, other) {
            _ if self == other => true,
            (Self::Float64, Self::Float32 | Self::Int16 | Self::Int32) => true,
            (Self::Int64, Self::Int16 | Self::Int32) | (Self::Int32, Self::Int16) => true,
            (Self::Decimal(None), _) => matches!(other, Self::Decimal(_)) || other.digits().is_some(),
            (Self::Decimal(_), _) => {
                self.digits().zip(other.digits()).is_some_and(|(own, its)| own.0 >= its.0 && own.1 >= its.1)
            }
            (Self::Text(own), Self::Text(its)) | (Self::Bytes(own), Self::Bytes(its)) => {
                own.is_none_or(|own| its.is_some_and(|its| own >= its))
            }
            (Self::Time(own), Self::Time(its))
            | (Self::Timestamp(own), Self::Timestamp(its))
            | (Self::TimestampTz(own), Self::TimestampTz(its)) => own >= its,
            _ => false,
        }
    }

    /// A type for the values of both, for columns whose types are guessed from files.
    pub fn or(self, other: Self) -> Self {
        let wider = [self, other, Self::Decimal(None)].into_iter().find(|kind| kind.holds(self) && kind.holds(other));
        wider.unwrap_or(Self::Text(None))
    }

    /// Whether cells of `other` can pass as cells of this type, unread.
    pub fn takes_cells_of(self, other: Self) -> bool {
        let is_same_form = std::mem::discriminant(&self) == std::mem::discriminant(&other);
        (is_same_form && self.holds(other)) || (self, other) == (Self::Text(None), Self::Json)
    }

    /// Before and after the point, for an exact number of limited size.
    fn digits(self) -> Option<(u16, u16)> {
        match self {
            Self::Int16 => Some((5, 0)),
            Self::Int32 => Some((10, 0)),
            Self::Int64 => Some((19, 0)),
            Self::Decimal(Some((precision, scale))) => Some((precision.saturating_sub(scale), scale)),
            _ => None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, size) = match *self {
            Self::Bool => ("boolean", None),
            Self::Int16 => ("smallint", None),
            Self::Int32 => ("integer", None),
            Self::Int64 => ("bigint", None),
            Self::Float32 => ("real", None),
            Self::Float64 => ("double precision", None),
            Self::Decimal(Some((precision, scale))) => return write!(f, "decimal({precision},{scale})"),
            Self::Decimal(None) => ("decimal", None),
            Self::Text(most) => (if most.is_some() { "varchar" } else { "text" }, most),
            Self::Bytes(most) => ("binary", most),
            Self::Date => ("date", None),
            Self::Time(digits) => ("time", (digits < 6).then_some(digits.into())),
            Self::Timestamp(digits) => ("timestamp", (digits < 6).then_some(digits.into())),
            Self::TimestampTz(digits) => ("timestamptz", (digits < 6).then_some(digits.into())),
            Self::Interval => ("interval", None),
            Self::Uuid => ("uuid", None),
            Self::Json => ("json", None),
        };
        match size {
            Some(size) => write!(f, "{name}({size})"),
            None => f.write_str(name),
        }
    }
}

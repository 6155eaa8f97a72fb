//! Declared types. SQLite keeps them as mere words, and derives from their letters how to convert what is stored.

use crate::{
    connectors::Mapped,
    data::{Column, Dialect, Native, Type},
};

/// Any decimal of so many digits survives as a float.
pub const FLOAT_DIGITS: u16 = 15;

#[derive(Clone, Copy, PartialEq)]
pub enum Affinity {
    /// Text that looks like a number becomes one.
    Numeric,
    /// As `Numeric`, and integers become floats.
    Real,
    /// Numbers become text.
    Text,
    /// Nothing is converted.
    Blob,
}

/// By the rules of <https://sqlite.org/datatype3.html>, in their order.
pub fn affinity(declared: &str) -> Affinity {
    let declared = declared.to_ascii_uppercase();
    let has = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
    match () {
        () if has(&["INT"]) => Affinity::Numeric,
        () if has(&["CHAR", "CLOB", "TEXT"]) => Affinity::Text,
        () if has(&["BLOB"]) || declared.is_empty() => Affinity::Blob,
        () if has(&["REAL", "FLOA", "DOUB"]) => Affinity::Real,
        () => Affinity::Numeric,
    }
}

/// None if the words say nothing certain.
pub fn kind(declared: &str) -> Option<Type> {
    let upper = declared.to_ascii_uppercase();
    let (name, rest) = upper.split_once('(').unwrap_or((&upper, ""));
    let sizes: Vec<u32> = rest.split([',', ')']).map_while(|size| size.trim().parse().ok()).collect();
    let most = sizes.first().copied().filter(|&most| most > 0);
    let digits = sizes.first().map_or(6, |&digits| digits.min(6) as u8);
    Some(match name.trim() {
        "BOOLEAN" | "BOOL" => Type::Bool,
        "INT2" => Type::Int16,
        "INT4" => Type::Int32,
        "FLOAT4_BLOB" => Type::Float32,
        "DOUBLE_BLOB" => Type::Float64,
        "DECIMAL" | "NUMERIC" | "DECIMAL_TEXT" => {
            let (precision, scale) = (most.and_then(|most| u16::try_from(most).ok()), sizes.get(1).unwrap_or(&0));
            Type::Decimal(precision.zip(u16::try_from(*scale).ok()).filter(|(precision, scale)| scale <= precision))
        }
        "DATE" => Type::Date,
        "TIME" => Type::Time(digits),
        "DATETIME" | "TIMESTAMP" | "TIMESTAMP WITHOUT TIME ZONE" => Type::Timestamp(digits),
        "TIMESTAMPTZ" | "TIMESTAMP WITH TIME ZONE" => Type::TimestampTz(digits),
        "INTERVAL" => Type::Interval,
        "UUID" => Type::Uuid,
        "JSON" | "JSON_TEXT" => Type::Json,
        name if name.contains("INT") => Type::Int64,
        "" => return None,
        name => match affinity(name) {
            Affinity::Text => Type::Text(most),
            Affinity::Blob => Type::Bytes(most),
            Affinity::Real => Type::Float64,
            Affinity::Numeric => return None,
        },
    })
}

pub fn column(name: &str, declared: &str) -> Column {
    let native = (!declared.is_empty()).then(|| Native { dialect: Dialect::Sqlite, sql: declared.into() });
    Column { native, ..Column::new(name, kind(declared).unwrap_or(Type::Text(None))) }
}

pub fn column_for(source: &Column) -> Mapped {
    let own = source.native_in(Dialect::Sqlite).filter(|own| kind(own) == Some(source.kind));
    let declared = own.map_or_else(|| declaration(source.kind), String::from);
    Mapped { column: Column { nullable: source.nullable, ..column(&source.name, &declared) }, caveat: None }
}

pub fn declared(column: &Column) -> String {
    column.native_in(Dialect::Sqlite).map_or_else(|| declaration(column.kind), String::from)
}

/// The endings `_TEXT` and `_BLOB` choose an affinity that changes no value: under the plain names, long decimals and
/// JSON numbers would be rounded, and -0.0 would lose its sign. Floats are still stored as floats.
fn declaration(kind: Type) -> String {
    match kind {
        Type::Int16 => "INT2".into(),
        Type::Int32 => "INT4".into(),
        Type::Int64 => "INTEGER".into(),
        Type::Float32 => "FLOAT4_BLOB".into(),
        Type::Float64 => "DOUBLE_BLOB".into(),
        Type::Decimal(None) => "DECIMAL_TEXT".into(),
        Type::Decimal(Some((precision, scale))) if precision > FLOAT_DIGITS => {
            format!("DECIMAL_TEXT({precision},{scale})")
        }
        Type::Bytes(None) => "BLOB".into(),
        Type::Bytes(Some(most)) => format!("BLOB({most})"),
        Type::Json => "JSON_TEXT".into(),
        _ => kind.to_string().to_ascii_uppercase(),
    }
}

pub fn is_minus_zero(number: f64) -> bool {
    number == 0.0 && number.is_sign_negative()
}

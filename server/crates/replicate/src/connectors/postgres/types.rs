//! PostgreSQL's types and the logical ones. A type with no match travels as text.

use tokio_postgres::types::{Kind, Type as Builtin};

use crate::{
    connectors::Mapped,
    data::{Column, Dialect, Native, Type},
};

const MOST_DIGITS: u16 = 1000;
const MOST_CHARACTERS: u32 = 10 << 20;
/// The modifier of a type of varying length starts from the size of a value's header.
const HEADER: i32 = 4;

/// A type as the catalog gives it. It is never a domain.
pub struct Catalogued {
    pub oid: u32,
    pub modifier: i32,
    pub sql: String,
}

impl Catalogued {
    pub fn column(&self, name: &str) -> Column {
        with_native(Column::new(name, self.kind().unwrap_or(Type::Text(None))), self.sql.clone())
    }

    /// As `column`, but as plain text if another database could not have a column of this very type.
    pub fn portable_column(&self, name: &str) -> Column {
        let is_portable = Builtin::from_oid(self.oid).is_some_and(|builtin| {
            let element = builtin.name().trim_start_matches('_');
            let is_internal = ["reg", "pg_", "aclitem"].iter().any(|start| element.starts_with(start));
            *builtin.kind() != Kind::Pseudo && (!is_internal || element == "pg_lsn")
        });
        if is_portable { self.column(name) } else { with_native(Column::new(name, Type::Text(None)), "text".into()) }
    }

    fn kind(&self) -> Option<Type> {
        let size = u32::try_from(self.modifier - HEADER).ok();
        let digits = u8::try_from(self.modifier).unwrap_or(6);
        Some(match Builtin::from_oid(self.oid)? {
            Builtin::BOOL => Type::Bool,
            Builtin::INT2 => Type::Int16,
            Builtin::INT4 => Type::Int32,
            Builtin::INT8 => Type::Int64,
            Builtin::FLOAT4 => Type::Float32,
            Builtin::FLOAT8 => Type::Float64,
            Builtin::NUMERIC => match size.map(|size| ((size >> 16) as u16, size as u16)) {
                // A negative scale reads as a great one.
                Some((precision, scale)) if scale > precision => return None,
                size => Type::Decimal(size),
            },
            Builtin::VARCHAR | Builtin::BPCHAR => Type::Text(size),
            Builtin::BYTEA => Type::Bytes(None),
            Builtin::DATE => Type::Date,
            Builtin::TIME => Type::Time(digits),
            Builtin::TIMESTAMP => Type::Timestamp(digits),
            Builtin::TIMESTAMPTZ => Type::TimestampTz(digits),
            Builtin::INTERVAL => Type::Interval,
            Builtin::UUID => Type::Uuid,
            Builtin::JSON | Builtin::JSONB => Type::Json,
            _ => return None,
        })
    }
}

pub fn column_for(source: &Column, is_key: bool) -> Mapped {
    let own = source.native_in(Dialect::Postgres).filter(|&own| !(is_key && own == "json"));
    let kind = match source.kind {
        Type::Decimal(Some((precision, scale))) if precision > MOST_DIGITS || scale > precision => Type::Decimal(None),
        Type::Text(Some(most)) if !(1..=MOST_CHARACTERS).contains(&most) => Type::Text(None),
        Type::Bytes(_) => Type::Bytes(None),
        // `json` has no equality.
        Type::Json if is_key && own.is_none() => Type::Text(None),
        kind => kind,
    };
    let sql = own.map_or_else(|| declaration(kind), String::from);
    Mapped { column: with_native(Column { kind, ..source.clone() }, sql), caveat: None }
}

pub fn holds(column: &Column, other: &Column) -> bool {
    if !is_binary(column) || (column.kind == Type::Interval && declared(column) != "interval") {
        return declared(column) == declared(other);
    }
    column.kind.holds(other.kind) && (!is_padded(column) || is_padded(other))
}

pub fn declared(column: &Column) -> String {
    column.native_in(Dialect::Postgres).map_or_else(|| declaration(column.kind), String::from)
}

/// Whether the column's own type has the binary form of its logical one.
pub fn is_binary(column: &Column) -> bool {
    match (column.kind, column.native_in(Dialect::Postgres)) {
        (Type::Text(None) | Type::Json, Some(own)) => matches!(own, "text" | "character varying" | "bpchar" | "json"),
        _ => true,
    }
}

/// An expression for the column that has the binary form of its logical type, even if the table has just been altered.
pub fn selected(column: &Column, name: &str) -> String {
    let cast = match column.kind {
        // As text, the first would lose its padding, and the second gain a mask.
        Type::Text(_) if is_padded(column) => "bpchar".into(),
        Type::Text(_) if column.native_in(Dialect::Postgres) == Some("inet") => return format!("abbrev({name})"),
        Type::Text(_) | Type::Json => "text".into(),
        Type::Decimal(_) => "numeric".into(),
        Type::Time(_) => "time".into(),
        Type::Timestamp(_) => "timestamp".into(),
        Type::TimestampTz(_) => "timestamptz".into(),
        kind => declaration(kind),
    };
    format!("{name}::{cast}")
}

fn is_padded(column: &Column) -> bool {
    let own = column.native_in(Dialect::Postgres).unwrap_or_default();
    own == "bpchar" || (own.starts_with("character(") && own.ends_with(')'))
}

/// As `format_type` spells it.
fn declaration(kind: Type) -> String {
    let fraction = |digits: u8| if digits < 6 { format!("({digits})") } else { String::new() };
    match kind {
        Type::Decimal(None) => "numeric".into(),
        Type::Decimal(Some((precision, scale))) => format!("numeric({precision},{scale})"),
        Type::Text(Some(most)) => format!("character varying({most})"),
        Type::Bytes(_) => "bytea".into(),
        Type::Time(digits) => format!("time{} without time zone", fraction(digits)),
        Type::Timestamp(digits) => format!("timestamp{} without time zone", fraction(digits)),
        Type::TimestampTz(digits) => format!("timestamp{} with time zone", fraction(digits)),
        _ => kind.to_string(),
    }
}

fn with_native(column: Column, sql: String) -> Column {
    Column { native: Some(Native { dialect: Dialect::Postgres, sql }), ..column }
}

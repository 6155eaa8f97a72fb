//! The column that MySQL gets for a source's, within its limits on keys and rows.

use super::{
    session::Server,
    types::{Size, SqlType, collation_of},
};
use crate::{
    connectors::Mapped,
    data::{Column, Type},
};

const CHAR_BYTES: u32 = 4;
const KEY_BYTES: u32 = 3072;
/// The server's limit on a row and InnoDB's on the part of it within a page, less room for their own fields.
const ROW_BYTES: [u32; 2] = [65_000, 7_900];
/// The most digits of a decimal, in all and after the point.
pub const DECIMAL_DIGITS: (u16, u16) = (65, 30);
/// Longer text is better stored apart from the row.
const LONGEST_VARCHAR: u32 = 4000;
/// Holds the text of any interval.
const INTERVAL_CHARS: u32 = 64;

type Choice = (SqlType, Option<String>);

pub fn column_for(server: &Server, source: &Column, key_columns: usize) -> Mapped {
    let kept = SqlType::of(source).and_then(|native| kept(server, native, source));
    let (mut chosen, caveat) = kept.unwrap_or_else(|| nearest(source.kind));
    let mut caveats = Vec::from_iter(caveat);
    if server.is_mariadb && matches!(chosen, SqlType::Float { .. }) {
        caveats.push("MariaDB stores -0 as 0.".into());
    }
    if let Some((shorter, limit)) = cut(&chosen, key_columns) {
        caveats.push(format!("MySQL limits the size of a key, so a value of more than {limit} is refused."));
        chosen = shorter;
    }
    let caveat = (!caveats.is_empty()).then(|| caveats.join(" "));
    Mapped { column: chosen.column(&source.name, source.nullable && key_columns == 0, None), caveat }
}

/// Moves the widest columns out of the row until it fits.
pub fn fit_row(columns: &mut [Mapped], key: &[usize]) {
    let mut types: Vec<_> = columns.iter().map(|each| SqlType::of(&each.column).unwrap_or(SqlType::LONGTEXT)).collect();
    for (limit, most) in ROW_BYTES.into_iter().enumerate() {
        let size = |kind: &SqlType| row_bytes(kind)[limit];
        let in_keys = if limit == 0 { 0 } else { key.iter().map(|&at| row_bytes(&types[at])[0]).sum() };
        while types.iter().map(size).sum::<u32>() + in_keys > most {
            let movable =
                (0..types.len()).filter(|at| !key.contains(at)).filter_map(|at| Some((at, apart(&types[at])?)));
            let gainful = movable.filter(|(at, long)| size(long) < size(&types[*at]));
            let Some((at, long)) = gainful.max_by_key(|(at, _)| size(&types[*at])) else { break };
            let Mapped { column, caveat } = &mut columns[at];
            caveat.get_or_insert_with(|| format!("The row is too wide for MySQL, so {} becomes {long}.", types[at]));
            *column = long.column(&column.name, column.nullable, collation_of(column));
            types[at] = long;
        }
    }
}

/// The type to take the place of one that is too long for a key of so many columns, and its limit in words.
pub fn cut(kind: &SqlType, key_columns: usize) -> Option<(SqlType, String)> {
    let bytes = KEY_BYTES.checked_div(key_columns as u32)?;
    let chars = bytes / CHAR_BYTES;
    match kind.kind() {
        _ if matches!(kind, SqlType::Enum(_) | SqlType::Set(_)) => None,
        Type::Text(Some(most)) if most <= chars => None,
        Type::Bytes(Some(most)) if most <= bytes => None,
        Type::Text(_) | Type::Json => Some((SqlType::Text(Size::Varying(chars)), format!("{chars} characters"))),
        Type::Bytes(_) => Some((SqlType::Bytes(Size::Varying(bytes)), format!("{bytes} bytes"))),
        _ => None,
    }
}

/// For a column of MySQL or MariaDB. None where this server lacks its type.
fn kept(server: &Server, native: SqlType, source: &Column) -> Option<Choice> {
    let mariadb_since = |minor| server.is_mariadb && server.version >= (10, minor, 0);
    let is_utf8 = collation_of(source).is_none_or(|collation| collation.starts_with("utf8"));
    let kept = match native {
        SqlType::Float { is_double, .. } => SqlType::Float { is_double, digits: None },
        SqlType::Decimal { scale, .. } if scale > DECIMAL_DIGITS.1 && !server.is_mariadb => return None,
        // The same text can take more bytes in UTF-8.
        SqlType::Text(Size::Long(bytes)) if !is_utf8 => SqlType::Text(Size::Long((bytes + 1).min(4))),
        SqlType::Text(Size::Varying(most)) if most > LONGEST_VARCHAR * CHAR_BYTES => return None,
        SqlType::Json | SqlType::JsonText if server.is_mariadb => SqlType::JsonText,
        SqlType::Inet6 if !mariadb_since(5) => return None,
        SqlType::Uuid if !mariadb_since(7) => return None,
        SqlType::Inet4 if !mariadb_since(10) => return None,
        SqlType::JsonText | SqlType::Unknown(_) => return None,
        _ if native.has_doubtful_labels() => return None,
        _ => native,
    };
    Some((kept, None))
}

fn nearest(kind: Type) -> Choice {
    const FINITE: &str = "MySQL refuses NaN and infinity.";
    const YEARS: &str = "MySQL refuses infinity and dates outside the years 1 to 9999.";
    let int = |bits| (SqlType::Int { bits, is_unsigned: false }, None);
    let (chosen, caveat) = match kind {
        Type::Bool => (SqlType::Flag, Some("MySQL has no booleans, so true and false become 1 and 0.")),
        Type::Int16 => int(16),
        Type::Int32 => int(32),
        Type::Int64 => int(64),
        Type::Float32 | Type::Float64 => {
            (SqlType::Float { is_double: kind == Type::Float64, digits: None }, Some(FINITE))
        }
        Type::Decimal(Some((precision, scale))) if precision <= DECIMAL_DIGITS.0 && scale <= DECIMAL_DIGITS.1 => {
            (SqlType::Decimal { precision: precision.max(scale), scale, is_unsigned: false }, None)
        }
        Type::Decimal(_) => (
            SqlType::LONGTEXT,
            Some("No decimal of MySQL keeps every number of this type as it is written, so it is kept as text."),
        ),
        Type::Text(Some(most)) if most <= LONGEST_VARCHAR => (SqlType::Text(Size::Varying(most)), None),
        Type::Text(most) => {
            (SqlType::Text(Size::Long(most.map_or(4, |most| Size::long_for(u64::from(most) * 4)))), None)
        }
        Type::Bytes(Some(most)) if most <= LONGEST_VARCHAR => (SqlType::Bytes(Size::Varying(most)), None),
        Type::Bytes(most) => (SqlType::Bytes(Size::Long(most.map_or(4, |most| Size::long_for(most.into())))), None),
        Type::Date => (SqlType::Date, Some(YEARS)),
        Type::Time(digits) => (SqlType::Time(digits), None),
        Type::Timestamp(digits) => (SqlType::Datetime(digits), Some(YEARS)),
        Type::TimestampTz(_) => {
            let caveat = format!("MySQL's instants end in 2038, so these are kept as wall times in UTC. {YEARS}");
            return (SqlType::Datetime(6), Some(caveat));
        }
        Type::Interval => {
            (SqlType::Text(Size::Varying(INTERVAL_CHARS)), Some("MySQL has no intervals, so these are kept as text."))
        }
        Type::Uuid => (SqlType::Text(Size::Fixed(36)), Some("UUIDs are kept as text.")),
        Type::Json => {
            (SqlType::LONGTEXT, Some("MySQL's JSON reorders keys and rounds numbers, so this is kept as text."))
        }
    };
    (chosen, caveat.map(Into::into))
}

/// The long type that holds a type which is stored in the row.
fn apart(kind: &SqlType) -> Option<SqlType> {
    let long = |bytes: u32| Size::Long(Size::long_for(bytes.into()).max(2));
    match *kind {
        SqlType::Text(Size::Fixed(most) | Size::Varying(most)) => Some(SqlType::Text(long(most * CHAR_BYTES))),
        SqlType::Bytes(Size::Fixed(most) | Size::Varying(most)) => Some(SqlType::Bytes(long(most))),
        _ => None,
    }
}

/// At most how much a column counts against each of `ROW_BYTES`.
fn row_bytes(kind: &SqlType) -> [u32; 2] {
    // InnoDB can move a value out of its page only if its type allows more than 255 bytes.
    const MOVED: u32 = 42;
    let string = |bytes: u32| [bytes + 2, if bytes > 255 { MOVED } else { bytes + 2 }];
    match kind.kind() {
        _ if matches!(kind, SqlType::Enum(_) | SqlType::Set(_)) => [9; 2],
        Type::Text(Some(most)) => string(most * CHAR_BYTES),
        Type::Bytes(Some(most)) => string(most),
        Type::Text(None) | Type::Bytes(None) | Type::Json => [13, MOVED],
        Type::Decimal(Some((precision, _))) => [u32::from(precision) / 2 + 3; 2],
        Type::Uuid => [17; 2],
        _ => [9; 2],
    }
}

//! Creating and altering tables. All of it ends a transaction, except for what concerns temporary tables.

use super::{
    catalog, mapping, quoting,
    session::{Server, Session},
    types::{Size, SqlType, collation_of},
};
use crate::{
    Error, Result,
    connectors::Mapped,
    data::{Column, Schema, TableName},
    stream::Alteration,
};

const ROW_TOO_LARGE: u16 = 1118;
const MOST_KEY_PARTS: usize = 16;

/// It tells any two texts apart, even by trailing spaces.
pub fn collation(server: &Server) -> &'static str {
    if server.is_mariadb { "utf8mb4_nopad_bin" } else { "utf8mb4_0900_bin" }
}

pub fn create(session: &mut Session, table: &TableName, schema: &Schema) -> Result<()> {
    create_as(session, &format!("TABLE {}", quoting::table(table)), schema, None)
}

pub fn create_temporary(session: &mut Session, name: &str, schema: &Schema) -> Result<String> {
    let name = quoting::name(name);
    // A rollback leaves temporary tables behind.
    drop_temporary(session, &name)?;
    // Rows with no key are looked up by all their columns, and an index cannot be added within the transaction.
    let parts = schema.columns.iter().filter(|_| schema.key.is_empty()).take(MOST_KEY_PARTS).filter_map(index_part);
    let index = Some(parts.collect::<Vec<_>>().join(", ")).filter(|parts| !parts.is_empty());
    create_as(session, &format!("TEMPORARY TABLE {name}"), schema, index).map(|()| name)
}

pub fn drop_temporary(session: &mut Session, quoted: &str) -> Result<()> {
    Ok(session.run(&format!("DROP TEMPORARY TABLE IF EXISTS {quoted}")).map(drop)?)
}

pub fn alter(session: &mut Session, table: &TableName, alteration: &Alteration) -> Result<()> {
    let (Alteration::Add(column) | Alteration::Widen(column) | Alteration::AllowNull(column)) = alteration;
    let change = match alteration {
        Alteration::Add(_) => format!("ADD COLUMN {} NULL", definition(&session.server, column)),
        _ => {
            // MODIFY forgets what it is not told again: the default, the comment, AUTO_INCREMENT and the like.
            let (shown, start) =
                (catalog::definitions(session, table)?, format!("\n  {} ", quoting::name(&column.name)));
            let line = shown.split_once(&start).and_then(|(_, rest)| rest.lines().next());
            let line =
                line.ok_or_else(|| Error::passing("It has just been dropped. Run again.").in_column(&column.name))?;
            let (kind, attributes) = split_definition(line.trim_end_matches(','));
            let is_widened = matches!(alteration, Alteration::Widen(_));
            let attributes = match attributes.strip_prefix(" NOT NULL") {
                Some(rest) if column.nullable || !is_widened => format!(" NULL{rest}"),
                _ => attributes.into(),
            };
            let kept = || format!("{} {kind}", quoting::name(&column.name));
            format!(
                "MODIFY COLUMN {}{attributes}",
                if is_widened { definition(&session.server, column) } else { kept() }
            )
        }
    };
    let altered = define(session, &format!("ALTER TABLE {} {change}", quoting::table(table)));
    altered.map_err(|error| error.in_column(&column.name))
}

fn create_as(session: &mut Session, what: &str, schema: &Schema, index: Option<String>) -> Result<()> {
    let mut columns: Vec<_> = schema.columns.iter().map(|it| Mapped { column: it.clone(), caveat: None }).collect();
    // A table that Jobdeck did not create can have any column as its key.
    for &part in &schema.key {
        let column = &mut columns[part].column;
        if let Some((shorter, _)) = SqlType::of(column).and_then(|kind| mapping::cut(&kind, schema.key.len())) {
            *column = shorter.column(&column.name, false, collation_of(column));
        }
        column.nullable = false;
    }
    mapping::fit_row(&mut columns, &schema.key);
    let line = |Mapped { column, .. }: &Mapped| {
        format!("{} {}", definition(&session.server, column), if column.nullable { "NULL" } else { "NOT NULL" })
    };
    let mut lines: Vec<String> = columns.iter().map(line).collect();
    let key: Vec<String> = schema.key_names().iter().map(|name| quoting::name(name)).collect();
    lines.extend((!key.is_empty()).then(|| format!("PRIMARY KEY ({})", key.join(", "))));
    lines.extend(index.map(|parts| format!("KEY ({parts})")));
    let (lines, collation) = (lines.join(", "), collation(&session.server));
    define(session, &format!("CREATE {what} ({lines}) ENGINE = InnoDB ROW_FORMAT = DYNAMIC COLLATE = {collation}"))
}

fn define(session: &mut Session, sql: &str) -> Result<()> {
    let outcome = match session.run(sql) {
        // InnoDB reckons with the longest values in hundreds of columns at once. Without that check, it refuses only a
        // row that really is too long.
        Err(fault) if fault.code == ROW_TOO_LARGE && session.run("SET innodb_strict_mode = 0").is_ok() => {
            session.run(sql)
        }
        outcome => outcome,
    };
    Ok(outcome.map(drop)?)
}

/// The name and the type.
fn definition(server: &Server, column: &Column) -> String {
    let (name, kind) = (quoting::name(&column.name), column.type_name());
    match SqlType::of(column) {
        Some(SqlType::Text(_) | SqlType::Enum(_) | SqlType::Set(_)) if collation_of(column).is_none() => {
            format!("{name} {kind} COLLATE {}", collation(server))
        }
        _ => format!("{name} {kind}"),
    }
}

/// Parts what follows a column's name into its type, with sign and collation, and its other attributes.
fn split_definition(line: &str) -> (&str, &str) {
    const ATTRIBUTES: [&str; 8] =
        [" NOT NULL", " NULL", " DEFAULT ", " INVISIBLE", " /*!", " COMMENT ", " CHECK ", " AUTO_INCREMENT"];
    let mut is_in_label = false;
    let end = line.char_indices().find(|&(at, each)| {
        is_in_label ^= each == '\'';
        !is_in_label && ATTRIBUTES.iter().any(|attribute| line[at..].starts_with(attribute))
    });
    line.split_at(end.map_or(line.len(), |(at, _)| at))
}

fn index_part(column: &Column) -> Option<String> {
    let (name, kind) = (quoting::name(&column.name), SqlType::of(column)?);
    match (mapping::cut(&kind, MOST_KEY_PARTS), kind) {
        (None, _) => Some(name),
        (
            Some((SqlType::Text(Size::Varying(prefix)) | SqlType::Bytes(Size::Varying(prefix)), _)),
            SqlType::Text(_) | SqlType::Bytes(_),
        ) => Some(format!("{name}({prefix})")),
        _ => None,
    }
}

//! Creates and alters tables.

use super::{
    catalog, failure, quote, quote_table,
    session::Session,
    types::{self, Affinity},
};
use crate::{
    Error, Result,
    data::{Column, Schema, Type},
    stream::Alteration,
};

pub fn create(session: &Session, quoted: &str, schema: &Schema) -> Result<()> {
    let constrained = |column: &Column| definition(column) + if column.nullable { "" } else { " NOT NULL" };
    let mut parts: Vec<String> = schema.columns.iter().map(constrained).collect();
    let key = || schema.key.iter().map(|&part| &schema.columns[part]);
    if !schema.key.is_empty() {
        parts.push(format!("PRIMARY KEY ({})", key().map(|part| quote(&part.name)).collect::<Vec<_>>().join(", ")));
    }
    // Integer keys tend to come in order, and then the table can be its own index at no cost.
    let is_ordered = key().all(|part| matches!(part.kind, Type::Int16 | Type::Int32 | Type::Int64));
    let layout = if is_ordered && !schema.key.is_empty() && !has_rowid_key(schema) { " WITHOUT ROWID" } else { "" };
    session.execute(&format!("CREATE TABLE {quoted} (\n  {}\n){layout}", parts.join(",\n  "))).map(drop)
}

pub fn alter(session: &Session, table: &str, alteration: &Alteration) -> Result<()> {
    let change = match alteration {
        Alteration::Add(column) => format!("ADD COLUMN {}", definition(column)),
        Alteration::Widen(column) | Alteration::AllowNull(column) => {
            if matches!(alteration, Alteration::Widen(_)) {
                widen(session, table, column).map_err(|error| error.in_column(&column.name))?;
                if !column.nullable {
                    return Ok(());
                }
            }
            format!("ALTER COLUMN {} DROP NOT NULL", quote(&column.name))
        }
    };
    session.execute(&format!("ALTER TABLE {} {change}", quote_table(table))).map(drop)
}

fn definition(column: &Column) -> String {
    format!("{} {}", quote(&column.name), types::declared(column))
}

fn has_rowid_key(schema: &Schema) -> bool {
    matches!(schema.key[..], [only] if types::declared(&schema.columns[only]).eq_ignore_ascii_case("INTEGER"))
}

/// No statement changes a column's type, and rebuilding the table would set off its children's cascades. So this edits
/// the stored declaration, as <https://sqlite.org/lang_altertable.html> describes for changes that keep the file's form.
fn widen(session: &Session, table: &str, wider: &Column) -> Result<()> {
    let schema = catalog::declared(session, table)?;
    let position = schema.position(&wider.name)?;
    let present = &schema.columns[position];
    let this_table = "type = 'table' AND name = ?1 COLLATE NOCASE";
    let sql: String =
        session.value(&format!("SELECT sql FROM sqlite_schema WHERE {this_table}"), [table])?.unwrap_or_default();
    let [old, new] = [present, wider].map(|column| format!(" {}", definition(column)));
    let is_rowid = schema.key == [position] && has_rowid_key(&schema) && !sql.ends_with("WITHOUT ROWID");
    if is_rowid || sql.matches(&old).count() != 1 {
        let cure = "Drop the destination table and run again.";
        return Err(Error::new(format!("SQLite cannot widen this column to {}. {cure}", wider.type_name())));
    }
    let version: i64 = session.value("PRAGMA schema_version", [])?.unwrap_or_default();
    session.execute("PRAGMA writable_schema = ON")?;
    let edit = format!("UPDATE sqlite_schema SET sql = ?2 WHERE {this_table}");
    let edited = session.prepare(&edit)?.execute([table, &sql.replace(&old, &new)]).map_err(failure);
    let announced = session.execute(&format!("PRAGMA schema_version = {}", version + 1));
    session.execute("PRAGMA writable_schema = RESET")?;
    edited.and(announced)?;
    match wider.kind {
        Type::Decimal(size) if types::affinity(&types::declared(wider)) == Affinity::Text => {
            respell(session, table, present, size.map(|(_, scale)| scale))
        }
        Type::Text(_) if !matches!(present.kind, Type::Float32 | Type::Float64 | Type::Text(_)) => {
            respell(session, table, present, None)
        }
        _ => Ok(()),
    }
}

/// Rewrites a column's numbers as the text that loading them would now give.
fn respell(session: &Session, table: &str, present: &Column, scale: Option<u16>) -> Result<()> {
    let present_scale = if let Type::Decimal(Some((_, scale))) = present.kind { scale } else { 0 };
    let (table, name, scale) = (quote_table(table), quote(&present.name), scale.unwrap_or(present_scale));
    let text = format!("iif(typeof({name}) = 'real', printf('%.{present_scale}f', {name}), CAST({name} AS TEXT))");
    let pointed = format!("{text} || iif(instr({text}, '.'), '', '.')");
    let padded = format!("substr({pointed} || '{}', 1, instr({pointed}, '.') + {scale})", "0".repeat(scale.into()));
    let spelled = match scale {
        _ if present.kind == Type::Bool => format!("iif({name}, 'true', 'false')"),
        0 => text,
        _ => padded,
    };
    session.execute(&format!("UPDATE {table} SET {name} = {spelled} WHERE {name} GLOB '*[0-9]'")).map(drop)
}

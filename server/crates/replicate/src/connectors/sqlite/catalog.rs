//! What a file says of its tables.

use super::{failure, quote_table, session::Session, survey, types};
use crate::{
    Error, Result,
    connectors::{Existing, Listed, Relation},
    data::{Schema, TableName, Type},
    sql::Reference,
};

/// Up to this size, counting every table's rows takes no time to speak of.
const COUNTED_BYTES: u64 = 64 << 20;

pub fn tables(session: &Session) -> Result<Vec<Listed>> {
    let sql = r"SELECT name, type <> 'table' FROM pragma_table_list
        WHERE schema = 'main' AND type <> 'shadow' AND name NOT LIKE 'sqlite\_%' ESCAPE '\'";
    let found: Vec<(String, bool)> = session.rows(sql, [], |row| row.try_into())?;
    let is_small = session.path.metadata().is_ok_and(|file| file.len() <= COUNTED_BYTES);
    let is_analyzed = sort_of(session, "sqlite_stat1")?.is_some();
    let listed = found.into_iter().map(|(name, is_view)| {
        let rows: Option<i64> = match is_view {
            false if is_small => session.value(&format!("SELECT count(*) FROM {}", quote_table(&name)), [])?,
            false if is_analyzed => {
                session.value("SELECT CAST(stat AS INTEGER) FROM sqlite_stat1 WHERE tbl = ?1 ORDER BY 1", [&name])?
            }
            _ => None,
        };
        Ok(Listed { table: TableName::plain(name), is_view, rows: rows.map(i64::unsigned_abs), bytes: None })
    });
    listed.collect()
}

pub fn describe(session: &Session, relation: &Relation) -> Result<Schema> {
    let (mut schema, from) = match relation {
        Relation::Table(table) => {
            (declared(session, &table.name).map_err(|error| error.in_table(table))?, quote_table(&table.name))
        }
        Relation::Query(query) => {
            let from = format!("({query}\n)");
            (columns_of(session, &from)?, from)
        }
    };
    survey::widen(session, &from, &mut schema)?;
    // The narrowest type, so that a run without values widens nothing in the destination.
    survey::guess(session, &from, &mut schema, Type::Int16)?;
    Ok(schema)
}

pub fn inspect(session: &Session, table: &str) -> Result<Option<Existing>> {
    match sort_of(session, table)?.as_deref() {
        None => return Ok(None),
        Some("table") => {}
        Some(_) => return Err(Error::new("The destination has a view or an index of this name. Choose another name.")),
    }
    let (all, quoted) = (declared(session, table)?, quote_table(table));
    let names = |sql: &str| session.rows(sql, [table], |row| row.get::<_, String>(0));
    let stored = names("SELECT name FROM pragma_table_xinfo(?1, 'main') WHERE hidden = 0")?;
    let mut schema = all.select(&stored.iter().filter_map(|name| all.find(name)).collect::<Vec<_>>());
    survey::guess(session, &quoted, &mut schema, Type::Text(None))?;

    let mut inexact_columns = names(
        "SELECT part.name FROM pragma_index_list(?1, 'main') AS list, pragma_index_xinfo(list.name, 'main') AS part
         WHERE list.origin = 'pk' AND part.key AND upper(part.coll) <> 'BINARY'",
    )?;
    for name in stored {
        let (_, collation, ..) = session.connection.column_metadata(Some("main"), table, &name).map_err(failure)?;
        let is_inexact = collation.is_some_and(|collation| !collation.to_bytes().eq_ignore_ascii_case(b"BINARY"));
        if is_inexact && !inexact_columns.contains(&name) {
            inexact_columns.push(name);
        }
    }
    let parents = names(
        "SELECT DISTINCT parent.name FROM pragma_foreign_key_list(?1, 'main') AS link
         JOIN sqlite_schema AS parent ON parent.type = 'table' AND parent.name = link.`table` COLLATE NOCASE",
    )?;
    let has_rows = session.value(&format!("SELECT EXISTS (SELECT 1 FROM {quoted})"), [])? == Some(true);
    let parents = parents.into_iter().map(TableName::plain).collect();
    Ok(Some(Existing { schema: Schema { is_guessed: false, ..schema }, has_rows, inexact_columns, parents }))
}

pub fn references_to(session: &Session, parent: &str) -> Result<Vec<Reference>> {
    // A foreign key that names no columns refers to the primary key.
    let sql = "SELECT child.name, link.id, link.`from`,
            coalesce(link.`to`, (SELECT name FROM pragma_table_info(?1, 'main') WHERE pk = link.seq + 1))
        FROM sqlite_schema AS child, pragma_foreign_key_list(child.name, 'main') AS link
        WHERE child.type = 'table' AND link.`table` = ?1 COLLATE NOCASE ORDER BY 1, 2";
    let pairs: Vec<(String, i64, String, String)> = session.rows(sql, [parent], |row| row.try_into())?;
    let references = pairs.chunk_by(|a, b| (&a.0, a.1) == (&b.0, b.1)).map(|pairs| Reference {
        child: TableName::plain(if pairs[0].0.eq_ignore_ascii_case(parent) { parent } else { &pairs[0].0 }),
        columns: pairs.iter().map(|(.., child, parent)| (child.clone(), parent.clone())).collect(),
    });
    Ok(references.collect())
}

/// The table's columns and key, going by its declaration alone.
pub fn declared(session: &Session, table: &str) -> Result<Schema> {
    let mut schema = columns_of(session, &quote_table(table))?;
    let sql = "SELECT name, pk > 0 FROM pragma_table_xinfo(?1, 'main') WHERE `notnull` OR pk ORDER BY pk";
    for (name, is_key) in session.rows(sql, [table], |row| <(String, bool)>::try_from(row))? {
        let Some(position) = schema.find(&name) else { continue };
        schema.columns[position].nullable = false;
        schema.key.extend(is_key.then_some(position));
    }
    Ok(schema)
}

fn columns_of(session: &Session, from: &str) -> Result<Schema> {
    let statement = session.prepare(&format!("SELECT * FROM {from}"))?;
    let columns = statement.columns().map(|each| types::column(each.name(), each.decl_type().unwrap_or_default()));
    Ok(Schema { columns: columns.collect(), ..Schema::default() })
}

fn sort_of(session: &Session, name: &str) -> Result<Option<String>> {
    session.value("SELECT type FROM sqlite_schema WHERE name = ?1 COLLATE NOCASE AND type <> 'trigger'", [name])
}

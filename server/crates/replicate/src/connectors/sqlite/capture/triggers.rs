//! One table's triggers. The application's own SQLite runs them, so they use nothing that an old one lacks.

use std::fmt::Display;

use super::{
    super::{quote, quote_table, session::Session},
    log::{Kind, Log, cell},
    uniques,
};
use crate::{Error, Result, capture::Captured, data::Schema};

/// The time that a row's lookups take grows with the square of its columns.
const MOST_LOOKED_UP: usize = 100;

struct Triggers<'a> {
    log: &'a Log,
    number: i64,
    captured: &'a Captured,
    /// What the triggers' statements call the table.
    alias: String,
    rowid: Option<&'static str>,
    /// Quoted columns that find a stored row.
    address: Vec<String>,
    collisions: Vec<String>,
}

/// The names start with `prefix`. SQLite fires the newest trigger first, so these record a change before the
/// application's own triggers make the next.
pub fn create(session: &Session, prefix: &str, log: &Log, number: i64, captured: &Captured) -> Result<()> {
    let (triggers, table) = (Triggers::new(session, log, number, captured)?, &captured.table.name);
    // A table that needs the application's own functions or collations cannot be tried here.
    let could_be_written = try_writes(session, table).is_ok();
    remove(session, prefix)?;
    for (event, statements) in triggers.bodies() {
        let (name, body) = (event.to_lowercase().replace(' ', "_"), statements.join(";\n  "));
        session.execute(&format!("CREATE TRIGGER {prefix}{name} {event} ON {} BEGIN\n  {body};\nEND", quote(table)))?;
    }
    let harm = "Triggers would keep the application from writing, so use the mode standard for this table";
    if could_be_written { try_writes(session, table).map_err(|fault| Error::caused(harm, &fault)) } else { Ok(()) }
}

/// With no key, a deleted row is known only by all its values.
pub fn names_every_column(schema: &Schema) -> bool {
    schema.key.is_empty() || schema.columns.len() > MOST_LOOKED_UP
}

/// Gives how many had a name that starts with `prefix`.
pub fn remove(session: &Session, prefix: &str) -> Result<usize> {
    let sql = "SELECT name FROM sqlite_schema WHERE type = 'trigger' AND instr(name, ?1) = 1";
    let names: Vec<String> = session.rows(sql, [prefix], |row| row.get(0))?;
    names.iter().try_for_each(|name| session.execute(&format!("DROP TRIGGER {}", quote_table(name))).map(drop))?;
    Ok(names.len())
}

/// The name of the table's rowid that no column has taken, if it has one.
pub fn rowid(session: &Session, table: &str) -> Result<Option<&'static str>> {
    let has_rowid = session.value("SELECT NOT wr FROM pragma_table_list(?1) WHERE schema = 'main'", [table])?;
    let taken: Vec<String> =
        session.rows("SELECT lower(name) FROM pragma_table_xinfo(?1, 'main')", [table], |row| row.get(0))?;
    let free = ["_rowid_", "rowid", "oid"].into_iter().find(|name| !taken.iter().any(|column| column == name));
    Ok(free.filter(|_| has_rowid == Some(true)))
}

/// Compiles the triggers, and runs nothing.
fn try_writes(session: &Session, table: &str) -> Result<()> {
    let stored = "SELECT name FROM pragma_table_xinfo(?1, 'main') WHERE hidden = 0 LIMIT 1";
    let (column, table) = (quote(&session.value::<String>(stored, [table])?.unwrap_or_default()), quote_table(table));
    let writes = [
        format!("INSERT INTO {table} DEFAULT VALUES"),
        format!("UPDATE {table} SET {column} = NULL"),
        format!("DELETE FROM {table}"),
    ];
    writes.iter().try_for_each(|write| session.prepare(&format!("EXPLAIN {write}")).map(drop))
}

impl<'a> Triggers<'a> {
    fn new(session: &Session, log: &'a Log, number: i64, captured: &'a Captured) -> Result<Self> {
        let table = &captured.table.name;
        let hides_a_row = ["new", "old"].contains(&table.to_lowercase().as_str());
        let (alias, rowid) = (quote(if hides_a_row { "stored" } else { table }), rowid(session, table)?);
        let primary = "SELECT name FROM pragma_table_info(?1, 'main') WHERE pk ORDER BY pk";
        let address = match rowid {
            Some(rowid) => vec![rowid.into()],
            None => session.rows(primary, [table], |row| row.get(0).map(|name: String| quote(&name)))?,
        };
        if rowid.is_none() && (address.is_empty() || captured.schema.key.is_empty()) {
            return Err(Error::new("Nothing tells its rows apart. Add the primary key to the task's `columns`."));
        }
        let mut collisions = uniques::collisions(session, table, &alias)?;
        collisions.extend(rowid.map(|rowid| format!("{rowid} = NEW.{rowid}")));
        Ok(Self { log, number, captured, alias, rowid, address, collisions })
    }

    fn bodies(&self) -> [(&'static str, Vec<String>); 5] {
        let (key, table) = (self.captured.identifying(), quote(&self.captured.table.name));
        let identifying = if key.is_empty() { self.all() } else { key.clone() };
        let threats = |unless: &str| {
            let rest = |collision| format!(" FROM {table} AS {} WHERE {collision}{unless}", self.alias);
            let threat = |collision| self.entry(Kind::Threatened, "", &identifying, &rest(collision));
            self.collisions.iter().map(threat).collect()
        };
        let differs = |&part: &usize| format!("OLD.{0} IS NOT NEW.{0} COLLATE BINARY", self.column(part));
        let moves = if key.is_empty() { "1".into() } else { Vec::from_iter(key.iter().map(differs)).join(" OR ") };
        let update = vec![
            self.entry(Kind::Left, "OLD.", &identifying, &format!(" WHERE {moves}")),
            self.new_row(&format!("CASE WHEN {moves} THEN {} ELSE {} END", Kind::Arrived, Kind::Updated)),
        ];
        [
            ("BEFORE INSERT", threats("")),
            ("BEFORE UPDATE", threats(&format!(" AND NOT ({})", self.is_row("OLD")))),
            ("AFTER INSERT", vec![self.new_row(&Kind::Inserted.to_string())]),
            ("AFTER UPDATE", update),
            ("AFTER DELETE", vec![self.entry(Kind::Deleted, "OLD.", &identifying, "")]),
        ]
    }

    /// A trigger that says `NEW.column` would keep the application from dropping that column. So values are looked up
    /// by their bare names, which after a drop mean those in a row of NULLs.
    fn new_row(&self, kind: &str) -> String {
        let key = &self.captured.schema.key;
        if names_every_column(&self.captured.schema) {
            return self.entry(kind, "NEW.", &self.all(), "");
        }
        let stored =
            format!("FROM {} AS {} WHERE {}", quote(&self.captured.table.name), self.alias, self.is_row("NEW"));
        let value = |at: usize| match key.contains(&at) {
            true => (at, format!("NEW.{}", self.column(at))),
            false => (at, format!("(SELECT {} {stored})", self.column(at))),
        };
        let blanks = Vec::from_iter(self.all().into_iter().map(|at| format!("NULL AS {}", self.column(at))));
        let rest = format!(" FROM (SELECT {}) WHERE EXISTS (SELECT 1 {stored})", blanks.join(", "));
        self.insert(kind, None, self.all().into_iter().map(value)) + &rest
    }

    /// `row` stands before each column's name, and `rest` after them all.
    fn entry(&self, kind: impl Display, row: &str, columns: &[usize], rest: &str) -> String {
        let rowid = self.rowid.filter(|_| self.captured.schema.key.is_empty()).map(|rowid| format!("{row}{rowid}"));
        self.insert(kind, rowid, columns.iter().map(|&at| (at, format!("{row}{}", self.column(at))))) + rest
    }

    fn insert(
        &self,
        kind: impl Display,
        rowid: Option<String>,
        values: impl Iterator<Item = (usize, String)>,
    ) -> String {
        let (cells, values): (Vec<_>, Vec<_>) = values.map(|(at, value)| (cell(at), value)).unzip();
        format!(
            "INSERT INTO {} (day, number, kind, row_id, {}) SELECT julianday('now'), {}, {kind}, {}, {}",
            self.log.name,
            cells.join(", "),
            self.number,
            rowid.as_deref().unwrap_or("NULL"),
            values.join(", ")
        )
    }

    fn is_row(&self, row: &str) -> String {
        let equal = |part| format!("{}.{part} = {row}.{part}", self.alias);
        Vec::from_iter(self.address.iter().map(equal)).join(" AND ")
    }

    fn all(&self) -> Vec<usize> {
        (0..self.captured.schema.columns.len()).collect()
    }

    fn column(&self, position: usize) -> String {
        quote(&self.captured.schema.columns[position].name)
    }
}

//! SQLite files, as source and as destination.

mod capture;
mod catalog;
mod ddl;
mod load;
mod locks;
mod read;
mod session;
mod survey;
mod types;

use std::collections::HashMap;

pub use self::capture::connect as connect_changes;
use self::{locks::LockFile, session::Session};
use super::{Birth, Existing, LOCK_PATIENCE, Listed, Mapped, Mark, Naming, Options, Relation, Rows, Scale};
use crate::{
    Dialect, Error, Result,
    data::{Batch, Column, Schema, TableName, Type, calendar},
    sql::{Database, Loadable, Reference, marks},
    stream::Alteration,
};

struct Sqlite {
    session: Session,
    locks: HashMap<String, LockFile>,
}

pub fn connect(url: &str, options: &Options) -> Result<Box<dyn Database>> {
    Ok(Box::new(Sqlite { session: Session::open(url, options)?, locks: HashMap::new() }))
}

/// SQLite takes a double-quoted name that no column has for a string. It never does so with backquotes.
fn quote(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

fn quote_table(name: &str) -> String {
    format!("main.{}", quote(name))
}

impl Database for Sqlite {
    fn identity(&mut self) -> Result<String> {
        // Many machines have a file at the same path. Their ids are confidential, hence the digest.
        let machine = xxhash_rust::xxh3::xxh3_64(&std::fs::read("/etc/machine-id").unwrap_or_default());
        Ok(format!("sqlite:{} on {machine:016x}", self.session.path.display()))
    }

    fn birth(&mut self, _: Option<&TableName>) -> Result<Birth> {
        let path = &self.session.path;
        let file = path.metadata().map_err(|fault| Error::caused(format!("Cannot read {}", path.display()), &fault))?;
        let created = file.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        let made = format!("{} {}", std::os::unix::fs::MetadataExt::ino(&file), created.unwrap_or_default().as_nanos());
        let version: Option<i64> = self.session.value("PRAGMA schema_version", [])?;
        Ok(Birth { made, rebuilt: version.unwrap_or_default().to_string() })
    }

    fn tables(&mut self) -> Result<Vec<Listed>> {
        catalog::tables(&self.session)
    }

    fn describe(&mut self, relation: &Relation) -> Result<Schema> {
        catalog::describe(&self.session, relation)
    }

    fn inspect(&mut self, table: &TableName) -> Result<Option<Existing>> {
        catalog::inspect(&self.session, &table.name).map_err(|error| error.in_table(table))
    }

    fn references_to(&mut self, parent: &TableName) -> Result<Vec<Reference>> {
        catalog::references_to(&self.session, &parent.name)
    }

    fn now(&mut self, _: &Column) -> Result<Mark> {
        let sql = "SELECT min(unixepoch('subsec'), unixepoch('now', 'localtime', 'subsec'))";
        let seconds: f64 = self.session.value(sql, [])?.unwrap_or_default();
        Ok(Mark::from((seconds * 1e3).round() as i64 * 1000 - calendar::UNIX_MICROS))
    }

    /// Writers take turns, so none commits rows that are older than those already seen.
    fn open_transactions(&mut self) -> Result<Option<Vec<String>>> {
        Ok(Some(Vec::new()))
    }

    fn naming(&self) -> Naming {
        let check = |name: &str| match name.contains('\0') {
            true => Err("SQLite allows no NUL character in a name.".into()),
            false => Ok(()),
        };
        Naming { has_schemas: false, ignores_case: true, check }
    }

    fn column_for(&self, source: &Column, _: usize) -> Mapped {
        types::column_for(source)
    }

    fn lock(&mut self, table: &TableName) -> Result<bool> {
        let name = self.naming().folded(&table.name);
        if !self.locks.contains_key(&name) {
            let lock = LockFile::take(locks::of_table(&self.session.path, &name), LOCK_PATIENCE)?;
            self.locks.extend(lock.map(|lock| (name.clone(), lock)));
        }
        Ok(self.locks.contains_key(&name))
    }

    fn unlock(&mut self, table: &TableName) -> Result<()> {
        self.locks.remove(&self.naming().folded(&table.name));
        Ok(())
    }

    fn execute(&mut self, sql: &str) -> Result<u64> {
        self.session.execute(sql)
    }

    fn on_conflict(&mut self, quoted: &str) -> Result<&'static str> {
        Ok(if load::settles_conflicts(&self.session, quoted)? { " OR ABORT" } else { "" })
    }

    fn may_drop_rows(&mut self, quoted: &str) -> Result<bool> {
        load::has_triggers(&self.session, quoted)
    }

    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn script(&mut self, sql: &str) -> Result<u64> {
        self.session.script(sql)
    }

    fn read(&mut self, schema: &Schema, from: &str, rows: &mut Rows<'_>) -> Result<()> {
        read::read(&self.session, schema, from, rows)
    }

    fn load(&mut self, table: &Loadable<'_>, batches: &mut dyn Iterator<Item = Result<Batch>>) -> Result<()> {
        load::load(&self.session, table, batches)
    }

    fn has_transactional_ddl(&self) -> bool {
        true
    }

    fn blocks_its_source(&mut self) -> Result<bool> {
        self.session.blocks_own_reader()
    }

    fn begin(&mut self) -> Result<()> {
        self.session.begin()
    }

    fn create(&mut self, table: &TableName, schema: &Schema) -> Result<()> {
        ddl::create(&self.session, &quote_table(&table.name), schema)
    }

    fn create_temporary(&mut self, name: &str, schema: &Schema) -> Result<String> {
        let name = format!("temp.{}", quote(name));
        ddl::create(&self.session, &name, schema).map(|()| name)
    }

    fn finish(&mut self, table: &Loadable<'_>) -> Result<()> {
        if table.name.starts_with("temp.") { self.measure_stage(table.name) } else { Ok(()) }
    }

    fn empty_stage(&mut self, name: &str, schema: &Schema) -> Result<String> {
        self.session.execute(&format!("DROP TABLE IF EXISTS temp.{}", quote(name)))?;
        self.create_temporary(name, schema)
    }

    fn measure_stage(&mut self, quoted: &str) -> Result<()> {
        self.session.execute(&format!("ANALYZE {quoted}")).map(drop)
    }

    fn drop_temporary(&mut self, quoted: &str) -> Result<()> {
        self.session.execute(&format!("DROP TABLE {quoted}")).map(drop)
    }

    fn alter(&mut self, table: &TableName, alteration: &Alteration) -> Result<()> {
        ddl::alter(&self.session, &table.name, alteration)
    }

    fn quote(&self, name: &str) -> String {
        quote(name)
    }

    fn quote_table(&self, table: &TableName) -> String {
        quote_table(&table.name)
    }

    fn differs(&self, column: &Column, left: &str, right: &str) -> String {
        let unequal = format!("{left} IS NOT {right} COLLATE BINARY");
        match column.kind {
            Type::Float32 | Type::Float64 => {
                format!("({unequal} OR {left} = 0 AND {0}({left}) <> {0}({right}))", session::IS_MINUS_ZERO)
            }
            _ => unequal,
        }
    }

    fn delete_joined(&self, table: &str, key: &[String], stage: &str, condition: &str) -> String {
        let key = if key.is_empty() { &["_rowid_".into()] } else { key };
        let joined = format!("SELECT t.{} FROM {stage} AS s JOIN {table} AS t ON {condition}", key.join(", t."));
        format!("DELETE FROM {table} WHERE ({}) IN ({joined})", key.join(", "))
    }

    fn scale(&self, column: &Column) -> Option<Scale> {
        if matches!(column.kind, Type::Text(_)) { Some(Scale::Time) } else { marks::scale(column.kind) }
    }

    fn marked(&self, column: &Column) -> (String, Column) {
        let name = quote(&column.name);
        let (expression, kind) = match column.kind {
            Type::Int16 | Type::Int32 | Type::Int64 => (name, Type::Int64),
            Type::Decimal(_) => (format!("CAST({name} AS INTEGER)"), Type::Int64),
            // One spelling, in UTC, sorts as time does. The pattern keeps out `now` and Julian days.
            _ => {
                let spelled = format!("strftime('%Y-%m-%d %H:%M:%f', {name}, '+0 seconds')");
                (format!("CASE WHEN {name} GLOB '[0-9][0-9][0-9][0-9]-*' THEN {spelled} END"), Type::Timestamp(6))
            }
        };
        (expression, Column::new(&column.name, kind))
    }
}

fn failure(fault: rusqlite::Error) -> Error {
    use rusqlite::ErrorCode::*;
    let of_the_moment = [DatabaseBusy, DatabaseLocked, FileLockingProtocolFailed, OperationInterrupted, SchemaChanged];
    let of_the_machine = [DiskFull, SystemIoFailure, OutOfMemory, CannotOpen];
    let may_pass =
        fault.sqlite_error_code().is_some_and(|it| of_the_moment.contains(&it) || of_the_machine.contains(&it));
    let error = Error::new(match (fault.sqlite_error_code(), fault) {
        (Some(DatabaseBusy), _) => {
            "Another program keeps the SQLite file locked. Let it finish, or set a longer command time-out.".into()
        }
        (Some(OperationInterrupted), _) => "A statement ran into the command time-out. Set a longer one.".into(),
        (_, rusqlite::Error::SqlInputError { msg, .. }) => format!("SQLite says: {msg}."),
        (_, fault) => format!("SQLite says: {fault}."),
    });
    error.lasting_if(!may_pass)
}

//! An open file: its settings, its time-outs, and its turn to write.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use rusqlite::{
    Connection, OpenFlags, Params, Row, Statement,
    fallible_iterator::FallibleIterator,
    ffi,
    functions::FunctionFlags,
    types::{FromSql, ValueRef},
};

use super::{
    failure,
    locks::{self, LockFile},
};
use crate::{Error, Result, connectors::Options};

/// A function of ours, since nothing in SQLite tells -0.0 from 0.0.
pub const IS_MINUS_ZERO: &str = "jobdeck_is_minus_zero";
/// How long another program may keep the file locked, unless a time-out is set.
const BUSY_PATIENCE: Duration = Duration::from_secs(60);
const STEPS_BETWEEN_CHECKS: i32 = 10_000;
/// Readers open the file for writing where they may, as only then can SQLite undo a crashed writer's transaction.
const READER: &str = "PRAGMA query_only = ON";
/// EXTRA also syncs the removal of a rollback journal, which is what commits.
const WRITER: &str = "PRAGMA foreign_keys = ON; PRAGMA synchronous = EXTRA; PRAGMA cache_size = -8192;
    PRAGMA temp_store = FILE; PRAGMA analysis_limit = 400";

/// The file of each reader in this process.
static READERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub struct Session {
    pub connection: Connection,
    pub path: PathBuf,
    options: Options,
    watch: Arc<Mutex<Watch>>,
}

/// What SQLite's callbacks need to know.
struct Watch {
    /// When the statement began, or last had to let another Jobdeck connection go first.
    started: Instant,
    turn: Option<LockFile>,
}

impl Session {
    pub fn open(url: &str, options: &Options) -> Result<Self> {
        let given = path_in(url)?;
        let cannot_open = |fault: &(dyn std::error::Error + 'static)| {
            Error::caused(format!("Cannot open the SQLite file {}", given.display()), fault)
        };
        let needed = if options.is_writer { given.parent().unwrap_or(&given) } else { &given };
        if !needed.try_exists().map_err(|fault| cannot_open(&fault))? {
            let what = if options.is_writer { "folder" } else { "SQLite file" };
            return Err(Error::new(format!("There is no {what} {}. Check the path in the URL.", needed.display())));
        }
        let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        flags.set(OpenFlags::SQLITE_OPEN_CREATE, options.is_writer);
        let connection = Connection::open_with_flags(&given, flags).map_err(|fault| cannot_open(&fault))?;
        let path = fs::canonicalize(&given).map_err(|fault| cannot_open(&fault))?;
        if !options.is_writer {
            hold(&READERS).push(path.clone());
        }
        let watch = Arc::new(Mutex::new(Watch { started: Instant::now(), turn: None }));
        let mut session = Self { connection, path, options: options.clone(), watch };
        session.configure().map_err(|fault| cannot_open(&failure(fault)))?;
        Ok(session)
    }

    fn configure(&mut self) -> rusqlite::Result<()> {
        let (watch, turn) = (self.watch.clone(), locks::of_turn(&self.path));
        let (patience, mut since) = (self.options.timeout.unwrap_or(BUSY_PATIENCE), Instant::now());
        self.connection.busy_handler(Some(move |earlier_calls| {
            thread::sleep(locks::POLL);
            let mut watch = hold(&watch);
            if watch.turn.is_none() && locks::is_held(&turn) {
                (watch.started, since) = (Instant::now(), Instant::now());
            } else if earlier_calls == 0 {
                since = Instant::now();
            }
            since.elapsed() < patience
        }))?;
        if let Some(timeout) = self.options.timeout {
            let watch = self.watch.clone();
            let is_late = move || hold(&watch).started.elapsed() > timeout;
            self.connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(is_late))?;
        }
        self.connection.create_scalar_function(IS_MINUS_ZERO, 1, FunctionFlags::SQLITE_UTF8, |call| {
            Ok(matches!(call.get_raw(0), ValueRef::Real(number) if super::types::is_minus_zero(number)))
        })?;
        self.connection.execute_batch(if self.options.is_writer { WRITER } else { READER })?;
        // A file that is no database shows only when it is read.
        self.connection.execute_batch("PRAGMA schema_version")
    }

    pub fn restart_timeout(&self) {
        hold(&self.watch).started = Instant::now();
    }

    fn announce(&self, sql: &str) {
        self.options.trace.iter().for_each(|trace| trace(sql));
        self.restart_timeout();
    }

    pub fn prepare(&self, sql: &str) -> Result<Statement<'_>> {
        self.announce(sql);
        self.connection.prepare(sql).map_err(failure)
    }

    pub fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        each: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.prepare(sql)?.query_map(params, each).and_then(Iterator::collect).map_err(failure)
    }

    pub fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.rows(sql, params, |row| row.get(0))?.pop())
    }

    /// Jobdeck's writers wait for each other for as long as it takes.
    pub fn begin(&self) -> Result<()> {
        let turn = LockFile::take(locks::of_turn(&self.path), Duration::MAX)?;
        hold(&self.watch).turn = turn;
        self.execute("BEGIN IMMEDIATE")?;
        // A row may come before the one that it refers to.
        self.execute("PRAGMA defer_foreign_keys = ON").map(drop)
    }

    pub fn execute(&self, sql: &str) -> Result<u64> {
        let outcome = self.prepare(sql).and_then(|mut statement| self.run(&mut statement));
        if self.connection.is_autocommit() {
            hold(&self.watch).turn = None;
        }
        outcome
    }

    pub fn script(&self, sql: &str) -> Result<u64> {
        self.announce(sql);
        let (mut statements, mut changed) = (rusqlite::Batch::new(&self.connection, sql), 0);
        while let Some(mut statement) = statements.next().map_err(failure)? {
            self.restart_timeout();
            changed += self.run(&mut statement)?;
        }
        if !self.connection.is_autocommit() {
            self.execute("ROLLBACK")?;
            return Err(crate::sql::left_open());
        }
        Ok(changed)
    }

    fn run(&self, statement: &mut Statement<'_>) -> Result<u64> {
        let before = self.connection.total_changes();
        statement.query([]).and_then(|rows| rows.map(|_| Ok(())).count()).map_err(|fault| {
            let is_orphan = fault.sqlite_extended_error_code() == Some(ffi::SQLITE_CONSTRAINT_FOREIGNKEY);
            is_orphan.then(|| self.orphan()).flatten().unwrap_or_else(|| failure(fault))
        })?;
        // A statement that changes no rows leaves the last one's count in place.
        Ok(if self.connection.total_changes() == before { 0 } else { self.connection.changes() })
    }

    /// SQLite's own message names no table.
    fn orphan(&self) -> Option<Error> {
        let sql = "SELECT `table`, parent, rowid FROM pragma_foreign_key_check LIMIT 1";
        let (child, parent, rowid): (String, String, Option<i64>) =
            self.rows(sql, [], |row| row.try_into()).ok()?.pop()?;
        let cure = "Replicate both tables in one run, or add that row first.";
        let error = Error::new(format!("A foreign key refers to a row that {parent} lacks. {cure}")).in_table(child);
        Some(rowid.into_iter().fold(error, |error, rowid| error.at_row(format!("rowid {rowid}"))))
    }

    /// Without a write-ahead log, a writer and a reader of one file shut each other out.
    pub fn blocks_own_reader(&self) -> Result<bool> {
        let is_read = hold(&READERS).contains(&self.path);
        Ok(is_read && !self.has_wal()?)
    }

    pub fn has_wal(&self) -> Result<bool> {
        Ok(self.value::<String>("PRAGMA journal_mode", [])?.is_some_and(|mode| mode == "wal"))
    }

    /// A reader of a temporary copy of some tables, all from one moment. Each comes with what ends its SELECT.
    pub fn into_copy<'a>(mut self, tables: impl Iterator<Item = (&'a str, &'a str)>) -> Result<Self> {
        self.connection = Connection::open("").map_err(failure)?;
        self.configure().map_err(failure)?;
        self.execute("PRAGMA query_only = OFF")?;
        self.prepare("ATTACH ?1 AS original")?.execute([self.path.to_string_lossy()]).map_err(failure)?;
        self.execute("BEGIN")?;
        for (name, ending) in tables {
            let name = super::quote(name);
            self.execute(&format!("CREATE TABLE IF NOT EXISTS main.{name} AS SELECT * FROM original.{name} {ending}"))?;
        }
        self.script("COMMIT; DETACH original").map(|_| self)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let mut readers = hold(&READERS);
        if let Some(own) = readers.iter().position(|path| !self.options.is_writer && *path == self.path) {
            readers.swap_remove(own);
        }
    }
}

fn hold<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Absolute, so that SQLite takes no name for a URI.
fn path_in(url: &str) -> Result<PathBuf> {
    let rest = url.strip_prefix("sqlite:").unwrap_or(url);
    let path = Some(rest.strip_prefix("//").unwrap_or(rest)).filter(|path| *path != ":memory:");
    path.and_then(|path| std::path::absolute(Path::new(path)).ok())
        .ok_or_else(|| Error::usage("A SQLite URL names a file, as in sqlite:/var/lib/shop.db."))
}

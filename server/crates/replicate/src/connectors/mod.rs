//! What a source and a destination can do, and the connector for each kind of URL.

pub(crate) mod files;
mod mysql;
mod postgres;
mod sqlite;

use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use jobdeck_model::replication::RowCounts;

use crate::{
    Dialect, Error, Result,
    capture::{ChangeSource, Steps},
    data::{Batch, Column, Schema, TableName},
    sql::{Database, Sql},
    stream::{Changes, Claim, Target},
};

/// How long a writer waits for a table's lock, which a process that was just killed may still hold.
pub const LOCK_PATIENCE: Duration = Duration::from_secs(5);
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
pub const BATCH_BYTES: usize = 256 * 1024;

#[derive(Clone, Default)]
pub struct Options {
    /// A reader never creates or changes anything. A writer creates a missing SQLite file or folder.
    pub is_writer: bool,
    /// For one statement or request.
    pub timeout: Option<Duration>,
    /// Hears each statement.
    pub trace: Option<Trace>,
    /// The run is a capture. A folder then keeps each table as an append-only log: `apply` adds a snapshot to it,
    /// `apply_edits` adds changes, and `inspect` gives the source's columns and key without the log's own.
    pub is_capture: bool,
}

pub type Trace = Arc<dyn Fn(&str) + Send + Sync>;

/// A database or a folder. Calls block.
pub trait Connection: Source + Destination {}

impl<T: Source + Destination> Connection for T {}

pub trait Source: Send {
    /// The same for every URL that reaches this database or folder, different for every other, and free of secrets.
    fn identity(&mut self) -> Result<String>;
    /// The users' tables and views, by name: not the system's, not Jobdeck's own, and not partitions.
    fn tables(&mut self) -> Result<Vec<Listed>>;
    /// The SQL of its queries and filters.
    fn dialect(&self) -> Dialect;
    fn describe(&mut self, relation: &Relation) -> Result<Schema>;
    /// All from one consistent snapshot, taken when this is called, in any order and in flat memory.
    fn read(&mut self, selection: &Selection, rows: &mut Rows<'_>) -> Result<()>;

    /// How it reads the selection, for people.
    fn statement(&mut self, selection: &Selection) -> Result<String> {
        let filter = selection.filter.as_ref().map(|filter| format!(" where {filter}")).unwrap_or_default();
        Ok(match &selection.relation {
            Relation::Table(table) => format!("The rows of {table}{filter}"),
            Relation::Query(query) => query.clone(),
        })
    }
    /// The table's, or with none the database's.
    fn birth(&mut self, _table: Option<&TableName>) -> Result<Birth> {
        Ok(Birth::default())
    }

    /// How the column's values are ordered as marks. None if the source cannot select a range of them.
    fn scale(&self, column: &Column) -> Option<Scale>;
    /// The least or greatest mark in the selection, which has a range.
    fn extreme(&mut self, selection: &Selection, end: End) -> Result<Option<Mark>>;
    /// The source's present time. For a wall time, the earlier of UTC and local time, since writers may use either and
    /// a position ahead of their clock would hide their rows.
    fn now(&mut self, column: &Column) -> Result<Mark>;
    /// Names the transactions that may yet commit rows. None if the source cannot tell.
    fn open_transactions(&mut self) -> Result<Option<Vec<String>>>;

    /// Load Folder reads files rather than tables.
    fn as_folder(&mut self) -> Option<&mut files::Folder> {
        None
    }
}

pub trait Destination: Send {
    fn naming(&self) -> Naming;
    /// The column that this destination would create for a source's, just as `inspect` would then describe it.
    /// `key_columns` is the size of the key if the column is part of it, else 0.
    fn column_for(&self, source: &Column, key_columns: usize) -> Mapped;
    /// Changes what `column_for` gave for a whole table, where a row of those types would be too wide.
    fn fit_row(&self, _columns: &mut [Mapped], _key: &[usize]) {}
    /// Whether the first of two columns of this destination can take every value of the second.
    fn holds(&self, column: &Column, other: &Column) -> bool;
    fn holds_zero_dates(&self) -> bool;

    /// Keeps other writers off the table until `unlock`, or until the connection or its process ends. False if
    /// another has held it for `LOCK_PATIENCE`.
    fn lock(&mut self, table: &TableName) -> Result<bool>;
    fn unlock(&mut self, table: &TableName) -> Result<()>;
    /// None if there is no such table. Writes nothing.
    fn inspect(&mut self, table: &TableName) -> Result<Option<Existing>>;
    /// Writes nothing, and is empty if Jobdeck has never written here.
    fn claims(&mut self, table: &TableName) -> Result<Vec<Claim>>;
    /// Applies one transaction, whole or not at all, and gives for each table the rows that it really changed.
    fn apply(&mut self, targets: &[Target], changes: &mut Changes<'_>) -> Result<Vec<RowCounts>>;
    /// The same for captured changes. The targets exist and need no alteration.
    fn apply_edits(&mut self, targets: &[Target], steps: &mut Steps<'_>) -> Result<Vec<RowCounts>>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub table: TableName,
    pub is_view: bool,
    /// Estimates, where the catalog has them.
    pub rows: Option<u64>,
    pub bytes: Option<u64>,
}

/// Texts that change on certain events, as far as a source can tell of those.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Birth {
    /// When it is made anew.
    pub made: String,
    /// When it may have been, or has been truncated. It also changes for harmless reasons.
    pub rebuilt: String,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub enum Relation {
    Table(TableName),
    Query(String),
}

#[derive(Clone, Debug)]
pub struct Selection {
    pub relation: Relation,
    /// The columns to read, as `describe` gave them.
    pub schema: Schema,
    /// A condition in the source's SQL.
    pub filter: Option<String>,
    /// Only for a column that has a `scale`.
    pub range: Option<Range>,
    pub limit: Option<u64>,
}

/// A check value: the integer itself, or for a date or time the microseconds since 2000.
pub type Mark = i128;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    Integer,
    Time,
}

#[derive(Clone, Debug)]
pub struct Range {
    pub column: Column,
    /// Inclusive.
    pub from: Option<Mark>,
    /// Exclusive.
    pub before: Option<Mark>,
    /// Also the rows that have no mark: NULL, a zero date, or text that is no time.
    pub with_unmarked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Least,
    Greatest,
}

#[derive(Clone, Copy, Debug)]
pub struct Naming {
    pub has_schemas: bool,
    /// Two names that differ only in letter case cannot stand side by side.
    pub ignores_case: bool,
    /// Says what is wrong with a table's or column's name, such as its length.
    pub check: fn(&str) -> std::result::Result<(), String>,
}

impl Naming {
    /// The form in which the destination compares names.
    pub fn folded(&self, name: &str) -> String {
        if self.ignores_case { name.to_lowercase() } else { name.into() }
    }
}

#[derive(Clone, Debug)]
pub struct Mapped {
    pub column: Column,
    /// What the type loses, or which values it would refuse, as a sentence.
    pub caveat: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Existing {
    /// Without the columns that the database computes.
    pub schema: Schema,
    pub has_rows: bool,
    /// Columns in which two different texts can compare equal, as under a case-insensitive collation.
    pub inexact_columns: Vec<String>,
    /// The tables that its foreign keys refer to.
    pub parents: Vec<TableName>,
}

/// Collects a reader's rows into batches, and hands each on when it is full.
pub struct Rows<'a> {
    pub batch: Batch,
    most: usize,
    take: &'a mut dyn FnMut(Batch) -> Result<()>,
}

impl<'a> Rows<'a> {
    /// Runs `read`, and hands on its last rows too.
    pub fn collect(
        most: Option<u32>,
        take: &'a mut dyn FnMut(Batch) -> Result<()>,
        read: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut rows = Self { batch: Batch::default(), most: most.map_or(usize::MAX, |most| most as usize), take };
        read(&mut rows)?;
        if rows.batch.is_empty() { Ok(()) } else { (rows.take)(rows.batch) }
    }

    /// All that `read` gives, as one batch. For a few rows only.
    pub fn gather(read: impl FnOnce(&mut Rows<'_>) -> Result<()>) -> Result<Batch> {
        let mut all = Batch::default();
        let mut keep = |batch: Batch| {
            batch.rows().for_each(|row| all.push_row(row));
            Ok(())
        };
        Rows::collect(None, &mut keep, read).map(|()| all)
    }

    /// Whether `end_row` would hand the batch on, and so might block.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.batch.bytes().len() >= BATCH_BYTES || self.batch.len() >= self.most
    }

    /// A reader calls this after each row that it has added to `batch`, and stops at once if it fails.
    #[inline]
    pub fn end_row(&mut self) -> Result<()> {
        if !self.is_full() {
            return Ok(());
        }
        let next = Batch::with_capacity(self.batch.bytes().len().min(BATCH_BYTES) + 4096);
        (self.take)(std::mem::replace(&mut self.batch, next))
    }
}

/// Tries to take a lock until that works. None if it has not within `patience`.
pub(crate) fn wait_for_lock<T>(
    patience: Duration,
    pause: Duration,
    mut take: impl FnMut() -> Result<Option<T>>,
) -> Result<Option<T>> {
    let started = Instant::now();
    loop {
        match take()? {
            None if started.elapsed() < patience => thread::sleep(pause),
            outcome => return Ok(outcome),
        }
    }
}

/// `env:NAME` stands for the URL in that variable.
pub fn resolve(url: &str) -> Result<String> {
    match url.strip_prefix("env:") {
        Some(name) => {
            std::env::var(name).map_err(|_| Error::usage(format!("The environment variable {name} is not set.")))
        }
        None => Ok(url.into()),
    }
}

pub fn connect(url: &str, options: &Options) -> Result<Box<dyn Connection>> {
    let url = resolve(url)?;
    Ok(match scheme(&url) {
        "file" | "s3" => files::connect(&url, options)?,
        _ => Box::new(Sql(connect_database(&url, options)?)),
    })
}

pub fn connect_database(url: &str, options: &Options) -> Result<Box<dyn Database>> {
    Ok(match scheme(url) {
        "postgres" | "postgresql" => postgres::connect(url, options)?,
        "mysql" | "mariadb" => mysql::connect(url, options)?,
        "sqlite" => sqlite::connect(url, options)?,
        "file" | "s3" => return Err(Error::usage("This needs a database, and the connection is a folder.")),
        _ => return Err(unknown_scheme()),
    })
}

/// `name` is the capture's.
pub fn connect_changes(url: &str, name: &str, options: &Options) -> Result<Box<dyn ChangeSource>> {
    let url = resolve(url)?;
    match scheme(&url) {
        "postgres" | "postgresql" => postgres::capture::connect(&url, name, options),
        "sqlite" => sqlite::connect_changes(&url, name, options),
        "mysql" | "mariadb" => mysql::capture::connect(&url, options),
        "file" | "s3" => Err(Error::usage("Files keep no record of their changes. Use another mode, or a database.")),
        _ => Err(unknown_scheme()),
    }
}

fn unknown_scheme() -> Error {
    Error::usage("A URL starts with postgres://, mysql://, sqlite:, file:, s3:// or env:.")
}

fn scheme(url: &str) -> &str {
    url.split_once(':').map_or("", |(scheme, _)| scheme)
}

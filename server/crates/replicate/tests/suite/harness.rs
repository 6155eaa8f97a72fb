use std::sync::{Arc, Mutex};

use jobdeck_model::{job::Task, replication::RowCounts};
use jobdeck_replicate::{
    Event, TableResult, Work,
    connectors::{self, Options, Relation, Rows, Selection},
    data::{Batch, Schema, TableName},
    sql::Database,
};
use jobdeck_testbed::{Mariadb, Minio, Mysql, Postgres};
use tempfile::TempDir;

/// A database or folder of one test's own.
pub struct Place {
    pub url: String,
    pub folder: TempDir,
}

impl Place {
    pub fn at(url: impl Into<String>) -> Self {
        Self { url: url.into(), folder: tempfile::tempdir().unwrap() }
    }

    /// `{}` in the URL stands for a new temporary folder.
    pub fn local(url: &str) -> Self {
        let place = Self::at("");
        Self { url: url.replace("{}", place.folder.path().to_str().unwrap()), ..place }
    }

    pub fn sqlite() -> Self {
        Self::local("sqlite:{}/test.db")
    }

    pub fn postgres() -> Self {
        Self::at(Postgres::database())
    }

    pub fn mysql() -> Self {
        Self::at(Mysql::database())
    }

    pub fn mariadb() -> Self {
        Self::at(Mariadb::database())
    }

    pub fn folder(format: &str) -> Self {
        Self::local(&format!("file:{{}}?format={format}"))
    }

    pub fn bucket(format: &str) -> Self {
        Self::at(format!("{}&format={format}", Minio::bucket()))
    }

    pub fn databases() -> Vec<Self> {
        vec![Self::sqlite(), Self::postgres(), Self::mysql(), Self::mariadb()]
    }

    /// One of each connector.
    pub fn all() -> Vec<Self> {
        Self::databases().into_iter().chain([Self::folder("parquet"), Self::bucket("csv")]).collect()
    }

    pub fn every_form() -> Vec<Self> {
        let others = ["csv", "tsv&compression=gzip", "jsonl"].map(Self::folder);
        Self::all().into_iter().chain(others).collect()
    }

    pub fn is_database(&self) -> bool {
        !self.url.starts_with("file:") && !self.url.starts_with("s3:")
    }

    /// A session that stays open, as for a transaction.
    pub fn session(&self) -> Box<dyn Database> {
        connectors::connect_database(&self.url, &Options { is_writer: true, ..Options::default() }).unwrap()
    }

    #[track_caller]
    pub fn execute(&self, sql: &str) -> &Self {
        self.session().script(sql).unwrap();
        self
    }

    #[track_caller]
    pub fn with(self, sql: &str) -> Self {
        self.execute(sql);
        self
    }

    /// The table's rows, sorted as text, each as its values between bars.
    #[track_caller]
    pub fn rows(&self, table: &str) -> Vec<String> {
        self.read(Relation::Table(table_name(table)))
    }

    #[track_caller]
    pub fn query(&self, sql: &str) -> Vec<String> {
        self.read(Relation::Query(sql.into()))
    }

    #[track_caller]
    pub fn schema(&self, table: &str) -> Schema {
        connectors::connect(&self.url, &Options::default())
            .unwrap()
            .describe(&Relation::Table(table_name(table)))
            .unwrap()
    }

    #[track_caller]
    fn read(&self, relation: Relation) -> Vec<String> {
        let mut source = connectors::connect(&self.url, &Options::default()).unwrap();
        let schema = source.describe(&relation).unwrap();
        let (selection, mut lines) =
            (Selection { relation, schema, filter: None, range: None, limit: None }, Vec::new());
        let mut keep = |batch: Batch| {
            for row in batch.rows() {
                let values = row.values(&selection.schema).map(|value| value.text().unwrap_or("NULL".into()));
                lines.push(values.collect::<Vec<_>>().join("|"));
            }
            Ok(())
        };
        Rows::collect(None, &mut keep, |rows| source.read(&selection, rows)).unwrap();
        lines.sort();
        lines
    }
}

fn table_name(text: &str) -> TableName {
    text.split_once('.')
        .map_or(TableName::plain(text), |(schema, name)| TableName { schema: Some(schema.into()), name: name.into() })
}

pub fn table(name: &str) -> Task {
    Task { table: Some(name.into()), ..Task::default() }
}

pub fn checked(name: &str, check_column: &str) -> Task {
    Task { check_column: Some(check_column.into()), ..table(name) }
}

/// With no tasks, all tables.
pub fn sync(from: &Place, to: &Place, tasks: impl Into<Vec<Task>>) -> Work {
    Work { source: from.url.clone(), destination: to.url.clone(), tasks: tasks.into(), ..Work::default() }
}

pub trait Running {
    /// The results, or else the first error, and the events.
    fn attempt(&self) -> (Result<Vec<TableResult>, String>, Vec<Event>);
    fn changed(&self, change: impl FnOnce(&mut Work)) -> Work;

    #[track_caller]
    fn succeeds(&self) -> Vec<TableResult> {
        self.attempt().0.unwrap()
    }

    /// Rows inserted, updated and deleted, over all tables.
    #[track_caller]
    fn changes(&self) -> [u64; 3] {
        let mut all = RowCounts::default();
        self.succeeds().iter().for_each(|result| all += result.counts);
        [all.inserted, all.updated, all.deleted]
    }

    /// The error must have each of these parts.
    #[track_caller]
    fn fails(&self, parts: &[&str]) {
        let error = self.attempt().0.unwrap_err();
        assert!(parts.iter().all(|part| error.contains(part)), "{parts:?} are not all in: {error}");
    }

    #[track_caller]
    fn is_verified(&self) {
        self.changed(|work| work.options.verify = true).succeeds();
    }
}

impl Running for Work {
    fn attempt(&self) -> (Result<Vec<TableResult>, String>, Vec<Event>) {
        let events = Arc::new(Mutex::new(Vec::new()));
        let heard = events.clone();
        let outcome = jobdeck_replicate::run(self, Arc::new(move |event| heard.lock().unwrap().push(event)));
        let outcome = outcome.map_err(|error| error.to_string()).and_then(|results| {
            let failed =
                results.iter().find_map(|result| Some(format!("{} {:?}", result.error.as_ref()?, result.differences)));
            failed.map_or(Ok(results), Err)
        });
        (outcome, events.lock().unwrap().clone())
    }

    fn changed(&self, change: impl FnOnce(&mut Work)) -> Work {
        let mut work = self.clone();
        change(&mut work);
        work
    }
}

//! The flags of `sync` and `verify`. Each is named as its key in a job file, and they come to a job without a name.

use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jobdeck_model::{
    job::{JobSpec, Task},
    replication::{ALL_TABLES, Deletes, ExistingRows, Mode, Replication, RunOptions, Verbosity},
    time::Period,
};
use strum::VariantArray;

#[derive(clap::Args)]
pub struct Sync {
    #[command(flatten)]
    pub common: Common,
    /// What to replicate
    #[arg(long, default_value = "standard", value_parser = word::<Mode>())]
    mode: Mode,
    /// A time or integer that rises whenever a row changes. With no --table, tables without it are replaced
    #[arg(long, value_name = "C")]
    check_column: Option<String>,
    /// Tell what would be done, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Forget the position, and replace the destination's rows
    #[arg(long)]
    reload: bool,
    /// The check value at which the first load starts
    #[arg(long, value_name = "VALUE", help_heading = "Tables", allow_hyphen_values = true)]
    start: Option<String>,
    /// How much of the check column is committed at a time: a period such as 7d, or a number
    #[arg(long, value_name = "SIZE", help_heading = "Tables")]
    window: Option<String>,
    /// How far before its position a run reads again, where the source cannot show its open transactions
    #[arg(long, value_name = "SIZE", help_heading = "Tables")]
    overlap: Option<String>,
    /// For load-folder: the files to load, such as 'sales-*.csv'
    #[arg(long, value_name = "PATTERN", help_heading = "Tables")]
    files: Option<String>,
    /// For load-folder: a file with new content replaces the rows that it brought before
    #[arg(long, help_heading = "Settings")]
    corrections: bool,
    /// Go on applying changes as they are made, until stopped; a job's `continuous`
    #[arg(long, help_heading = "Capture (--mode cdc)")]
    follow: bool,
    /// Tell what the source lacks and what would be created there, and write nothing
    #[arg(long, conflicts_with_all = ["dry_run", "follow", "reload"], help_heading = "Capture (--mode cdc)")]
    pub check: bool,
    /// Remove what capture has made in the source
    #[arg(long, conflicts_with_all = ["check", "dry_run", "follow", "reload"], help_heading = "Capture (--mode cdc)")]
    teardown: bool,
}

#[derive(clap::Args)]
pub struct Verify {
    #[command(flatten)]
    pub common: Common,
    /// Make the destination equal
    #[arg(long)]
    repair: bool,
}

#[derive(clap::Args)]
pub struct Common {
    /// The source: postgres://…, mysql://…, sqlite:PATH, file:DIR?format=csv, s3://BUCKET/PREFIX?…, or env:NAME
    /// for one held in a variable
    #[arg(long, value_name = "URL")]
    pub from: String,
    /// The destination, in the same forms
    #[arg(long, value_name = "URL")]
    pub to: String,
    /// A table or view; repeat for more. In load-folder, the destination table [default: all tables]
    #[arg(long = "table", value_name = "T")]
    tables: Vec<String>,
    /// Take destination tables away from the job or command that owns them
    #[arg(long)]
    take_over: bool,

    /// A query on the source, in the place of --table
    #[arg(long, value_name = "SQL", conflicts_with = "tables", help_heading = "Tables")]
    query: Option<String>,
    /// The destination's name for the one table or query; a task's `to`
    #[arg(long, value_name = "T", help_heading = "Tables")]
    to_table: Option<String>,
    /// Only these columns
    #[arg(long, value_name = "C,…", value_delimiter = ',', help_heading = "Tables")]
    columns: Vec<String>,
    /// Only the rows that meet this condition, in the source's SQL
    #[arg(long, value_name = "SQL", help_heading = "Tables")]
    filter: Option<String>,
    /// The columns that tell rows apart [default: the primary key]
    #[arg(long, value_name = "C,…", value_delimiter = ',', help_heading = "Tables")]
    key: Vec<String>,
    /// What becomes of a row that the source no longer has [default: ignore with a check column, else hard]
    #[arg(long, value_parser = word::<Deletes>(), help_heading = "Tables")]
    deletes: Option<Deletes>,
    /// With no --table: leave out tables such as 'tmp_*'; repeat for more
    #[arg(long, value_name = "PATTERN", conflicts_with_all = ["tables", "query"], help_heading = "Tables")]
    exclude_tables: Vec<String>,
    /// Leave out columns such as '*password*' or users.email; repeat for more
    #[arg(long, value_name = "PATTERN", help_heading = "Tables")]
    exclude_columns: Vec<String>,

    /// The destination schema [default: the source's]
    #[arg(long, help_heading = "Settings")]
    schema: Option<String>,
    /// Put this before each destination table's name
    #[arg(long, help_heading = "Settings")]
    prefix: Option<String>,
    /// What to do with a destination table that holds rows which Jobdeck did not write
    #[arg(long, default_value = "refuse", value_parser = word::<ExistingRows>(), help_heading = "Settings")]
    existing_rows: ExistingRows,
    /// Let others that also say so write to the same tables. Nothing is then deleted
    #[arg(long, help_heading = "Settings")]
    shared: bool,
    /// Let an empty source empty the destination, and an empty folder succeed
    #[arg(long, help_heading = "Settings")]
    allow_empty: bool,
    /// Write NULL for MySQL's zero dates, where the destination cannot hold them
    #[arg(long, help_heading = "Settings")]
    zero_dates_as_null: bool,
    /// Go on to the next table after one fails
    #[arg(long, help_heading = "Settings")]
    continue_on_error: bool,
    /// Tables at once [default: 1]
    #[arg(long, value_name = "N", help_heading = "Settings")]
    parallel: Option<u32>,
    /// The most rows that travel together
    #[arg(long, value_name = "ROWS", help_heading = "Settings")]
    batch_size: Option<u32>,
    /// Rows read per second, over all tables
    #[arg(long, value_name = "ROWS", help_heading = "Settings")]
    rate_limit: Option<u32>,
    /// How long one statement may take, such as 5m
    #[arg(long, value_name = "PERIOD", help_heading = "Settings")]
    command_timeout: Option<Period>,
    /// How much is printed
    #[arg(long, default_value = "normal", value_parser = word::<Verbosity>(), help_heading = "Settings")]
    verbosity: Verbosity,
}

impl Sync {
    pub fn job(&self) -> (JobSpec, RunOptions) {
        let (start, window, overlap, files) =
            (self.start.clone(), self.window.clone(), self.overlap.clone(), self.files.clone());
        // As a default, a table may lack the column; as a task's, it must have it.
        let is_default = self.common.takes_all(self.mode);
        let check_column = self.check_column.clone().filter(|_| !is_default);
        let check_columns = self.check_column.iter().filter(|_| is_default).cloned().collect();
        let settings = Replication {
            mode: self.mode,
            check_columns,
            corrections: self.corrections,
            continuous: self.follow,
            ..Replication::default()
        };
        let job = self.common.job(settings, Task { check_column, start, window, overlap, files, ..Task::default() });
        (
            job,
            RunOptions {
                reload: self.reload,
                take_over: self.common.take_over,
                teardown: self.teardown,
                ..RunOptions::default()
            },
        )
    }
}

impl Verify {
    pub fn job(&self) -> (JobSpec, RunOptions) {
        let options =
            RunOptions { verify: true, repair: self.repair, take_over: self.common.take_over, ..RunOptions::default() };
        (self.common.job(Replication::default(), Task::default()), options)
    }
}

impl Common {
    fn takes_all(&self, mode: Mode) -> bool {
        self.tables.is_empty() && self.query.is_none() && mode != Mode::LoadFolder
    }

    fn job(&self, settings: Replication, task: Task) -> JobSpec {
        let task = Task {
            query: self.query.clone(),
            to: self.to_table.clone(),
            columns: self.columns.clone(),
            filter: self.filter.clone(),
            key: self.key.clone(),
            deletes: self.deletes,
            ..task
        };
        let for_table = |table: &str| Task { table: Some(table.into()), ..task.clone() };
        let (mode, tasks) = match settings.mode {
            Mode::Cdc if self.takes_all(Mode::Cdc) => (Mode::Cdc, vec![for_table(ALL_TABLES)]),
            mode if self.takes_all(mode) => (Mode::SyncAll, vec![for_table(ALL_TABLES)]),
            mode => {
                let tables = self.tables.iter().map(|table| for_table(table));
                let tasks = if self.tables.is_empty() { vec![task.clone()] } else { tables.collect() };
                (if mode == Mode::SyncAll { Mode::Standard } else { mode }, tasks)
            }
        };
        let replicate = Replication {
            mode,
            from: "from".into(),
            to: "to".into(),
            exclude_tables: self.exclude_tables.clone(),
            exclude_columns: self.exclude_columns.clone(),
            parallel: self.parallel,
            schema: self.schema.clone(),
            prefix: self.prefix.clone().unwrap_or_default(),
            batch_size: self.batch_size,
            command_timeout: self.command_timeout,
            rate_limit: self.rate_limit,
            verbosity: self.verbosity,
            existing_rows: self.existing_rows,
            shared: self.shared,
            allow_empty: self.allow_empty,
            zero_dates_as_null: self.zero_dates_as_null,
            ..settings
        };
        JobSpec {
            replicate: Some(replicate),
            tasks,
            continue_on_error: self.continue_on_error,
            ..JobSpec::named("sync")
        }
    }
}

/// The flag that sets a field such as `tasks.0.check_column`.
pub fn flag(field: &str) -> String {
    match field.rsplit('.').next().unwrap_or(field) {
        "to" => "--to-table".into(),
        "name" | "tasks" => "--table".into(),
        "continuous" => "--follow".into(),
        "check_columns" => "--check-column".into(),
        key => format!("--{}", key.replace('_', "-")),
    }
}

fn word<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + Copy + Into<&'static str> + FromStr<Err = strum::ParseError> + Send + std::marker::Sync,
{
    PossibleValuesParser::new(T::VARIANTS.iter().map(|&word| Into::<&str>::into(word))).try_map(|word| word.parse())
}

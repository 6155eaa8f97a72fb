//! What a replication job says, and what it reports.

mod browse;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

pub use self::browse::{
    CaptureCheck, ColumnInfo, Finding, MappedColumn, SampleRequest, TableInfo, TablePreview, TableSample,
};
use crate::{
    name::{did_you_mean, find_name},
    time::Period,
};

/// In Sync All and capture, the task that stands for every table which has no task of its own.
pub const ALL_TABLES: &str = "*";
/// Tables in it are listed without it.
pub const DEFAULT_SCHEMA: &str = "public";

/// The `replicate` part of a job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Replication {
    #[serde(default)]
    pub mode: Mode,
    /// The source's connection.
    pub from: String,
    /// The destination's connection.
    pub to: String,
    /// A table whose task names no check column uses the first of these that it has.
    #[serde(default, skip_serializing_if = "is_default")]
    pub check_columns: Vec<String>,
    /// For the task `*`: patterns such as `tmp_*` or `audit.*`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exclude_tables: Vec<String>,
    /// Patterns such as `*password*` or `users.email`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exclude_columns: Vec<String>,
    /// Tables replicated at once. Default: one, in order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parallel: Option<u32>,
    /// The destination schema. Default: the source's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub schema: Option<String>,
    /// Put before each destination table's name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub prefix: String,
    /// The most rows that travel together. Default: as many as fill 256 KiB.
    #[serde(default, skip_serializing_if = "is_default")]
    pub batch_size: Option<u32>,
    /// How long one statement may take.
    #[serde(default, skip_serializing_if = "is_default")]
    pub command_timeout: Option<Period>,
    /// Rows read per second, over all tables.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rate_limit: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub verbosity: Verbosity,
    /// What to do with a destination table that holds rows which Jobdeck did not write.
    #[serde(default, skip_serializing_if = "is_default")]
    pub existing_rows: ExistingRows,
    /// Other jobs that also say so may write to the same destination tables. Nothing is then deleted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shared: bool,
    /// Let an empty source empty the destination, and an empty folder succeed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_empty: bool,
    /// Write NULL for MySQL's dates with a zero month or day, where the destination cannot hold them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub zero_dates_as_null: bool,
    /// For Load Folder: a file with new content replaces the rows that it brought before, instead of adding to them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub corrections: bool,
    /// For capture: a run goes on applying changes as they are made, until it is stopped.
    #[serde(default, skip_serializing_if = "is_default")]
    pub continuous: bool,
    /// Which connection is on the job's hosts. The other is on the server's machine.
    #[serde(default, skip_serializing_if = "is_default")]
    pub on_hosts: OnHosts,
    /// Where rows are collected from hosts: the column that names each row's. Default: `_jobdeck_host`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub host_column: Option<String>,
    /// How long packs stay after every host has receipted them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub keep_packs: Option<Period>,
    /// A host that is more packs behind gets one snapshot instead. Default: 100, or 10,000 if continuous; none for a
    /// job that collects, loads a folder or has parameters.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_backlog: Option<u32>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum OnHosts {
    /// One to many.
    #[default]
    To,
    /// Many to one.
    From,
    /// Each host replicates by itself, and no packs travel.
    Both,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Mode {
    /// The tables and queries that the tasks name.
    #[default]
    Standard,
    /// A snapshot of the tables that the tasks name, and from then on the changes that the source records.
    Cdc,
    /// Every table that the source has when the run starts.
    SyncAll,
    /// Every matching file into one table, once.
    LoadFolder,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Verbosity {
    /// Warnings and errors.
    Quiet,
    /// Also what was done to each table.
    #[default]
    Normal,
    /// Also each statement.
    Verbose,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum ExistingRows {
    #[default]
    Refuse,
    /// Keep them. A source row with the same key overwrites one.
    Merge,
    /// Delete them.
    Replace,
    /// Keep them, and only ever add rows.
    Append,
}

/// What becomes of a destination row whose source row is gone.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Deletes {
    /// It stays.
    Ignore,
    Hard,
    /// It stays, with the time in the column `_jobdeck_deleted_at`.
    Soft,
}

/// What one run does differently from its job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RunOptions {
    /// Only these tasks, or a group's members, by name; `inner/name` is one of a member's own. Default: all.
    #[serde(skip_serializing_if = "is_default")]
    pub tasks: Vec<String>,
    /// Forget the position, and replace the destination's rows.
    #[serde(skip_serializing_if = "is_default")]
    pub reload: bool,
    /// Take destination tables away from the job or command that owns them.
    #[serde(skip_serializing_if = "is_default")]
    pub take_over: bool,
    /// Compare source and destination instead of replicating.
    #[serde(skip_serializing_if = "is_default")]
    pub verify: bool,
    /// With `verify`: make the destination equal.
    #[serde(skip_serializing_if = "is_default")]
    pub repair: bool,
    /// Remove what capture has made in the source, instead of replicating.
    #[serde(skip_serializing_if = "is_default")]
    pub teardown: bool,
    /// Only those of the job's hosts that these choose. Default: all.
    #[serde(skip_serializing_if = "is_default")]
    pub hosts: Vec<String>,
    /// Send the hosts, or take from them, a snapshot of the tables, and do nothing else of the job.
    #[serde(skip_serializing_if = "is_default")]
    pub snapshot: bool,
}

/// What was done to one table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RowCounts {
    pub read: u64,
    pub inserted: u64,
    pub updated: u64,
    pub deleted: u64,
}

impl Replication {
    /// The position of the check column of a table whose task names none. Each column has its name, and whether it is
    /// a time or an integer.
    pub fn default_check_column(&self, columns: &[(&str, bool)]) -> Option<usize> {
        let present = |name: &String| find_name(name, columns.iter().map(|&(name, _)| name));
        self.check_columns.iter().filter_map(present).find(|&position| columns[position].1)
    }
}

impl Mode {
    pub const ALL: &[Self] = Self::VARIANTS;

    pub fn takes_check_columns(self) -> bool {
        matches!(self, Self::Standard | Self::SyncAll)
    }
}

impl Deletes {
    /// For a task that does not say.
    pub fn implied(reads_every_row: bool, may_delete: bool) -> Self {
        if reads_every_row && may_delete { Self::Hard } else { Self::Ignore }
    }
}

impl RowCounts {
    pub fn changed(self) -> u64 {
        self.inserted + self.updated + self.deleted
    }
}

impl std::fmt::Display for RowCounts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { read, inserted, updated, deleted } = self;
        write!(f, "{read} read, {inserted} inserted, {updated} updated, {deleted} deleted")
    }
}

impl std::ops::AddAssign for RowCounts {
    fn add_assign(&mut self, more: Self) {
        self.read += more.read;
        self.inserted += more.inserted;
        self.updated += more.updated;
        self.deleted += more.deleted;
    }
}

/// The position, among a source's tables and views, of the one that a task means.
pub fn find_table<'a>(typed: &str, names: impl Iterator<Item = &'a str> + Clone) -> Result<usize, String> {
    let find = |name: &str| find_name(name, names.clone());
    let found = find(typed).or_else(|| find(typed.strip_prefix(DEFAULT_SCHEMA)?.strip_prefix('.')?));
    found.ok_or_else(|| format!("The source has no table or view `{typed}`.{}", did_you_mean(typed, names)))
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

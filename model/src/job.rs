//! Jobs: what users define, and the versions that are kept of it.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use uuid::Uuid;

use crate::{
    actor::Actor,
    connection::ConnectionSpec,
    name::folded,
    replication::{Deletes, Mode, Replication, is_default},
    scalar::Scalar,
    status::Priority,
    time::{Period, Timestamp},
};

pub type JobId = u64;
pub type Variables = BTreeMap<String, String>;

pub const DEFAULT_FOLDER: &str = "main";
pub const DEFAULT_LOG_CAP_MIB: u32 = 64;

/// One immutable version of a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Job {
    pub id: u64,
    /// The same in every version. Destination tables name their owner by it.
    pub uuid: Uuid,
    pub version: u32,
    pub saved_by: Actor,
    pub saved_at: Timestamp,
    pub spec: JobSpec,
}

/// A job's definition, the same in a job file and in the API.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct JobSpec {
    /// Unique across folders, in any letter case.
    pub name: String,
    #[serde(default = "default_folder")]
    pub folder: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    #[serde(default)]
    pub priority: Priority,
    /// How long one attempt may take, all its tasks together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Period>,
    /// Deliveries of this job at once on each host.
    #[serde(default = "default_concurrency")]
    pub concurrency: u32,
    /// The program and options, split at spaces, that get `-c` and a task's text. Default: `bash -e -o pipefail`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shell: Option<String>,
    /// An absolute path. Default: the home directory of the user that Jobdeck runs as.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub working_dir: Option<String>,
    /// Exit codes that make a task a warning instead of a failure.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<u32>))]
    pub warning_exit_codes: Vec<u8>,
    /// Go on to the next task after one fails. The run still ends as failed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub continue_on_error: bool,
    /// Spare the processes that a task leaves behind when it ends.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub leave_running: bool,
    /// How much of an attempt's output is kept, half from its head and half from its tail. Default: 64.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log_cap_mib: Option<u32>,
    /// Parameters and their defaults. A task reads `region` as `$JOBDECK_PARAM_REGION`.
    #[serde(default, deserialize_with = "variables", skip_serializing_if = "BTreeMap::is_empty")]
    pub params: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "variables", skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// Makes it a replication job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replicate: Option<Replication>,
    #[serde(default)]
    pub tasks: Vec<Task>,
}

/// `script`, or a replication job's mode.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum JobType {
    Script,
    Standard,
    SyncAll,
    LoadFolder,
}

impl JobType {
    pub const ALL: &[Self] = Self::VARIANTS;
}

/// A command (`run`), a statement (`sql`), or rows to replicate (`table` or `query`).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Task {
    /// Default: its table, or else `task-1`, `task-2` and so on, by position.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// Shell text.
    #[serde(skip_serializing_if = "is_default")]
    pub run: String,
    /// Statements to run on `connection`.
    #[serde(skip_serializing_if = "is_default")]
    pub sql: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub connection: Option<String>,
    /// A table or view of the source; in Load Folder, the destination table.
    #[serde(skip_serializing_if = "is_default")]
    pub table: Option<String>,
    /// A query on the source, whose rows go to the table `to`.
    #[serde(skip_serializing_if = "is_default")]
    pub query: Option<String>,
    /// For Load Folder: a pattern such as `sales-*.csv`. Default: every file of the connection's format.
    #[serde(skip_serializing_if = "is_default")]
    pub files: Option<String>,
    /// The destination table. Default: the source's name.
    #[serde(skip_serializing_if = "is_default")]
    pub to: Option<String>,
    /// Default: all.
    #[serde(skip_serializing_if = "is_default")]
    pub columns: Vec<String>,
    /// A condition in the source's SQL.
    #[serde(skip_serializing_if = "is_default")]
    pub filter: Option<String>,
    /// The columns that tell rows apart. Default: the source's primary key.
    #[serde(skip_serializing_if = "is_default")]
    pub key: Vec<String>,
    /// A time or an integer that rises whenever a row changes. Without one, each run replaces the rows.
    #[serde(skip_serializing_if = "is_default")]
    pub check_column: Option<String>,
    /// Default: `ignore` with a check column, `hard` without.
    #[serde(skip_serializing_if = "is_default")]
    pub deletes: Option<Deletes>,
    /// The check value at which the first load starts.
    #[serde(deserialize_with = "scalar", skip_serializing_if = "is_default")]
    pub start: Option<String>,
    /// How much of the check column is committed at a time: a period such as `7d`, or a number.
    #[serde(deserialize_with = "scalar", skip_serializing_if = "is_default")]
    pub window: Option<String>,
    /// How far before its position a run reads again, where the source cannot show its open transactions.
    /// Default: `5m`, or 1000 for an integer.
    #[serde(deserialize_with = "scalar", skip_serializing_if = "is_default")]
    pub overlap: Option<String>,
}

impl Task {
    pub fn is_replication(&self) -> bool {
        self.table.is_some() || self.query.is_some()
    }

    /// The name that the task has or takes from its table.
    pub fn own_name(&self) -> Option<&str> {
        Some(self.name.as_str()).filter(|name| !name.is_empty()).or(self.table.as_deref()).or(self.to.as_deref())
    }
}

/// What `apply` takes and `export` gives.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct JobFile {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub connections: Vec<ConnectionSpec>,
    #[serde(default)]
    pub jobs: Vec<JobSpec>,
}

/// A clone's name, and the parts that it takes besides its folder, description, parameters, environment,
/// shell, working directory, and for replication its mode, connections, check columns and exclusions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CloneJob {
    pub name: String,
    #[serde(default = "yes")]
    pub tasks: bool,
    /// A script job has no events yet, so there are none to copy.
    #[serde(default = "yes")]
    pub events: bool,
    /// Priority, time-out, concurrency, warning exit codes, continue-on-error, leave-running, the log cap and the
    /// other replication settings.
    #[serde(default = "yes")]
    pub settings: bool,
    /// Another source. SQL tasks on the original's source move to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// Another destination. SQL tasks on the original's destination move to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
}

impl CloneJob {
    /// A copy of everything.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), tasks: true, events: true, settings: true, from: None, to: None }
    }
}

impl JobSpec {
    /// A job with no tasks and every setting at its default.
    pub fn named(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            folder: default_folder(),
            description: String::new(),
            priority: Priority::default(),
            timeout: None,
            concurrency: default_concurrency(),
            shell: None,
            working_dir: None,
            warning_exit_codes: Vec::new(),
            continue_on_error: false,
            leave_running: false,
            log_cap_mib: None,
            params: Variables::new(),
            env: Variables::new(),
            replicate: None,
            tasks: Vec::new(),
        }
    }

    pub fn r#type(&self) -> JobType {
        match self.replicate.as_ref().map(|replicate| replicate.mode) {
            None => JobType::Script,
            Some(Mode::Standard) => JobType::Standard,
            Some(Mode::SyncAll) => JobType::SyncAll,
            Some(Mode::LoadFolder) => JobType::LoadFolder,
        }
    }

    /// Each field that names a connection, and the name.
    pub fn connections(&self) -> impl Iterator<Item = (String, &str)> {
        let ends = self.replicate.iter().flat_map(|ends| [("replicate.from", &ends.from), ("replicate.to", &ends.to)]);
        let tasks = self.tasks.iter().enumerate().filter(|(_, task)| task.sql.is_some());
        let tasks =
            tasks.map(|(at, task)| (format!("tasks.{at}.connection"), task.connection.as_deref().unwrap_or_default()));
        ends.map(|(field, name)| (field.into(), name.as_str())).chain(tasks)
    }

    pub fn uses(&self, connection: &str) -> bool {
        self.connections().any(|(_, name)| folded(name) == folded(connection))
    }

    pub fn task_name(&self, position: usize) -> String {
        self.tasks.get(position).and_then(Task::own_name).map_or_else(|| format!("task-{}", position + 1), String::from)
    }

    pub fn cloned_as(&self, clone: &CloneJob) -> Self {
        let settings = if clone.settings { self.clone() } else { Self::named("") };
        let mut tasks = if clone.tasks { self.tasks.clone() } else { Vec::new() };
        let replicate = self.replicate.as_ref().map(|original| {
            let from = clone.from.as_ref().unwrap_or(&original.from);
            let to = clone.to.as_ref().unwrap_or(&original.to);
            // Or a statement that tidies up after the copy would go on changing the original's destination.
            for connection in tasks.iter_mut().filter_map(|task| task.connection.as_mut()) {
                let ends = [(&original.to, to), (&original.from, from)];
                if let Some((_, new)) = ends.into_iter().find(|(old, _)| folded(old) == folded(connection)) {
                    connection.clone_from(new);
                }
            }
            Replication {
                mode: original.mode,
                from: from.clone(),
                to: to.clone(),
                check_columns: original.check_columns.clone(),
                exclude_tables: original.exclude_tables.clone(),
                exclude_columns: original.exclude_columns.clone(),
                ..settings.replicate.clone().unwrap_or_default()
            }
        });
        Self {
            name: clone.name.clone(),
            folder: self.folder.clone(),
            description: self.description.clone(),
            shell: self.shell.clone(),
            working_dir: self.working_dir.clone(),
            params: self.params.clone(),
            env: self.env.clone(),
            replicate,
            tasks,
            ..settings
        }
    }
}

/// The environment variable in which a task finds a parameter.
pub fn param_variable(param: &str) -> String {
    format!("JOBDECK_PARAM_{}", param.to_ascii_uppercase())
}

fn default_folder() -> String {
    DEFAULT_FOLDER.into()
}

fn default_concurrency() -> u32 {
    1
}

fn yes() -> bool {
    true
}

pub(crate) fn variables<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Variables, D::Error> {
    let values = BTreeMap::<String, Scalar>::deserialize(deserializer)?;
    Ok(values.into_iter().map(|(name, value)| (name, value.0)).collect())
}

fn scalar<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(Option::<Scalar>::deserialize(deserializer)?.map(|value| value.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn original() -> JobSpec {
        serde_json::from_str(
            r#"{"name": "a", "folder": "ops", "priority": "HIGH", "timeout": "5m", "concurrency": 3,
                "params": {"count": 3, "dry": true}, "tasks": [{"run": "true"}]}"#,
        )
        .unwrap()
    }

    fn choices(tasks: bool, settings: bool) -> CloneJob {
        CloneJob { tasks, settings, ..CloneJob::named("b") }
    }

    #[test]
    fn whole_numbers_and_switches_become_text() {
        assert_eq!(original().params, Variables::from([("count".into(), "3".into()), ("dry".into(), "true".into())]));
    }

    #[test]
    fn a_full_clone_differs_only_in_name() {
        assert_eq!(original().cloned_as(&choices(true, true)), JobSpec { name: "b".into(), ..original() });
    }

    #[test]
    fn a_clone_takes_its_statements_to_the_new_destination_and_keeps_its_selection() {
        let job = |name, to, settings| -> JobSpec {
            let text = format!(
                r#"{{"name": "{name}", "tasks": [{{"sql": "a", "connection": "{to}"}}, {{"sql": "b", "connection": "log"}}],
                    "replicate": {{"mode": "sync-all", "from": "erp", "to": "{to}", "exclude_columns": ["pin"]{settings}}}}}"#
            );
            serde_json::from_str(&text).unwrap()
        };
        let clone = |settings| CloneJob { to: Some("east".into()), ..choices(true, settings) };
        let original = job("a", "west", r#", "parallel": 4"#);
        assert_eq!(original.cloned_as(&clone(true)), job("b", "east", r#", "parallel": 4"#));
        assert_eq!(original.cloned_as(&clone(false)), job("b", "east", ""));
    }

    #[test]
    fn tasks_and_settings_are_separate_choices() {
        let without_tasks = original().cloned_as(&choices(false, true));
        assert_eq!((without_tasks.tasks.len(), without_tasks.priority), (0, Priority::High));

        let JobSpec { folder, params, tasks, .. } = original();
        assert_eq!(
            original().cloned_as(&choices(true, false)),
            JobSpec { folder, params, tasks, ..JobSpec::named("b") }
        );
    }
}

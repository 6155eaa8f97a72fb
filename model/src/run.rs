//! A run and what hangs from it: deliveries, their attempts, and a result per task.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    actor::Actor,
    job::{Job, Variables},
    lifecycle::Action,
    list::RunRow,
    replication::{RowCounts, RunOptions},
    status::{Priority, Status},
    time::Timestamp,
    work::AttemptId,
};

pub type RunId = u64;

/// The host that is the server's own machine.
pub const LOCAL_HOST: &str = "local";

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub id: RunId,
    pub uuid: Uuid,
    /// The version of the job that the run was made from.
    pub job: Arc<Job>,
    pub priority: Priority,
    pub params: Variables,
    pub options: RunOptions,
    pub actor: Actor,
    pub queued_at: Timestamp,
    pub planned_at: Option<Timestamp>,
    pub relaunch_of: Option<RunId>,
    /// The `Idempotency-Key` that the run was requested with.
    pub request_key: Option<String>,
    /// Never empty.
    pub deliveries: Vec<Delivery>,
    pub actions: Vec<ActionTaken>,
}

/// A run's work on one host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Delivery {
    pub host: String,
    pub status: Status,
    /// Why it waits, is stopping, or ended as it did.
    pub reason: Option<String>,
    pub finished_at: Option<Timestamp>,
    pub attempts: Vec<Attempt>,
}

/// One try of a delivery. Its figures sum up its tasks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Attempt {
    /// From 1.
    pub number: u32,
    /// Names the host's boot in which the attempt was started.
    pub boot: String,
    /// Why the delivery had been waiting, if it did not start at once.
    pub waited_for: Option<String>,
    pub started_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    /// The task now running.
    pub task: Option<String>,
    /// Of the latest task.
    pub pid: Option<u32>,
    /// Of the task that decided the ending.
    pub exit_code: Option<i32>,
    pub cpu_ms: Option<u64>,
    pub peak_memory_bytes: Option<u64>,
    pub rows: Option<u64>,
    pub rows_per_second: Option<u32>,
    /// The tasks reached so far, in order.
    pub tasks: Vec<TaskResult>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TaskResult {
    pub name: String,
    /// `queued` for a table that awaits its turn, `running`, an ending, or `skipped` if the attempt ended before this task.
    pub status: Status,
    pub reason: Option<String>,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    pub pid: Option<u32>,
    /// 128 plus the signal's number if a signal ended the task, as a shell reports it.
    pub exit_code: Option<i32>,
    /// User and system time of the task's processes.
    pub cpu_ms: Option<u64>,
    /// The resident size of the task's largest process.
    pub peak_memory_bytes: Option<u64>,
    /// Where the task's output starts in the attempt's log.
    pub log_offset: u64,
    /// For a table at work, the rows read so far. Afterwards those copied, changed or compared.
    pub rows: Option<u64>,
    /// While it runs: an estimate of the rows to read, and the present pace.
    pub expected_rows: Option<u64>,
    pub rows_per_second: Option<u32>,
    pub counts: Option<RowCounts>,
    /// One sentence on what a table task or a statement did.
    pub summary: Option<String>,
    /// Some of the rows in which a comparison found the two sides to differ.
    pub differences: Vec<String>,
}

/// Who did what to a run, when and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ActionTaken {
    pub action: Action,
    pub actor: Actor,
    pub at: Timestamp,
    pub reason: Option<String>,
}

/// A run as the API shows it: its row in the list, and all that lies behind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RunDetail {
    #[serde(flatten)]
    pub row: RunRow,
    pub job_version: u32,
    /// The names of the run's tasks, reached or not. `*` stands for tables that Sync All has yet to discover.
    pub task_names: Vec<String>,
    pub params: std::collections::BTreeMap<String, String>,
    pub options: RunOptions,
    pub actor: Actor,
    pub relaunch_of: Option<u64>,
    pub deliveries: Vec<Delivery>,
    pub actions: Vec<ActionTaken>,
}

impl TaskResult {
    /// A task that has not started.
    pub fn queued(name: String) -> Self {
        Self {
            name,
            status: Status::Queued,
            reason: None,
            started_at: None,
            finished_at: None,
            pid: None,
            exit_code: None,
            cpu_ms: None,
            peak_memory_bytes: None,
            log_offset: 0,
            rows: None,
            expected_rows: None,
            rows_per_second: None,
            counts: None,
            summary: None,
            differences: Vec::new(),
        }
    }

    /// Ends a task with its process, unless it has ended. The rows that it had read were not all written.
    pub fn cut_short(&mut self, status: Status, reason: Option<&str>, at: Timestamp) {
        if self.status == Status::Queued {
            (self.status, self.reason) =
                (Status::Skipped, Some(format!("Not started. {}", reason.unwrap_or_default())));
        } else if !self.status.has_ended() {
            (self.status, self.reason, self.finished_at) = (status, reason.map(String::from), Some(at));
            (self.rows, self.expected_rows, self.rows_per_second) = (None, None, None);
        }
    }
}

impl Delivery {
    pub fn is_to(&self, host: &str) -> bool {
        self.host.eq_ignore_ascii_case(host)
    }
}

impl Run {
    /// The delivery whose status the run shows.
    pub fn leading_delivery(&self) -> &Delivery {
        self.deliveries.iter().min_by_key(|delivery| delivery.status).expect("a run has a delivery")
    }

    pub fn status(&self) -> Status {
        self.leading_delivery().status
    }

    pub fn attempt_id(&self, attempt: &Attempt) -> AttemptId {
        AttemptId { run: self.id, uuid: self.uuid, number: attempt.number }
    }

    pub fn latest_attempt(&self, delivery: &Delivery) -> Option<AttemptId> {
        delivery.attempts.last().map(|attempt| self.attempt_id(attempt))
    }

    pub fn row(&self) -> RunRow {
        let leading = self.leading_delivery();
        let latest = leading.attempts.last();
        let attempts = || self.deliveries.iter().flat_map(|delivery| &delivery.attempts);
        let count = |test: fn(Status) -> bool| self.deliveries.iter().filter(|d| test(d.status)).count() as u32;
        let started_at = attempts().map(|attempt| attempt.started_at).min();
        let last_finish = self.deliveries.iter().filter_map(|delivery| delivery.finished_at).max();
        let finished_at = last_finish.filter(|_| leading.status.has_ended());
        let events = attempts().map(|attempt| attempt.started_at).chain(last_finish);
        RunRow {
            id: self.id,
            status: leading.status,
            job: self.job.spec.name.clone(),
            folder: self.job.spec.folder.clone(),
            host: leading.host.clone(),
            priority: self.priority,
            user: self.actor.user.clone(),
            queued_at: self.queued_at,
            started_at,
            duration_ms: started_at.zip(finished_at).map(|(start, end)| end.since(start).0.unsigned_abs()),
            exit_code: latest.and_then(|attempt| attempt.exit_code),
            reason: leading.reason.clone(),
            uuid: self.uuid,
            job_id: self.job.id as u32,
            task: latest.and_then(|attempt| attempt.task.clone()),
            planned_at: self.planned_at,
            finished_at,
            updated_at: events.fold(self.queued_at, Timestamp::max),
            pid: latest.and_then(|attempt| attempt.pid),
            cpu_ms: attempts().filter_map(|attempt| attempt.cpu_ms).reduce(|sum, cpu| sum + cpu),
            peak_memory_bytes: attempts().filter_map(|attempt| attempt.peak_memory_bytes).max(),
            r#type: self.job.spec.r#type(),
            rows: latest.and_then(|attempt| attempt.rows),
            rows_per_second: latest.and_then(|attempt| attempt.rows_per_second),
            source: self.job.spec.replicate.as_ref().map(|_| LOCAL_HOST.into()),
            delivery_count: self.deliveries.len() as u32,
            done_count: count(Status::is_done),
            error_count: count(Status::is_error),
        }
    }

    /// Those that the latest attempt has reached, then the rest.
    fn task_names(&self) -> Vec<String> {
        let reached = self.leading_delivery().attempts.last().map_or(&[][..], |attempt| &attempt.tasks);
        let mut names: Vec<_> = reached.iter().map(|task| task.name.clone()).collect();
        let steps = self.job.spec.steps(&self.options);
        let has_discovered = names.iter().any(|name| steps.iter().flatten().all(|task| task.name != *name));
        let done = steps.iter().rposition(|step| {
            step.iter().any(|task| names.contains(&task.name) || has_discovered && task.is_all_tables())
        });
        names.extend(steps.into_iter().skip(done.map_or(0, |last| last + 1)).flatten().map(|task| task.name));
        names
    }

    pub fn detail(self) -> RunDetail {
        RunDetail {
            row: self.row(),
            job_version: self.job.version,
            task_names: self.task_names(),
            params: self.params,
            options: self.options,
            actor: self.actor,
            relaunch_of: self.relaunch_of,
            deliveries: self.deliveries,
            actions: self.actions,
        }
    }
}

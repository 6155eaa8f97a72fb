//! A run and what hangs from it: deliveries, their attempts, and a result per task.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    actor::Actor,
    job::{Job, Variables},
    lifecycle::Action,
    list::RunRow,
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
    /// The tasks reached so far, in order.
    pub tasks: Vec<TaskResult>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TaskResult {
    pub name: String,
    /// `running`, an ending, or `skipped` if the attempt ended before this task.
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
    /// The names of all the job's tasks, reached or not.
    pub task_names: Vec<String>,
    pub params: std::collections::BTreeMap<String, String>,
    pub actor: Actor,
    pub relaunch_of: Option<u64>,
    pub deliveries: Vec<Delivery>,
    pub actions: Vec<ActionTaken>,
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
            rows: None,
            source: None,
            delivery_count: self.deliveries.len() as u32,
            done_count: count(Status::is_done),
            error_count: count(Status::is_error),
        }
    }

    pub fn detail(self) -> RunDetail {
        RunDetail {
            row: self.row(),
            job_version: self.job.version,
            task_names: (0..self.job.spec.tasks.len()).map(|position| self.job.spec.task_name(position)).collect(),
            params: self.params,
            actor: self.actor,
            relaunch_of: self.relaunch_of,
            deliveries: self.deliveries,
            actions: self.actions,
        }
    }
}

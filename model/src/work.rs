//! The messages between the server and a host, be it `local` or remote.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    connection::Url,
    job::{Job, Variables, When},
    replication::RunOptions,
    run::{Parent, Role, RunId, TaskResult, Verdict},
    status::Status,
    time::Timestamp,
};

/// Names an attempt on its host. The UUID tells runs apart if a restored store hands out a number again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AttemptId {
    pub run: RunId,
    pub uuid: Uuid,
    pub number: u32,
}

/// All that a host needs to carry out an attempt. It holds secrets, so it is never written to disk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub attempt: AttemptId,
    pub host: String,
    /// The host's boot in which the attempt was first offered. In any other boot it may have run in part.
    pub boot: String,
    pub job: Arc<Job>,
    pub params: Variables,
    pub options: RunOptions,
    /// By the names that the job uses: each connection's URL, or why there is none.
    pub connections: BTreeMap<String, Result<Url, String>>,
    /// Who asked for the run.
    pub user: String,
    pub planned_at: Timestamp,
    /// As 2027-03-28, in the zone of the schedule behind the run, or else the server's.
    pub planned_date: String,
    pub locale: Option<String>,
    /// For a command or webhook event, `job` has that as its only task.
    pub parent: Option<Parent>,
    /// If that task is a webhook: its URL, or why there is none.
    pub webhook: Option<Result<String, String>>,
}

/// Every order can be repeated without harm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Order {
    /// Starts the attempt unless it has been started before, in which case its latest report is sent again.
    Start(Box<Assignment>),
    /// Ends the attempt's processes. An attempt that never started is reported as killed.
    Stop(AttemptId),
    /// The attempt's ending is committed, so the host need keep only its log.
    Forget(AttemptId),
}

/// The whole state of an attempt; a later report replaces an earlier one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub attempt: AttemptId,
    /// Empty if the host knows nothing of the tasks; what the server has recorded of them then stands.
    pub tasks: Vec<TaskResult>,
    /// Set once none of the attempt's processes is left.
    pub ending: Option<Ending>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub status: Status,
    pub reason: Option<String>,
    pub exit_code: Option<i32>,
    pub at: Timestamp,
    /// From an event before a run.
    #[serde(default)]
    pub output: Option<EventOutput>,
}

/// What an event asks of the run that it comes before.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EventOutput {
    #[serde(deserialize_with = "crate::job::variables")]
    pub params: Variables,
    /// Cancels the run, for this reason.
    pub cancel: Option<String>,
}

impl EventOutput {
    /// Of the file or answer that it is read from.
    pub const MAX_BYTES: usize = 256 * 1024;
}

impl Assignment {
    /// Whether a run waits for this one's output.
    pub fn is_event_before(&self) -> bool {
        matches!(self.parent, Some(Parent { role: Role::Event { when: When::Before, .. }, .. }))
    }

    /// For an event after a run: what that came to.
    pub fn parent_result(&self) -> Option<&Verdict> {
        match &self.parent.as_ref()?.role {
            Role::Event { result, .. } => result.as_ref(),
            Role::Member { .. } => None,
        }
    }
}

impl Order {
    pub fn attempt(&self) -> AttemptId {
        match self {
            Self::Start(assignment) => assignment.attempt,
            Self::Stop(attempt) | Self::Forget(attempt) => *attempt,
        }
    }
}

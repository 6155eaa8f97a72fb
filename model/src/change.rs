//! What passes between the engine, which decides, and the store, which keeps.

use std::sync::Arc;

use crate::{
    connection::Connection,
    job::{Job, JobId},
    run::{Run, RunId},
};

/// All that the engine must know to decide.
#[derive(Clone, Debug, Default)]
pub struct Present {
    pub connections: Vec<Connection>,
    /// The current version of each job.
    pub jobs: Vec<Arc<Job>>,
    pub unfinished: Vec<Run>,
    pub last_job: JobId,
    pub last_run: RunId,
}

/// What one batch of commands changed. It commits as a whole, under one sequence number.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// These and the jobs are in the order in which they were made.
    pub connections: Vec<ConnectionChange>,
    pub jobs: Vec<JobChange>,
    /// One for each run that changed, by ascending number.
    pub runs: Vec<RunChange>,
}

#[derive(Clone, Debug)]
pub enum ConnectionChange {
    Saved(Connection),
    Removed(String),
}

#[derive(Clone, Debug)]
pub enum JobChange {
    Saved(Arc<Job>),
    Removed(JobId),
}

#[derive(Clone, Debug)]
pub struct RunChange {
    /// None for a new run.
    pub before: Option<Run>,
    pub after: Run,
}

/// Names a stored run that a command is about.
#[derive(Clone, Copy, Debug)]
pub enum Lookup<'a> {
    Run(RunId),
    RequestKey { user: &'a str, key: &'a str },
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.connections.is_empty() && self.jobs.is_empty() && self.runs.is_empty()
    }
}

impl JobChange {
    pub fn id(&self) -> JobId {
        match self {
            Self::Saved(job) => job.id,
            Self::Removed(id) => *id,
        }
    }
}

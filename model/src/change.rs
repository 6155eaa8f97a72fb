//! What passes between the engine, which decides, and the store, which keeps.

use std::sync::Arc;

use crate::{
    job::{Job, JobId},
    run::{Run, RunId},
};

/// All that the engine must know to decide.
#[derive(Clone, Debug, Default)]
pub struct Present {
    /// The current version of each job.
    pub jobs: Vec<Arc<Job>>,
    pub unfinished: Vec<Run>,
    pub last_job: JobId,
    pub last_run: RunId,
}

/// What one batch of commands changed. It commits as a whole, under one sequence number.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// In the order in which they were made.
    pub jobs: Vec<JobChange>,
    /// One for each run that changed, by ascending number.
    pub runs: Vec<RunChange>,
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
        self.jobs.is_empty() && self.runs.is_empty()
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

//! The rules for a job's limits and retries.

use std::collections::HashSet;

use super::Findings;
use crate::{
    job::{AtLimit, JobSpec},
    name,
    replication::RunOptions,
};

const MAX_LOCKS: usize = 100;
const MAX_RETRIES: u32 = 999;
const MAX_BACKOFF: u32 = 100;

impl Findings {
    pub(super) fn policies(&mut self, job: &JobSpec) {
        self.require("locks", job.locks.len() <= MAX_LOCKS, format!("Use at most {MAX_LOCKS}."));
        let mut names = HashSet::new();
        for lock in job.locks.iter().take(MAX_LOCKS) {
            self.add("locks", name::check(lock));
            self.require("locks", names.insert(name::folded(lock)), "Name each lock once.");
        }
        if let Some(retry) = &job.retry {
            self.require("retry.count", retry.count <= MAX_RETRIES, format!("Use a number from 0 to {MAX_RETRIES}."));
            self.count("retry.backoff", retry.backoff, MAX_BACKOFF);
            let is_longer = retry.max_wait.is_none_or(|longest| longest >= retry.wait);
            self.require("retry.max_wait", is_longer, "This cannot be shorter than `wait`.");
            let is_held = retry.then == AtLimit::Hold || retry.release_after.is_none();
            self.require("retry.release_after", is_held, r#"This needs `then = "hold"`."#);
        }
        if job.streams(&RunOptions::default()) {
            self.require(
                "exclusive",
                !job.exclusive,
                "Continuous capture never ends, so its folder could do nothing else.",
            );
        }
    }
}

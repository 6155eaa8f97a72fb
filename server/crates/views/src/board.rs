//! The rows of the job list: each job's definition, and what its runs come to.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use jobdeck_model::{
    change::JobChange,
    job::{Job, JobId},
    list::{JobRow, RunRow},
    run::RunId,
    status::Status,
    time::Timestamp,
};

use crate::table::Table;

const SUMMARY_CHARS: usize = 200;

#[derive(Default)]
pub struct Board {
    jobs: HashMap<JobId, (Arc<Job>, Runs)>,
    /// The jobs whose rows are out of date.
    stale: BTreeSet<JobId>,
}

#[derive(Default)]
struct Runs {
    running: u32,
    waiting: u32,
    last: Option<Ended>,
}

struct Ended {
    order: (Timestamp, RunId),
    status: Status,
    duration_ms: Option<u64>,
    error_count: u32,
}

impl Board {
    pub fn change(&mut self, change: &JobChange) {
        let runs = self.jobs.remove(&change.id()).map(|(_, runs)| runs).unwrap_or_default();
        if let JobChange::Saved(job) = change {
            self.jobs.insert(job.id, (job.clone(), runs));
        }
        self.stale.insert(change.id());
    }

    pub fn replace(&mut self, jobs: Vec<Arc<Job>>) {
        let kept: BTreeSet<JobId> = jobs.iter().map(|job| job.id).collect();
        let removed: Vec<_> =
            self.jobs.keys().filter(|id| !kept.contains(id)).map(|&id| JobChange::Removed(id)).collect();
        removed.into_iter().chain(jobs.into_iter().map(JobChange::Saved)).for_each(|change| self.change(&change));
    }

    /// `was` is the run's status before this change, if it had one.
    pub fn count(&mut self, was: Option<Status>, run: &RunRow) {
        let Some((job, runs)) = self.jobs.get_mut(&JobId::from(run.job_id)) else { return };
        let recount = |count: u32, test: fn(Status) -> bool| {
            count + u32::from(test(run.status)) - u32::from(was.is_some_and(test))
        };
        runs.running = recount(runs.running, Status::is_working);
        runs.waiting = recount(runs.waiting, Status::is_waiting);
        if let Some(order) = run.finished_at.map(|at| (at, run.id))
            && runs.last.as_ref().is_none_or(|last| last.order <= order)
        {
            runs.last =
                Some(Ended { order, status: run.status, duration_ms: run.duration_ms, error_count: run.error_count });
        }
        self.stale.insert(job.id);
    }

    pub fn publish(&mut self, table: &mut Table) {
        for id in std::mem::take(&mut self.stale) {
            match self.jobs.get(&id).map(|(job, runs)| row(job, runs)) {
                Some(row) if table.find(id).is_some_and(|record| table.row::<JobRow>(record) == row) => {}
                Some(row) => table.put(&row),
                None => table.remove(id),
            }
        }
    }
}

fn row(job: &Job, runs: &Runs) -> JobRow {
    let (spec, last) = (&job.spec, runs.last.as_ref());
    JobRow {
        id: job.id,
        name: spec.name.clone(),
        folder: spec.folder.clone(),
        last_status: last.map(|last| last.status),
        last_finished_at: last.map(|last| last.order.0),
        last_duration_ms: last.and_then(|last| last.duration_ms),
        running: runs.running,
        waiting: runs.waiting,
        task_count: spec.tasks.len() as u32,
        summary: spec.description.lines().next().unwrap_or_default().chars().take(SUMMARY_CHARS).collect(),
        priority: spec.priority,
        r#type: spec.r#type(),
        source: spec.replicate.as_ref().map(|replicate| replicate.from.clone()),
        destination: spec.replicate.as_ref().map(|replicate| replicate.to.clone()),
        activity: (runs.running > 0).then_some(Status::Running).or((runs.waiting > 0).then_some(Status::Queued)),
        param_count: spec.params.len() as u32,
        last_run: last.map(|last| last.order.1),
        last_error_count: last.map_or(0, |last| last.error_count),
        version: job.version,
    }
}

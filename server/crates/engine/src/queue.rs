//! Admission on one host: which queued deliveries may start, and why the others wait.
//!
//! A job's first deliveries, as many as its concurrency has room for, are admitted and wait only for a slot. The
//! rest wait for the job. So a start or a finish changes a few reasons, however long the queue is.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jobdeck_model::{
    job::JobId,
    run::{Run, RunId},
    status::Priority,
};

use crate::Host;

/// Deliveries start in this order.
type Place = (Priority, RunId);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Start,
    WaitForSlot,
    WaitForJob,
}

pub struct Queue {
    pub host: Host,
    working: u32,
    lanes: HashMap<JobId, Lane>,
    /// The admitted deliveries of every job.
    admitted: BTreeMap<Place, JobId>,
    /// The jobs whose lanes have changed since the last `settle`.
    unsettled: BTreeSet<JobId>,
    verdicts: BTreeMap<Place, Verdict>,
}

/// One job's deliveries on the host.
#[derive(Default)]
struct Lane {
    working: u32,
    admitted: BTreeSet<Place>,
    blocked: BTreeSet<Place>,
}

impl Verdict {
    pub fn reason(self) -> Option<&'static str> {
        match self {
            Self::Start => None,
            Self::WaitForSlot => Some("Waiting for a free slot"),
            Self::WaitForJob => Some("Waiting for other runs of this job (concurrency limit)"),
        }
    }
}

impl Queue {
    pub fn new(host: Host) -> Self {
        let (lanes, admitted, unsettled, verdicts) = Default::default();
        Self { host, working: 0, lanes, admitted, unsettled, verdicts }
    }

    pub fn enter(&mut self, run: &Run) {
        self.lane(run.job.id).blocked.insert(place(run));
        self.verdicts.insert(place(run), Verdict::WaitForJob);
    }

    pub fn leave(&mut self, run: &Run) {
        let lane = self.lane(run.job.id);
        lane.blocked.remove(&place(run));
        lane.admitted.remove(&place(run));
        self.admitted.remove(&place(run));
        self.verdicts.remove(&place(run));
    }

    /// Counts a delivery that was at work before this queue was made.
    pub fn occupy(&mut self, job: JobId) {
        self.lane(job).working += 1;
        self.working += 1;
    }

    pub fn release(&mut self, job: JobId) {
        self.lane(job).working -= 1;
        self.working -= 1;
    }

    /// The job's concurrency may have changed.
    pub fn reconsider(&mut self, job: JobId) {
        self.lane(job);
    }

    /// The deliveries whose verdict may have changed, in start order. Those told to start now count as working.
    pub fn settle(&mut self, concurrency: impl Fn(JobId) -> u32) -> Vec<(RunId, Verdict)> {
        for job in std::mem::take(&mut self.unsettled) {
            self.admit(job, concurrency(job));
        }
        while self.working < self.host.slots
            && let Some((place, job)) = self.admitted.pop_first()
        {
            let lane = self.lanes.entry(job).or_default();
            lane.admitted.remove(&place);
            lane.working += 1;
            self.working += 1;
            self.verdicts.insert(place, Verdict::Start);
        }
        std::mem::take(&mut self.verdicts).into_iter().map(|((_, run), verdict)| (run, verdict)).collect()
    }

    fn admit(&mut self, job: JobId, concurrency: u32) {
        let lane = self.lanes.entry(job).or_default();
        let room = concurrency.saturating_sub(lane.working) as usize;
        loop {
            if lane.admitted.len() > room
                && let Some(last) = lane.admitted.pop_last()
            {
                lane.blocked.insert(last);
                self.admitted.remove(&last);
                self.verdicts.insert(last, Verdict::WaitForJob);
            } else if let Some(&first) = lane.blocked.first()
                && (lane.admitted.len() < room || lane.admitted.last().is_some_and(|&last| first < last))
            {
                lane.blocked.remove(&first);
                lane.admitted.insert(first);
                self.admitted.insert(first, job);
                self.verdicts.insert(first, Verdict::WaitForSlot);
            } else {
                break;
            }
        }
        if lane.working == 0 && lane.admitted.is_empty() && lane.blocked.is_empty() {
            self.lanes.remove(&job);
        }
    }

    fn lane(&mut self, job: JobId) -> &mut Lane {
        self.unsettled.insert(job);
        self.lanes.entry(job).or_default()
    }
}

fn place(run: &Run) -> Place {
    (run.priority, run.id)
}

//! One limit on one host: a job's concurrency, or a lock.

use std::collections::BTreeSet;

use jobdeck_model::job::JobId;

use super::Place;

/// Every delivery passes its gates in this order, so no two can each keep one that the other waits at.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Limit {
    Job(JobId),
    /// Packs from many hosts go into the job's tables one at a time.
    Landing(JobId),
    /// By folded name.
    Lock(String),
}

/// The first deliveries to wait at it pass, as many as there is room for, and keep that room until they start or
/// one with an earlier place comes.
#[derive(Default)]
pub struct Gate {
    pub holders: u32,
    pub passed: BTreeSet<Place>,
    pub blocked: BTreeSet<Place>,
}

pub enum Move {
    Pass(Place),
    Back(Place),
}

impl Gate {
    /// The next step towards its balance.
    pub fn next_move(&self, limit: u32) -> Option<Move> {
        let room = limit.saturating_sub(self.holders) as usize;
        match (self.blocked.first(), self.passed.last()) {
            (_, Some(&last)) if self.passed.len() > room => Some(Move::Back(last)),
            (Some(&first), last) if self.passed.len() < room || last.is_some_and(|&last| first < last) => {
                Some(Move::Pass(first))
            }
            _ => None,
        }
    }

    pub fn is_unused(&self) -> bool {
        self.holders == 0 && self.passed.is_empty() && self.blocked.is_empty()
    }
}

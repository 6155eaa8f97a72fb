//! The unfinished runs, and a record of which ones this batch has changed.

use std::collections::BTreeMap;

use jobdeck_model::{
    change::RunChange,
    job::JobId,
    run::{Run, RunId},
};

pub struct Ledger {
    runs: BTreeMap<RunId, Run>,
    /// Each changed run as it was when the batch began; None for a new one.
    before: BTreeMap<RunId, Option<Run>>,
    last_id: RunId,
}

impl Ledger {
    pub fn new(last_id: RunId) -> Self {
        Self { runs: BTreeMap::new(), before: BTreeMap::new(), last_id }
    }

    pub fn next_id(&self) -> RunId {
        self.last_id + 1
    }

    pub fn get(&self, id: RunId) -> Option<&Run> {
        self.runs.get(&id)
    }

    pub fn add(&mut self, run: Run) {
        self.last_id = run.id;
        self.before.insert(run.id, None);
        self.runs.insert(run.id, run);
    }

    /// Takes in a run from the store, unless memory has it, which is then the newer.
    pub fn recall(&mut self, run: Run) {
        if !self.runs.contains_key(&run.id) {
            if run.status().has_ended() {
                // Listed among the batch's runs so that it is forgotten with them.
                self.before.insert(run.id, Some(run.clone()));
            }
            self.runs.insert(run.id, run);
        }
    }

    /// The only way to change a run. It must be in memory.
    pub fn change(&mut self, id: RunId) -> &mut Run {
        let run = self.runs.get_mut(&id).expect("the run is in memory");
        self.before.entry(id).or_insert_with(|| Some(run.clone()));
        run
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &Run> {
        self.runs.values().filter(|run| !run.status().has_ended())
    }

    pub fn unfinished_of(&self, job: JobId) -> Vec<RunId> {
        self.unfinished().filter(|run| run.job.id == job).map(|run| run.id).collect()
    }

    /// The runs of this batch, which the store does not have yet.
    pub fn added(&self) -> impl Iterator<Item = &Run> {
        self.before.iter().filter(|(_, before)| before.is_none()).map(|(id, _)| &self.runs[id])
    }

    /// Also forgets the runs that have ended.
    pub fn take_changes(&mut self) -> Vec<RunChange> {
        let change = |(id, before): (RunId, Option<Run>)| {
            let run = &self.runs[&id];
            let after = if run.status().has_ended() { self.runs.remove(&id)? } else { run.clone() };
            (before.as_ref() != Some(&after)).then_some(RunChange { before, after })
        };
        std::mem::take(&mut self.before).into_iter().filter_map(change).collect()
    }
}

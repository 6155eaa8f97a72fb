//! The in-memory index behind every list, and the views that watch it.
//!
//! A change costs each view a constant amount of work. Only opening a view, or jumping far within it, reads a whole
//! list, and that is a scan over packed rows.

mod band;
mod board;
mod dictionary;
mod expiry;
mod facts;
mod frozen;
mod line;
mod matcher;
mod order;
mod record;
mod scan;
mod shelf;
mod table;
mod tally;
mod view;

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use jobdeck_model::{
    actor::Rights,
    api::Page,
    change::JobChange,
    feed::Window,
    job::Job,
    list::{DeliveryRow, HostRow, JobRow, List, Row, RunRow},
    run::RunId,
    time::Timestamp,
};

pub use self::{
    expiry::Rule,
    view::{Query, View},
};
use crate::{board::Board, facts::Reader, table::Table};

pub struct Lists(RwLock<State>);

struct State {
    runs: Table,
    jobs: Table,
    deliveries: Table,
    hosts: Table,
    board: Board,
    reader: Reader,
}

/// Takes in one batch, or all that the lists have missed. Views see none of it until it is dropped.
pub struct Update<'a>(RwLockWriteGuard<'a, State>);

impl Default for Lists {
    fn default() -> Self {
        let (runs, jobs) = (Table::new(RunRow::COLUMNS), Table::new(JobRow::COLUMNS));
        let (deliveries, hosts) = (Table::new(DeliveryRow::COLUMNS), Table::new(HostRow::COLUMNS));
        Self(RwLock::new(State { reader: Reader::new(&runs), runs, jobs, deliveries, hosts, board: Board::default() }))
    }
}

impl Lists {
    /// The position in the change log that the lists stand for.
    pub fn seq(&self) -> u64 {
        self.read().runs.seq()
    }

    pub fn update(&self, seq: u64) -> Update<'_> {
        let mut state = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let State { runs, jobs, deliveries, hosts, .. } = &mut *state;
        [runs, jobs, deliveries, hosts].into_iter().for_each(|table| table.begin(seq));
        Update(state)
    }

    /// One look through a view.
    pub fn page<R: Row>(
        &self,
        filter: &str,
        sort: &str,
        window: Window,
        rights: Rights,
        now: Timestamp,
    ) -> Result<Page<R>, String> {
        let frame = View::new(0, Query::parse::<R>(filter, sort, rights)?, window).frame(self, now);
        let frame = frame.expect("a view's first frame is a snapshot");
        Ok(Page { items: frame.rows, total: frame.total, counts: frame.counts.unwrap_or_default(), seq: frame.seq })
    }

    pub fn run(&self, id: RunId) -> Option<RunRow> {
        let runs = &self.read().runs;
        runs.find(id).map(|record| runs.row(record, runs.position(record)))
    }

    /// None unless the run is queued.
    pub fn position(&self, run: RunId) -> Option<u32> {
        let runs = &self.read().runs;
        runs.position(runs.find(run)?)
    }

    fn read(&self) -> RwLockReadGuard<'_, State> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn table(&self, list: List) -> &Table {
        match list {
            List::Runs => &self.runs,
            List::Jobs => &self.jobs,
            List::Deliveries => &self.deliveries,
            List::Hosts => &self.hosts,
        }
    }
}

impl Update<'_> {
    pub fn job(&mut self, change: &JobChange) {
        self.0.board.change(change);
    }

    /// Makes these the only jobs.
    pub fn all_jobs(&mut self, jobs: Vec<Arc<Job>>) {
        self.0.board.replace(jobs);
    }

    /// The run's job must have been given first.
    pub fn run(&mut self, row: &RunRow) {
        let State { runs, board, reader, .. } = &mut *self.0;
        let before = reader.find(runs, row.id);
        runs.put(row);
        board.count(before, reader.find(runs, row.id));
    }

    /// The ids are distinct. Those that are not here are passed over.
    pub fn remove_runs(&mut self, ids: &[RunId]) {
        let State { runs, board, reader, .. } = &mut *self.0;
        ids.iter().for_each(|&id| board.count(reader.find(runs, id), None));
        runs.remove(ids);
    }

    /// Removes all other runs. The ids ascend.
    pub fn keep_runs(&mut self, ids: &[RunId]) {
        let others = self.0.runs.records().map(|record| record.id()).filter(|id| ids.binary_search(id).is_err());
        self.remove_runs(&others.collect::<Vec<_>>());
    }
}

impl Drop for Update<'_> {
    fn drop(&mut self) {
        let State { runs, jobs, board, reader, .. } = &mut *self.0;
        board.publish(jobs, runs, reader);
    }
}

//! A paused view: its whole order as it was, and the rows that have changed since.

use std::collections::HashSet;

use jobdeck_model::feed::Counts;

use crate::{
    line::Queued,
    matcher::Matcher,
    order::{Order, Rank},
    record::Record,
    table::Table,
};

pub struct Frozen {
    /// The position in the change log at which the order was taken.
    pub at: u64,
    /// The same state as the client names it: by the last frame that it had, which may be older.
    pub stamp: u64,
    pub ids: Vec<u64>,
    pub counts: Counts,
    pub changed: HashSet<u64>,
    queued: Queued,
}

impl Frozen {
    pub fn new(at: u64, stamp: u64, mut ranks: Vec<Rank>, order: Order, counts: Counts, queued: Queued) -> Self {
        ranks.sort_unstable();
        let ids = ranks.iter().map(|&rank| order.id_of(rank)).collect();
        Self { at, stamp, ids, counts, changed: HashSet::new(), queued }
    }

    /// A row that has not changed keeps the position that it had at the pause.
    pub fn position(&self, table: &Table, record: Record<'_>) -> Option<u32> {
        let line = table.line.as_ref()?;
        if record.seq() > self.at { line.position(record) } else { line.position_among(&self.queued, record) }
    }

    /// Notes the rows of the view that have changed, come or gone after `seen`.
    pub fn follow(&mut self, table: &Table, seen: u64, matcher: &Matcher) {
        if table.reaches(seen) {
            let changes = table
                .changes_since(seen)
                .filter(|change| matcher.matches(change.before) || matcher.matches(change.after));
            self.changed.extend(changes.map(|change| change.id));
        } else {
            let came = table.records().filter(|&record| record.seq() > self.at && matcher.matches(Some(record)));
            self.changed.extend(came.map(|record| record.id()));
            self.changed
                .extend(self.ids.iter().filter(|&&id| table.find(id).is_none_or(|record| record.seq() > self.at)));
        }
    }
}

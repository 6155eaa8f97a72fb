//! What lists must show of the history, worked out plainly from its rows and without the server's index.

use std::cmp::{Ordering, Reverse};

use jobdeck_model::{
    list::{Cell, Row, RunRow, Sort},
    run::RunId,
};
use serde::Serialize;

/// Matches one job in eighteen.
const FILTER: &str = "b-12";
/// As many as a screen holds.
const TOP_ROWS: usize = 25;
/// A scroll bar cannot be placed to the row.
const MIDDLE_ROWS: usize = 1000;

#[derive(Serialize)]
pub struct Facts {
    pub runs: u64,
    /// Each shown column, in both directions.
    pub sorted: Vec<Slice>,
    filtered: Slice,
    middle: Slice,
}

/// The runs that a list has from a position on.
#[derive(Serialize)]
pub struct Slice {
    filter: &'static str,
    pub sort: String,
    total: usize,
    offset: usize,
    pub ids: Vec<RunId>,
}

/// Sees every run once, and keeps little of it.
pub struct Witness {
    leaders: Vec<(Sort, Vec<RunRow>)>,
    matches: Vec<RunId>,
    durations: Vec<(Option<u64>, RunId)>,
}

impl Witness {
    pub fn new() -> Self {
        let shown = (0..RunRow::COLUMNS.len()).filter(|&column| RunRow::COLUMNS[column].width.is_some());
        let sorts = shown.flat_map(|column| [false, true].map(|descending| Sort { column, descending }));
        Self { leaders: sorts.map(|sort| (sort, Vec::new())).collect(), matches: Vec::new(), durations: Vec::new() }
    }

    /// Runs come by ascending number.
    pub fn see(&mut self, rows: &[RunRow]) {
        for (sort, leaders) in &mut self.leaders {
            let mut all: Vec<_> = leaders.iter().chain(rows).collect();
            all.select_nth_unstable_by(TOP_ROWS - 1, |a, b| compare(*sort, a, b));
            *leaders = all[..TOP_ROWS].iter().copied().cloned().collect();
            leaders.sort_by(|a, b| compare(*sort, a, b));
        }
        self.matches.extend(rows.iter().filter(|row| row.job.contains(FILTER)).map(|row| row.id));
        self.durations.extend(rows.iter().map(|row| (row.duration_ms, row.id)));
    }

    pub fn facts(mut self) -> Facts {
        let total = self.durations.len();
        let top = |sort, ids| Slice { filter: "", sort, total, offset: 0, ids };
        let ids = |rows: &[RunRow]| rows.iter().map(|row| row.id).collect();
        let newest_matches = self.matches.iter().rev().take(TOP_ROWS).copied().collect();
        self.durations.sort_unstable_by_key(|&entry| Reverse(entry));
        let offset = (total - MIDDLE_ROWS) / 2;
        let middle = self.durations[offset..][..MIDDLE_ROWS].iter().map(|&(_, id)| id).collect();
        Facts {
            runs: total as u64,
            sorted: self.leaders.iter().map(|(sort, rows)| top(sort.text::<RunRow>(), ids(rows))).collect(),
            filtered: Slice { filter: FILTER, total: self.matches.len(), ..top("-id".into(), newest_matches) },
            middle: Slice { offset, ..top("-duration_ms".into(), middle) },
        }
    }
}

/// Letter case decides no order among the history's texts.
fn compare(sort: Sort, a: &RunRow, b: &RunRow) -> Ordering {
    let (first, second) = (a.cell(sort.column), b.cell(sort.column));
    let ascending = (first, a.id).cmp(&(second, b.id));
    let empty_last = (first == Cell::Empty).cmp(&(second == Cell::Empty));
    empty_last.then(if sort.descending { ascending.reverse() } else { ascending })
}

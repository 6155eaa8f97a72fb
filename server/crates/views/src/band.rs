//! The part of a live view's order that is kept: its window, and a margin on each side.

use std::{collections::VecDeque, ops::Range};

use crate::{
    matcher::{Fit, Matcher},
    order::{Entry, Order},
    scan::scan,
    table::{Change, Table},
    tally::Tally,
};

/// Rows can be scrolled, or shifted by changes, this far before the table is scanned again.
const MARGIN: usize = 1000;

pub struct Band {
    pub total: usize,
    pub tally: Tally,
    /// The position of the first entry among the rows that match.
    start: usize,
    entries: VecDeque<Entry>,
}

impl Band {
    pub fn around(window: &Range<usize>, table: &Table, matcher: &Matcher, order: Order) -> Self {
        let mut found = scan(table, table.seq(), matcher, order, window.end.saturating_add(MARGIN));
        let kept = with_margin(window, found.total);
        if kept.end < found.ranks.len() {
            found.ranks.select_nth_unstable(kept.end);
        }
        let ranks = &mut found.ranks[..kept.end];
        if kept.start > 0 {
            ranks.select_nth_unstable(kept.start);
        }
        ranks[kept.start..].sort_unstable();
        let records = ranks[kept.start..].iter().filter_map(|&rank| table.find(order.id_of(rank)));
        let entries = records.map(|record| order.entry(table, record)).collect();
        Self { total: found.total, tally: found.tally, start: kept.start, entries }
    }

    pub fn apply(&mut self, change: &Change<'_>, table: &Table, matcher: &Matcher, order: Order) {
        let [comes, goes] = [(change.after, 1), (change.before, -1)].map(|(record, step)| {
            let (record, fit) = record.map(|record| (record, matcher.fit(record)))?;
            self.tally.count(record, fit, step);
            (fit == Fit::Match).then(|| order.entry(table, record))
        });
        if comes == goes {
            return;
        }
        let search =
            |entries: &VecDeque<Entry>, entry| entries.binary_search_by(|&other| order.compare(table, other, entry));
        if let Some(entry) = goes {
            match search(&self.entries, entry) {
                Ok(position) => drop(self.entries.remove(position)),
                Err(0) => self.start = self.start.saturating_sub(1),
                Err(_) => {}
            }
            self.total -= 1;
        }
        if let Some(entry) = comes {
            let (Ok(position) | Err(position)) = search(&self.entries, entry);
            if self.total == 0 {
                (self.start, self.entries) = (0, [entry].into());
            } else if self.entries.is_empty() {
                // With no neighbour to go by, its position is unknown. The next window is found by a scan.
            } else if position == 0 && self.start > 0 {
                self.start += 1;
            } else if position < self.entries.len() || self.start + position == self.total {
                self.entries.insert(position, entry);
            }
            self.total += 1;
        }
    }

    /// Moves the band after its window without a scan, if the order is the line's. A queue that is worked off
    /// drains the band at one end for as long as it lasts.
    pub fn refill(&mut self, window: &Range<usize>, table: &Table, matcher: &Matcher, order: Order) {
        let Some(line) = table.line.as_ref().filter(|line| line.column == order.0.column) else { return };
        let (Some(&first), Some(&last)) = (self.entries.front(), self.entries.back()) else { return };
        let beyond = |entry, is_later: bool, count: usize| {
            let records = line.neighbours(entry, is_later != order.0.descending).filter_map(|id| table.find(id));
            let matching = records.filter(|&record| matcher.matches(Some(record)));
            // After a jump, a scan is quicker.
            matching.map(|record| order.entry(table, record)).take(count.min(4 * MARGIN))
        };
        let (wanted, end) = (with_margin(window, self.total), self.start + self.entries.len());
        if window.end.min(self.total) > end {
            self.entries.extend(beyond(last, true, wanted.end - end));
        }
        if window.start < self.start {
            for entry in beyond(first, false, self.start - wanted.start) {
                self.entries.push_front(entry);
                self.start -= 1;
            }
        }
    }

    /// None if the window has left the band.
    pub fn ids(&mut self, window: &Range<usize>) -> Option<Vec<u64>> {
        let shown = window.start.min(self.total)..window.end.min(self.total);
        if shown.is_empty() {
            self.entries.truncate(2 * MARGIN);
            return Some(Vec::new());
        }
        if shown.start < self.start || shown.end > self.start + self.entries.len() {
            return None;
        }
        let kept = with_margin(window, self.total);
        self.entries.truncate(kept.end - self.start);
        let surplus = kept.start.saturating_sub(self.start);
        self.entries.drain(..surplus);
        self.start += surplus;
        Some(self.entries.range(shown.start - self.start..shown.end - self.start).map(|entry| entry.id).collect())
    }
}

fn with_margin(window: &Range<usize>, total: usize) -> Range<usize> {
    window.start.min(total).saturating_sub(MARGIN)..window.end.saturating_add(MARGIN).min(total)
}

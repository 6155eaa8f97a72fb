//! One pass over a whole table.

use crate::{
    matcher::{Fit, Matcher},
    order::{Order, Rank},
    record::Record,
    table::Table,
    tally::Tally,
};

pub struct Scan {
    pub total: usize,
    pub tally: Tally,
    /// In no order. They include the first `wanted` rows that match.
    pub ranks: Vec<Rank>,
}

/// Scans the table as it was at `seq`, which it must reach.
pub fn scan(table: &Table, seq: u64, matcher: &Matcher, order: Order, wanted: usize) -> Scan {
    let mut scan = Scan { total: 0, tally: Tally::new(table), ranks: Vec::new() };
    let rank_of = order.ranker(table);
    let mut too_late = Rank::MAX;
    let visit = |record: Record<'_>| {
        let fit = matcher.fit(record);
        if fit == Fit::Miss {
            return;
        }
        scan.tally.count(record, fit, 1);
        if fit == Fit::Match {
            scan.total += 1;
            let rank = rank_of(record);
            if rank < too_late {
                scan.ranks.push(rank);
                // Dropping the worse half now and then keeps a window near the top within the processor's cache.
                if scan.ranks.len() > wanted.saturating_mul(2) {
                    too_late = *scan.ranks.select_nth_unstable(wanted).1;
                    scan.ranks.truncate(wanted);
                }
            }
        }
    };
    // Most columns rise with the id, so this meets the wanted rows first.
    if order.0.descending {
        table.records_at(seq).rev().for_each(visit);
    } else {
        table.records_at(seq).for_each(visit);
    }
    scan
}

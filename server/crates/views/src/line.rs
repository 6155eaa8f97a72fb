//! The unfinished runs by `queue_order`. It tells a queued run's position, which no record could hold: one start
//! changes all of them.

use indexset::BTreeSet;
use jobdeck_model::{
    list::{Column, Kind},
    status::Status,
};

use crate::{
    order::Entry,
    record::{Layout, Place, Record},
};

type Key = (i64, u64);

pub struct Line {
    /// That of `queue_order`.
    pub column: usize,
    order: Place,
    status: Place,
    unfinished: BTreeSet<Key>,
    /// They stand before the queued ones.
    working: usize,
}

/// The queued runs at one moment.
#[derive(Default)]
pub struct Queued(Vec<Key>);

impl Line {
    /// None for a list without positions.
    pub fn of(columns: &[Column], layout: &Layout) -> Option<Self> {
        let column = columns.iter().position(|column| column.kind == Kind::Position)? - 1;
        let status = layout.places[columns.iter().position(|column| column.kind == Kind::Status)?];
        Some(Self { column, order: layout.places[column], status, unfinished: BTreeSet::new(), working: 0 })
    }

    pub fn change(&mut self, before: Option<Record<'_>>, after: Option<Record<'_>>) {
        let [goes, comes] = [before, after].map(|record| {
            let record = record.filter(|&record| !self.status(record).has_ended())?;
            Some((self.key(record), usize::from(self.status(record).is_working())))
        });
        if goes == comes {
            return;
        }
        if let Some((key, working)) = goes {
            self.unfinished.remove(&key);
            self.working -= working;
        }
        if let Some((key, working)) = comes {
            self.unfinished.insert(key);
            self.working += working;
        }
    }

    pub fn position(&self, record: Record<'_>) -> Option<u32> {
        self.is_queued(record).then(|| (self.unfinished.rank(&self.key(record)) - self.working + 1) as u32)
    }

    /// Ids, from the nearest on. Ended runs sort after all others, so no row is left out between these.
    pub fn neighbours(&self, of: Entry, ascending: bool) -> impl Iterator<Item = u64> {
        let key = of.cell.map(|cell| (cell, of.id)).filter(|key| self.unfinished.contains(key));
        let step = move |rank: &usize| if ascending { Some(rank + 1) } else { rank.checked_sub(1) };
        let ranks = std::iter::successors(key.map(|key| self.unfinished.rank(&key)), step).skip(1);
        ranks
            .take_while(|&rank| rank < self.unfinished.len())
            .filter_map(|rank| Some(self.unfinished.get_index(rank)?.1))
    }

    pub fn queued_among<'a>(&self, records: impl Iterator<Item = Record<'a>>) -> Queued {
        let mut keys: Vec<Key> = records.filter(|&it| self.is_queued(it)).map(|record| self.key(record)).collect();
        keys.sort_unstable();
        Queued(keys)
    }

    pub fn position_among(&self, queued: &Queued, record: Record<'_>) -> Option<u32> {
        queued.0.binary_search(&self.key(record)).ok().map(|rank| rank as u32 + 1)
    }

    fn key(&self, record: Record<'_>) -> Key {
        (record.number(self.order).unwrap_or(0), record.id())
    }

    fn status(&self, record: Record<'_>) -> Status {
        Status::ALL[record.number(self.status).unwrap_or(0) as usize]
    }

    fn is_queued(&self, record: Record<'_>) -> bool {
        self.status(record) == Status::Queued
    }
}

//! One list's rows by ascending id, and a journal of what recent changes replaced.

use std::collections::VecDeque;

use jobdeck_model::list::{Cell, Column, Kind, Row};

use crate::{
    dictionary::Dictionary,
    record::{self, Place, Record},
};

/// Some seconds of the heaviest load. A view that falls further behind scans the table again.
const JOURNAL_LENGTH: usize = 16_384;

pub struct Table {
    pub columns: &'static [Column],
    pub places: Vec<Place>,
    /// By column; empty unless it holds text.
    pub dictionaries: Vec<Dictionary>,
    record_size: usize,
    records: Vec<u8>,
    seq: u64,
    journal: VecDeque<Replaced>,
    /// The journal holds every change after this sequence number.
    journal_start: u64,
}

struct Replaced {
    seq: u64,
    id: u64,
    record: Option<Box<[u8]>>,
}

/// A row then and now. A side is None if the row did not exist.
pub struct Change<'a> {
    pub id: u64,
    pub before: Option<Record<'a>>,
    pub after: Option<Record<'a>>,
}

impl Table {
    pub fn new(columns: &'static [Column]) -> Self {
        let (places, record_size) = record::layout(columns.iter().map(|column| column.kind));
        let dictionaries = columns.iter().map(|_| Dictionary::default()).collect();
        let (records, journal) = Default::default();
        Self { columns, places, dictionaries, record_size, records, seq: 0, journal, journal_start: 0 }
    }

    pub fn seq(&self) -> u64 {
        self.seq
    }

    /// The changes that follow belong to `seq`.
    pub fn begin(&mut self, seq: u64) {
        self.seq = seq;
    }

    pub fn put<R: Row>(&mut self, row: &R) {
        let found = self.position(row.id());
        self.remember(row.id(), found.ok());
        let (Ok(position) | Err(position)) = found;
        let start = position * self.record_size;
        if found.is_err() {
            self.records.splice(start..start, std::iter::repeat_n(0, self.record_size));
        }
        let bytes = &mut self.records[start..start + self.record_size];
        record::write_seq(bytes, self.seq);
        for (column, (&place, dictionary)) in self.places.iter().zip(&mut self.dictionaries).enumerate() {
            match row.cell(column) {
                Cell::Empty => record::write_number(bytes, place, None),
                Cell::Number(number) => record::write_number(bytes, place, Some(number)),
                Cell::Text(text) => record::write_number(bytes, place, Some(dictionary.number(text).into())),
                Cell::Uuid(uuid) => record::write_uuid(bytes, place, uuid),
            }
        }
    }

    pub fn remove(&mut self, id: u64) {
        if let Ok(position) = self.position(id) {
            self.remember(id, Some(position));
            self.records.drain(position * self.record_size..(position + 1) * self.record_size);
        }
    }

    pub fn find(&self, id: u64) -> Option<Record<'_>> {
        self.position(id).ok().map(|position| self.record(position))
    }

    pub fn row<R: Row>(&self, record: Record<'_>) -> R {
        let mut columns = 0..;
        R::from_cells(|| {
            let column = columns.next().unwrap_or_default();
            match (record.number(self.places[column]), self.columns[column].kind) {
                (None, _) => Cell::Empty,
                (Some(number), Kind::Text) => Cell::Text(self.dictionaries[column].text(number)),
                (Some(_), Kind::Uuid) => Cell::Uuid(record.uuid(self.places[column])),
                (Some(number), _) => Cell::Number(number),
            }
        })
    }

    pub fn records(&self) -> impl DoubleEndedIterator<Item = Record<'_>> {
        self.records.chunks_exact(self.record_size).map(Record)
    }

    /// Whether `changes_since` can look back as far as `seq`.
    pub fn reaches(&self, seq: u64) -> bool {
        (self.journal_start..=self.seq).contains(&seq)
    }

    /// One change for each row that differs from what it was at `seq`, however often it has changed.
    pub fn changes_since(&self, seq: u64) -> impl Iterator<Item = Change<'_>> {
        let later = self.journal.range(self.journal.partition_point(|entry| entry.seq <= seq)..);
        later.filter_map(move |entry| {
            let before = entry.record.as_deref().map(Record);
            let is_first = before.is_none_or(|record| record.seq() <= seq);
            is_first.then(|| Change { id: entry.id, before, after: self.find(entry.id) })
        })
    }

    fn remember(&mut self, id: u64, position: Option<usize>) {
        if self.journal.len() == JOURNAL_LENGTH {
            self.journal_start = self.journal.pop_front().map_or(0, |oldest| oldest.seq);
        }
        let record = position.map(|position| self.record(position).0.into());
        self.journal.push_back(Replaced { seq: self.seq, id, record });
    }

    fn record(&self, position: usize) -> Record<'_> {
        Record(&self.records[position * self.record_size..][..self.record_size])
    }

    /// As `binary_search` gives it.
    fn position(&self, id: u64) -> Result<usize, usize> {
        let count = self.records.len() / self.record_size;
        let newest = count.checked_sub(1).map(|last| self.record(last).id());
        let Some(distance) = newest.and_then(|newest| newest.checked_sub(id)) else { return Err(count) };
        // Ids are distinct, so the row is no further from the end than this. Without gaps it is exactly there.
        let (mut low, mut high) = ((count - 1).saturating_sub(distance as usize), count - 1);
        while self.record(low).id() < id {
            let middle = (low + high).div_ceil(2);
            if self.record(middle).id() <= id {
                low = middle;
            } else if middle == low + 1 {
                return Err(middle);
            } else {
                high = middle;
            }
        }
        if self.record(low).id() == id { Ok(low) } else { Err(low) }
    }
}

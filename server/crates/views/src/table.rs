//! One list's rows, and a journal of what recent changes replaced.

use std::collections::VecDeque;

use jobdeck_model::list::{Cell, Column, Kind, Row};

use crate::{
    dictionary::Dictionary,
    line::Line,
    record::{Layout, Packed, Place, Record},
    shelf::Shelf,
};

/// Some seconds of the heaviest load. A view that falls further behind scans the table again.
const JOURNAL_LENGTH: usize = 16_384;

pub struct Table {
    pub columns: &'static [Column],
    /// By column; empty unless it holds text. A record holds its texts until it leaves the journal.
    pub dictionaries: Vec<Dictionary>,
    pub line: Option<Line>,
    layout: Layout,
    shelf: Shelf,
    seq: u64,
    journal: VecDeque<Replaced>,
    /// The journal holds every change after this sequence number.
    journal_start: u64,
}

struct Replaced {
    seq: u64,
    id: u64,
    record: Option<Packed>,
}

/// A row then and now. A side is None if the row did not exist.
pub struct Change<'a> {
    pub id: u64,
    pub before: Option<Record<'a>>,
    pub after: Option<Record<'a>>,
}

impl Table {
    pub fn new(columns: &'static [Column]) -> Self {
        let layout = Layout::new(columns);
        let dictionaries = columns.iter().map(|_| Dictionary::default()).collect();
        let (line, shelf) = (Line::of(columns, &layout), Shelf::new(&layout));
        Self { columns, dictionaries, line, layout, shelf, seq: 0, journal: VecDeque::new(), journal_start: 0 }
    }

    pub fn seq(&self) -> u64 {
        self.seq
    }

    /// The changes that follow belong to `seq`.
    pub fn begin(&mut self, seq: u64) {
        self.seq = seq;
    }

    pub fn place(&self, column: usize) -> Place {
        self.layout.places[column]
    }

    pub fn put<R: Row>(&mut self, row: &R) {
        let mut packed = self.layout.blank(self.seq);
        for (column, (&place, dictionary)) in self.layout.places.iter().zip(&mut self.dictionaries).enumerate() {
            match row.cell(column) {
                Cell::Empty => {}
                Cell::Number(number) => packed.write_number(place, number),
                Cell::Text(text) => packed.write_number(place, dictionary.hold(text)),
                Cell::Uuid(uuid) => packed.write_uuid(place, uuid),
            }
        }
        self.remember(row.id(), Some(packed.record()));
        self.shelf.put(packed.record());
    }

    pub fn remove(&mut self, ids: &[u64]) {
        let mut present: Vec<u64> = ids.iter().copied().filter(|&id| self.find(id).is_some()).collect();
        present.sort_unstable();
        present.dedup();
        present.iter().for_each(|&id| self.remember(id, None));
        self.shelf.remove(&present);
    }

    pub fn find(&self, id: u64) -> Option<Record<'_>> {
        self.shelf.find(id)
    }

    /// As the line is now.
    pub fn position(&self, record: Record<'_>) -> Option<u32> {
        self.line.as_ref()?.position(record)
    }

    pub fn row<R: Row>(&self, record: Record<'_>, position: Option<u32>) -> R {
        let mut columns = 0..;
        R::from_cells(|| {
            let column = columns.next().unwrap_or_default();
            match (record.number(self.place(column)), self.columns[column].kind) {
                (_, Kind::Position) => position.map_or(Cell::Empty, |position| Cell::Number(position.into())),
                (None, _) => Cell::Empty,
                (Some(number), Kind::Text) => Cell::Text(self.dictionaries[column].text(number)),
                (Some(_), Kind::Uuid) => Cell::Uuid(record.uuid(self.place(column))),
                (Some(number), _) => Cell::Number(number),
            }
        })
    }

    /// By ascending id.
    pub fn records(&self) -> impl DoubleEndedIterator<Item = Record<'_>> {
        self.shelf.records_near(0)
    }

    pub fn records_from(&self, first: u64) -> impl Iterator<Item = Record<'_>> {
        self.shelf.records_near(first).skip_while(move |record| record.id() < first)
    }

    /// The records as they were at `seq`, which the journal must reach, roughly by ascending id.
    pub fn records_at(&self, seq: u64) -> impl DoubleEndedIterator<Item = Record<'_>> {
        let unchanged = self.records().filter(move |record| record.seq() <= seq);
        unchanged.chain(self.changes_since(seq).filter_map(|change| change.before))
    }

    /// Whether `changes_since` can look back as far as `seq`.
    pub fn reaches(&self, seq: u64) -> bool {
        (self.journal_start..=self.seq).contains(&seq)
    }

    /// One change for each row that differs from what it was at `seq`, however often it has changed.
    pub fn changes_since(&self, seq: u64) -> impl DoubleEndedIterator<Item = Change<'_>> {
        let later = self.journal.range(self.journal.partition_point(|entry| entry.seq <= seq)..);
        later.filter_map(move |entry| {
            let before = entry.record.as_ref().map(Packed::record);
            let is_first = before.is_none_or(|record| record.seq() <= seq);
            is_first.then(|| Change { id: entry.id, before, after: self.find(entry.id) })
        })
    }

    /// Call it before the shelf changes.
    fn remember(&mut self, id: u64, after: Option<Record<'_>>) {
        if self.journal.len() == JOURNAL_LENGTH {
            self.forget_oldest();
        }
        let before = self.shelf.find(id);
        self.line.iter_mut().for_each(|line| line.change(before, after));
        self.journal.push_back(Replaced { seq: self.seq, id, record: before.map(Record::packed) });
    }

    fn forget_oldest(&mut self) {
        let Some(oldest) = self.journal.pop_front() else { return };
        self.journal_start = oldest.seq;
        let Some(record) = oldest.record.as_ref().map(Packed::record) else { return };
        for column in (0..self.columns.len()).filter(|&column| self.columns[column].kind == Kind::Text) {
            record.number(self.place(column)).into_iter().for_each(|number| self.dictionaries[column].release(number));
        }
    }
}

//! Encodes one table's changes or edits, once for each group of shares that gets them.

use std::{collections::HashMap, mem, sync::Arc};

use jobdeck_pack::Spool;

use super::{
    cargo::Load,
    places::Places,
    shares::{EVERYONE, Locator},
};
use crate::{
    Result,
    capture::{Action, Edit, Edits},
    connectors::BATCH_BYTES,
    data::{Batch, Row},
    packs::content::{Block, Kind},
    stream::Change,
};

/// The most that may wait, in all groups together, for its block to fill.
const WAITING_BYTES: usize = 8 << 20;

pub struct Loader {
    pub load: Load,
    /// The source's rows, or the keys that stay, of all shares and of none.
    pub read: u64,
    pub kept: Option<u64>,
    spool: Arc<Spool>,
    locator: Option<Locator>,
    /// Only where a row can change its place unseen.
    places: Option<Places>,
    waiting: HashMap<(usize, Kind), Batch>,
    waiting_bytes: usize,
}

impl Loader {
    pub fn new(load: Load, spool: Arc<Spool>, places: Option<Places>) -> Self {
        let columns = &load.shares.columns;
        let locator = (!columns.is_empty()).then(|| Locator::new(&load.table.schema, columns));
        Self { load, read: 0, kept: None, spool, locator, places, waiting: HashMap::new(), waiting_bytes: 0 }
    }

    pub fn change(&mut self, change: Change) -> Result<()> {
        match change {
            Change::Insert(rows) | Change::Upsert(rows) => self.rows(&rows),
            Change::Retain => {
                self.kept = Some(0);
                self.put(EVERYONE, Kind::Retain, &Batch::default())
            }
            Change::Keep(keys) => self.keep(&keys),
            Change::Delete { columns, values } => {
                self.load.lots[EVERYONE].put(&self.spool, &Block::deletes(self.load.table.number, &columns, &values))
            }
            // Whether a whole table replaces the rows is for the applier to say.
            Change::Truncate | Change::Table(_) | Change::Commit(_) => Ok(()),
        }
    }

    pub fn edits(&mut self, edits: Edits) -> Result<()> {
        let sorted = if self.locator.is_some() { self.sorted(&edits)? } else { HashMap::from([(EVERYONE, edits)]) };
        sorted.into_iter().try_for_each(|(group, edits)| {
            self.load.lots[group].rows += edits.len() as u64;
            self.load.lots[group].put(&self.spool, &Block::edits(self.load.table.number, &edits))
        })
    }

    pub fn flush(&mut self) -> Result<()> {
        self.waiting_bytes = 0;
        mem::take(&mut self.waiting).into_iter().try_for_each(|((group, kind), rows)| self.put(group, kind, &rows))
    }

    /// A snapshot may have brought a row before its own pack does, so one with a key is never just inserted.
    fn rows(&mut self, rows: &Batch) -> Result<()> {
        self.read += rows.len() as u64;
        let kind = if self.load.table.schema.key.is_empty() { Kind::Insert } else { Kind::Upsert };
        if self.locator.is_none() {
            return self.put(EVERYONE, kind, rows);
        }
        for row in rows.rows() {
            self.group(row).map_or(Ok(()), |group| self.add(group, kind, row))?;
            for group in self.former_groups(row)? {
                self.add(group, Kind::Delete, Row(self.key(row).bytes()))?;
            }
        }
        self.places.iter().try_for_each(Places::save)
    }

    fn keep(&mut self, keys: &Batch) -> Result<()> {
        *self.kept.get_or_insert(0) += keys.len() as u64;
        if self.locator.is_none() {
            return self.put(EVERYONE, Kind::Keep, keys);
        }
        let (schema, shares) = (&self.load.table.schema, self.load.shares.clone());
        let parts = shares.columns.iter().filter_map(|column| schema.key.iter().position(|part| part == column));
        let mut by_key = Locator::new(&schema.select(&schema.key), &Vec::from_iter(parts));
        for key in keys.rows() {
            let places = self.places.as_ref().map_or_else(|| Ok(vec![by_key.place(key)]), |places| places.of(key.0))?;
            places
                .into_iter()
                .filter_map(|place| shares.group(place))
                .try_for_each(|it| self.add(it, Kind::Keep, key))?;
        }
        Ok(())
    }

    /// A row that changes its group is deleted from the one, and inserted into the other.
    fn sorted(&mut self, edits: &Edits) -> Result<HashMap<usize, Edits>> {
        let mut sorted = HashMap::<usize, Edits>::new();
        for (number, edit) in edits.numbers().zip(edits.iter()) {
            let mut push = |group: Option<usize>, action| {
                group
                    .into_iter()
                    .for_each(|group| sorted.entry(group).or_default().push(number, Edit { action, ..edit }));
            };
            match edit.action {
                Action::Truncate => push(Some(EVERYONE), edit.action),
                Action::Delete(old) => push(self.group(old), edit.action),
                Action::Insert(new) => {
                    // Where deletes are ignored, a row that was replaced has left no other trace.
                    for group in self.former_groups(new)? {
                        let key = self.key_alone(new);
                        let action = Action::Delete(Row(key.bytes()));
                        sorted.entry(group).or_default().push(number, Edit { action, ..edit });
                    }
                    self.group(new).into_iter().for_each(|group| sorted.entry(group).or_default().push(number, edit));
                }
                Action::Update { old, new, .. } => {
                    let to = self.group(new);
                    match old.map(|old| (self.group(old), old)).filter(|(from, _)| *from != to) {
                        Some((from, old)) => {
                            push(from, Action::Delete(old));
                            push(to, Action::Insert(new));
                        }
                        None => push(to, edit.action),
                    }
                    self.former_groups(new)?;
                }
            }
        }
        self.places.iter().try_for_each(Places::save).map(|()| sorted)
    }

    fn group(&mut self, row: Row<'_>) -> Option<usize> {
        self.load.shares.group(self.locator.as_mut()?.place(row))
    }

    /// It also records the row's present place.
    fn former_groups(&mut self, row: Row<'_>) -> Result<Vec<usize>> {
        let Some((places, locator)) = self.places.as_ref().zip(self.locator.as_mut()) else { return Ok(Vec::new()) };
        let place = locator.place(row);
        let others = places.note(self.key(row).bytes(), place)?;
        Ok(others.into_iter().filter_map(|place| self.load.shares.group(place)).collect())
    }

    fn key(&self, row: Row<'_>) -> Batch {
        row_of(self.load.table.schema.key.iter().map(|&part| row.cells().nth(part).flatten()))
    }

    /// The row with NULL in all other columns.
    fn key_alone(&self, row: Row<'_>) -> Batch {
        let key = &self.load.table.schema.key;
        row_of(row.cells().enumerate().map(|(at, cell)| cell.filter(|_| key.contains(&at))))
    }

    fn add(&mut self, group: usize, kind: Kind, row: Row<'_>) -> Result<()> {
        let rows = self.waiting.entry((group, kind)).or_default();
        rows.push_row(row);
        self.waiting_bytes += row.0.len();
        if rows.bytes().len() >= BATCH_BYTES {
            let rows = self.waiting.remove(&(group, kind)).unwrap_or_default();
            self.waiting_bytes -= rows.bytes().len();
            self.put(group, kind, &rows)?;
        }
        if self.waiting_bytes >= WAITING_BYTES { self.flush() } else { Ok(()) }
    }

    fn put(&mut self, group: usize, kind: Kind, rows: &Batch) -> Result<()> {
        let (table, lot) = (&self.load.table, &mut self.load.lots[group]);
        if matches!(kind, Kind::Insert | Kind::Upsert) {
            lot.rows += rows.len() as u64;
        }
        let block = match kind {
            Kind::Delete => Block::deletes(table.number, &table.schema.key, rows),
            _ => Block::rows(table.number, kind, rows),
        };
        lot.put(&self.spool, &block)
    }
}

fn row_of<'a>(cells: impl Iterator<Item = Option<&'a [u8]>>) -> Batch {
    let (cells, mut row) = (Vec::from_iter(cells), Batch::default());
    row.begin_row(cells.len());
    cells.into_iter().for_each(|cell| row.push_cell(cell));
    row
}

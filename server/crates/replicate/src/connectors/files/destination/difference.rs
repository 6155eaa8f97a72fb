//! Works out what a transaction does to each stored row, by sorting the keys of both sides together.

use std::collections::HashSet;

use jobdeck_model::replication::RowCounts;

use super::{
    span::{leading_key, widen},
    spill::{Sorted, Sorter},
};
use crate::{
    Result,
    connectors::files::{Folder, Piece, manifest::Part},
    data::{Batch, Fingerprint, Row},
    stream::{Scope, Target},
};

/// A stored row's place is its part's number above these bits, and its own within them.
pub const ROW_BITS: u32 = 36;
const PLACE_BITS: u32 = 60;
/// The place of rows that are added, after all stored ones.
const NEW: u64 = u64::MAX;
/// In an action, it stands where otherwise a waiting row's offset does.
pub const REMOVE: u64 = u64::MAX;

// Who has a key, in the order in which they are met.
const WRITTEN: u64 = 0;
const WAITING: u64 = 1;
const KEPT: u64 = 2;
const STORED: u64 = 3;
const STORED_TO_MARK: u64 = 4;
const STORED_MARKED: u64 = 5;

/// All cells are in the order of the target's columns.
pub struct Difference<'a> {
    target: &'a Target,
    /// A key's hash in two halves, who has it and where, and the row's hash.
    keys: Sorter<4>,
    key: Fingerprint,
    row: Fingerprint,
    /// The columns that deletes go by, and the hashes of their values.
    deletes: Vec<(Vec<usize>, Fingerprint, HashSet<u128>)>,
    /// Stored rows go unless their key comes.
    pub removes_others: bool,
    has_keys: bool,
    has_waiting_rows: bool,
    span: Option<(i64, i64)>,
    actions: Sorter<2>,
    outcome: Tally,
}

#[derive(Default)]
pub struct Tally {
    pub counts: RowCounts,
    /// The numbers of the parts that have an action.
    pub affected: HashSet<usize>,
}

pub enum Verdict {
    /// Each action is a place, and the row that goes there or `REMOVE`.
    Apply(Sorted<2>, Tally),
    /// The key with this hash would be there twice. If its row waits, this is its offset.
    Twice(u128, Option<u64>),
}

impl<'a> Difference<'a> {
    pub fn new(target: &'a Target) -> Self {
        Self {
            target,
            keys: Sorter::default(),
            key: Fingerprint::of_key(&target.schema, &target.schema.key),
            row: Fingerprint::of_row(&target.schema),
            deletes: Vec::new(),
            removes_others: false,
            has_keys: false,
            has_waiting_rows: false,
            span: None,
            actions: Sorter::default(),
            outcome: Tally::default(),
        }
    }

    /// A row that has been written as a new one, or else waits at this offset.
    pub fn arrive(&mut self, cells: &[Option<&[u8]>], offset: Option<u64>) -> Result<()> {
        if self.target.schema.key.is_empty() {
            return Ok(());
        }
        (self.has_keys, self.has_waiting_rows) = (true, self.has_waiting_rows || offset.is_some());
        leading_key(&self.target.schema, cells).into_iter().for_each(|number| widen(&mut self.span, number));
        let digest = offset.map_or(0, |_| self.row.hash(cells));
        self.note(cells, if offset.is_some() { WAITING } else { WRITTEN }, offset.unwrap_or(0), digest)
    }

    pub fn keep(&mut self, keys: &Batch) -> Result<()> {
        let (schema, mut cells) = (&self.target.schema, vec![None; self.target.schema.columns.len()]);
        keys.rows().try_for_each(|row| {
            scatter(row, &schema.key, &mut cells);
            self.note(&cells, KEPT, 0, 0)
        })
    }

    pub fn delete(&mut self, columns: Vec<usize>, values: &Batch) {
        let at = self.deletes.iter().position(|(known, ..)| *known == columns).unwrap_or_else(|| {
            self.deletes.push((columns.clone(), Fingerprint::of_key(&self.target.schema, &columns), HashSet::new()));
            self.deletes.len() - 1
        });
        let ((_, fingerprint, hashes), mut cells) =
            (&mut self.deletes[at], vec![None; self.target.schema.columns.len()]);
        for row in values.rows() {
            scatter(row, &columns, &mut cells);
            hashes.insert(fingerprint.hash(&cells));
        }
    }

    /// Reads as little of the part as will tell what becomes of its rows.
    pub fn compare(&mut self, folder: &Folder, number: usize, part: &Part, piece: &Piece) -> Result<()> {
        let Target { schema, soft_delete, scope, .. } = self.target;
        let is_apart = self.span.zip(part.span).is_some_and(|(new, old)| new.1 < old.0 || old.1 < new.0);
        if !self.removes_others && self.deletes.is_empty() && (!self.has_keys || is_apart) {
            return Ok(());
        }
        let is_needed = |at: &usize| {
            self.has_waiting_rows
                || schema.key.contains(at)
                || soft_delete.is_some_and(|(column, _)| column == *at)
                || scope.iter().any(|scope| scope.columns.contains(at))
                || self.deletes.iter().any(|(columns, ..)| columns.contains(at))
        };
        let needed: Vec<usize> = (0..schema.columns.len()).filter(is_needed).collect();
        let mut places = (number as u64) << ROW_BITS..;
        folder.each_batch(piece, &schema.select(&needed), &mut |batch| {
            let mut cells = vec![None; schema.columns.len()];
            batch.rows().zip(&mut places).try_for_each(|(row, place)| {
                scatter(row, &needed, &mut cells);
                self.meet(&cells, place)
            })
        })
    }

    pub fn verdict(mut self) -> Result<Verdict> {
        let mut keys = std::mem::take(&mut self.keys).sorted()?;
        while let Some(first) = keys.next_if(|_| true)? {
            let (hash, mut next) = (u128::from(first[0]) << 64 | u128::from(first[1]), Some(first));
            let (mut is_written, mut waiting, mut is_kept, mut is_stored) = (false, None, false, false);
            while let Some([.., held, digest]) = next {
                let (who, place) = (held >> PLACE_BITS, held & ((1 << PLACE_BITS) - 1));
                match (who, waiting) {
                    (KEPT, _) => is_kept = true,
                    _ if is_written => return Ok(Verdict::Twice(hash, None)),
                    (WAITING, Some(_)) => return Ok(Verdict::Twice(hash, Some(place))),
                    (WAITING, None) => waiting = Some((place, digest)),
                    (WRITTEN, _) => is_written = true,
                    (_, Some((offset, new))) if new != digest => self.act(place, offset)?,
                    (STORED, None) if self.removes_others && !is_kept => self.act(place, REMOVE)?,
                    (STORED_TO_MARK, None) => self.act(place, REMOVE)?,
                    _ => {}
                }
                is_stored |= who >= STORED;
                next = keys.next_if(|record| record[..2] == first[..2])?;
            }
            if let Some((offset, _)) = waiting.filter(|_| !is_stored) {
                self.act(NEW, offset)?;
            }
        }
        Ok(Verdict::Apply(self.actions.sorted()?, self.outcome))
    }

    fn meet(&mut self, cells: &[Option<&[u8]>], place: u64) -> Result<()> {
        let Target { schema, soft_delete, scope, .. } = self.target;
        if scope.iter().flat_map(Scope::cells).any(|(column, cell)| cells[column] != cell) {
            return Ok(());
        }
        let is_marked = soft_delete.is_some_and(|(column, _)| cells[column].is_some());
        let is_deleted =
            self.deletes.iter_mut().any(|(_, fingerprint, hashes)| hashes.contains(&fingerprint.hash(cells)));
        if schema.key.is_empty() || (is_deleted && soft_delete.is_none()) {
            return if !is_marked && (is_deleted || self.removes_others) { self.act(place, REMOVE) } else { Ok(()) };
        }
        let who = match (is_marked, is_deleted) {
            (true, _) => STORED_MARKED,
            (false, true) => STORED_TO_MARK,
            (false, false) => STORED,
        };
        let digest = if self.has_waiting_rows { self.row.hash(cells) } else { 0 };
        self.note(cells, who, place, digest)
    }

    fn note(&mut self, cells: &[Option<&[u8]>], who: u64, place: u64, digest: u128) -> Result<()> {
        let key = self.key.hash(cells);
        self.keys.push([(key >> 64) as u64, key as u64, who << PLACE_BITS | place, digest as u64])
    }

    fn act(&mut self, place: u64, action: u64) -> Result<()> {
        let Tally { counts, affected } = &mut self.outcome;
        *match (place, action) {
            (NEW, _) => &mut counts.inserted,
            (_, REMOVE) => &mut counts.deleted,
            _ => &mut counts.updated,
        } += 1;
        affected.extend((place != NEW).then_some((place >> ROW_BITS) as usize));
        self.actions.push([place, action])
    }
}

/// Puts a row's cells at these positions.
#[inline]
pub fn scatter<'a>(row: Row<'a>, positions: &[usize], cells: &mut [Option<&'a [u8]>]) {
    row.cells().zip(positions).for_each(|(cell, &position)| cells[position] = cell);
}

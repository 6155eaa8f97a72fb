//! What a run of changes to one table comes to.

use std::{borrow::Cow, collections::HashMap};

use xxhash_rust::xxh3::xxh3_128;

use crate::{
    capture::{Action, Edit},
    data::{Batch, Fingerprint, Row, Schema},
    stream::Target,
};

pub enum Net<'a> {
    Keyed(Keyed<'a>),
    Keyless(Keyless<'a>),
}

pub struct Keyed<'a> {
    pub fates: Vec<Fate<'a>>,
    by_key: HashMap<u128, usize>,
    fingerprint: Fingerprint,
    cells: Vec<Option<&'a [u8]>>,
    deletes_softly: bool,
}

/// What becomes of one key.
pub struct Fate<'a> {
    row: Cow<'a, [u8]>,
    pub unchanged: Cow<'a, [u16]>,
    pub kind: Kind,
    /// When it was deleted softly.
    pub marked_at: Option<i64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Written,
    Removed,
    /// Only its mark is new.
    Kept,
}

#[derive(Default)]
pub struct Keyless<'a> {
    added: Vec<Row<'a>>,
    /// By a hash of their bytes, with how many of each.
    removed: HashMap<u128, (Row<'a>, usize)>,
}

/// Whether the change cannot be part of a net effect: a truncate, or a new key for values that only the old row has.
pub fn stands_alone(target: &Target, action: Action<'_>) -> bool {
    match action {
        Action::Update { unchanged, .. } => !unchanged.is_empty() && moves(&target.schema, action),
        _ => action == Action::Truncate,
    }
}

pub fn moves(schema: &Schema, action: Action<'_>) -> bool {
    matches!(action, Action::Update { old: Some(old), new, .. }
        if schema.key.iter().any(|&part| old.cells().nth(part) != new.cells().nth(part)))
}

impl<'a> Net<'a> {
    pub fn new(Target { schema, soft_delete, .. }: &Target) -> Self {
        if schema.key.is_empty() {
            return Self::Keyless(Keyless::default());
        }
        Self::Keyed(Keyed {
            fates: Vec::new(),
            by_key: HashMap::new(),
            fingerprint: Fingerprint::of_key(schema, &schema.key),
            cells: Vec::new(),
            deletes_softly: soft_delete.is_some(),
        })
    }

    pub fn add(&mut self, edit: Edit<'a>) {
        let (old, new, unchanged) = edit.action.parts();
        match self {
            Self::Keyed(net) => match (old, new) {
                (Some(old), None) if net.deletes_softly => net.mark(old, edit.time),
                _ => {
                    let [old_key, new_key] = [old, new].map(|row| row.map(|row| net.key(row)));
                    if let Some((old, key)) = old.zip(old_key).filter(|_| old_key != new_key) {
                        net.set(key, Fate::of(old, Kind::Removed));
                    }
                    new.zip(new_key).into_iter().for_each(|(new, key)| net.write(key, new, unchanged));
                }
            },
            Self::Keyless(net) => {
                old.into_iter().for_each(|old| net.removed.entry(xxh3_128(old.0)).or_insert((old, 0)).1 += 1);
                net.added.extend(new);
            }
        }
    }
}

impl<'a> Keyed<'a> {
    fn key(&mut self, row: Row<'a>) -> u128 {
        self.cells.clear();
        self.cells.extend(row.cells());
        self.fingerprint.hash(&self.cells)
    }

    fn set(&mut self, key: u128, fate: Fate<'a>) {
        match *self.by_key.entry(key).or_insert(self.fates.len()) {
            position if position == self.fates.len() => self.fates.push(fate),
            position => self.fates[position] = fate,
        }
    }

    fn mark(&mut self, old: Row<'a>, time: i64) {
        let key = self.key(old);
        match self.by_key.get(&key) {
            Some(&position) => self.fates[position].marked_at = Some(time),
            None => self.set(key, Fate { marked_at: Some(time), ..Fate::of(old, Kind::Kept) }),
        }
    }

    fn write(&mut self, key: u128, new: Row<'a>, unchanged: &'a [u16]) {
        let mut fate = Fate { unchanged: unchanged.into(), ..Fate::of(new, Kind::Written) };
        if !unchanged.is_empty()
            && let Some(earlier) = self.by_key.get(&key).map(|&position| &self.fates[position])
            && earlier.kind == Kind::Written
        {
            let mut filled = Batch::default();
            filled.begin_row(new.cells().count());
            for ((cell, before), column) in new.cells().zip(earlier.row().cells()).zip(0..) {
                filled.push_cell(if unchanged.contains(&column) { before } else { cell });
            }
            fate.row = filled.into_bytes().into();
            fate.unchanged.to_mut().retain(|column| earlier.unchanged.contains(column));
        }
        self.set(key, fate);
    }
}

impl<'a> Fate<'a> {
    fn of(row: Row<'a>, kind: Kind) -> Self {
        Self { row: row.0.into(), unchanged: Cow::default(), kind, marked_at: None }
    }

    pub fn row(&self) -> Row<'_> {
        Row(&self.row)
    }
}

impl<'a> Keyless<'a> {
    /// The rows to remove, with how many of each, and those to add. One that is both is neither.
    pub fn balance(&self) -> (Vec<(Row<'a>, usize)>, Vec<Row<'a>>) {
        let mut removed = self.removed.clone();
        let mut is_taken_back = |row: &Row<'_>| {
            let entry = (!removed.is_empty()).then(|| removed.get_mut(&xxh3_128(row.0))).flatten();
            entry.filter(|(_, count)| *count > 0).map(|(_, count)| *count -= 1).is_some()
        };
        let added = self.added.iter().filter(|row| !is_taken_back(row)).copied().collect();
        (removed.into_values().filter(|(_, count)| *count > 0).collect(), added)
    }
}

//! Captured changes on their way to a destination, in the order in which the source made them.

use crate::{
    Result,
    data::{Batch, Row},
    stream::ClaimUpdate,
};

/// Every row has all of its table's cells. In an `old` one only the key's count, and the others may be NULL; where the
/// table has no key, all count, and it stands for one of the rows that equal it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action<'a> {
    Insert(Row<'a>),
    Update {
        /// May be left out if the table has a key, and that stays the same.
        old: Option<Row<'a>>,
        new: Row<'a>,
        /// The columns, in rising order, that keep a value which the source has not sent. They are NULL in `new`. There
        /// are none in a key, and none in a table without one.
        unchanged: &'a [u16],
    },
    Delete(Row<'a>),
    Truncate,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edit<'a> {
    /// As `Receiver::at` was told.
    pub sequence: u64,
    pub time: i64,
    pub action: Action<'a>,
}

/// Some of one table's changes.
#[derive(Clone, Debug, Default)]
pub struct Edits {
    /// Each change's old row and then its new one, as far as it has them.
    pub(super) rows: Batch,
    heads: Vec<Head>,
    unchanged: Vec<u16>,
}

#[derive(Clone, Copy, Debug)]
struct Head {
    number: u64,
    sequence: u64,
    time: i64,
    has_old: bool,
    has_new: bool,
    is_update: bool,
    unchanged: u16,
}

/// One destination transaction, which holds whole source transactions: any number of `Edits`, then one `Commit`.
#[derive(Debug)]
pub enum Step {
    /// Comes before the first edits of a target that should have rows. A database fails the transaction if it has none.
    Filled(usize),
    /// For the target at this position, in its types. A target may come many times, or never. The steps come in the
    /// order of their first changes, and together leave no number out.
    Edits(usize, Edits),
    /// For every target that had edits, and maybe for others, whose claims then move on alone.
    Commit(Vec<(usize, ClaimUpdate)>),
}

/// Steps that yield an error, or end before their `Commit`, must leave the destination as it was.
pub type Steps<'a> = dyn Iterator<Item = Result<Step>> + 'a;

impl<'a> Action<'a> {
    /// The old row, the new one, and the unchanged columns.
    pub fn parts(self) -> (Option<Row<'a>>, Option<Row<'a>>, &'a [u16]) {
        match self {
            Self::Insert(new) => (None, Some(new), &[]),
            Self::Update { old, new, unchanged } => (old, Some(new), unchanged),
            Self::Delete(old) => (Some(old), None, &[]),
            Self::Truncate => (None, None, &[]),
        }
    }
}

impl Edits {
    pub fn len(&self) -> usize {
        self.heads.len()
    }

    pub fn is_empty(&self) -> bool {
        self.heads.is_empty()
    }

    /// The memory that they fill.
    pub fn bytes(&self) -> usize {
        self.rows.bytes().len() + size_of_val(&self.heads[..]) + size_of_val(&self.unchanged[..])
    }

    /// Each change's place among those of all tables.
    pub fn numbers(&self) -> impl Iterator<Item = u64> {
        self.heads.iter().map(|head| head.number)
    }

    pub fn push(&mut self, number: u64, Edit { sequence, time, action }: Edit<'_>) {
        let (old, new, unchanged) = action.parts();
        old.into_iter().chain(new).for_each(|row| self.rows.push_row(row));
        self.unchanged.extend(unchanged);
        let (has_old, has_new, is_update) = (old.is_some(), new.is_some(), matches!(action, Action::Update { .. }));
        self.heads.push(Head {
            number,
            sequence,
            time,
            has_old,
            has_new,
            is_update,
            unchanged: unchanged.len() as u16,
        });
    }

    /// The same changes with other rows, one for each, and with numbers that are greater by `offset`.
    pub fn converted(mut self, offset: u64, convert: impl FnOnce(Batch) -> Result<Batch>) -> Result<Self> {
        self.heads.iter_mut().for_each(|head| head.number += offset);
        Ok(Self { rows: convert(self.rows)?, ..self })
    }

    pub fn iter(&self) -> impl Iterator<Item = Edit<'_>> {
        let (mut rows, mut rest) = (self.rows.rows(), &self.unchanged[..]);
        self.heads.iter().map(move |head| {
            let [old, new] = [head.has_old, head.has_new].map(|has| has.then(|| rows.next()).flatten());
            let unchanged;
            (unchanged, rest) = rest.split_at(head.unchanged.into());
            let action = match (old, new) {
                (old, Some(new)) if head.is_update => Action::Update { old, new, unchanged },
                (_, Some(new)) => Action::Insert(new),
                (Some(old), None) => Action::Delete(old),
                (None, None) => Action::Truncate,
            };
            Edit { sequence: head.sequence, time: head.time, action }
        })
    }
}

//! A captured table as an append-only log: each change is a row, and a commit only adds parts.

mod append;
mod replay;

use std::collections::{BTreeMap, btree_map::Entry};

use jobdeck_model::{replication::RowCounts, time::Timestamp};

use self::append::{Append, Stamp};
use super::ended_early;
use crate::{
    Error, Result,
    capture::{Step, Steps},
    connectors::files::Folder,
    data::{Column, Type},
    stream::{Change, Changes, ClaimUpdate, Target},
};

/// They come before the table's.
const OWN_COLUMNS: [(&str, Type); 5] = [
    ("_jobdeck_sequence", Type::Int64),
    ("_jobdeck_op", Type::Text(None)),
    ("_jobdeck_position", Type::Int64),
    ("_jobdeck_time", Type::TimestampTz(6)),
    ("_jobdeck_unchanged", Type::Text(None)),
];

#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
enum Operation {
    Snapshot,
    Insert,
    /// The key, or with none the row, that the `Update` after it replaces.
    UpdateFrom,
    Update,
    Delete,
    Truncate,
}

fn own_columns() -> impl Iterator<Item = Column> {
    OWN_COLUMNS.into_iter().map(|(name, kind)| Column::new(name, kind))
}

/// The logs that a transaction has touched so far, by their targets' positions.
struct Transaction<'a> {
    folder: &'a mut Folder,
    targets: &'a [Target],
    appends: BTreeMap<usize, Append>,
}

impl Folder {
    pub(super) fn log_snapshot(&mut self, targets: &[Target], changes: &mut Changes<'_>) -> Result<Vec<RowCounts>> {
        let (time, mut table) = (Timestamp::now().0 * 1000, 0);
        Transaction::run(self, targets, |transaction| {
            loop {
                let stamp = Stamp { position: targets[table].snapshot_at, time };
                match changes.next().ok_or_else(ended_early)?? {
                    Change::Table(next) => table = next,
                    Change::Commit(updates) => return Ok(updates.into_iter().enumerate().collect()),
                    Change::Truncate => transaction.with(table, |append, folder| append.start_over(folder, stamp))?,
                    Change::Insert(rows) | Change::Upsert(rows) => {
                        transaction.with(table, |append, folder| append.snapshot(folder, stamp, &rows))?;
                    }
                    Change::Retain | Change::Keep(_) | Change::Delete { .. } => {
                        return Err(Error::new("A change log takes only whole snapshots. Run once with `reload`."));
                    }
                }
            }
        })
    }

    pub(super) fn log_edits(&mut self, targets: &[Target], steps: &mut Steps<'_>) -> Result<Vec<RowCounts>> {
        Transaction::run(self, targets, |transaction| {
            loop {
                match steps.next().ok_or_else(ended_early)?? {
                    Step::Commit(updates) => return Ok(updates),
                    Step::Filled(_) => {}
                    Step::Edits(table, edits) => transaction
                        .with(table, |append, folder| edits.iter().try_for_each(|edit| append.edit(folder, edit)))?,
                }
            }
        })
    }
}

impl<'a> Transaction<'a> {
    fn run(
        folder: &'a mut Folder,
        targets: &'a [Target],
        fill: impl FnOnce(&mut Self) -> Result<Vec<(usize, ClaimUpdate)>>,
    ) -> Result<Vec<RowCounts>> {
        let mut transaction = Self { folder, targets, appends: BTreeMap::new() };
        let outcome = fill(&mut transaction).and_then(|updates| {
            for (table, update) in &updates {
                transaction.with(*table, |append, folder| append.finish(folder, &update.before))?;
            }
            (updates.into_iter())
                .try_for_each(|(table, update)| transaction.with(table, |log, folder| log.commit(folder, update.after)))
        });
        let Self { folder, appends, .. } = transaction;
        outcome.inspect_err(|_| appends.values().for_each(|append| append.drafts.discard(folder)))?;
        Ok((0..targets.len())
            .map(|table| appends.get(&table).map(|append| append.counts).unwrap_or_default())
            .collect())
    }

    fn with(&mut self, table: usize, act: impl FnOnce(&mut Append, &Folder) -> Result<()>) -> Result<()> {
        let target = &self.targets[table];
        let append = match self.appends.entry(table) {
            Entry::Occupied(append) => Ok(append.into_mut()),
            Entry::Vacant(place) => Append::new(self.folder, target).map(|append| place.insert(append)),
        };
        append.and_then(|append| act(append, self.folder)).map_err(|error| error.in_table(&target.table))
    }
}

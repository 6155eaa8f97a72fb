//! The connection by which the pipeline writes to a shipment.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::Arc,
};

use jobdeck_model::replication::{Deletes, RowCounts};

use super::{cargo::Lot, loader::Loader, shipment::Shipment};
use crate::{
    Dialect, Error, Result,
    capture::{Action, Edits, Step, Steps},
    connectors::{Destination, End, Existing, Listed, Mapped, Mark, Naming, Relation, Rows, Scale, Selection, Source},
    data::{Column, Schema, TableName},
    packs::content::{Block, Extent},
    stream::{Change, Changes, Claim, ClaimUpdate, Target},
};

pub struct Sink(pub Arc<Shipment>);

impl Destination for Sink {
    /// The applier checks names by its own destination's rules.
    fn naming(&self) -> Naming {
        Naming { has_schemas: true, ignores_case: false, check: |_| Ok(()) }
    }

    fn column_for(&self, source: &Column, _: usize) -> Mapped {
        Mapped { column: source.clone(), caveat: None }
    }

    fn holds(&self, column: &Column, other: &Column) -> bool {
        column.kind.holds(other.kind)
    }

    fn holds_zero_dates(&self) -> bool {
        true
    }

    /// The whole stream is locked.
    fn lock(&mut self, _: &TableName) -> Result<bool> {
        Ok(true)
    }

    fn unlock(&mut self, _: &TableName) -> Result<()> {
        Ok(())
    }

    fn inspect(&mut self, table: &TableName) -> Result<Option<Existing>> {
        let progress = self.0.progress();
        let kept = progress.state.tables.get(&table.to_string());
        Ok(kept.map(|kept| Existing { has_rows: kept.rows > 0, ..Existing::default() }))
    }

    fn claims(&mut self, table: &TableName) -> Result<Vec<Claim>> {
        Ok(self.0.progress().state.tables.get(&table.to_string()).map(|kept| kept.claims.clone()).unwrap_or_default())
    }

    fn apply(&mut self, targets: &[Target], changes: &mut Changes<'_>) -> Result<Vec<RowCounts>> {
        let mut loaders = Vec::new();
        let updates = loop {
            match (changes.next().ok_or_else(ended_early)??, loaders.last_mut()) {
                (Change::Table(position), _) => loaders.push(self.0.loader(&targets[position])?),
                (Change::Commit(updates), _) => break updates,
                (change, loader) => loader.ok_or_else(ended_early)?.change(change)?,
            }
        };
        loaders.into_iter().zip(updates).try_for_each(|(loader, update)| self.take(loader, update))?;
        Ok(vec![RowCounts::default(); targets.len()])
    }

    /// Edits make a pack at once, since the source is acknowledged after it.
    fn apply_edits(&mut self, targets: &[Target], steps: &mut Steps<'_>) -> Result<Vec<RowCounts>> {
        let (mut loaders, mut counts) = (BTreeMap::new(), vec![RowCounts::default(); targets.len()]);
        let (spool, mut pauses) = (self.0.progress().cargo.spool.clone(), Lot::default());
        // The first number of the edits since the last pause, the number after their last, and how many they are.
        let mut stretch = None::<(u64, u64, u64)>;
        let updates = loop {
            let (target, edits) = match steps.next().ok_or_else(ended_early)?? {
                Step::Filled(_) => continue,
                Step::Edits(target, edits) => (target, edits),
                Step::Commit(updates) => break updates,
            };
            let (first, end, count) = stretch.get_or_insert((edits.numbers().next().unwrap_or(0), 0, 0));
            (*end, *count) =
                (edits.numbers().map(|number| number + 1).fold(*end, u64::max), *count + edits.len() as u64);
            let is_gapless = *end - *first == *count;
            let (loader, rows) = match loaders.entry(target) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    entry.insert((self.0.loader(&targets[target])?, self.rows(&targets[target].table)))
                }
            };
            tally(&edits, rows, &mut counts[target]);
            loader.edits(edits)?;
            if is_gapless {
                stretch = None;
                pauses.put(&spool, &Block::pause())?;
            }
        };
        let mut progress = self.0.progress();
        for (target, ClaimUpdate { after, .. }) in updates {
            progress.note(&targets[target].table, after);
        }
        let has_edits = !loaders.is_empty();
        for (Loader { load, .. }, rows) in loaders.into_values() {
            progress.state.tables.entry(load.table.destination.to_string()).or_default().rows = rows;
            progress.cargo.loads.push(load);
        }
        progress.cargo.pauses = pauses;
        drop(progress);
        if has_edits { self.0.publish(self.0.take_cargo()?, None) } else { self.0.save() }.map(|()| counts)
    }
}

impl Sink {
    fn rows(&self, table: &TableName) -> u64 {
        self.0.progress().state.tables.get(&table.to_string()).map_or(0, |kept| kept.rows)
    }

    fn take(&self, mut loader: Loader, update: ClaimUpdate) -> Result<()> {
        loader.flush()?;
        let (mut progress, Loader { mut load, read, kept: keys, .. }) = (self.0.progress(), loader);
        let table = &mut load.table;
        (table.query, table.extent) = progress.readings.remove(&table.destination).ok_or_else(ended_early)?;
        let is_whole = table.extent == Extent::Whole;
        table.is_strangely_empty = is_whole && read == 0 && self.0.would_miss_rows(&progress, &table.destination);
        let kept = progress.note(&table.destination, update.after);
        kept.rows =
            if is_whole && table.deletes != Deletes::Ignore { read } else { keys.unwrap_or(kept.rows.max(read)) };
        progress.cargo.loads.push(load);
        Ok(())
    }
}

/// A capture must know when its own changes have emptied a table, so `rows` follows them.
fn tally(edits: &Edits, rows: &mut u64, counts: &mut RowCounts) {
    for edit in edits.iter() {
        match edit.action {
            Action::Insert(_) => (*rows, counts.inserted) = (*rows + 1, counts.inserted + 1),
            Action::Update { .. } => counts.updated += 1,
            Action::Delete(_) => (*rows, counts.deleted) = (rows.saturating_sub(1), counts.deleted + 1),
            Action::Truncate => counts.deleted += std::mem::take(rows),
        }
    }
}

fn ended_early() -> Error {
    Error::passing("The source's rows ended early, so no pack was written.")
}

/// Packs are read where they are applied.
impl Source for Sink {
    fn identity(&mut self) -> Result<String> {
        Ok("packs".into())
    }

    fn tables(&mut self) -> Result<Vec<Listed>> {
        Err(write_only())
    }

    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn describe(&mut self, _: &Relation) -> Result<Schema> {
        Err(write_only())
    }

    fn read(&mut self, _: &Selection, _: &mut Rows<'_>) -> Result<()> {
        Err(write_only())
    }

    fn scale(&self, _: &Column) -> Option<Scale> {
        None
    }

    fn extreme(&mut self, _: &Selection, _: End) -> Result<Option<Mark>> {
        Err(write_only())
    }

    fn now(&mut self, _: &Column) -> Result<Mark> {
        Err(write_only())
    }

    fn open_transactions(&mut self) -> Result<Option<Vec<String>>> {
        Ok(None)
    }
}

fn write_only() -> Error {
    Error::usage("The destination is on other hosts, so it cannot be read from here.")
}

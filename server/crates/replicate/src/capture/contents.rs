//! Which destination tables should have rows, so that one that someone else empties or drops gets a new snapshot.

use std::collections::BTreeSet;

use jobdeck_model::replication::RowCounts;

use crate::{Result, connectors::Connection, pipeline::Standing, stream::Target};

/// A table with changes is looked at as they are applied. The others take turns.
const TABLES_PER_LOOK: usize = 10;

pub struct Contents<'a> {
    targets: &'a [Target],
    filled: BTreeSet<usize>,
    /// Those that the capture itself may have emptied.
    shrunk: BTreeSet<usize>,
    turn: usize,
}

impl<'a> Contents<'a> {
    pub fn new(targets: &'a [Target], standings: &[Standing]) -> Self {
        let filled = (0..targets.len()).filter(|&table| standings[table].claim.has_written).collect();
        Self { targets, filled, shrunk: BTreeSet::new(), turn: 0 }
    }

    pub fn is_filled(&self, table: usize) -> bool {
        self.filled.contains(&table)
    }

    pub fn note(&mut self, table: usize, counts: RowCounts) {
        if counts.deleted > 0 {
            self.filled.remove(&table);
            self.shrunk.insert(table);
        } else if counts.inserted > 0 {
            self.filled.insert(table);
        }
    }

    /// The tables that the source's changes have emptied since the last call.
    pub fn take_emptied(&mut self, destination: &mut dyn Connection) -> Result<Vec<usize>> {
        let mut emptied = Vec::new();
        for table in std::mem::take(&mut self.shrunk) {
            match destination.inspect(&self.targets[table].table)? {
                Some(existing) if !existing.has_rows => emptied.push(table),
                _ => _ = self.filled.insert(table),
            }
        }
        Ok(emptied)
    }

    /// Those whose turn it is.
    pub fn next_few(&mut self) -> Vec<usize> {
        let (first, count) = (self.turn, self.targets.len());
        self.turn += TABLES_PER_LOOK.min(count);
        (first..self.turn).map(|turn| turn % count).collect()
    }

    /// The first of these tables that someone else has emptied or dropped.
    pub fn lost(&self, destination: &mut dyn Connection, tables: Vec<usize>) -> Result<Option<usize>> {
        for table in tables {
            let existing = destination.inspect(&self.targets[table].table)?;
            if existing.is_none_or(|existing| self.is_filled(table) && !existing.has_rows) {
                return Ok(Some(table));
            }
        }
        Ok(None)
    }
}

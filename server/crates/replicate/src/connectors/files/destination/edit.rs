//! One table's share of a transaction.
//!
//! New rows go straight into drafts. Rows that may replace stored ones wait in a spool until the difference is
//! known, and then only the parts that it affects are written again.

use std::collections::HashSet;

use jobdeck_model::replication::RowCounts;

use super::{
    difference::{Difference, REMOVE, ROW_BITS, Verdict, scatter},
    drafts::{Drafts, PART_BYTES, describe},
    spill::{Sorted, Spool, Spooled},
    stored::{Stored, schema_after},
};
use crate::{
    Error, Result,
    connectors::files::{
        Folder, Piece,
        manifest::{Manifest, Part},
    },
    data::{Batch, Fingerprint},
    stream::{Change, Claim, Target},
};

/// At this many small parts, the smallest three quarters become one.
const MOST_SMALL_PARTS: usize = 16;

pub struct Edit<'a> {
    pub target: &'a Target,
    pub stored: Stored,
    pub drafts: Drafts,
    pub counts: RowCounts,
    /// The stored parts that stay, as far as is known.
    parts: Vec<Part>,
    /// Where the table has each of the target's columns.
    written: Vec<usize>,
    difference: Difference<'a>,
    spool: Option<Spool>,
    truncates: bool,
}

impl<'a> Edit<'a> {
    pub fn new(folder: &mut Folder, target: &'a Target) -> Result<Self> {
        let stored = folder.stored(&target.table)?;
        if stored.manifest.log.is_some() {
            return Err(Error::new("The folder holds it as a change log. Use the mode cdc, or another folder."));
        }
        stored.refuse_strangers()?;
        let (schema, written) = schema_after(&stored.manifest.schema, stored.has_rows(), &target.schema);
        // An emptied table starts afresh, and an empty part is there only to show the columns.
        let mut parts = if stored.has_rows() { stored.manifest.parts.clone() } else { Vec::new() };
        if schema.key.first() != stored.manifest.schema.key.first() {
            parts.iter_mut().for_each(|part| part.span = None);
        }
        let (drafts, difference) = (Drafts::new(&stored, schema), Difference::new(target));
        let counts = RowCounts::default();
        Ok(Self { target, stored, drafts, counts, parts, written, difference, spool: None, truncates: false })
    }

    pub fn receive(&mut self, folder: &Folder, change: Change) -> Result<()> {
        let Target { schema, soft_delete, scope, .. } = self.target;
        match change {
            Change::Truncate if schema.key.is_empty() && soft_delete.is_none() && scope.is_none() => {
                self.counts.deleted += self.parts.drain(..).map(|part| part.rows).sum::<u64>();
            }
            Change::Truncate => {
                (self.truncates, self.difference.removes_others) = (true, true);
                self.parts.retain(|part| scope.is_some() || self.stored.is_present(part));
            }
            Change::Retain => self.difference.removes_others = true,
            Change::Delete { columns, values } => self.difference.delete(columns, &values),
            Change::Keep(keys) if !self.parts.is_empty() => self.difference.keep(&keys)?,
            Change::Insert(rows) => self.add(folder, &rows, self.truncates)?,
            Change::Upsert(rows) => self.add(folder, &rows, true)?,
            Change::Keep(_) | Change::Table(_) | Change::Commit(_) => {}
        }
        Ok(())
    }

    fn add(&mut self, folder: &Folder, rows: &Batch, may_replace: bool) -> Result<()> {
        if may_replace && self.spool.is_none() && !self.parts.is_empty() && !self.target.schema.key.is_empty() {
            self.spool = Some(Spool::new()?);
        }
        let (mut cells, mut whole) = (Vec::new(), vec![None; self.drafts.manifest.schema.columns.len()]);
        for row in rows.rows() {
            cells.clear();
            cells.extend(row.cells());
            let offset = self.spool.as_mut().filter(|_| may_replace).map(|spool| spool.push(row)).transpose()?;
            self.difference.arrive(&cells, offset)?;
            if offset.is_none() {
                cells.iter().zip(&self.written).for_each(|(&cell, &at)| whole[at] = cell);
                self.drafts.push(folder, &whole)?;
                self.counts.inserted += 1;
            }
        }
        Ok(())
    }

    /// Completes the drafts.
    pub fn finish(&mut self, folder: &mut Folder) -> Result<()> {
        let before = Manifest { parts: self.parts.clone(), claims: Vec::new(), ..self.stored.manifest.clone() };
        let pieces = folder.pieces_of(&before, &self.stored.files)?;
        let mut difference = std::mem::replace(&mut self.difference, Difference::new(self.target));
        for (number, (part, piece)) in self.parts.iter().zip(&pieces).enumerate() {
            difference.compare(folder, number, part, piece)?;
        }
        let mut spooled = self.spool.take().map(Spool::finish).transpose()?;
        let (mut actions, tally) = match difference.verdict()? {
            Verdict::Apply(actions, tally) => (actions, tally),
            Verdict::Twice(key, offset) => {
                let row = match spooled.as_mut().zip(offset) {
                    Some((spooled, offset)) => spooled.row(offset)?.describe(&self.target.schema),
                    None => self.describe_written(folder, key)?,
                };
                return Err(Error::new("Two rows have this key. Correct them, or choose another `key`.").at_row(row));
            }
        };
        self.counts += tally.counts;

        // Readers who take all of a folder's files need them to be alike.
        let is_reshaped = before.schema.columns != self.drafts.manifest.schema.columns;
        let merged = if self.counts.changed() > 0 { self.small_parts() } else { HashSet::new() };
        for (number, (part, piece)) in std::mem::take(&mut self.parts).into_iter().zip(&pieces).enumerate() {
            if is_reshaped || tally.affected.contains(&number) || merged.contains(&number) {
                self.rewrite(folder, number, piece, &mut actions, &mut spooled)?;
            } else {
                self.parts.push(part);
            }
        }
        let mut added = Batch::default();
        while let Some(([_, offset], spooled)) = actions.next_if(|_| true)?.zip(spooled.as_mut()) {
            added.push_row(spooled.row(offset)?);
            if added.bytes().len() > 1 << 18 {
                self.write_added(folder, &mut added)?;
            }
        }
        self.write_added(folder, &mut added)?;

        if self.parts.is_empty() && self.drafts.manifest.parts.is_empty() && self.drafts.manifest.is_table() {
            let is_fit = |part: &&Part| part.rows == 0 && !is_reshaped && self.stored.is_present(part);
            match self.stored.manifest.parts.iter().find(is_fit) {
                Some(empty) => self.parts.push(empty.clone()),
                None => self.drafts.begin(folder)?,
            }
        }
        self.drafts.close(folder)
    }

    pub fn commit(&self, folder: &Folder, claims: Vec<Claim>) -> Result<()> {
        self.stored.commit(folder, &self.parts, &self.drafts.manifest, claims)
    }

    fn rewrite(
        &mut self,
        folder: &Folder,
        number: usize,
        piece: &Piece,
        actions: &mut Sorted<2>,
        spooled: &mut Option<Spooled>,
    ) -> Result<()> {
        let mark = self.target.soft_delete.map(|(column, at)| (self.written[column], at.to_be_bytes()));
        let mut places = (number as u64) << ROW_BITS..;
        folder.each_batch(piece, &self.drafts.manifest.schema.clone(), &mut |batch| {
            let mut cells = Vec::new();
            for (row, place) in batch.rows().zip(&mut places) {
                cells.clear();
                cells.extend(row.cells());
                match (actions.next_if(|action| action[0] == place)?, &mark, &mut *spooled) {
                    (Some([_, REMOVE]), None, _) => continue,
                    (Some([_, REMOVE]), Some((column, at)), _) => cells[*column] = Some(&at[..]),
                    (Some([_, offset]), _, Some(spooled)) => {
                        let mut updated = cells.clone();
                        scatter(spooled.row(offset)?, &self.written, &mut updated);
                        self.drafts.push(folder, &updated)?;
                        continue;
                    }
                    _ => {}
                }
                self.drafts.push(folder, &cells)?;
            }
            Ok(())
        })
    }

    fn write_added(&mut self, folder: &Folder, added: &mut Batch) -> Result<()> {
        let mut cells = vec![None; self.drafts.manifest.schema.columns.len()];
        for row in added.rows() {
            scatter(row, &self.written, &mut cells);
            self.drafts.push(folder, &cells)?;
        }
        added.clear();
        Ok(())
    }

    fn small_parts(&self) -> HashSet<usize> {
        let is_small = |&number: &usize| !self.parts[number].is_adopted && self.parts[number].bytes < PART_BYTES / 4;
        let mut small: Vec<usize> = (0..self.parts.len()).filter(is_small).collect();
        small.sort_by_key(|&number| self.parts[number].bytes);
        small.truncate(if small.len() < MOST_SMALL_PARTS { 0 } else { small.len() * 3 / 4 });
        small.into_iter().collect()
    }

    /// Finds the row with this key among the drafts.
    fn describe_written(&mut self, folder: &mut Folder, key: u128) -> Result<String> {
        self.drafts.close(folder)?;
        let (schema, mut found) = (&self.target.schema, String::new());
        let mut fingerprint = Fingerprint::of_key(schema, &schema.key);
        for piece in folder.pieces_of(&self.drafts.manifest, &folder.all_files(&self.stored.folder)?)? {
            folder.each_batch(&piece, schema, &mut |batch| {
                let mut rows = batch.rows().map(|row| Vec::from_iter(row.cells()));
                rows.find(|cells| fingerprint.hash(cells) == key).inspect(|cells| found = describe(cells, schema));
                Ok(())
            })?;
        }
        Ok(found)
    }
}

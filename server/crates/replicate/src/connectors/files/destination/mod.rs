//! Each table is a folder of parts, which are never changed, and a manifest that lists them.
//!
//! A transaction writes hidden drafts. Its commit gives them their names, replaces the manifest by compare-and-set,
//! and removes the files that the manifest does not list. Whenever the process dies, the manifest is still true, and
//! the next writer tidies up.

mod difference;
mod drafts;
mod edit;
mod log;
mod span;
mod spill;
mod stored;

use std::time::Duration;

use jobdeck_model::replication::RowCounts;
use percent_encoding::{AsciiSet, CONTROLS, percent_encode_byte, utf8_percent_encode};

use self::edit::Edit;
use super::{
    Folder,
    formats::{Format, parquet_caveat},
    source::is_hidden_folder,
    storage::Lock,
};
use crate::{
    Error, Result,
    capture::Steps,
    connectors::{Destination, Existing, LOCK_PATIENCE, Mapped, Naming, wait_for_lock},
    data::{Column, TableName},
    stream::{Change, Changes, Claim, ClaimUpdate, Target},
};

const ESCAPED: &AsciiSet = &CONTROLS.add(b'/').add(b'\\').add(b'%');
/// Most file systems allow no more.
const MOST_NAME_BYTES: usize = 255;
const LOCK_POLL: Duration = Duration::from_millis(20);

/// Whatever the table is called, its folder lies directly in the connection's, and is not hidden.
pub fn folder_name(table: &str) -> Result<String> {
    let mut name = String::new();
    for (at, letter) in table.char_indices() {
        match &table[at..at + letter.len_utf8()] {
            _ if at == 0 && is_hidden_folder(table) => name.push_str(percent_encode_byte(letter as u8)),
            text if letter.is_ascii() => name.extend(utf8_percent_encode(text, ESCAPED)),
            text => name.push_str(text),
        }
    }
    if !(1..=MOST_NAME_BYTES).contains(&name.len()) {
        return Err(Error::new(format!("A folder's name has 1 to {MOST_NAME_BYTES} bytes. Choose another with `to`.")));
    }
    Ok(name)
}

impl Destination for Folder {
    fn naming(&self) -> Naming {
        let check = |name: &str| if name.is_empty() { Err("A name cannot be empty.".into()) } else { Ok(()) };
        Naming { has_schemas: false, ignores_case: false, check }
    }

    fn column_for(&self, source: &Column, _: usize) -> Mapped {
        let caveat = parquet_caveat(source.kind).filter(|_| self.settings.format == Some(Format::Parquet));
        Mapped { column: Column { native: None, ..source.clone() }, caveat: caveat.map(String::from) }
    }

    fn holds(&self, column: &Column, other: &Column) -> bool {
        column.kind.holds(other.kind)
    }

    fn holds_zero_dates(&self) -> bool {
        false
    }

    fn lock(&mut self, table: &TableName) -> Result<bool> {
        let folder = folder_name(&table.name)?;
        if self.locks.contains_key(&folder) {
            return Ok(true);
        }
        let take = || match self.storage.try_lock(&folder)? {
            Lock::Held(file) => Ok(Some(file)),
            Lock::Busy => Ok(None),
        };
        let held = wait_for_lock(LOCK_PATIENCE, LOCK_POLL, take)?;
        Ok(held.map(|file| self.locks.insert(folder, file)).is_some())
    }

    fn unlock(&mut self, table: &TableName) -> Result<()> {
        folder_name(&table.name).map(|folder| _ = self.locks.remove(&folder))
    }

    fn inspect(&mut self, table: &TableName) -> Result<Option<Existing>> {
        let stored = self.stored(table)?;
        let has_rows = stored.has_rows();
        Ok(stored.manifest.is_table().then(|| Existing {
            schema: stored.manifest.log.map_or(stored.manifest.schema, |log| log.table),
            has_rows,
            ..Existing::default()
        }))
    }

    fn claims(&mut self, table: &TableName) -> Result<Vec<Claim>> {
        Ok(self.manifest(&folder_name(&table.name)?)?.map(|manifest| manifest.claims).unwrap_or_default())
    }

    /// Each table has a manifest of its own, so a kill can fall between the commits of two tables.
    fn apply(&mut self, targets: &[Target], changes: &mut Changes<'_>) -> Result<Vec<RowCounts>> {
        if self.settings.format == Some(Format::Xlsx) {
            return Err(Error::usage("Workbooks can be read, but not written. Use csv, tsv, jsonl or parquet."));
        }
        if self.is_capture {
            return self.log_snapshot(targets, changes);
        }
        let edit = |target| Edit::new(self, target).map_err(|error| error.in_table(&target.table));
        let mut edits = targets.iter().map(edit).collect::<Result<Vec<_>>>()?;
        let outcome = self.transact(&mut edits, changes);
        if outcome.is_err() {
            edits.iter().for_each(|edit| edit.drafts.discard(self));
        }
        outcome.map(|()| edits.iter().map(|edit| edit.counts).collect())
    }

    fn apply_edits(&mut self, targets: &[Target], steps: &mut Steps<'_>) -> Result<Vec<RowCounts>> {
        self.log_edits(targets, steps)
    }
}

fn ended_early() -> Error {
    Error::passing("The source's rows ended early, so nothing was changed.")
}

impl Folder {
    fn transact(&mut self, edits: &mut [Edit<'_>], changes: &mut Changes<'_>) -> Result<()> {
        let mut position = 0;
        let updates = loop {
            match changes.next().ok_or_else(ended_early)?? {
                Change::Table(next) => position = next,
                Change::Commit(updates) => break updates,
                change => {
                    let edit = &mut edits[position];
                    edit.receive(self, change).map_err(|error| error.in_table(&edit.target.table))?;
                }
            }
        };
        for (edit, update) in edits.iter_mut().zip(&updates) {
            let is_current = edit.stored.manifest.claims == update.before;
            if is_current { edit.finish(self) } else { Err(ClaimUpdate::overtaken()) }
                .map_err(|error| error.in_table(&edit.target.table))?;
        }
        edits.iter_mut().zip(updates).try_for_each(|(edit, update)| {
            edit.commit(self, update.after).map_err(|error| error.in_table(&edit.target.table))
        })
    }
}

//! How one commit's rows join a table: what becomes of those that are there, and of those that the source lacks.

use jobdeck_model::replication::{Deletes, ExistingRows, Replication};

use super::Standing;
use crate::{
    Error, Result, Work,
    data::{Batch, Schema},
    stream::{Change, DELETED_AT},
};

#[derive(Clone, Copy)]
pub struct Method {
    pub truncates: bool,
    pub retains: bool,
    pub kind: fn(Batch) -> Change,
}

/// What the task has `chosen`, or else what suits the table. `replaces` says that every run brings all the rows.
pub fn deletes(chosen: Option<Deletes>, replaces: bool, schema: &Schema, standing: &Standing) -> Result<Deletes> {
    let has_marks = |schema: &Schema| schema.find(DELETED_AT).is_some();
    let is_soft = !has_marks(schema) && standing.existing.as_ref().is_some_and(|table| has_marks(&table.schema));
    match chosen {
        Some(Deletes::Hard | Deletes::Soft) if !standing.may_delete() => Err(Error::new(
            "Deletes cannot be mirrored into a table that also holds others' rows. Leave `deletes` out.",
        )),
        Some(chosen) => Ok(chosen),
        None => Ok(match Deletes::implied(replaces, standing.may_delete()) {
            Deletes::Hard if is_soft => Deletes::Soft,
            implied => implied,
        }),
    }
}

pub fn require_key(schema: &Schema, deletes: Deletes, work: &Work) -> Result<()> {
    let appends = deletes == Deletes::Ignore && work.settings.existing_rows == ExistingRows::Append;
    match schema.key.is_empty() && deletes != Deletes::Hard && !appends {
        true if work.collects() => Err(Error::new(
            "It has no key, so rows that were collected before cannot be told from new ones. Set `key`, or `deletes` \
             to hard to keep only what each host has now.",
        )),
        true => {
            Err(Error::new("It has no key, so its rows can only be replaced or appended. Set `key` to merge them."))
        }
        false => Ok(()),
    }
}

impl Method {
    /// With `mirrors`, rows that the source lacks are to go. `has_all` says that the commit brings all the others.
    pub fn choose(mirrors: bool, has_all: bool, schema: &Schema, settings: &Replication, standing: &Standing) -> Self {
        let truncates = standing.has_rows() && (standing.must_replace || (mirrors && has_all));
        // Appending must not overwrite the rows that were there before Jobdeck came.
        let appends = settings.existing_rows == ExistingRows::Append && !standing.claim.has_written;
        Self {
            truncates,
            retains: mirrors && standing.has_rows() && !truncates,
            kind: if truncates || appends || schema.key.is_empty() { Change::Insert } else { Change::Upsert },
        }
    }

    /// What comes before the rows.
    pub fn opening(self) -> Option<Change> {
        self.truncates.then_some(Change::Truncate).or(self.retains.then_some(Change::Retain))
    }

    /// Whether the commit leaves no rows, which is an error unless it `may`. `remaining` counts the source's.
    pub fn empties(self, remaining: usize, may: bool) -> Result<bool> {
        let empties = (self.truncates || self.retains) && remaining == 0;
        if empties && !may {
            return Err(Error::new(
                "The source has no rows, so the destination would be emptied. If that is right, set `allow_empty`.",
            ));
        }
        Ok(empties)
    }
}

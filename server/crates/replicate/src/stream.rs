//! The one stream of changes that every source yields and every destination applies.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    Error, Result,
    data::{Batch, Column, Row, Schema, TableName},
};

/// The column in which a soft delete leaves its time.
pub const DELETED_AT: &str = "_jobdeck_deleted_at";

/// One transaction: for each of its targets a `Table` and its changes, parents before children, and then one `Commit`.
///
/// Within a table, `Truncate`, `Retain` and `Delete` come in that order before the rows, and `Keep` after them. Rows
/// have the types of the target's columns.
#[derive(Debug)]
pub enum Change {
    /// The changes that follow are for the target at this position.
    Table(usize),
    /// The rows that follow are all the table's rows.
    Truncate,
    /// The table keeps only the rows whose keys `Keep` lists.
    Retain,
    /// Removes the rows whose `columns` have these values. Each row of the batch has just those cells.
    Delete { columns: Vec<usize>, values: Batch },
    /// New rows. In a table with a key, a key that is there already is an error.
    Insert(Batch),
    /// Rows that are new, or replace the row with their key. No key comes twice in a transaction.
    Upsert(Batch),
    /// Each row of the batch has just the key's cells.
    Keep(Batch),
    /// One for each target.
    Commit(Vec<ClaimUpdate>),
}

/// A stream that yields an error, or ends before its `Commit`, must leave the destination as it was.
pub type Changes<'a> = dyn Iterator<Item = Result<Change>> + 'a;

/// A table and the schema that it is to have. Targets are known before their transaction's first change, because some
/// databases cannot alter a table within one.
#[derive(Clone, Debug)]
pub struct Target {
    pub table: TableName,
    /// The columns that are written, as the destination will have them. The table may have others, which rows keep.
    /// With none, the target is just a name under which claims are saved.
    pub schema: Schema,
    /// None if the table has to be created.
    pub alterations: Option<Vec<Alteration>>,
    pub has_rows: bool,
    /// Where a row would be removed, this column, `DELETED_AT`, gets this instant instead, unless it has one.
    pub soft_delete: Option<(usize, i64)>,
    /// In a capture's snapshot, the sequence of its position, which a change log gives to each row.
    pub snapshot_at: u64,
    /// The rows that `Truncate`, `Retain` and a captured truncate are about, if not all.
    pub scope: Option<Scope>,
}

/// The rows in which some columns have given values. Where there is a key, those columns are part of it.
#[derive(Clone, Debug)]
pub struct Scope {
    pub columns: Vec<usize>,
    /// One row with just those cells.
    pub values: Batch,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Alteration {
    /// It allows NULL, as the rows already there need.
    Add(Column),
    /// The column takes this wider type, and allows NULL if this says so.
    Widen(Column),
    /// The column keeps its type, and allows NULL from now on.
    AllowNull(Column),
}

/// What a destination table records of one who writes to it. It is saved in the same transaction as the rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// Stays the same when a job is renamed.
    pub owner: String,
    /// The owner as a message names it.
    pub label: String,
    /// The identity of the database or folder that the rows come from.
    pub source: String,
    pub source_table: String,
    pub is_shared: bool,
    /// Jobdeck did not create the table, and so leaves its types alone.
    pub is_adopted: bool,
    /// The table has rows that Jobdeck did not write.
    pub has_foreign_rows: bool,
    /// The owner has written rows, so an empty table has been emptied by someone else.
    pub has_written: bool,
    /// A digest of the settings under which `position` was reached.
    pub meaning: String,
    pub position: serde_json::Value,
    /// The table's count of commits, as of the owner's last one.
    pub version: u64,
}

/// Compare-and-set: the commit fails unless the table's claims are still `before`.
#[derive(Clone, Debug)]
pub struct ClaimUpdate {
    pub before: Vec<Claim>,
    pub after: Vec<Claim>,
}

impl Scope {
    /// Each column's position and value.
    pub fn cells(&self) -> impl Iterator<Item = (usize, Option<&[u8]>)> {
        self.columns.iter().copied().zip(Row(self.values.bytes()).cells())
    }
}

impl Claim {
    pub fn latest_version(claims: &[Self]) -> u64 {
        claims.iter().map(|claim| claim.version).max().unwrap_or(0)
    }
}

impl ClaimUpdate {
    /// The error of a commit whose `before` no longer holds.
    pub fn overtaken() -> Error {
        Error::passing("Another run wrote to it meanwhile, so this one has changed nothing. Run again.")
    }
}

impl Change {
    pub fn into_rows(self) -> Option<Batch> {
        match self {
            Self::Insert(rows) | Self::Upsert(rows) | Self::Keep(rows) => Some(rows),
            _ => None,
        }
    }
}

impl fmt::Display for Alteration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Add(column) => write!(f, "Adds the column {}.", column.name),
            Self::Widen(column) => write!(f, "Widens {} to {}.", column.name, column.type_name()),
            Self::AllowNull(column) => write!(f, "Allows NULL in {}.", column.name),
        }
    }
}

//! What a database must provide to be captured.

use jobdeck_model::replication::CaptureCheck;
use serde::{Deserialize, Serialize};

use super::Action;
use crate::{
    Error, Result,
    connectors::Connection,
    data::{Schema, TableName},
};

/// One capture's access to a source's record of changes. It never sees the destination.
///
/// It is made with the capture's name, `jobdeck_` and 16 hex digits, after which it names all that it creates.
/// A run calls `check`, `set_up`, `snapshot` if some table needs one, `open`, and then `read` again and again, with
/// any of the others between two reads.
pub trait ChangeSource: Send {
    /// What is missing for these tables, and what `set_up` would create. Changes nothing.
    fn check(&mut self, tables: &[Captured]) -> Result<CaptureCheck>;
    /// Has the source record changes of just these tables, and no longer of others. A continuous run repeats this
    /// every few seconds, so it changes and locks nothing when all is in place.
    ///
    /// Gives each table's epoch: any text that stays the same for as long as none of its changes can have gone
    /// unrecorded. A table whose epoch is new, as after a teardown or a lost trigger, gets a new snapshot.
    fn set_up(&mut self, tables: &[Captured]) -> Result<Vec<String>>;
    /// False if no table can have come, gone or been altered since `set_up`, as far as `read` has seen.
    fn may_have_changed(&self) -> bool {
        true
    }
    /// For reading just these tables. Must not block the source's writers. `open` and `read` may be called while the
    /// snapshot is alive.
    fn snapshot(&mut self, tables: &[Captured]) -> Result<Snapshot>;
    /// A position after every transaction that has been committed so far.
    fn end(&mut self) -> Result<Position>;

    /// Makes `read` start after `from`, which is not before the last one acknowledged. It may be called again. If the
    /// source no longer has all changes since then, or has been rewound, the error is `lost_position`.
    fn open(&mut self, tables: &[Captured], from: &Position) -> Result<()>;
    /// Gives the next whole transactions in the order of their commits, none of them beyond `until`, and then the
    /// position reached. That moves past other tables' changes too, and is `until` once nothing is left before it.
    ///
    /// What was given may wait until this returns. So it returns as soon as it would have to wait for more, and after
    /// about a second at the latest, unless within a transaction. With nothing to give, it waits up to about 100 ms.
    fn read(&mut self, until: Option<&Position>, receiver: &mut dyn Receiver) -> Result<Position>;
    /// All up to here is safe in the destination, so the source may drop it.
    fn acknowledge(&mut self, position: &Position) -> Result<()>;
    /// How much log the source keeps for this capture. None if it cannot tell.
    fn retained_bytes(&mut self) -> Result<Option<u64>>;

    /// Removes all that `set_up` and `snapshot` have made, if anything, and says what that was, a phrase for each.
    fn tear_down(&mut self) -> Result<Vec<String>>;
}

/// Takes what `read` gives. A `table` is a position among those opened. A source returns an error from here at once.
pub trait Receiver {
    /// Comes before a transaction's first change, and may come again within it. The changes that follow belong after
    /// every position up to this `sequence`, and before every greater one. `time` is when the source made them, in
    /// microseconds since 1970.
    fn at(&mut self, sequence: u64, time: i64);
    /// False if the table has the present changes already, as from a later snapshot. They may then be of an older
    /// shape, so a source asks this before it decodes them, and before it calls `reshaped`.
    fn wants(&self, table: usize) -> bool;
    /// Rows have the cells of `Captured::schema`, just as a snapshot would give them.
    fn change(&mut self, table: usize, action: Action<'_>) -> Result<()>;
    /// The table's rows can no longer be given in its schema, or have changed in a way that left no record. The source
    /// returns this error; the table is then described again and gets a new snapshot.
    fn reshaped(&mut self, table: usize) -> Error;
    /// Ends a transaction. One with no wanted change may be left out.
    fn commit(&mut self, position: &Position) -> Result<()>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Captured {
    pub table: TableName,
    /// The task's columns as `describe` gave them, which may be fewer than the table's and in another order, and the
    /// task's key. Columns that the table has gained since are passed over.
    pub schema: Schema,
    /// Columns that decide where a row goes. An update of one comes with its old row and no unchanged cells, and old
    /// rows have their values.
    pub watched: Vec<usize>,
}

impl Captured {
    /// The columns that an old row must have. None stands for all.
    pub fn identifying(&self) -> Vec<usize> {
        let key = &self.schema.key;
        key.iter()
            .chain(self.watched.iter().filter(|column| !key.is_empty() && !key.contains(column)))
            .copied()
            .collect()
    }
}

/// A point between two transactions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    /// Orders positions.
    pub sequence: u64,
    /// Whatever else the source needs to go on from here.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
}

pub struct Snapshot {
    pub position: Position,
    /// Every read through it sees just the transactions up to `position`.
    pub source: Box<dyn Connection>,
}

/// `why` is a sentence such as "The replication slot is gone."
pub fn lost_position(why: &str) -> Error {
    Error::new(format!("{why} Changes may have been missed, so run once with `reload` to take a new snapshot."))
}

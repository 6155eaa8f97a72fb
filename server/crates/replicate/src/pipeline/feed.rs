//! What a mode of replication must provide, and where it puts its changes.

use jobdeck_model::replication::{Deletes, Mode};

use super::{Context, Landing, Meter, Planned, Standing, load_folder::FolderFeed, table_feed::TableFeed};
use crate::{
    Error, Result,
    connectors::{Connection, Rows},
    data::{Batch, Schema},
    stream::Change,
};

/// One table's changes, a commit at a time. For each commit `prepare` is called, and then `send`.
pub trait Feed: Send {
    /// Reads no rows and changes nothing, so a preview calls it too. It may void the claim's position.
    fn prepare(
        &mut self,
        context: &Context<'_>,
        source: &mut dyn Connection,
        standing: &mut Standing,
    ) -> Result<Prepared>;
    /// Sends one commit's changes, and sets the claim's position to match. True if another commit is to follow.
    fn send(&mut self, source: &mut dyn Connection, standing: &mut Standing, outlet: &mut Outlet<'_>) -> Result<bool>;
    /// A few rows such as `send` would give.
    fn sample(&mut self, source: &mut dyn Connection, limit: u64, rows: &mut Rows<'_>) -> Result<()>;

    /// There is nothing to commit, and nothing to make a table from.
    fn is_idle(&self) -> bool {
        false
    }
    /// As `Target::snapshot_at`.
    fn snapshot_at(&self) -> u64 {
        0
    }
    /// Adds to the destination's error what it cannot know: where the rows of the failed commit came from.
    fn locate(&self, error: Error) -> Error {
        error
    }
}

pub struct Prepared {
    /// Of the rows that will be sent.
    pub schema: Schema,
    pub deletes: Deletes,
    /// Only new and changed rows count as replicated.
    pub is_incremental: bool,
    /// What is done, as a phrase such as "replaces the rows".
    pub manner: String,
}

pub fn feed_for<'a>(
    table: &'a Planned,
    context: &Context<'_>,
    source: &mut dyn Connection,
) -> Result<Box<dyn Feed + 'a>> {
    match context.work.settings.mode {
        Mode::Standard | Mode::Cdc | Mode::SyncAll => Ok(Box::new(TableFeed::new(table, context, source)?)),
        Mode::LoadFolder => Ok(Box::new(FolderFeed::new(table, context, source)?)),
    }
}

/// Takes changes in the source's types, and passes them on in the destination's.
pub struct Outlet<'a> {
    pub context: &'a Context<'a>,
    pub landing: &'a Landing,
    pub notes: &'a mut Notes,
    pub(super) pass_on: &'a dyn Fn(Change) -> Result<()>,
}

/// What a table's commits add up to.
pub struct Notes {
    pub meter: Meter,
    pub zero_dates_nulled: u64,
    pub warning: Option<String>,
}

impl Outlet<'_> {
    pub fn send(&mut self, change: Change) -> Result<()> {
        if let Change::Insert(rows) | Change::Upsert(rows) = &change {
            self.notes.meter.count(self.context, rows.len());
        }
        (self.pass_on)(self.landing.change(change, &mut self.notes.zero_dates_nulled)?)
    }

    /// Sends all that `read` gives as changes of one kind, and gives the number of rows.
    pub fn send_all(
        &mut self,
        kind: fn(Batch) -> Change,
        read: impl FnOnce(&mut Rows<'_>) -> Result<()>,
    ) -> Result<usize> {
        let (context, mut count) = (self.context, 0);
        let mut take = |batch: Batch| {
            count += batch.len();
            self.send(kind(batch))
        };
        context.collect(&mut take, read).map(|()| count)
    }
}

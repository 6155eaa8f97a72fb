//! What a run tells a destination that only passes its rows on, and so must know how they were read.

use std::sync::Arc;

use super::{Context, Planned, Prepared};
use crate::{Result, connectors::Connection};

/// Its tables have no shape of their own, and all of a run's commits to them count as one.
pub trait Packer: Send + Sync {
    fn connect(self: Arc<Self>) -> Box<dyn Connection>;
    /// Comes before any claim is looked at. It may take out tables that it does not need.
    fn plan(&self, context: &Context<'_>, tables: &mut Vec<Planned>, source: &mut dyn Connection) -> Result<()>;
    /// Comes before the table's commits.
    fn expect(&self, table: &Planned, prepared: &Prepared);
    /// Comes before a commit's first change. `is_whole` says that it brings all the table's rows.
    fn reads(&self, table: &Planned, query: String, is_whole: bool);
    /// A capture has loaded its snapshots. They must be durable on return.
    fn settle(&self) -> Result<()>;
    /// Load Folder is to send the files that it has sent before, and no others.
    fn resends(&self, table: &Planned) -> bool;
}

use super::{Context, Planned, feed::Feed};
use crate::{Error, Result, connectors::Connection};

pub fn feed<'a>(
    _table: &'a Planned,
    _context: &Context<'_>,
    _source: &mut dyn Connection,
) -> Result<Box<dyn Feed + 'a>> {
    // The place for Load Folder: implement `Feed` here, as table_feed.rs does for the other modes.
    Err(Error::usage("Load Folder has not been written."))
}

//! A captured table's snapshot, which takes the same path as any table, and the bookmark that its claim keeps.

use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::{Captured, Position, lost_position};
use crate::{
    Error, Result,
    connectors::{Connection, Relation, Rows},
    data::Schema,
    pipeline::{Context, Feed, Outlet, Planned, Prepared, Standing, TableFeed},
    stream::Claim,
};

/// A captured table's position in its claim.
#[derive(Clone, Serialize, Deserialize)]
pub struct Bookmark {
    /// The table has every transaction up to here, and none after.
    pub position: Position,
    pub epoch: String,
    /// How many of the source's columns it has.
    pub columns: usize,
}

pub struct CaptureFeed<'a> {
    pub rows: TableFeed<'a>,
    pub reloads: bool,
    /// With none, the feed only finds how the table stands. Columns that the source has gained since its last snapshot
    /// are then left out, so that its changes can be followed up to the next one.
    pub snapshot: Option<(&'a Mutex<Box<dyn Connection>>, Bookmark)>,
}

impl Bookmark {
    pub fn of(claim: &Claim) -> Option<Self> {
        Self::deserialize(&claim.position).ok()
    }

    pub fn save(&self, claim: &mut Claim) {
        claim.position = serde_json::to_value(self).expect("a bookmark is JSON");
    }
}

pub fn captured(table: &Planned, schema: Schema) -> Result<Captured> {
    match &table.relation {
        Relation::Table(name) if table.task.filter.is_none() => {
            let watched = table.task.host_filter.keys().filter_map(|column| schema.find(column)).collect();
            Ok(Captured { table: name.clone(), schema, watched })
        }
        _ => Err(Error::usage("Capture takes whole tables, with no `query` or `filter`.").in_table(&table.name)),
    }
}

impl CaptureFeed<'_> {
    fn leave_out_added_columns(&mut self, context: &Context<'_>, claim: &Claim) {
        let whole = self.rows.selection.schema.clone();
        if let Some(saved) = Bookmark::of(claim).filter(|saved| saved.columns < whole.columns.len()) {
            self.rows.selection.schema = whole.select(&Vec::from_iter(0..saved.columns));
            if self.rows.meaning(context, &claim.source) != claim.meaning {
                self.rows.selection.schema = whole;
            }
        }
    }
}

impl Feed for CaptureFeed<'_> {
    fn prepare(
        &mut self,
        context: &Context<'_>,
        source: &mut dyn Connection,
        standing: &mut Standing,
    ) -> Result<Prepared> {
        if self.reloads {
            standing.reload();
        }
        // It may be a stale standby or a test copy, whose rows must not replace the destination's unasked.
        if standing.has_moved() {
            return Err(lost_position(
                "The source is not the server or database that this table was captured from. If that one is still \
                 in use, first tear the capture down there, or it goes on keeping its changes.",
            ));
        }
        match self.snapshot {
            Some(_) => drop(standing.claim.position.take()),
            None => self.leave_out_added_columns(context, &standing.claim),
        }
        self.rows.prepare(context, source, standing)
    }

    fn send(&mut self, _: &mut dyn Connection, standing: &mut Standing, outlet: &mut Outlet<'_>) -> Result<bool> {
        let (snapshot, bookmark) = self.snapshot.as_ref().expect("only a feed with a snapshot is sent");
        bookmark.save(&mut standing.claim);
        self.rows.send(&mut **snapshot.lock().unwrap_or_else(PoisonError::into_inner), standing, outlet)
    }

    fn snapshot_at(&self) -> u64 {
        self.snapshot.as_ref().map_or(0, |(_, bookmark)| bookmark.position.sequence)
    }

    fn sample(&mut self, source: &mut dyn Connection, limit: u64, rows: &mut Rows<'_>) -> Result<()> {
        self.rows.sample(source, limit, rows)
    }
}

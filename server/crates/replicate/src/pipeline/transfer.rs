//! Moves a group of tables, reading on one thread while writing on another.

use std::{sync::mpsc, thread};

use jobdeck_model::replication::{Deletes, RowCounts, Verbosity};

use super::{
    Context, Ends, Landing, Meter, Planned, Standing,
    feed::{Feed, Notes, Outlet, Prepared, feed_for},
};
use crate::{
    Error, Result, TableResult,
    connectors::Connection,
    stream::{Change, Target},
};

/// Batches between reader and writer. Each is full at 256 KiB, which bounds the queue in bytes.
const QUEUE_LENGTH: usize = 8;

/// A table that is ready for its next commit.
pub struct Turn {
    pub standing: Standing,
    pub prepared: Prepared,
    pub landing: Landing,
}

struct Moving<'a> {
    table: &'a Planned,
    feed: Box<dyn Feed + 'a>,
    notes: Notes,
    result: &'a mut TableResult,
    commits: u64,
    has_more: bool,
}

impl Turn {
    pub fn prepare(
        context: &Context<'_>,
        ends: &mut Ends,
        table: &Planned,
        feed: &mut dyn Feed,
        is_first: bool,
    ) -> Result<Self> {
        let mut standing = Standing::of(table, context.work, ends)?;
        if is_first && context.work.options.reload {
            standing.reload();
        }
        let prepared = feed.prepare(context, &mut *ends.source, &mut standing)?;
        let (destination, settings) = (&*ends.destination, &context.work.settings);
        let mut landing = match &context.packer {
            Some(packer) => {
                packer.expect(table, &prepared);
                Landing::as_it_is(&prepared.schema, &table.destination, standing.existing.as_ref())
            }
            None => standing.land(table, destination, &prepared.schema, settings, prepared.deletes == Deletes::Soft)?,
        };
        landing.target.snapshot_at = feed.snapshot_at();
        Ok(Self { standing, prepared, landing })
    }
}

/// Fills in the results as commits succeed, so that they are true even if a later one fails.
pub fn replicate(
    context: &Context<'_>,
    ends: &mut Ends,
    group: &[&Planned],
    results: &mut [TableResult],
) -> Result<()> {
    let mut feeds = Vec::new();
    for &table in group {
        lock(&mut *ends.destination, table)?;
        feeds.push(feed_for(table, context, &mut *ends.source).map_err(|error| error.in_table(&table.name))?);
    }
    transfer(context, ends, group, feeds, results)?;
    group.iter().try_for_each(|table| ends.destination.unlock(&table.destination))
}

pub fn lock(destination: &mut dyn Connection, table: &Planned) -> Result<()> {
    if destination.lock(&table.destination)? {
        return Ok(());
    }
    let holder = destination.claims(&table.destination)?.pop();
    let holder = holder.map(|claim| format!(" It belongs to {}.", claim.label)).unwrap_or_default();
    let message = format!("Another run is writing to {}.{holder} Try again when it has ended.", table.destination);
    Err(Error::passing(message).in_table(&table.name))
}

/// The same for tables that are locked, each with its feed.
pub fn transfer<'a>(
    context: &Context<'_>,
    ends: &mut Ends,
    group: &[&'a Planned],
    feeds: Vec<Box<dyn Feed + 'a>>,
    results: &mut [TableResult],
) -> Result<()> {
    let mut moving = Vec::new();
    for ((&table, feed), result) in group.iter().zip(feeds).zip(results) {
        if feed.is_idle() {
            result.summary = "nothing to read".into();
            continue;
        }
        let notes = Notes { meter: Meter::new(table), zero_dates_nulled: 0, warning: None };
        moving.push(Moving { table, feed, notes, result, commits: 0, has_more: true });
    }
    while !moving.is_empty() {
        commit(context, ends, &mut moving)?;
        moving.retain(|each| each.has_more);
    }
    Ok(())
}

fn commit(context: &Context<'_>, ends: &mut Ends, moving: &mut [Moving<'_>]) -> Result<()> {
    let prepare = |each: &mut Moving<'_>| {
        Turn::prepare(context, ends, each.table, &mut *each.feed, each.commits == 0)
            .map_err(|error| error.in_table(&each.table.name))
    };
    let mut turns = moving.iter_mut().map(prepare).collect::<Result<Vec<_>>>()?;
    let targets: Vec<Target> = turns.iter().map(|turn| turn.landing.target.clone()).collect();

    let (sender, receiver) = mpsc::sync_channel(QUEUE_LENGTH);
    let (source, sending, sent_turns) = (&mut *ends.source, &mut *moving, &mut turns);
    let counts = thread::scope(|scope| {
        scope.spawn(move || {
            // If the writer has gone, its error is the one that is reported.
            let pass_on = |change| sender.send(Ok(change)).map_err(|_| Error::passing("The destination has stopped."));
            if let Err(error) = send(context, source, sending, sent_turns, &pass_on) {
                sender.send(Err(error)).ok();
            }
        });
        ends.destination.apply(&targets, &mut receiver.into_iter())
    })
    .map_err(|error| moving.iter().fold(error, |error, each| each.feed.locate(error)))?;
    moving.iter_mut().zip(&turns).zip(counts).for_each(|((each, turn), counts)| each.record(context, turn, counts));
    Ok(())
}

fn send(
    context: &Context<'_>,
    source: &mut dyn Connection,
    moving: &mut [Moving<'_>],
    turns: &mut [Turn],
    pass_on: &dyn Fn(Change) -> Result<()>,
) -> Result<()> {
    for (position, (each, turn)) in moving.iter_mut().zip(&mut *turns).enumerate() {
        pass_on(Change::Table(position))?;
        let mut outlet = Outlet { context, landing: &turn.landing, notes: &mut each.notes, pass_on };
        each.has_more = each
            .feed
            .send(source, &mut turn.standing, &mut outlet)
            .map_err(|error| error.in_table(&each.table.name))?;
        turn.standing.claim.has_written |= each.notes.meter.read > 0;
    }
    pass_on(Change::Commit(turns.iter().map(|turn| turn.standing.update()).collect()))
}

impl Moving<'_> {
    fn record(&mut self, context: &Context<'_>, turn: &Turn, committed: RowCounts) {
        for alteration in turn.landing.target.alterations.iter().flatten() {
            context.log(Verbosity::Quiet, self.table, &alteration.to_string());
        }
        self.commits += 1;
        let result = &mut *self.result;
        result.counts += committed;
        result.counts.read = self.notes.meter.read;
        let counts_changes = turn.prepared.is_incremental && context.packer.is_none();
        result.rows = if counts_changes { result.counts.changed() } else { result.counts.read };
        result.summary = context.sum_up(result.counts);
        if self.commits > 1 {
            result.summary += &format!(", in {} commits", self.commits);
        }
        if self.notes.zero_dates_nulled > 0 {
            result.summary += &format!("; zero dates written as NULL: {}", self.notes.zero_dates_nulled);
        }
        result.warning = self.notes.warning.clone();
    }
}

//! A run: plan its tables, then bring each up to date.
//!
//! For every commit, `ownership` says what may be done to the destination table, a `Feed` says what there is to
//! send, `landing` fits that to the table, and `transfer` moves it.

mod context;
mod feed;
mod groups;
mod landing;
mod load_folder;
pub mod method;
mod ownership;
mod packer;
mod plan;
mod position;
mod shape;
mod table_feed;
mod transfer;

use std::{
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use jobdeck_model::{
    replication::{Mode, Verbosity},
    work::{Part, Shipping},
};

pub use self::{
    context::{Context, Ends, Meter},
    feed::{Feed, Outlet, Prepared, feed_for},
    groups::by_foreign_keys,
    landing::{Landing, Site},
    ownership::Standing,
    packer::Packer,
    plan::{Planned, add_writer, destination, is_chosen, plan, relation},
    shape::Shape,
    table_feed::TableFeed,
    transfer::{Turn, lock, replicate, transfer},
};
use crate::{Event, Listener, Result, TableResult, Work, capture, packs, verify};

/// Replicates, or with `verify` compares. An error means that nothing was started; after that, each table has a
/// result of its own, except those that an error kept from starting.
pub fn run(work: &Work, listener: Listener) -> Result<Vec<TableResult>> {
    run_until(work, listener, &AtomicBool::new(false))
}

/// As `run`. A capture ends at its next commit once `stop` is set.
pub fn run_until(work: &Work, listener: Listener, stop: &AtomicBool) -> Result<Vec<TableResult>> {
    match (&work.shipping, work.settings.mode) {
        (Some(shipping @ Shipping { part: Part::Apply { share, through }, .. }), _) => {
            packs::apply::run(&Context::new(work, listener), shipping, (*share, *through), stop)
        }
        (_, Mode::Cdc) if work.options.teardown => capture::tear_down(work, listener),
        (Some(Shipping { part: Part::Read { shares, known }, .. }), _) => {
            packs::read::run(work, listener, (shares, *known), stop)
        }
        (_, Mode::Cdc) if !work.options.verify => capture::run(work, listener, None, stop),
        _ => run_tables(&Context::new(work, listener)),
    }
}

pub fn run_tables(context: &Context<'_>) -> Result<Vec<TableResult>> {
    let work = context.work;
    let mut ends = Ends::connect(context)?;
    let tables = context.plan(&mut ends)?;
    let groups = by_foreign_keys(&tables, &mut *ends.destination);
    context.tell(Event::Planned { tasks: tables.iter().map(|table| table.name.clone()).collect() });

    let workers = groups.len().min(work.settings.parallel.unwrap_or(1) as usize);
    let (queue, has_failed) = (Mutex::new(groups.into_iter()), AtomicBool::new(false));
    // A comparison that has found a difference goes on, to find them all.
    let goes_on = || work.continue_on_error || work.options.verify || !has_failed.load(Ordering::Relaxed);
    let next = || goes_on().then(|| queue.lock().unwrap_or_else(PoisonError::into_inner).next()).flatten();
    let worker = |mut ends: Option<Ends>| {
        let mut results = Vec::new();
        while let Some(group) = next() {
            let outcome = carry_out(context, &group, &mut ends);
            has_failed.fetch_or(outcome.iter().any(|result| result.error.is_some()), Ordering::Relaxed);
            results.extend(group.iter().map(|table| table.position).zip(outcome));
        }
        results
    };
    let mut results = thread::scope(|scope| {
        let others: Vec<_> = (1..workers).map(|_| scope.spawn(|| worker(None))).collect();
        let mut results = worker(Some(ends));
        results.extend(others.into_iter().flat_map(|other| other.join().expect("a worker does not panic")));
        results
    });
    results.sort_by_key(|(position, _)| *position);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

/// After an error the connections are dropped, which also frees their locks.
fn carry_out(context: &Context<'_>, group: &[&Planned], kept: &mut Option<Ends>) -> Vec<TableResult> {
    group.iter().for_each(|table| context.tell(Event::Started { task: table.position, estimate: table.rows }));
    let mut results: Vec<_> =
        group.iter().map(|table| TableResult { task: table.name.clone(), ..TableResult::default() }).collect();
    let outcome = kept.take().map_or_else(|| Ends::connect(context), Ok).and_then(|mut ends| {
        let act = if context.work.options.verify { verify::verify } else { replicate };
        act(context, &mut ends, group, &mut results).map(|()| *kept = Some(ends))
    });
    for (table, result) in group.iter().zip(&mut results) {
        if let Err(error) = &outcome {
            result.error = Some(error.clone().in_table(&table.name).to_string());
            result.needs_person = error.needs_person();
        }
        context.log(Verbosity::Normal, table, &result.summary);
        for line in result.differences.iter().chain(&result.warning).chain(&result.error) {
            context.log(Verbosity::Quiet, table, line);
        }
        context.tell(Event::Finished { task: table.position, result: result.clone() });
    }
    results
}

//! Reads a source into packs.
//!
//! The usual pipeline runs, with a `shipment` for its destination. That sorts each table's rows into `shares`, gathers
//! them as `cargo`, and has the `writer` turn that into one pack for each share. A snapshot is a second pass over the
//! tables that the first did not read whole.

mod cargo;
mod loader;
mod places;
mod publish;
mod shares;
mod shipment;
mod sink;
mod state;
mod survey;
mod writer;

use std::{
    sync::{Arc, Mutex, PoisonError, atomic::AtomicBool},
    time::Duration,
};

use jobdeck_model::{
    pack::{Mark, Share},
    replication::{ALL_TABLES, Mode, RunOptions},
};

use self::{cargo::Cargo, shipment::Shipment, writer::Writer};
use crate::{
    Error, Event, Listener, Result, TableResult, Work, capture,
    connectors::LOCK_PATIENCE,
    pipeline::{self, Context},
};

pub fn run(
    work: &Work,
    listener: Listener,
    (shares, known): (&[Share], Option<Mark>),
    stop: &AtomicBool,
) -> Result<Vec<TableResult>> {
    let (mut work, writer) = (work.clone(), Writer::new(work)?);
    work.settings.continuous &= !work.options.snapshot;
    let may_stand_by = work.options.snapshot && work.settings.mode == Mode::Cdc;
    let mut lock = writer.lock(if may_stand_by { Duration::ZERO } else { LOCK_PATIENCE })?;
    let mut state = writer.state(lock.is_some(), known)?;
    let has_lost_place = state.mark.is_none() && known.is_some() && !work.options.reload;
    if work.options.reload && has_all_tasks(&work) {
        state.start_epoch();
    }
    // The run's shares need not be all, so a snapshot alone must not move the stream on. A host has but one share.
    let advances = !work.options.snapshot || work.options.reload || state.mark.is_none();
    let advances = advances || (work.collects() && lock.is_some());
    if lock.is_none() && (advances || !may_stand_by) {
        return Err(Error::passing("Another run of this job is reading its source. Try again when it has ended."));
    }
    lock.take_if(|_| may_stand_by && !advances);

    let is_for_all = work.options.snapshot && !shares.iter().any(|share| share.wants_snapshot);
    let wanting = shares.iter().filter(|share| share.wants_snapshot || is_for_all).cloned().collect();
    let (last, listener) = Last::hold_back(listener);
    let shipment = Shipment::new(&work, shares.into(), writer, state, listener.clone())?;
    let read = Read { work: &work, shipment: &shipment, wanting, listener };
    let outcome = match work.settings.mode {
        _ if !advances => read.snapshot_alone(),
        Mode::Cdc => read.capture(stop),
        _ => read.tables(),
    };
    if has_lost_place && work.settings.mode == Mode::LoadFolder {
        let risk = "A file that was renamed or has grown since it was last loaded is now in the table twice.";
        shipment.warn(format!("The record of the loaded files was lost, so all were read again. {risk}"));
    }
    last.tell(outcome, &shipment.warnings())
}

fn has_all_tasks(work: &Work) -> bool {
    work.elsewhere.is_empty() && (work.options.tasks.is_empty() || work.options.tasks.iter().any(|it| it == ALL_TABLES))
}

fn has_failed(results: &[TableResult]) -> bool {
    results.iter().any(|result| result.error.is_some())
}

struct Read<'a> {
    work: &'a Work,
    shipment: &'a Arc<Shipment>,
    wanting: Vec<Share>,
    listener: Listener,
}

impl Read<'_> {
    fn tables(&self) -> Result<Vec<TableResult>> {
        let results =
            pipeline::run_tables(&Context::packing(self.work, self.listener.clone(), Some(self.shipment.clone())))?;
        if has_failed(&results) {
            return Ok(results);
        }
        let cargo = self.shipment.take_cargo()?;
        let needs_snapshot = !self.wanting.is_empty() && !self.shipment.is_self_contained(&cargo);
        let snapshot = needs_snapshot.then(|| self.quiet_snapshot(Some(cargo.whole_tables()))).transpose()?;
        self.shipment.publish(cargo, snapshot.map(|cargo| (cargo, &self.wanting[..]))).map(|()| results)
    }

    /// A continuous run has no end, so it begins with the snapshot.
    fn capture(&self, stop: &AtomicBool) -> Result<Vec<TableResult>> {
        let add_snapshot = || {
            let is_done = self.wanting.is_empty() || self.shipment.progress().snapshot.is_some();
            if is_done { Ok(()) } else { self.shipment.add_snapshot(self.quiet_snapshot(None)?, &self.wanting) }
        };
        let is_continuous = self.work.settings.continuous;
        if is_continuous && self.shipment.progress().state.mark.is_some() {
            add_snapshot()?;
            self.shipment.tell();
        }
        let results = capture::run(self.work, self.listener.clone(), Some(self.shipment.clone()), stop)?;
        if !is_continuous && !results.is_empty() && !has_failed(&results) {
            if !self.shipment.progress().has_published {
                self.shipment.publish(self.shipment.take_cargo()?, None)?;
            }
            add_snapshot()?;
        }
        Ok(results)
    }

    fn snapshot_alone(&self) -> Result<Vec<TableResult>> {
        let (results, cargo) = self.snapshot(None, self.listener.clone())?;
        if !has_failed(&results) {
            self.shipment.add_snapshot(cargo, &self.wanting)?;
        }
        Ok(results)
    }

    /// Beside the run's own tasks, it shows only in the log.
    fn quiet_snapshot(&self, at_hand: Option<Cargo>) -> Result<Cargo> {
        let listener = self.listener.clone();
        let logging = move |event| {
            if let Event::Log { level, text } = event {
                listener(Event::Log { level, text: format!("For the snapshot: {text}") });
            }
        };
        let (results, cargo) = self.snapshot(at_hand, Arc::new(logging))?;
        for TableResult { error, needs_person, warning, .. } in results {
            error.map_or(Ok(()), |error| Err(Error::new(error).lasting_if(needs_person)))?;
            warning.into_iter().for_each(|warning| self.shipment.warn(warning));
        }
        Ok(cargo)
    }

    /// Reads all of the job's tables but those at hand.
    fn snapshot(&self, at_hand: Option<Cargo>, listener: Listener) -> Result<(Vec<TableResult>, Cargo)> {
        let mut work = Work { options: RunOptions::default(), ..self.work.clone() };
        work.tasks.append(&mut work.elsewhere);
        let pass = self.shipment.snapshot_pass(&work, self.wanting.clone(), at_hand)?;
        let context = Context::packing(&work, listener, Some(pass.clone()));
        let results = match work.settings.mode {
            Mode::Cdc => capture::take_snapshot(&context)?,
            _ => pipeline::run_tables(&context)?,
        };
        self.shipment.learn_from(&pass);
        Ok((results, pass.take_cargo()?))
    }
}

/// The ending of the first table, which stands for the packs and so must not come before they are durable.
struct Last {
    result: Arc<Mutex<Option<TableResult>>>,
    listener: Listener,
}

impl Last {
    fn hold_back(listener: Listener) -> (Self, Listener) {
        let last = Self { result: Arc::default(), listener: listener.clone() };
        let held = last.result.clone();
        let holding = move |event| match event {
            Event::Finished { task: 0, result } => *held.lock().unwrap_or_else(PoisonError::into_inner) = Some(result),
            event => listener(event),
        };
        (last, Arc::new(holding))
    }

    /// An error is the caller's to report.
    fn tell(self, outcome: Result<Vec<TableResult>>, warnings: &[String]) -> Result<Vec<TableResult>> {
        let mut results = outcome?;
        let Some(mut first) = self.result.lock().unwrap_or_else(PoisonError::into_inner).take() else {
            return Ok(results);
        };
        if !warnings.is_empty() {
            first.warning = Some(Vec::from_iter(first.warning.into_iter().chain(warnings.iter().cloned())).join(" "));
        }
        results[0] = first.clone();
        (self.listener)(Event::Finished { task: 0, result: first });
        Ok(results)
    }
}

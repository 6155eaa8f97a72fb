//! What all of a run's tables share: the settings, the listener, the rate limit, and a worker's connections.

use std::{
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

use jobdeck_model::replication::{Mode, RowCounts, Verbosity};

use super::{Packer, Planned, plan};
use crate::{
    Event, Listener, Result, Work,
    connectors::{self, Connection, Options, Rows, Selection, Trace},
    data::Batch,
};

const PROGRESS_EVERY: Duration = Duration::from_millis(100);

pub struct Context<'a> {
    pub work: &'a Work,
    /// Stands in for the destination.
    pub packer: Option<Arc<dyn Packer>>,
    listener: Listener,
    /// When the rows read so far will have been paid for.
    rate: Mutex<Instant>,
}

pub struct Ends {
    pub source: Box<dyn Connection>,
    pub destination: Box<dyn Connection>,
    pub source_identity: String,
    pub destination_identity: String,
}

/// Counts one task's rows, and reports them.
pub struct Meter {
    task: usize,
    pub read: u64,
    reported_at: Instant,
}

impl<'a> Context<'a> {
    pub fn new(work: &'a Work, listener: Listener) -> Self {
        Self::packing(work, listener, None)
    }

    pub fn packing(work: &'a Work, listener: Listener, packer: Option<Arc<dyn Packer>>) -> Self {
        Self { work, packer, listener, rate: Mutex::new(Instant::now()) }
    }

    pub fn plan(&self, ends: &mut Ends) -> Result<Vec<Planned>> {
        let mut tables = plan(self.work, &mut *ends.source, ends.destination.naming())?;
        self.packer.iter().try_for_each(|packer| packer.plan(self, &mut tables, &mut *ends.source))?;
        Ok(tables)
    }

    /// What becomes of rows in a pack shows only where it is applied.
    pub fn sum_up(&self, counts: RowCounts) -> String {
        if self.packer.is_some() { format!("{} read", counts.read) } else { counts.to_string() }
    }

    pub fn tell(&self, event: Event) {
        (self.listener)(event);
    }

    pub fn log(&self, level: Verbosity, table: &Planned, text: &str) {
        if !text.is_empty() {
            let names_its_table = text.starts_with("In table");
            self.say(level, if names_its_table { text.into() } else { format!("{}: {text}", table.name) });
        }
    }

    pub fn say(&self, level: Verbosity, text: String) {
        if level <= self.work.settings.verbosity {
            self.tell(Event::Log { level, text });
        }
    }

    pub fn options(&self, is_writer: bool) -> Options {
        let (settings, listener) = (&self.work.settings, self.listener.clone());
        let trace: Trace = Arc::new(move |text| listener(Event::Log { level: Verbosity::Verbose, text: text.into() }));
        let timeout = settings.command_timeout.map(|timeout| timeout.duration());
        let trace = (settings.verbosity == Verbosity::Verbose).then_some(trace);
        Options { is_writer, timeout, trace, is_capture: settings.mode == Mode::Cdc }
    }

    /// Runs a reader with the job's batch size and rate limit.
    pub fn collect(
        &self,
        take: &mut dyn FnMut(Batch) -> Result<()>,
        read: impl FnOnce(&mut Rows<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut paced = |batch: Batch| {
            self.pace(batch.len());
            take(batch)
        };
        Rows::collect(self.most_rows(), &mut paced, read)
    }

    pub fn read(
        &self,
        from: &mut dyn Connection,
        selection: &Selection,
        take: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        self.collect(take, |rows| from.read(selection, rows))
    }

    /// The most rows that travel together.
    pub fn most_rows(&self) -> Option<u32> {
        let (size, limit) = (self.work.settings.batch_size, self.work.settings.rate_limit);
        size.into_iter().chain(limit.map(|limit| limit.div_ceil(10))).min()
    }

    /// Waits until the rate limit allows for these rows.
    pub fn pace(&self, rows: usize) {
        let Some(limit) = self.work.settings.rate_limit else { return };
        let time = Duration::from_secs(rows as u64) / limit.max(1);
        let mut paid = self.rate.lock().unwrap_or_else(PoisonError::into_inner);
        // Time in which nothing was read earns credit for one batch at most.
        *paid = (*paid + time).max(Instant::now());
        let due = *paid;
        drop(paid);
        thread::sleep(due.saturating_duration_since(Instant::now()));
    }
}

impl Ends {
    pub fn connect(context: &Context<'_>) -> Result<Self> {
        let options = &context.work.options;
        let destination = || match &context.packer {
            Some(packer) => Ok(packer.clone().connect()),
            None => connectors::connect(&context.work.destination, &context.options(!options.verify || options.repair)),
        };
        Self::with(context, destination)
    }

    /// The source comes first, so that a mistake there creates no destination.
    pub fn with(context: &Context<'_>, destination: impl FnOnce() -> Result<Box<dyn Connection>>) -> Result<Self> {
        let mut source = connectors::connect(&context.work.source, &context.options(false))?;
        let source_identity = source.identity()?;
        let mut destination = destination()?;
        Ok(Self { source, source_identity, destination_identity: destination.identity()?, destination })
    }
}

impl Meter {
    pub fn new(table: &Planned) -> Self {
        Self { task: table.position, read: 0, reported_at: Instant::now() }
    }

    pub fn count(&mut self, context: &Context<'_>, rows: usize) {
        self.read += rows as u64;
        if self.reported_at.elapsed() >= PROGRESS_EVERY {
            self.reported_at = Instant::now();
            context.tell(Event::Progress { task: self.task, read: self.read });
        }
    }
}

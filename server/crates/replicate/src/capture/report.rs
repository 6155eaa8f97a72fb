//! What a capture has done to each table so far, and what it tells the listener.

use std::time::{Duration, Instant};

use jobdeck_model::replication::{RowCounts, Verbosity};

use super::Gauge;
use crate::{
    Error, Event, Result, TableResult,
    pipeline::{Context, Planned},
};

const TELL_EVERY: Duration = Duration::from_millis(500);

pub struct Report<'a> {
    context: &'a Context<'a>,
    /// Every table that the run has had, in the order in which they came.
    tables: Vec<Tally>,
    told_at: Instant,
    pub gauge: &'a Gauge,
}

#[derive(Default)]
struct Tally {
    result: TableResult,
    snapshot_rows: Option<u64>,
    changes: u64,
    zero_dates_nulled: u64,
    has_news: bool,
}

impl<'a> Report<'a> {
    pub fn new(context: &'a Context<'a>, gauge: &'a Gauge) -> Self {
        Self { context, tables: Vec::new(), told_at: Instant::now(), gauge }
    }

    /// Gives each table its position among the run's.
    pub fn plan(&mut self, tables: &mut [Planned]) {
        let known = self.tables.len();
        for table in tables.iter_mut() {
            table.position = self.tables.iter().position(|each| each.result.task == table.name).unwrap_or_else(|| {
                let result = TableResult { task: table.name.clone(), ..TableResult::default() };
                self.tables.push(Tally { result, ..Tally::default() });
                self.tables.len() - 1
            });
        }
        if self.tables.len() > known {
            self.context
                .tell(Event::Planned { tasks: self.tables.iter().map(|each| each.result.task.clone()).collect() });
            for (task, tally) in self.tables.iter_mut().enumerate() {
                self.context.tell(Event::Started { task, estimate: None });
                tally.has_news = tally.result.rows > 0;
            }
            self.gauge.tell_again();
        }
    }

    pub fn snapshot(&mut self, table: &Planned, loaded: &TableResult) {
        self.context.log(Verbosity::Normal, table, &format!("snapshot: {}", loaded.summary));
        let tally = &mut self.tables[table.position];
        *tally.snapshot_rows.get_or_insert(0) += loaded.counts.read;
        tally.add(loaded.counts);
    }

    /// `counts.read` is the number of changes.
    pub fn changes(&mut self, table: &Planned, counts: RowCounts, zero_dates_nulled: u64) {
        let tally = &mut self.tables[table.position];
        tally.changes += counts.read;
        tally.zero_dates_nulled += zero_dates_nulled;
        tally.add(counts);
    }

    /// Tells what is new, unless it has just done so.
    pub fn tell(&mut self) {
        if self.told_at.elapsed() < TELL_EVERY {
            return;
        }
        self.told_at = Instant::now();
        for (task, tally) in self.tables.iter_mut().enumerate().filter(|(_, tally)| tally.has_news) {
            tally.has_news = false;
            self.context.tell(Event::Progress { task, read: tally.result.rows });
        }
    }

    /// The tables move together, so an error is that of them all.
    pub fn finish(self, outcome: Result<()>) -> Result<Vec<TableResult>> {
        if self.tables.is_empty() {
            return outcome.map(|()| Vec::new());
        }
        let needs_person = outcome.as_ref().is_err_and(Error::needs_person);
        let error = outcome.err().map(|error| error.to_string());
        let mut results = Vec::new();
        for (task, tally) in self.tables.into_iter().enumerate() {
            let result = TableResult {
                summary: tally.summary(self.context),
                error: error.clone(),
                needs_person,
                ..tally.result
            };
            self.context.say(Verbosity::Normal, format!("{}: {}", result.task, result.summary));
            self.context.tell(Event::Finished { task, result: result.clone() });
            results.push(result);
        }
        error.into_iter().for_each(|error| self.context.say(Verbosity::Quiet, error));
        Ok(results)
    }
}

impl Tally {
    fn add(&mut self, counts: RowCounts) {
        self.result.counts += counts;
        self.result.rows = self.result.counts.read;
        self.has_news |= counts.read > 0;
    }

    fn summary(&self, context: &Context<'_>) -> String {
        let mut summary = context.sum_up(self.result.counts);
        if let Some(rows) = self.snapshot_rows {
            summary += &format!("; {rows} from a snapshot and {} as changes", self.changes);
        }
        if self.zero_dates_nulled > 0 {
            summary += &format!("; zero dates written as NULL: {}", self.zero_dates_nulled);
        }
        summary
    }
}

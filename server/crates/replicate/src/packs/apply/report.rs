//! What the packs have done to each table so far, and what the listener is told of it.

use jobdeck_model::{
    pack::{PackName, PackNews},
    replication::{RowCounts, Verbosity},
};

use super::arrival::Arrival;
use crate::{
    Event, Result, TableResult,
    data::TableName,
    packs::content::Decoder,
    pipeline::{Context, Meter, Planned},
};

pub struct Report<'a> {
    context: &'a Context<'a>,
    /// Every table that the run has had, in the order in which they came, with its zero dates that became NULL.
    tables: Vec<(TableResult, u64)>,
    /// The first and the last that this run has applied.
    packs: Option<(PackName, PackName)>,
}

impl<'a> Report<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self { context, tables: Vec::new(), packs: None }
    }

    /// Gives each table its position among the run's.
    pub fn plan(&mut self, tables: &mut [Planned]) {
        let known = self.tables.len();
        for table in tables.iter_mut() {
            let found = self.tables.iter().position(|(result, _)| result.task == table.name);
            table.position = found.unwrap_or(self.tables.len());
            if found.is_none() {
                self.tables.push((TableResult { task: table.name.clone(), ..TableResult::default() }, 0));
            }
        }
        if self.tables.len() > known {
            self.context.tell(Event::Planned { tasks: self.tables.iter().map(|it| it.0.task.clone()).collect() });
            for task in 0..self.tables.len() {
                let estimate = tables.iter().find(|table| table.position == task).and_then(|table| table.rows);
                self.context.tell(Event::Started { task, estimate });
            }
        }
    }

    /// News goes with a table, so the job's own tasks stand in while no pack has named one.
    pub fn tell(&mut self, news: PackNews) {
        self.plan_some();
        self.context.tell(Event::Packs(news));
    }

    pub fn meter(&self, table: &Planned) -> Meter {
        let mut meter = Meter::new(table);
        meter.read = self.tables[table.position].0.counts.read;
        meter
    }

    pub fn applied(&mut self, packs: &[Decoder]) {
        for name in packs.iter().map(|pack| pack.pack.header().name) {
            self.packs.get_or_insert((name, name)).1 = name;
        }
        self.packs.into_iter().for_each(|(_, last)| self.tell(PackNews::Applied { mark: last.mark }));
    }

    pub fn add(&mut self, arrival: &Arrival<'_>, counts: RowCounts, is_incremental: bool) {
        let task = arrival.planned.position;
        let (result, nulled) = &mut self.tables[task];
        let counts = RowCounts { read: arrival.meter.read - result.counts.read, ..counts };
        result.counts += counts;
        result.rows += if is_incremental { counts.changed() } else { counts.read };
        *nulled += arrival.zero_dates_nulled;
        self.context.tell(Event::Progress { task, read: result.counts.read });
    }

    /// The tables move together, so an error is that of them all. `last` is the pack at which the destination stands.
    pub fn finish(mut self, outcome: Result<()>, last: Option<PackName>) -> Vec<TableResult> {
        self.plan_some();
        let error = outcome.err();
        for (task, (result, nulled)) in self.tables.iter_mut().enumerate() {
            result.summary = match (self.packs, last) {
                (Some((first, last)), _) => format!("{}, from {}", result.counts, called(first, last)),
                (None, Some(last)) if error.is_none() => {
                    format!("nothing to do, as {} was applied before", called(last, last))
                }
                (None, _) => "no pack was applied".into(),
            };
            if *nulled > 0 {
                result.summary += &format!("; zero dates written as NULL: {nulled}");
            }
            result.error = error.as_ref().map(ToString::to_string);
            result.needs_person = error.as_ref().is_some_and(|error| error.needs_person());
            self.context.say(Verbosity::Normal, format!("{}: {}", result.task, result.summary));
            self.context.tell(Event::Finished { task, result: result.clone() });
        }
        error.into_iter().for_each(|error| self.context.say(Verbosity::Quiet, error.to_string()));
        self.tables.into_iter().map(|(result, _)| result).collect()
    }

    fn plan_some(&mut self) {
        if self.tables.is_empty() {
            let name = self.context.work.tasks.first().and_then(|task| task.own_name());
            let name = name.unwrap_or(jobdeck_model::replication::ALL_TABLES);
            self.plan(&mut [Planned::bare(name, TableName::plain(name))]);
        }
    }
}

fn called(first: PackName, last: PackName) -> String {
    let one = |pack: PackName| format!("{} {}", if pack.is_snapshot { "snapshot" } else { "pack" }, pack.mark.number);
    if first == last { one(last) } else { format!("{} to {}", one(first), one(last)) }
}

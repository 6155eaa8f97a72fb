//! One round of a capture: find how each table stands, give a snapshot to those that need one, and follow the changes.

use std::{
    collections::HashSet,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    thread,
};

use jobdeck_model::{
    replication::{Deletes, Verbosity},
    time::Timestamp,
};

use super::{
    Captured, ChangeSource, Position, Report, Snapshot, described,
    feed::{Bookmark, CaptureFeed, captured},
    reader::{self, Ending, Followed, Reading},
    writer,
};
use crate::{
    Error, Event, Result, TableResult,
    data::TableName,
    pipeline::{self, Context, Ends, Feed, Planned, Standing, TableFeed, Turn},
};

pub struct Run<'a> {
    context: &'a Context<'a>,
    ends: Ends,
    source: Box<dyn ChangeSource>,
    /// The tasks that have yet to be reloaded; an empty list means all.
    reloads: Option<Vec<String>>,
    stop: &'a AtomicBool,
    locked: HashSet<TableName>,
    /// The tasks whose changes could not be followed since the last snapshot.
    reshaped: Vec<String>,
    /// Where a run that is not continuous ends.
    end: Option<Position>,
}

/// The tables of a round, and how the source has them.
struct Round<'a> {
    tables: &'a [Planned],
    shapes: Vec<Captured>,
    epochs: Vec<String>,
}

/// The tables whose changes can be followed, parents first.
#[derive(Default)]
struct Following<'a> {
    tables: Vec<Followed<'a>>,
    standings: Vec<Standing>,
}

impl<'a> Run<'a> {
    pub fn new(
        context: &'a Context<'a>,
        ends: Ends,
        source: Box<dyn ChangeSource>,
        reloads: Option<Vec<String>>,
        stop: &'a AtomicBool,
    ) -> Self {
        Self { context, ends, source, reloads, stop, locked: HashSet::new(), reshaped: Vec::new(), end: None }
    }

    pub fn carry_out(&mut self, report: &mut Report<'_>) -> Result<()> {
        let outcome = self.rounds(report);
        // What the source retains matters most when the capture fails.
        report.gauge.retained(self.source.retained_bytes().unwrap_or_default());
        outcome
    }

    pub fn take_snapshot(&mut self, report: &mut Report<'_>) -> Result<()> {
        let mut tables = self.context.plan(&mut self.ends)?;
        let shapes = described(self.context.work, &tables, &mut *self.ends.source)?;
        report.plan(&mut tables);
        let (snapshot, due) = (self.source.snapshot(&shapes)?, Vec::from_iter(tables.iter().map(|table| vec![table])));
        self.load(&Round { tables: &tables, shapes, epochs: vec![String::new(); tables.len()] }, &due, snapshot, report)
    }

    fn rounds(&mut self, report: &mut Report<'_>) -> Result<()> {
        while !self.is_stopped() {
            match self.round(report)? {
                Ending::Done => break,
                Ending::Reshaped(task) => self.reshaped.push(task),
                Ending::Outdated => {}
            }
        }
        Ok(())
    }

    fn round(&mut self, report: &mut Report<'_>) -> Result<Ending> {
        let work = self.context.work;
        let mut tables = self.context.plan(&mut self.ends)?;
        let shapes = described(work, &tables, &mut *self.ends.source)?;
        let check = self.source.check(&shapes)?;
        if !check.missing.is_empty() {
            let findings: String = check.missing.iter().map(|finding| format!("\n{finding}")).collect();
            return Err(Error::new(format!("The source is not ready for capture.{findings}")));
        }
        report.plan(&mut tables);
        let turns = tables.iter().map(|table| self.turn(table)).collect::<Result<Vec<_>>>()?;
        if turns.iter().all(|turn| turn.standing.claim.position.is_null()) {
            if !check.creates.is_empty() {
                self.context.say(Verbosity::Normal, format!("In the source, this needs {}.", check.creates.join("; ")));
            }
            check.warnings.iter().for_each(|finding| self.context.say(Verbosity::Quiet, finding.to_string()));
        }

        let saved = tables.iter().zip(&turns).map(|(table, turn)| captured(table, turn.prepared.schema.clone()));
        let saved = saved.collect::<Result<Vec<_>>>()?;
        let mut round = Round { tables: &tables, shapes, epochs: self.source.set_up(&saved)? };
        let groups = pipeline::by_foreign_keys(&tables, &mut *self.ends.destination);
        let (mut following, due) = self.sort_out(&round, &groups, turns, &saved);
        if let Some(from) = following.position() {
            self.source.open(&following.shapes(), &from)?;
        }
        if saved != round.shapes {
            round.epochs = self.source.set_up(&round.shapes)?;
        }
        if due.is_empty() {
            if !work.settings.continuous && self.end.is_none() {
                self.end = Some(self.source.end()?);
            }
            return self.follow(&round, &mut following, self.end.clone(), report);
        }

        let loaded: Vec<_> = due.iter().flatten().map(|table| round.shapes[round.place(table)].clone()).collect();
        let taken_at = Timestamp::now();
        report.gauge.waiting(taken_at);
        let snapshot = self.source.snapshot(&loaded)?;
        // The snapshot joins tables that stand at its very position.
        if !following.tables.is_empty()
            && let ending @ Ending::Reshaped(_) =
                self.follow(&round, &mut following, Some(snapshot.position.clone()), report)?
        {
            return Ok(ending);
        }
        let position = snapshot.position.clone();
        report.gauge.waiting(taken_at);
        self.load(&round, &due, snapshot, report)?;
        if work.settings.continuous || self.is_stopped() {
            return Ok(Ending::Outdated);
        }
        // The snapshot was taken after the run started.
        self.source.acknowledge(&position).map(|()| Ending::Done)
    }

    fn turn(&mut self, table: &Planned) -> Result<Turn> {
        if self.locked.insert(table.destination.clone()) {
            pipeline::lock(&mut *self.ends.destination, table)?;
        }
        let prepare = |run: &mut Self| {
            let rows = TableFeed::new(table, run.context, &mut *run.ends.source)?;
            let mut feed = CaptureFeed { rows, reloads: run.reloads(table), snapshot: None };
            Turn::prepare(run.context, &mut run.ends, table, &mut feed, false)
        };
        prepare(self).map_err(|error| error.in_table(&table.name))
    }

    /// Gives the tables that can be followed, and the groups of those that need a snapshot. One that has gained a
    /// column is among both. Tables that foreign keys tie together cannot go on without each other.
    fn sort_out<'r>(
        &self,
        round: &Round<'_>,
        groups: &[Vec<&'r Planned>],
        turns: Vec<Turn>,
        saved: &[Captured],
    ) -> (Following<'r>, Vec<Vec<&'r Planned>>) {
        let (mut following, mut due) = (Following::default(), Vec::new());
        let mut turns: Vec<_> = turns.into_iter().map(Some).collect();
        for group in groups {
            let followed = group.iter().map(|&table| {
                let at = round.place(table);
                let turn = turns[at].take()?;
                let bookmark = Bookmark::of(&turn.standing.claim)?;
                let is_unaltered = turn.landing.target.alterations.as_ref().is_some_and(Vec::is_empty);
                let is_reshaped = self.reshaped.contains(&table.name);
                if bookmark.epoch != round.epochs[at] || is_reshaped {
                    let text = "It has changed in a way that left no record, so it gets a new snapshot.";
                    self.context.log(Verbosity::Normal, table, text);
                    return None;
                }
                let Turn { standing, prepared, landing } = turn;
                let (shape, sees_deletes) = (saved[at].clone(), prepared.deletes != Deletes::Ignore);
                is_unaltered.then_some((Followed { table, shape, landing, bookmark, sees_deletes }, standing))
            });
            match followed.collect::<Option<Vec<_>>>() {
                Some(followed) => {
                    let has_grown = |table: &&Planned| saved[round.place(table)] != round.shapes[round.place(table)];
                    due.push(group.iter().copied().filter(has_grown).collect());
                    for (table, standing) in followed {
                        following.tables.push(table);
                        following.standings.push(standing);
                    }
                }
                None => due.push(group.clone()),
            }
        }
        due.retain(|group: &Vec<_>| !group.is_empty());
        (following, due)
    }

    fn load(
        &mut self,
        round: &Round<'_>,
        due: &[Vec<&Planned>],
        snapshot: Snapshot,
        report: &mut Report<'_>,
    ) -> Result<()> {
        let reader = Mutex::new(snapshot.source);
        for group in due {
            if self.is_stopped() {
                return Ok(());
            }
            let mut feeds: Vec<Box<dyn Feed + '_>> = Vec::new();
            for &table in group {
                let mut rows = TableFeed::new(table, self.context, &mut *self.ends.source)?;
                // The epoch is that of the columns as they were described then.
                rows.selection.schema = round.shapes[round.place(table)].schema.clone();
                let (epoch, columns) = (round.epochs[round.place(table)].clone(), rows.selection.schema.columns.len());
                let bookmark = Bookmark { position: snapshot.position.clone(), epoch, columns };
                feeds.push(Box::new(CaptureFeed {
                    rows,
                    reloads: self.reloads(table),
                    snapshot: Some((&reader, bookmark)),
                }));
                self.context.tell(Event::Started { task: table.position, estimate: table.rows });
            }
            let mut results = vec![TableResult::default(); group.len()];
            let loaded = pipeline::transfer(self.context, &mut self.ends, group, feeds, &mut results);
            loaded.map_err(|error| error.in_table(&group[0].name))?;
            for (table, result) in group.iter().zip(&results) {
                self.context.tell(Event::Started { task: table.position, estimate: None });
                report.snapshot(table, result);
            }
        }
        (self.reloads, self.reshaped) = (None, Vec::new());
        self.context.packer.iter().try_for_each(|packer| packer.settle())
    }

    fn follow(
        &mut self,
        round: &Round<'_>,
        following: &mut Following<'_>,
        until: Option<Position>,
        report: &mut Report<'_>,
    ) -> Result<Ending> {
        let (context, naming) = (self.context, self.ends.destination.naming());
        let (catalog, from) = (&mut *self.ends.source, following.position().unwrap_or_default());
        // A change of shape need not be in the source's record, and a new table is not.
        let mut is_current = |source: &mut dyn ChangeSource| {
            let shapes = described(context.work, &pipeline::plan(context.work, catalog, naming)?, catalog)?;
            Ok(shapes == round.shapes && source.set_up(&shapes)? == round.epochs)
        };
        let ((parcels, arriving), (answering, answers)) = (mpsc::channel(), mpsc::channel());
        let (source, tables, stop) = (&mut *self.source, &following.tables[..], self.stop);
        let acknowledges = tables.len() == round.tables.len();
        let reading =
            Reading { context, gauge: report.gauge, tables, from, until, acknowledges, stop, parcels, answers };
        thread::scope(|scope| {
            let reader = scope.spawn(|| reader::read(source, reading, &mut is_current));
            let destination = &mut *self.ends.destination;
            let written =
                writer::write(context, destination, tables, &mut following.standings, arriving, answering, report);
            // Whichever failed first has made the other stop.
            match (written, reader.join().expect("a reader does not panic")) {
                (Err(writer::Fault::Own(error)), _) => Err(error),
                (Err(writer::Fault::Lost(task)), _) => Ok(Ending::Reshaped(task)),
                (_, read) => read,
            }
        })
    }

    fn reloads(&self, table: &Planned) -> bool {
        self.reloads.as_ref().is_some_and(|chosen| pipeline::is_chosen(chosen, &table.name))
    }

    fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

impl Round<'_> {
    fn place(&self, table: &Planned) -> usize {
        self.tables.iter().position(|each| each.position == table.position).expect("it is one of the round's")
    }
}

impl Following<'_> {
    fn position(&self) -> Option<Position> {
        self.tables.iter().map(|table| &table.bookmark.position).min_by_key(|position| position.sequence).cloned()
    }

    fn shapes(&self) -> Vec<Captured> {
        self.tables.iter().map(|table| table.shape.clone()).collect()
    }
}

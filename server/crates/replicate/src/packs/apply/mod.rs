//! Applies a stream's packs to a destination: in order, once, and each in one transaction.
//!
//! The destination's `record` says which packs it is owed. A `commit` fits each of their tables to it as an `arrival`,
//! by the rules of any other run, and where rows are collected the `marker` adds their host.

mod arrival;
mod commit;
mod marker;
mod record;
mod report;

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use jobdeck_model::{
    pack::{Mark, PackName, PackNews, owed},
    time::Timestamp,
    work::Shipping,
};
use jobdeck_pack::Shelf;

use self::{
    record::{Record, Stamp, covers, has_reached},
    report::Report,
};
use super::content::{Decoder, Table};
use crate::{
    Error, Event, Result, TableResult,
    connectors::{self, Connection},
    data::TableName,
    pipeline::{self, Context, Planned, Standing},
};

/// Packs of edits that have piled up share a transaction, up to this many and this size.
const MOST_PACKS: usize = 100;
const MOST_BYTES: u64 = 16 << 20;
/// Between two looks at the shelf: the least after a pack has come, the most when all is quiet.
const PAUSES: [Duration; 2] = [Duration::from_millis(5), Duration::from_millis(100)];
/// How long the first pack that a follower meets waits for the one before it, which a restored destination never gets.
const GAP_PATIENCE: Duration = Duration::from_secs(2);
const CHECK_EVERY: Duration = Duration::from_secs(10);

struct Applier<'a> {
    context: &'a Context<'a>,
    shipping: &'a Shipping,
    share: u64,
    shelf: Shelf,
    destination: Box<dyn Connection>,
    record: Record,
    report: Report<'a>,
}

enum Fault {
    /// Only a snapshot helps, for the reason in this sentence.
    Gap(String),
    Own(Error),
}

/// Goes at least as far as `through`, or without that follows the shelf until `stop` is set.
pub fn run(
    context: &Context<'_>,
    shipping: &Shipping,
    (share, through): (u64, Option<Mark>),
    stop: &AtomicBool,
) -> Result<Vec<TableResult>> {
    let shelf = Shelf::new(&shipping.shelf.as_ref().ok_or_else(|| Error::usage("This host has no shelf."))?.dir);
    let mut destination = connectors::connect(&context.work.destination, &context.options(true))?;
    let record = Record::open(context, shipping, &mut *destination)?;
    let mut applier = Applier { context, shipping, share, shelf, destination, record, report: Report::new(context) };
    let outcome = applier.carry_out(through, stop).map_err(|fault| match fault {
        Fault::Own(error) => error,
        Fault::Gap(why) => {
            applier.report.tell(PackNews::Gap { applied: applier.applied() });
            Error::passing(format!("{why} The destination needs a snapshot."))
        }
    });
    Ok(applier.report.finish(outcome, applier.record.progress.pack))
}

impl Applier<'_> {
    fn carry_out(&mut self, through: Option<Mark>, stop: &AtomicBool) -> Result<(), Fault> {
        let (work, mut tables) = (self.context.work, self.recorded_tables());
        tables.retain(|table| pipeline::is_chosen(&work.options.tasks, &table.name));
        tables.retain(|table| work.elsewhere.iter().all(|task| task.own_name() != Some(&table.name)));
        self.report.plan(&mut tables);
        let Some(through) = through else { return self.follow(stop) };
        let (packs, goal) = (self.at_hand()?, self.no_earlier_than_applied(through));
        // One that was asked for is applied even where nothing is known to be missing.
        let is_asked_for = work.options.snapshot && owed(&packs, None, goal).is_some();
        let loss = self.find_loss()?;
        if is_asked_for && self.collects() && loss.is_none() {
            // The packs before it may have rows that the host no longer has.
            self.reach(goal, packs.clone(), None, &AtomicBool::new(false))?;
        }
        let loss = loss.or(is_asked_for.then(|| "The run asks for one.".into()));
        self.reach(goal, packs, loss, &AtomicBool::new(false))?;
        self.tell_applied();
        Ok(())
    }

    fn follow(&mut self, stop: &AtomicBool) -> Result<(), Fault> {
        let (mut check_at, mut busy_at, mut early_since, mut lag_ms) = (Instant::now(), Instant::now(), None, None);
        let first = self.applied();
        self.tell_applied();
        while !stop.load(Ordering::Relaxed) {
            let mut loss = None;
            if Instant::now() >= check_at {
                loss = self.find_loss()?;
                check_at = Instant::now() + CHECK_EVERY;
            }
            let listed_at = Instant::now();
            let (packs, applied) = (self.at_hand()?, self.applied());
            let listing = listed_at.elapsed();
            let latest = packs.iter().map(|pack| pack.mark).max_by_key(|mark| mark.at);
            let goal = latest.filter(|&latest| !applied.is_some_and(|applied| has_reached(applied, latest)));
            let is_early = goal.is_some_and(|goal| owed(&packs, applied, goal).is_none());
            early_since = early_since.or(Some(listed_at)).filter(|_| is_early);
            // Once the destination has been in step, a missing pack can only be on its way.
            let is_in_step = applied != first && loss.is_none();
            let waits = early_since.is_some_and(|since| is_in_step || since.elapsed() < GAP_PATIENCE);

            let told = lag_ms;
            if let Some(goal) = goal.or(applied.filter(|_| loss.is_some())).filter(|_| !waits) {
                self.reach(goal, packs, loss, stop)?;
                (busy_at, lag_ms) = (Instant::now(), Some(Timestamp::now().since(goal.at).0.max(0) as u64));
            } else {
                // A long shelf must not keep the machine busy with listing it.
                thread::sleep((busy_at.elapsed() / 10).clamp(PAUSES[0], PAUSES[1]).max(listing * 10));
                lag_ms = lag_ms.filter(|_| busy_at.elapsed() < Duration::from_secs(1)).or(Some(0));
            }
            if lag_ms != told && self.record.progress.pack.is_some() {
                self.context.tell(Event::Behind { lag_ms, retained_bytes: None });
            }
        }
        self.context.tell(Event::Behind { lag_ms: None, retained_bytes: None });
        Ok(())
    }

    /// With a `loss`, which says what is wrong with the destination, the way must start from a snapshot.
    fn reach(
        &mut self,
        goal: Mark,
        mut packs: Vec<PackName>,
        mut loss: Option<String>,
        stop: &AtomicBool,
    ) -> Result<(), Fault> {
        while !stop.load(Ordering::Relaxed) {
            let start = self.applied().filter(|_| loss.is_none());
            let detour = |way: &[PackName]| self.detour(&packs, start, way).filter(|_| loss.is_none());
            let way = owed(&packs, start, goal).map(|way| detour(&way).unwrap_or(way));
            let way = way.ok_or_else(|| Fault::Gap(loss.take().unwrap_or_else(|| self.gap(goal))))?;
            let Some(&first) = way.first() else { break };
            loss = match self.open(&way).and_then(|opened| self.commit(&opened)) {
                Ok(()) => None,
                Err(Fault::Gap(why)) if !first.is_snapshot => Some(why),
                Err(fault) => return Err(fault),
            };
            packs.retain(|&pack| pack != first);
        }
        Ok(())
    }

    /// A host may have pruned the rows of the packs that a snapshot would pass over, so a collector takes those first.
    /// A reload gets past one that cannot be applied.
    fn detour(&self, packs: &[PackName], start: Option<Mark>, way: &[PackName]) -> Option<Vec<PackName>> {
        let leap =
            way.first().filter(|first| first.is_snapshot && self.collects() && !self.context.work.options.reload)?;
        let mut passed = Vec::from_iter(packs.iter().map(|pack| pack.mark).filter(|mark| mark.at <= leap.mark.at));
        passed.sort_by_key(|mark| mark.at);
        passed.into_iter().filter_map(|mark| owed(packs, start, mark)).find(|way| !way.is_empty())
    }

    /// The first packs of the way, as many as go into one transaction.
    fn open(&self, way: &[PackName]) -> Result<Vec<Decoder>, Fault> {
        let (mut opened, mut mark) = (Vec::<Decoder>::new(), self.applied());
        for &name in way.iter().take(MOST_PACKS) {
            let pack = self.shelf.open(name).map_err(Error::from).and_then(Decoder::new);
            let follows = |pack: &Decoder| name.is_snapshot || pack.pack.header().follows == mark;
            match pack {
                Ok(pack) if follows(&pack) && opened.iter().all(|earlier| can_join(earlier, &pack)) => {
                    opened.push(pack)
                }
                _ if !opened.is_empty() => break,
                Ok(_) => {
                    return Err(Fault::Gap(format!("Pack {} is from a source that was restored.", name.mark.number)));
                }
                Err(error) => return Err(error.into()),
            }
            mark = Some(name.mark);
            if opened.iter().map(|each| each.pack.bytes()).sum::<u64>() >= MOST_BYTES {
                break;
            }
        }
        Ok(opened)
    }

    /// Finds a table that no longer has what the record says.
    fn find_loss(&mut self) -> Result<Option<String>> {
        for (position, table) in self.recorded_tables().iter().enumerate() {
            let stamp = match self.standing(table, "") {
                Ok(standing) => Stamp::of(&standing.claim, &self.shipping.source),
                // It may have left the job. If not, its snapshot meets the same fault.
                Err(error) if error.needs_person() => None,
                Err(error) => return Err(error),
            };
            if !stamp.is_some_and(|stamp| covers(stamp.0, self.record.progress.tables[position].pack)) {
                return Ok(Some(lost(&table.destination)));
            }
        }
        Ok(None)
    }

    fn recorded_tables(&self) -> Vec<Planned> {
        self.record.progress.tables.iter().map(|entry| Planned::bare(&entry.task, entry.table.clone())).collect()
    }

    fn standing(&mut self, table: &Planned, identity: &str) -> Result<Standing> {
        let source = if self.collects() { "the hosts" } else { identity };
        Standing::find(table, self.context.work, source, &mut *self.destination)
    }

    fn at_hand(&self) -> Result<Vec<PackName>> {
        let mut packs = self.shelf.list(self.shipping.stream)?;
        packs.retain(|pack| pack.share == self.share);
        Ok(packs)
    }

    /// A mark in another stream or share counts for nothing.
    fn applied(&self) -> Option<Mark> {
        let is_alike = |pack: &PackName| (pack.stream, pack.share) == (self.shipping.stream, self.share);
        self.record.progress.pack.filter(is_alike).map(|pack| pack.mark)
    }

    /// An old snapshot alone would take the destination back.
    fn no_earlier_than_applied(&self, goal: Mark) -> Mark {
        self.applied().filter(|&applied| has_reached(applied, goal)).unwrap_or(goal)
    }

    fn tell_applied(&mut self) {
        self.applied().into_iter().for_each(|mark| self.report.tell(PackNews::Applied { mark }));
    }

    fn gap(&self, goal: Mark) -> String {
        let start =
            self.applied().map_or("the start".into(), |mark| format!("pack {}, the last one applied,", mark.number));
        format!("The packs at hand do not lead from {start} to pack {}.", goal.number)
    }

    fn collects(&self) -> bool {
        self.context.work.collects()
    }
}

fn can_join(earlier: &Decoder, pack: &Decoder) -> bool {
    let has_only_edits = |pack: &Decoder| pack.contents.has_edits() || pack.contents.tables.is_empty();
    let agrees = |one: &Table, other: &Table| match one.task == other.task {
        true => (&one.schema, one.deletes, &one.destination) == (&other.schema, other.deletes, &other.destination),
        false => one.destination != other.destination,
    };
    has_only_edits(earlier)
        && has_only_edits(pack)
        && !earlier.pack.header().name.is_snapshot
        && earlier.contents.tables.iter().all(|one| pack.contents.tables.iter().all(|other| agrees(one, other)))
}

fn lost(table: &TableName) -> String {
    format!("The table {table} has been emptied, dropped or written by something else.")
}

impl Fault {
    fn lost(table: &TableName) -> Self {
        Self::Gap(lost(table))
    }

    fn in_table(self, table: &str) -> Self {
        match self {
            Self::Own(error) => Self::Own(error.in_table(table)),
            gap => gap,
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Own(error)
    }
}

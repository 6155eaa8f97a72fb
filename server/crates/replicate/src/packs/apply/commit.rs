//! One transaction: a pack of changes, or some packs of edits that follow each other.

use std::{collections::HashMap, iter};

use jobdeck_model::{
    job::Task,
    pack::PackName,
    replication::{RowCounts, Verbosity},
};

use super::{Applier, Fault, arrival::Arrival, record::Progress};
use crate::{
    Result,
    capture::Step,
    connectors::Relation,
    packs::content::{Decoder, Table},
    pipeline::{self, Planned},
    stream::{Change, ClaimUpdate, Target},
};

/// How often a collector waits out a lock's patience, while other hosts' packs are applied to the same table.
const TURNS: usize = 120;

impl Applier<'_> {
    pub(super) fn commit(&mut self, packs: &[Decoder]) -> Result<(), Fault> {
        // Where each table first comes: its pack, and its position there.
        let mut places: Vec<(&Decoder, usize)> = Vec::new();
        let mut known = HashMap::new();
        for pack in packs {
            for (position, table) in pack.contents.tables.iter().enumerate() {
                known.entry(&table.task).or_insert_with(|| places.push((pack, position)));
            }
        }
        let tables = self.plan(places.iter().map(|&(pack, position)| &pack.contents.tables[position]))?;
        self.lock(&tables)?;
        let outcome = self.transact(packs, &tables, &places);
        let unlocked = tables.iter().try_for_each(|table| self.destination.unlock(&table.destination));
        outcome.and(unlocked.map_err(Fault::from))
    }

    fn plan<'t>(&mut self, tables: impl Iterator<Item = &'t Table>) -> Result<Vec<Planned>> {
        let (naming, settings) = (self.destination.naming(), &self.context.work.settings);
        let (mut planned, mut writers) = (Vec::new(), HashMap::new());
        for table in tables {
            let task = Task { to: table.to.clone(), ..Task::default() };
            let relation = table.source.clone().map_or_else(|| Relation::Query(table.query.clone()), Relation::Table);
            let destination = pipeline::destination(&task, &relation, settings, naming);
            let destination = destination.map_err(|error| error.in_table(&table.task))?;
            pipeline::add_writer(&mut writers, &table.task, &destination, naming)?;
            planned.push(Planned { relation, rows: Some(table.rows), ..Planned::bare(&table.task, destination) });
        }
        self.report.plan(&mut planned);
        Ok(planned)
    }

    /// Always in the same order, so that two hosts cannot wait for each other.
    fn lock(&mut self, tables: &[Planned]) -> Result<()> {
        let mut sorted = Vec::from_iter(tables);
        sorted.sort_by_key(|table| &table.destination);
        'tables: for table in sorted {
            for _ in 0..if self.collects() { TURNS } else { 0 } {
                if self.destination.lock(&table.destination)? {
                    continue 'tables;
                }
            }
            pipeline::lock(&mut *self.destination, table)?;
        }
        Ok(())
    }

    fn transact(&mut self, packs: &[Decoder], tables: &[Planned], places: &[(&Decoder, usize)]) -> Result<(), Fault> {
        let positions: HashMap<&str, usize> = tables.iter().map(|table| table.name.as_str()).zip(0..).collect();
        let mut arrivals = Vec::new();
        for table in pipeline::by_foreign_keys(tables, &mut *self.destination).into_iter().flatten() {
            let (pack, position) = places[positions[table.name.as_str()]];
            arrivals.push(Arrival::new(self, table, pack, position).map_err(|fault| fault.in_table(&table.name))?);
        }
        let counts = match packs {
            [pack] if !pack.contents.has_edits() => self.write_changes(pack, &mut arrivals)?,
            _ => self.write_edits(packs, &mut arrivals)?,
        };
        self.report.applied(packs);
        for (arrival, counts) in arrivals.iter_mut().zip(counts) {
            let (pack, position) = places[positions[arrival.planned.name.as_str()]];
            self.report.add(arrival, counts, pack.contents.tables[position].is_incremental);
            self.note_if_emptied(arrival, counts)?;
        }
        Ok(())
    }

    fn write_changes(&mut self, pack: &Decoder, arrivals: &mut [Arrival<'_>]) -> Result<Vec<RowCounts>> {
        let (context, name) = (self.context, pack.pack.header().name);
        let places = places(pack, arrivals);
        let (progress, updates) = self.move_on(std::slice::from_ref(pack), arrivals);
        let (targets, mut positions) = (self.targets(arrivals), vec![0; arrivals.len()]);
        places.iter().enumerate().for_each(|(position, &place)| positions[place] = position);
        let lacking = arrivals.iter_mut().enumerate().filter(|(_, arrival)| arrival.lacks(name));
        let changes = lacking.flat_map(|(place, arrival)| {
            iter::once(Ok(Change::Table(place))).chain(arrival.changes(context, pack.changes(positions[place])))
        });
        let counts = self.destination.apply(&targets, &mut changes.chain([Ok(Change::Commit(updates))]))?;
        self.record.advance(progress);
        arrivals.iter_mut().for_each(|arrival| self.settle(arrival));
        Ok(counts)
    }

    fn write_edits(&mut self, packs: &[Decoder], arrivals: &mut [Arrival<'_>]) -> Result<Vec<RowCounts>> {
        // Edits take their tables as they are, and another host's schema may have been the last to shape one.
        for arrival in arrivals.iter_mut().filter(|it| it.landing.target.alterations != Some(Vec::new())) {
            self.save_alone(arrival)?;
        }
        let sieves = |pack: &Decoder| {
            let places = places(pack, arrivals);
            (Vec::from_iter(places.iter().map(|&place| arrivals[place].sieve(pack.pack.header().name))), places)
        };
        let sieves = Vec::from_iter(packs.iter().map(sieves));
        let (progress, updates) = self.move_on(packs, arrivals);
        let edits = packs.iter().zip(&sieves).enumerate().flat_map(|(number, (pack, (sieves, places)))| {
            let edits = pack.edits(|table, edit| sieves[table](edit));
            edits.map(move |edits| edits.map(|(table, edits)| (number, places[table], edits)))
        });
        let (context, targets) = (self.context, self.targets(arrivals));
        // Each pack numbers its edits from 0.
        let (mut current, mut offset, mut count) = (0, 0, 0);
        let steps = edits.map(|edits| {
            let (number, place, edits) = edits?;
            if std::mem::replace(&mut current, number) != number {
                offset = count;
            }
            count += edits.len() as u64;
            Ok(Step::Edits(place, arrivals[place].edits(context, edits, offset)?))
        });
        let commit = Step::Commit(updates.into_iter().enumerate().collect());
        let counts = self.destination.apply_edits(&targets, &mut steps.chain([Ok(commit)]))?;
        self.record.advance(progress);
        arrivals.iter_mut().for_each(|arrival| self.settle(arrival));
        Ok(counts)
    }

    fn targets(&self, arrivals: &[Arrival<'_>]) -> Vec<Target> {
        arrivals.iter().map(|arrival| arrival.landing.target.clone()).chain([self.record.target()]).collect()
    }

    /// The record after these packs, and an update for each target.
    fn move_on(&self, packs: &[Decoder], arrivals: &mut [Arrival<'_>]) -> (Progress, Vec<ClaimUpdate>) {
        let mut progress = self.record.progress.clone();
        for pack in packs {
            let name: PackName = pack.pack.header().name;
            for (table, place) in pack.contents.tables.iter().zip(places(pack, arrivals)) {
                arrivals[place].note(table, name, &self.shipping.source);
            }
            progress.pack = Some(name);
            // A table that a snapshot lacks has left the job.
            progress.tables.retain(|_| !name.is_snapshot);
        }
        for Arrival { entry, .. } in &*arrivals {
            match progress.tables.iter_mut().find(|known| known.table == entry.table) {
                Some(known) => known.clone_from(entry),
                None => progress.tables.push(entry.clone()),
            }
        }
        let updates = arrivals.iter().map(|arrival| arrival.standing.update()).chain([self.record.update(&progress)]);
        let updates = updates.collect();
        (progress, updates)
    }

    /// Otherwise the next pack would take a table that the source has emptied for one that someone else has.
    fn note_if_emptied(&mut self, arrival: &mut Arrival<'_>, counts: RowCounts) -> Result<()> {
        let may_be_empty = counts.deleted > 0 || (counts.inserted == 0 && !arrival.standing.has_rows());
        if arrival.standing.claim.has_written
            && may_be_empty
            && self.destination.inspect(&arrival.planned.destination)?.is_some_and(|table| !table.has_rows)
        {
            arrival.standing.claim.has_written = false;
            self.save_alone(arrival)?;
        }
        Ok(())
    }

    /// A commit of just the table's shape and claim.
    fn save_alone(&mut self, arrival: &mut Arrival<'_>) -> Result<()> {
        let commit = Ok(Change::Commit(vec![arrival.standing.update()]));
        self.destination.apply(std::slice::from_ref(&arrival.landing.target), &mut iter::once(commit))?;
        self.settle(arrival);
        Ok(())
    }

    /// The table's shape and claim have been committed.
    fn settle(&self, arrival: &mut Arrival<'_>) {
        arrival.standing.advance();
        for alteration in arrival.landing.target.alterations.replace(Vec::new()).into_iter().flatten() {
            self.context.log(Verbosity::Quiet, arrival.planned, &alteration.to_string());
        }
    }
}

/// For each of the pack's tables, its place among the arrivals.
fn places(pack: &Decoder, arrivals: &[Arrival<'_>]) -> Vec<usize> {
    let places: HashMap<&str, usize> = arrivals.iter().map(|arrival| arrival.planned.name.as_str()).zip(0..).collect();
    pack.contents.tables.iter().map(|table| places[table.task.as_str()]).collect()
}

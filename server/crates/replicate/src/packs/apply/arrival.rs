//! One of a pack's tables, fitted to the destination as that stands.

use jobdeck_model::{
    pack::PackName,
    replication::{Deletes, ExistingRows, Mode},
};

use super::{
    Applier, Fault,
    marker::Marker,
    record::{Entry, Stamp, covers},
};
use crate::{
    Error, Result, Work,
    capture::{Action, Edit, Edits},
    data::{Batch, Schema},
    packs::content::{Decoder, Extent, Table},
    pipeline::{
        Context, Landing, Meter, Planned, Standing,
        method::{self, Method},
    },
    stream::Change,
};

pub struct Arrival<'a> {
    pub planned: &'a Planned,
    pub standing: Standing,
    pub landing: Landing,
    /// As the record is to have it.
    pub entry: Entry,
    pub meter: Meter,
    pub zero_dates_nulled: u64,
    /// The table has all packs up to this one, which may be beyond the record's.
    has: Option<PackName>,
    generation: i32,
    marker: Option<Marker>,
    /// Where the reader has left deletes out, those that remain are of rows that went to another host.
    takes_removals: bool,
    method: Method,
}

impl<'a> Arrival<'a> {
    /// For the table at this position in the pack's contents. It changes nothing.
    pub fn new(
        applier: &mut Applier<'_>,
        planned: &'a Planned,
        pack: &Decoder,
        position: usize,
    ) -> Result<Self, Fault> {
        let (table, name) = (&pack.contents.tables[position], pack.pack.header().name);
        let (settings, host, collects) = (&applier.context.work.settings, &applier.shipping.source, applier.collects());
        let mut standing = applier.standing(planned, &pack.contents.identity)?;
        let (stamp, saved) = (Stamp::of(&standing.claim, host), applier.record.entry(&planned.destination));
        let is_intact = saved.zip(stamp).is_some_and(|(saved, stamp)| covers(stamp.0, saved.pack));
        let is_whole = table.extent == Extent::Whole;
        if !is_whole && !is_intact && (saved.is_some() || table.extent == Extent::Edits) {
            return Err(Fault::lost(&planned.destination));
        }

        let generation = generation(pack, position, stamp, saved)?;
        let mark = || Marker::new(&table.schema, (host, generation), settings, standing.existing.as_ref());
        let marker = collects.then(mark).transpose()?;

        let chosen = table.is_deletes_chosen.then_some(table.deletes);
        let deletes = method::deletes(chosen, table.deletes != Deletes::Ignore && !collects, &table.schema, &standing)?;
        let has_written = is_intact && saved.is_some_and(|saved| saved.has_written);
        if table.schema.key.is_empty() && settings.mode != Mode::LoadFolder {
            check_keyless(applier.context.work, table, deletes, has_written)?;
        }
        if collects && standing.must_replace && Stamp::are_in(&standing.claim) {
            // The rows from elsewhere can no longer be told from the hosts'.
            (standing.must_replace, standing.claim.has_foreign_rows) = (false, true);
        }
        let clears_all = standing.must_replace;
        let applied = applier.record.progress.pack.map(|pack| pack.mark);
        if !collects && table.replaces(applied, saved.map_or(&table.share, |saved| &saved.share)) {
            standing.must_replace |= standing.may_delete();
        }

        let schema = marker.as_ref().map_or(&table.schema, |marker| &marker.schema);
        let mut landing = standing.land(planned, &*applier.destination, schema, settings, deletes == Deletes::Soft)?;
        landing.target.snapshot_at = table.position;
        landing.target.scope = marker.as_ref().filter(|_| !clears_all).map(|it| it.scope(&landing)).transpose()?;
        let method = choose_method(applier.context.work, table, schema, deletes, &standing);
        // New files may bring new columns. Elsewhere, the rows that are there would lack their values.
        let refills = clears_all || (landing.added().next().is_some() && settings.mode != Mode::LoadFolder);
        let is_old = stamp.is_some_and(|stamp| covers(stamp.0, name) && stamp.0.mark != name.mark);
        // An old pack of a host may be of an earlier generation.
        if refills && saved.is_some() && (!is_whole || (collects && is_old)) {
            return Err(Fault::Gap(format!("The table {} has to be filled again.", planned.destination)));
        }
        let is_asked_for = name.is_snapshot && applier.context.work.options.snapshot && !is_old;
        let repeats = refills || (is_asked_for && (method.truncates || !schema.key.is_empty()));
        let has = stamp.map(|stamp| stamp.0).filter(|_| !repeats);
        if table.is_strangely_empty && (has_written || !collects) {
            method.empties(0, settings.allow_empty)?;
        }
        let entry = match saved.filter(|_| is_intact) {
            Some(saved) => Entry { task: table.task.clone(), ..saved.clone() },
            None => Entry::new(planned, table, name),
        };
        let meter = applier.report.meter(planned);
        Ok(Self {
            planned,
            standing,
            landing,
            entry,
            meter,
            zero_dates_nulled: 0,
            has,
            generation,
            marker,
            takes_removals: deletes != Deletes::Ignore || table.deletes == Deletes::Ignore,
            method,
        })
    }

    /// Moves the claim and the entry on to this pack.
    pub fn note(&mut self, table: &Table, pack: PackName, host: &str) {
        if self.lacks(pack) {
            Stamp(pack, self.generation).save(&mut self.standing.claim, host);
            self.standing.claim.has_written |= table.rows > 0;
        }
        if self.lacks(pack) || !covers(self.entry.pack, pack) {
            self.entry.advance(table, pack, self.method.truncates);
        }
    }

    pub fn lacks(&self, pack: PackName) -> bool {
        !self.has.is_some_and(|has| covers(has, pack))
    }

    /// The pack's changes as the destination is to get them.
    pub fn changes(
        &mut self,
        context: &Context<'_>,
        changes: impl Iterator<Item = Result<Change>>,
    ) -> impl Iterator<Item = Result<Change>> {
        let Method { truncates, retains, kind } = self.method;
        let wanted = changes.filter(move |change| retains || !matches!(change, Ok(Change::Retain | Change::Keep(_))));
        truncates.then_some(Ok(Change::Truncate)).into_iter().chain(wanted).map(move |change| {
            let change = match change? {
                Change::Insert(rows) | Change::Upsert(rows) => {
                    self.meter.count(context, rows.len());
                    kind(rows)
                }
                other => other,
            };
            let change = self.marker.iter().fold(change, |change, marker| marker.change(change));
            self.landing.change(change, &mut self.zero_dates_nulled)
        })
    }

    /// Tells which of a pack's edits count.
    pub fn sieve(&self, pack: PackName) -> impl Fn(&Edit<'_>) -> bool + use<> {
        let (lacks, position, sees_deletes) = (self.lacks(pack), self.entry.position, self.takes_removals);
        move |edit| {
            let is_removal = matches!(edit.action, Action::Delete(_) | Action::Truncate);
            lacks && edit.sequence >= position && (sees_deletes || !is_removal)
        }
    }

    /// Their numbers rise by `offset`.
    pub fn edits(&mut self, context: &Context<'_>, edits: Edits, offset: u64) -> Result<Edits> {
        self.meter.count(context, edits.len());
        let convert = |rows: Batch| {
            let rows = self.marker.iter().fold(rows, |rows, marker| marker.rows(&rows));
            self.landing.rows(rows, &mut self.zero_dates_nulled)
        };
        edits.converted(offset, convert).map_err(|error| error.in_table(&self.planned.name))
    }
}

impl Entry {
    fn new(planned: &Planned, table: &Table, pack: PackName) -> Self {
        let (task, share) = (table.task.clone(), table.share.clone());
        let (has_written, position, origin) = (table.rows > 0, table.position, table.origin.clone());
        Self { task, table: planned.destination.clone(), pack, has_written, position, share, origin }
    }

    fn advance(&mut self, table: &Table, pack: PackName, truncates: bool) {
        (self.pack, self.share) = (pack, table.share.clone());
        self.has_written = table.rows > 0 || (self.has_written && !truncates);
        self.origin = table.origin.clone().or(self.origin.take());
        if table.extent == Extent::Whole {
            self.position = table.position;
        }
    }
}

/// It rises if the host's table is another than the one whose rows were collected so far.
fn generation(pack: &Decoder, position: usize, stamp: Option<Stamp>, saved: Option<&Entry>) -> Result<i32> {
    let (table, Some(Stamp(last, generation))) = (&pack.contents.tables[position], stamp) else { return Ok(1) };
    // A stamp that is ahead of the record has counted this pack's origin already.
    let saved = saved.filter(|saved| table.extent == Extent::Whole && saved.pack.mark == last.mark);
    let Some((now, before)) = table.origin.as_ref().zip(saved.and_then(|saved| saved.origin.as_ref())) else {
        return Ok(generation);
    };
    let is_other = now.is_other_than(before, &table.schema, &mut |take| {
        pack.changes(position).try_for_each(|change| change.map(|it| it.into_rows().iter().for_each(&mut *take)))
    })?;
    Ok(generation + i32::from(is_other))
}

fn choose_method(work: &Work, table: &Table, schema: &Schema, deletes: Deletes, standing: &Standing) -> Method {
    let (mirrors, is_whole, settings) = (deletes != Deletes::Ignore, table.extent == Extent::Whole, &work.settings);
    let mut method = Method::choose(mirrors, is_whole, schema, settings, standing);
    // Whoever reads a change log may have taken the host's earlier rows out of it.
    method.truncates |= work.collects() && is_whole && mirrors;
    let appends = settings.existing_rows == ExistingRows::Append && standing.claim.has_foreign_rows;
    if appends && settings.mode == Mode::LoadFolder {
        method.kind = Change::Insert;
    }
    method
}

fn check_keyless(work: &Work, table: &Table, deletes: Deletes, has_written: bool) -> Result<()> {
    method::require_key(&table.schema, deletes, work)?;
    if work.settings.mode == Mode::Cdc && table.extent == Extent::Whole && deletes == Deletes::Ignore && has_written {
        return Err(Error::new("It has no key, so a new snapshot would add its rows a second time. Set `key`."));
    }
    Ok(())
}

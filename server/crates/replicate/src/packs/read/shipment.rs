//! One pass over a job's tables, as the pipeline's destination sees it.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    mem,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use jobdeck_model::{
    pack::{Mark, PackNews, Share},
    replication::{Deletes, Mode, Verbosity},
};

use super::{
    cargo::{Cargo, Load, Lot},
    has_all_tasks,
    loader::Loader,
    places::Places,
    shares::Shares,
    sink::Sink,
    state::{Kept, State},
    survey,
    writer::Writer,
};
use crate::{
    Error, Event, Listener, Result, Work,
    connectors::{self, Connection, Relation},
    data::TableName,
    packs::content::{Extent, Table},
    pipeline::{Context, Packer, Planned, Prepared, is_chosen},
    stream::{Claim, Target},
};

const MOST_WARNINGS: usize = 5;

pub struct Shipment {
    work: Work,
    shares: Vec<Share>,
    writer: Writer,
    listener: Listener,
    /// In a snapshot's pass, which saves nothing: the stream's own state.
    stream: Option<State>,
    progress: Mutex<Progress>,
}

pub struct Progress {
    pub state: State,
    pub cargo: Cargo,
    planned: usize,
    /// Each as if it came as edits.
    expected: HashMap<TableName, (Planned, Table)>,
    /// How the tables that are under way are read.
    pub readings: HashMap<TableName, (String, Extent)>,
    /// The run's reload has yet to reach a pack.
    reloads: bool,
    has_published: bool,
    snapshot: Option<Mark>,
    warnings: BTreeSet<String>,
}

impl Shipment {
    pub fn new(work: &Work, shares: Vec<Share>, writer: Writer, state: State, listener: Listener) -> Result<Arc<Self>> {
        let progress = Progress::new(state, Cargo::new(&writer.shelf)?, work.options.reload);
        Ok(Arc::new(Self { work: work.clone(), shares, writer, listener, stream: None, progress }))
    }

    /// Without positions every table is read whole, but Load Folder's says which files it has.
    pub fn snapshot_pass(&self, work: &Work, shares: Vec<Share>, at_hand: Option<Cargo>) -> Result<Arc<Self>> {
        let stream = self.progress().state.clone();
        let state = if work.settings.mode == Mode::LoadFolder { stream.clone() } else { State::default() };
        let progress = Progress::new(state, at_hand.map_or_else(|| Cargo::new(&self.writer.shelf), Ok)?, false);
        let (work, writer, listener) = (work.clone(), self.writer.clone(), self.listener.clone());
        Ok(Arc::new(Self { work, shares, writer, listener, stream: Some(stream), progress }))
    }

    /// A position holds only while every snapshot has its table in the same way.
    pub fn learn_from(&self, pass: &Self) {
        let (mut own, its) = (self.progress(), pass.progress());
        if self.work.settings.mode.takes_check_columns() {
            for (name, kept) in &mut own.state.tables {
                let is_at_hand = || its.cargo.loads.iter().any(|load| load.table.destination.to_string() == *name);
                if !its.state.tables.get(name).map_or_else(is_at_hand, |theirs| theirs.meaning() == kept.meaning()) {
                    kept.forget_position();
                }
            }
        }
    }

    pub fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn loader(&self, target: &Target) -> Result<Loader> {
        let mut progress = self.progress();
        let (planned, mut table) = progress.expected[&target.table].clone();
        (table.number, table.schema, table.position) =
            (progress.cargo.next_number(), target.schema.clone(), target.snapshot_at);
        let shares = Arc::new(Shares::new(&planned, &table.schema, &self.shares)?);
        let (key, is_captured) = (&table.schema.key, self.work.settings.mode == Mode::Cdc);
        let can_move = !key.is_empty() && shares.columns.iter().any(|column| !key.contains(column));
        let is_merged = table.is_incremental || (self.work.options.reload && !is_captured);
        let needs_places = can_move && (is_merged || table.deletes == Deletes::Ignore);
        let places = needs_places.then(|| Places::open(&self.writer.places()?, &target.table)).transpose()?;
        progress.state.has_places |= needs_places;
        let lots = vec![Lot::default(); shares.count_groups()];
        Ok(Loader::new(Load { planned, table, shares, lots }, progress.cargo.spool.clone(), places))
    }

    /// Whether a whole table without rows may be a mistake that the pipeline had no way to see.
    pub fn would_miss_rows(&self, progress: &Progress, table: &TableName) -> bool {
        let kept = self.stream.as_ref().unwrap_or(&progress.state).tables.get(&table.to_string());
        let is_unguarded = self.stream.is_some() && self.work.settings.mode != Mode::Cdc;
        kept.is_none_or(|kept| kept.claims.is_empty() || (is_unguarded && kept.rows > 0))
    }

    pub fn take_cargo(&self) -> Result<Cargo> {
        Ok(mem::replace(&mut self.progress().cargo, Cargo::new(&self.writer.shelf)?))
    }

    /// Whether no host needs the packs before it.
    pub fn is_self_contained(&self, cargo: &Cargo) -> bool {
        let progress = self.progress();
        let replaces = |load: &Load| load.table.extent == Extent::Whole && load.table.deletes == Deletes::Hard;
        let has_all = has_all_tasks(&self.work) && progress.planned == cargo.loads.len();
        progress.state.mark.is_none() || (has_all && !cargo.loads.is_empty() && cargo.loads.iter().all(replaces))
    }

    /// Moves the stream on by one pack.
    pub fn publish(&self, mut cargo: Cargo, mut snapshot: Option<(Cargo, &[Share])>) -> Result<()> {
        let (is_snapshot, mut progress) = (self.is_self_contained(&cargo), self.progress());
        let (mark, follows) = (progress.state.next_mark(), progress.state.mark.filter(|_| !is_snapshot));
        if cargo.loads.iter().all(|load| load.table.extent != Extent::Edits) && mem::take(&mut progress.reloads) {
            // Not even a reload deletes what has been collected.
            let is_kept = |table: &Table| self.work.collects() && table.deletes == Deletes::Ignore;
            let chosen = |table: &&Table| is_chosen(&self.work.options.tasks, &table.task) && !is_kept(table);
            for table in cargo.loads.iter().map(|load| &load.table).filter(chosen) {
                progress.state.tables.entry(table.destination.to_string()).or_default().reloaded = Some(mark.at);
            }
        }
        self.complete(&mut cargo, &self.shares, &mut progress)?;
        self.writer.hold(&cargo, &self.shares, mark, follows)?;
        if let Some((cargo, shares)) = &mut snapshot {
            self.complete(cargo, shares, &mut progress)?;
            self.writer.hold(cargo, shares, mark, None)?;
        }
        (progress.state.mark, progress.has_published) = (Some(mark), true);
        progress.snapshot = progress.snapshot.or((is_snapshot || snapshot.is_some()).then_some(mark));
        self.writer.commit(&progress.state)?;
        drop(progress);
        self.tell();
        Ok(())
    }

    /// At the stream's present mark.
    pub fn add_snapshot(&self, mut cargo: Cargo, shares: &[Share]) -> Result<()> {
        let mut progress = self.progress();
        let mark = progress.state.mark.expect("a stream's first pack is a snapshot");
        self.complete(&mut cargo, shares, &mut progress)?;
        // A capture's state may be another run's.
        if self.work.settings.mode != Mode::Cdc {
            self.writer.save(&progress.state)?;
        }
        self.writer.add_snapshot(&cargo, shares, mark)?;
        progress.snapshot = Some(mark);
        drop(progress);
        self.tell();
        Ok(())
    }

    /// A capture's positions have moved on without any change.
    pub fn save(&self) -> Result<()> {
        self.writer.save(&self.progress().state)
    }

    pub fn tell(&self) {
        let progress = self.progress();
        let news = progress.state.mark.map(|mark| PackNews::Written { mark, snapshot: progress.snapshot });
        news.into_iter().for_each(|news| (self.listener)(Event::Packs(news)));
    }

    pub fn has_mark(&self) -> bool {
        self.progress().state.mark.is_some()
    }

    pub fn has_published(&self) -> bool {
        self.progress().has_published
    }

    pub fn has_made_snapshot(&self) -> bool {
        self.progress().snapshot.is_some()
    }

    pub fn warn(&self, warning: String) {
        self.progress().warnings.insert(warning);
    }

    pub fn warnings(&self) -> Vec<String> {
        self.progress().warnings.iter().take(MOST_WARNINGS).cloned().collect()
    }

    /// Adds what the state says of each table. A host's table is looked at again, since it may have been replaced while
    /// it was read.
    fn complete(&self, cargo: &mut Cargo, shares: &[Share], progress: &mut Progress) -> Result<()> {
        progress.warnings.extend(shares.iter().filter_map(|share| cargo.fault(share.id).cloned()));
        let (mut source, options) = (None, Context::new(&self.work, self.listener.clone()).options(false));
        for Load { planned, table, .. } in &mut cargo.loads {
            let mut kept = progress.state.tables.get_mut(&table.destination.to_string());
            table.reloaded = kept.as_ref().and_then(|kept| kept.reloaded);
            if !survey::is_needed(&self.work, planned) {
                continue;
            }
            let source = match &mut source {
                Some(source) => source,
                none => none.insert(connectors::connect(&self.work.source, &options)?),
            };
            let saved = kept.as_ref().and_then(|kept| kept.origin.as_ref());
            let origin =
                survey::origin(&self.work, planned, &mut **source, saved).map_err(|it| it.in_table(&table.task))?;
            if saved.is_some_and(|saved| saved.since != origin.since) {
                return Err(Error::passing("It has been replaced by another. Run again.").in_table(&table.task));
            }
            kept.iter_mut().for_each(|kept| kept.origin = Some(origin.clone()));
            table.origin = Some(origin);
        }
        Ok(())
    }

    /// A table that has taken another's place is read whole. In a capture all are, since its log has gone too.
    fn survey(&self, context: &Context<'_>, tables: &[Planned], source: &mut dyn Connection) -> Result<()> {
        let (identity, mut progress) = (source.identity()?, self.progress());
        let (kept, mut is_other_database): (&mut BTreeMap<_, _>, _) = (&mut progress.state.tables, false);
        for table in tables.iter().filter(|table| survey::is_needed(&self.work, table)) {
            let kept = kept.entry(table.destination.to_string()).or_default();
            let origin = survey::origin(&self.work, table, source, kept.origin.as_ref())
                .map_err(|it| it.in_table(&table.name))?;
            let is_successor = kept.origin.as_ref().is_some_and(|saved| saved.since != origin.since);
            if is_successor {
                let text =
                    "It is another table than before, as after a reinstall. Its rows are kept apart from the old ones.";
                context.log(Verbosity::Quiet, table, text);
            }
            is_other_database |= is_successor || kept.claims.iter().any(|claim| claim.source != identity);
            if is_successor || kept.origin.is_none() {
                kept.forget_position();
            }
            kept.origin = Some(origin);
        }
        kept.values_mut()
            .filter(|_| is_other_database && self.work.settings.mode == Mode::Cdc)
            .for_each(|it| it.forget_position());
        Ok(())
    }
}

impl Progress {
    pub fn note(&mut self, table: &TableName, claims: Vec<Claim>) -> &mut Kept {
        claims.iter().for_each(|claim| self.cargo.identity.clone_from(&claim.source));
        let kept = self.state.tables.entry(table.to_string()).or_default();
        kept.claims = claims;
        kept
    }

    fn new(state: State, cargo: Cargo, reloads: bool) -> Mutex<Self> {
        let (expected, readings, warnings) = Default::default();
        Mutex::new(Self {
            state,
            cargo,
            planned: 0,
            expected,
            readings,
            reloads,
            has_published: false,
            snapshot: None,
            warnings,
        })
    }
}

impl Packer for Shipment {
    fn connect(self: Arc<Self>) -> Box<dyn Connection> {
        Box::new(Sink(self))
    }

    fn plan(&self, context: &Context<'_>, tables: &mut Vec<Planned>, source: &mut dyn Connection) -> Result<()> {
        let mut progress = self.progress();
        if self.stream.is_some() {
            tables.retain(|table| !progress.cargo.has(table));
            return Ok(());
        }
        // A table that comes back must come whole, since the snapshots in between lack it.
        if self.work.settings.mode != Mode::LoadFolder && has_all_tasks(context.work) {
            let names = BTreeSet::from_iter(tables.iter().map(|table| table.destination.to_string()));
            progress
                .state
                .tables
                .iter_mut()
                .filter(|(name, _)| !names.contains(*name))
                .for_each(|(_, kept)| kept.forget_position());
        }
        progress.planned = tables.len();
        drop(progress);
        if self.work.collects() { self.survey(context, tables, source) } else { Ok(()) }
    }

    fn expect(&self, planned: &Planned, prepared: &Prepared) {
        let mut progress = self.progress();
        let table = Table {
            number: 0,
            task: planned.name.clone(),
            source: if let Relation::Table(name) = &planned.relation { Some(name.clone()) } else { None },
            to: planned.task.to.clone(),
            destination: planned.destination.clone(),
            schema: prepared.schema.clone(),
            query: format!("The captured changes of {}", planned.name),
            extent: Extent::Edits,
            deletes: prepared.deletes,
            is_deletes_chosen: planned.task.deletes.is_some(),
            is_incremental: prepared.is_incremental,
            rows: 0,
            position: 0,
            reloaded: None,
            share: BTreeMap::new(),
            is_strangely_empty: false,
            origin: None,
        };
        progress.expected.insert(planned.destination.clone(), (planned.clone(), table));
    }

    fn reads(&self, table: &Planned, query: String, is_whole: bool) {
        self.progress()
            .readings
            .insert(table.destination.clone(), (query, if is_whole { Extent::Whole } else { Extent::Changes }));
    }

    fn settle(&self) -> Result<()> {
        if self.stream.is_some() { Ok(()) } else { self.publish(self.take_cargo()?, None) }
    }

    fn resends(&self, table: &Planned) -> bool {
        self.stream.as_ref().is_some_and(|stream| stream.tables.contains_key(&table.destination.to_string()))
    }
}

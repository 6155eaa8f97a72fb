//! One pass over a job's tables, as the pipeline's destination sees it.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    mem,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use jobdeck_model::{
    pack::{Mark, Share},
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
    Event, Listener, Result, Work,
    connectors::{Connection, Relation},
    data::TableName,
    packs::content::{Extent, Table},
    pipeline::{Context, Packer, Planned, Prepared},
    stream::{Claim, Target},
};

const MOST_WARNINGS: usize = 5;

pub struct Shipment {
    pub work: Work,
    pub shares: Vec<Share>,
    pub writer: Writer,
    pub listener: Listener,
    /// In a snapshot's pass, which saves nothing: the stream's own state.
    stream: Option<State>,
    progress: Mutex<Progress>,
}

pub struct Progress {
    pub state: State,
    pub cargo: Cargo,
    pub planned: usize,
    /// Each as if it came as edits.
    expected: HashMap<TableName, (Planned, Table)>,
    /// How the tables that are under way are read.
    pub readings: HashMap<TableName, (String, Extent)>,
    /// The run's reload has yet to reach a pack.
    pub reloads: bool,
    pub has_published: bool,
    pub snapshot: Option<Mark>,
    warnings: Vec<String>,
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

    pub fn warn(&self, warning: String) {
        self.progress().warn(warning, &self.listener);
    }

    pub fn warnings(&self) -> Vec<String> {
        self.progress().warnings.clone()
    }
}

impl Progress {
    pub fn warn(&mut self, text: String, listener: &Listener) {
        if self.warnings.len() < MOST_WARNINGS && !self.warnings.contains(&text) {
            self.warnings.push(text.clone());
            listener(Event::Log { level: Verbosity::Quiet, text });
        }
    }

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
            let absent = progress.state.tables.iter_mut().filter(|(name, _)| !names.contains(*name));
            absent.for_each(|(_, kept)| kept.forget_position());
        }
        progress.planned = tables.len();
        if self.work.collects() { survey::review(context, tables, source, &mut progress.state) } else { Ok(()) }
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
        let extent = if is_whole { Extent::Whole } else { Extent::Changes };
        self.progress().readings.insert(table.destination.clone(), (query, extent));
    }

    fn settle(&self) -> Result<()> {
        if self.stream.is_some() { Ok(()) } else { self.publish(self.take_cargo()?, None) }
    }

    fn resends(&self, table: &Planned) -> bool {
        self.stream.as_ref().is_some_and(|stream| stream.tables.contains_key(&table.destination.to_string()))
    }
}

//! Takes transactions off the source, and hands them to the writer in parcels and in the destination's types.

use std::{
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    time::{Duration, Instant},
};

use super::{Action, Captured, ChangeSource, Edit, Edits, Gauge, Position, Receiver, feed::Bookmark};
use crate::{
    Error, Result,
    connectors::BATCH_BYTES,
    pipeline::{Context, Landing, Planned},
};

/// The most that may be on its way to the writer.
const QUEUE_BYTES: usize = 8 << 20;
/// What a parcel takes besides its changes.
const PARCEL_BYTES: usize = 512;
const MEASURE_EVERY: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_secs(3);
/// With many tables, looking at them takes at most one part in this many of the time.
const LOOK_SHARE: u32 = 50;

/// A table whose changes are followed.
pub struct Followed<'a> {
    pub table: &'a Planned,
    pub shape: Captured,
    pub landing: Landing,
    /// As the round found it.
    pub bookmark: Bookmark,
    pub sees_deletes: bool,
}

pub struct Reading<'a> {
    pub context: &'a Context<'a>,
    pub gauge: &'a Gauge,
    pub tables: &'a [Followed<'a>],
    pub from: Position,
    pub until: Option<Position>,
    /// False while other tables await a snapshot: if that fails, they may yet go on from where they are.
    pub acknowledges: bool,
    pub stop: &'a AtomicBool,
    pub parcels: mpsc::Sender<Parcel>,
    pub answers: mpsc::Receiver<Answer>,
}

pub struct Parcel {
    /// Each with its table and its zero dates that became NULL, in the order of their first changes.
    pub edits: Vec<(usize, Edits, u64)>,
    pub bytes: usize,
    /// None within a transaction.
    pub boundary: Option<Boundary>,
}

pub struct Boundary {
    pub position: Position,
    /// When the source made the last change so far.
    pub time: i64,
    pub next: Next,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Next {
    /// More is on its way.
    More,
    Pause,
    End,
}

pub enum Answer {
    /// The writer has taken a parcel of this size.
    Taken(usize),
    /// Every table has saved this position.
    Saved(Position),
}

pub enum Ending {
    Done,
    /// The source's tables are no longer those of this round.
    Outdated,
    /// This task needs a new snapshot.
    Reshaped(String),
}

pub fn read(
    source: &mut dyn ChangeSource,
    reading: Reading<'_>,
    is_current: &mut dyn FnMut(&mut dyn ChangeSource) -> Result<bool>,
) -> Result<Ending> {
    let pending = vec![Edits::default(); reading.tables.len()];
    let mut reader = Reader { reading, pending, touched: Vec::new(), state: State::default() };
    let outcome = reader.follow(source, is_current);
    reader.state.reshaped.map_or(outcome, |table| Ok(Ending::Reshaped(reader.reading.tables[table].table.name.clone())))
}

struct Reader<'a> {
    reading: Reading<'a>,
    /// For each table, and the tables that have some.
    pending: Vec<Edits>,
    touched: Vec<usize>,
    state: State,
}

#[derive(Default)]
struct State {
    sequence: u64,
    time: i64,
    /// Changes so far.
    count: u64,
    pending_bytes: usize,
    pending_count: usize,
    queued_bytes: usize,
    saved: Option<Position>,
    reshaped: Option<usize>,
}

impl Reader<'_> {
    fn follow(
        &mut self,
        source: &mut dyn ChangeSource,
        is_current: &mut dyn FnMut(&mut dyn ChangeSource) -> Result<bool>,
    ) -> Result<Ending> {
        let (mut reached, until) = (self.reading.from.clone(), self.reading.until.clone());
        let (mut measure_at, mut look_at) = (Instant::now(), Instant::now() + LOOK_EVERY);
        let ending = loop {
            let has_arrived = until.as_ref().is_some_and(|until| reached.sequence >= until.sequence);
            if has_arrived || self.reading.stop.load(Ordering::Relaxed) {
                break Ending::Done;
            }
            let now = Instant::now();
            if now >= measure_at {
                self.reading.gauge.retained(source.retained_bytes()?);
                measure_at = now + MEASURE_EVERY;
            }
            if until.is_none() && now >= look_at && source.may_have_changed() {
                if !is_current(source)? {
                    break Ending::Outdated;
                }
                look_at = Instant::now() + LOOK_EVERY.max(now.elapsed() * LOOK_SHARE);
            }
            reached = source.read(until.as_ref(), self)?;
            self.send(Some((&reached, Next::Pause)))?;
            self.state.saved.take().map_or(Ok(()), |saved| source.acknowledge(&saved))?;
        };
        self.send(Some((&reached, Next::End)))?;
        while let Ok(answer) = self.reading.answers.recv() {
            self.hear(answer);
        }
        self.state.saved.take().map_or(Ok(()), |saved| source.acknowledge(&saved)).map(|()| ending)
    }

    fn send(&mut self, boundary: Option<(&Position, Next)>) -> Result<()> {
        let mut edits = Vec::new();
        for position in self.touched.drain(..) {
            let Followed { table, landing, .. } = &self.reading.tables[position];
            let (mut taken, mut nulled) = (std::mem::take(&mut self.pending[position]), 0);
            taken.rows = landing.rows(taken.rows, &mut nulled).map_err(|error| error.in_table(&table.name))?;
            edits.push((position, taken, nulled));
        }
        self.reading.context.pace(std::mem::take(&mut self.state.pending_count));
        let (time, gone) = (self.state.time, || Error::passing("The destination has stopped."));
        let boundary = boundary.map(|(position, next)| Boundary { position: position.clone(), time, next });
        let bytes = std::mem::take(&mut self.state.pending_bytes) + PARCEL_BYTES * (1 + edits.len());
        self.reading.parcels.send(Parcel { edits, bytes, boundary }).map_err(|_| gone())?;
        self.state.queued_bytes += bytes;
        while self.state.queued_bytes > QUEUE_BYTES {
            self.hear(self.reading.answers.recv().map_err(|_| gone())?);
        }
        while let Ok(answer) = self.reading.answers.try_recv() {
            self.hear(answer);
        }
        Ok(())
    }

    fn hear(&mut self, answer: Answer) {
        match answer {
            Answer::Taken(bytes) => self.state.queued_bytes -= bytes,
            Answer::Saved(position) => self.state.saved = self.reading.acknowledges.then_some(position),
        }
    }

    /// Within a transaction a parcel may grow further, so that most of them end with one.
    fn is_full(&self, parcels: usize) -> bool {
        let most = self.reading.context.most_rows().map_or(usize::MAX, |most| most as usize * parcels);
        self.state.pending_bytes >= BATCH_BYTES * parcels || self.state.pending_count >= most
    }
}

impl Receiver for Reader<'_> {
    fn at(&mut self, sequence: u64, time: i64) {
        (self.state.sequence, self.state.time) = (sequence, time);
    }

    fn wants(&self, table: usize) -> bool {
        self.state.sequence >= self.reading.tables[table].bookmark.position.sequence
    }

    fn change(&mut self, table: usize, action: Action<'_>) -> Result<()> {
        let is_removal = matches!(action, Action::Delete(_) | Action::Truncate);
        if !self.wants(table) || (is_removal && !self.reading.tables[table].sees_deletes) {
            return Ok(());
        }
        let (state, edits) = (&mut self.state, &mut self.pending[table]);
        if edits.is_empty() {
            self.touched.push(table);
        }
        let before = edits.bytes();
        edits.push(state.count, Edit { sequence: state.sequence, time: state.time, action });
        state.count += 1;
        state.pending_count += 1;
        state.pending_bytes += edits.bytes() - before;
        if self.is_full(2) { self.send(None) } else { Ok(()) }
    }

    fn reshaped(&mut self, table: usize) -> Error {
        self.state.reshaped = Some(table);
        Error::passing("It has changed its shape.")
    }

    fn commit(&mut self, position: &Position) -> Result<()> {
        if self.is_full(1) { self.send(Some((position, Next::More))) } else { Ok(()) }
    }
}

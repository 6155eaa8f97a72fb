//! Commits the reader's parcels to the destination, as many whole transactions at a time as have arrived.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::mpsc,
    time::{Duration, Instant},
};

use jobdeck_model::{replication::RowCounts, time::Timestamp};

use super::{
    Action, Edits, Position, Report, Step,
    contents::Contents,
    feed::Bookmark,
    reader::{Answer, Boundary, Followed, Next, Parcel},
};
use crate::{
    Error, Result,
    connectors::Connection,
    pipeline::{Context, Standing},
    stream::{ClaimUpdate, Target},
};

struct Rhythm {
    /// A commit waits this long for more changes, and takes in those that have arrived for at most this long.
    least: Duration,
    most: Duration,
    /// How often tables without changes save the position too, after which the source can drop its log.
    checkpoint: Duration,
}

const DATABASE: Rhythm =
    Rhythm { least: Duration::from_millis(10), most: Duration::from_secs(1), checkpoint: Duration::from_secs(5) };
/// Each commit makes files.
const FOLDER: Rhythm =
    Rhythm { least: Duration::from_secs(10), most: Duration::from_secs(10), checkpoint: Duration::from_secs(60) };

/// Each commit makes a pack for every share.
const PACKS: Rhythm = Rhythm { least: Duration::from_secs(2), most: Duration::from_secs(2), ..DATABASE };
const ONE_PACK: Rhythm = Rhythm { least: Duration::MAX, most: Duration::MAX, ..DATABASE };

pub enum Fault {
    Own(Error),
    /// Someone else has emptied or dropped this task's destination table.
    Lost(String),
    /// The reader has gone, and knows why.
    Reader,
}

pub fn write(
    context: &Context<'_>,
    destination: &mut dyn Connection,
    tables: &[Followed<'_>],
    standings: &mut [Standing],
    parcels: mpsc::Receiver<Parcel>,
    answers: mpsc::Sender<Answer>,
    report: &mut Report<'_>,
) -> std::result::Result<(), Fault> {
    let targets: Vec<Target> = tables.iter().map(|table| table.landing.target.clone()).collect();
    let lost = |table: usize| Fault::Lost(tables[table].table.name.clone());
    let mut writer = Writer {
        rhythm: match context.packer {
            Some(_) if context.work.settings.continuous => PACKS,
            Some(_) => ONE_PACK,
            None if destination.as_folder().is_some() => FOLDER,
            None => DATABASE,
        },
        bookmarks: tables.iter().map(|table| table.bookmark.clone()).collect(),
        contents: Contents::new(&targets, standings),
        standings,
        parcels,
        answers,
        checked_at: Instant::now(),
    };
    loop {
        let first = writer.take(Duration::MAX).ok_or(Fault::Reader)?;
        let oldest = first.edits.first().and_then(|(_, edits, _)| edits.iter().next());
        let oldest = oldest.map_or_else(Timestamp::now, |edit| Timestamp(edit.time / 1000));
        let mut commit = Commit::new(&mut writer, first);
        let counts = match commit.is_needless() {
            true => Ok(Vec::new()),
            false => {
                report.gauge.waiting(oldest);
                destination.apply_edits(&targets, &mut commit)
            }
        };
        let Commit { touched, boundary, updated, is_checkpoint, is_abandoned, .. } = commit;
        let counts = counts.map_err(|error| match is_abandoned {
            true => Fault::Reader,
            false => {
                let found = writer.contents.lost(destination, touched.keys().copied().collect());
                found.ok().flatten().map_or(Fault::Own(error), lost)
            }
        })?;
        let boundary = boundary.expect("a commit ends between transactions");

        report.gauge.applied((!touched.is_empty()).then_some(Timestamp(boundary.time / 1000)));
        updated.into_iter().for_each(|table| writer.standings[table].advance());
        for (&table, &(read, nulled)) in &touched {
            report.changes(tables[table].table, RowCounts { read, ..counts[table] }, nulled);
            writer.contents.note(table, counts[table]);
        }
        if is_checkpoint {
            writer.note_emptied(destination, &targets).map_err(Fault::Own)?;
            writer.checked_at = Instant::now();
            writer.answers.send(Answer::Saved(boundary.position)).ok();
        }
        if boundary.next == Next::End {
            return Ok(());
        }
        if is_checkpoint {
            let tables = writer.contents.next_few();
            report.gauge.waiting(Timestamp::now());
            writer.contents.lost(destination, tables).map_err(Fault::Own)?.map(lost).map_or(Ok(()), Err)?;
        }
        report.tell();
    }
}

struct Writer<'a> {
    rhythm: Rhythm,
    bookmarks: Vec<Bookmark>,
    standings: &'a mut [Standing],
    parcels: mpsc::Receiver<Parcel>,
    answers: mpsc::Sender<Answer>,
    checked_at: Instant,
    contents: Contents<'a>,
}

impl Writer<'_> {
    fn take(&self, patience: Duration) -> Option<Parcel> {
        let parcel = self.parcels.recv_timeout(patience).ok()?;
        self.answers.send(Answer::Taken(parcel.bytes)).ok();
        Some(parcel)
    }

    /// Otherwise the next run would take a table that the source has emptied for one that someone else has.
    fn note_emptied(&mut self, destination: &mut dyn Connection, targets: &[Target]) -> Result<()> {
        for table in self.contents.take_emptied(destination)? {
            let standing = &mut self.standings[table];
            standing.claim.has_written = false;
            destination.apply_edits(targets, &mut [Ok(Step::Commit(vec![(table, standing.update())]))].into_iter())?;
            standing.advance();
        }
        Ok(())
    }

    fn is_behind(&self, table: usize, position: &Position) -> bool {
        self.bookmarks[table].position.sequence < position.sequence
    }
}

/// The steps of one destination transaction.
struct Commit<'a, 'w> {
    writer: &'a mut Writer<'w>,
    started: Instant,
    edits: std::vec::IntoIter<(usize, Edits, u64)>,
    /// That of the latest parcel.
    boundary: Option<Boundary>,
    /// For each table with changes: how many, and how many zero dates became NULL.
    touched: BTreeMap<usize, (u64, u64)>,
    updated: Vec<usize>,
    is_checkpoint: bool,
    is_complete: bool,
    is_abandoned: bool,
}

impl<'a, 'w> Commit<'a, 'w> {
    fn new(writer: &'a mut Writer<'w>, first: Parcel) -> Self {
        Self {
            writer,
            started: Instant::now(),
            edits: first.edits.into_iter(),
            boundary: first.boundary,
            touched: BTreeMap::new(),
            updated: Vec::new(),
            is_checkpoint: false,
            is_complete: false,
            is_abandoned: false,
        }
    }

    fn is_checkpoint_due(&self, boundary: &Boundary) -> bool {
        boundary.next == Next::End || self.writer.checked_at.elapsed() >= self.writer.rhythm.checkpoint
    }

    /// There are no changes, and no position to save. A checkpoint that every table has reached is complete as it is.
    fn is_needless(&mut self) -> bool {
        let Some(boundary) = self.boundary.as_ref().filter(|_| self.edits.len() == 0) else { return false };
        self.is_checkpoint = self.is_checkpoint_due(boundary);
        let mut tables = 0..self.writer.bookmarks.len();
        !self.is_checkpoint || !tables.any(|table| self.writer.is_behind(table, &boundary.position))
    }

    /// None if the transaction ends here.
    fn next_parcel(&self) -> Result<Option<Parcel>> {
        let (rhythm, elapsed) = (&self.writer.rhythm, self.started.elapsed());
        Ok(match self.boundary.as_ref().map(|boundary| boundary.next) {
            None => Some(self.writer.take(Duration::MAX).ok_or_else(|| Error::passing("The source has stopped."))?),
            Some(Next::End) => None,
            Some(_) if elapsed >= rhythm.most || self.touched.is_empty() => None,
            Some(Next::More) => self.writer.take(rhythm.most - elapsed),
            Some(Next::Pause) => self.writer.take(rhythm.least.saturating_sub(elapsed)),
        })
    }

    fn updates(&mut self) -> Vec<(usize, ClaimUpdate)> {
        let boundary = self.boundary.as_ref().expect("a commit ends between transactions");
        self.is_checkpoint = self.is_checkpoint_due(boundary);
        let is_saved = |table: &usize| {
            self.touched.contains_key(table)
                || (self.is_checkpoint && self.writer.is_behind(*table, &boundary.position))
        };
        self.updated = (0..self.writer.bookmarks.len()).filter(is_saved).collect();
        let update = |&table: &usize| {
            let (bookmark, standing) = (&mut self.writer.bookmarks[table], &mut self.writer.standings[table]);
            bookmark.position = boundary.position.clone();
            bookmark.save(&mut standing.claim);
            (table, standing.update())
        };
        self.updated.iter().map(update).collect()
    }
}

impl Iterator for Commit<'_, '_> {
    type Item = Result<Step>;

    fn next(&mut self) -> Option<Result<Step>> {
        while !self.is_complete && !self.is_abandoned {
            if let Some(&(table, ..)) = self.edits.as_slice().first()
                && self.writer.contents.is_filled(table)
                && let Entry::Vacant(tally) = self.touched.entry(table)
            {
                tally.insert((0, 0));
                return Some(Ok(Step::Filled(table)));
            }
            if let Some((table, edits, nulled)) = self.edits.next() {
                let tally = self.touched.entry(table).or_default();
                *tally = (tally.0 + edits.len() as u64, tally.1 + nulled);
                let claim = &mut self.writer.standings[table].claim;
                claim.has_written =
                    claim.has_written || edits.iter().any(|edit| matches!(edit.action, Action::Insert(_)));
                return Some(Ok(Step::Edits(table, edits)));
            }
            match self.next_parcel() {
                Ok(Some(parcel)) => (self.edits, self.boundary) = (parcel.edits.into_iter(), parcel.boundary),
                Ok(None) => {
                    self.is_complete = true;
                    return Some(Ok(Step::Commit(self.updates())));
                }
                Err(error) => {
                    self.is_abandoned = true;
                    return Some(Err(error));
                }
            }
        }
        None
    }
}

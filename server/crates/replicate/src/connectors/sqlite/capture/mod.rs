//! Capture by `triggers`, which write each change to a `log` in the same file.
//!
//! A trigger cannot tell where a transaction ends, but a reader sees only whole ones. So all that the log has gained
//! when it is read counts as one transaction.

mod check;
mod entries;
mod log;
mod objects;
mod triggers;
mod uniques;
mod watch;

use std::time::{Duration, Instant};

use jobdeck_model::replication::CaptureCheck;

use self::{
    entries::Entries,
    objects::{Objects, Recorded},
    watch::Watch,
};
use super::{Sqlite, failure, session::Session};
use crate::{
    Result,
    capture::{Captured, ChangeSource, Position, Receiver, Snapshot, lost_position},
    connectors::Options,
    sql::Sql,
};

/// Pruning takes the file's one write lock, so while following it waits this long between turns.
const PRUNE_EVERY: Duration = Duration::from_secs(10);
/// Pruning can wait for another time, and the changes should not.
const PRUNE_PATIENCE: Duration = Duration::from_millis(500);

struct Capture {
    url: String,
    options: Options,
    session: Session,
    objects: Objects,
    watch: Watch,
    /// What `set_up` last found, and for which version of the schema.
    known: Option<(i64, Vec<Captured>, Vec<Recorded>)>,
    tables: Vec<Captured>,
    numbers: Vec<i64>,
    /// The version of the schema for which the opened tables' triggers were last found to hold.
    checked_version: Option<i64>,
    position: Position,
    /// Entries before this one are acknowledged, and not yet pruned.
    spent: Option<u64>,
    is_following: bool,
    /// Until the next commit.
    retained_bytes: Option<u64>,
    pruned_at: Instant,
}

pub fn connect(url: &str, name: &str, options: &Options) -> Result<Box<dyn ChangeSource>> {
    let options = Options { is_writer: false, ..options.clone() };
    let session = Session::open(url, &options)?;
    Ok(Box::new(Capture {
        url: url.into(),
        options,
        watch: Watch::new(&session)?,
        session,
        objects: Objects::new(name),
        known: None,
        tables: Vec::new(),
        numbers: Vec::new(),
        checked_version: None,
        position: Position::default(),
        spent: None,
        is_following: false,
        retained_bytes: None,
        pruned_at: Instant::now(),
    }))
}

impl ChangeSource for Capture {
    fn check(&mut self, tables: &[Captured]) -> Result<CaptureCheck> {
        check::check(&self.session, &self.objects, tables)
    }

    fn set_up(&mut self, tables: &[Captured]) -> Result<Vec<String>> {
        let version = self.schema_version()?;
        let recorded = match self.known.take() {
            Some((known_version, known, recorded)) if known_version == version && known == tables => recorded,
            _ => match self.objects.in_place(&self.session, tables)? {
                Some(recorded) => recorded,
                None => self.change(|session| self.objects.install(session, tables))?,
            },
        };
        let epochs = recorded.iter().map(|each| each.epoch.clone()).collect();
        self.known = Some((version, tables.into(), recorded));
        Ok(epochs)
    }

    fn may_have_changed(&self) -> bool {
        self.known.as_ref().map(|(version, ..)| *version) != self.checked_version
    }

    fn snapshot(&mut self, tables: &[Captured]) -> Result<Snapshot> {
        let open = || Session::open(&self.url, &self.options);
        let last_entry = (self.objects.log.name.as_str(), "ORDER BY sequence DESC LIMIT 1");
        let copied = tables.iter().map(|each| (each.table.name.as_str(), "")).chain([last_entry]);
        // Without a write-ahead log a reader holds up every writer, and a copy is made sooner than a destination is
        // filled. Where none can be made, as for lack of room, the file itself must do.
        let session = if self.session.has_wal()? { open()? } else { open()?.into_copy(copied).or_else(|_| open())? };
        session.execute("BEGIN")?;
        let position = self.objects.log.end(&session)?;
        Ok(Snapshot { position, source: Box::new(Sql(Box::new(Sqlite { session, locks: Default::default() }))) })
    }

    fn end(&mut self) -> Result<Position> {
        self.objects.log.end(&self.session)
    }

    fn open(&mut self, tables: &[Captured], from: &Position) -> Result<()> {
        self.require(from)?;
        // No entry has the number 0, and `read` reports such a table.
        let recorded = self.objects.recorded(&self.session, tables)?;
        self.numbers = recorded.iter().map(|each| each.as_ref().map_or(0, |each| each.number)).collect();
        (self.tables, self.position, self.checked_version) = (tables.into(), from.clone(), None);
        self.watch.forget();
        Ok(())
    }

    fn read(&mut self, until: Option<&Position>, receiver: &mut dyn Receiver) -> Result<Position> {
        self.is_following = until.is_none();
        if until.is_some() {
            self.watch.forget();
        } else if !self.watch.wait(&self.session)? {
            return self.prune().map(|()| self.position.clone());
        }
        self.retained_bytes = None;
        self.session.execute("BEGIN")?;
        let surveyed = self.survey(until, receiver);
        self.session.execute("COMMIT")?;
        let (end, evicted) = surveyed?;
        if end.sequence > self.position.sequence {
            self.entries(&end).give(&evicted, receiver)?;
            receiver.commit(&end)?;
        }
        if end.sequence >= self.position.sequence {
            self.position = end;
        }
        Ok(self.position.clone())
    }

    fn acknowledge(&mut self, position: &Position) -> Result<()> {
        self.spent = Some(position.sequence);
        self.prune()
    }

    fn retained_bytes(&mut self) -> Result<Option<u64>> {
        if (self.retained_bytes.is_none() || !self.is_following) && self.objects.are_there(&self.session)? {
            self.retained_bytes = Some(self.objects.log.bytes(&self.session)?);
        }
        Ok(self.retained_bytes)
    }

    fn tear_down(&mut self) -> Result<Vec<String>> {
        self.known = None;
        self.change(|session| self.objects.remove(session))
    }
}

impl Capture {
    fn schema_version(&self) -> Result<i64> {
        Ok(self.session.value("PRAGMA schema_version", [])?.unwrap_or_default())
    }

    fn require(&self, position: &Position) -> Result<()> {
        if !self.objects.are_there(&self.session)? {
            return Err(lost_position(&format!("The table {} is gone.", self.objects.log.name)));
        }
        self.objects.log.require(&self.session, position)
    }

    /// Within one view of the file: how far to read, and which threatened rows are gone.
    fn survey(&mut self, until: Option<&Position>, receiver: &mut dyn Receiver) -> Result<(Position, Vec<u64>)> {
        let version = self.schema_version()?;
        if self.checked_version != Some(version) {
            let recorded = self.objects.recorded(&self.session, &self.tables)?;
            let is_stale = |&at: &usize| recorded[at].as_ref().is_none_or(|each| each.number != self.numbers[at]);
            if let Some(table) = (0..self.tables.len()).find(is_stale) {
                return Err(receiver.reshaped(table));
            }
            self.checked_version = Some(version);
        }
        self.require(&self.position)?;
        let end = until.cloned().map_or_else(|| self.objects.log.end(&self.session), Ok)?;
        let (entries, mut evicted) = (self.entries(&end), Vec::new());
        for table in entries.threatened()? {
            evicted.extend(entries.evicted(table)?);
        }
        evicted.sort_unstable();
        Ok((end, evicted))
    }

    fn entries(&self, end: &Position) -> Entries<'_> {
        let Self { session, objects: Objects { log, .. }, tables, numbers, .. } = self;
        Entries { session, log, tables, numbers, after: self.position.sequence, last: end.sequence }
    }

    fn prune(&mut self) -> Result<()> {
        let is_due = !self.is_following || self.pruned_at.elapsed() >= PRUNE_EVERY;
        let Some(spent) = self.spent.filter(|_| is_due) else { return Ok(()) };
        let session = self.writer()?;
        session.connection.busy_timeout(PRUNE_PATIENCE).map_err(failure)?;
        self.spent = (!self.objects.log.prune(&session, spent)?).then_some(spent);
        self.pruned_at = Instant::now();
        Ok(())
    }

    /// A failure drops the connection, and with it the transaction.
    fn change<T>(&self, act: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
        let session = self.writer()?;
        session.execute("BEGIN IMMEDIATE")?;
        let outcome = act(&session)?;
        session.execute("COMMIT").map(|_| outcome)
    }

    /// Opened as a reader, since a source is never created.
    fn writer(&self) -> Result<Session> {
        let session = Session::open(&self.url, &self.options)?;
        session.execute("PRAGMA query_only = OFF").map(|_| session)
    }
}

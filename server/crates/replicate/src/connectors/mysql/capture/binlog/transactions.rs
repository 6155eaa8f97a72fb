//! Gathers events into committed transactions: unpacked, without what was rolled back, and with an XA transaction at the
//! place of its commit.

use std::{collections::HashMap, mem, sync::Arc};

use mysql::binlog::{
    BinlogVersion,
    events::{Event, TransactionPayloadEvent},
};
use mysql_common::binlog::EventStreamReader;

use super::{
    Dump, Link, Place, START,
    event::{self, Query, TableMap, Verb, damaged},
    spool::Spool,
};
use crate::{
    Result,
    connectors::mysql::capture::{
        cursor::Cursor,
        statement::tokens::{self, Tokens},
    },
    data::{TableName, calendar::MICROS_PER_SECOND},
};

/// Says whether a table's rows are to be kept.
pub type Filter = Arc<dyn Fn(&TableName) -> bool + Send + Sync>;

/// It may be empty, and then only tells how far the binlog has been read.
pub struct Transaction {
    /// Table maps, rows, statements and events of unknown kinds. None if there is no telling what they were.
    pub events: Option<Spool>,
    /// Microseconds since 1970.
    pub time: i64,
    pub end: Place,
}

pub struct Transactions {
    link: Link,
    dump: Dump,
    filter: Filter,
    open: Open,
    /// By their XA ids.
    prepared: HashMap<String, Option<Spool>>,
}

#[derive(Default)]
struct Open {
    stage: Stage,
    events: Spool,
    time: Option<i64>,
    kept_tables: Vec<u64>,
    savepoints: Vec<(String, u64)>,
    is_in_doubt: bool,
    xa_id: String,
    /// It commits the transaction that was prepared under `xa_id`.
    commits_xa: bool,
}

#[derive(Default, PartialEq)]
enum Stage {
    #[default]
    Between,
    /// Unless a BEGIN comes, the next statement stands alone.
    Announced,
    Begun,
}

impl Transactions {
    pub fn open(link: &Link, from: &Place, filter: Filter) -> Result<Self> {
        let dump = Dump::open(link, from)?;
        Ok(Self { link: link.clone(), dump, filter, open: Open::default(), prepared: HashMap::new() })
    }

    /// Waits no longer than for a heartbeat, unless within a transaction.
    pub fn next(&mut self) -> Result<Transaction> {
        let (Open { events, is_in_doubt, xa_id, commits_xa, .. }, time) = self.gather()?;
        let events = if commits_xa { self.take_prepared(&xa_id)? } else { (!is_in_doubt).then_some(events) };
        Ok(Transaction { events, time, end: self.dump.place.clone() })
    }

    fn gather(&mut self) -> Result<(Open, i64)> {
        loop {
            let event = self.dump.next()?;
            self.take(&event)?;
            if self.open.stage == Stage::Between {
                let time = self.open.time.unwrap_or(i64::from(event.header().timestamp()) * MICROS_PER_SECOND);
                return Ok((mem::take(&mut self.open), time));
            }
        }
    }

    fn take(&mut self, event: &Event) -> Result<()> {
        let (kind, flags, body) = (event.header().event_type_raw(), event.header().flags_raw(), event.data());
        let (open, damaged) = (&mut self.open, || damaged(&self.dump.place));
        let is_kept = match kind {
            event::TABLE_MAP => {
                let (id, map) = event::table_id(body).zip(TableMap::parse(body)).ok_or_else(damaged)?;
                let is_kept = (self.filter)(&map.table);
                open.kept_tables.retain(|&kept| kept != id);
                open.kept_tables.extend(is_kept.then_some(id));
                is_kept
            }
            _ if Verb::of(kind).is_some() => event::table_id(body).is_some_and(|id| open.kept_tables.contains(&id)),
            event::QUERY | event::COMPRESSED_QUERY | event::LOAD_QUERY => {
                let query = Query::parse(kind, body).ok_or_else(damaged)?;
                !self.control(&query.sql)?
            }
            event::PAYLOAD => return self.unpack(event),
            _ => !self.bound(kind, body) && !event::WITHOUT_EFFECT.contains(&kind) && flags & event::IGNORABLE == 0,
        };
        if is_kept { self.open.events.push(kind, flags, body) } else { Ok(()) }
    }

    /// Follows an event that starts or ends a transaction. False if it is not of such a kind.
    fn bound(&mut self, kind: u8, body: &[u8]) -> bool {
        const STANDS_ALONE: u8 = 1;
        let open = &mut self.open;
        match kind {
            // A new file, and what a crash left unfinished in the last was never committed.
            event::FORMAT => *open = Open::default(),
            event::HEARTBEAT => {}
            event::GTID | event::ANONYMOUS_GTID => {
                // The top bit tells whether another time follows.
                open.time =
                    body.get(42..).and_then(|rest| Cursor(rest).number(7)).map(|time| (time % (1 << 55)) as i64);
                open.stage = Stage::Announced;
            }
            event::TAGGED_GTID => open.stage = Stage::Announced,
            event::MARIADB_GTID if body.get(12).is_some_and(|flags| flags & STANDS_ALONE == 0) => {
                open.stage = Stage::Begun
            }
            event::MARIADB_GTID => open.stage = Stage::Announced,
            // The first byte tells a commit in one phase.
            event::XA_PREPARE if body.first() == Some(&0) => {
                let Open { xa_id, events, is_in_doubt, .. } = mem::take(open);
                self.prepared.insert(xa_id, (!is_in_doubt).then_some(events));
            }
            event::XA_PREPARE | event::COMMIT => open.stage = Stage::Between,
            _ => return false,
        }
        true
    }

    /// Follows a statement that steers a transaction, which the server spells itself. False if it is another.
    fn control(&mut self, sql: &str) -> Result<bool> {
        let open = &mut self.open;
        let name = |sql: &str| Tokens(&tokens::split(sql)).name().unwrap_or_default().to_lowercase();
        if sql == "BEGIN" || sql.starts_with("XA START ") {
            open.stage = Stage::Begun;
        } else if sql == "COMMIT" {
            open.stage = Stage::Between;
        } else if sql == "ROLLBACK" {
            *open = Open::default();
        } else if let Some(savepoint) = sql.strip_prefix("SAVEPOINT ").map(name) {
            open.savepoints.push((savepoint, open.events.length()));
        } else if let Some(savepoint) = sql.strip_prefix("ROLLBACK TO ").map(name) {
            match open.savepoints.iter().rfind(|(name, _)| *name == savepoint) {
                Some(&(_, length)) => open.events.truncate(length)?,
                // The server takes more names for equal than this does.
                None => open.is_in_doubt |= open.events.length() > 0,
            }
        } else if let Some(id) = sql.strip_prefix("XA END ") {
            open.xa_id = id.into();
        } else if let Some(id) = sql.strip_prefix("XA COMMIT ") {
            *open = Open { xa_id: id.into(), commits_xa: true, time: open.time, ..Open::default() };
        } else if let Some(id) = sql.strip_prefix("XA ROLLBACK ") {
            self.prepared.remove(id);
            *open = Open::default();
        } else {
            if open.stage == Stage::Announced {
                open.stage = Stage::Between;
            }
            return Ok(false);
        }
        Ok(true)
    }

    fn unpack(&mut self, event: &Event) -> Result<()> {
        let place = self.dump.place.clone();
        let payload: TransactionPayloadEvent<'_> = event.read_event().map_err(|_| damaged(&place))?;
        let mut bytes = payload.decompressed().map_err(|_| damaged(&place))?;
        let mut events = EventStreamReader::new(BinlogVersion::Version4);
        while let Some(event) = events.read_decompressed(&mut bytes).map_err(|_| damaged(&place))? {
            self.take(&event)?;
        }
        Ok(())
    }

    /// One that was prepared before this reader's start is looked for in ever older files.
    fn take_prepared(&mut self, id: &str) -> Result<Option<Spool>> {
        if !self.prepared.contains_key(id) {
            let commit = self.dump.place.sequence();
            for end in super::files(&mut self.link.session()?)?.into_iter().rev() {
                let start = Place::new(end.file.clone(), START);
                if start.sequence() < commit && !self.prepared.contains_key(id) {
                    let mut earlier = Self::open(&self.link, &start, self.filter.clone())?;
                    earlier.skip_to(end.sequence().min(commit), commit)?;
                    earlier.prepared.extend(self.prepared.drain());
                    self.prepared = earlier.prepared;
                }
            }
        }
        Ok(self.prepared.remove(id).flatten())
    }

    /// Keeps what is prepared and not yet committed before `commit`.
    fn skip_to(&mut self, end: u64, commit: u64) -> Result<()> {
        while self.dump.place.sequence() < end {
            let (ended, _) = self.gather()?;
            if ended.commits_xa && self.dump.place.sequence() < commit {
                self.prepared.remove(&ended.xa_id);
            }
        }
        Ok(())
    }
}

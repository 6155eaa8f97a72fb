//! Changes by logical replication: a `publication` names the tables, a `slot` keeps the log, and the server's own
//! plug-in, pgoutput, decodes it.
//!
//! A position is a place in the log, and stands for the transactions whose commit records start before it.

mod cells;
mod check;
mod decode;
mod feed;
mod greeting;
mod members;
mod publication;
mod slot;
mod wire;

use jobdeck_model::replication::CaptureCheck;

use self::{decode::Decoder, feed::Feed, publication::Publication, slot::Slot, wire::Address};
use super::{Postgres, session::Session};
use crate::{
    Error, Result,
    capture::{Captured, ChangeSource, Position, Receiver, Snapshot},
    connectors::Options,
    data::TableName,
    sql::{Database, Sql},
};

struct Logical {
    server: Server,
    url: String,
    options: Options,
    is_locked: bool,
    feed: Option<Feed>,
}

/// The source, and what the capture has there.
struct Server {
    database: Postgres,
    address: Address,
    /// As 150004.
    version: i32,
    publication: Publication,
    slot: Slot,
}

pub fn connect(url: &str, name: &str, options: &Options) -> Result<Box<dyn ChangeSource>> {
    let mut session = Session::open(url, &Options { is_writer: true, ..options.clone() })?;
    let facts = "SELECT current_setting('server_version_num')::int4, oid, session_user::text, datname::text
        FROM pg_database WHERE datname = current_database()";
    let facts = session.rows(facts, &[])?.swap_remove(0);
    let server = Server {
        database: Postgres(session),
        address: Address::new(url, facts.get(2), facts.get(3), options)?,
        version: facts.get(0),
        publication: Publication(name.into()),
        // Slots are the whole server's, and a job may move to another of its databases.
        slot: Slot(format!("{name}_{}", facts.get::<_, u32>(1))),
    };
    Ok(Box::new(Logical { server, url: url.into(), options: options.clone(), is_locked: false, feed: None }))
}

impl Logical {
    /// Two runs would take each other's tables out of the publication.
    fn lock(&mut self) -> Result<()> {
        let Server { database, publication, .. } = &mut self.server;
        self.is_locked = self.is_locked || database.lock(&TableName::plain(format!("_{}", publication.0)))?;
        let busy =
            || Error::passing("Another run of this capture is at work in the source. Try again when it has ended.");
        self.is_locked.then_some(()).ok_or_else(busy)
    }
}

impl ChangeSource for Logical {
    fn check(&mut self, tables: &[Captured]) -> Result<CaptureCheck> {
        check::check(&mut self.server, tables)
    }

    fn set_up(&mut self, tables: &[Captured]) -> Result<Vec<String>> {
        self.lock()?;
        publication::set_up(&mut self.server, tables)
    }

    fn snapshot(&mut self, _: &[Captured]) -> Result<Snapshot> {
        let Server { database, address, slot, .. } = &mut self.server;
        let mut reader = Session::open(&self.url, &self.options)?;
        let sequence = slot.export_snapshot(&mut database.0, address, &mut reader)?;
        Ok(Snapshot { position: at(sequence), source: Box::new(Sql(Box::new(Postgres(reader)))) })
    }

    fn end(&mut self) -> Result<Position> {
        let Server { database, publication, .. } = &mut self.server;
        let end = slot::place(&mut database.0, "pg_current_wal_insert_lsn()")?;
        // Only what is on disk can be decoded, and an asynchronous commit need not be yet.
        if slot::flushed(&mut database.0)? < end {
            publication.flush_log(&mut database.0)?;
        }
        Ok(at(end))
    }

    fn open(&mut self, tables: &[Captured], from: &Position) -> Result<()> {
        self.feed = None;
        self.server.slot.require(&mut self.server.database.0, from.sequence)?;
        self.feed = Some(Feed::new(Decoder::new(&mut self.server, tables, from.sequence)?));
        Ok(())
    }

    fn read(&mut self, until: Option<&Position>, receiver: &mut dyn Receiver) -> Result<Position> {
        let feed = self.feed.as_mut().expect("a source is opened before it is read");
        feed.read(&mut self.server, until.map(|until| until.sequence), receiver).map(at)
    }

    fn acknowledge(&mut self, position: &Position) -> Result<()> {
        match self.feed.as_mut().and_then(Feed::stream) {
            Some(wire) => wire.confirm(position.sequence),
            None => self.server.slot.advance(&mut self.server.database.0, position.sequence),
        }
    }

    fn retained_bytes(&mut self) -> Result<Option<u64>> {
        self.server.slot.retained_bytes(&mut self.server.database.0)
    }

    fn tear_down(&mut self) -> Result<Vec<String>> {
        self.lock()?;
        self.feed = None;
        let Server { database, publication, slot, .. } = &mut self.server;
        let mut removed = Vec::from_iter(slot.remove(&mut database.0)?.then(|| slot.to_string()));
        removed.extend(publication.remove(&mut database.0)?);
        Ok(removed)
    }
}

fn at(sequence: u64) -> Position {
    Position { sequence, ..Position::default() }
}

/// Sessions have `standard_conforming_strings` on.
fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

//! A consistent snapshot and its exact place in the binlog.
//!
//! MariaDB tells that place. MySQL tells it only under a lock on all writers, so there the start of the snapshot is
//! bracketed by two places, and the changes between them are laid over its rows.

use std::{
    thread,
    time::{Duration, Instant},
};

use super::{
    Binlog,
    amendments::{Amendments, Window},
    binlog::{self, Place},
};
use crate::{
    Error, Result,
    capture::Captured,
    connectors::mysql::{quoting, session::Session},
};

const BEGIN: &str = "START TRANSACTION WITH CONSISTENT SNAPSHOT";
const PATIENCE: Duration = Duration::from_secs(60);
const PAUSE: Duration = Duration::from_millis(1);
/// So many times, a table that cannot be amended is given the chance to be left alone for a moment.
const TRIES_WITHOUT_LOCK: usize = 3;
const LOCK_TIMED_OUT: u16 = 1205;
/// The connections that may have a transaction in the binlog which is not yet visible.
const COMMITTING: &str = "SELECT ID FROM information_schema.PROCESSLIST WHERE COMMAND <> 'Sleep' \
    AND (STATE = 'waiting for handler commit' OR STATE LIKE 'Waiting for semi-sync%' OR INFO LIKE 'XA %')";

type Taken = (Place, Amendments);

/// Leaves `session` within the snapshot.
pub fn begin(source: &mut Binlog, session: &mut Session, tables: &[Captured]) -> Result<Taken> {
    session.pin();
    let (started, mut unsettled) = (Instant::now(), Vec::new());
    for tries in 0.. {
        let locked = if tries < TRIES_WITHOUT_LOCK { Vec::new() } else { unsettled.clone() };
        let taken = match session.server.is_mariadb {
            true => told(session)?,
            false => bracketed(source, session, tables, Window::new(tables, &locked), &mut unsettled)?,
        };
        match taken.filter(|(place, _)| place.can_be_resumed()) {
            Some(taken) => return Ok(taken),
            None if started.elapsed() > PATIENCE => break,
            None => drop(session.run("ROLLBACK")?),
        }
    }
    let error = Error::passing(
        "Its snapshot needs a moment in which no open transaction has written to it, and a minute has brought none. \
         Run again when it is quieter or, if it has no key, give it one.",
    );
    Err(unsettled.iter().fold(error, |error, &table| error.in_table(&tables[table].table)))
}

fn told(session: &mut Session) -> Result<Option<Taken>> {
    session.run(BEGIN)?;
    let status = session.query::<(String, String)>("SHOW STATUS LIKE 'binlog\\_snapshot\\_%'")?;
    let value = |suffix: &str| status.iter().find(|(name, _)| name.ends_with(suffix)).map(|(_, value)| value);
    let place = value("file").zip(value("position").and_then(|offset| offset.parse().ok()));
    let (file, offset) = place.ok_or_else(|| Error::new("The server does not tell where its snapshot is."))?;
    Ok(Some((Place::new(file.clone(), offset), Amendments::default())))
}

fn bracketed(
    source: &mut Binlog,
    session: &mut Session,
    tables: &[Captured],
    mut window: Window,
    unsettled: &mut Vec<usize>,
) -> Result<Option<Taken>> {
    // The locks are this other connection's, and end with it.
    let mut other = source.link.session()?;
    let before = binlog::end(&mut other)?;
    await_commits(&mut other)?;
    if !before.can_be_resumed() || !lock(&mut other, window.locked.iter().map(|&table| &tables[table]))? {
        return Ok(None);
    }
    session.run(BEGIN)?;
    let after = binlog::end(session)?;
    drop(other);
    if after != before {
        let mut reader = source.reader(tables, before)?;
        while reader.reached.sequence() < after.sequence() {
            let outcome = reader.read(Some(after.sequence()), &mut source.session, &mut window);
            if !window.unsettled.is_empty() {
                window.unsettled.retain(|table| !unsettled.contains(table));
                unsettled.append(&mut window.unsettled);
                return Ok(None);
            }
            outcome?;
        }
    }
    Ok(Some((after, window.amendments)))
}

/// A transaction is in the binlog before it is visible. Once this returns, all that were there before the call are.
fn await_commits(session: &mut Session) -> Result<()> {
    let (started, mut committing) = (Instant::now(), session.query::<u64>(COMMITTING)?);
    while let Some(first) = committing.first() {
        if started.elapsed() > PATIENCE {
            return Err(Error::passing(format!("The server's connection {first} has been committing for a minute.")));
        }
        thread::sleep(PAUSE);
        let still = session.query::<u64>(COMMITTING)?;
        committing.retain(|connection| still.contains(connection));
    }
    Ok(())
}

/// Writers go ahead of a read lock that waits for their table.
fn lock<'a>(session: &mut Session, tables: impl Iterator<Item = &'a Captured>) -> Result<bool> {
    let mut locks: Vec<_> = tables.map(|each| format!("{} READ", quoting::table(&each.table))).collect();
    locks.sort();
    locks.dedup();
    if locks.is_empty() {
        return Ok(true);
    }
    session.pin();
    session.run("SET lock_wait_timeout = 1")?;
    match session.run(&format!("LOCK TABLES {}", locks.join(", "))) {
        Err(fault) if fault.code == LOCK_TIMED_OUT => Ok(false),
        outcome => Ok(outcome.map(|_| true)?),
    }
}

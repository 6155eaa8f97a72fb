//! The two ways to get pgoutput's messages.
//!
//! A stream has the least delay, but the server spends a system call on each message. So a backlog is fetched in
//! portions through the slot's SQL function, which is several times as fast. That function moves the slot that it reads,
//! so it reads a temporary copy, and need not wait for the destination.

use std::time::{Duration, Instant};

use tokio_postgres::types::PgLsn;

use super::{
    super::load::{HEADER, TRAILER},
    Server,
    decode::{Decoder, malformed},
    slot::{self, Slot},
    wire::{COPY_DATA, READY, Wire},
};
use crate::{Error, Result, capture::Receiver};

/// So much log still to read makes a backlog.
const BACKLOG_BYTES: u64 = 32 << 20;
/// Each portion rereads the log from the slot's restart point, so it is at least as long as that, within these bounds.
const PORTION_BYTES: (u64, u64) = (128 << 20, 1 << 30);
const PATIENCE: Duration = Duration::from_millis(100);
const LONGEST_READ: Duration = Duration::from_secs(1);
const COMPARE_EVERY: Duration = Duration::from_secs(10);
/// Before each of a stream's messages: its kind, two places and a time.
const STREAM_HEAD: usize = 25;
/// Before each of a portion's: the number of cells, and the cell's length.
const ROW_HEAD: usize = 6;

pub struct Feed {
    decoder: Decoder,
    link: Option<(Wire, Way)>,
}

enum Way {
    Stream {
        compared_at: Instant,
    },
    /// `goal` is where the portion that is being fetched ends.
    Portions {
        copy: String,
        goal: Option<u64>,
        skipped: usize,
    },
}

impl Feed {
    pub fn new(decoder: Decoder) -> Self {
        Self { decoder, link: None }
    }

    /// The connection that holds the slot itself, if one does.
    pub fn stream(&mut self) -> Option<&mut Wire> {
        self.link.as_mut().filter(|(_, way)| matches!(way, Way::Stream { .. })).map(|(wire, _)| wire)
    }

    pub fn read(&mut self, server: &mut Server, until: Option<u64>, receiver: &mut dyn Receiver) -> Result<u64> {
        let (started, limit) = (Instant::now(), until.unwrap_or(u64::MAX));
        if self.decoder.reached >= limit {
            return Ok(limit);
        }
        self.choose(server, until)?;
        let (decoder, (wire, way)) = (&mut self.decoder, self.link.as_mut().expect("a way has been chosen"));
        loop {
            let message = match (wire.next(PATIENCE)?, &mut *way) {
                // While a portion is being decoded, silence does not mean that there is nothing.
                (None, Way::Stream { .. }) if !decoder.is_within => break,
                (Some((COPY_DATA, data @ [b'w', ..])), Way::Stream { .. }) => {
                    Some(data.get(STREAM_HEAD..).ok_or_else(malformed)?)
                }
                (Some((COPY_DATA, [b'k', .., 1])) | Some((b'c' | b'C', _)), Way::Stream { .. }) => {
                    // With no time-out set, it asks for a reply only then, and would wait for all to be confirmed.
                    return Err(Error::passing("PostgreSQL is shutting down. Run again when it is back."));
                }
                (Some((COPY_DATA, [b'k', sent @ ..])), Way::Stream { .. }) => {
                    decoder.pass(u64::from_be_bytes(*sent.first_chunk().ok_or_else(malformed)?));
                    None
                }
                (Some((COPY_DATA, data)), Way::Portions { skipped, .. }) => data
                    .get(std::mem::take(skipped)..)
                    .filter(|row| *row != TRAILER)
                    .and_then(|row| row.get(ROW_HEAD..)),
                (Some((READY, _)), Way::Portions { goal, .. }) => {
                    goal.take().into_iter().for_each(|goal| decoder.pass(goal));
                    break;
                }
                _ => continue,
            };
            if !message.map_or(Ok(true), |message| decoder.take(message, limit, &mut server.database.0, receiver))? {
                // That transaction has been taken off the link, so only a new one would give it again.
                self.link = None;
                break;
            }
            let is_stream = matches!(way, Way::Stream { .. });
            if !decoder.is_within && ((is_stream && wire.is_drained()) || started.elapsed() >= LONGEST_READ) {
                break;
            }
        }
        Ok(self.decoder.reached.min(limit))
    }

    /// Leaves a link on which messages are coming.
    fn choose(&mut self, server: &mut Server, until: Option<u64>) -> Result<()> {
        match &mut self.link {
            Some((_, Way::Portions { goal: Some(_), .. })) => return Ok(()),
            Some((_, Way::Stream { compared_at })) if compared_at.elapsed() < COMPARE_EVERY => return Ok(()),
            _ => {}
        }
        let Server { database, address, publication, slot, .. } = server;
        let (session, reached) = (&mut database.0, self.decoder.reached);
        let end = until.map_or_else(|| slot::flushed(session), Ok)?;
        let mut options = vec![("proto_version", "1"), ("publication_names", &publication.0)];
        options.extend(self.decoder.is_binary.then_some(("binary", "true")));

        let link = self.link.take();
        self.link = Some(if until.is_none() && end.saturating_sub(reached) < BACKLOG_BYTES {
            let wire = match link {
                Some((mut wire, Way::Stream { .. })) => {
                    // Only a write shows that a connection has been cut on the way.
                    wire.confirm(0)?;
                    wire
                }
                other => {
                    drop(other);
                    slot.wait_until_free(session)?;
                    let options: Vec<_> = options.iter().map(|(name, value)| format!("{name} '{value}'")).collect();
                    let (mut wire, from, options) = (address.connect()?, PgLsn::from(reached), options.join(", "));
                    wire.start(&format!("START_REPLICATION SLOT {} LOGICAL {from} ({options})", slot.0))?;
                    wire
                }
            };
            (wire, Way::Stream { compared_at: Instant::now() })
        } else {
            let (mut wire, copy) = match link {
                Some((wire, Way::Portions { copy, .. })) => (wire, copy),
                other => {
                    drop(other);
                    let (mut wire, copy) = (address.connect()?, slot.temporary());
                    wire.query(&format!("SELECT pg_copy_logical_replication_slot('{}', '{copy}', true)", slot.0))?;
                    (wire, copy)
                }
            };
            let reread = reached.saturating_sub(Slot::restart(session, &copy)?.unwrap_or(reached));
            let goal = end.min(reached + reread.clamp(PORTION_BYTES.0, PORTION_BYTES.1));
            let options: String = options.iter().map(|(name, value)| format!(", '{name}', '{value}'")).collect();
            let changes =
                format!("pg_logical_slot_get_binary_changes('{copy}', '{}', NULL{options})", PgLsn::from(goal));
            wire.start(&format!("COPY (SELECT data FROM {changes}) TO STDOUT (FORMAT binary)"))?;
            (wire, Way::Portions { copy, goal: Some(goal), skipped: HEADER.len() })
        });
        Ok(())
    }
}

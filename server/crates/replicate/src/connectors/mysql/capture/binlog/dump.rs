//! The binlog's events, as the server sends them to a replica.

use std::time::Duration;

use mysql::{
    BinlogRequest, BinlogStream,
    binlog::{BinlogChecksumAlg, events::Event},
};
use uuid::Uuid;

use super::{
    LAST_OFFSET, Place, START,
    event::{self, damaged},
};
use crate::{
    Error, Result,
    capture::lost_position,
    connectors::{
        Options,
        mysql::{
            capture::cursor::Cursor,
            session::{self, Fault, Outcome, Session},
        },
    },
};

/// The server speaks this often when it has nothing to send.
const HEARTBEAT: Duration = Duration::from_millis(250);
/// So the link is dead if it is silent for this long, unless the job has a time-out of its own.
const SILENCE: Duration = Duration::from_secs(60);
const CANNOT_READ: u16 = 1236;
/// The flag of an event that is in no file.
const ARTIFICIAL: u16 = 0x20;

/// Opens further connections to one server.
#[derive(Clone)]
pub struct Link {
    pub url: String,
    pub options: Options,
    pub server: String,
}

pub struct Dump {
    stream: BinlogStream,
    server: u64,
    has_begun: bool,
    /// After the last event given.
    pub place: Place,
}

impl Link {
    pub fn session(&self) -> Result<Session> {
        let session = Session::open(&self.url, &self.options)?;
        match session.server.id == self.server {
            true => Ok(session),
            false => {
                Err(Error::passing("The URL has led to two servers. Capture needs an address that stays with one."))
            }
        }
    }

    /// Only the first event tells whether there is such a place.
    pub fn request(&self, from: &Place) -> Outcome<BinlogStream> {
        let mut link = self.clone();
        link.options.timeout = Some(self.options.timeout.unwrap_or(SILENCE).max(4 * HEARTBEAT));
        let mut session = link.session().map_err(Fault::own)?;
        // The capability has MariaDB send its own kinds of event as they are.
        session
            .run(&format!("SET @master_heartbeat_period = {}, @mariadb_slave_capability = 4", HEARTBEAT.as_nanos()))?;
        // The server drops a replica when another comes with its id. Those that people choose are mostly lower.
        let id = Uuid::new_v4().as_fields().0 | 1 << 31;
        let request = BinlogRequest::new(id).with_filename(from.file.as_bytes()).with_pos(from.offset);
        session.finish_with("BINLOG DUMP", |connection| connection.get_binlog_stream(request))
    }

    /// The place with its origin.
    pub fn identify(&self, place: Place) -> Result<Place> {
        let from = Place::new(place.file, if place.offset < LAST_OFFSET { place.offset } else { START });
        Ok(Place { offset: place.offset, ..Dump::open(self, &from)?.place })
    }
}

impl Dump {
    pub fn open(link: &Link, from: &Place) -> Result<Self> {
        let server = xxhash_rust::xxh3::xxh3_64(link.server.as_bytes());
        let mut dump = Self { stream: link.request(from)?, server, has_begun: false, place: from.clone() };
        // A rotation to the file that was asked for, and then that file's header.
        dump.receive()?;
        dump.next()?;
        dump.has_begun = true;
        if !from.origin.is_empty() && from.origin != dump.place.origin {
            let why = "was reset, or another server has taken this one's place";
            return Err(lost_position(&format!("{} is not the file that it was: the binlog {why}.", from.file)));
        }
        Ok(dump)
    }

    pub fn next(&mut self) -> Result<Event> {
        let event = self.receive()?;
        let (header, kind) = (event.header(), event.header().event_type_raw());
        if kind == event::ROTATE {
            let mut body = Cursor(event.data());
            let offset = body.number(8).ok_or_else(|| damaged(&self.place))?;
            self.place = Place::new(String::from_utf8_lossy(body.0).into(), offset);
            // A place is of no use before the file's header has given it an origin.
            return self.next();
        }
        let is_made_up = header.flags_raw() & ARTIFICIAL != 0 || header.log_pos() == 0 || kind == event::HEARTBEAT;
        if kind == event::FORMAT {
            self.place.origin = format!("{:x}-{}", self.server, header.timestamp());
        } else if let Some(sum) = event.checksum().filter(|_| !is_made_up)
            && u32::from_le_bytes(sum) != event.calc_checksum(BinlogChecksumAlg::BINLOG_CHECKSUM_ALG_CRC32)
        {
            return Err(damaged(&self.place));
        }
        if !is_made_up {
            // An event's own offset wraps at 4 GiB.
            self.place.offset += u64::from(header.log_pos().wrapping_sub(self.place.offset as u32));
        }
        Ok(event)
    }

    fn receive(&mut self) -> Result<Event> {
        let reason = match self.stream.next() {
            Some(Ok(event)) => return Ok(event),
            Some(Err(mysql::Error::MySqlError(fault))) if fault.code == CANNOT_READ => {
                let (Place { file, offset, .. }, reason) = (&self.place, fault.message.trim_end_matches('.'));
                let why = format!("The binlog cannot be read from {file}:{offset}");
                // Later on, the server gives this error for passing troubles too.
                return Err(match self.has_begun {
                    true => Error::passing(format!("{why}: {reason}. Should that last, run once with `reload`.")),
                    false => lost_position(&format!("{why}; it was purged, reset or cut short ({reason}).")),
                });
            }
            Some(Err(fault)) if session::is_timeout(&fault) => "it has stopped answering".into(),
            Some(Err(fault)) => session::reason(&fault),
            None => "it has closed the connection".into(),
        };
        Err(Error::passing(format!("The server no longer sends its binlog: {reason}. The next run goes on from here.")))
    }
}

//! The server's log of changes: its files, and the transactions in them.

mod dump;
pub mod event;
mod spool;
mod transactions;

use mysql::Row;

pub use self::{
    dump::{Dump, Link},
    transactions::{Filter, Transaction, Transactions},
};
use crate::{
    Error, Result,
    capture::{Position, lost_position},
    connectors::mysql::{
        catalog::text,
        session::{Outcome, Session},
    },
};

/// Where a file's first event is.
const START: u64 = 4;
/// A transaction can take a file past this offset, but no reader can start there. The server then begins a new file.
const LAST_OFFSET: u64 = u32::MAX as u64;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place {
    pub file: String,
    pub offset: u64,
    /// Tells the file from one of the same name on another server, or after a reset. Only a `Dump` knows it.
    pub origin: String,
}

impl Place {
    pub fn new(file: String, offset: u64) -> Self {
        Self { file, offset, origin: String::new() }
    }

    pub fn of(position: &Position) -> Result<Self> {
        let (origin, file) =
            position.detail.split_once(' ').ok_or_else(|| lost_position("The saved position is not in a binlog."))?;
        Ok(Self { file: file.into(), offset: position.sequence & LAST_OFFSET, origin: origin.into() })
    }

    pub fn position(&self) -> Position {
        Position { sequence: self.sequence(), detail: format!("{} {}", self.origin, self.file) }
    }

    pub fn sequence(&self) -> u64 {
        let number = self.file.rsplit('.').next().and_then(|number| number.parse::<u64>().ok());
        number.unwrap_or(0) << 32 | self.offset.min(LAST_OFFSET)
    }

    pub fn can_be_resumed(&self) -> bool {
        self.offset < LAST_OFFSET
    }
}

/// The file, the offset, and the databases that alone are logged and that are not. None if there is no binlog.
pub fn status(session: &mut Session) -> Outcome<Option<[String; 4]>> {
    let is_renamed = !session.server.is_mariadb && session.server.version >= (8, 2, 0);
    let rows = session.query::<Row>(if is_renamed { "SHOW BINARY LOG STATUS" } else { "SHOW MASTER STATUS" })?;
    Ok(rows.first().map(|row| [0, 1, 2, 3].map(|at| text(row, at))))
}

pub fn end(session: &mut Session) -> Result<Place> {
    let place = status(session)?.and_then(|[file, offset, ..]| Some(Place::new(file, offset.parse().ok()?)));
    place.ok_or_else(|| Error::new("The server keeps no binlog. Start it with log_bin."))
}

/// The end of each, oldest first.
pub fn files(session: &mut Session) -> Result<Vec<Place>> {
    let rows = session.query::<Row>("SHOW BINARY LOGS")?;
    Ok(rows.iter().map(|row| Place::new(text(row, 0), text(row, 1).parse().unwrap_or(0))).collect())
}

pub fn bytes_after(session: &mut Session, place: &Place) -> Result<u64> {
    let later = files(session)?.into_iter().filter(|end| end.sequence() > place.sequence());
    Ok(later.map(|end| end.offset - if end.file == place.file { place.offset } else { 0 }).sum())
}

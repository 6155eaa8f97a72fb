//! Notices commits without reading any table, and without a lock that a writer could run into while all is quiet.

use std::{
    fs::Metadata,
    os::unix::fs::MetadataExt,
    thread,
    time::{Duration, Instant, SystemTime},
};

use super::super::{failure, session::Session};
use crate::{Error, Result};

const POLL: Duration = Duration::from_millis(25);
const PATIENCE: Duration = Duration::from_millis(100);
/// The coarsest step of a file system's clock.
const SETTLING: Duration = Duration::from_secs(2);

pub struct Watch {
    inode: u64,
    /// SQLite changes it when another connection commits.
    data_version: Option<i64>,
    /// The file's time of change, and when it was first seen to have that.
    changed: Option<(SystemTime, Instant)>,
}

impl Watch {
    pub fn new(session: &Session) -> Result<Self> {
        Ok(Self { inode: facts(session)?.ino(), data_version: None, changed: None })
    }

    /// The next wait ends at once.
    pub fn forget(&mut self) {
        (self.data_version, self.changed) = (None, None);
    }

    /// Whether there has been a commit since this last said so. Waits a moment for one.
    pub fn wait(&mut self, session: &Session) -> Result<bool> {
        let started = Instant::now();
        while !self.has_news(session)? {
            if started.elapsed() >= PATIENCE {
                return Ok(false);
            }
            thread::sleep(POLL);
        }
        Ok(true)
    }

    fn has_news(&mut self, session: &Session) -> Result<bool> {
        let facts = facts(session)?;
        if facts.ino() != self.inode {
            return Err(Error::passing("Another file has taken the SQLite file's place. Run again."));
        }
        let modified = facts.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        self.changed.take_if(|(known, _)| *known != modified);
        let is_still = self.changed.get_or_insert_with(|| (modified, Instant::now())).1.elapsed() > SETTLING;
        // With a write-ahead log a commit leaves the file alone, but then readers are in no one's way.
        if is_still && self.data_version.is_some() && !session.path.with_file_name(wal_name(session)).exists() {
            return Ok(false);
        }
        session.restart_timeout();
        let version = session.connection.query_one("PRAGMA data_version", [], |row| row.get(0)).map_err(failure)?;
        Ok(self.data_version.replace(version) != Some(version))
    }
}

fn wal_name(session: &Session) -> std::ffi::OsString {
    [session.path.file_name().unwrap_or_default(), "-wal".as_ref()].into_iter().collect()
}

fn facts(session: &Session) -> Result<Metadata> {
    let path = &session.path;
    path.metadata().map_err(|fault| Error::caused(format!("Cannot find the SQLite file {}", path.display()), &fault))
}

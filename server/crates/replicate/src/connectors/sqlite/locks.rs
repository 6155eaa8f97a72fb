//! Locks on files beside the database, which the system releases however a process ends.

use std::{
    fs::{self, File, TryLockError},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{Error, Result, connectors::wait_for_lock};

pub const POLL: Duration = Duration::from_millis(5);

pub struct LockFile {
    path: PathBuf,
    _file: File,
}

pub fn of_table(database: &Path, table: &str) -> PathBuf {
    database.with_added_extension(format!("jobdeck-{:016x}.lock", xxhash_rust::xxh3::xxh3_64(table.as_bytes())))
}

/// Held by the Jobdeck connection whose turn it is to write.
pub fn of_turn(database: &Path) -> PathBuf {
    database.with_added_extension("jobdeck.lock")
}

pub fn is_held(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

impl LockFile {
    /// None if another holds it for all that time.
    pub fn take(path: PathBuf, patience: Duration) -> Result<Option<Self>> {
        let take = || try_lock(&path).map_err(|fault| Error::caused(format!("Cannot lock {}", path.display()), &fault));
        Ok(wait_for_lock(patience, POLL, take)?.map(|file| Self { path, _file: file }))
    }
}

fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let file = File::options().append(true).create(true).open(path)?;
    match file.try_lock() {
        // The last holder may have removed the file since it was opened.
        Ok(()) => Ok((file.metadata()?.nlink() > 0).then_some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(fault)) => Err(fault),
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

//! Shares out the last of the disk, so that the store can always commit.
//!
//! Free space is counted in steps of 1% of the disk, from 2 MiB to 256 MiB. Below three, no run starts until there
//! are four again. Below two, logs are not written. Other programs heed none of this, so a file holds some space
//! back, and is given up when they have taken the rest.

use std::{
    io,
    path::{Path, PathBuf},
};

use jobdeck_model::server::Disk;

use crate::{
    folder::discard,
    os::{self, Space},
};

const MIB: u64 = 1 << 20;
const STEPS_FOR_LOGS: u64 = 2;
const STEPS_TO_GO_ON: u64 = 3;
const STEPS_TO_RESUME: u64 = 4;
const MAX_BALLAST: u64 = 8 * MIB;

pub struct DiskWatch {
    data: PathBuf,
    ballast: PathBuf,
    has_ballast: bool,
    max_ballast: u64,
    last: Disk,
}

impl DiskWatch {
    pub fn new(data: &Path) -> Self {
        let ballast = data.join("reserved.space");
        Self {
            data: data.into(),
            has_ballast: ballast.exists(),
            ballast,
            max_ballast: MAX_BALLAST,
            last: Disk::default(),
        }
    }

    /// For a host without a store.
    pub fn without_ballast(data: &Path) -> Self {
        Self { has_ballast: true, max_ballast: 0, ..Self::new(data) }
    }

    /// Costs one system call. A disk that does not answer stays as it was.
    pub fn look(&mut self) -> Disk {
        let Ok(space) = os::space(&self.data) else { return self.last };
        let ballast = step(space).min(self.max_ballast);
        if self.has_ballast && space.free < ballast {
            discard(&self.ballast);
            self.has_ballast = false;
        }
        let disk = judge(space, self.last.full, if self.has_ballast { 0 } else { ballast });
        if !self.has_ballast && !disk.full {
            // Not tried again, since some file systems cannot do it.
            self.has_ballast = true;
            if let Err(error) = os::allocate(&self.ballast, ballast) {
                tracing::warn!("cannot reserve space in {}: {error}", self.ballast.display());
            }
        }
        match (std::mem::replace(&mut self.last, disk).full, disk.full) {
            (false, true) => tracing::warn!("the disk is nearly full, so no run starts: {}", disk.summary()),
            (true, false) => tracing::info!("the disk has room again: {}", disk.summary()),
            _ => {}
        }
        disk
    }
}

/// Whether a log, which may not exist yet, can grow by `bytes`.
pub fn check_room(log: &Path, bytes: u64) -> io::Result<()> {
    match log.ancestors().find_map(|existing| os::space(existing).ok()) {
        Some(space) if space.total > 0 && space.free < STEPS_FOR_LOGS * step(space) + bytes => {
            Err(io::Error::new(io::ErrorKind::StorageFull, "the disk is nearly full"))
        }
        _ => Ok(()),
    }
}

/// `owed` is what the ballast will take.
fn judge(space: Space, was_full: bool, owed: u64) -> Disk {
    let needed = |is_full| if is_full { STEPS_TO_RESUME } else { STEPS_TO_GO_ON } * step(space) + owed;
    let full = space.free < needed(was_full);
    Disk { free_bytes: space.free, total_bytes: space.total, full, needed_bytes: needed(full) }
}

/// Some network file systems report no size, and so are never full.
fn step(space: Space) -> u64 {
    (space.total / 100).clamp(2 * MIB, 256 * MIB).min(space.total / 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the disk is full after each change of its free space. Sizes are in MiB.
    fn verdicts<const N: usize>(total: u64, frees: [u64; N]) -> [bool; N] {
        let mut is_full = false;
        frees.map(|free| {
            is_full = judge(Space { free: free * MIB, total: total * MIB }, is_full, 0).full;
            is_full
        })
    }

    #[test]
    fn a_disk_of_any_size_needs_more_room_to_resume_than_to_go_on() {
        let expected = [false, true, true, false, false];
        assert_eq!(verdicts(20, [6, 5, 7, 8, 6]), expected);
        assert_eq!(verdicts(10_000, [300, 299, 399, 400, 300]), expected);
        assert_eq!(verdicts(2 << 20, [768, 767, 1023, 1024, 768]), expected);
        assert_eq!(verdicts(0, [0]), [false]);
    }
}

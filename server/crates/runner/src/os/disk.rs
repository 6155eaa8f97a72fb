//! Space on a file system.

use std::{fs::File, io, os::unix::fs::OpenOptionsExt, path::Path};

use rustix::fs::{FallocateFlags, fallocate, statvfs};

#[derive(Clone, Copy)]
pub struct Space {
    /// Without what is kept for root.
    pub free: u64,
    pub total: u64,
}

pub fn space(path: &Path) -> io::Result<Space> {
    let found = statvfs(path)?;
    let bytes = |blocks: u64| blocks.saturating_mul(found.f_frsize);
    Ok(Space { free: bytes(found.f_bavail), total: bytes(found.f_blocks) })
}

/// Takes the space without writing to it.
pub fn allocate(path: &Path, bytes: u64) -> io::Result<()> {
    let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
    Ok(fallocate(file, FallocateFlags::empty(), 0, bytes)?)
}

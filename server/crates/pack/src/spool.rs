//! Frames that wait in one file for their packs, so that any number of packs takes little memory and few open files.

use std::{
    os::unix::fs::FileExt,
    sync::atomic::{AtomicU64, Ordering},
};

use tempfile::NamedTempFile;

use crate::{Error, Frame, Result, Shelf};

pub struct Spool {
    file: NamedTempFile,
    length: AtomicU64,
}

/// They sort in the order in which they were put.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spooled {
    offset: u64,
    bytes: u32,
    inflated: u32,
    digest: [u8; 32],
}

impl Spool {
    pub fn new(shelf: &Shelf) -> Result<Self> {
        Ok(Self { file: shelf.draft_file()?, length: AtomicU64::new(0) })
    }

    pub fn put(&self, Frame { bytes, inflated, digest }: Frame) -> Result<Spooled> {
        let offset = self.length.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.file.as_file().write_all_at(&bytes, offset).map_err(Error::at("write", self.file.path()))?;
        Ok(Spooled { offset, bytes: bytes.len() as u32, inflated, digest })
    }

    pub fn get(&self, Spooled { offset, bytes, inflated, digest }: Spooled) -> Result<Frame> {
        let mut bytes = vec![0; bytes as usize];
        self.file.as_file().read_exact_at(&mut bytes, offset).map_err(Error::at("read", self.file.path()))?;
        Ok(Frame { bytes, inflated, digest })
    }
}

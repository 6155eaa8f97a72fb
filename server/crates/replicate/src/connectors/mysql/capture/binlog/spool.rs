//! A transaction's events, kept until its end tells whether they count. A large one goes to a temporary file.

use std::io::{self, Read, Seek, SeekFrom, Write};

use tempfile::SpooledTempFile;

use crate::{Error, Result};

const MOST_IN_MEMORY: usize = 128 * 1024;

pub struct Spool {
    file: SpooledTempFile,
    length: u64,
}

impl Default for Spool {
    fn default() -> Self {
        Self { file: SpooledTempFile::new(MOST_IN_MEMORY), length: 0 }
    }
}

impl Spool {
    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn push(&mut self, kind: u8, flags: u16, body: &[u8]) -> Result<()> {
        let head = (u64::from(kind) << 48 | u64::from(flags) << 32 | body.len() as u64).to_le_bytes();
        self.length += (head.len() + body.len()) as u64;
        self.file.write_all(&head).and_then(|()| self.file.write_all(body)).map_err(failed)
    }

    /// Goes back to an earlier `length`.
    pub fn truncate(&mut self, length: u64) -> Result<()> {
        self.length = length;
        self.file.seek(SeekFrom::Start(length)).map(drop).map_err(failed)
    }

    /// Gives each event's kind, flags and body.
    pub fn replay(mut self, mut take: impl FnMut(u8, u16, &[u8]) -> Result<()>) -> Result<()> {
        self.file.rewind().map_err(failed)?;
        let (mut rest, mut head, mut body) = (self.file.take(self.length), [0; 8], Vec::new());
        while rest.limit() > 0 {
            rest.read_exact(&mut head).map_err(failed)?;
            let head = u64::from_le_bytes(head);
            body.resize(head as u32 as usize, 0);
            rest.read_exact(&mut body).map_err(failed)?;
            take((head >> 48) as u8, (head >> 32) as u16, &body)?;
        }
        Ok(())
    }
}

fn failed(cause: io::Error) -> Error {
    Error::caused("Cannot keep a large transaction in the temporary folder, which TMPDIR sets", &cause)
}

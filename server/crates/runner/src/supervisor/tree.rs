//! An attempt's processes, and the pipe that they write to.

use std::{
    io::{self, PipeReader, PipeWriter, Read},
    mem,
    os::fd::{AsFd, BorrowedFd},
};

use super::station::Station;
use crate::os::{self, Exit, Usage};

/// What a pipe holds by default.
const CHUNK_BYTES: usize = 64 * 1024;

pub struct Tree {
    reader: PipeReader,
    writer: PipeWriter,
    /// Allocated on the first output.
    buffer: Vec<u8>,
    /// The current task's shell, until it is reaped.
    shell: Option<u32>,
    exit: Option<Exit>,
    usage: Usage,
    has_processes: bool,
}

impl Tree {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = os::output_pipe()?;
        let usage = Usage::default();
        Ok(Self { reader, writer, buffer: Vec::new(), shell: None, exit: None, usage, has_processes: false })
    }

    pub fn start_task<E>(&mut self, spawn: impl FnOnce(&PipeWriter) -> Result<u32, E>) -> Result<u32, E> {
        let pid = spawn(&self.writer)?;
        (self.shell, self.exit, self.has_processes) = (Some(pid), None, true);
        Ok(pid)
    }

    /// How the current task's shell ended.
    pub fn exit(&self) -> Option<Exit> {
        self.exit
    }

    pub fn has_processes(&self) -> bool {
        self.has_processes
    }

    /// Of all processes reaped since the last call.
    pub fn take_usage(&mut self) -> Usage {
        mem::take(&mut self.usage)
    }

    pub fn reap(&mut self) {
        self.has_processes = os::reap(&mut self.usage, |pid, exit| {
            if self.shell.take_if(|shell| *shell == pid).is_some() {
                self.exit = Some(exit);
            }
        });
    }

    pub fn output(&self) -> BorrowedFd<'_> {
        self.reader.as_fd()
    }

    pub fn read(&mut self) -> &[u8] {
        self.buffer.resize(CHUNK_BYTES, 0);
        let count = self.reader.read(&mut self.buffer).unwrap_or(0);
        &self.buffer[..count]
    }

    /// Takes what has been written so far, and does not chase a process that writes on.
    pub fn drain(&mut self, mut into: impl FnMut(&[u8])) {
        let mut unread = os::unread_bytes(&self.reader);
        while unread > 0
            && let chunk @ [_, ..] = self.read()
        {
            unread = unread.saturating_sub(chunk.len());
            into(chunk);
        }
    }

    /// Throws away the output of processes that were left running, for as long as one holds the pipe. Without a reader,
    /// its next write would kill it.
    pub fn outlast(self, station: &mut Station) {
        let Self { mut reader, writer, mut usage, .. } = self;
        drop(writer);
        _ = std::env::set_current_dir("/");
        // Copying ends without an error only when the last writer has gone.
        while io::copy(&mut reader, &mut io::sink()).is_err() && !station.is_shutting_down() {
            os::reap(&mut usage, |_, _| ());
            station.wait_off_duty(Some(reader.as_fd()));
        }
    }
}

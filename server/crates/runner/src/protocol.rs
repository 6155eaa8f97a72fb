//! What a runner and a supervisor say to each other. A message is one line: the version, a space, and JSON.

use std::{
    io::{self, Read, Write},
    os::fd::{AsFd, BorrowedFd},
};

use jobdeck_model::work::{Assignment, AttemptId, Report};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::os::{Interest, Socket};

/// Covers messages and the entries of a claim. A supervisor outlives an upgrade, so raise it when either changes shape.
const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
pub enum Request {
    Start(Box<Assignment>),
    Stop(AttemptId),
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Report {
        report: Report,
        /// With an ending: the supervisor takes no further attempt.
        retiring: bool,
    },
    /// Why the supervisor cannot go on.
    Refusal(String),
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("protocol version {0} met version {VERSION}; run the same release of Jobdeck on both sides")]
    Version(u32),
    #[error("a message is malformed")]
    Malformed,
}

pub fn decode<T: DeserializeOwned>(line: &[u8]) -> Result<T, Unreadable> {
    let (version, json) =
        str::from_utf8(line).ok().and_then(|line| line.split_once(' ')).ok_or(Unreadable::Malformed)?;
    match version.parse().map_err(|_| Unreadable::Malformed)? {
        VERSION => serde_json::from_str(json).map_err(|_| Unreadable::Malformed),
        other => Err(Unreadable::Version(other)),
    }
}

/// Lines that a socket or a file has not taken yet.
#[derive(Default)]
pub struct Outbox(Vec<u8>);

impl Outbox {
    pub fn push(&mut self, message: &impl Serialize) {
        write!(self.0, "{VERSION} ").expect("memory takes every write");
        serde_json::to_writer(&mut self.0, message).expect("messages are plain data");
        self.0.push(b'\n');
    }

    /// Writes as much as goes, and keeps the rest for the next call.
    pub fn flush(&mut self, mut to: impl Write) {
        while !self.is_empty()
            && let Ok(count @ 1..) = to.write(&self.0)
        {
            self.0.drain(..count);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// One end of a connection. It never blocks.
pub struct Link {
    socket: Socket,
    outbox: Outbox,
    inbox: Vec<u8>,
}

impl Link {
    pub fn new(socket: Socket) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self { socket, outbox: Outbox::default(), inbox: Vec::new() })
    }

    /// A broken connection shows in `exchange`, after all that the other end had to say.
    pub fn send(&mut self, message: &impl Serialize) {
        self.outbox.push(message);
        self.outbox.flush(&self.socket);
    }

    pub fn is_backed_up(&self) -> bool {
        !self.outbox.is_empty()
    }

    pub fn interest(&self) -> (BorrowedFd<'_>, Interest) {
        (self.socket.as_fd(), if self.is_backed_up() { Interest::ReadOrWrite } else { Interest::Read })
    }

    /// Sends what is waiting, and gives the messages that have arrived: `None` once the other end has gone.
    pub fn exchange<T: DeserializeOwned>(&mut self) -> Result<Option<Vec<T>>, Unreadable> {
        self.outbox.flush(&self.socket);
        let mut buffer = [0; 8192];
        let arrived = match self.socket.read(&mut buffer) {
            Ok(count @ 1..) => &buffer[..count],
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => &[],
            _ => return Ok(None),
        };
        let Some(last_break) = arrived.iter().rposition(|&byte| byte == b'\n') else {
            self.inbox.extend(arrived);
            return Ok(Some(Vec::new()));
        };
        let mut lines = std::mem::replace(&mut self.inbox, arrived[last_break + 1..].to_vec());
        lines.extend(&arrived[..last_break]);
        lines.split(|&byte| byte == b'\n').map(decode).collect::<Result<_, _>>().map(Some)
    }
}

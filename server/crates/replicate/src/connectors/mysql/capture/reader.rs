//! Follows the binlog. A thread of its own receives transactions while the last ones are being decoded.

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use super::{
    binlog::{self, Link, Place, Transaction, Transactions},
    interpreter::Interpreter,
};
use crate::{Error, Result, capture::Receiver, connectors::mysql::session::Session};

const READ_AHEAD: usize = 128;
const LONGEST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_READ: Duration = Duration::from_secs(1);

pub struct Reader {
    interpreter: Interpreter,
    /// Once this is dropped, the thread ends at the next heartbeat.
    arrivals: mpsc::Receiver<Result<Transaction>>,
    /// It arrived beyond where the last read was to end.
    held: Option<Transaction>,
    pub reached: Place,
}

impl Reader {
    pub fn open(link: &Link, from: Place, interpreter: Interpreter) -> Result<Self> {
        let mut transactions = Transactions::open(link, &from, interpreter.filter())?;
        let (sender, arrivals) = mpsc::sync_channel(READ_AHEAD);
        thread::spawn(move || {
            let mut has_failed = false;
            while !has_failed && sender.send(transactions.next().inspect_err(|_| has_failed = true)).is_ok() {}
        });
        Ok(Self { interpreter, arrivals, held: None, reached: from })
    }

    /// As `ChangeSource::read`, up to the sequence `until`.
    pub fn read(&mut self, mut until: Option<u64>, session: &mut Session, to: &mut dyn Receiver) -> Result<()> {
        let (started, mut must_go_on) = (Instant::now(), false);
        while must_go_on || (until.is_none_or(|end| self.reached.sequence() < end) && started.elapsed() < LONGEST_READ)
        {
            let Some(transaction) = self.next()? else { if must_go_on { continue } else { break } };
            // An empty queue may only mean that the link is slow, so the server is asked how much there is.
            let end = match until {
                Some(end) => end,
                None => *until.insert(binlog::end(session)?.sequence().max(transaction.end.sequence())),
            };
            if transaction.end.sequence() > end && !must_go_on {
                self.held = Some(transaction);
                break;
            }
            let place = transaction.end.clone();
            self.interpreter.give(transaction, session, to)?;
            must_go_on = !place.can_be_resumed();
            self.reached = place;
        }
        Ok(())
    }

    fn next(&mut self) -> Result<Option<Transaction>> {
        if self.held.is_some() {
            return Ok(self.held.take());
        }
        match self.arrivals.recv_timeout(LONGEST_WAIT) {
            Ok(arrived) => arrived.map(Some),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(Error::passing("Reading the binlog has stopped.")),
        }
    }
}

//! The coordinator's thread, and the door through which commands reach it.
//!
//! Commands that arrive during one commit form the next batch, so they share its sync to disk.

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    time::Duration,
};

use jobdeck_engine::{Command, Refusal};
use jobdeck_model::{setup::Setup, time::Timestamp, work::Order};
use tokio::sync::{oneshot, watch};

use super::{Answer, Coordinator, crash};

const MAX_BATCH: usize = 1000;
/// The longest sleep while something is due or has failed, which bounds the effect of a change of the clock.
const RECHECK: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub enum Failure {
    Refused(Refusal),
    /// The command may or may not have been committed.
    Store(String),
}

type Reply = oneshot::Sender<Result<Answer, Failure>>;

#[derive(Clone)]
pub struct Door {
    requests: mpsc::Sender<(Command, Option<Reply>)>,
    commits: watch::Receiver<u64>,
    setup: watch::Receiver<Setup>,
}

pub struct Inbox {
    requests: mpsc::Receiver<(Command, Option<Reply>)>,
    commits: watch::Sender<u64>,
}

impl Door {
    /// The command takes its place at once. The answer comes when it is durable and the lists show it.
    pub fn ask(&self, command: Command) -> impl Future<Output = Result<Answer, Failure>> + use<> {
        let (reply, answer) = oneshot::channel();
        self.requests.send((command, Some(reply))).ok();
        async { answer.await.unwrap_or_else(|_| Err(Failure::Store("the server is stopping".into()))) }
    }

    /// For a host's report. One that is lost with a failed batch is asked for again when the engine is rebuilt.
    pub fn tell(&self, command: Command) {
        self.requests.send((command, None)).ok();
    }

    /// Follows the change log's sequence number.
    pub fn commits(&self) -> watch::Receiver<u64> {
        self.commits.clone()
    }

    /// Follows the committed setup. It changes before the command that changed it is answered.
    pub fn setup(&self) -> watch::Receiver<Setup> {
        self.setup.clone()
    }
}

impl Coordinator {
    /// To be called after the first turn, which loads the setup.
    pub fn door(&self) -> (Door, Inbox) {
        let (requests, commits) = (mpsc::channel(), watch::channel(0));
        let door = Door { requests: requests.0, commits: commits.1, setup: self.setup.subscribe() };
        (door, Inbox { requests: requests.1, commits: commits.0 })
    }

    /// Returns when every door has been dropped.
    pub fn serve(mut self, inbox: Inbox, send: impl Fn(Order)) {
        loop {
            let first = match inbox.requests.recv_timeout(self.patience()) {
                Err(RecvTimeoutError::Disconnected) => return,
                received => received.ok(),
            };
            let (commands, replies): (Vec<_>, Vec<_>) =
                first.into_iter().chain(inbox.requests.try_iter()).take(MAX_BATCH).unzip();
            let now = Timestamp::now();
            if commands.is_empty() && self.engine.as_ref().is_some_and(|engine| engine.next_due(now) > Some(now)) {
                continue;
            }
            let answers: Vec<_> = match self.turn(commands, now) {
                Ok(turn) => {
                    turn.orders.iter().cloned().for_each(&send);
                    crash::at("ordered", &turn.orders);
                    turn.answers.into_iter().map(|answer| answer.map_err(Failure::Refused)).collect()
                }
                Err(error) => {
                    let cause = format!("{:#}", anyhow::Error::from(error));
                    tracing::error!("a batch could not be committed: {cause}");
                    replies.iter().map(|_| Err(Failure::Store(cause.clone()))).collect()
                }
            };
            for (reply, answer) in replies.into_iter().zip(answers) {
                if let Some(reply) = reply {
                    reply.send(answer).ok();
                }
            }
            let seq = self.lists.seq();
            inbox.commits.send_if_modified(|announced| std::mem::replace(announced, seq) != seq);
        }
    }

    /// How long to wait for a command before taking a turn without one.
    fn patience(&self) -> Duration {
        let now = Timestamp::now();
        match self.engine.as_ref().map(|engine| engine.next_due(now)) {
            None => RECHECK,
            Some(None) => Duration::MAX,
            Some(Some(due)) => due.since(now).duration().min(RECHECK),
        }
    }
}

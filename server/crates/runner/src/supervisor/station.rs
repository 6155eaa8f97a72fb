//! All that a supervisor listens to: its runner, a runner that comes after a restart, and signals.

use std::{
    mem,
    os::fd::{AsFd, BorrowedFd},
    path::Path,
    time::Instant,
};

use jobdeck_model::work::{Assignment, AttemptId};

use crate::{
    os::{self, Interest, Listener, Signals},
    protocol::{Answer, Link, Request},
};

pub struct Station {
    link: Option<Link>,
    listener: Listener,
    signals: Signals,
    assignment: Option<Assignment>,
    stop: Option<AttemptId>,
    is_shutting_down: bool,
}

/// What a wait ended with.
pub struct Woken {
    pub by_signal: bool,
    pub by_output: bool,
    pub by_worker: bool,
    pub by_new_runner: bool,
}

impl Station {
    /// On failure, the runner is told why.
    pub fn open(mut link: Link, socket: &Path) -> Option<Self> {
        match Signals::take_over().and_then(|signals| Ok((signals, os::listen(socket)?))) {
            Ok((signals, listener)) => Some(Self {
                link: Some(link),
                listener,
                signals,
                assignment: None,
                stop: None,
                is_shutting_down: false,
            }),
            Err(error) => {
                link.send(&Answer::Refusal(error.to_string()));
                None
            }
        }
    }

    /// `None` once the runner has gone, or the process is asked to end.
    pub fn next_assignment(&mut self) -> Option<Assignment> {
        while self.assignment.is_none() && self.has_runner() && !self.is_shutting_down {
            self.wait_off_duty(None);
        }
        mem::take(&mut self.assignment).filter(|_| !self.is_shutting_down)
    }

    pub fn is_asked_to_stop(&self, attempt: AttemptId) -> bool {
        self.stop == Some(attempt)
    }

    pub fn is_shutting_down(&self) -> bool {
        self.is_shutting_down
    }

    pub fn has_runner(&self) -> bool {
        self.link.is_some()
    }

    /// A runner is there, and has taken all that was sent.
    pub fn is_heard(&self) -> bool {
        self.link.as_ref().is_some_and(|link| !link.is_backed_up())
    }

    pub fn send(&mut self, answer: &Answer) {
        if let Some(link) = &mut self.link {
            link.send(answer);
        }
    }

    pub fn finish_sending(&mut self) {
        while self.has_runner() && !self.is_heard() && !self.is_shutting_down {
            self.wait_off_duty(None);
        }
        self.link = None;
    }

    /// A new runner that calls now has just missed the ending. Hanging up sends it to the claim, where the result is.
    pub fn wait_off_duty(&mut self, output: Option<BorrowedFd<'_>>) {
        if self.wait(output, None, None).by_new_runner {
            self.link = None;
        }
    }

    pub fn wait(&mut self, output: Option<BorrowedFd<'_>>, worker: Option<&Link>, deadline: Option<Instant>) -> Woken {
        let readable = |fd| (fd, Interest::Read);
        let sources = [
            Some(readable(self.signals.as_fd())),
            output.map(readable),
            worker.map(Link::interest),
            self.link.as_ref().map(Link::interest),
            Some(readable(self.listener.as_fd())),
        ];
        let [by_signal, by_output, by_worker, by_link, by_listener] = os::wait(&sources, deadline)[..] else {
            unreachable!("each source has an answer")
        };
        self.is_shutting_down |= by_signal && self.signals.asked_to_end();
        if by_link {
            self.receive();
        }
        Woken { by_signal, by_output, by_worker, by_new_runner: by_listener && self.accept() }
    }

    fn receive(&mut self) {
        let Some(mut link) = self.link.take() else { return };
        match link.exchange() {
            Ok(Some(requests)) => {
                for request in requests {
                    match request {
                        Request::Start(assignment) => self.assignment = Some(*assignment),
                        Request::Stop(attempt) => self.stop = Some(attempt),
                    }
                }
                self.link = Some(link);
            }
            Ok(None) => {}
            Err(unreadable) => link.send(&Answer::Refusal(unreadable.to_string())),
        }
    }

    /// A data folder has one server, so the newest runner is the only one.
    fn accept(&mut self) -> bool {
        let link = self.listener.accept().and_then(|(socket, _)| Link::new(socket));
        link.map(|link| self.link = Some(link)).is_ok()
    }
}

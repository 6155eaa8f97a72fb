//! The pool's event loop. It never waits for a supervisor.

use std::{
    collections::HashMap,
    os::fd::AsFd,
    sync::{Arc, mpsc::Receiver},
    time::{Duration, Instant},
};

use jobdeck_model::work::{Assignment, AttemptId, Order, Report};

use super::{
    Event, Host,
    handle::{Duty, Handle},
    recovery::{self, Fate},
};
use crate::{
    claim::{self, Claim},
    folder::discard,
    os::{self, Interest},
    outcome::{self, MACHINE_RESTARTED},
    protocol::{Answer, Request},
};

/// After this an idle supervisor is let go, unless it is the last: that one stays warm for the next run.
const IDLE_LIMIT: Duration = Duration::from_secs(60);

pub struct Dispatcher {
    host: Arc<Host>,
    on_report: Box<dyn Fn(Report) + Send>,
    supervisors: Vec<Handle>,
    /// From the first order until `Forget`.
    attempts: HashMap<AttemptId, Known>,
}

#[derive(Default)]
struct Known {
    latest: Option<Report>,
    is_stopping: bool,
    /// Kept if it went to an idle supervisor, which may have died just before.
    second_chance: Option<Assignment>,
}

impl Dispatcher {
    pub fn new(host: Arc<Host>, on_report: Box<dyn Fn(Report) + Send>) -> Self {
        let warm = Handle::spawn(&host).inspect_err(|error| tracing::error!("cannot start a supervisor: {error}"));
        Self { host, on_report, supervisors: warm.into_iter().collect(), attempts: HashMap::new() }
    }

    pub fn run(mut self, events: &Receiver<Event>) {
        loop {
            let deadline = self.release_idle();
            let links = self.supervisors.iter().map(|supervisor| supervisor.link.interest());
            let sources: Vec<_> = links.chain([(self.host.bell.as_fd(), Interest::Read)]).map(Some).collect();
            let mut ready = os::wait(&sources, deadline);
            if ready.pop() == Some(true) {
                self.host.bell.silence();
            }
            // Backwards, since a supervisor may leave the list.
            (0..ready.len()).rev().filter(|&index| ready[index]).for_each(|index| self.listen_to(index));
            for event in events.try_iter() {
                match event {
                    Event::Order(Order::Start(assignment)) => self.start(*assignment),
                    Event::Order(Order::Stop(attempt)) => self.stop(attempt),
                    Event::Order(Order::Forget(attempt)) => self.forget(attempt),
                    Event::Recovered(attempt, fate) => self.recovered(attempt, fate),
                    Event::Close => return self.supervisors.into_iter().for_each(|it| it.release(&self.host)),
                }
            }
        }
    }

    fn start(&mut self, assignment: Assignment) {
        if let Some(known) = self.attempts.get(&assignment.attempt) {
            return known.latest.iter().cloned().for_each(&self.on_report);
        }
        if !self.resume(assignment.attempt, assignment.boot != self.host.place.boot) {
            self.assign(assignment);
        }
    }

    fn stop(&mut self, attempt: AttemptId) {
        if let Some(known) = self.attempts.get(&attempt) {
            known.latest.iter().filter(|report| report.ending.is_some()).cloned().for_each(&self.on_report);
        } else if !self.resume(attempt, false) {
            self.report(outcome::stopped_before_start(attempt));
        }
        self.known(attempt).is_stopping = true;
        if let Some(supervisor) = self.supervisors.iter_mut().find(|it| it.duty == Duty::Busy(attempt)) {
            supervisor.link.send(&Request::Stop(attempt));
        }
    }

    fn forget(&mut self, attempt: AttemptId) {
        self.attempts.remove(&attempt);
        discard(&self.host.folder.claim(attempt));
        // A supervisor that was killed has left it.
        discard(&self.host.folder.output(attempt));
    }

    /// Picks up an attempt that an earlier runner may have started. False if it is free to start.
    fn resume(&mut self, attempt: AttemptId, is_of_other_boot: bool) -> bool {
        self.known(attempt);
        let restarted = || outcome::failure(attempt, MACHINE_RESTARTED.into());
        match Claim::read(&self.host.folder.claim(attempt)) {
            Ok(Some(claim)) => match claim.result(attempt) {
                Some(result) => self.report(result),
                None if is_of_other_boot || claim.supervisor.place.boot != self.host.place.boot => {
                    claim.supervisor.sweep(&self.host.place, Some(attempt.uuid));
                    claim.supervisor.tidy(&self.host.place, &self.host.folder);
                    self.report(restarted());
                }
                None => match Handle::adopt(&self.host, claim.supervisor.clone(), attempt) {
                    Ok(supervisor) => self.supervisors.push(supervisor),
                    Err(_) => self.host.in_background(move |host| {
                        host.post(Event::Recovered(attempt, recovery::settle(host, &claim.supervisor, attempt, None)));
                    }),
                },
            },
            _ if is_of_other_boot => self.report(restarted()),
            Ok(None) => return false,
            Err(error) => self.report(recovery::unreadable(attempt, &error)),
        }
        true
    }

    fn assign(&mut self, assignment: Assignment) {
        let attempt = assignment.attempt;
        // The one that rested least, so that the others can reach the idle limit.
        let index = match self.idle().max() {
            Some((_, index)) => {
                self.known(attempt).second_chance = Some(assignment.clone());
                index
            }
            None => match Handle::spawn(&self.host) {
                Ok(supervisor) => {
                    self.supervisors.push(supervisor);
                    self.supervisors.len() - 1
                }
                Err(error) => return self.report(outcome::not_started(attempt, format!("no supervisor: {error}"))),
            },
        };
        let supervisor = &mut self.supervisors[index];
        if let Err(error) = claim::offer(&self.host.folder, &supervisor.identity) {
            return self.report(outcome::not_started(attempt, format!("the data folder cannot be written: {error}")));
        }
        supervisor.duty = Duty::Busy(attempt);
        supervisor.link.send(&Request::Start(Box::new(assignment)));
    }

    fn recovered(&mut self, attempt: AttemptId, fate: Fate) {
        let Some(known) = self.attempts.get_mut(&attempt) else { return };
        match (fate, known.second_chance.take()) {
            (Fate::Ended(report), _) => self.report(report),
            (Fate::Unclaimed(_), _) if known.is_stopping => self.report(outcome::stopped_before_start(attempt)),
            (Fate::Unclaimed(_), Some(assignment)) => self.assign(assignment),
            (Fate::Unclaimed(cause), None) => self.report(outcome::not_started(attempt, cause)),
        }
    }

    fn listen_to(&mut self, index: usize) {
        let answers = match self.supervisors[index].link.exchange() {
            Ok(Some(answers)) => answers,
            Ok(None) => return self.write_off(index, None),
            Err(unreadable) => return self.write_off(index, Some(unreadable.to_string())),
        };
        for answer in answers {
            let (report, retiring) = match answer {
                Answer::Report { report, retiring } => (report, retiring),
                Answer::Refusal(cause) => return self.write_off(index, Some(cause)),
            };
            let has_ended = report.ending.is_some();
            self.report(report);
            if has_ended {
                self.supervisors[index].duty = Duty::IdleSince(Instant::now());
                if retiring || self.supervisors[index].is_adopted() {
                    return self.supervisors.swap_remove(index).release(&self.host);
                }
            }
        }
    }

    fn write_off(&mut self, index: usize, trouble: Option<String>) {
        trouble.iter().for_each(|trouble| tracing::error!("a supervisor cannot be used: {trouble}"));
        self.supervisors.swap_remove(index).write_off(&self.host, trouble);
    }

    /// Gives the time at which to look again.
    fn release_idle(&mut self) -> Option<Instant> {
        while self.idle().count() > 1 {
            let (since, index) = self.idle().min()?;
            if since.elapsed() < IDLE_LIMIT {
                return Some(since + IDLE_LIMIT);
            }
            self.supervisors.swap_remove(index).release(&self.host);
        }
        None
    }

    fn idle(&self) -> impl Iterator<Item = (Instant, usize)> {
        self.supervisors.iter().enumerate().filter_map(|(index, supervisor)| Some((supervisor.idle_since()?, index)))
    }

    fn known(&mut self, attempt: AttemptId) -> &mut Known {
        self.attempts.entry(attempt).or_default()
    }

    fn report(&mut self, report: Report) {
        self.known(report.attempt).latest = Some(report.clone());
        (self.on_report)(report);
    }
}

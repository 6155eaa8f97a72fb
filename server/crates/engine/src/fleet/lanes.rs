//! What keeps a delivery out of its host's queue: the link, the packs, or a fault ahead of it.
//!
//! A lane has the due, unfinished deliveries that are about one host. No lane looks at another, which is why no host
//! can delay another.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jobdeck_model::{
    host::{Access, Host, Route},
    job::JobId,
    run::{Delivery, LOCAL_HOST, Leg, Run, RunId, Verdict},
    status::Status,
};

use super::shipping::{self, Readiness};
use crate::Engine;

#[derive(Default)]
pub struct Lanes {
    by_host: HashMap<String, BTreeMap<(RunId, usize), Entry>>,
    unsettled: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Passage {
    Barred,
    /// It takes its turn in its host's queue.
    Open,
    /// It is handed over at once, and its host keeps the limits.
    Carried,
}

struct Entry {
    passage: Passage,
    /// All of the delivery that a review looks at.
    seen: (Status, Option<Route>, bool, bool),
}

/// The deliveries that a review has passed so far.
#[derive(Default)]
struct Ahead {
    /// For each job and leg, the one that those behind it wait for most.
    in_job: HashMap<(JobId, Leg), (Hindrance, RunId)>,
    /// The one that shows the link's fault.
    at_link: Option<RunId>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Hindrance {
    Carried,
    Turn,
    Hold,
    Error,
}

enum Finding {
    Pass(Passage),
    Wait(String),
    Stuck(String),
    End(Verdict),
}

impl Lanes {
    /// Notes where the delivery stands now.
    pub fn place(&mut self, run: &Run, delivery: &Delivery) -> Passage {
        if delivery.leg == Leg::Whole && delivery.host == LOCAL_HOST {
            return Passage::Open;
        }
        let (host, key) = (delivery.subject(), (run.id, delivery.position as usize));
        let is_planned = delivery.status == Status::Scheduled && delivery.attempts.is_empty();
        if is_planned || delivery.status.has_ended() {
            self.leave(host, key);
            return Passage::Barred;
        }
        let is_free = !run.keeps_back(delivery) && shipping::is_read(run, delivery);
        let seen = (delivery.status, delivery.route, delivery.is_at_work() && delivery.is_stuck, is_free);
        if let Some(entry) = self.by_host.get(host).and_then(|lane| lane.get(&key)).filter(|it| it.seen == seen) {
            return entry.passage;
        }
        self.by_host.entry(host.into()).or_default().insert(key, Entry { passage: Passage::Barred, seen });
        self.unsettle(host);
        Passage::Barred
    }

    pub fn leave(&mut self, host: &str, key: (RunId, usize)) {
        if self.by_host.get_mut(host).and_then(|lane| lane.remove(&key)).is_some() {
            self.unsettle(host);
        }
    }

    pub fn unsettle(&mut self, host: &str) {
        self.unsettled.insert(host.into());
    }

    /// Oldest first.
    pub fn of(&self, host: &str) -> Vec<(RunId, usize)> {
        self.by_host.get(host).into_iter().flat_map(|lane| lane.keys().copied()).collect()
    }

    /// It waits for something other than its turn.
    pub fn is_barred(&self, run: RunId, delivery: &Delivery) -> bool {
        let entry = self.by_host.get(delivery.subject()).and_then(|it| it.get(&(run, delivery.position as usize)));
        entry.is_some_and(|entry| entry.passage == Passage::Barred)
    }

    /// True if that is news.
    fn set(&mut self, host: &str, key: (RunId, usize), passage: Passage) -> bool {
        let entry = self.by_host.get_mut(host).and_then(|lane| lane.get_mut(&key));
        entry.is_some_and(|entry| std::mem::replace(&mut entry.passage, passage) != passage)
    }
}

impl Engine {
    pub(crate) fn review_lanes(&mut self) {
        while !self.lanes.unsettled.is_empty() {
            let mut lacking = Vec::new();
            for host in std::mem::take(&mut self.lanes.unsettled) {
                self.review(&host, &mut lacking);
            }
            self.ask_for_snapshots(lacking);
            self.follow_changes();
        }
    }

    /// Adds to `lacking` the deliveries that need a snapshot.
    fn review(&mut self, host: &str, lacking: &mut Vec<(RunId, usize)>) {
        let (mut lane, mut ahead) = (self.lanes.of(host), Ahead::default());
        lane.sort_by_cached_key(|&(id, position)| self.ledger[id].deliveries[position].attempts.is_empty());
        for (id, position) in lane {
            let (run, delivery) = (&self.ledger[id], &self.ledger[id].deliveries[position]);
            if run.keeps_back(delivery) {
                continue;
            }
            let (key, readiness) = ((run.job.id, delivery.leg), self.readiness(run, delivery));
            let is_first = ahead.in_job.get(&key).is_none_or(|&(hindrance, _)| hindrance == Hindrance::Carried);
            if is_first && readiness == Readiness::NeedsSnapshot {
                lacking.push((id, position));
            }
            let finding = (delivery.status == Status::Queued).then(|| self.find(run, delivery, &readiness, &mut ahead));
            let hindrance = match (&finding, delivery.status) {
                (Some(Finding::End(_)), _) => None,
                _ if readiness == Readiness::Unread => None,
                _ if delivery.is_at_work() && delivery.is_stuck => Some(Hindrance::Error),
                _ if delivery.status.is_waiting() && !delivery.attempts.is_empty() => Some(Hindrance::Error),
                (_, Status::Held) => Some(Hindrance::Hold),
                (Some(Finding::Pass(Passage::Carried)), _) => Some(Hindrance::Carried),
                _ if delivery.is_at_work() && self.route(delivery).is_carried() => Some(Hindrance::Carried),
                _ => Some(Hindrance::Turn),
            };
            if let Some(hindrance) = hindrance.filter(|&it| ahead.in_job.get(&key).is_none_or(|&(most, _)| it > most)) {
                ahead.in_job.insert(key, (hindrance, id));
            }
            finding.into_iter().for_each(|finding| self.heed_finding(host, id, position, finding));
        }
    }

    fn find(&self, run: &Run, delivery: &Delivery, readiness: &Readiness, ahead: &mut Ahead) -> Finding {
        let (name, route, is_apply) = (delivery.subject(), self.route(delivery), delivery.leg == Leg::Apply);
        let before = ahead.in_job.get(&(run.job.id, delivery.leg)).copied();
        let wait = |reason: &str| Finding::Wait(reason.into());
        match (readiness, before) {
            _ if self.roster.id(&delivery.host).is_none() => {
                let reason = self.roster.named(name).err().map(|refusal| refusal.to_string());
                return Finding::End(Verdict { status: Status::Failed, reason });
            }
            (Readiness::Unread, _) => {
                return Finding::Wait(format!("Waiting for the rows to be read on {}", shipping::source(delivery)));
            }
            (Readiness::Ends(verdict), _) => return Finding::End(verdict.clone()),
            (_, Some((Hindrance::Error, other))) if delivery.attempts.is_empty() => {
                return Finding::Wait(format!("Waiting behind run {other}, which is in error on {name}"));
            }
            (_, Some((Hindrance::Hold, other))) if is_apply => {
                return Finding::Wait(format!("Waiting behind run {other}, which is on hold for {name}"));
            }
            _ if self.roster.get(name).is_some_and(|host| host.is_held) => {
                return Finding::Wait(format!("Waiting for the queue of {name} to be released"));
            }
            _ => {}
        }
        match (self.roster.get(&delivery.host).map(|host| link_fault(host, route)), ahead.at_link) {
            (Some(Some(fault)), Some(first)) => {
                return Finding::Wait(format!("Waiting behind run {first}: {name} {fault}"));
            }
            (Some(Some(fault)), None) => {
                ahead.at_link = Some(run.id);
                return Finding::Stuck(format!("{name} {fault}"));
            }
            _ => {}
        }
        let is_away = self.roster.get(&delivery.host).is_some_and(|host| !host.is_connected && !route.is_carried());
        let is_behind = |(hindrance, _)| hindrance != Hindrance::Carried || !route.is_carried();
        match readiness {
            _ if is_away => Finding::Wait(format!("Waiting for {name} to pull")),
            _ if is_apply && before.is_some_and(is_behind) => wait("Waiting for earlier packs of this job"),
            Readiness::NeedsSnapshot => wait("Waiting for a snapshot"),
            _ => Finding::Pass(if route.is_carried() { Passage::Carried } else { Passage::Open }),
        }
    }

    fn heed_finding(&mut self, host: &str, id: RunId, position: usize, finding: Finding) {
        let (passage, reason, is_stuck) = match finding {
            Finding::End(verdict) => return self.conclude(id, position, verdict, self.clock.now),
            Finding::Pass(passage) => (passage, None, false),
            Finding::Wait(reason) => (Passage::Barred, Some(reason), false),
            Finding::Stuck(reason) => (Passage::Barred, Some(reason), true),
        };
        let (is_news, delivery) =
            (self.lanes.set(host, (id, position), passage), &self.ledger[id].deliveries[position]);
        // Once it is let through, the queue says why it waits.
        if is_news || reason.is_some() && (&reason, is_stuck) != (&delivery.reason, delivery.is_stuck) {
            let delivery = &mut self.ledger.change(id).deliveries[position];
            (delivery.reason, delivery.is_stuck) = (reason, is_stuck);
        }
    }
}

/// An offline host is meant to be away.
fn link_fault(host: &Host, route: Route) -> Option<&'static str> {
    match host.access {
        Access::Revoked => Some("has been revoked"),
        _ if host.is_connected || route != Route::Online => None,
        Access::Invited => Some("has not joined yet"),
        Access::Joined => Some("cannot be reached"),
    }
}

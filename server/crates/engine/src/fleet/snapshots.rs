//! A host that the packs at hand cannot bring up to date gets a snapshot, by a run that does nothing else.

use std::collections::{BTreeMap, BTreeSet};

use jobdeck_model::{
    job::Job,
    lifecycle::Action,
    pack::PackNews,
    replication::RunOptions,
    run::{Delivery, Leg, Run, RunId},
    status::Status,
    time::Period,
};
use uuid::Uuid;

use super::{
    handover::is_repeatable,
    shipping::{is_read, source},
};
use crate::{Engine, runs::remaining_tasks};

/// A delivery whose snapshots do not help is in error.
const MAX_GAPS: usize = 3;
/// Between two of a job's, so that no fault can make them without end.
const LEAST_INTERVAL: Period = Period::seconds(2);
const RETRY_AFTER: Period = Period::seconds(15 * 60);

impl Engine {
    pub(super) fn ask_for_snapshots(&mut self, lacking: Vec<(RunId, usize)>) {
        let mut wanted = BTreeMap::<_, (RunId, BTreeSet<String>)>::new();
        for (id, position) in lacking {
            let (run, delivery) = (&self.ledger[id], &self.ledger[id].deliveries[position]);
            // A snapshot restarts a stream for all its hosts, so it waits until this one can take it.
            let is_away = self.roster.get(&delivery.host).is_some_and(|host| !host.is_connected);
            let can_take = !run.streams() || !is_away || self.route(delivery).is_carried();
            let is_waiting = delivery.status == Status::Queued || run.streams() && delivery.recalled_as.is_none();
            if can_take && is_waiting && !self.is_snapshot_coming(run, delivery) {
                wanted.entry(run.job.id).or_insert((id, BTreeSet::new())).1.insert(delivery.subject().into());
            }
        }
        for (job, (id, hosts)) in wanted {
            let earliest = self.last_snapshots.get(&job).map(|last| last.plus(LEAST_INTERVAL));
            let at = earliest.map_or(self.clock.now, |earliest| earliest.max(self.clock.now));
            self.last_snapshots.insert(job, at);
            let run = &self.ledger[id];
            if run.streams() {
                self.renew_stream(id, "A host needs a snapshot", Some(at));
                continue;
            }
            let options = RunOptions { snapshot: true, hosts: hosts.into_iter().collect(), ..RunOptions::default() };
            // An older version would set the stream's tables back.
            let current = self.catalog.get(job).filter(|job| job.spec.ships() && !job.spec.streams(&options));
            let job = current.filter(|job| job.spec.collects() == run.job.spec.collects()).unwrap_or(&run.job).clone();
            let deliveries = Self::deliveries_to(&job.spec, &options, &options.hosts, at);
            let (params, priority) = (run.params.clone(), run.priority);
            self.accept(
                Run { params, priority, options, deliveries, ..self.blank_run(job, run.actor.clone()) },
                Some(at),
            );
        }
    }

    /// True if the attempt has met a gap, and the delivery now waits for a snapshot.
    pub(crate) fn wait_out_gap(&mut self, id: RunId, position: usize) -> bool {
        let (run, delivery) = (&self.ledger[id], &self.ledger[id].deliveries[position]);
        let attempts = delivery.attempts.iter().rev();
        let gaps = attempts.take_while(|it| matches!(it.packs(), Some(PackNews::Gap { .. }))).count();
        let waits = (1..=MAX_GAPS).contains(&gaps);
        if waits {
            let remaining = remaining_tasks(run, delivery);
            self.ledger.change(id).deliveries[position].remaining = remaining;
            self.make_due(id, position, self.clock.now);
        }
        waits
    }

    /// If this was to bring a snapshot, those that wait for it say so, instead of asking again at once.
    pub(super) fn give_up_snapshot(&mut self, id: RunId, position: usize) {
        let (run, release_at) = (&self.ledger[id], self.clock.now.plus(RETRY_AFTER));
        let lane = self.lanes.of(run.deliveries[position].subject());
        let waits = |&(other, position): &(RunId, usize)| {
            let (other, delivery) = (&self.ledger[other], &self.ledger[other].deliveries[position]);
            let is_its = other.job.id == run.job.id && delivery.leg == Leg::Apply && is_read(other, delivery);
            is_its && delivery.status == Status::Queued
        };
        if let Some((first, position)) = lane.into_iter().find(waits).filter(|_| run.options.snapshot) {
            self.step(first, position, Action::Hold, &format!("It needs a snapshot, which run {id} did not make"));
            let delivery = &mut self.ledger.change(first).deliveries[position];
            (delivery.release_at, delivery.is_stuck) = (Some(release_at), true);
        }
    }

    pub(super) fn force_snapshot(&mut self, host: &str, job: Option<Uuid>) {
        let Some(name) =
            self.roster.get(host).map(|host| host.spec.name.clone()).or(self.roster.id(host).map(|_| host.into()))
        else {
            return;
        };
        let is_meant = |its: &Job| job.is_none_or(|job| job == its.uuid);
        for (id, position) in self.lanes.of(&name) {
            let (run, delivery) = (&self.ledger[id], &self.ledger[id].deliveries[position]);
            if delivery.leg != Leg::Apply || !is_meant(&run.job) || !is_read(run, delivery) {
                continue;
            }
            self.roster.edit_track(run.job.id, &name, |track| (track.needs_snapshot, track.snapshot) = (true, None));
            match delivery.is_at_work() && delivery.host == name && self.roster.get(&name).is_some() {
                true if is_repeatable(run, delivery) => self.reclaim(id, position),
                true if delivery.recalled_as.is_none() => {
                    self.recall(id, position, Status::Queued, "Its packs are gone")
                }
                _ => {}
            }
        }
        self.lanes.unsettle(&name);
    }

    /// Starts a continuous run anew if its job now chooses other hosts, or other rows for one.
    pub(super) fn retarget_streams(&mut self, job: &Job) {
        let is_outdated = |run: &&Run| {
            let open = run.deliveries.iter().filter(|it| it.leg != Leg::Read).map(Delivery::subject);
            let now = self.targets(&job.spec, &run.options.hosts);
            let has_moved = |host: &String| {
                let shares = self.share(&job.spec, host).ok().zip(self.roster.track(job.id, host));
                shares.is_some_and(|(share, track)| share.id != track.share)
            };
            let open: BTreeSet<_> = open.collect();
            now.iter().any(|host| !open.contains(host.as_str()) || has_moved(host))
                || open.iter().any(|host| self.roster.id(host).is_some() && !now.iter().any(|it| it == host))
        };
        let streams = self.ledger.unfinished_of(job.id).filter(|run| run.streams() && !self.is_next_run(run.id));
        for id in streams.filter(is_outdated).map(|run| run.id).collect::<Vec<_>>() {
            self.renew_stream(id, "Its hosts have changed", None);
        }
    }

    /// A read of its stream has promised one, or is due and has yet to start.
    fn is_snapshot_coming(&self, run: &Run, apply: &Delivery) -> bool {
        let promised = self.roster.track(run.job.id, apply.subject()).and_then(|track| track.promised);
        self.ledger.unfinished_of(run.job.id).filter(|other| !other.options.teardown).any(|other| {
            let is_read = |it: &&Delivery| it.leg == Leg::Read && it.host == source(apply) && !it.status.has_ended();
            other.deliveries.iter().find(is_read).is_some_and(|read| match read.status {
                _ if read.is_at_work() => promised == Some(other.id),
                Status::Queued => other.waits_for.is_none(),
                _ => other.options.snapshot || other.streams() || !read.attempts.is_empty(),
            })
        })
    }
}

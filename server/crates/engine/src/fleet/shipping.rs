//! What a read and an apply are told of their stream, and what is learnt from them.

use std::collections::{BTreeMap, BTreeSet};

use jobdeck_model::{
    host::HostSpec,
    job::{JobSpec, JobType},
    lifecycle::Action,
    name::folded,
    pack::{DEFAULT_MAX_BACKLOG, Mark, PackNews, Share, Stream, Success, Track},
    run::{Delivery, LOCAL_HOST, Leg, Run, RunId, Verdict},
    status::Status,
    time::Timestamp,
    work::{Part, Shipping},
};

use super::handover::is_repeatable;
use crate::Engine;

/// A continuous run writes packs by the second, so its default backlog is this many times as long.
const STREAM_BACKLOG_FACTOR: u32 = 100;

#[derive(PartialEq)]
pub enum Readiness {
    Ready,
    Unread,
    NeedsSnapshot,
    /// There is nothing for it to do, or no way to do it.
    Ends(Verdict),
}

impl Engine {
    pub(super) fn readiness(&self, run: &Run, delivery: &Delivery) -> Readiness {
        let (host, track) = (delivery.subject(), self.roster.track(run.job.id, delivery.subject()));
        if delivery.leg != Leg::Apply {
            return Readiness::Ready;
        }
        let Some(written) = written(run, delivery).filter(|_| is_read(run, delivery)) else { return Readiness::Unread };
        if let Err(label) = self.share(&run.job.spec, host) {
            let reason = format!("{host} has no label `{label}`, which chooses its rows. Give it one, and resume.");
            return Readiness::Ends(Verdict::new(Status::Failed, reason));
        }
        if !run.streams() && track.is_some_and(|track| self.is_relabeled(run, host, track)) {
            return Readiness::NeedsSnapshot;
        }
        let has_them = |track: &&Track| track.base().is_some_and(|applied| applied.at >= written.at);
        let is_plain = delivery.attempts.is_empty() && delivery.urls.is_empty();
        let is_idle = || is_plain && !run.streams() && is_repeatable(run, delivery);
        match track.filter(has_them).and_then(|track| track.succeeded).filter(|_| is_idle()) {
            Some(_) => Readiness::Ends(Verdict::new(Status::Succeeded, "Its rows came with another run's packs")),
            None if track.is_none_or(Track::lacks_start) => Readiness::NeedsSnapshot,
            None => Readiness::Ready,
        }
    }

    /// For a read that is about to start: settles which hosts it makes a snapshot for.
    pub(crate) fn plan_read(&mut self, id: RunId, position: usize) {
        let run = &self.ledger[id];
        let (job, limit) = (run.job.clone(), max_backlog(run));
        let written = self.roster.track(job.id, &run.deliveries[position].host).and_then(|track| track.written);
        let is_asked = run.options.snapshot || run.options.reload && run.deliveries[position].attempts.len() == 1;
        let own: BTreeSet<_> = run.deliveries.iter().map(|delivery| delivery.subject().to_string()).collect();
        for host in self.served(run, &run.deliveries[position]) {
            let Ok(share) = self.share(&job.spec, &host) else { continue };
            let has_changed = self.roster.edit_track(job.id, &host, |track| {
                let is_far_behind = written.is_some_and(|written| backlog(track, written) >= limit);
                if track.share != share.id || is_far_behind || is_asked && own.contains(&host) {
                    (track.share, track.needs_snapshot, track.snapshot) = (share.id, true, None);
                }
                track.promised = track.lacks_start().then_some(id);
            });
            has_changed.then(|| self.lanes.unsettle(&host));
        }
    }

    pub(crate) fn shipping(&self, run: &Run, delivery: &Delivery) -> Option<Shipping> {
        let track = |host: &str| self.roster.track(run.job.id, host);
        let part = match delivery.leg {
            Leg::Whole => return None,
            Leg::Read => {
                let (mut shares, mut marks) = (BTreeMap::new(), vec![track(&delivery.host).and_then(|it| it.written)]);
                for host in self.served(run, delivery) {
                    let Ok(share) = self.share(&run.job.spec, &host) else { continue };
                    let is_promised = track(&host).is_some_and(|track| track.promised == Some(run.id));
                    shares.entry(share.id).or_insert(share).wants_snapshot |= is_promised;
                    marks.push(track(&host).and_then(|track| track.applied));
                }
                let known = marks.into_iter().flatten().max_by_key(|mark| mark.at);
                Part::Read { shares: shares.into_values().collect(), known }
            }
            Leg::Apply => {
                let track = track(delivery.subject());
                let marks = written(run, delivery).into_iter().chain(track.and_then(|track| track.snapshot));
                let through = marks.max_by_key(|mark| mark.at).filter(|_| !run.streams());
                Part::Apply { share: track.map_or(0, |track| track.share), through }
            }
        };
        let stream = Stream { job: run.job.uuid, source: self.roster.id(source(delivery))? };
        Some(Shipping { stream, source: source(delivery).into(), part, shelf: None })
    }

    /// Takes in what the delivery's latest report says of packs.
    pub(crate) fn note_packs(&mut self, id: RunId, position: usize) {
        let (run, delivery) = (&self.ledger[id], &self.ledger[id].deliveries[position]);
        let (Some(news), job) = (delivery.attempts.last().and_then(|it| it.packs()).cloned(), run.job.id) else {
            return;
        };
        let host = delivery.subject().to_string();
        if self.catalog.get(job).is_none() {
            return;
        }
        match news {
            PackNews::Written { mark, snapshot } => {
                let (served, limit, streams) = (self.served(run, delivery), max_backlog(run), run.streams());
                // A read that ends has kept its promise, if only by a pack that stands alone.
                let snapshot = snapshot.or((!streams).then_some(mark));
                self.roster.edit_track(job, &host, |track| track.written = Some(mark));
                for host in served {
                    let has_changed = self.roster.edit_track(job, &host, |track| {
                        if snapshot.is_some() && track.promised.take_if(|run| *run == id).is_some() {
                            (track.snapshot, track.needs_snapshot) = (snapshot, false);
                        } else if streams && backlog(track, mark) > limit {
                            (track.snapshot, track.needs_snapshot) = (None, true);
                        }
                    });
                    has_changed.then(|| self.lanes.unsettle(&host));
                }
                self.ledger.touch(id);
            }
            // The host's own destination still lacks what went to another.
            PackNews::Applied { .. } if !delivery.urls.is_empty() && !run.streams() => {}
            PackNews::Applied { mark } => {
                let success = run.streams().then_some(Success { run: id, at: self.clock.now, common_run: None });
                self.roster.edit_track(job, &host, |track| {
                    track.snapshot.take_if(|snapshot| snapshot.at <= mark.at);
                    if track.applied.replace(mark) != Some(mark) {
                        track.succeeded = success.or(track.succeeded);
                    }
                });
            }
            PackNews::Gap { applied } => {
                self.roster.edit_track(job, &host, |track| {
                    (track.applied, track.snapshot, track.needs_snapshot) = (applied, None, true);
                });
            }
        }
    }

    pub(crate) fn note_success(&mut self, id: RunId, position: usize, at: Timestamp) {
        let (run, delivery) = (&self.ledger[id], &self.ledger[id].deliveries[position]);
        let is_its_work = run.own_event().is_none() && !run.options.teardown && !run.options.verify;
        if run.job.spec.is_on_hosts() && is_its_work && delivery.leg != Leg::Read && !run.streams() {
            let common_run = run.options.hosts.is_empty().then_some(id);
            self.roster.edit_track(run.job.id, delivery.subject(), |track| {
                let before = track.succeeded.unwrap_or(Success { run: id, at, common_run });
                let (run, common_run) = (id.max(before.run), common_run.max(before.common_run));
                track.succeeded = Some(Success { run, at, common_run });
            });
        }
    }

    /// An apply whose read has come to nothing, or has stopped streaming, ends too.
    pub(crate) fn follow_reads(&mut self, id: RunId) {
        let run = &self.ledger[id];
        let is_open = |it: &&Delivery| it.leg == Leg::Apply && !it.status.has_ended() && it.recalled_as.is_none();
        let is_orphan = |it: &&Delivery| read_of(run, it).status.has_ended() && (run.streams() || !is_read(run, it));
        let orphans = run.deliveries.iter().filter(is_open).filter(is_orphan);
        for (position, read) in orphans.map(|it| (it.position as usize, read_of(run, it).clone())).collect::<Vec<_>>() {
            let action = if read.status == Status::Canceled { Action::Cancel } else { Action::Skip };
            let reason = match read.status {
                status if status.is_error() => format!("The read on {} ended as {}", read.host, status.words()),
                _ => read.reason.clone().unwrap_or_else(|| "No pack was written".into()),
            };
            let actions = if self.ledger[id].streams() { &[Action::Kill, action][..] } else { &[action] };
            if self.halt_delivery(id, position, actions, |_| reason.clone()).is_some() {
                self.give_up_snapshot(id, position);
            }
        }
    }

    /// The rows that the host gets, or the label that it lacks.
    pub(super) fn share(&self, job: &JobSpec, host: &str) -> Result<Share, String> {
        let local = HostSpec::named(LOCAL_HOST);
        let host = self.roster.get(host).map_or(&local, |host| &host.spec);
        let labels = job.tasks.iter().flat_map(|task| task.host_filter.values());
        let value = |label: &String| Ok((folded(label), host.label(label).ok_or_else(|| label.clone())?.to_string()));
        labels.map(value).collect::<Result<_, String>>().map(Share::of)
    }

    /// Its packs hold the rows of labels that it no longer has. They may be from the run's version or today's.
    fn is_relabeled(&self, run: &Run, host: &str, track: &Track) -> bool {
        let differs = |job: &JobSpec| self.share(job, host).is_ok_and(|share| share.id != track.share);
        differs(&run.job.spec) && self.catalog.get(run.job.id).is_some_and(|job| differs(&job.spec))
    }

    /// The hosts that will want the read's packs, in this run or a later one.
    fn served(&self, run: &Run, read: &Delivery) -> BTreeSet<String> {
        if read.host != LOCAL_HOST {
            return [read.host.clone()].into();
        }
        let runs = self.ledger.unfinished_of(run.job.id).chain([run]).flat_map(|run| &run.deliveries);
        let waiting = runs.filter(|it| it.leg == Leg::Apply && source(it) == LOCAL_HOST && !it.status.has_ended());
        let waiting: BTreeSet<_> = waiting.map(|delivery| &delivery.host).collect();
        let chosen = Some(&run.job.spec).filter(|job| !job.collects()).map(|job| self.targets(job, &[]));
        waiting.into_iter().cloned().chain(chosen.into_iter().flatten()).collect()
    }
}

/// The host where a delivery's rows are read.
pub fn source(delivery: &Delivery) -> &str {
    delivery.source.as_deref().unwrap_or(&delivery.host)
}

/// False only for an apply whose packs do not exist yet.
pub fn is_read(run: &Run, delivery: &Delivery) -> bool {
    let is_done = || matches!(read_of(run, delivery).status, Status::Succeeded | Status::Warning);
    delivery.leg != Leg::Apply || written(run, delivery).is_some() && (run.streams() || is_done())
}

pub fn read_of<'a>(run: &'a Run, apply: &Delivery) -> &'a Delivery {
    &run.deliveries[if run.job.spec.collects() { apply.position as usize - 1 } else { 0 }]
}

fn written(run: &Run, apply: &Delivery) -> Option<Mark> {
    match read_of(run, apply).packs()? {
        PackNews::Written { mark, .. } => Some(*mark),
        _ => None,
    }
}

fn backlog(track: &Track, written: Mark) -> u64 {
    let start = track.snapshot.or(track.applied).filter(|start| start.epoch == written.epoch);
    written.number.saturating_sub(start.map_or(0, |start| start.number))
}

/// A snapshot lacks pruned rows, files that are gone, and what other parameters selected. So a job that gathers those
/// keeps all its packs unless it says otherwise.
fn max_backlog(run: &Run) -> u64 {
    let job = &run.job.spec;
    let gathers = job.collects() || job.r#type() == JobType::LoadFolder || !job.params.is_empty();
    let default = (!gathers).then(|| DEFAULT_MAX_BACKLOG * if run.streams() { STREAM_BACKLOG_FACTOR } else { 1 });
    job.replicate.as_ref().and_then(|settings| settings.max_backlog).or(default).map_or(u64::MAX, u64::from)
}

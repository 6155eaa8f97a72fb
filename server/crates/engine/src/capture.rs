//! What change capture needs of the queue: a stream that follows its job's edits, and a source that is left clean.

use std::sync::Arc;

use jobdeck_model::{
    actor::Actor,
    api::Submit,
    job::{Job, JobSpec, JobType},
    lifecycle::Action,
    name::folded,
    replication::{OnHosts, RunOptions},
    run::{Delivery, Leg, Phase, Run, RunId},
    status::Status,
    time::Timestamp,
};

use crate::{Engine, runs::passed_on};

impl Engine {
    /// For a run of capture that has started.
    pub(crate) fn note_capture(&mut self, id: RunId) {
        let run = &self.ledger[id];
        let (job, has_captured) = (run.job.id, self.catalog.state(run.job.id).is_some_and(|it| it.has_captured));
        if !has_captured && !run.options.teardown && !run.options.verify {
            self.catalog.state_mut(job).has_captured = true;
        }
    }

    pub(crate) fn follow_capture(&mut self, old: &Arc<Job>, new: &Job) {
        if (&old.spec.replicate, &old.spec.tasks, &old.spec.hosts)
            == (&new.spec.replicate, &new.spec.tasks, &new.spec.hosts)
        {
            return;
        }
        let ends = |spec: &JobSpec| {
            spec.replicate
                .as_ref()
                .map(|it| (it.mode, folded(&it.from), folded(&it.to), spec.is_on_hosts().then_some(it.on_hosts)))
        };
        let is_moved = ends(&old.spec) != ends(&new.spec);
        // A run of the old version that starts after the teardown would set the old source up again.
        let is_outdated = |run: &&Run| {
            let captures = run.r#type() == JobType::Cdc && !run.options.teardown;
            captures && run.job.version < new.version && (run.streams() || is_moved && run.status().is_waiting())
        };
        let outdated: Vec<_> = self.ledger.unfinished_of(new.id).filter(is_outdated).map(|run| run.id).collect();
        if is_moved {
            self.tear_down(old, new.saved_by.clone());
        } else if old.spec.replicate.as_ref().is_some_and(|ends| ends.on_hosts != OnHosts::To) {
            let (mut left, kept) = (self.targets(&old.spec, &[]), self.targets(&new.spec, &[]));
            left.retain(|host| !kept.contains(host) && self.roster.id(host).is_some());
            if !left.is_empty() && self.catalog.state(old.id).is_some_and(|state| state.has_captured) {
                self.queue_teardown(old, left, new.saved_by.clone());
            }
        }
        outdated.into_iter().for_each(|id| self.renew_stream(id, "The job was edited", None));
    }

    /// An attempt keeps the URLs that it began with, and a stream's would never end.
    pub(crate) fn follow_connection(&mut self, name: &str) {
        let is_outdated =
            |run: &&Run| run.streams() && run.deliveries.iter().any(Delivery::is_at_work) && run.job.spec.uses(name);
        for id in self.ledger.unfinished().filter(is_outdated).map(|run| run.id).collect::<Vec<_>>() {
            self.renew_stream(id, &format!("The connection {name} was edited"), None);
        }
    }

    /// Queues a run that removes what the job has made in its source, where a slot would fill the disk.
    pub(crate) fn tear_down(&mut self, job: &Arc<Job>, actor: Actor) {
        if self.catalog.state(job.id).is_some_and(|state| state.has_captured) {
            self.catalog.state_mut(job.id).has_captured = false;
            self.queue_teardown(job, Vec::new(), actor);
        }
    }

    fn queue_teardown(&mut self, job: &Arc<Job>, hosts: Vec<String>, actor: Actor) {
        let options = RunOptions { teardown: true, hosts, ..RunOptions::default() };
        // The source on the server's machine is there whatever has become of the hosts.
        let deliveries = match job.spec.ships() && !job.spec.collects() {
            true => Self::deliveries_to(&job.spec, &options, &[], self.clock.now),
            false => self.deliveries(&job.spec, &options, self.clock.now).unwrap_or_default(),
        };
        if let count @ 1.. = deliveries.len() {
            let id = self.accept(Run { options, deliveries, ..self.blank_run(job.clone(), actor) }, None);
            (0..count).for_each(|position| self.move_to_front(id, position));
        }
    }

    /// Makes the run that goes on with a stream, if the job as it is now can.
    pub(crate) fn succeed_stream(&mut self, id: RunId, at: Option<Timestamp>) -> Option<RunId> {
        let run = &self.ledger[id];
        let job =
            self.catalog.get(run.job.id).filter(|job| job.spec.streams(&RunOptions::default()) && run.streams())?;
        let (params, priority) = (passed_on(&run.params, &job.spec), Some(run.priority));
        let options = RunOptions { hosts: run.options.hosts.clone(), ..RunOptions::default() };
        let next = self
            .draft(job.clone(), Submit { params, priority, options, ..Submit::default() }, run.actor.clone())
            .ok()?;
        Some(self.accept(Run { relaunch_of: Some(id), ..next }, at))
    }

    /// Ends a stream, and has another run go on with it.
    pub(crate) fn renew_stream(&mut self, id: RunId, why: &str, at: Option<Timestamp>) {
        let run = &self.ledger[id];
        let is_ending =
            |it: &Delivery| it.status == Status::Stopping || it.status.has_ended() || it.recalled_as.is_some();
        let is_after = run.progress.as_ref().is_some_and(|it| it.phase == Phase::After);
        if is_after || run.deliveries.iter().filter(|it| it.leg != Leg::Apply).all(is_ending) {
            return;
        }
        let hold = (run.status() == Status::Held).then(|| run.leading_delivery().reason.clone().unwrap_or_default());
        let next = self.succeed_stream(id, at);
        let reason = format!("{why}{}", next.map(|next| format!(", and run {next} goes on")).unwrap_or_default());
        if let Some((next, hold)) = next.zip(hold) {
            self.halt(next, &[Action::Hold], |_| hold.clone());
        }
        self.halt(id, &[Action::Kill, Action::Cancel], |_| reason.clone());
        for delivery in self.ledger.change(id).deliveries.iter_mut().filter(|delivery| delivery.is_at_work()) {
            delivery.recalled_as = Some(Status::Succeeded);
        }
    }
}

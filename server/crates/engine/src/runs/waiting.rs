//! A delivery until it starts: it becomes due, waits its turn, and may become overdue.

use jobdeck_model::{
    job::{JobType, WhenOverdue},
    run::{Delivery, LOCAL_HOST, Run, RunId, Verdict},
    setup::Dispatch,
    status::Status,
    time::Timestamp,
};

use super::retries;
use crate::{
    Engine,
    queue::{Limit, Pause, Queue, Standing},
};

impl Engine {
    /// Makes the delivery `scheduled` or `queued`. One that has been in the queue keeps its place.
    pub(crate) fn make_due(&mut self, id: RunId, position: usize, at: Timestamp) {
        let (status, turn) = match self.ledger[id].deliveries[position].turn {
            _ if at > self.clock.now => (Status::Scheduled, 0),
            0 => (Status::Queued, self.ledger.next_turn()),
            turn => (Status::Queued, turn),
        };
        let delivery = &mut self.ledger.change(id).deliveries[position];
        if delivery.status != status {
            delivery.reason = retries::waiting_reason(delivery).filter(|_| status == Status::Scheduled);
        }
        (delivery.status, delivery.due_at, delivery.turn) = (status, at, turn);
        (delivery.release_at, delivery.is_overdue) = (None, false);
    }

    /// The steps of one run follow each other so: each gets the slot and the locks that the last has just freed.
    pub(crate) fn move_to_front(&mut self, id: RunId, position: usize) {
        let delivery = &self.ledger[id].deliveries[position];
        if delivery.status != Status::Queued {
            self.make_due(id, position, self.clock.now);
        }
        self.ledger.change(id).deliveries[position].turn = -self.ledger.next_turn();
    }

    /// The time on hold does not make it overdue.
    pub(crate) fn release(&mut self, id: RunId, position: usize) {
        self.make_due(id, position, self.ledger[id].deliveries[position].due_at.max(self.clock.now));
    }

    /// Puts each of the run's deliveries where its state belongs: in a queue, a slot or a timer.
    pub(crate) fn track(&mut self, id: RunId) {
        let run = &self.ledger[id];
        let job = self.catalog.get(run.job.id).map(|job| &job.spec);
        for delivery in &run.deliveries {
            if let Some(queue) = self.queues.get_mut(&delivery.host) {
                queue.set(id, Standing::of(run, delivery, job));
            }
        }
        let wakes_at = |it: &Delivery| (it.status == Status::Scheduled).then_some(it.due_at).or(it.release_at);
        self.clock.due.set(run, run.deliveries.iter().filter_map(wakes_at).min());
        self.clock.overdue.set(run, run.deliveries.iter().filter_map(|delivery| overdue_at(run, delivery)).min());

        if let Some(earlier) = run.waits_for.and_then(|earlier| self.ledger.get(earlier)) {
            let reason = format!("Waiting for {} (run {})", earlier.job.spec.name, earlier.id);
            let queued = self.ledger.annotate(id).deliveries.iter_mut().filter(|it| it.status == Status::Queued);
            queued.for_each(|delivery| delivery.reason = Some(reason.clone()));
        }
    }

    pub(crate) fn flag_overdue(&mut self, id: RunId) {
        for position in 0..self.ledger[id].deliveries.len() {
            let (run, delivery) = (&self.ledger[id], &self.ledger[id].deliveries[position]);
            if overdue_at(run, delivery).is_none_or(|at| at > self.clock.now) {
                continue;
            }
            let policy = run.job.spec.overdue;
            let is_skipped = policy.then == WhenOverdue::Skip
                && !run.has_begun(delivery)
                && run.own_event().is_none()
                && !run.options.teardown;
            let wait = delivery.reason.as_ref().map(|reason| format!(" {reason}.")).unwrap_or_default();
            self.ledger.change(id).deliveries[position].is_overdue = true;
            if is_skipped {
                let reason = format!("Overdue: it had not started {} after it was due.{wait}", policy.after);
                self.conclude(id, position, Verdict::new(Status::Skipped, reason), self.clock.now);
            }
        }
    }

    /// False if nothing has been let through.
    pub(crate) fn dispatch(&mut self) -> bool {
        let (catalog, mut admitted) = (&self.catalog, Vec::new());
        let size_of = |limit: &Limit| match limit {
            // A capture's runs, its teardown among them, share what it has in the source.
            Limit::Job(job) => {
                catalog.get(*job).filter(|it| it.spec.r#type() != JobType::Cdc).map_or(1, |it| it.spec.concurrency)
            }
            Limit::Lock(name) => catalog.lock_limit(name),
        };
        for queue in self.queues.values_mut() {
            if catalog.has_setup_changed() {
                queue.reconsider_locks();
            }
            let slots =
                catalog.setup().settings.slots.filter(|_| queue.host.name == LOCAL_HOST).unwrap_or(queue.host.slots);
            for (id, wait) in queue.settle(slots, pause(queue, catalog.setup().dispatch), size_of) {
                let deliveries = &self.ledger[id].deliveries;
                let Some(position) = deliveries.iter().position(|it| it.is_to(&queue.host.name)) else { continue };
                match wait.map(|wait| wait.to_string()) {
                    None => admitted.push((id, position)),
                    reason if reason == deliveries[position].reason => {}
                    reason => self.ledger.annotate(id).deliveries[position].reason = reason,
                }
            }
        }
        for &(id, position) in &admitted {
            self.flag_overdue(id);
            if self.ledger[id].deliveries[position].status == Status::Queued {
                self.start(id, position);
            }
        }
        !admitted.is_empty()
    }

    pub(crate) fn end_drain(&mut self) {
        if self.catalog.setup().dispatch == Dispatch::Draining && self.queues.values().all(Queue::is_idle) {
            self.catalog.setup_mut().dispatch = Dispatch::Off;
            self.dispatch();
        }
    }
}

fn overdue_at(run: &Run, delivery: &Delivery) -> Option<Timestamp> {
    let is_timed = delivery.status == Status::Queued && run.waits_for.is_none() && !delivery.is_overdue;
    is_timed.then(|| delivery.due_at.plus(run.job.spec.overdue.after))
}

fn pause(queue: &Queue, dispatch: Dispatch) -> Option<Pause> {
    match dispatch {
        Dispatch::Off => Some(Pause::Off),
        _ if queue.host.is_disk_full => Some(Pause::DiskFull),
        Dispatch::Draining => Some(Pause::Draining),
        Dispatch::On => None,
    }
}

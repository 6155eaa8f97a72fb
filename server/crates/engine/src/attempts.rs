//! What happens to deliveries without anyone asking: they become due, start, and are reported on.

use jobdeck_model::{
    lifecycle::{self, Step},
    run::{Attempt, Delivery, Run, RunId, TaskResult},
    status::Status,
    time::Timestamp,
    work::{Assignment, Ending, Order, Report},
};

use crate::{Engine, connections::Connections, queue::Verdict};

impl Engine {
    /// Takes over an unfinished run from the store.
    pub(crate) fn resume(&mut self, run: Run) {
        self.track(&run);
        for delivery in &run.deliveries {
            self.orders.extend(match delivery.status {
                Status::Running => start_order(&run, delivery, &self.catalog.connections),
                Status::Stopping => run.latest_attempt(delivery).map(Order::Stop),
                _ => None,
            });
        }
        self.ledger.recall(run);
    }

    /// Puts each of a run's deliveries where its status belongs: a timer, a queue or a slot.
    pub(crate) fn track(&mut self, run: &Run) {
        for delivery in &run.deliveries {
            match (delivery.status, self.queues.get_mut(&delivery.host)) {
                (Status::Scheduled, _) => self.timers.extend(run.planned_at.map(|due| (due, run.id))),
                (Status::Queued, Some(queue)) => queue.enter(run),
                (Status::Running | Status::Stopping, Some(queue)) => queue.occupy(run.job.id),
                _ => {}
            }
        }
    }

    pub(crate) fn queue_due_runs(&mut self, now: Timestamp) {
        while let Some(&(due, id)) = self.timers.first()
            && due <= now
        {
            self.timers.pop_first();
            let run = self.ledger.change(id);
            for position in 0..run.deliveries.len() {
                let Ok(status) = lifecycle::next(run.deliveries[position].status, Step::BecameDue) else { continue };
                run.deliveries[position].status = status;
                self.queues.entry(run.deliveries[position].host.clone()).and_modify(|queue| queue.enter(run));
            }
        }
    }

    pub(crate) fn dispatch(&mut self, now: Timestamp) {
        for queue in self.queues.values_mut() {
            self.catalog.changed().for_each(|job| queue.reconsider(job));
            // A limit is the job's as it is now, whichever version a run was made from.
            for (id, verdict) in queue.settle(|job| self.catalog.get(job).map_or(1, |job| job.spec.concurrency)) {
                let run = self.ledger.change(id);
                let Some(position) = delivery_to(run, &queue.host.name) else { continue };
                let delivery = &mut run.deliveries[position];
                let waited_for = std::mem::replace(&mut delivery.reason, verdict.reason().map(String::from));
                if verdict == Verdict::Start {
                    delivery.status = lifecycle::next(delivery.status, Step::Started).expect("it was in the queue");
                    let (number, boot) = (delivery.attempts.len() as u32 + 1, queue.host.boot.clone());
                    delivery.attempts.push(Attempt { number, boot, waited_for, started_at: now, ..Attempt::default() });
                    self.orders.extend(start_order(run, &run.deliveries[position], &self.catalog.connections));
                }
            }
        }
    }

    /// A report on anything but an attempt at work is a repeat of one that has been recorded.
    pub(crate) fn record(&mut self, host: &str, report: Report) {
        let id: RunId = report.attempt.run;
        if report.ending.is_some() {
            self.orders.push(Order::Forget(report.attempt));
        }
        let at_work = self.ledger.get(id).and_then(|run| {
            delivery_to(run, host).filter(|&position| {
                let delivery = &run.deliveries[position];
                delivery.status.is_working() && run.latest_attempt(delivery) == Some(report.attempt)
            })
        });
        let Some(position) = at_work else { return };
        let run = self.ledger.change(id);
        let delivery = &mut run.deliveries[position];
        let Some(attempt) = delivery.attempts.last_mut() else { return };
        if !report.tasks.is_empty() {
            attempt.tasks = report.tasks;
        }
        if let Some(ending) = &report.ending {
            close(attempt, ending);
        }
        sum_up(attempt);

        if let Some(ending) = report.ending {
            delivery.status = lifecycle::next(delivery.status, Step::Ended(ending.status)).unwrap_or(Status::Failed);
            delivery.finished_at = Some(ending.at);
            // Who killed it, and why, says more than the host can.
            delivery.reason = delivery.reason.take().filter(|_| ending.status == Status::Killed).or(ending.reason);
            self.queues.entry(host.into()).and_modify(|queue| queue.release(run.job.id));
        }
    }
}

fn delivery_to(run: &Run, host: &str) -> Option<usize> {
    run.deliveries.iter().position(|delivery| delivery.is_to(host))
}

fn start_order(run: &Run, delivery: &Delivery, connections: &Connections) -> Option<Order> {
    Some(Order::Start(Assignment {
        attempt: run.latest_attempt(delivery)?,
        host: delivery.host.clone(),
        boot: delivery.attempts.last()?.boot.clone(),
        job: run.job.clone(),
        params: run.params.clone(),
        options: run.options.clone(),
        connections: connections.urls(&run.job.spec),
        user: run.actor.user.clone(),
    }))
}

/// A task still listed as running went down with its supervisor or its machine.
fn close(attempt: &mut Attempt, ending: &Ending) {
    (attempt.finished_at, attempt.exit_code) = (Some(ending.at), ending.exit_code);
    attempt.tasks.iter_mut().for_each(|task| task.cut_short(ending.status, ending.reason.as_deref(), ending.at));
}

fn sum_up(attempt: &mut Attempt) {
    let figures = |of: fn(&TaskResult) -> Option<u64>| attempt.tasks.iter().filter_map(of);
    attempt.cpu_ms = figures(|task| task.cpu_ms).reduce(|sum, cpu| sum + cpu);
    attempt.peak_memory_bytes = figures(|task| task.peak_memory_bytes).max();
    attempt.rows = figures(|task| task.rows).reduce(|sum, rows| sum + rows);
    attempt.rows_per_second = attempt.tasks.iter().filter_map(|task| task.rows_per_second).reduce(u32::saturating_add);
    attempt.pid = attempt.tasks.iter().rev().find_map(|task| task.pid);
    attempt.task = attempt.tasks.iter().find(|task| task.status.is_working()).map(|task| task.name.clone());
}

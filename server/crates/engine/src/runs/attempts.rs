//! Attempts: they start, and their hosts report on them.

use std::sync::Arc;

use jobdeck_model::{
    job::{Job, JobSpec, JobType, Task},
    lifecycle::{self, Step},
    run::{Attempt, Delivery, Run, RunId, TaskResult, Verdict},
    status::Status,
    time::Period,
    work::{Assignment, Ending, Order, Report},
};

use crate::Engine;

const WEBHOOK_TIMEOUT: Period = Period::seconds(30);

impl Engine {
    pub(crate) fn offer_attempts_again(&mut self) {
        let order = |run: &Run, delivery: &Delivery| match delivery.status {
            _ if !delivery.is_at_work() => None,
            Status::Running => self.start_order(run, delivery),
            Status::Stopping => run.latest_attempt(delivery).map(Order::Stop),
            _ => None,
        };
        let orders =
            self.ledger.unfinished().flat_map(|run| run.deliveries.iter().filter_map(move |it| order(run, it)));
        self.orders = orders.collect();
    }

    pub(crate) fn start(&mut self, id: RunId, position: usize) {
        let (run, now) = (self.ledger.change(id), self.clock.now);
        let status = lifecycle::next(run.state(&run.deliveries[position]), Step::Started).expect("it was queued");
        run.deliveries[position].status = status;
        let waited_for = run.deliveries[position].reason.take();
        if self.begin_with_family(id, position) {
            return;
        }
        let run = self.ledger.change(id);
        let delivery = &mut run.deliveries[position];
        let (number, boot) = (delivery.attempts.len() as u32 + 1, self.queues[&delivery.host].host.boot.clone());
        delivery.attempts.push(Attempt { number, boot, waited_for, started_at: now, ..Attempt::default() });
        if run.r#type() == JobType::Cdc {
            self.note_capture(id);
        }
        let run = &self.ledger[id];
        self.orders.extend(self.start_order(run, &run.deliveries[position]));
    }

    /// A report on anything but an attempt at work is a repeat of one that has been recorded.
    pub(crate) fn record(&mut self, host: &str, report: Report) {
        let id: RunId = report.attempt.run;
        if report.ending.is_some() {
            self.orders.push(Order::Forget(report.attempt));
        }
        let at_work = self.ledger.get(id).and_then(|run| {
            let is_meant = |it: &Delivery| it.is_to(host) && run.latest_attempt(it) == Some(report.attempt);
            run.deliveries.iter().position(|delivery| is_meant(delivery) && delivery.is_at_work())
        });
        let Some(position) = at_work else { return };
        let knows_tasks = !report.tasks.is_empty();
        let ending = report.ending.map(|ending| self.pass_output(id, ending));
        let Some(attempt) = self.ledger.annotate(id).deliveries[position].attempts.last_mut() else { return };
        if knows_tasks {
            attempt.tasks = report.tasks;
        }
        ending.iter().for_each(|ending| close(attempt, ending));
        sum_up(attempt);

        let Some(Ending { status, reason, at, .. }) = ending else { return };
        let run = self.ledger.change(id);
        let status =
            lifecycle::next(run.state(&run.deliveries[position]), Step::Ended(status)).unwrap_or(Status::Failed);
        let delivery = &mut run.deliveries[position];
        // Who stopped it, and why, says more than the host can.
        let reason = delivery.reason.take().filter(|_| status == Status::Killed).or(reason);
        let decided = run.progress.as_mut().and_then(|it| it.verdict.take()).filter(|_| status == Status::Killed);
        let verdict = decided.unwrap_or(Verdict { status, reason });
        if delivery.status == Status::Stopping || !self.retry(id, position, &verdict, knows_tasks) {
            self.conclude(id, position, verdict, at);
        }
    }

    fn start_order(&self, run: &Run, delivery: &Delivery) -> Option<Order> {
        let job = job_of_event(run).unwrap_or_else(|| run.job.clone());
        Some(Order::Start(Box::new(Assignment {
            attempt: run.latest_attempt(delivery)?,
            host: delivery.host.clone(),
            boot: delivery.attempts.last()?.boot.clone(),
            connections: self.catalog.connections.urls(&job.spec),
            job,
            params: run.params.clone(),
            options: run.options_of(delivery),
            user: run.actor.user.clone(),
            planned_at: run.planned_time(),
            planned_date: jobdeck_timetable::date_in(run.zone(), run.planned_time()),
            labels: Default::default(),
            shipping: None,
            expires_at: None,
            locale: run.locale.clone(),
            parent: run.parent.clone(),
            webhook: run.own_event().and_then(|(event, _)| event.webhook.clone()).map(Ok),
        })))
    }
}

/// The run's job, with the event's command or webhook as its only task.
fn job_of_event(run: &Run) -> Option<Arc<Job>> {
    let ((event, name), job) = (run.own_event()?, &run.job.spec);
    let spec = JobSpec {
        timeout: event.timeout.or(if event.webhook.is_some() { Some(WEBHOOK_TIMEOUT) } else { job.timeout }),
        tasks: vec![Task { name, run: event.run.clone().unwrap_or_default(), ..Task::default() }],
        replicate: None,
        group: Vec::new(),
        events: Vec::new(),
        ..job.clone()
    };
    Some(Arc::new(Job { spec, saved_by: run.job.saved_by.clone(), ..*run.job }))
}

/// A task still listed as running went down with its supervisor or its machine.
fn close(attempt: &mut Attempt, ending: &Ending) {
    (attempt.finished_at, attempt.exit_code) = (Some(ending.at), ending.exit_code);
    (attempt.status, attempt.reason) = (Some(ending.status), ending.reason.clone());
    attempt.tasks.iter_mut().for_each(|task| task.cut_short(ending.status, ending.reason.as_deref(), ending.at));
}

fn sum_up(attempt: &mut Attempt) {
    let figures = |of: fn(&TaskResult) -> Option<u64>| attempt.tasks.iter().filter_map(of);
    attempt.cpu_ms = figures(|task| task.cpu_ms).reduce(|sum, cpu| sum + cpu);
    attempt.peak_memory_bytes = figures(|task| task.peak_memory_bytes).max();
    attempt.rows = figures(|task| task.rows).reduce(|sum, rows| sum + rows);
    attempt.lag_ms = figures(|task| task.lag_ms).max();
    attempt.retained_bytes = figures(|task| task.retained_bytes).max();
    attempt.rows_per_second = attempt.tasks.iter().filter_map(|task| task.rows_per_second).reduce(u32::saturating_add);
    attempt.pid = attempt.tasks.iter().rev().find_map(|task| task.pid);
    attempt.task = attempt.tasks.iter().find(|task| task.status.is_working()).map(|task| task.name.clone());
}

//! What people ask of runs: submit, kill, cancel and relaunch.

use std::sync::Arc;

use jobdeck_model::{
    actor::Actor,
    api::{Act, Stopped, Submit},
    job::{Job, JobType},
    lifecycle::{self, Action, Step},
    run::{ActionTaken, Delivery, LOCAL_HOST, Run, RunId},
    status::Status,
    time::Timestamp,
    validation,
    work::Order,
};

use crate::{Engine, Refusal};

impl Engine {
    pub(crate) fn submit(
        &mut self,
        name: &str,
        submit: Submit,
        key: Option<String>,
        stored: Option<Run>,
        actor: Actor,
        now: Timestamp,
    ) -> Result<RunId, Refusal> {
        let same_key = |run: &&Run| run.request_key == key && run.actor.user == actor.user;
        let earlier = stored.or_else(|| key.as_ref().and_then(|_| self.ledger.added().find(same_key).cloned()));
        if let Some(earlier) = earlier {
            return self.repeat(earlier, name, submit);
        }
        let run = self.draft(self.catalog.named(name)?.clone(), submit, actor, now)?;
        Ok(self.accept(Run { request_key: key, ..run }))
    }

    /// Answers a repeated request with its first run, even if the job has been edited or removed since.
    fn repeat(&mut self, earlier: Run, name: &str, submit: Submit) -> Result<RunId, Refusal> {
        let (id, spec) = (earlier.id, &earlier.job.spec);
        let same = jobdeck_model::name::folded(name) == jobdeck_model::name::folded(&spec.name)
            && validation::resolve_params(spec, submit.params).as_ref() == Ok(&earlier.params)
            && (submit.priority.unwrap_or(spec.priority), submit.at) == (earlier.priority, earlier.planned_at)
            && submit.options == earlier.options;
        if !same {
            let message = format!("This key was used for run {id}, with a different request. Use a new key.");
            return Err(Refusal::invalid("Idempotency-Key", message));
        }
        self.ledger.recall(earlier);
        Ok(id)
    }

    fn draft(&self, job: Arc<Job>, submit: Submit, actor: Actor, now: Timestamp) -> Result<Run, Refusal> {
        if job.spec.tasks.is_empty() && job.spec.r#type() != JobType::SyncAll {
            return Err(Refusal::Conflict(format!("{} has no tasks. Add one first.", job.spec.name)));
        }
        let faults = validation::check_options(&job.spec, &submit.options);
        if !faults.is_empty() {
            return Err(Refusal::Invalid(faults));
        }
        let status = if submit.at.is_some_and(|at| at > now) { Status::Scheduled } else { Status::Queued };
        let delivery =
            Delivery { host: LOCAL_HOST.into(), status, reason: None, finished_at: None, attempts: Vec::new() };
        Ok(Run {
            id: self.ledger.next_id(),
            uuid: (self.new_uuid)(),
            priority: submit.priority.unwrap_or(job.spec.priority),
            params: validation::resolve_params(&job.spec, submit.params).map_err(Refusal::Invalid)?,
            options: submit.options,
            job,
            actor,
            queued_at: now,
            planned_at: submit.at,
            relaunch_of: None,
            request_key: None,
            deliveries: vec![delivery],
            actions: Vec::new(),
        })
    }

    /// Every run enters here, whatever asked for it.
    fn accept(&mut self, run: Run) -> RunId {
        let id = run.id;
        self.track(&run);
        self.ledger.add(run);
        id
    }

    pub(crate) fn act(
        &mut self,
        id: RunId,
        stored: Option<Run>,
        action: Action,
        act: Act,
        actor: Actor,
        now: Timestamp,
    ) -> Result<RunId, Refusal> {
        let reason = act.reason.map(|reason| reason.trim().to_owned()).filter(|reason| !reason.is_empty());
        reason.as_deref().map_or(Ok(()), validation::check_line).map_err(|fault| Refusal::invalid("reason", fault))?;
        stored.into_iter().for_each(|run| self.ledger.recall(run));
        let run = self.ledger.get(id).ok_or_else(|| Refusal::no_run(id))?;

        let chosen = |delivery: &&Delivery| act.host.as_ref().is_none_or(|host| delivery.is_to(host));
        let statuses = || run.deliveries.iter().filter(chosen).map(|delivery| delivery.status);
        let leading = statuses().min().ok_or_else(|| Refusal::no_host(id, act.host.as_deref().unwrap_or_default()))?;
        // A kill or a cancel needs one delivery that it applies to; a relaunch needs them all to have ended.
        let applicable = statuses().find(|&status| action != Action::Relaunch && action.is_allowed(status));
        lifecycle::next(applicable.unwrap_or(leading), Step::Asked(action))
            .map_err(|refusal| Refusal::Conflict(format!("Run {id} {refusal}.")))?;

        let hosts: Vec<String> = run.deliveries.iter().filter(chosen).map(|delivery| delivery.host.clone()).collect();
        let taken = ActionTaken { action, actor, at: now, reason };
        match action {
            Action::Relaunch => self.relaunch(id, taken),
            Action::Kill | Action::Cancel => {
                self.halt(id, |host| hosts.iter().any(|chosen| chosen == host), taken);
                Ok(id)
            }
        }
    }

    /// Runs the job as it is now, since a relaunch usually follows a repair, with the earlier run's values.
    fn relaunch(&mut self, id: RunId, taken: ActionTaken) -> Result<RunId, Refusal> {
        let earlier = self.ledger.change(id);
        let removed = || Refusal::Conflict(format!("Run {id} cannot be relaunched: its job has been removed."));
        let job = self.catalog.get(earlier.job.id).ok_or_else(removed)?.clone();
        let mut params = earlier.params.clone();
        params.retain(|name, _| job.spec.params.keys().any(|declared| declared.eq_ignore_ascii_case(name)));
        let submit = Submit { params, priority: Some(earlier.priority), at: None, options: earlier.options.clone() };
        let run = self.draft(job, submit, taken.actor.clone(), taken.at)?;
        self.ledger.change(id).actions.push(taken);
        Ok(self.accept(Run { relaunch_of: Some(id), ..run }))
    }

    pub(crate) fn stop_job(&mut self, name: &str, actor: &Actor, now: Timestamp) -> Result<Stopped, Refusal> {
        let mut stopped = Stopped::default();
        let taken = |action| ActionTaken { action, actor: actor.clone(), at: now, reason: None };
        for id in self.ledger.unfinished_of(self.catalog.named(name)?.id) {
            stopped.canceled += u64::from(self.halt(id, |_| true, taken(Action::Cancel)));
            stopped.killed += u64::from(self.halt(id, |_| true, taken(Action::Kill)));
        }
        Ok(stopped)
    }

    /// Kills or cancels those of the chosen hosts' deliveries that allow it. False if none does.
    fn halt(&mut self, id: RunId, chosen: impl Fn(&str) -> bool, taken: ActionTaken) -> bool {
        let run = self.ledger.change(id);
        let verb = if taken.action == Action::Kill { "Killed" } else { "Canceled" };
        let why = taken.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        let mut halted = false;
        for position in 0..run.deliveries.len() {
            let delivery = &mut run.deliveries[position];
            let next = lifecycle::next(delivery.status, Step::Asked(taken.action));
            let Some(status) = next.ok().filter(|_| chosen(&delivery.host)) else { continue };
            delivery.status = status;
            delivery.reason = Some(format!("{verb} by {}{why}", taken.actor.user));
            delivery.finished_at = status.has_ended().then_some(taken.at);
            halted = true;

            let delivery = &run.deliveries[position];
            if status == Status::Stopping {
                self.orders.extend(run.latest_attempt(delivery).map(Order::Stop));
            } else if let Some(queue) = self.queues.get_mut(&delivery.host) {
                queue.leave(run);
            }
        }
        if let Some(due) = run.planned_at.filter(|_| run.deliveries.iter().all(|d| d.status != Status::Scheduled)) {
            self.timers.remove(&(due, id));
        }
        run.actions.extend(halted.then_some(taken));
        halted
    }
}

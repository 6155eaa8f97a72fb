//! What people ask of runs.

use jobdeck_model::{
    actor::Actor,
    api::Act,
    lifecycle::{self, Action, Step},
    run::{ActionTaken, Run, RunId, Verdict},
    status::Status,
    validation::{self, FieldError},
    work::Order,
};

use crate::{Engine, Refusal};

impl Engine {
    /// Gives the new run if the action makes one.
    pub(crate) fn act(
        &mut self,
        id: RunId,
        stored: Option<Run>,
        action: Action,
        act: Act,
        actor: Actor,
    ) -> Result<RunId, Refusal> {
        let reason = act.reason.as_deref().map(str::trim).filter(|reason| !reason.is_empty()).map(String::from);
        check_body(action, &act, reason.as_deref())?;
        stored.into_iter().for_each(|run| self.ledger.recall(run));
        let positions = chosen_deliveries(self.ledger.get(id).ok_or_else(|| Refusal::no_run(id))?, action, &act)?;

        let taken = ActionTaken { action, actor: actor.clone(), at: self.clock.now, reason };
        let mut answer = id;
        match action {
            Action::Relaunch | Action::Resume => answer = self.relaunch(id, action, act, actor)?,
            Action::RestartRecurring => self.restart_recurring(id, &actor)?,
            Action::Change => self.amend(id, &positions, act)?,
            _ => {
                for position in positions {
                    self.step(id, position, action, &told(&taken));
                    if action == Action::Hold {
                        self.ledger.change(id).deliveries[position].release_at = act.at;
                    }
                }
            }
        }
        self.ledger.change(id).actions.push(taken);
        Ok(answer)
    }

    /// Does to each of the run's deliveries whichever of the actions it allows. Gives one that was done.
    pub(crate) fn halt(&mut self, id: RunId, actions: &[Action], reason: impl Fn(Action) -> String) -> Option<Action> {
        let mut done = None;
        for position in 0..self.ledger[id].deliveries.len() {
            let state = self.ledger[id].state(&self.ledger[id].deliveries[position]);
            if let Some(&action) = actions.iter().find(|action| action.is_allowed(state)) {
                self.step(id, position, action, &reason(action));
                done = Some(action);
            }
        }
        done
    }

    /// The action must be allowed.
    fn step(&mut self, id: RunId, position: usize, action: Action, reason: &str) {
        let (run, now) = (self.ledger.change(id), self.clock.now);
        let status = lifecycle::next(run.state(&run.deliveries[position]), Step::Asked(action)).expect("it is allowed");
        match action {
            Action::Skip | Action::Cancel => self.conclude(id, position, Verdict::new(status, reason), now),
            Action::Retry => self.make_due(id, position, now),
            Action::Release => self.release(id, position),
            Action::Front => self.move_to_front(id, position),
            _ => {
                let delivery = &mut run.deliveries[position];
                (delivery.status, delivery.reason, delivery.is_overdue) = (status, Some(reason.into()), false);
                if delivery.is_at_work() {
                    self.orders.extend(run.latest_attempt(&run.deliveries[position]).map(Order::Stop));
                } else if status == Status::Stopping {
                    self.stop_family(id, reason);
                }
            }
        }
    }

    fn amend(&mut self, id: RunId, positions: &[usize], act: Act) -> Result<(), Refusal> {
        let params = validation::read_params(&self.ledger[id].job.spec, act.params).map_err(Refusal::Invalid)?;
        let run = self.ledger.change(id);
        run.params.extend(params);
        if let Some(priority) = act.priority.filter(|&priority| priority != run.priority) {
            run.priority = priority;
            run.deliveries.iter_mut().for_each(|delivery| delivery.turn = delivery.turn.abs());
        }
        let Some(at) = act.at else { return Ok(()) };
        // A run that stands for a schedule's time, or for another run, keeps that planned time.
        if run.fired.is_none()
            && run.relaunch_of.is_none()
            && run.parent.is_none()
            && !run.has_begun(&run.deliveries[0])
        {
            run.planned_at = Some(at);
        }
        for &position in positions {
            match &mut self.ledger.change(id).deliveries[position] {
                held if held.status == Status::Held => held.due_at = at,
                _ => self.make_due(id, position, at.max(self.clock.now)),
            }
        }
        Ok(())
    }
}

/// As in "Held by admin: waiting for the bank".
pub fn told(taken: &ActionTaken) -> String {
    let why = taken.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    format!("{} by {}{why}", taken.action.done(), taken.actor.user)
}

fn check_body(action: Action, act: &Act, reason: Option<&str>) -> Result<(), Refusal> {
    let sets_values = action == Action::Change || action.makes_run();
    let fields = [
        ("at", act.at.is_some(), sets_values || action == Action::Hold),
        ("priority", act.priority.is_some(), sets_values),
        ("params", !act.params.is_empty(), sets_values),
    ];
    let stray = fields.iter().filter(|(_, is_set, applies)| *is_set && !applies);
    let mut faults: Vec<_> =
        stray.map(|(field, ..)| FieldError::new(*field, format!("`{action}` does not take this."))).collect();
    if action == Action::Change && fields.iter().all(|(_, is_set, _)| !is_set) {
        faults.push(FieldError::new("at", "Give a time, a priority or parameters to change."));
    }
    faults.extend(reason.and_then(|it| validation::check_line(it).err()).map(|fault| FieldError::new("reason", fault)));
    Refusal::if_any(faults)
}

/// Most actions need one delivery that they apply to. A new run needs them all to have ended.
fn chosen_deliveries(run: &Run, action: Action, act: &Act) -> Result<Vec<usize>, Refusal> {
    let is_chosen = |&position: &usize| act.host.as_ref().is_none_or(|host| run.deliveries[position].is_to(host));
    let chosen = (0..run.deliveries.len()).filter(is_chosen);
    let state = |position: usize| run.state(&run.deliveries[position]);
    let no_host = || Refusal::no_host(run.id, act.host.as_deref().unwrap_or_default());
    let leading = chosen.clone().min_by_key(|&position| state(position).status).ok_or_else(no_host)?;
    let allowed: Vec<_> = chosen.filter(|&position| action.is_allowed(state(position))).collect();
    let decisive = allowed.first().copied().filter(|_| !action.makes_run()).unwrap_or(leading);
    let refusal = |why| Refusal::Conflict(format!("Run {} {why}.", run.id));
    lifecycle::next(state(decisive), Step::Asked(action)).map(|_| allowed).map_err(refusal)
}

//! A group's members: all are queued when it starts, and each stage waits for those before it.

use jobdeck_model::{
    lifecycle::Action,
    run::{Child, Phase, Role, Run, RunId, Verdict},
    status::Status,
};

use super::family::{is_failure, outcome};
use crate::Engine;

impl Engine {
    /// If one of them cannot be made, none is, and the group fails.
    pub(super) fn start_members(&mut self, id: RunId) {
        let group = &self.ledger[id];
        let (spec, chosen) = (&group.job.spec, &group.options.tasks);
        let members = spec.member_names().into_iter().enumerate();
        let drafts = members.filter(|(_, name)| chosen.is_empty() || chosen.contains(name)).map(|(position, name)| {
            let draft = self.draft_child(group, &spec.group[position].job, &spec.group[position].params);
            draft.map_err(|why| format!("The member {name} cannot start. {why}")).map(|run| (run, name, position))
        });
        let of = spec.group.len();
        match drafts.collect::<Result<Vec<_>, _>>() {
            Ok(drafts) => {
                for (run, name, position) in drafts {
                    self.adopt(id, run, name, position, Role::Member { of });
                }
            }
            Err(reason) => self.progress(id).verdict = Some(Verdict::new(Status::Failed, reason)),
        }
    }

    /// Lets the next stage go, or ends the rest after a failure. When all have ended, gives the group its verdict.
    pub(super) fn steer_members(&mut self, id: RunId) {
        let group = &self.ledger[id];
        let (stages, goes_on) = (group.job.spec.stages(), group.job.spec.continue_on_error);
        let members: Vec<_> = members(group).cloned().collect();
        let mut earlier = None;
        let mut failure: Option<String> = None;
        for stage in members.chunk_by(|member, next| stages[member.position] == stages[next.position]) {
            for member in stage.iter().filter(|member| member.is_awaited()) {
                match &failure {
                    Some(failure) => _ = self.halt(member.run, &[Action::Skip], |_| format!("Not started: {failure}.")),
                    None => self.wait_for(member.run, earlier),
                }
            }
            // A member that is canceled ahead of time stops the group only once that has come so far.
            if earlier.is_none() && !goes_on && failure.is_none() {
                failure =
                    stage.iter().find_map(|it| it.ending.filter(|&end| is_failure(end)).map(|end| outcome(it, end)));
            }
            earlier = stage.iter().find(|member| member.is_awaited()).map(|member| member.run).or(earlier);
        }
        if earlier.is_none() {
            self.progress(id).verdict.get_or_insert_with(|| verdict(&members, goes_on));
        }
    }

    fn wait_for(&mut self, id: RunId, earlier: Option<RunId>) {
        let member = &self.ledger[id];
        if member.waits_for != earlier && member.status().is_waiting() {
            let (member, now) = (self.ledger.change(id), self.clock.now);
            member.waits_for = earlier;
            // Its wait for the others does not make it overdue.
            for delivery in member.deliveries.iter_mut().filter(|delivery| delivery.status == Status::Queued) {
                delivery.due_at = now;
            }
        }
    }
}

/// The stage at which the group failed, without its members that succeeded, and all after it.
pub fn remaining_members(group: &Run) -> Vec<String> {
    let stages = group.job.spec.stages();
    let Some(failed) = members(group).find(|member| member.ending.is_some_and(is_failure)) else {
        return group.options.tasks.clone();
    };
    let is_left = |member: &&Child| match stages[member.position].cmp(&stages[failed.position]) {
        std::cmp::Ordering::Equal => member.ending.is_some_and(is_failure),
        order => order.is_gt(),
    };
    members(group).filter(is_left).map(|member| member.name.clone()).collect()
}

fn members(group: &Run) -> impl Iterator<Item = &Child> {
    group.progress.iter().flat_map(|progress| &progress.children).filter(|child| child.phase == Phase::Work)
}

fn verdict(members: &[Child], goes_on: bool) -> Verdict {
    let first = |test: &dyn Fn(Status) -> bool, status| {
        let (member, ending) = members.iter().find_map(|it| Some((it, it.ending.filter(|&ending| test(ending))?)))?;
        Some(Verdict::new(status, format!("{}.", outcome(member, ending))))
    };
    first(&Status::is_error, Status::Failed)
        .or_else(|| first(&|ending| ending == Status::Canceled && !goes_on, Status::Canceled))
        .or_else(|| first(&|ending| ending != Status::Succeeded, Status::Warning))
        .unwrap_or(Verdict { status: Status::Succeeded, reason: None })
}

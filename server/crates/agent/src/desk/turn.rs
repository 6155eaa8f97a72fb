//! Decides what becomes of each errand that has not started. It does no I/O.

use std::collections::{HashMap, HashSet};

use jobdeck_model::{
    pack::PackName,
    run::RunId,
    time::Timestamp,
    work::{AttemptId, Notice, Report},
};
use jobdeck_pack::mail::Errand;

use super::{
    orders::{Held, Wish},
    scripts,
};
use crate::journal::{Fate, Memory, Subject};

const PACKS_NAMED: usize = 3;

pub struct Conditions<'a> {
    pub now: Timestamp,
    pub refuses_scripts: bool,
    /// The orders have come since the agent started.
    pub is_fresh: bool,
    /// Why nothing may start now.
    pub hindrance: Option<String>,
    /// What keeps packs from coming.
    pub fault: Option<&'a String>,
    pub lacks: &'a dyn Fn(PackName) -> bool,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    Start,
    Return,
    Fail(Report),
    Wait(Notice),
}

/// The unfinished errands before the one in hand.
#[derive(Default)]
struct Ahead {
    /// The first that will end by itself.
    first: Option<RunId>,
    by_job: HashMap<String, RunId>,
    /// The jobs whose packs could not be applied.
    failed: HashSet<String>,
}

pub fn steps(held: &Held, memory: &Memory, conditions: &Conditions) -> HashMap<AttemptId, Step> {
    let (mut ahead, mut steps) = (Ahead::default(), HashMap::new());
    // One that the orders no longer hold has been asked to stop, and is waited for too.
    let listed: HashSet<_> = held.orders.errands.iter().map(|errand| errand.attempt).collect();
    memory.at_work().filter(|(it, _)| !listed.contains(it)).for_each(|(it, subject)| ahead.add(it.run, subject));

    for (errand, wish) in held.errands() {
        let Some(page) = memory.pages.get(&errand.attempt) else {
            let step = step(held, errand, wish, &ahead, conditions);
            if matches!(step, Step::Start | Step::Wait(_)) {
                ahead.add(errand.attempt.run, &wish.subject());
            }
            steps.insert(errand.attempt, step);
            continue;
        };
        match &page.fate {
            Fate::Started { .. } => ahead.add(errand.attempt.run, &page.subject),
            Fate::Ended(Report { ending: Some(ending), .. })
                if ending.status.is_error() && page.subject.applies.is_some() =>
            {
                ahead.failed.insert(page.subject.job.clone());
            }
            _ => {}
        }
    }
    steps
}

fn step(held: &Held, errand: &Errand, wish: &Wish, ahead: &Ahead, conditions: &Conditions) -> Step {
    let assignment = match wish {
        Wish::Start(assignment) => assignment,
        Wish::Stop => return Step::Return,
        Wish::Unreadable(cure) => return Step::Wait(Notice::Parked(cure.clone())),
    };
    let (subject, wait) = (wish.subject(), |reason| Step::Wait(Notice::Waiting(reason)));
    let has_expired = assignment.expires_at.is_some_and(|at| at <= conditions.now);
    if has_expired || errand.is_carried && ahead.failed.contains(&subject.job) {
        return Step::Return;
    }
    if let Some(report) = conditions.refuses_scripts.then(|| scripts::refusal(assignment)).flatten() {
        return Step::Fail(report);
    }
    let before = ahead.by_job.get(&subject.job).or(ahead.first.as_ref().filter(|_| !subject.is_continuous));
    if let Some(run) = before.filter(|_| errand.is_carried) {
        return wait(format!("Waiting on the host behind run {run}."));
    }
    let missing: Vec<_> = errand.packs.iter().map(|pack| pack.name).filter(|&name| (conditions.lacks)(name)).collect();
    if !missing.is_empty() {
        let names: Vec<_> = missing.iter().take(PACKS_NAMED).map(PackName::to_string).collect();
        let more = missing.len() - names.len();
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        let fault = conditions.fault.map(|fault| format!(" It says: {fault}")).unwrap_or_default();
        return wait(format!("Waiting for packs to reach the host: {}{more}.{fault}", names.join(", ")));
    }
    if !(conditions.is_fresh || errand.is_carried || held.orders.route.is_carried()) {
        return wait("Waiting for the link, since it may have been canceled meanwhile.".into());
    }
    conditions.hindrance.clone().map_or(Step::Start, wait)
}

impl Ahead {
    fn add(&mut self, run: RunId, subject: &Subject) {
        self.by_job.entry(subject.job.clone()).or_insert(run);
        if !subject.is_continuous {
            self.first.get_or_insert(run);
        }
    }
}

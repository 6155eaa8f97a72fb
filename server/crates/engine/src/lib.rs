//! Decides what runs when. It does no I/O: commands and the time go in, changes and orders come out.
//!
//! Its memory runs ahead of the store from the first command of a batch until that batch commits. If the commit
//! fails, drop the engine and build a new one from the store.

mod attempts;
mod catalog;
mod command;
mod connections;
mod ledger;
mod queue;
mod runs;

use std::collections::{BTreeMap, BTreeSet};

use jobdeck_model::{
    change::{Changes, Present},
    run::{Run, RunId},
    time::Timestamp,
    work::Order,
};
use uuid::Uuid;

pub use self::{
    command::{Command, Outcome, Refusal},
    connections::check_job,
};
use crate::{catalog::Catalog, connections::Connections, ledger::Ledger, queue::Queue};

/// A machine that does work.
#[derive(Clone, Debug)]
pub struct Host {
    pub name: String,
    pub slots: u32,
    /// Changes each time that the machine starts.
    pub boot: String,
}

/// What a batch of commands comes to. The orders are to be sent only after the changes have been committed.
#[derive(Debug, Default)]
pub struct Decision {
    pub changes: Changes,
    pub orders: Vec<Order>,
}

pub struct Engine {
    catalog: Catalog,
    ledger: Ledger,
    /// By the host's name.
    queues: BTreeMap<String, Queue>,
    /// Runs planned for later, by when they are due.
    timers: BTreeSet<(Timestamp, RunId)>,
    orders: Vec<Order>,
    new_uuid: fn() -> Uuid,
}

impl Engine {
    /// Its first decision offers every unfinished attempt to its host again.
    pub fn new(present: Present, hosts: &[Host], new_uuid: fn() -> Uuid) -> Self {
        let mut engine = Self {
            catalog: Catalog::new(present.jobs, present.last_job, Connections::new(present.connections), new_uuid),
            ledger: Ledger::new(present.last_run),
            queues: hosts.iter().map(|host| (host.name.clone(), Queue::new(host.clone()))).collect(),
            timers: BTreeSet::new(),
            orders: Vec::new(),
            new_uuid,
        };
        present.unfinished.into_iter().for_each(|run| engine.resume(run));
        engine
    }

    /// `stored` is the run that the command's `lookup` names, if the store has it. A refused command changes nothing.
    pub fn decide(&mut self, command: Command, stored: Option<Run>, now: Timestamp) -> Result<Outcome, Refusal> {
        match command {
            Command::Apply { actor, file, dry_run } => {
                self.catalog.apply(file, dry_run, &actor, now).map(Outcome::Applied)
            }
            Command::AddConnection { actor, spec } => {
                Ok(Outcome::Connection(self.catalog.connections.add(&spec, &actor, now)?.info([])))
            }
            Command::EditConnection { actor, name, spec } => {
                let saved = self.catalog.connections.edit(&name, &spec, &actor, now)?;
                Ok(Outcome::Connection(saved.info(self.catalog.specs())))
            }
            Command::RemoveConnection { name, .. } => self.remove_connection(&name).map(|()| Outcome::Done),
            Command::AddJob { actor, spec } => self.catalog.add(*spec, &actor, now).map(Outcome::Job),
            Command::EditJob { actor, name, version, spec } => {
                self.catalog.edit(&name, version, *spec, &actor, now).map(Outcome::Job)
            }
            Command::CloneJob { actor, name, clone } => {
                self.catalog.add_clone(&name, &clone, &actor, now).map(Outcome::Job)
            }
            Command::RemoveJob { name, .. } => self.remove_job(&name).map(|()| Outcome::Done),
            Command::StopJob { actor, name } => self.stop_job(&name, &actor, now).map(Outcome::Stopped),
            Command::Submit { actor, name, submit, key } => {
                self.submit(&name, submit, key, stored, actor, now).map(Outcome::Run)
            }
            Command::Act { actor, run, action, act } => {
                self.act(run, stored, action, act, actor, now).map(Outcome::Run)
            }
            Command::Report { host, report } => {
                self.record(&host, report);
                Ok(Outcome::Done)
            }
        }
    }

    /// Follows a batch's last command: starts what can start now, and tells the rest why it waits.
    pub fn advance(&mut self, now: Timestamp) {
        self.queue_due_runs(now);
        self.dispatch(now);
    }

    /// Ends the batch.
    pub fn take_decision(&mut self) -> Decision {
        let changes = Changes {
            connections: self.catalog.connections.take_changes(),
            jobs: self.catalog.take_changes(),
            runs: self.ledger.take_changes(),
        };
        Decision { changes, orders: std::mem::take(&mut self.orders) }
    }

    /// When a batch is needed even if no command comes.
    pub fn next_due(&self) -> Option<Timestamp> {
        self.timers.first().map(|&(due, _)| due)
    }

    /// A run that has not ended, or that this batch is about.
    pub fn run(&self, id: RunId) -> Option<&Run> {
        self.ledger.get(id)
    }

    fn remove_connection(&mut self, name: &str) -> Result<(), Refusal> {
        let info = self.catalog.connections.named(name)?.info(self.catalog.specs());
        if !info.jobs.is_empty() {
            let jobs = info.jobs.join(", ");
            return Err(Refusal::Conflict(format!("{} is used by {jobs}. Change or remove each first.", info.name)));
        }
        if let Some(run) = self.ledger.unfinished().find(|run| run.job.spec.uses(name)) {
            return Err(Refusal::Conflict(format!("{} is used by run {}. Let it end, or stop it.", info.name, run.id)));
        }
        self.catalog.connections.remove(name);
        Ok(())
    }

    fn remove_job(&mut self, name: &str) -> Result<(), Refusal> {
        let job = self.catalog.named(name)?.clone();
        match self.ledger.unfinished_of(job.id).len() {
            0 => {
                self.catalog.remove(&job);
                Ok(())
            }
            1 => Err(Refusal::Conflict(format!("{} has an unfinished run. Stop the job first.", job.spec.name))),
            count => {
                Err(Refusal::Conflict(format!("{} has {count} unfinished runs. Stop the job first.", job.spec.name)))
            }
        }
    }
}

//! What `jobdeck agent status` shows.

use std::collections::HashMap;

use anyhow::Result;
use jobdeck_model::{
    host::Route,
    run::RunId,
    time::Timestamp,
    work::{AttemptId, Notice, Report},
};
use jobdeck_pack::mail::{Parcel, Record};
use serde::{Deserialize, Serialize};

use crate::{
    Choices, Finished, Home, Identity, Note,
    desk::{self, Conditions, Desk, Held, Step},
    journal::{Journal, Memory},
};

#[derive(Serialize, Deserialize)]
pub struct Status {
    pub name: String,
    pub server: String,
    pub route: Route,
    /// The agent's, if it is running.
    pub pid: Option<u32>,
    pub has_joined: bool,
    pub refuses_scripts: bool,
    pub link: Link,
    /// When the server was last heard from, by any route.
    pub last_contact: Option<Timestamp>,
    /// What keeps packs and files from moving.
    pub faults: Vec<String>,
    pub attempts: Vec<OpenAttempt>,
    pub packs: Vec<Parcel>,
    /// Newest first, as are the results.
    pub files: Vec<Note>,
    pub results: Vec<Finished>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Link {
    /// None is needed now.
    Closed,
    Connected {
        is_moving_packs: bool,
    },
    Down {
        reason: String,
    },
    /// Only a person can put it right.
    Refused {
        reason: String,
    },
}

/// One that the server has not closed.
#[derive(Serialize, Deserialize)]
pub struct OpenAttempt {
    pub run: RunId,
    pub attempt: u32,
    /// Empty if the host was never able to read it.
    pub job: String,
    /// `waiting`, `parked`, `running`, `returned`, `lost`, or how it ended.
    pub state: String,
    pub reason: Option<String>,
}

impl Link {
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Connected { .. })
    }
}

impl Status {
    pub(crate) fn of_desk(desk: &Desk) -> Self {
        let Desk { home, identity, choices, journal, held, .. } = desk;
        let mut status = Self::new(home, identity, choices, &journal.memory, held.as_ref());
        status.add_attempts(&journal.memory, held.as_ref(), &desk.waits, &desk.progress);
        status.faults = desk.faults.values().cloned().collect();
        status.faults.sort();
        let last_contact = desk.link.is_open().then(Timestamp::now).or(status.last_contact);
        Self { pid: Some(std::process::id()), link: desk.link.clone(), last_contact, ..status }
    }

    /// For a folder whose agent is not running. It changes nothing there.
    pub(crate) fn of_folder(home: &Home) -> Result<Self> {
        let (identity, choices, (memory, _)) = (Identity::required(home)?, Choices::load(home)?, Journal::read(home)?);
        let (held, shelf) = (Held::load(home, &identity)?.filter(|it| it.orders.number >= memory.orders), home.shelf());
        let not_running = "Waiting for the agent to be started.";
        let conditions = Conditions {
            now: Timestamp::now(),
            refuses_scripts: false,
            is_fresh: true,
            hindrance: Some(not_running.into()),
            fault: None,
            lacks: &|pack| !memory.has_applied(pack) && !shelf.has(pack),
        };
        let steps = held.iter().flat_map(|held| desk::steps(held, &memory, &conditions));
        let waits = steps.map(|(attempt, step)| match step {
            Step::Wait(notice) => (attempt, notice),
            _ => (attempt, Notice::Waiting(not_running.into())),
        });
        let mut status = Self::new(home, &identity, &choices, &memory, held.as_ref());
        status.add_attempts(&memory, held.as_ref(), &waits.collect(), &HashMap::new());
        Ok(status)
    }

    fn new(home: &Home, identity: &Identity, choices: &Choices, memory: &Memory, held: Option<&Held>) -> Self {
        Self {
            name: identity.token.host.clone(),
            server: choices.server(identity).into(),
            route: held.map_or(identity.token.route, |held| held.orders.route),
            pid: None,
            has_joined: identity.has_joined,
            refuses_scripts: choices.refuses_scripts(),
            link: Link::Closed,
            last_contact: memory.contact,
            faults: Vec::new(),
            attempts: Vec::new(),
            packs: desk::on_hand(&home.shelf()),
            files: memory.notes.iter().rev().cloned().collect(),
            results: memory.finished.iter().rev().cloned().collect(),
        }
    }

    fn add_attempts(
        &mut self,
        memory: &Memory,
        held: Option<&Held>,
        waits: &HashMap<AttemptId, Notice>,
        progress: &HashMap<AttemptId, Report>,
    ) {
        for (errand, wish) in held.iter().flat_map(|held| held.errands()) {
            let (id, progress) = (errand.attempt, progress.get(&errand.attempt));
            let record = desk::record(memory, id, progress).or_else(|| waits.get(&id).cloned().map(Record::Notice));
            let Some((state, reason)) = record.map(|record| words(record, progress.is_some())) else { continue };
            let known = memory.pages.get(&id).map(|page| page.subject.job.clone()).filter(|job| !job.is_empty());
            let job = known.unwrap_or_else(|| wish.subject().job);
            self.attempts.push(OpenAttempt { run: id.run, attempt: id.number, job, state, reason });
        }
    }
}

fn words(record: Record, is_watched: bool) -> (String, Option<String>) {
    let (state, reason) = match record {
        Record::Report(Report { ending: Some(ending), .. }) => {
            return (ending.status.to_string(), Some("The server has yet to confirm the result.".into()));
        }
        Record::Report(_) if !is_watched => ("running", Some("It may have ended; the agent will find out.".into())),
        Record::Report(Report { tasks, .. }) => {
            let task = tasks.iter().find(|task| task.status == jobdeck_model::status::Status::Running);
            ("running", task.map(|task| format!("In task `{}`.", task.name)))
        }
        Record::Notice(Notice::Waiting(reason)) => ("waiting", Some(reason)),
        Record::Notice(Notice::Parked(cure)) => ("parked", Some(cure)),
        Record::Notice(Notice::Returned) => ("returned", Some("It goes back to the server unstarted.".into())),
        Record::Notice(Notice::Lost) => {
            ("lost", Some("It may have run before the folder was restored. Resolve it on the server.".into()))
        }
    };
    (state.into(), reason)
}

//! The file that makes an attempt start exactly once, and keeps its result until the server has committed it.
//!
//! The runner writes an *offer* that names a supervisor, and the supervisor *claims* the attempt by renaming that file
//! before it spawns anything. A new runner first removes all offers. Rename and removal exclude each other, so from
//! then on an attempt has started if and only if its claim exists, however late an old supervisor wakes up.
//!
//! The first line is the supervisor's identity, and entries follow. Nothing is synced: after a reboot nothing starts.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use jobdeck_model::{
    run::TaskResult,
    status::Status,
    time::Timestamp,
    work::{AttemptId, Ending, Report},
};
use serde::{Deserialize, Serialize};

use crate::{
    folder::{Folder, if_found},
    identity::Identity,
    os::Uptime,
    outcome,
    protocol::{self, Outbox, Unreadable},
};

#[derive(Serialize, Deserialize)]
pub enum Entry {
    /// The names of all tasks. A later plan replaces it.
    Plan(Vec<String>),
    /// Replaces an earlier entry for the same position.
    Task {
        position: usize,
        result: Box<TaskResult>,
        at: Uptime,
    },
    Ending(Ending),
}

pub fn offer(folder: &Folder, supervisor: &Identity) -> io::Result<()> {
    supervisor.save(&folder.offer(&supervisor.name))
}

/// A claim as its supervisor holds it.
pub struct Journal {
    file: File,
    unsaved: Outbox,
}

impl Journal {
    pub fn claim(folder: &Folder, supervisor: &str, attempt: AttemptId) -> io::Result<Self> {
        let offer = folder.offer(supervisor);
        let file = File::options().append(true).open(&offer)?;
        fs::rename(offer, folder.claim(attempt))?;
        Ok(Self { file, unsaved: Outbox::default() })
    }

    pub fn add(&mut self, entry: &Entry) {
        self.unsaved.push(entry);
    }

    /// False if the disk did not take everything.
    pub fn save(&mut self) -> bool {
        self.unsaved.flush(&self.file);
        self.unsaved.is_empty()
    }
}

/// A claim as a runner finds it.
pub struct Claim {
    pub supervisor: Identity,
    /// Set if reading stopped at an entry that this release cannot understand.
    pub unreadable: Option<Unreadable>,
    plan: Vec<String>,
    tasks: Vec<TaskResult>,
    ending: Option<Ending>,
}

impl Claim {
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        let Some(bytes) = if_found(fs::read(path))? else { return Ok(None) };
        // A last line without its line break is still being written, or was cut short.
        let mut lines = bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
        let supervisor = serde_json::from_slice(lines.next().unwrap_or_default())?;
        let mut claim = Self { supervisor, unreadable: None, plan: Vec::new(), tasks: Vec::new(), ending: None };
        claim.unreadable = lines.try_for_each(|line| protocol::decode(line).map(|entry| claim.apply(entry))).err();
        Ok(Some(claim))
    }

    fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Plan(names) => self.plan = names,
            Entry::Task { position, result, at } => {
                outcome::put(&mut self.tasks, position, *result);
                self.supervisor.seen_at = at;
            }
            Entry::Ending(ending) => self.ending = Some(ending),
        }
    }

    pub fn has_ended(&self) -> bool {
        self.ending.is_some()
    }

    /// The complete result, if there is one.
    pub fn result(&self, attempt: AttemptId) -> Option<Report> {
        self.has_ended().then(|| Report { attempt, tasks: self.tasks.clone(), ending: self.ending.clone() })
    }

    /// The report on an attempt that its supervisor will never finish.
    pub fn abandoned(self, attempt: AttemptId, reason: String, log_length: u64) -> Report {
        let mut tasks = self.tasks;
        tasks.iter_mut().for_each(|task| task.cut_short(Status::Failed, Some(&reason), Timestamp::now()));
        if !tasks.is_empty() {
            let unreached = self.plan.into_iter().skip(tasks.len());
            tasks.extend(unreached.map(|name| outcome::skipped(name, &reason, log_length)));
        }
        Report { tasks, ..outcome::failure(attempt, reason) }
    }
}

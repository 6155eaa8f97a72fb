//! Recognises a supervisor and its processes later on, and clears them away. A PID alone identifies nothing.

use std::{
    fs, io,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    environment,
    folder::Folder,
    os::{self, Cgroup, Process, Signal, Uptime},
};

/// A process of another user, or one stuck in the kernel, cannot be killed.
const SWEEP_PATIENCE: Duration = Duration::from_secs(10);
const SWEEP_PAUSE: Duration = Duration::from_millis(10);

/// Read by every later release, whatever its protocol: add only optional fields.
#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    pub place: Place,
    /// Also names the session that its tasks run in.
    pub pid: u32,
    /// When the PID was last known to be the supervisor's.
    pub seen_at: Uptime,
    /// Exists only if the supervisor was allowed to create it.
    pub cgroup: Option<Cgroup>,
}

/// Where an identity holds. After a reboot, or in a copy of the data folder, the processes it names are not ours.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub boot: String,
    folder: (u64, u64),
}

impl Place {
    pub fn of(folder: &Folder) -> io::Result<Self> {
        Ok(Self { boot: os::boot_id()?, folder: os::file_id(&folder.work())? })
    }
}

impl Identity {
    pub fn save(&self, path: &Path) -> io::Result<()> {
        fs::write(path, serde_json::to_string(self)? + "\n")
    }

    pub fn load(path: &Path) -> io::Result<Self> {
        Ok(serde_json::from_slice(&fs::read(path)?)?)
    }

    /// Kills the supervisor and whatever it started, and waits until they are gone.
    pub fn sweep(&self, here: &Place, run: Option<Uuid>) {
        if self.place != *here {
            return;
        }
        let give_up = Instant::now() + SWEEP_PATIENCE;
        // Before anything dies, and takes the proof or the way to its children with it.
        let mut processes = os::processes();
        let owns_session = processes.iter().any(|process| self.proves_session(process, run));
        loop {
            let members = self.cgroup.as_ref().map(Cgroup::members).unwrap_or_default();
            let is_ours = |process: &Process| {
                members.contains(&process.pid) || self.is(process) || (owns_session && process.session == self.pid)
            };
            let found = os::with_descendants(processes, is_ours);
            if members.is_empty() && found.iter().all(|process| process.has_exited) {
                return;
            }
            if Instant::now() > give_up {
                return tracing::warn!("some processes of supervisor {} cannot be killed", self.pid);
            }
            self.cgroup.iter().for_each(Cgroup::kill);
            os::signal_all(&found, Signal::KILL);
            // They are not our children, so there is no event to wait for.
            thread::sleep(SWEEP_PAUSE);
            processes = os::processes();
        }
    }

    fn is(&self, process: &Process) -> bool {
        process.pid == self.pid && process.started_at <= self.seen_at
    }

    /// A session's number is reused only once it is empty, so one member that is ours vouches for all.
    fn proves_session(&self, process: &Process, run: Option<Uuid>) -> bool {
        let is_marked = |run| process.has_variable(&environment::mark(run));
        process.session == self.pid && (process.started_at <= self.seen_at || run.is_some_and(is_marked))
    }

    /// Removes the cgroup and files of a supervisor that has no more work. Harms no process.
    pub fn tidy(&self, here: &Place, folder: &Folder) {
        if self.place == *here {
            self.cgroup.iter().for_each(Cgroup::dissolve);
        }
        folder.remove_supervisor(&self.name);
    }
}

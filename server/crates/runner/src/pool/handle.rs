//! The runner's hold on one supervisor.

use std::{
    io,
    process::{Child, Command},
    sync::Arc,
    time::Instant,
};

use jobdeck_model::work::AttemptId;
use uuid::Uuid;

use super::{Event, Host, recovery};
use crate::{
    environment,
    identity::Identity,
    os::{self, Uptime},
    protocol::Link,
};

pub struct Handle {
    pub identity: Identity,
    pub link: Link,
    pub duty: Duty,
    /// `None` if an earlier server started it.
    child: Option<Child>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Duty {
    IdleSince(Instant),
    Busy(AttemptId),
}

impl Handle {
    pub fn spawn(host: &Host) -> io::Result<Self> {
        let (program, leading) = host.supervisor.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let name = Uuid::new_v4().simple().to_string();
        let cgroup = host.cgroup.as_ref().map(|own| own.child(&format!("jobdeck-{name}")));
        let mut command = Command::new(program);
        command.args(leading).arg(&host.folder.data).arg(&name).args(cgroup.iter().map(|cgroup| &cgroup.0));
        command.env_clear().envs(environment::inherited());
        let (child, socket) = os::spawn_supervisor(command)?;

        let identity = Identity { name, place: host.place.clone(), pid: child.id(), seen_at: Uptime::now(), cgroup };
        // Needed only to find the cgroup if this supervisor and the server are killed together.
        if let Err(error) = identity.save(&host.folder.identity(&identity.name)) {
            tracing::warn!("cannot record a supervisor: {error}");
        }
        Ok(Self { identity, link: Link::new(socket)?, duty: Duty::IdleSince(Instant::now()), child: Some(child) })
    }

    /// Reaches a supervisor that an earlier server left at work.
    pub fn adopt(host: &Host, identity: Identity, attempt: AttemptId) -> io::Result<Self> {
        let link = Link::new(os::connect(&host.folder.socket(&identity.name))?)?;
        Ok(Self { identity, link, duty: Duty::Busy(attempt), child: None })
    }

    /// An adopted supervisor has an earlier server's program and environment, so it gets no new work.
    pub fn is_adopted(&self) -> bool {
        self.child.is_none()
    }

    pub fn idle_since(&self) -> Option<Instant> {
        match self.duty {
            Duty::IdleSince(since) => Some(since),
            Duty::Busy(_) => None,
        }
    }

    /// Lets go. The supervisor exits once it has no more to do.
    pub fn release(self, host: &Arc<Host>) {
        let is_idle = self.idle_since().is_some();
        let Self { identity, child, .. } = self;
        if let Some(mut child) = child {
            host.in_background(move |host| {
                _ = child.wait();
                if is_idle {
                    identity.tidy(&host.place, &host.folder);
                }
            });
        }
    }

    /// For a supervisor that has gone, or that cannot be understood because of `trouble`.
    pub fn write_off(self, host: &Arc<Host>, trouble: Option<String>) {
        let Duty::Busy(attempt) = self.duty else { return self.release(host) };
        let Self { identity, child, .. } = self;
        host.in_background(move |host| {
            // Before reaping: until then, the PID cannot pass to another process.
            let fate = recovery::settle(host, &identity, attempt, trouble);
            host.post(Event::Recovered(attempt, fate));
            _ = child.map(|mut child| child.wait());
        });
    }
}

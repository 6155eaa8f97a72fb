//! How full this machine's slots and disk are.

use jobdeck_engine::Command;
use jobdeck_model::{run::LOCAL_HOST, server::Disk};

use super::Coordinator;

#[derive(Clone, Copy, Default)]
pub struct Load {
    pub used_slots: u32,
    pub disk: Disk,
}

impl Coordinator {
    /// Gives a command if the disk has become full, or has room again.
    pub fn note_disk(&mut self, disk: Disk) -> Option<Command> {
        let has_turned = self.load.send_if_modified(|load| std::mem::replace(&mut load.disk, disk).full != disk.full);
        // The store does not keep this, so it has to outlive an engine that a full disk brings down.
        self.hosts.iter_mut().filter(|host| host.name == LOCAL_HOST).for_each(|host| host.is_disk_full = disk.full);
        has_turned.then(|| Command::Disk { host: LOCAL_HOST.into(), is_full: disk.full })
    }

    pub(super) fn note_slots(&self, used_slots: u32) {
        self.load.send_if_modified(|load| {
            load.used_slots = used_slots;
            false
        });
    }

    /// On a full disk, hands it some of what purged runs took in the store. True if there may be more.
    pub(super) fn shrink_store(&self) -> bool {
        // A store that cannot do this fails its next batch too, and that is logged.
        self.load.borrow().disk.full && self.store.shrink().unwrap_or(false)
    }
}

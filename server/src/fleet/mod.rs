//! The server's end of the fleet.
//!
//! The `roster` follows what the engine has committed. From it come each host's `orders`, and what a host answers
//! goes back to the engine through `receipts`, whether a `link` or a carrier brings it.

mod access;
mod bounds;
mod carried;
mod link;
mod member;
mod orders;
mod packs;
mod questions;
mod receipts;
mod roster;
mod shelf;
mod stock;
mod sweep;
mod visits;

use std::{sync::Arc, time::Duration};

use jobdeck_engine::{Command, HostCommand};
use jobdeck_model::{
    host::Sighting,
    work::{Order, ShelfAccess},
};
use jobdeck_pack::{Shelf, SigningKey};
use jobdeck_runner::Logs;
use jobdeck_store::Store;

pub use self::{
    access::{Pass, REVOKED},
    carried::Carried,
    member::Keys,
    roster::{Known, SharedRoster},
};
use self::{member::Agent, sweep::Sweeper};
use crate::{
    coordinator::Door,
    data_dir::DataDir,
    http::{Result, off_thread},
};

const SHELF: &str = "packs";
const CHORES_EVERY: Duration = Duration::from_secs(1);

pub struct Fleet {
    pub shelf: Shelf,
    pub carried: Carried,
    roster: Arc<SharedRoster>,
    door: Door,
    store: Arc<Store>,
    logs: Logs,
    seed: [u8; 32],
    key: SigningKey,
    /// Held while agents are written to the store, so that the last write is the newest.
    saving: tokio::sync::Mutex<()>,
}

impl Fleet {
    /// To be called after the coordinator's first turn, which fills the roster.
    pub fn open(data: &DataDir, store: Arc<Store>, door: Door, roster: Arc<SharedRoster>) -> anyhow::Result<Self> {
        for (host, keys, counters) in store.agents()? {
            let mut roster = roster.lock();
            match roster.members.get_mut(&host) {
                Some(member) => member.agent = Some(Agent { keys, counters }),
                None => _ = roster.unsaved.insert(host),
            }
        }
        let seed = jobdeck_pack::derive(store.key().to_hex().as_bytes(), "the server's signing key");
        let (shelf, logs) = (Shelf::new(data.file(SHELF)), Logs::new(data.path()));
        let key = SigningKey::from_seed(&seed);
        let fleet = Self {
            shelf,
            carried: Carried::new(data),
            roster,
            door,
            store,
            logs,
            seed,
            key,
            saving: Default::default(),
        };
        fleet.correct_sightings();
        Ok(fleet)
    }

    /// For an order to the server's own machine.
    pub fn with_shelf(&self, mut order: Order) -> Order {
        if let Order::Start(assignment) = &mut order
            && let Some(shipping) = &mut assignment.shipping
        {
            shipping.shelf = Some(ShelfAccess { dir: self.shelf.dir().into(), signing_seed: self.seed });
        }
        order
    }

    /// Starts the work that no request asks for.
    pub fn keep(self: &Arc<Self>, runtime: &tokio::runtime::Handle) {
        self.carry(runtime);
        let (fleet, sweeping) = (self.clone(), self.clone());
        runtime.spawn(async move {
            loop {
                tokio::time::sleep(CHORES_EVERY).await;
                fleet.correct_sightings();
                // The failure is logged, and the counters stay unsaved.
                fleet.save_counters().await.ok();
            }
        });
        runtime.spawn_blocking(move || {
            let mut sweeper = Sweeper::default();
            loop {
                sweeper.sweep(&sweeping);
                std::thread::sleep(CHORES_EVERY);
            }
        });
    }

    /// The engine is wrong about links when the server has just started, or a sighting was lost with a failed commit.
    fn correct_sightings(&self) {
        let roster = self.roster.lock();
        for member in roster.members.values().filter(|member| member.host.is_connected != member.link.is_some()) {
            self.door.tell(member.link_sighting());
        }
    }

    /// Callers that come during one commit share the next.
    async fn save_counters(&self) -> Result<()> {
        let _saving = self.saving.lock().await;
        let unsaved = self.roster.lock().take_unsaved();
        if unsaved.is_empty() {
            return Ok(());
        }
        let (store, hosts) = (self.store.clone(), Vec::from_iter(unsaved.iter().map(|(host, _)| *host)));
        let saved = off_thread(move || Ok(store.save_agent_counters(&unsaved)?)).await;
        saved.inspect_err(|_| self.roster.lock().unsaved.extend(hosts))
    }
}

fn sighted(name: &str, sighting: Sighting) -> Command {
    Command::Host(HostCommand::Sighted { name: name.into(), sighting })
}

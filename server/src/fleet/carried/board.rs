//! What waits for whom, as the couriers last saw it.

use std::collections::BTreeMap;

use jobdeck_model::host::api::Transfer;
use tokio::sync::watch;

#[derive(Default)]
pub struct Board {
    hosts: watch::Sender<BTreeMap<u64, Entry>>,
    count: watch::Sender<u32>,
}

/// One host's.
struct Entry {
    transfers: Vec<Transfer>,
    /// The number of the orders that they show.
    orders: u64,
    /// Why the last file from the host was not taken.
    refusal: Option<String>,
}

impl Board {
    pub fn count(&self) -> watch::Receiver<u32> {
        self.count.subscribe()
    }

    /// Those for which something waits or has gone wrong, by name.
    pub fn transfers(&self) -> Vec<Transfer> {
        let hosts = self.hosts.borrow();
        let shown = hosts.values().flat_map(|entry| {
            entry.shown().map(|it| Transfer { error: it.error.clone().or(entry.refusal.clone()), ..it.clone() })
        });
        let mut transfers: Vec<_> = shown.collect();
        transfers.sort_by_cached_key(|transfer| jobdeck_model::name::folded(&transfer.host));
        transfers
    }

    /// With the number of the host's orders. None takes the host off the board.
    pub fn show(&self, host: u64, transfers: Option<(Vec<Transfer>, u64)>) {
        self.change(host, |entry| {
            let refusal = entry.and_then(|entry| entry.refusal);
            transfers.map(|(transfers, orders)| Entry { transfers, orders, refusal })
        });
    }

    pub fn note_refusal(&self, host: u64, refusal: Option<String>) {
        // The host's courier may have yet to make its first round.
        let unseen = || Entry { transfers: Vec::new(), orders: u64::MAX, refusal: None };
        self.change(host, |entry| Some(Entry { refusal, ..entry.unwrap_or_else(unseen) }));
    }

    /// Returns once it shows these orders or later ones, or does not have the host.
    pub async fn reach(&self, host: u64, orders: u64) {
        let mut hosts = self.hosts.subscribe();
        hosts.wait_for(|hosts| hosts.get(&host).is_none_or(|entry| entry.orders >= orders)).await.ok();
    }

    fn change(&self, host: u64, change: impl FnOnce(Option<Entry>) -> Option<Entry>) {
        let counted =
            |entry: &Option<Entry>| u32::from(entry.as_ref().is_some_and(|entry| entry.shown().next().is_some()));
        self.hosts.send_modify(|hosts| {
            let entry = hosts.remove(&host);
            let (before, entry) = (counted(&entry), change(entry));
            self.count.send_if_modified(|count| {
                *count = *count - before + counted(&entry);
                before != counted(&entry)
            });
            hosts.extend(entry.map(|entry| (host, entry)));
        });
    }
}

impl Entry {
    fn shown(&self) -> impl Iterator<Item = &Transfer> {
        self.transfers.iter().filter(|it| it.deliveries > 0 || it.error.is_some() || self.refusal.is_some())
    }
}

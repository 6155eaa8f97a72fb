//! Which packs the host lacks, has to send, and may drop.

use std::{collections::HashSet, time::Duration};

use jobdeck_model::pack::PackName;
use jobdeck_pack::{Shelf, mail::Parcel};

use super::Desk;
use crate::journal::Fate;

/// For a pack that no orders name: it came early, or its delivery was canceled.
const UNCLAIMED_LIFE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub fn on_hand(shelf: &Shelf) -> Vec<Parcel> {
    let names = shelf.streams().and_then(|streams| streams.into_iter().map(|it| shelf.list(it)).collect());
    let names: Vec<_> = names.inspect_err(|error| tracing::warn!("{error}")).unwrap_or_default();
    let mut packs: Vec<_> = names.into_iter().flatten().filter_map(|name| shelf.parcel(name)).collect();
    packs.sort_by_key(|pack| pack.name);
    packs
}

impl Desk {
    pub fn lacks(&self, pack: PackName) -> bool {
        !self.journal.memory.has_applied(pack) && !self.shelf.has(pack)
    }

    /// In the order in which they are needed.
    pub fn missing_packs(&self) -> Vec<Parcel> {
        let mut seen = HashSet::new();
        self.ordered_packs().filter(|pack| seen.insert(pack.name) && self.lacks(pack.name)).collect()
    }

    pub fn own_packs(&self) -> Vec<Parcel> {
        on_hand(&self.shelf).into_iter().filter(|pack| self.is_own(pack.name)).collect()
    }

    pub fn tidy(&mut self) {
        self.drop_packs();
        self.shelf.sweep().unwrap_or_else(|error| tracing::warn!("{error}"));
    }

    pub fn drop_packs(&self) {
        let ordered: HashSet<_> = self.ordered_packs().map(|pack| pack.name).collect();
        let receipted = self.held.as_ref().map_or(&[][..], |held| &held.orders.receipted);
        let is_old = |name| {
            let modified = self.shelf.path(name).metadata().and_then(|metadata| metadata.modified());
            modified.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > UNCLAIMED_LIFE))
        };
        let is_spent = |&name: &PackName| match self.is_own(name) {
            true => receipted.iter().any(|(stream, mark)| *stream == name.stream && mark.reaches(name.mark)),
            false => self.journal.memory.has_applied(name) || !ordered.contains(&name) && is_old(name),
        };
        for name in on_hand(&self.shelf).into_iter().map(|pack| pack.name).filter(is_spent) {
            self.shelf.remove(name).unwrap_or_else(|error| tracing::warn!("{error}"));
        }
    }

    /// After a new token the server knows only the new key, and these packs may hold rows that the source has lost.
    pub(super) fn sign_packs_anew(&self) {
        let key = self.identity.signing_key();
        for pack in self.own_packs() {
            self.shelf.sign_anew(pack.name, &key).unwrap_or_else(|error| tracing::warn!("{error}"));
        }
    }

    fn is_own(&self, pack: PackName) -> bool {
        pack.stream.source == self.identity.token.host_id
    }

    /// Those of the errands that have not ended.
    fn ordered_packs(&self) -> impl Iterator<Item = Parcel> {
        let errands = self.held.iter().flat_map(|held| held.errands());
        let open = errands.filter(|(errand, wish)| {
            let fate = self.journal.memory.fate(errand.attempt);
            wish.assignment().is_some() && matches!(fate, None | Some(Fate::Started { .. }))
        });
        open.flat_map(|(errand, _)| errand.packs.iter().copied())
    }
}

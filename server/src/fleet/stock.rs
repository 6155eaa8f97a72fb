//! Which of the packs on the shelf a host is owed.

use std::collections::HashMap;

use jobdeck_model::pack::{Mark, PackName, Stream, Track, owed};
use jobdeck_pack::{Shelf, mail::Parcel};

/// Each stream's folder is listed once for each read, not once for each host.
#[derive(Default)]
pub struct Stock(HashMap<Stream, Listing>);

struct Listing {
    written: Option<Mark>,
    /// Sorted.
    packs: Vec<PackName>,
}

/// The stretch of a stream that one host is to apply.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stretch {
    pub share: u64,
    pub base: Option<Mark>,
    /// The packs before it are of no use.
    pub snapshot: Option<Mark>,
    pub through: Mark,
}

impl Stretch {
    pub fn of(track: &Track, through: Mark) -> Self {
        Self { share: track.share, base: track.base(), snapshot: track.snapshot, through }
    }

    /// `packs` are those of one stream, sorted.
    pub fn way(self, packs: &[PackName]) -> Option<Vec<PackName>> {
        let own = packs[packs.partition_point(|pack| pack.share < self.share)..].iter();
        let own = own.take_while(|pack| pack.share == self.share).copied();
        let useful: Vec<_> = own.filter(|pack| self.snapshot.is_none_or(|first| pack.mark.at >= first.at)).collect();
        owed(&useful, self.base, self.through)
    }
}

impl Stock {
    /// None if the shelf holds no way. `written` is how far the engine knows the stream to be.
    pub fn parcels(
        &mut self,
        shelf: &Shelf,
        (stream, written): (Stream, Option<Mark>),
        stretch: Stretch,
    ) -> jobdeck_pack::Result<Option<Vec<Parcel>>> {
        let find = |packs: &[PackName]| stretch.way(packs)?.into_iter().map(|name| shelf.parcel(name)).collect();
        let listed = self.0.get(&stream).filter(|listing| listing.written == written);
        if let Some(parcels) = listed.and_then(|listing| find(&listing.packs)) {
            return Ok(Some(parcels));
        }
        let packs = shelf.list(stream)?;
        let parcels = find(&packs);
        self.0.insert(stream, Listing { written, packs });
        Ok(parcels)
    }

    pub fn forget(&mut self, stream: Stream) {
        self.0.remove(&stream);
    }
}

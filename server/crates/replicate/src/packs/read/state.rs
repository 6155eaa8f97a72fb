//! What a stream's reader remembers from one read to the next.

use std::collections::BTreeMap;

use jobdeck_model::{pack::Mark, time::Timestamp};
use serde::{Deserialize, Serialize};

use crate::{packs::origin::Origin, stream::Claim};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct State {
    /// Of the last pack. None if the next one starts an epoch.
    pub mark: Option<Mark>,
    /// The next pack is later than this, whatever the clock says.
    #[serde(skip)]
    pub floor: i64,
    /// The file of places belongs to it.
    pub has_places: bool,
    /// By the name in the destination.
    pub tables: BTreeMap<String, Kept>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Kept {
    pub claims: Vec<Claim>,
    /// Of all shares together. Only a capture knows the very number; elsewhere it tells whether there are any.
    pub rows: u64,
    pub reloaded: Option<Timestamp>,
    pub origin: Option<Origin>,
}

impl State {
    pub fn start_epoch(&mut self) {
        self.floor = self.floor.max(self.mark.take().map_or(0, |mark| mark.at.0));
    }

    pub fn next_mark(&self) -> Mark {
        let floor = self.floor.max(self.mark.map_or(0, |mark| mark.at.0));
        let at = Timestamp(Timestamp::now().0.max(floor + 1));
        match self.mark {
            Some(last) => Mark { number: last.number + 1, at, ..last },
            None => Mark { epoch: at.0.unsigned_abs(), number: 1, at },
        }
    }
}

impl Kept {
    /// The table is read whole next time.
    pub fn forget_position(&mut self) {
        self.claims.iter_mut().for_each(|claim| drop(claim.position.take()));
    }

    pub fn meaning(&self) -> Option<&str> {
        self.claims.first().map(|claim| claim.meaning.as_str())
    }
}

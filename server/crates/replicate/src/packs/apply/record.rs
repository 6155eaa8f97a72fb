//! What a destination remembers of a stream.
//!
//! A pack names only the tables that it changes, so the stream has a `Record` of its own: a claim with no table, saved
//! with the rows. Each table's claim has a `Stamp` for every host that writes to it, and loses them with its rows.

use std::collections::BTreeMap;

use jobdeck_model::{
    name::folded,
    pack::{Mark, PackName, owed},
    work::Shipping,
};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    Error, Result,
    connectors::Connection,
    data::{Schema, TableName},
    packs::origin::Origin,
    pipeline::Context,
    sql::OWN_PREFIX,
    stream::{Claim, ClaimUpdate, Target},
};

/// What a position of stamps means.
const MEANING: &str = "packs";

pub struct Record {
    pub progress: Progress,
    name: TableName,
    stored: Vec<Claim>,
    blank: Claim,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    /// The last one applied.
    pub pack: Option<PackName>,
    pub tables: Vec<Entry>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub task: String,
    pub table: TableName,
    /// The last pack that had it.
    pub pack: PackName,
    pub has_written: bool,
    /// These three are as the packs last gave them.
    pub position: u64,
    pub share: BTreeMap<String, String>,
    pub origin: Option<Origin>,
}

/// The last pack that a host gave a table, and that host's generation.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Stamp(pub PackName, pub i32);

impl Record {
    /// Keeps other runs of the stream out for as long as the connection lasts. It goes by the name of the host where
    /// the rows are read, as collected rows do.
    pub fn open(context: &Context<'_>, shipping: &Shipping, destination: &mut dyn Connection) -> Result<Self> {
        let owner = format!("{} {}", shipping.stream.job, folded(&shipping.source));
        let schema = context.work.settings.schema.clone().filter(|_| destination.naming().has_schemas);
        let name = TableName { schema, name: format!("{OWN_PREFIX}_packs_{:016x}", xxh3_64(owner.as_bytes())) };
        if !destination.lock(&name)? {
            return Err(Error::passing("Another run is applying this job's packs. Try again when it has ended."));
        }
        let stored = destination.claims(&name)?;
        let progress = stored.first().and_then(|claim| Progress::deserialize(&claim.position).ok());
        let label = context.work.owner.as_ref().map(|job| job.label.clone()).unwrap_or_default();
        let blank =
            Claim { owner, label, source: shipping.source.clone(), meaning: MEANING.into(), ..Claim::default() };
        Ok(Self { progress: progress.unwrap_or_default(), name, stored, blank })
    }

    pub fn entry(&self, table: &TableName) -> Option<&Entry> {
        self.progress.tables.iter().find(|entry| entry.table == *table)
    }

    /// It comes last in a transaction, since a folder commits its targets one by one.
    pub fn target(&self) -> Target {
        Target {
            table: self.name.clone(),
            schema: Schema::default(),
            alterations: Some(Vec::new()),
            has_rows: false,
            soft_delete: None,
            snapshot_at: 0,
            scope: None,
        }
    }

    pub fn update(&self, progress: &Progress) -> ClaimUpdate {
        let position = serde_json::to_value(progress).expect("it is JSON");
        let claim = Claim { position, version: Claim::latest_version(&self.stored) + 1, ..self.blank.clone() };
        ClaimUpdate { before: self.stored.clone(), after: vec![claim] }
    }

    /// That update has been committed.
    pub fn advance(&mut self, progress: Progress) {
        self.stored = self.update(&progress).after;
        self.progress = progress;
    }
}

impl Stamp {
    pub fn of(claim: &Claim, host: &str) -> Option<Self> {
        Self::deserialize(claim.position.get(folded(host)).filter(|_| Self::are_in(claim))?).ok()
    }

    pub fn are_in(claim: &Claim) -> bool {
        claim.meaning == MEANING && claim.position.is_object()
    }

    pub fn save(self, claim: &mut Claim, host: &str) {
        if !Self::are_in(claim) {
            (claim.meaning, claim.position) = (MEANING.into(), serde_json::Value::Null);
        }
        claim.position[folded(host)] = serde_json::to_value(self).expect("it is JSON");
    }
}

/// Whether whatever stands at the first pack has the second.
pub fn covers(pack: PackName, other: PackName) -> bool {
    (pack.stream, pack.share) == (other.stream, other.share) && has_reached(pack.mark, other.mark)
}

pub fn has_reached(mark: Mark, goal: Mark) -> bool {
    owed(&[], Some(mark), goal).is_some()
}

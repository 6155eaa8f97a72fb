//! Whose a destination table is, and so what a run may do to it.

use jobdeck_model::replication::{ExistingRows, Replication};

use super::{Ends, Landing, Planned, Site};
use crate::{
    Error, Result, Work,
    connectors::{Connection, Existing, Relation},
    data::Schema,
    stream::{Claim, ClaimUpdate},
};

/// A destination table as a run finds it.
pub struct Standing {
    pub existing: Option<Existing>,
    /// This writer's, as it will be saved.
    pub claim: Claim,
    /// No one has claimed the table so far.
    pub is_new: bool,
    /// Whatever the table holds is to go.
    pub must_replace: bool,
    stored: Vec<Claim>,
    others: Vec<Claim>,
}

impl Standing {
    /// Refuses a table that is not this writer's to change. The claim's position is null unless it still holds.
    pub fn of(table: &Planned, work: &Work, ends: &mut Ends) -> Result<Self> {
        refuse_loops(table, work, ends)?;
        Self::find(table, work, &ends.source_identity, &mut *ends.destination)
    }

    /// The same where the source is out of reach, and only its identity is known.
    pub fn find(table: &Planned, work: &Work, source: &str, destination: &mut dyn Connection) -> Result<Self> {
        let (existing, stored) = (destination.inspect(&table.destination)?, destination.claims(&table.destination)?);
        let has_rows = existing.as_ref().is_some_and(|existing| existing.has_rows);
        let mut claim = fresh_claim(table, work, source);

        // The claims on a table that has been dropped mean nothing.
        let mut others = if existing.is_some() { stored.clone() } else { Vec::new() };
        let is_new = others.is_empty();
        claim.is_adopted = others.iter().any(|other| other.is_adopted);
        let stands_in = work.options.take_over || (work.options.repair && work.owner.is_none());
        let has_same_source =
            |other: &Claim| (&other.source, &other.source_table) == (&claim.source, &claim.source_table);
        let own = others.iter().position(|other| other.owner == claim.owner);
        let own =
            own.or_else(|| others.iter().position(has_same_source).filter(|_| stands_in)).map(|at| others.remove(at));
        match &own {
            // A repair changes rows, and leaves the table with whoever has it.
            Some(own) if work.options.repair => claim = own.clone(),
            Some(own) => (claim.meaning, claim.position) = (own.meaning.clone(), own.position.clone()),
            None => {}
        }
        if work.options.take_over {
            others.clear();
        }
        if let Some(other) = others.iter().find(|other| !other.is_shared || !claim.is_shared) {
            return Err(Error::new(format!(
                "The destination table {} belongs to {}. Choose another name with `to`, set `shared` on both to write \
                 to it together, or run once with `take_over`.",
                table.destination, other.label
            )));
        }

        let is_foreign = has_rows && own.as_ref().map_or(others.is_empty(), |own| own.has_foreign_rows);
        let choice = work.settings.existing_rows;
        if is_foreign && own.is_none() && choice == ExistingRows::Refuse {
            return Err(Error::new(format!(
                "The destination table {} holds rows that came from elsewhere. Set `existing_rows` to merge, replace \
                 or append, or choose another name with `to`.",
                table.destination
            )));
        }
        let replaces_foreign = is_foreign && choice == ExistingRows::Replace && others.is_empty();
        claim.has_foreign_rows = is_foreign && !replaces_foreign;
        claim.has_written = has_rows && own.as_ref().is_some_and(|own| own.has_written);
        claim.version = Claim::latest_version(&stored) + 1;
        if !has_rows && own.is_some_and(|own| own.has_written) {
            claim.position.take();
        }
        Ok(Self { existing, claim, is_new, must_replace: replaces_foreign, stored, others })
    }

    /// Fits these columns to the table. One that Jobdeck would not have made so is adopted.
    pub fn land(
        &mut self,
        table: &Planned,
        destination: &dyn Connection,
        schema: &Schema,
        settings: &Replication,
        deletes_softly: bool,
    ) -> Result<Landing> {
        let (existing, is_adopted) = (self.existing.as_ref(), self.is_new || self.claim.is_adopted);
        let site = Site { destination, table: &table.destination, existing, is_adopted };
        let landing = Landing::plan(schema, &site, settings, deletes_softly)?;
        self.claim.is_adopted |= self.is_new && !landing.is_as_made;
        Ok(landing)
    }

    /// Forgets the position, and replaces the rows if they are all this writer's.
    pub fn reload(&mut self) {
        self.claim.position.take();
        self.must_replace |= self.may_delete();
    }

    /// Whether the position was reached in another source than the present one.
    pub fn has_moved(&self) -> bool {
        let is_from_elsewhere = |saved: &Claim| saved.owner == self.claim.owner && saved.source != self.claim.source;
        !self.claim.position.is_null() && self.stored.iter().any(is_from_elsewhere)
    }

    pub fn has_rows(&self) -> bool {
        self.existing.as_ref().is_some_and(|existing| existing.has_rows)
    }

    /// Only where every row is this writer's can one that the source lacks be taken as deleted.
    pub fn may_delete(&self) -> bool {
        !self.claim.is_shared && !self.claim.has_foreign_rows
    }

    pub fn update(&self) -> ClaimUpdate {
        ClaimUpdate { before: self.stored.clone(), after: self.others.iter().chain([&self.claim]).cloned().collect() }
    }

    /// The update has been committed, and another is to follow.
    pub fn advance(&mut self) {
        self.stored = self.update().after;
        self.claim.version += 1;
    }
}

fn fresh_claim(table: &Planned, work: &Work, source: &str) -> Claim {
    let source_table = match &table.relation {
        Relation::Table(name) => name.to_string(),
        Relation::Query(_) => "a query".into(),
    };
    let command =
        || (format!("sync {source} {source_table}"), format!("`jobdeck sync` of {source_table} from {source}"));
    let (owner, label) = work.owner.as_ref().map_or_else(command, |job| (job.id.clone(), job.label.clone()));
    Claim { owner, label, source: source.into(), source_table, is_shared: work.settings.shared, ..Claim::default() }
}

fn refuse_loops(table: &Planned, work: &Work, ends: &mut Ends) -> Result<()> {
    let Relation::Table(origin) = &table.relation else { return Ok(()) };
    let naming = ends.destination.naming();
    let is_destination = |identity: &str, name: &str| {
        identity == ends.destination_identity && naming.folded(name) == naming.folded(&table.destination.to_string())
    };
    if is_destination(&ends.source_identity, &origin.to_string()) {
        return Err(Error::new("The source and the destination are the same table. Choose another name with `to`."));
    }
    // A reader may lack the right to see the claims. The destination's rows are then still guarded as someone else's.
    let claims = ends.source.claims(origin).unwrap_or_default();
    match claims.iter().find(|claim| !work.options.take_over && is_destination(&claim.source, &claim.source_table)) {
        Some(claim) => Err(Error::new(format!(
            "The source is itself a copy of the destination, made by {}, so the two seem to be swapped. If you do mean \
             to copy it back, run once with `take_over`.",
            claim.label
        ))),
        None => Ok(()),
    }
}

//! Applies captured changes: a segment at a time, reduced to its net effect, with a few statements for each table.
//!
//! The net effect can break a constraint that the changes kept one by one, as when two rows swap a unique value. Such
//! a segment is halved until its parts pass, so what finally fails is one change.

mod keyed;
mod keyless;
mod net;
mod removal;
mod stage;

use std::collections::BTreeMap;

use jobdeck_model::replication::RowCounts;

use self::{net::Net, stage::Edited};
use super::{Database, claims, select};
use crate::{
    Error, Result,
    capture::{Action, Edit, Edits, Step, Steps},
    data::{Column, Schema, Type},
    stream::Target,
};

/// The most memory for a segment. Besides its rows, each change takes a place in order and one in the net effect.
const SEGMENT_BYTES: usize = 20 << 20;
const BYTES_PER_EDIT: usize = 200;

/// An edit, and the position of its target.
type Placed<'a> = (usize, Edit<'a>);

/// Targets come parents first.
pub fn apply(database: &mut dyn Database, targets: &[Target], steps: &mut Steps<'_>) -> Result<Vec<RowCounts>> {
    let mut transaction = Transaction { database, targets, tables: BTreeMap::new(), has_begun: false };
    if let Err(error) = transaction.carry_out(steps) {
        // If this fails too, the connection is gone, and the transaction with it.
        transaction.database.execute("ROLLBACK").ok();
        return Err(error);
    }
    let counts = |position| transaction.tables.get(&position).map(|table| table.table.counts).unwrap_or_default();
    Ok((0..targets.len()).map(counts).collect())
}

#[derive(Default)]
struct Segment {
    parts: Vec<(usize, Edits)>,
    /// The targets that should have rows before it.
    filled: Vec<usize>,
    count: usize,
    bytes: usize,
    last_number: u64,
}

impl Segment {
    fn push(&mut self, target: usize, edits: Edits) {
        self.count += edits.len();
        self.bytes += edits.bytes() + edits.len() * BYTES_PER_EDIT;
        self.last_number = edits.numbers().fold(self.last_number, u64::max);
        self.parts.push((target, edits));
    }

    fn first_number(&self) -> u64 {
        self.parts.first().and_then(|(_, edits)| edits.numbers().next()).unwrap_or(0)
    }

    /// It is full, and no change is missing before its last.
    fn is_due(&self) -> bool {
        self.bytes >= SEGMENT_BYTES && self.last_number + 1 - self.first_number() == self.count as u64
    }

    fn in_order(&self) -> Vec<Placed<'_>> {
        let (first, unset) = (self.first_number(), Edit { sequence: 0, time: 0, action: Action::Truncate });
        let mut placed = vec![(0, unset); self.count];
        for (target, edits) in &self.parts {
            edits.numbers().zip(edits.iter()).for_each(|(at, edit)| placed[(at - first) as usize] = (*target, edit));
        }
        placed
    }
}

struct Transaction<'a> {
    database: &'a mut dyn Database,
    targets: &'a [Target],
    tables: BTreeMap<usize, Edited<'a>>,
    has_begun: bool,
}

impl<'a> Transaction<'a> {
    fn carry_out(&mut self, steps: &mut Steps<'_>) -> Result<()> {
        let mut segment = Segment::default();
        let updates = loop {
            match steps
                .next()
                .ok_or_else(|| Error::passing("The source's changes ended early, so none was applied."))??
            {
                Step::Filled(target) => segment.filled.push(target),
                Step::Edits(target, edits) => segment.push(target, edits),
                Step::Commit(updates) => break updates,
            }
            if segment.is_due() {
                self.apply(&std::mem::take(&mut segment))?;
            }
        };
        self.apply(&segment)?;
        self.children_first(Edited::remove_the_rest)?;
        for (target, update) in &updates {
            claims::write(self.database, &self.targets[*target].table, update)?;
        }
        self.database.execute("COMMIT").map(drop)
    }

    fn apply(&mut self, segment: &Segment) -> Result<()> {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.database.begin()?;
        }
        segment.filled.iter().try_for_each(|&target| self.require_rows(&self.targets[target]))?;
        let (edits, targets) = (segment.in_order(), self.targets);
        for &(target, edit) in &edits {
            let table =
                self.tables.entry(target).or_insert_with(|| Edited::new(self.database, target, &targets[target]));
            if !matches!(edit.action, Action::Insert(_) | Action::Update { old: None, .. }) {
                table.expect_removals(self.database).map_err(|error| error.in_table(&targets[target].table))?;
            }
        }
        let stands_alone = |(target, edit): &Placed<'_>| net::stands_alone(&targets[*target], edit.action);
        edits.chunk_by(|a, b| !stands_alone(a) && !stands_alone(b)).try_for_each(|part| match part {
            [one] if stands_alone(one) => self.apply_alone(one),
            _ => self.settle(part),
        })
    }

    /// Once the edits had put rows into an emptied table, nothing would tell that the others are missing.
    fn require_rows(&mut self, target: &Target) -> Result<()> {
        let schema = Schema { columns: vec![Column::new("found", Type::Text(None))], ..Schema::default() };
        let from = format!("(SELECT 'yes' AS found FROM {} LIMIT 1) AS q", self.database.quote_table(&target.table));
        let found = select::first(self.database, &schema, &from).and_then(|rows| match rows.is_empty() {
            true => Err(Error::passing("The destination table has been emptied. Run again.")),
            false => Ok(()),
        });
        found.map_err(|error| error.in_table(&target.table))
    }

    fn settle(&mut self, edits: &[Placed<'_>]) -> Result<()> {
        let counts: Vec<_> = self.tables.values().map(|edited| edited.table.counts).collect();
        self.database.execute("SAVEPOINT _jobdeck")?;
        let outcome = self.apply_net(edits);
        if outcome.is_err() && self.database.roll_back_to("_jobdeck").is_err() {
            return outcome;
        }
        self.database.execute("RELEASE SAVEPOINT _jobdeck")?;
        let Err(error) = outcome else { return Ok(()) };
        self.tables.values_mut().zip(counts).for_each(|(edited, counts)| edited.table.counts = counts);
        match edits {
            // The old row may hold a unique value while others still refer to it.
            [one] if net::moves(&self.targets[one.0].schema, one.1.action) => self.apply_alone(one).or(Err(error)),
            [_] => Err(error),
            _ => edits.chunks(edits.len().div_ceil(2)).try_for_each(|half| self.settle(half)),
        }
    }

    fn apply_net(&mut self, edits: &[Placed<'_>]) -> Result<()> {
        let mut nets = BTreeMap::new();
        for &(target, edit) in edits {
            nets.entry(target).or_insert_with(|| Net::new(&self.targets[target])).add(edit);
        }
        // Removing first frees unique values for the rows that come.
        self.children_first(|table, database| {
            nets.get(&table.table.number).map_or(Ok(()), |net| table.remove(database, net))?;
            table.remove_unreferenced(database)
        })?;
        for (target, net) in &nets {
            let written = self.tables.get_mut(target).map_or(Ok(()), |table| table.write(self.database, net));
            written.map_err(|error| error.in_table(&self.targets[*target].table))?;
        }
        self.children_first(Edited::remove_unreferenced)
    }

    fn apply_alone(&mut self, &(target, edit): &Placed<'_>) -> Result<()> {
        let table = self.tables.get_mut(&target).expect("every table of a segment is known");
        match edit.action {
            Action::Update { old: Some(old), new, unchanged } => table.move_row(self.database, old, new, unchanged),
            _ => table.truncate(self.database, edit.time),
        }
        .map_err(|error| error.in_table(&self.targets[target].table))
    }

    fn children_first(&mut self, mut act: impl FnMut(&mut Edited<'a>, &mut dyn Database) -> Result<()>) -> Result<()> {
        let mut tables = self.tables.values_mut().rev();
        tables.try_for_each(|each| act(each, self.database).map_err(|error| error.in_table(&each.table.target.table)))
    }
}

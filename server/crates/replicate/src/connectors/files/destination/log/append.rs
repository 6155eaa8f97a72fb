//! What one transaction adds to one log.

use jobdeck_model::replication::RowCounts;

use super::{
    super::{
        drafts::{Drafts, describe},
        stored::{Stored, schema_after},
    },
    OWN_COLUMNS, Operation, own_columns,
};
use crate::{
    Error, Result,
    capture::{Action, Edit},
    connectors::files::{
        Folder,
        manifest::{Log, Part},
    },
    data::{Batch, Column, Row, Schema, calendar::UNIX_MICROS},
    stream::{Claim, ClaimUpdate, Target},
};

/// Where and when in the source a row is from. The time is in microseconds since 1970.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub position: u64,
    pub time: i64,
}

pub struct Append {
    pub drafts: Drafts,
    pub counts: RowCounts,
    stored: Stored,
    parts: Vec<Part>,
    log: Log,
    /// Where the log's table has each of the target's columns.
    written: Vec<usize>,
    /// The row of a truncate that is about some rows only: the values that those have, and else NULL.
    scope: Option<Batch>,
}

impl Append {
    pub fn new(folder: &mut Folder, target: &Target) -> Result<Self> {
        let stored = folder.stored(&target.table)?;
        if stored.manifest.log.is_none() && stored.has_rows() {
            let cure = "Choose another folder, or another name with `to`.";
            return Err(Error::new(format!("The folder holds its rows, and capture writes a log of changes. {cure}")));
        }
        stored.refuse_strangers()?;
        let is_own = |column: &&Column| OWN_COLUMNS.iter().any(|(name, _)| *name == column.name);
        if let Some(column) = target.schema.columns.iter().find(is_own) {
            let message = "A change log has a column of this name itself. Leave it out with `columns`.";
            return Err(Error::new(message).in_column(&column.name));
        }
        let mut log = stored.manifest.log.clone().unwrap_or_default();
        let (table, written) = schema_after(&log.table, stored.has_rows(), &target.schema);
        let columns = table.columns.iter().map(|column| Column { nullable: true, ..column.clone() });
        let schema = Schema { columns: own_columns().chain(columns).collect(), ..Schema::default() };
        log.table = table;

        // Whoever reads the log may remove its oldest parts.
        let mut parts =
            Vec::from_iter(stored.manifest.parts.iter().skip_while(|part| !stored.is_present(part)).cloned());
        if stored.manifest.log.is_none() {
            parts.clear();
        } else if schema != stored.manifest.schema {
            parts.iter_mut().for_each(|part| _ = part.shape.get_or_insert(log.shapes.len()));
            log.shapes.push(stored.manifest.schema.clone());
        }
        let scope = target.scope.as_ref().map(|scope| {
            let (mut cells, mut row) = (vec![None; written.len()], Batch::default());
            scope.cells().for_each(|(column, cell)| cells[column] = cell);
            row.begin_row(cells.len());
            cells.into_iter().for_each(|cell| row.push_cell(cell));
            row
        });
        let (drafts, counts) = (Drafts::new(&stored, schema), RowCounts::default());
        Ok(Self { drafts, counts, stored, parts, log, written, scope })
    }

    /// A log's first snapshot has nothing to undo.
    pub fn start_over(&mut self, folder: &Folder, stamp: Stamp) -> Result<()> {
        if self.log.sequence == 0 { Ok(()) } else { self.truncate(folder, stamp) }
    }

    pub fn snapshot(&mut self, folder: &Folder, stamp: Stamp, rows: &Batch) -> Result<()> {
        // Whoever has removed the earlier parts may have read them.
        if self.scope.is_none() && self.parts.iter().chain(&self.drafts.manifest.parts).all(|part| part.rows == 0) {
            self.start_over(folder, stamp)?;
        }
        self.counts.inserted += rows.len() as u64;
        rows.rows().try_for_each(|row| self.write(folder, Operation::Snapshot, stamp, Some(row), &[]))
    }

    pub fn edit(&mut self, folder: &Folder, Edit { sequence, time, action }: Edit<'_>) -> Result<()> {
        let stamp = Stamp { position: sequence, time };
        match action {
            Action::Insert(new) => {
                self.counts.inserted += 1;
                self.write(folder, Operation::Insert, stamp, Some(new), &[])
            }
            Action::Update { old, new, unchanged } => {
                self.counts.updated += 1;
                if old.is_some_and(|old| self.log.table.key.is_empty() || !self.key_of(old).eq(self.key_of(new))) {
                    self.write(folder, Operation::UpdateFrom, stamp, old, &[])?;
                }
                self.write(folder, Operation::Update, stamp, Some(new), unchanged)
            }
            Action::Delete(old) => {
                self.counts.deleted += 1;
                self.write(folder, Operation::Delete, stamp, Some(old), &[])
            }
            Action::Truncate => self.truncate(folder, stamp),
        }
    }

    /// Completes the drafts.
    pub fn finish(&mut self, folder: &Folder, claims: &[Claim]) -> Result<()> {
        if self.stored.manifest.claims != claims {
            return Err(ClaimUpdate::overtaken());
        }
        if self.written.is_empty() {
            self.drafts.manifest.schema = Schema::default();
            return Ok(());
        }
        // An empty part shows the columns.
        if self.stored.manifest.log.is_none() && self.drafts.manifest.parts.is_empty() {
            self.drafts.begin(folder)?;
        }
        self.drafts.manifest.log = Some(self.log.clone());
        self.drafts.close(folder)
    }

    pub fn commit(&self, folder: &Folder, claims: Vec<Claim>) -> Result<()> {
        self.stored.commit(folder, &self.parts, &self.drafts.manifest, claims)
    }

    fn truncate(&mut self, folder: &Folder, stamp: Stamp) -> Result<()> {
        let scope = self.scope.clone();
        if scope.is_none() {
            self.log.before_start = self.log.sequence;
        }
        self.write(folder, Operation::Truncate, stamp, scope.as_ref().map(|row| Row(row.bytes())), &[])
    }

    fn key_of<'a>(&self, row: Row<'a>) -> impl Iterator<Item = Option<&'a [u8]>> {
        row.cells().zip(&self.written).filter(|(_, at)| self.log.table.key.contains(at)).map(|(cell, _)| cell)
    }

    fn write(
        &mut self,
        folder: &Folder,
        operation: Operation,
        stamp: Stamp,
        row: Option<Row<'_>>,
        unchanged: &[u16],
    ) -> Result<()> {
        self.log.sequence += 1;
        let Log { table, sequence, .. } = &self.log;
        let name = |&position: &u16| &table.columns[self.written[usize::from(position)]].name;
        let names = (!unchanged.is_empty())
            .then(|| serde_json::to_vec(&Vec::from_iter(unchanged.iter().map(name))).expect("names are JSON"));
        let [sequence, position] = [*sequence, stamp.position].map(u64::to_be_bytes);
        let (word, time) = (<&str>::from(operation), (stamp.time - UNIX_MICROS).to_be_bytes());
        let mut cells = Vec::with_capacity(self.drafts.manifest.schema.columns.len());
        cells.extend([Some(&sequence[..]), Some(word.as_bytes()), Some(&position), Some(&time), names.as_deref()]);
        cells.resize(OWN_COLUMNS.len() + table.columns.len(), None);
        // Sources differ in what else they tell of an old row.
        let has_only_key = matches!(operation, Operation::Delete | Operation::UpdateFrom) && !table.key.is_empty();
        for (cell, at) in row.into_iter().flat_map(Row::cells).zip(&self.written) {
            cells[OWN_COLUMNS.len() + at] = cell.filter(|_| !has_only_key || table.key.contains(at));
        }
        self.drafts.push_as(folder, &cells, |_| describe(&cells[OWN_COLUMNS.len()..], table))
    }
}

//! Load Folder: every matching file into one table, once.

mod givers;
mod ledger;

use std::collections::VecDeque;

use jobdeck_model::replication::{Deletes, ExistingRows, Verbosity};

use self::{
    givers::Givers,
    ledger::{Action, Labels, Ledger, Step},
};
use super::{
    Context, Planned, Standing,
    feed::{Feed, Outlet, Prepared},
    shape::chosen,
};
use crate::{
    Error, Result,
    connectors::{
        Connection, Rows, Selection,
        files::{Entry, Folder, Piece},
    },
    data::{Batch, Column, Fingerprint, Schema, Type},
    stream::Change,
};

/// The column that says which file a row came from.
const FILE: &str = "_jobdeck_file";
/// Files share a commit up to this size.
const COMMIT_BYTES: u64 = 256 << 20;
/// Less, since the keys of files that share a commit are held in memory.
const KEYED_COMMIT_BYTES: u64 = 2 << 20;
const MOST_WARNINGS: usize = 5;

pub struct FolderFeed<'a> {
    table: &'a Planned,
    files: Vec<Entry>,
    is_idle: bool,
    /// For a pack's snapshot.
    resends: bool,
    /// None until the table's ledger has been seen.
    loading: Option<Loading>,
}

struct Loading {
    ledger: Ledger,
    steps: VecDeque<Step>,
    /// Ends the run once the steps are done.
    fault: Option<Error>,
    warning: Option<String>,
    whole: Schema,
    selection: Selection,
    /// Put before each label where others write to the table too.
    origin: String,
    /// The files of the commit that is under way.
    under_way: Vec<String>,
}

impl<'a> FolderFeed<'a> {
    pub fn new(table: &'a Planned, context: &Context<'_>, source: &mut dyn Connection) -> Result<Self> {
        let files = folder(source)?.matching(table.task.files.as_deref())?;
        let resends = context.packer.as_ref().is_some_and(|packer| packer.resends(table));
        let is_idle = files.is_empty() && context.work.settings.allow_empty && !context.work.options.reload && !resends;
        Ok(Self { table, files, is_idle, resends, loading: None })
    }

    fn begin(&self, context: &Context<'_>, folder: &mut Folder, standing: &mut Standing) -> Result<Loading> {
        let (task, settings) = (&self.table.task, &context.work.settings);
        if self.files.is_empty() && !self.resends {
            let wanted = task.files.as_ref().map_or("data file".into(), |pattern| format!("file like {pattern}"));
            let cure = "Check its path, and that it is mounted. If that is to be expected, set `allow_empty`.";
            return Err(Error::new(format!("The folder has no {wanted}. {cure}")));
        }
        let facts = (&task.columns, &settings.exclude_columns, &task.filter, &task.key, settings.shared);
        let meaning = self.table.meaning(&facts);
        let saved = Some(standing.claim.position.take()).filter(|_| standing.claim.meaning == meaning);
        standing.claim.meaning = meaning;
        let mut ledger: Ledger = match saved.and_then(|saved| serde_json::from_value(saved).ok()) {
            Some(ledger) if !standing.must_replace => ledger,
            _ if standing.must_replace || !standing.claim.has_written => Ledger::default(),
            _ if standing.may_delete() => {
                return Err(Error::new(
                    "Its rows were loaded with other columns, filter, key or mode. Change that back, or reload it from \
                     the files that are there now.",
                ));
            }
            _ => return Err(Error::new("It cannot start over, since it also holds others' rows. Empty it first.")),
        };

        let is_packed = context.packer.is_some();
        let labels = match settings.corrections {
            true => Labels::Corrected,
            false if is_packed => Labels::ByContent,
            false => Labels::Numbered,
        };
        let is_whole = self.resends || ledger.is_empty();
        let plan = match self.resends {
            true => ledger.plan_again(folder, &self.files, !task.key.is_empty()),
            false => ledger.plan(folder, &self.files, labels),
        };
        let mut pieces = plan.steps.iter().filter_map(piece_of).peekable();
        let has_news = pieces.peek().is_some();
        pieces.for_each(|piece| ledger.columns.add(piece));
        // Replacing the rows by those of only some files would lose the others.
        if let Some(fault) = plan.fault.as_ref().filter(|_| !has_news || standing.must_replace || is_packed) {
            return Err(fault.clone());
        }
        let (whole, warning) = (ledger.columns.schema(), summed_up(&plan.warnings));
        if whole.columns.is_empty() {
            return Err(Error::new(format!("No file has any columns yet. {}", warning.unwrap_or_default())));
        }
        let schema = chosen(self.table, settings, &whole)?;
        if schema.find(FILE).is_some() {
            return Err(
                Error::new("Load Folder adds a column of this name. Put it in `exclude_columns`.").in_column(FILE)
            );
        }
        let (relation, filter) = (self.table.relation.clone(), task.filter.clone());
        if let Some(packer) = &context.packer {
            let files = task.files.as_ref().map_or("files".into(), |pattern| format!("files like {pattern}"));
            packer.reads(self.table, format!("The folder's {}{files}", if is_whole { "" } else { "new " }), is_whole);
        }
        Ok(Loading {
            ledger,
            steps: plan.steps.into(),
            fault: plan.fault,
            warning,
            whole,
            selection: Selection { relation, schema, filter, range: None, limit: None },
            origin: if settings.shared { format!("{}/", standing.claim.source) } else { String::new() },
            under_way: Vec::new(),
        })
    }
}

impl Feed for FolderFeed<'_> {
    fn is_idle(&self) -> bool {
        self.is_idle
    }

    fn prepare(
        &mut self,
        context: &Context<'_>,
        source: &mut dyn Connection,
        standing: &mut Standing,
    ) -> Result<Prepared> {
        let loading = match self.loading.take() {
            Some(Loading { steps, fault: Some(fault), .. }) if steps.is_empty() => return Err(fault),
            Some(loading) => loading,
            None => self.begin(context, folder(source)?, standing)?,
        };
        let mut schema = self.loading.insert(loading).selection.schema.clone();
        schema.columns.push(Column::new(FILE, Type::Text(None)));
        let manner = if schema.key.is_empty() { "adds the rows of new files" } else { "merges the rows of new files" };
        Ok(Prepared { schema, deletes: Deletes::Ignore, is_incremental: true, manner: manner.into() })
    }

    fn send(&mut self, source: &mut dyn Connection, standing: &mut Standing, outlet: &mut Outlet<'_>) -> Result<bool> {
        let (folder, loading) = (folder(source)?, self.loading.as_mut().expect("`prepare` comes first"));
        let is_packed = outlet.context.packer.is_some();
        let steps = loading.next_commit(is_packed);
        let (truncates, is_keyed) =
            (standing.must_replace && standing.has_rows(), !loading.selection.schema.key.is_empty());
        let mut replaced = Batch::default();
        for label in loading.ledger.removals(&steps, is_packed, self.resends) {
            replaced.begin_row(1);
            replaced.push_cell(Some(format!("{}{label}", loading.origin).as_bytes()));
        }
        if truncates {
            outlet.send(Change::Truncate)?;
        } else if !replaced.is_empty() {
            outlet.send(Change::Delete { columns: vec![loading.selection.schema.columns.len()], values: replaced })?;
        }

        // Appending must not overwrite the rows that were there before Jobdeck came.
        let appends =
            outlet.context.work.settings.existing_rows == ExistingRows::Append && standing.claim.has_foreign_rows;
        let kind = if is_keyed && !truncates && !appends { Change::Upsert } else { Change::Insert };
        // No key may come twice, so the latest file goes first, and the others give only the keys that it lacks.
        let mut keys = (is_keyed && loading.under_way.len() > 1).then(Givers::default);
        let mut order: Vec<&Step> = steps.iter().collect();
        if is_keyed {
            order.reverse();
        }
        for (number, step) in order.into_iter().enumerate() {
            let Action::Load { piece, load, .. } = &step.action else { continue };
            let label = format!("{}{}", loading.origin, load.label);
            let read = |rows: &mut Rows<'_>| loading.read(folder, piece, &label, keys.as_mut().zip(Some(number)), rows);
            let count = outlet.send_all(kind, read).map_err(|error| error.in_file(&step.entry.path))?;
            outlet.context.log(Verbosity::Normal, self.table, &format!("{count} read from {}", step.entry.path));
        }

        let has_more = !loading.steps.is_empty() || loading.fault.is_some();
        loading.ledger.record(&steps, is_packed);
        if !has_more {
            loading.ledger.forget_all_but(&self.files);
        }
        standing.claim.position = serde_json::to_value(&loading.ledger).expect("a ledger is JSON");
        outlet.notes.warning.clone_from(&loading.warning);
        Ok(has_more)
    }

    fn sample(&mut self, source: &mut dyn Connection, limit: u64, rows: &mut Rows<'_>) -> Result<()> {
        let loading = self.loading.as_mut().expect("`prepare` comes first");
        loading.selection.limit = Some(limit);
        if let Some(piece) = loading.steps.iter().find_map(piece_of) {
            loading.read(folder(source)?, piece, &piece.entry.path, None, rows)?;
        }
        loading.fault.clone().map_or(Ok(()), Err)
    }

    fn locate(&self, error: Error) -> Error {
        match self.loading.as_ref().map_or(&[][..], |loading| &loading.under_way) {
            [] => error,
            [only] => error.in_file(only),
            [first, .., last] => error.in_file(format!("one of the files from {first} to {last}")),
        }
    }
}

impl Loading {
    fn next_commit(&mut self, takes_all: bool) -> Vec<Step> {
        let (most, mut bytes) =
            (if self.selection.schema.key.is_empty() { COMMIT_BYTES } else { KEYED_COMMIT_BYTES }, 0);
        let fits = |step: &&Step| {
            let size = piece_of(step).map_or(0, |piece| piece.entry.size);
            bytes += size;
            takes_all || size == 0 || bytes == size || bytes <= most
        };
        let count = self.steps.iter().take_while(fits).count();
        let steps: Vec<Step> = self.steps.drain(..count).collect();
        self.under_way = steps.iter().filter_map(piece_of).map(|piece| piece.entry.path.clone()).collect();
        steps
    }

    /// `keys` has the number of the file that gave each key so far, and this file's.
    fn read(
        &self,
        folder: &Folder,
        piece: &Piece,
        label: &str,
        mut keys: Option<(&mut Givers, usize)>,
        rows: &mut Rows<'_>,
    ) -> Result<()> {
        let schema = &self.selection.schema;
        let mut fingerprint = Fingerprint::of_key(schema, &schema.key);
        let mut add_label = |batch: Batch| {
            let mut cells = Vec::new();
            for row in batch.rows() {
                cells.clear();
                cells.extend(row.cells());
                if let Some((keys, number)) = &mut keys
                    && let Some(giver) = keys.insert(fingerprint.hash(&cells), *number)?
                {
                    if giver == *number {
                        let message = "Two rows have this key. Correct them, or choose another `key`.";
                        return Err(Error::new(message).at_row(row.describe(schema)));
                    }
                    continue;
                }
                rows.batch.begin_row(cells.len() + 1);
                cells.iter().chain([&Some(label.as_bytes())]).for_each(|&cell| rows.batch.push_cell(cell));
                rows.end_row()?;
            }
            Ok(())
        };
        let pieces = std::slice::from_ref(piece);
        Rows::collect(None, &mut add_label, |all| folder.read_pieces(pieces, &self.whole, &self.selection, all))
    }
}

fn folder(source: &mut dyn Connection) -> Result<&mut Folder> {
    source.as_folder().ok_or_else(|| Error::usage("Load Folder reads a folder or S3, and this source is a database."))
}

fn piece_of(step: &Step) -> Option<&Piece> {
    if let Action::Load { piece, .. } = &step.action { Some(piece) } else { None }
}

fn summed_up(warnings: &[String]) -> Option<String> {
    let (shown, others) = warnings.split_at(warnings.len().min(MOST_WARNINGS));
    let more = if others.is_empty() { String::new() } else { format!(" {} more files were left out.", others.len()) };
    (!shown.is_empty()).then(|| shown.join(" ") + &more)
}

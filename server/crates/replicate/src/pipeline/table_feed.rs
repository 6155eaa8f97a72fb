//! A table, view or query, read whole or by its check column.

use jobdeck_model::replication::{Deletes, ExistingRows, Mode, Verbosity};

use super::{
    Context, Planned, Shape, Standing,
    feed::{Feed, Outlet, Prepared},
    method::{self, Method},
    position::{Check, Route},
};
use crate::{
    Error, Result,
    connectors::{Connection, Rows, Selection},
    data::Type,
    stream::Change,
};

/// Starts the meaning of a capture's position.
const CAPTURE: &str = "capture";

pub struct TableFeed<'a> {
    table: &'a Planned,
    /// All the task's rows.
    pub selection: Selection,
    /// The check column's name. A table with no key cannot use one.
    checked_by: Option<String>,
    /// None also where the source cannot select by it, and so every row is read and merged.
    check: Option<Check>,
    deletes: Deletes,
    route: Option<Route>,
}

impl<'a> TableFeed<'a> {
    pub fn new(table: &'a Planned, context: &Context<'_>, source: &mut dyn Connection) -> Result<Self> {
        let Shape { mut selection, check } = Shape::of(table, &context.work.settings, source)?;
        if check.is_some() && selection.schema.key.is_empty() {
            context.log(
                Verbosity::Normal,
                table,
                "It has no key to merge by, so it is read whole. Set `key` to use the check column.",
            );
        }
        let column = check.filter(|_| !selection.schema.key.is_empty());
        let checked_by = column.as_ref().map(|column| column.name.clone());
        let check = column
            .and_then(|column| source.scale(&column).map(|scale| Check::new(column, scale, &table.task)))
            .transpose()?;
        if check.is_none() && table.task.start.is_some() {
            return Err(Error::new(
                "`start` needs a database as the source, a key and a check column. Use `filter` instead.",
            ));
        }
        selection.range = check.as_ref().map(Check::whole);
        Ok(Self { table, selection, checked_by, check, deletes: Deletes::Ignore, route: None })
    }

    /// Whether the table keeps the rows that other runs' parameters have selected.
    pub fn gathers(&self, context: &Context<'_>) -> bool {
        let can_add =
            !self.selection.schema.key.is_empty() || context.work.settings.existing_rows == ExistingRows::Append;
        self.table.has_params && self.table.task.deletes.is_none() && can_add
    }

    /// The table holds what other values selected, and mirroring deletes would remove that.
    fn check_replacement(&self, context: &Context<'_>) -> Result<()> {
        if self.table.task.deletes.is_none() {
            return Err(Error::new(
                "It holds rows that other parameter values or settings selected, and has no key to merge by. To keep \
                 them, set `key`, or `existing_rows` to append. To keep only each run's rows, set `deletes` to hard.",
            ));
        }
        let note = "Its parameter values or settings have changed. As `deletes` says, only what they select is kept.";
        context.log(Verbosity::Quiet, self.table, note);
        Ok(())
    }

    /// All that decides which rows a position stands for.
    pub fn meaning(&self, context: &Context<'_>, source: &str) -> String {
        let Selection { relation, schema, filter, .. } = &self.selection;
        let columns: Vec<_> = schema.columns.iter().map(|column| (&column.name, column.kind)).collect();
        let facts = (source, relation, columns, &schema.key, filter, &self.checked_by, &self.table.task.start);
        let digest = self.table.meaning(&facts);
        match context.work.settings.mode {
            Mode::Cdc => format!("{CAPTURE} {digest} {}", self.table.task.deletes.unwrap_or(Deletes::Hard)),
            _ => digest,
        }
    }

    /// Gives the rows of this commit and whether it is the last, and moves the claim's position past them.
    fn advance(
        &mut self,
        source: &mut dyn Connection,
        standing: &mut Standing,
        outlet: &mut Outlet<'_>,
    ) -> Result<(Selection, bool)> {
        let Some(check) = self.check.as_ref().filter(|_| !outlet.context.work.options.repair) else {
            return Ok((self.selection.clone(), true));
        };
        let route = match &mut self.route {
            Some(route) => route,
            none => {
                // Rows that were copied before a column came lack its values.
                let saved = Some(standing.claim.position.take()).filter(|_| outlet.landing.added().next().is_none());
                let saved = saved.and_then(|saved| serde_json::from_value(saved).ok()).unwrap_or_default();
                let route = check.route(source, &self.selection, saved)?;
                if route.was_rewound {
                    outlet.context.log(
                        Verbosity::Normal,
                        self.table,
                        "Its greatest check value has gone down, so every row is read again.",
                    );
                }
                outlet.notes.warning = route.outlier.as_ref().map(|row| {
                    format!(
                        "The {} of the {row} lies in the future. Such rows are read on every run.",
                        check.column.name
                    )
                });
                none.insert(route)
            }
        };
        // Replacing rows is one transaction, so that a failure leaves the old ones. So is a pack.
        let in_windows = !(standing.must_replace && standing.has_rows()) && outlet.context.packer.is_none();
        let (range, position, is_last) = check.next(route, source, &self.selection, in_windows)?;
        standing.claim.position = serde_json::to_value(position).expect("a position is JSON");
        Ok((Selection { range: Some(range), ..self.selection.clone() }, is_last))
    }
}

impl Feed for TableFeed<'_> {
    fn prepare(&mut self, context: &Context<'_>, _: &mut dyn Connection, standing: &mut Standing) -> Result<Prepared> {
        let replaces = (self.checked_by.is_none() || context.work.options.repair) && !self.gathers(context);
        let (chosen, collects) = (self.table.task.deletes, context.work.collects());
        self.deletes = method::deletes(chosen, replaces && !collects, &self.selection.schema, standing)?;
        method::require_key(&self.selection.schema, self.deletes, context.work)?;
        let meaning = self.meaning(context, &standing.claim.source);
        let removes_rows = self.deletes != Deletes::Ignore && standing.has_rows() && !standing.must_replace;
        if self.table.has_params && removes_rows && meaning != standing.claim.meaning {
            self.check_replacement(context)?;
        }
        // Repaired rows are ahead of a capture's position, and its changes must not reach them a second time.
        if context.work.options.repair && standing.claim.meaning.starts_with(CAPTURE) {
            standing.claim.position.take();
        }
        if meaning != standing.claim.meaning && !context.work.options.repair {
            if !standing.claim.position.take().is_null() {
                context.log(
                    Verbosity::Normal,
                    self.table,
                    "Its source, columns or filter have changed, so every row is read again.",
                );
            }
            standing.claim.meaning = meaning;
        }
        let manner = match (&self.checked_by, self.deletes) {
            _ if context.work.settings.mode == Mode::Cdc => "applies the captured changes, after one snapshot".into(),
            (Some(column), _) if !standing.must_replace => format!("merges new and changed rows by {column}"),
            (None, Deletes::Ignore) if self.selection.schema.key.is_empty() => "appends every row".into(),
            (None, Deletes::Ignore) if !standing.must_replace => "merges every row".into(),
            _ => "replaces the rows".into(),
        };
        Ok(Prepared {
            schema: self.selection.schema.clone(),
            deletes: self.deletes,
            is_incremental: self.checked_by.is_some() && !context.work.options.reload,
            manner,
        })
    }

    fn send(&mut self, source: &mut dyn Connection, standing: &mut Standing, outlet: &mut Outlet<'_>) -> Result<bool> {
        let (selection, is_last) = self.advance(source, standing, outlet)?;
        let (work, schema) = (outlet.context.work, &self.selection.schema);
        let (mirrors, mut reads_all) =
            (self.deletes != Deletes::Ignore && is_last, self.check.is_none() || work.options.repair);
        if let Some(packer) = &outlet.context.packer {
            reads_all |= self.route.as_ref().is_some_and(Route::starts_afresh);
            packer.reads(self.table, source.statement(&selection)?, reads_all);
        }
        let method = Method::choose(mirrors, reads_all, schema, &work.settings, standing);
        method.opening().map_or(Ok(()), |change| outlet.send(change))?;
        let mut remaining = outlet.send_all(method.kind, |rows| source.read(&selection, rows))?;
        let is_unmarked = remaining > 0 && self.route.as_ref().is_some_and(Route::found_no_mark);
        if let Some(check) =
            self.check.as_ref().filter(|check| is_unmarked && matches!(check.column.kind, Type::Text(_)))
        {
            let cure = "Choose a time or a rising integer as the check column.";
            let warning = format!("No {} is a time, so every row is read on every run. {cure}", check.column.name);
            outlet.notes.warning.get_or_insert(warning);
        }
        if method.retains {
            let keys = Selection { schema: schema.select(&schema.key), range: None, ..selection };
            remaining = outlet.send_all(Change::Keep, |rows| source.read(&keys, rows))?;
        }
        // What has been collected stays, whatever its host has left.
        let may_be_empty = work.settings.allow_empty || (work.collects() && !mirrors);
        standing.claim.has_written &= !method.empties(remaining, may_be_empty)?;
        Ok(!is_last)
    }

    fn sample(&mut self, source: &mut dyn Connection, limit: u64, rows: &mut Rows<'_>) -> Result<()> {
        source.read(&Selection { limit: Some(limit), ..self.selection.clone() }, rows)
    }
}

//! Compares a source with its destination, and repairs it.
//!
//! Keys are hashed into ranges, so neither side has to sort and collations do not matter. One reading of each side
//! sums up each range. Only if sums differ are both read again, which is also the recheck that a live source needs,
//! and the rows of those ranges compared on disk.

mod suspects;

use std::thread;

use jobdeck_model::replication::{Deletes, Mode};

use self::suspects::{Findings, Side, Suspects};
use crate::{
    Error, Result, TableResult,
    connectors::{Connection, Relation, Selection},
    data::{Batch, Fingerprint, Row},
    pipeline::{self, Context, Ends, Landing, Meter, Planned, Site, TableFeed},
    stream::DELETED_AT,
};

const RANGES: usize = 1 << 16;

/// In a table with no key, the whole row is the key.
#[derive(Clone, Copy)]
struct Hashes {
    key: u128,
    row: u128,
}

impl Hashes {
    fn range(self) -> usize {
        self.key as usize % RANGES
    }
}

pub fn verify(context: &Context<'_>, ends: &mut Ends, group: &[&Planned], results: &mut [TableResult]) -> Result<()> {
    if context.work.settings.mode == Mode::LoadFolder {
        return Err(Error::usage(
            "A Load Folder job keeps the rows of files that are gone, so there is nothing to compare it with.",
        ));
    }
    for (table, result) in group.iter().zip(&mut *results) {
        compare(context, ends, table, result).map_err(|error| error.in_table(&table.name))?;
    }
    if context.work.options.repair {
        // A repair is a run that reads every row, and applies the difference.
        let broken = group.iter().zip(results).filter(|(_, result)| result.error.is_some());
        let (tables, mut results): (Vec<&Planned>, Vec<&mut TableResult>) = broken.unzip();
        let mut repairs = vec![TableResult::default(); tables.len()];
        pipeline::replicate(context, ends, &tables, &mut repairs)?;
        for (result, repair) in results.iter_mut().zip(repairs) {
            result.summary = format!("{} Repaired: {}", result.error.take().unwrap_or_default(), repair.summary);
            result.counts = repair.counts;
        }
    }
    Ok(())
}

/// A difference is the result's error.
fn compare(context: &Context<'_>, ends: &mut Ends, table: &Planned, result: &mut TableResult) -> Result<()> {
    let feed = TableFeed::new(table, context, &mut *ends.source)?;
    let (gathers, selection) = (feed.gathers(context), feed.selection);
    let Some(existing) = ends.destination.inspect(&table.destination)? else {
        result.error = Some(format!("The destination has no table {}.", table.destination));
        result.differences = vec!["Every row is missing.".into()];
        return Ok(());
    };
    let is_soft = selection.schema.find(DELETED_AT).is_none() && existing.schema.find(DELETED_AT).is_some();
    // Nothing is written, so a collation cannot merge anything.
    let existing = crate::connectors::Existing { inexact_columns: Vec::new(), ..existing };
    let site = Site {
        destination: &*ends.destination,
        table: &table.destination,
        existing: Some(&existing),
        is_adopted: true,
    };
    let landing = Landing::plan(&selection.schema, &site, &context.work.settings, is_soft)?;
    if let Some(column) = landing.added().next() {
        result.error = Some(format!("The destination has no column {}.", column.name));
        result.differences = vec![format!("Every value of {} is missing.", column.name)];
        return Ok(());
    }

    let sides = Sides { context, selection: &selection, landing: &landing };
    let (mut meter, schema) = (Meter::new(table), &landing.target.schema);
    let (source, destination) = (&mut *ends.source, &mut *ends.destination);
    let sums = thread::scope(|scope| {
        let copy = scope.spawn(|| sides.sums(Side::Destination, destination, &mut drop));
        let original = sides.sums(Side::Source, source, &mut |rows| meter.count(context, rows));
        Ok::<_, Error>((original?, copy.join().expect("a reader does not panic")?))
    })?;
    (result.rows, result.counts.read) = (meter.read, meter.read);

    let mut findings = Findings::default();
    if sums.0 != sums.1 {
        let mut suspects = Suspects::new()?;
        for (side, connection) in [(Side::Source, &mut *ends.source), (Side::Destination, &mut *ends.destination)] {
            sides.each_row(side, connection, &mut |row, hashes| {
                if sums.0[hashes.range()] == sums.1[hashes.range()] { Ok(()) } else { suspects.add(side, row, hashes) }
            })?;
        }
        let claims = ends.destination.claims(&table.destination)?;
        let expects_more = table.task.deletes == Some(Deletes::Ignore)
            || gathers
            || claims.iter().any(|claim| claim.is_shared || claim.has_foreign_rows);
        findings = suspects.findings(schema, expects_more)?;
    }
    match findings.sentence() {
        None => result.summary = format!("{} rows are equal", meter.read),
        sentence => (result.error, result.differences) = (sentence, findings.examples),
    }
    Ok(())
}

struct Sides<'a> {
    context: &'a Context<'a>,
    selection: &'a Selection,
    landing: &'a Landing,
}

impl Sides<'_> {
    fn sums(&self, side: Side, connection: &mut dyn Connection, count: &mut dyn FnMut(usize)) -> Result<Vec<u128>> {
        let mut sums = vec![0_u128; RANGES];
        self.each_row(side, connection, &mut |_, hashes| {
            sums[hashes.range()] = sums[hashes.range()].wrapping_add(hashes.row);
            count(1);
            Ok(())
        })?;
        Ok(sums)
    }

    /// Both sides in the destination's types. Rows that are marked as deleted are not there.
    fn each_row(
        &self,
        side: Side,
        connection: &mut dyn Connection,
        visit: &mut dyn FnMut(Row<'_>, Hashes) -> Result<()>,
    ) -> Result<()> {
        let target = &self.landing.target;
        let copy = Selection {
            relation: Relation::Table(target.table.clone()),
            schema: target.schema.clone(),
            filter: None,
            range: None,
            limit: None,
        };
        let (schema, all) = (&target.schema, Vec::from_iter(0..target.schema.columns.len()));
        let mut of_key = Fingerprint::of_key(schema, if schema.key.is_empty() { &all } else { &schema.key });
        let mut of_row = Fingerprint::of_key(schema, &all);
        let mut take = |batch: Batch| {
            let batch = if side == Side::Source { self.landing.rows(batch, &mut 0)? } else { batch };
            let mut cells = Vec::new();
            batch.rows().try_for_each(|row| {
                cells.clear();
                cells.extend(row.cells());
                let is_live = target.soft_delete.is_none_or(|(column, _)| cells[column].is_none());
                if is_live { visit(row, Hashes { key: of_key.hash(&cells), row: of_row.hash(&cells) }) } else { Ok(()) }
            })
        };
        match connection.as_folder().filter(|_| side == Side::Destination) {
            Some(folder) => self.context.collect(&mut take, |rows| folder.read_table(&copy, rows)),
            None => self.context.read(connection, if side == Side::Source { self.selection } else { &copy }, &mut take),
        }
    }
}

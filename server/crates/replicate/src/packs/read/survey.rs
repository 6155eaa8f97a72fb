//! Looks at a host's table, to tell whether it is still the one whose rows have been collected.

use jobdeck_model::{
    replication::{Deletes, Mode, Verbosity},
    time::Timestamp,
};

use super::state::{Kept, State};
use crate::{
    Result, Work,
    connectors::{Connection, End, Mark, Range, Relation, Rows, Scale, Selection},
    data::{Batch, Column, Row, Type, Value},
    packs::origin::{Origin, Span, Witness},
    pipeline::{Context, Planned, Shape},
};

const SAMPLE_ROWS: usize = 16;
/// The most that are read to find the newest among them.
const MOST_ROWS: u64 = 4096;

pub fn is_needed(work: &Work, table: &Planned) -> bool {
    work.collects() && work.settings.mode != Mode::LoadFolder && table.task.deletes != Some(Deletes::Hard)
}

/// A table that has taken another's place is to be read whole. In a capture all are, since its log has gone too.
pub fn review(context: &Context<'_>, tables: &[Planned], source: &mut dyn Connection, state: &mut State) -> Result<()> {
    let (work, identity, mut is_other_database) = (context.work, source.identity()?, false);
    for table in tables.iter().filter(|table| is_needed(work, table)) {
        let kept = state.tables.entry(table.destination.to_string()).or_default();
        let now = origin(work, table, source, kept.origin.as_ref()).map_err(|error| error.in_table(&table.name))?;
        let is_successor = kept.origin.as_ref().is_some_and(|saved| saved.since != now.since);
        if is_successor {
            let text = "It is another table than before, as after a reinstall, so its rows are kept apart.";
            context.log(Verbosity::Quiet, table, text);
        }
        is_other_database |= is_successor || kept.claims.iter().any(|claim| claim.source != identity);
        if is_successor || kept.origin.is_none() {
            kept.forget_position();
        }
        kept.origin = Some(now);
    }
    if is_other_database && work.settings.mode == Mode::Cdc {
        state.tables.values_mut().for_each(Kept::forget_position);
    }
    Ok(())
}

/// Its `since` is that of `saved` if it is the same table.
pub fn origin(work: &Work, table: &Planned, source: &mut dyn Connection, saved: Option<&Origin>) -> Result<Origin> {
    // A filter's parameters may select other rows on each run.
    let selection = Selection { filter: None, ..Shape::of(table, &work.settings, source)?.selection };
    let now = witness(table, source, &selection)?;
    let Some(saved) = saved else { return Ok(Origin { since: Timestamp::now(), is_successor: false, witness: now }) };
    let span = saved.witness.span.as_ref().and_then(|span| Some((span, selection.schema.find(&span.column)?)));
    let known = span.map(|(span, at)| (&selection.schema.columns[at], span));
    let range = known.filter(|(column, _)| counts(column, source));
    let range = range
        .map(|(column, span)| range_of(column, Some(span.sampled_from.into()), Some(Mark::from(span.greatest) + 1)));
    let mut rows = |take: &mut dyn FnMut(&Batch)| {
        let mut pass = |batch: Batch| {
            take(&batch);
            Ok(())
        };
        Rows::collect(None, &mut pass, |rows| {
            source.read(&Selection { range: range.clone(), ..selection.clone() }, rows)
        })
    };
    Ok(if saved.witness.is_succeeded_by(&now, &selection.schema, &mut rows)? {
        Origin { since: Timestamp(Timestamp::now().0.max(saved.since.0 + 1)), is_successor: true, witness: now }
    } else if now.is_empty() {
        let mut origin = saved.clone();
        origin.witness.was_emptied = true;
        origin
    } else {
        Origin { witness: now, ..saved.clone() }
    })
}

fn witness(table: &Planned, source: &mut dyn Connection, selection: &Selection) -> Result<Witness> {
    let (schema, name) =
        (&selection.schema, if let Relation::Table(name) = &table.relation { Some(name) } else { None });
    let mut birth = source.birth(name)?;
    birth.made += &source.identity()?;
    let span = if name.is_none() && table.has_params { None } else { span(source, selection)? };
    let Some((at, mut span)) = span else {
        let first = Selection { limit: Some(SAMPLE_ROWS as u64), ..selection.clone() };
        let rows = Rows::gather(|rows| source.read(&first, rows))?;
        return Ok(Witness::new(birth, None, schema, &Vec::from_iter(rows.rows())));
    };
    // Keys may have gaps of any size.
    let mut reach = SAMPLE_ROWS as i64;
    let rows = loop {
        span.sampled_from = span.greatest.saturating_sub(reach - 1).max(span.least);
        let range = Some(range_of(&schema.columns[at], Some(span.sampled_from.into()), None));
        let rows =
            Rows::gather(|rows| source.read(&Selection { range, limit: Some(MOST_ROWS), ..selection.clone() }, rows))?;
        if rows.len() >= SAMPLE_ROWS || span.sampled_from == span.least || reach == i64::MAX {
            break rows;
        }
        reach = reach.saturating_mul(SAMPLE_ROWS as i64);
    };
    let number = |row: &Row<'_>| if let Some(Value::Int(number)) = row.values(schema).nth(at) { number } else { 0 };
    let mut rows = Vec::from_iter(rows.rows().filter(|row| number(row) <= span.greatest));
    rows.sort_by_key(number);
    Ok(Witness::new(birth, Some(span), schema, &rows[rows.len().saturating_sub(SAMPLE_ROWS)..]))
}

/// That of the key's first integer with several values, as against a store's own number, or else of its last.
fn span(source: &mut dyn Connection, selection: &Selection) -> Result<Option<(usize, Span)>> {
    let mut found = None;
    for &at in &selection.schema.key {
        let column = &selection.schema.columns[at];
        if !counts(column, source) {
            continue;
        }
        let all = Selection { range: Some(range_of(column, None, None)), ..selection.clone() };
        let Some((least, greatest)) = source.extreme(&all, End::Least)?.zip(source.extreme(&all, End::Greatest)?)
        else {
            return Ok(None);
        };
        let (least, greatest) = (least as i64, greatest as i64);
        found = Some((at, Span { column: column.name.clone(), least, sampled_from: least, greatest }));
        if least < greatest {
            break;
        }
    }
    Ok(found)
}

fn counts(column: &Column, source: &dyn Connection) -> bool {
    matches!(column.kind, Type::Int16 | Type::Int32 | Type::Int64) && source.scale(column) == Some(Scale::Integer)
}

fn range_of(column: &Column, from: Option<Mark>, before: Option<Mark>) -> Range {
    Range { column: column.clone(), from, before, with_unmarked: false }
}

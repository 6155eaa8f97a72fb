//! Finds the types that the values really have, since a column can hold anything.

use rusqlite::types::ValueRef;

use super::{failure, read, session::Session, types};
use crate::{
    Result,
    data::{Batch, Column, Dialect, Schema, Type},
};

/// Enough to learn a column's habits without slowing a run that has nothing to do. Reading names any later misfit.
const SAMPLE_ROWS: usize = 1000;
const ANYTHING: [Type; 3] = [Type::Int64, Type::Float64, Type::Text(None)];

/// Widens the declared types that the first rows contradict.
pub fn widen(session: &Session, from: &str, schema: &mut Schema) -> Result<()> {
    let typed: Vec<&mut Column> = schema.columns.iter_mut().filter(|column| is_typed(column)).collect();
    let candidates = typed.iter().map(|column| [&[column.kind][..], &relatives(column.kind), &ANYTHING].concat());
    let kinds = choose(session, &format!("{from} LIMIT {SAMPLE_ROWS}"), &typed, candidates.collect())?;
    for (column, kind) in typed.into_iter().zip(kinds) {
        column.kind = kind.unwrap_or(column.kind);
    }
    Ok(())
}

/// Gives a type to the columns that declare none, from all their values, or `empty` if they have none.
pub fn guess(session: &Session, from: &str, schema: &mut Schema, empty: Type) -> Result<()> {
    let untyped: Vec<&mut Column> = schema.columns.iter_mut().filter(|column| !is_typed(column)).collect();
    schema.is_guessed = !untyped.is_empty();
    let candidates = vec![[&ANYTHING[..], &[Type::Bytes(None)]].concat(); untyped.len()];
    let kinds = choose(session, from, &untyped, candidates)?;
    for (column, kind) in untyped.into_iter().zip(kinds) {
        column.kind = kind.unwrap_or(empty);
    }
    Ok(())
}

fn is_typed(column: &Column) -> bool {
    column.native_in(Dialect::Sqlite).and_then(types::kind).is_some()
}

fn relatives(kind: Type) -> Vec<Type> {
    match kind {
        Type::Decimal(_) => vec![Type::Decimal(None)],
        Type::Text(_) => vec![Type::Text(None)],
        Type::Bytes(_) => vec![Type::Bytes(None)],
        Type::Time(_) => vec![Type::Time(6)],
        Type::Date | Type::Timestamp(_) | Type::TimestampTz(_) => vec![Type::Timestamp(6), Type::TimestampTz(6)],
        _ => Vec::new(),
    }
}

/// For each column, the first of its candidates that takes all its values, or None if it has no values. A value that
/// none takes is left for reading to name.
fn choose(
    session: &Session,
    from: &str,
    columns: &[&mut Column],
    mut candidates: Vec<Vec<Type>>,
) -> Result<Vec<Option<Type>>> {
    let mut chosen = vec![None; columns.len()];
    if columns.is_empty() {
        return Ok(chosen);
    }
    let mut statement = session.prepare(&read::select(columns.iter().map(|column| &**column), from))?;
    let (mut rows, mut scratch, mut fitting) = (statement.raw_query(), Batch::default(), Vec::new());
    while let Some(row) = rows.next().map_err(failure)? {
        for (position, kinds) in candidates.iter_mut().enumerate() {
            let value = row.get_ref_unwrap(position);
            if value == ValueRef::Null {
                continue;
            }
            scratch.clear();
            fitting.clear();
            fitting.extend(kinds.iter().filter(|&&kind| read::push(&mut scratch, value, kind).is_some()));
            // Only a column that is declared to hold instants says that a time without an offset is in UTC.
            if fitting.contains(&Type::Timestamp(6)) && !matches!(columns[position].kind, Type::TimestampTz(_)) {
                fitting.retain(|&kind| kind != Type::TimestampTz(6));
            }
            if let Some(&first) = fitting.first() {
                chosen[position] = Some(first);
                kinds.clone_from(&fitting);
            }
        }
    }
    Ok(chosen)
}

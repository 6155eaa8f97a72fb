//! A selection as SQL.

use super::{Database, marks};
use crate::{
    Result,
    connectors::{End, Mark, Range, Relation, Rows, Scale, Selection},
    data::{Batch, Column, Schema},
};

/// All that follows FROM.
pub fn from(database: &mut dyn Database, selection: &Selection) -> Result<String> {
    let mut sql = match &selection.relation {
        Relation::Table(table) => database.rows_of(table)?,
        // Here and below, the line break ends a comment at the end of the user's text.
        Relation::Query(query) => format!("({query}\n) AS q"),
    };
    let filter = selection.filter.iter().map(|filter| format!("({filter}\n)"));
    let conditions: Vec<_> = filter.chain(selection.range.iter().filter_map(|range| within(database, range))).collect();
    if !conditions.is_empty() {
        sql += &format!(" WHERE {}", conditions.join(" AND "));
    }
    Ok(sql + &selection.limit.map(|limit| format!(" LIMIT {limit}")).unwrap_or_default())
}

/// None if every row is within the range.
fn within(database: &dyn Database, range: &Range) -> Option<String> {
    let (marked, Column { kind, .. }) = database.marked(&range.column);
    let compare = |operator: &str, mark: Mark| database.compare(&range.column, operator, mark);
    let earliest = (marks::scale(kind) == Some(Scale::Time)).then_some(marks::EARLIEST_TIME);
    let from = range.from.or(earliest.filter(|_| !range.with_unmarked));
    let bounds: Vec<_> =
        from.map(|from| compare(">=", from)).into_iter().chain(range.before.map(|end| compare("<", end))).collect();
    match (bounds.is_empty(), range.with_unmarked) {
        (true, true) => None,
        (true, false) => Some(format!("{marked} IS NOT NULL")),
        (false, false) => Some(bounds.join(" AND ")),
        (false, true) => {
            let too_early = earliest.map(|earliest| format!(" OR {}", compare("<", earliest))).unwrap_or_default();
            Some(format!("({} OR {marked} IS NULL{too_early})", bounds.join(" AND ")))
        }
    }
}

pub fn extreme(database: &mut dyn Database, selection: &Selection, end: End) -> Result<Option<Mark>> {
    let Some((marked, column)) = selection.range.as_ref().map(|range| database.marked(&range.column)) else {
        return Ok(None);
    };
    let schema =
        Schema { columns: vec![Column { name: "mark".into(), nullable: true, ..column }], ..Schema::default() };
    let function = if end == End::Least { "MIN" } else { "MAX" };
    let from = format!("(SELECT {function}({marked}) AS mark FROM {}) AS extreme", from(database, selection)?);
    Ok(first(database, &schema, &from)?.rows().find_map(|row| marks::of(row.values(&schema).next()?)))
}

/// The rows of a query that has one at most.
pub fn first(database: &mut dyn Database, schema: &Schema, from: &str) -> Result<Batch> {
    Rows::gather(|rows| database.read(schema, from, rows))
}

//! A pack's rows for people: a page of them as text, or all of them in another format.

mod convert;
mod xml;

use std::ops::ControlFlow;

use jobdeck_model::{
    host::api::{PackRow, PackTable},
    replication::ColumnInfo,
};

pub use self::convert::{Format, convert};
use super::content::{Decoder, Extent, Table};
use crate::{
    Result,
    browse::shortened,
    capture::Action,
    data::{Batch, Column, Row, Value},
    sql::marks,
    stream::Change,
};

/// One row of a pack. The words for its change are those of a change log, and `upsert` and `keep`.
struct Line<'a> {
    change: &'static str,
    /// One for each of the table's columns. Those that do not count for the change are NULL.
    values: &'a [Value<'a>],
    unchanged: &'a [u16],
}

/// Stops the lines, with or without an error.
type Flow = ControlFlow<Result<()>>;

pub fn tables(pack: &Decoder) -> Vec<PackTable> {
    let info = |column: &Column| ColumnInfo {
        name: column.name.clone(),
        r#type: column.type_name(),
        nullable: column.nullable,
        is_ordered: marks::scale(column.kind).is_some(),
    };
    let table = |table: &Table| PackTable {
        name: table.task.clone(),
        query: table.query.clone(),
        columns: table.schema.columns.iter().map(info).collect(),
        rows: table.rows,
    };
    pack.contents.tables.iter().map(table).collect()
}

/// Some rows of the table at this position, and whether more follow.
pub fn page(pack: &Decoder, table: usize, offset: u64, limit: usize) -> Result<(Vec<PackRow>, bool)> {
    let (mut rows, mut passed, mut has_more) = (Vec::new(), 0, false);
    each_line(pack, table, &mut |Line { change, values, unchanged }| {
        if passed < offset {
            passed += 1;
        } else if rows.len() < limit {
            let mut values = Vec::from_iter(values.iter().map(|value| value.text().map(shortened)));
            unchanged.iter().for_each(|&column| values[usize::from(column)] = Some("(unchanged)".into()));
            rows.push(PackRow { change: change.into(), values });
        } else {
            has_more = true;
            return Flow::Break(Ok(()));
        }
        Flow::Continue(())
    })?;
    Ok((rows, has_more))
}

fn each_line(pack: &Decoder, position: usize, visit: &mut dyn FnMut(Line<'_>) -> Flow) -> Result<()> {
    let Table { schema, extent, .. } = &pack.contents.tables[position];
    let all = Vec::from_iter(0..schema.columns.len());
    let mut line = |change, row: Option<Row<'_>>, columns: &[usize], unchanged: &[u16]| {
        let mut values = vec![Value::Null; all.len()];
        for (cell, &at) in row.into_iter().flat_map(Row::cells).zip(columns) {
            values[at] = Value::decode(cell, schema.columns[at].kind);
        }
        visit(Line { change, values: &values, unchanged })
    };
    let failed = |error| Flow::Break(Err(error));
    let flow = if *extent == Extent::Edits {
        pack.edits(|table, _| table == position).try_for_each(|edits| {
            edits.map_or_else(failed, |(_, edits)| {
                edits.iter().try_for_each(|edit| match edit.action {
                    Action::Insert(new) => line("insert", Some(new), &all, &[]),
                    Action::Update { old, new, unchanged } => {
                        let cells = |row| schema.key.iter().map(move |&part| Row::cells(row).nth(part));
                        if old.is_some_and(|old| schema.key.is_empty() || !cells(old).eq(cells(new))) {
                            line("update_from", old, &all, &[])?;
                        }
                        line("update", Some(new), &all, unchanged)
                    }
                    Action::Delete(old) => line("delete", Some(old), &all, &[]),
                    Action::Truncate => line("truncate", None, &all, &[]),
                })
            })
        })
    } else {
        let mut lines = |change, rows: Batch, columns: &[usize]| {
            rows.rows().try_for_each(|row| line(change, Some(row), columns, &[]))
        };
        pack.changes(position).try_for_each(|change| match change {
            Ok(Change::Insert(rows)) => lines("insert", rows, &all),
            Ok(Change::Upsert(rows)) => lines("upsert", rows, &all),
            Ok(Change::Delete { columns, values }) => lines("delete", values, &columns),
            Ok(Change::Keep(keys)) => lines("keep", keys, &schema.key),
            Ok(_) => Flow::Continue(()),
            Err(error) => failed(error),
        })
    };
    flow.break_value().unwrap_or(Ok(()))
}

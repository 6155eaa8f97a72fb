//! Which of a source's columns a task takes, its key, and its check column.

use jobdeck_model::replication::Replication;

use super::{Planned, plan::patterns};
use crate::{
    Error, Result,
    connectors::{Connection, Selection},
    data::{Column, Schema},
    sql::marks,
};

pub struct Shape {
    /// All the task's rows.
    pub selection: Selection,
    /// It need not be among the selected columns.
    pub check: Option<Column>,
}

impl Shape {
    pub fn of(table: &Planned, settings: &Replication, source: &mut dyn Connection) -> Result<Self> {
        let whole = source.describe(&table.relation)?;
        let is_ordered = |column: &&Column| marks::order(column, &*source).is_some();
        let check = match &table.task.check_column {
            Some(name) => {
                let column = &whole.columns[whole.position(name)?];
                let fault = || {
                    format!("A check column is a time or an integer, and this one has the type {}.", column.type_name())
                };
                Some(Some(column).filter(is_ordered).ok_or_else(|| Error::new(fault()).in_column(name))?)
            }
            None => {
                let columns: Vec<_> = whole.columns.iter().map(|it| (it.name.as_str(), is_ordered(&it))).collect();
                settings.default_check_column(&columns).map(|position| &whole.columns[position])
            }
        };
        let schema = chosen(table, settings, &whole)?;
        let selection = Selection {
            relation: table.relation.clone(),
            schema,
            filter: table.task.filter.clone(),
            range: None,
            limit: None,
        };
        Ok(Self { selection, check: check.cloned() })
    }
}

/// The task's columns, with its key.
pub fn chosen(table: &Planned, settings: &Replication, whole: &Schema) -> Result<Schema> {
    let positions: Vec<usize> = if table.task.columns.is_empty() {
        let (excluded, source) =
            (patterns(&settings.exclude_columns)?, table.task.table.as_ref().unwrap_or(&table.name));
        let is_excluded = |name: &str| excluded.is_match(name) || excluded.is_match(format!("{source}.{name}"));
        (0..whole.columns.len()).filter(|&position| !is_excluded(&whole.columns[position].name)).collect()
    } else {
        table.task.columns.iter().map(|name| whole.position(name)).collect::<Result<_>>()?
    };
    if positions.is_empty() {
        return Err(Error::new("No column is left to replicate. Check `exclude_columns`."));
    }
    let mut schema = whole.select(&positions);
    if !table.task.key.is_empty() {
        let part = |name: &String| {
            let left_out =
                || Error::new("It is part of the key, so it must be among the task's `columns`.").in_column(name);
            whole
                .position(name)
                .and_then(|position| positions.iter().position(|&each| each == position).ok_or_else(left_out))
        };
        schema.key = table.task.key.iter().map(part).collect::<Result<_>>()?;
    }
    Ok(schema)
}

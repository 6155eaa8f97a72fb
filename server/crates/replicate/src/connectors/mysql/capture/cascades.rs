//! What a foreign key's action does to a child is not in the binlog. Only its cause is, in the parent or further up.

use super::statement::tokens::{self, Tokens};
use crate::{
    connectors::mysql::{
        catalog::{self, NO_SUCH_TABLE},
        session::{Outcome, Session},
    },
    data::TableName,
};

/// A kind of change that can alter another table without a trace.
#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    /// With its schema.
    pub table: TableName,
    /// An update of the column at this position, or else a delete.
    pub updated: Option<usize>,
}

#[derive(Clone, PartialEq)]
enum Change {
    Delete,
    Update(String),
    Any,
}

struct ForeignKey {
    parent: TableName,
    /// Pairs of the child's column and the parent's.
    columns: Vec<(String, String)>,
    deletes: bool,
    nulls_on_delete: bool,
    follows_update: bool,
}

/// `table` has its schema.
pub fn causes(session: &mut Session, table: &TableName) -> Outcome<Vec<Cause>> {
    let (mut changes, mut next) = (vec![(table.clone(), Change::Any)], 0);
    while let Some((child, change)) = changes.get(next).cloned() {
        for key in foreign_keys(session, &child)? {
            for cause in key.causes_of(&change).into_iter().map(|cause| (key.parent.clone(), cause)) {
                if !changes.contains(&cause) {
                    changes.push(cause);
                }
            }
        }
        next += 1;
    }
    let mut causes = Vec::new();
    for (table, change) in changes.into_iter().skip(1) {
        let Change::Update(name) = change else {
            causes.push(Cause { table, updated: None });
            continue;
        };
        let columns = if_there(catalog::columns(session, &table))?;
        let at = columns.iter().position(|each| each.column.name.to_lowercase() == name);
        causes.extend(at.map(|at| Cause { table, updated: Some(at) }));
    }
    Ok(causes)
}

/// MariaDB's catalog hides foreign keys from a user who may only read, and the table's definition does not.
fn foreign_keys(session: &mut Session, table: &TableName) -> Outcome<Vec<ForeignKey>> {
    let tokens = tokens::split(&if_there(catalog::definitions(session, table))?);
    let parts = Tokens(&tokens).list().unwrap_or_default().into_iter();
    Ok(parts.filter_map(|part| ForeignKey::parse(part, table.schema.as_deref()?)).collect())
}

/// A parent can be dropped while foreign keys go unchecked.
fn if_there<T: Default>(outcome: Outcome<T>) -> Outcome<T> {
    outcome.or_else(|fault| if fault.code == NO_SUCH_TABLE { Ok(T::default()) } else { Err(fault) })
}

impl ForeignKey {
    fn parse(definition: Tokens<'_>, database: &str) -> Option<Self> {
        let names = |list: Vec<Tokens<'_>>| -> Vec<String> {
            list.into_iter().filter_map(|mut part| Some(part.name()?.to_lowercase())).collect()
        };
        let mut rest = definition.after("FOREIGN KEY")?;
        let own = names(rest.list()?);
        rest.eat("REFERENCES");
        Some(Self {
            parent: rest.table(database)?,
            columns: own.into_iter().zip(names(rest.list()?)).collect(),
            deletes: rest.has("ON DELETE CASCADE"),
            nulls_on_delete: rest.has("ON DELETE SET NULL"),
            follows_update: rest.has("ON UPDATE CASCADE") || rest.has("ON UPDATE SET NULL"),
        })
    }

    /// The parent's changes that can make this one in the child.
    fn causes_of(&self, change: &Change) -> Vec<Change> {
        let is_delete = matches!(change, Change::Delete | Change::Any);
        let is_update = match change {
            Change::Update(name) => self.columns.iter().any(|(own, _)| own == name),
            _ => *change == Change::Any,
        };
        let by_delete = (is_delete && self.deletes) || (is_update && self.nulls_on_delete);
        let by_update = self.columns.iter().filter(|_| is_update && self.follows_update);
        by_update.map(|(_, its)| Change::Update(its.clone())).chain(by_delete.then_some(Change::Delete)).collect()
    }
}

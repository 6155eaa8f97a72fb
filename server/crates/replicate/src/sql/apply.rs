//! The one path by which a table's rows reach a SQL database.
//!
//! An empty table is loaded directly. Otherwise rows go to a temporary table, and only the difference is applied, so
//! that the table's views, indexes, grants and unchanged rows are left alone.

use std::iter::{self, Peekable};

use jobdeck_model::replication::RowCounts;

use super::{Database, Loadable, claims, marks, select};
use crate::{
    Error, Result,
    data::{Batch, Schema, Type, Value},
    stream::{Change, Changes, Scope, Target},
};

pub fn apply(database: &mut dyn Database, targets: &[Target], changes: &mut Changes<'_>) -> Result<Vec<RowCounts>> {
    let (mut created, is_ddl_undone) = (Vec::new(), database.has_transactional_ddl());
    let outcome = transact(database, targets, &mut changes.peekable(), &mut created);
    if outcome.is_err() {
        // If this fails too, the connection is gone, and the transaction with it.
        database.execute("ROLLBACK").ok();
        for table in created.iter().filter(|_| !is_ddl_undone) {
            database.execute(&format!("DROP TABLE {table}")).ok();
        }
    }
    outcome
}

fn transact(
    database: &mut dyn Database,
    targets: &[Target],
    changes: &mut Peekable<&mut Changes<'_>>,
    created: &mut Vec<String>,
) -> Result<Vec<RowCounts>> {
    targets.iter().try_for_each(|target| claims::prepare(database, &target.table))?;
    if database.has_transactional_ddl() {
        database.begin()?;
    }
    for target in targets {
        match &target.alterations {
            None => database
                .create(&target.table, &target.schema)
                .map(|()| created.push(database.quote_table(&target.table))),
            Some(alterations) => {
                alterations.iter().try_for_each(|alteration| database.alter(&target.table, alteration))
            }
        }
        .map_err(|error| error.in_table(&target.table))?;
    }
    if !database.has_transactional_ddl() {
        database.begin()?;
    }

    let mut tables: Vec<Table<'_>> =
        (0..).zip(targets).map(|(number, target)| Table::new(database, number, target)).collect();
    let updates = loop {
        match changes.next().transpose()? {
            Some(Change::Table(position)) => {
                tables[position].write(database, changes).map_err(|error| error.in_table(&targets[position].table))?;
            }
            Some(Change::Commit(updates)) => break updates,
            _ => return Err(Error::passing("The source's rows ended early, so nothing was changed.")),
        }
    };
    // Children go before their parents.
    for table in tables.iter_mut().rev() {
        table.finish(database).map_err(|error| error.in_table(&table.target.table))?;
    }
    targets.iter().zip(&updates).try_for_each(|(target, update)| claims::write(database, &target.table, update))?;
    database.execute("COMMIT")?;
    Ok(tables.into_iter().map(|table| table.counts).collect())
}

pub struct Table<'a> {
    pub target: &'a Target,
    /// Quoted.
    pub name: String,
    pub number: usize,
    pub counts: RowCounts,
    temporaries: Vec<String>,
    /// The temporary table with the keys of the rows that stay, while the others have yet to be removed.
    survivors: Option<String>,
}

impl<'a> Table<'a> {
    pub fn new(database: &dyn Database, number: usize, target: &'a Target) -> Self {
        let name = database.quote_table(&target.table);
        Self { target, name, number, counts: RowCounts::default(), temporaries: Vec::new(), survivors: None }
    }

    fn write(&mut self, database: &mut dyn Database, changes: &mut Peekable<&mut Changes<'_>>) -> Result<()> {
        let Target { schema, has_rows, alterations, .. } = self.target;
        let mut next_is = |wanted: fn(&Change) -> bool| changes.next_if(|change| change.as_ref().is_ok_and(wanted));
        let truncates = next_is(|change| matches!(change, Change::Truncate)).is_some() && *has_rows;
        let retains = next_is(|change| matches!(change, Change::Retain)).is_some();
        while let Some(Ok(Change::Delete { columns, values })) =
            next_is(|change| matches!(change, Change::Delete { .. }))
        {
            let by = Schema { key: Vec::new(), ..schema.select(&columns) };
            let stage = self.stage(database, &by, &mut iter::once(Ok(values)))?;
            let is_listed = self.is_listed(database, &stage, &columns);
            self.remove(database, &is_listed)?;
        }
        if truncates && schema.key.is_empty() {
            self.remove(database, "1 = 1")?;
        }

        let upserts = *has_rows && matches!(changes.peek(), Some(Ok(Change::Upsert(_))));
        let mut rows = batches(changes, |change| matches!(change, Change::Insert(_) | Change::Upsert(_)));
        let stage = if upserts || (truncates && !schema.key.is_empty()) {
            Some(self.stage(database, schema, &mut rows)?)
        } else {
            let table = Loadable { name: &self.name, schema, is_new: alterations.is_none() };
            let inserted = &mut self.counts.inserted;
            database.load(
                &table,
                &mut rows.by_ref().inspect(|batch| *inserted += batch.as_ref().map_or(0, Batch::len) as u64),
            )?;
            if table.is_new {
                database.finish(&table)?;
            }
            None
        };
        drop(rows);

        self.survivors = stage.clone().filter(|_| truncates);
        if retains {
            let mut keys = batches(changes, |change| matches!(change, Change::Keep(_)));
            self.survivors = Some(self.stage(database, &schema.select(&schema.key), &mut keys)?);
        }
        // Removing first frees unique values for the rows that come, but a parent must wait for its children.
        if self.survivors.is_some() && database.references_to(&self.target.table)?.is_empty() {
            self.remove_others(database)?;
        }
        stage.map_or(Ok(()), |stage| self.merge(database, &stage))
    }

    pub fn finish(&mut self, database: &mut dyn Database) -> Result<()> {
        self.remove_others(database)?;
        self.temporaries.drain(..).try_for_each(|temporary| database.drop_temporary(&temporary))
    }

    fn stage(
        &mut self,
        database: &mut dyn Database,
        schema: &Schema,
        rows: &mut dyn Iterator<Item = Result<Batch>>,
    ) -> Result<String> {
        let name =
            database.create_temporary(&format!("_jobdeck_stage_{}_{}", self.number, self.temporaries.len()), schema)?;
        self.temporaries.push(name.clone());
        let table = Loadable { name: &name, schema, is_new: true };
        database.load(&table, rows)?;
        database.finish(&table).map(|()| name)
    }

    fn merge(&mut self, database: &mut dyn Database, stage: &str) -> Result<()> {
        let Schema { columns, key, .. } = &self.target.schema;
        let names: Vec<String> = columns.iter().map(|column| database.quote(&column.name)).collect();
        let others: Vec<usize> = (0..columns.len()).filter(|position| !key.contains(position)).collect();
        let same_key = self.same(database, key, ["s", "t"]);
        if !others.is_empty() {
            let differs =
                |&at: &usize| database.differs(&columns[at], &format!("t.{}", names[at]), &format!("s.{}", names[at]));
            let condition =
                format!("{same_key} AND {}", balanced(&others.iter().map(differs).collect::<Vec<_>>(), "OR"));
            let held = key.iter().filter(|&&at| database.may_update_itself(&columns[at]));
            let assigned: Vec<String> = others.iter().chain(held).map(|&at| names[at].clone()).collect();
            self.counts.updated += self.update(database, stage, &assigned, &condition)?;
        }
        self.insert_missing(database, stage)
    }

    /// Gives these quoted columns of the table `t` the values of the stage `s`, where the condition holds.
    pub fn update(&self, database: &mut dyn Database, stage: &str, columns: &[String], condition: &str) -> Result<u64> {
        let assignments: Vec<_> = columns.iter().map(|column| (column.clone(), format!("s.{column}"))).collect();
        self.assign(database, stage, &assignments, condition)
    }

    pub fn assign(
        &self,
        database: &mut dyn Database,
        stage: &str,
        values: &[(String, String)],
        condition: &str,
    ) -> Result<u64> {
        if values.is_empty() {
            return Ok(0);
        }
        let (update, strictly) =
            (database.update_from(&self.name, stage, values, condition), database.on_conflict(&self.name)?);
        database.execute(&format!("UPDATE{strictly} {update}"))
    }

    /// What follows FROM to select the stage's rows whose keys the table lacks.
    pub fn missing(&self, database: &dyn Database, stage: &str) -> String {
        let same_key = self.same(database, &self.target.schema.key, ["s", "t"]);
        format!("{stage} AS s WHERE NOT EXISTS (SELECT 1 FROM {} AS t WHERE {same_key})", self.name)
    }

    pub fn insert_missing(&mut self, database: &mut dyn Database, stage: &str) -> Result<()> {
        let names: Vec<String> = self.target.schema.columns.iter().map(|column| database.quote(&column.name)).collect();
        let (table, list, modifier) = (&self.name, names.join(", "), database.insert_modifier());
        let (missing, strictly) = (self.missing(database, stage), database.on_conflict(table)?);
        self.counts.inserted += database
            .execute(&format!("INSERT{strictly} INTO {table} ({list}) {modifier} SELECT {list} FROM {missing}"))?;
        if database.may_drop_rows(table)?
            && let Some(row) =
                select::first(database, &self.target.schema, &format!("{missing} LIMIT 1"))?.rows().next()
        {
            return Err(super::row_dropped().at_row(row.describe(&self.target.schema)));
        }
        Ok(())
    }

    fn remove_others(&mut self, database: &mut dyn Database) -> Result<()> {
        let Some(survivors) = self.survivors.take() else { return Ok(()) };
        let survives = self.is_listed(database, &survivors, &self.target.schema.key);
        self.remove(database, &format!("NOT {survives}"))
    }

    pub fn remove(&mut self, database: &mut dyn Database, condition: &str) -> Result<()> {
        let condition = &self.within_scope(database, condition);
        let statement = match self.target.soft_delete {
            Some((position, at)) => {
                let column = database.quote(&self.target.schema.columns[position].name);
                let at = marks::literal(at.into(), Type::Timestamp(6));
                let held =
                    self.target.schema.columns[..position].iter().filter(|each| database.may_update_itself(each));
                let held: String = held.map(|each| format!(", {0} = {0}", database.quote(&each.name))).collect();
                format!("UPDATE {} SET {column} = {at}{held} WHERE {column} IS NULL AND {condition}", self.name)
            }
            None => {
                self.refuse_orphans(database, condition)?;
                format!("DELETE FROM {} WHERE {condition}", self.name)
            }
        };
        self.counts.deleted += database.execute(&statement)?;
        Ok(())
    }

    pub fn within_scope(&self, database: &dyn Database, condition: &str) -> String {
        let equal = self.target.scope.iter().flat_map(Scope::cells).map(|(position, cell)| {
            let column = &self.target.schema.columns[position];
            let literal = match Value::decode(cell, column.kind) {
                Value::Int(number) => number.to_string(),
                value => database.literal(&value.text().unwrap_or_default()),
            };
            format!("{}.{} = {literal} AND ", self.name, database.quote(&column.name))
        });
        equal.collect::<String>() + condition
    }

    /// A foreign key may cascade, and would then take rows with it that no source has deleted.
    pub fn refuse_orphans(&mut self, database: &mut dyn Database, condition: &str) -> Result<()> {
        for reference in database.references_to(&self.target.table)? {
            let (mut going, mut children) = (condition.to_owned(), database.quote_table(&reference.child));
            if reference.child == self.target.table {
                // A table with no key is replaced whole.
                if self.target.schema.key.is_empty() {
                    continue;
                }
                going = self.listed_again(database, condition)?;
                children = format!("(SELECT * FROM {} WHERE NOT ({condition}))", self.name);
            }
            let joined = reference.columns.iter().map(|(child, parent)| {
                format!("_jobdeck_child.{} = {}.{}", database.quote(child), self.name, database.quote(parent))
            });
            let joined = joined.collect::<Vec<_>>().join(" AND ");
            let from = format!(
                "{} WHERE {going} AND EXISTS (SELECT 1 FROM {children} AS _jobdeck_child WHERE {joined}) LIMIT 1",
                self.name
            );
            if let Some(row) = select::first(database, &self.target.schema, &from)?.rows().next() {
                let cure = "Replicate them in the same run, or delete them first.";
                let message = format!(
                    "This row is gone from the source, but rows of {} still refer to it. {cure}",
                    reference.child
                );
                return Err(Error::new(message).at_row(row.describe(&self.target.schema)));
            }
        }
        Ok(())
    }

    /// The same condition by another temporary table, since MySQL lets a statement name each only once.
    fn listed_again(&mut self, database: &mut dyn Database, condition: &str) -> Result<String> {
        let schema = &self.target.schema;
        let stage = self.stage(database, &schema.select(&schema.key), &mut iter::empty())?;
        let key = schema.key_names().iter().map(|name| database.quote(name)).collect::<Vec<_>>().join(", ");
        database.execute(&format!("INSERT INTO {stage} SELECT DISTINCT {key} FROM {} WHERE {condition}", self.name))?;
        Ok(self.is_listed(database, &stage, &schema.key))
    }

    /// A condition on the table's rows. MariaDB's DELETE takes no alias, so the one here must not hide the table.
    pub fn is_listed(&self, database: &dyn Database, stage: &str, columns: &[usize]) -> String {
        let same = self.same(database, columns, ["_jobdeck_list", &self.name]);
        format!("EXISTS (SELECT 1 FROM {stage} AS _jobdeck_list WHERE {same})")
    }

    /// The two rows agree in these columns.
    pub fn same(&self, database: &dyn Database, columns: &[usize], [one, other]: [&str; 2]) -> String {
        let names = columns.iter().map(|&position| database.quote(&self.target.schema.columns[position].name));
        names.map(|name| format!("{one}.{name} = {other}.{name}")).collect::<Vec<_>>().join(" AND ")
    }
}

/// The batches of the next changes, for as long as they are of the wanted kind. An error is passed on.
fn batches<'a>(
    changes: &'a mut Peekable<&mut Changes<'_>>,
    wanted: fn(&Change) -> bool,
) -> impl Iterator<Item = Result<Batch>> + 'a {
    iter::from_fn(move || {
        changes.next_if(|change| change.as_ref().map_or(true, wanted))?.map(Change::into_rows).transpose()
    })
}

/// A balanced tree, since databases limit the depth of an expression.
pub fn balanced(conditions: &[String], operator: &str) -> String {
    match conditions.split_at(conditions.len() / 2) {
        ([], one) => format!("({})", one.concat()),
        (left, right) => format!("({} {operator} {})", balanced(left, operator), balanced(right, operator)),
    }
}

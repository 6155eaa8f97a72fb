//! From a job's tasks to the tables of one run, and where each goes.

use std::collections::HashMap;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use jobdeck_model::{
    job::Task,
    replication::{ALL_TABLES, DEFAULT_SCHEMA, Mode, Replication, find_table},
};
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

use crate::{
    Error, Result, Work,
    connectors::{Connection, Listed, Naming, Relation},
    data::TableName,
    sql::OWN_PREFIX,
};

#[derive(Clone, Debug)]
pub struct Planned {
    /// Among the run's tables.
    pub position: usize,
    pub name: String,
    /// With the values of the run's parameters in its query and filter.
    pub task: Task,
    /// There are such values, so another run may select other rows.
    pub has_params: bool,
    /// In Load Folder, the table that the files fill.
    pub relation: Relation,
    pub destination: TableName,
    /// Estimates.
    pub rows: Option<u64>,
    pub bytes: Option<u64>,
}

impl Planned {
    /// For a table whose rows are read elsewhere.
    pub fn bare(name: &str, destination: TableName) -> Self {
        let (name, task, relation) = (name.into(), Task::default(), Relation::Query(String::new()));
        Self { position: 0, name, task, has_params: false, relation, destination, rows: None, bytes: None }
    }
}

impl Planned {
    /// A digest of these facts, and of which host gets which rows.
    pub fn meaning(&self, facts: &impl Serialize) -> String {
        let mut json = serde_json::to_vec(facts).expect("these are JSON");
        if !self.task.host_filter.is_empty() {
            serde_json::to_writer(&mut json, &self.task.host_filter).expect("a filter is JSON");
        }
        format!("{:032x}", xxh3_128(&json))
    }
}

pub fn plan(work: &Work, source: &mut dyn Connection, naming: Naming) -> Result<Vec<Planned>> {
    let settings = &work.settings;
    let loads_folder = settings.mode == Mode::LoadFolder;
    let listed = if loads_folder { Vec::new() } else { source.tables()? };
    let own = work.tasks.iter().map(|task| (task.clone(), true));
    let tasks = own.chain(work.elsewhere.iter().map(|task| (task.clone(), false))).collect();
    let tasks = if loads_folder { tasks } else { expanded(tasks, settings, &listed)? };

    let mut tables: Vec<Planned> = Vec::new();
    let mut writers = HashMap::new();
    for (typed, is_own) in tasks {
        let name = typed.own_name().unwrap_or_default().to_owned();
        let is_wanted = is_own && is_chosen(&work.options.tasks, &name);
        let bind = || work.params.bind_task(&typed, source.dialect()).map_err(|error| error.in_table(&name));
        let task = if is_wanted { bind()? } else { typed.clone() };
        let has_params = task != typed;
        let located = match &task.table {
            Some(table) if loads_folder => Ok(Relation::Table(named(table, naming))),
            _ => relation(&task, &listed),
        }
        .and_then(|relation| {
            Ok((destination(&task, &relation, settings, naming).map_err(|error| error.in_table(&name))?, relation))
        });
        // The other tasks matter only for where they write. A step before them may yet create their tables.
        let (destination, relation) = if is_wanted || located.is_ok() { located? } else { continue };
        add_writer(&mut writers, &name, &destination, naming)?;
        let entry = listed.iter().find(|each| matches!(&relation, Relation::Table(table) if *table == each.table));
        let (rows, bytes) = entry.map_or((None, None), |entry| (entry.rows, entry.bytes));
        let planned = Planned { position: tables.len(), name, task, has_params, relation, destination, rows, bytes };
        tables.extend(is_wanted.then_some(planned));
    }
    match &work.options.tasks[..] {
        _ if !tables.is_empty() => Ok(tables),
        [] if loads_folder => Err(Error::usage("Name the table that the files go to.")),
        [] => Err(Error::new("The source has no table to replicate. Check its address, and `exclude_tables`.")),
        chosen => Err(Error::new(format!("There is no task or table named {}.", chosen.join(" or ")))),
    }
}

/// `writers` has the task that writes to each table so far.
pub fn add_writer(writers: &mut HashMap<String, String>, task: &str, table: &TableName, naming: Naming) -> Result<()> {
    let Some(other) = writers.insert(naming.folded(&table.to_string()), task.into()) else { return Ok(()) };
    let cure = "Give one of them another name with `to`.";
    Err(Error::new(format!("{other} and {task} would both be written to {table}. {cure}")))
}

pub fn is_chosen(chosen: &[String], name: &str) -> bool {
    chosen.is_empty() || chosen.iter().any(|each| each == ALL_TABLES || each.to_lowercase() == name.to_lowercase())
}

/// The tasks, with `*` replaced by one like it for each table that has none. Each says whether it is this step's own.
fn expanded(mut tasks: Vec<(Task, bool)>, settings: &Replication, listed: &[Listed]) -> Result<Vec<(Task, bool)>> {
    let is_all = |(task, _): &(Task, bool)| task.is_all_tables();
    if tasks.is_empty() || (settings.mode == Mode::SyncAll && !tasks.iter().any(is_all)) {
        tasks.push((Task { table: Some(ALL_TABLES.into()), ..Task::default() }, true));
    }
    let Some(position) = tasks.iter().position(is_all) else { return Ok(tasks) };
    let ((template, is_own), excluded) = (tasks.remove(position), patterns(&settings.exclude_tables)?);
    let taken: Vec<_> = tasks.iter().filter_map(|(task, _)| relation(task, listed).ok()).collect();
    let found = listed.iter().filter(|each| !each.is_view).map(|each| &each.table).filter(|&table| {
        let qualified = format!("{}.{}", table.schema.as_deref().unwrap_or(DEFAULT_SCHEMA), table.name);
        !excluded.is_match(&table.name)
            && !excluded.is_match(qualified)
            && !taken.contains(&Relation::Table(table.clone()))
    });
    tasks.splice(
        position..position,
        found.map(|table| (Task { name: String::new(), table: Some(table.to_string()), ..template.clone() }, is_own)),
    );
    Ok(tasks)
}

/// What a task reads.
pub fn relation(task: &Task, listed: &[Listed]) -> Result<Relation> {
    if let Some(query) = &task.query {
        return Ok(Relation::Query(query.trim().trim_end_matches(';').into()));
    }
    let typed = task.table.as_deref().ok_or_else(|| Error::usage("A task needs a `table` or a `query`."))?;
    let names: Vec<String> = listed.iter().map(|each| each.table.to_string()).collect();
    let position = find_table(typed, names.iter().map(String::as_str)).map_err(Error::new)?;
    Ok(Relation::Table(listed[position].table.clone()))
}

pub fn destination(task: &Task, relation: &Relation, settings: &Replication, naming: Naming) -> Result<TableName> {
    let own_name = task.to.as_deref().map(|to| named(to, naming));
    let TableName { schema, name } = match (own_name.clone(), relation) {
        (Some(table), _) => table,
        (None, Relation::Table(table)) => table.clone(),
        (None, Relation::Query(_)) => return Err(Error::usage("A query needs `to`, the table that its rows go to.")),
    };
    let (schema, name) = match (schema, naming.has_schemas) {
        (schema, true) => (own_name.and_then(|table| table.schema).or(settings.schema.clone()).or(schema), name),
        _ if settings.schema.is_some() => {
            return Err(Error::usage("The destination has no schemas. Use `prefix` instead of `schema`."));
        }
        (Some(schema), false) => (None, format!("{schema}_{name}")),
        (None, false) => (None, name),
    };
    let table = TableName {
        schema: schema.filter(|schema| schema != DEFAULT_SCHEMA),
        name: format!("{}{name}", settings.prefix),
    };
    let fault = table.schema.iter().chain([&table.name]).find_map(|part| (naming.check)(part).err());
    match fault.or_else(|| {
        table.name.starts_with(OWN_PREFIX).then(|| format!("Names that start with {OWN_PREFIX} are Jobdeck's own."))
    }) {
        Some(fault) => {
            Err(Error::new(format!("It cannot be called {table} in the destination. {fault} Choose a name with `to`.")))
        }
        None => Ok(table),
    }
}

fn named(text: &str, naming: Naming) -> TableName {
    match text.split_once('.').filter(|_| naming.has_schemas) {
        Some((schema, name)) => TableName { schema: Some(schema.into()), name: name.into() },
        None => TableName::plain(text),
    }
}

/// They match in any letter case.
pub fn patterns(texts: &[String]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    let built = texts
        .iter()
        .try_for_each(|text| GlobBuilder::new(text).case_insensitive(true).build().map(|glob| _ = set.add(glob)));
    built.and_then(|()| set.build()).map_err(|fault| Error::usage(format!("This is not a pattern: {fault}")))
}

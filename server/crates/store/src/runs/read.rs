//! Reads a range of runs table by table, from the leaves up, so that each part finds its children ready.

use std::{collections::BTreeMap, ops::RangeInclusive};

use jobdeck_model::run::{ActionTaken, Attempt, Delivery, Run, RunId, TaskResult};

use crate::{
    Result,
    database::{Columns, Transaction, Value, params},
    jobs::{Versions, actor},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Without task results and actions.
    Listed,
    Whole,
}

type Children<Parent, T> = BTreeMap<Parent, Vec<T>>;

pub fn read(
    transaction: &mut Transaction<'_>,
    versions: &mut Versions,
    ids: RangeInclusive<RunId>,
    depth: Depth,
) -> Result<Vec<Run>> {
    let range = params![*ids.start(), *ids.end()];
    let (tasks, mut actions) = match depth {
        Depth::Listed => Default::default(),
        Depth::Whole => (task_results(transaction, range)?, actions(transaction, range)?),
    };
    let attempts = attempts(transaction, range, tasks)?;
    let mut deliveries = deliveries(transaction, range, attempts)?;

    let mut jobs = BTreeMap::new();
    let sql = "SELECT DISTINCT job_id, job_version FROM runs WHERE id BETWEEN ?1 AND ?2";
    for (id, version) in transaction.all(sql, range, |columns| Ok((columns.next()?, columns.next()?)))? {
        jobs.insert((id, version), versions.get(transaction, id, version)?);
    }
    let sql = "SELECT id, uuid, job_id, job_version, priority, params, user_name, via, queued_at, planned_at,
                      relaunch_of, request_key, options, locale, request_file, request, fired, missed, parent,
                      waits_for, progress
               FROM runs WHERE id BETWEEN ?1 AND ?2 ORDER BY id";
    transaction.all(sql, range, |columns| {
        let id = columns.next()?;
        Ok(Run {
            id,
            uuid: columns.next()?,
            job: jobs[&(columns.next()?, columns.next()?)].clone(),
            priority: columns.next()?,
            params: columns.json()?,
            actor: actor(columns)?,
            queued_at: columns.next()?,
            planned_at: columns.next()?,
            relaunch_of: columns.next()?,
            request_key: columns.next()?,
            options: columns.json()?,
            locale: columns.next()?,
            request_file: columns.next()?,
            request: columns.next()?,
            fired: columns.next()?,
            missed: columns.next()?,
            parent: columns.json()?,
            waits_for: columns.next()?,
            progress: columns.json()?,
            deliveries: deliveries.remove(&id).unwrap_or_default(),
            actions: actions.remove(&id).unwrap_or_default(),
        })
    })
}

fn grouped<Parent: Ord, T>(
    transaction: &mut Transaction<'_>,
    sql: &'static str,
    range: &[Value<'_>],
    mut read: impl FnMut(&mut Columns<'_>) -> Result<(Parent, T)>,
) -> Result<Children<Parent, T>> {
    let mut children = Children::new();
    transaction.each(sql, range, |columns| {
        read(columns).map(|(parent, child)| children.entry(parent).or_insert_with(|| Vec::with_capacity(1)).push(child))
    })?;
    Ok(children)
}

fn deliveries(
    transaction: &mut Transaction<'_>,
    range: &[Value<'_>],
    mut attempts: Children<(RunId, String), Attempt>,
) -> Result<Children<RunId, Delivery>> {
    let sql =
        "SELECT run_id, host, status, reason, finished_at, due_at, release_at, turn, is_overdue, retries, remaining
               FROM deliveries WHERE run_id BETWEEN ?1 AND ?2 ORDER BY run_id, host";
    grouped(transaction, sql, range, |columns| {
        let key = (columns.next()?, columns.next()?);
        let delivery = Delivery {
            attempts: attempts.remove(&key).unwrap_or_default(),
            host: key.1,
            status: columns.next()?,
            reason: columns.next()?,
            finished_at: columns.next()?,
            due_at: columns.next()?,
            release_at: columns.next()?,
            turn: columns.next()?,
            is_overdue: columns.next()?,
            retries: columns.next()?,
            remaining: columns.json()?,
            ..Delivery::scheduled("", Default::default())
        };
        Ok((key.0, delivery))
    })
}

fn attempts(
    transaction: &mut Transaction<'_>,
    range: &[Value<'_>],
    mut tasks: Children<(RunId, String, u32), TaskResult>,
) -> Result<Children<(RunId, String), Attempt>> {
    let sql = "SELECT run_id, host, number, boot, waited_for, started_at, finished_at, task, pid, exit_code, cpu_ms,
                      peak_memory_bytes, row_count, rows_per_second, status, reason, lag_ms, retained_bytes
               FROM attempts WHERE run_id BETWEEN ?1 AND ?2 ORDER BY run_id, host, number";
    grouped(transaction, sql, range, |columns| {
        let key = (columns.next()?, columns.next()?, columns.next()?);
        let attempt = Attempt {
            number: key.2,
            boot: columns.next()?,
            waited_for: columns.next()?,
            started_at: columns.next()?,
            finished_at: columns.next()?,
            task: columns.next()?,
            pid: columns.next()?,
            exit_code: columns.next()?,
            cpu_ms: columns.next()?,
            peak_memory_bytes: columns.next()?,
            rows: columns.next()?,
            rows_per_second: columns.next()?,
            status: columns.next()?,
            reason: columns.next()?,
            lag_ms: columns.next()?,
            retained_bytes: columns.next()?,
            tasks: tasks.remove(&key).unwrap_or_default(),
        };
        Ok(((key.0, key.1), attempt))
    })
}

fn task_results(
    transaction: &mut Transaction<'_>,
    range: &[Value<'_>],
) -> Result<Children<(RunId, String, u32), TaskResult>> {
    let sql = "SELECT run_id, host, attempt, name, status, reason, started_at, finished_at, pid, exit_code, cpu_ms,
                      peak_memory_bytes, log_offset, row_count, expected_rows, rows_per_second, counts, summary,
                      differences, lag_ms, retained_bytes, needs_person
               FROM task_results WHERE run_id BETWEEN ?1 AND ?2 ORDER BY run_id, host, attempt, position";
    grouped(transaction, sql, range, |columns| {
        let key = (columns.next()?, columns.next()?, columns.next()?);
        let task = TaskResult {
            packs: None,
            name: columns.next()?,
            status: columns.next()?,
            reason: columns.next()?,
            started_at: columns.next()?,
            finished_at: columns.next()?,
            pid: columns.next()?,
            exit_code: columns.next()?,
            cpu_ms: columns.next()?,
            peak_memory_bytes: columns.next()?,
            log_offset: columns.next()?,
            rows: columns.next()?,
            expected_rows: columns.next()?,
            rows_per_second: columns.next()?,
            counts: columns.json()?,
            summary: columns.next()?,
            differences: columns.json()?,
            lag_ms: columns.next()?,
            retained_bytes: columns.next()?,
            needs_person: columns.next()?,
        };
        Ok((key, task))
    })
}

fn actions(transaction: &mut Transaction<'_>, range: &[Value<'_>]) -> Result<Children<RunId, ActionTaken>> {
    let sql = "SELECT run_id, action, user_name, via, taken_at, reason FROM actions
               WHERE run_id BETWEEN ?1 AND ?2 ORDER BY run_id, position";
    grouped(transaction, sql, range, |columns| {
        let (run, action, actor) = (columns.next()?, columns.next()?, actor(columns)?);
        Ok((run, ActionTaken { action, actor, at: columns.next()?, reason: columns.next()? }))
    })
}

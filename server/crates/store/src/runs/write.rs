//! Writes only the parts of a run that differ from before.

use jobdeck_model::{
    change::RunChange,
    run::{Attempt, Delivery, Run, RunId},
};

use crate::{
    Error, Result,
    database::{Json, Transaction, params},
};

pub fn write(transaction: &mut Transaction<'_>, RunChange { before, after: run }: &RunChange) -> Result<()> {
    if before.is_none() {
        insert_run(transaction, run)?;
    }
    for (_, was, delivery) in differing(before.as_ref().map(|run| &run.deliveries), &run.deliveries) {
        write_delivery(transaction, run.id, was, delivery)?;
        for (_, was, attempt) in differing(was.map(|delivery| &delivery.attempts), &delivery.attempts) {
            write_attempt(transaction, run.id, &delivery.host, was, attempt)?;
        }
    }
    for (position, _, taken) in differing(before.as_ref().map(|run| &run.actions), &run.actions) {
        transaction.execute(
            "INSERT INTO actions VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            params![run.id, position, taken.action, taken.actor.user, taken.actor.via, taken.at, taken.reason],
        )?;
    }
    Ok(())
}

/// The items that are new or changed, each with its position and what stood there before.
fn differing<'a, T: PartialEq>(
    before: Option<&'a Vec<T>>,
    after: &'a [T],
) -> impl Iterator<Item = (usize, Option<&'a T>, &'a T)> {
    let paired = after.iter().enumerate().map(move |(at, item)| (at, before.and_then(|items| items.get(at)), item));
    paired.filter(|(_, was, item)| *was != Some(item))
}

fn insert_run(transaction: &mut Transaction<'_>, run: &Run) -> Result<u64> {
    transaction.execute(
        "INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)",
        params![
            run.id,
            run.uuid,
            run.job.id,
            run.job.version,
            run.priority,
            Json(&run.params),
            run.actor.user,
            run.actor.via,
            run.queued_at,
            run.planned_at,
            run.relaunch_of,
            run.request_key,
            Json(&run.options),
        ],
    )
}

fn write_delivery(transaction: &mut Transaction<'_>, run: RunId, was: Option<&Delivery>, now: &Delivery) -> Result<()> {
    let (attempts, status_before, attempts_before) =
        (now.attempts.len(), was.map(|was| was.status), was.map(|was| was.attempts.len()));
    let values =
        params![run, now.host, now.status, now.reason, attempts, now.finished_at, status_before, attempts_before];
    let written = match was {
        None => transaction.execute("INSERT INTO deliveries VALUES (?1, ?2, ?3, ?4, ?5, ?6)", &values[..6])?,
        // The condition keeps a decision made on stale memory from starting anything twice.
        Some(_) => transaction.execute(
            "UPDATE deliveries SET status = ?3, reason = ?4, attempts = ?5, finished_at = ?6
             WHERE run_id = ?1 AND host = ?2 AND status = ?7 AND attempts = ?8",
            values,
        )?,
    };
    if written == 1 { Ok(()) } else { Err(Error::Conflict(run)) }
}

fn write_attempt(
    transaction: &mut Transaction<'_>,
    run: RunId,
    host: &str,
    was: Option<&Attempt>,
    now: &Attempt,
) -> Result<()> {
    transaction.execute(
        "INSERT INTO attempts VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)
         ON CONFLICT (run_id, host, number) DO UPDATE
         SET finished_at = ?7, task = ?8, pid = ?9, exit_code = ?10, cpu_ms = ?11, peak_memory_bytes = ?12,
             row_count = ?13, rows_per_second = ?14",
        params![
            run,
            host,
            now.number,
            now.boot,
            now.waited_for,
            now.started_at,
            now.finished_at,
            now.task,
            now.pid,
            now.exit_code,
            now.cpu_ms,
            now.peak_memory_bytes,
            now.rows,
            now.rows_per_second,
        ],
    )?;
    for (position, _, task) in differing(was.map(|attempt| &attempt.tasks), &now.tasks) {
        transaction.execute(
            "INSERT INTO task_results
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20)
             ON CONFLICT (run_id, host, attempt, position) DO UPDATE
             SET name = ?5, status = ?6, reason = ?7, started_at = ?8, finished_at = ?9, pid = ?10, exit_code = ?11,
                 cpu_ms = ?12, peak_memory_bytes = ?13, log_offset = ?14, row_count = ?15, expected_rows = ?16,
                 rows_per_second = ?17, counts = ?18, summary = ?19, differences = ?20",
            params![
                run,
                host,
                now.number,
                position,
                task.name,
                task.status,
                task.reason,
                task.started_at,
                task.finished_at,
                task.pid,
                task.exit_code,
                task.cpu_ms,
                task.peak_memory_bytes,
                task.log_offset,
                task.rows,
                task.expected_rows,
                task.rows_per_second,
                task.counts.map(Json),
                task.summary,
                (!task.differences.is_empty()).then_some(Json(&task.differences)),
            ],
        )?;
    }
    Ok(())
}

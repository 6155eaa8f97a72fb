//! Each task of a run's latest attempt, reached or not.

use jobdeck_model::{
    replication::ALL_TABLES,
    run::{RunDetail, TaskResult},
    status::Status,
    time::Timestamp,
};
use leptos::prelude::*;

use super::{
    facts::{NONE, elapsed},
    latest_attempt,
};
use crate::{clock, format, ui::status_label};

/// A column's title, and how to read it from a result.
type Figure = (&'static str, fn(&TaskResult) -> Option<String>);

const OF_PROCESSES: [Figure; 4] = [
    ("PID", |task| task.pid.map(|pid| pid.to_string())),
    ("CPU", |task| task.cpu_ms.map(format::duration)),
    ("Memory", |task| task.peak_memory_bytes.map(format::bytes)),
    ("Exit", |task| task.exit_code.map(|code| code.to_string())),
];
const OF_ROWS: [Figure; 4] = [
    ("Read", |task| task.counts.map(|counts| counts.read).or(task.rows).map(format::count)),
    ("Inserted", |task| task.counts.map(|counts| format::count(counts.inserted))),
    ("Updated", |task| task.counts.map(|counts| format::count(counts.updated))),
    ("Deleted", |task| task.counts.map(|counts| format::count(counts.deleted))),
];

pub fn results(run: &RunDetail) -> &[TaskResult] {
    latest_attempt(run).map_or(&[], |attempt| &attempt.tasks)
}

pub fn tasks(run: &RunDetail, now: Signal<Timestamp>) -> AnyView {
    let (results, replicates) = (results(run), run.row.r#type.replicates());
    let figures = if replicates { OF_ROWS } else { OF_PROCESSES };
    let line = |(position, name): (usize, &String)| {
        let result = results.get(position);
        let name = if replicates && name == ALL_TABLES { "All tables" } else { name }.to_owned();
        let (start, end) = result.map(|task| (task.started_at, task.finished_at)).unwrap_or_default();
        let figure = |(_, read): Figure| {
            view! { <td class="number">{result.and_then(read).unwrap_or_else(|| NONE.into())}</td> }
        };
        view! {
            <tr>
                <th scope="row" title=name.clone()>{name.clone()}</th>
                <td title=result.and_then(|task| task.reason.as_deref()).map(format::message)>
                    {result.map_or_else(|| "Not started".into_any(), |task| status_label(task.status))}
                </td>
                <td class="number" title=start.map(|at| format!("Started {}", clock::exact(at)))>
                    {move || elapsed(start, end, now)}
                </td>
                {figures.map(figure)}
            </tr>
            {result.and_then(|task| note(task, replicates))}
        }
    };
    view! {
        <table class="table tasks" aria-label="Tasks">
            <thead>
                <tr>
                    <th scope="col">"Task"</th>
                    <th scope="col">"Status"</th>
                    <th scope="col" class="number">"Duration"</th>
                    {figures.map(|(title, _)| view! { <th scope="col" class="number">{title}</th> })}
                </tr>
            </thead>
            <tbody>{run.task_names.iter().enumerate().map(line).collect_view()}</tbody>
        </table>
    }
    .into_any()
}

/// The line under a task: its progress, or what it did and what went wrong.
fn note(task: &TaskResult, replicates: bool) -> Option<AnyView> {
    let pace = task.rows_per_second.map(|pace| format!("{} rows/s", format::count(pace.into())));
    let progress = task.rows.zip(task.expected_rows).filter(|_| task.status == Status::Running).map(|(read, all)| {
        view! {
            <progress aria-label=format!("Progress of {}", task.name) value=read max=all.max(read).max(1) />
            <span>{format!("of about {}", format::counted(all, "row"))}</span>
        }
    });
    let reason = task.reason.as_deref().map(format::message).filter(|_| replicates && task.status != Status::Skipped);
    let is_in_columns = |summary: &String| task.counts.is_some_and(|counts| *summary == counts.to_string());
    let summary = task.summary.clone().filter(|summary| !summary.is_empty() && !is_in_columns(summary));
    let is_live = progress.is_some() || pace.is_some();
    (is_live || summary.is_some() || reason.is_some()).then(|| {
        view! {
            <tr class="note">
                <td colspan="7">
                    {is_live.then(|| view! { <p class="progress">{progress}<span class="pace">{pace}</span></p> })}
                    {summary.map(|text| view! { <p>{text}</p> })}
                    {reason.map(|text| view! { <p data-status=task.status.to_string()>{text}</p> })}
                </td>
            </tr>
        }
        .into_any()
    })
}

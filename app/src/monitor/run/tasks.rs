//! Each task of a run's latest attempt, reached or not.

use jobdeck_model::{
    run::{RunDetail, TaskResult},
    time::Timestamp,
};
use leptos::prelude::*;

use super::{NONE, elapsed};
use crate::{clock, format, ui::status_label};

pub fn tasks(run: &RunDetail, now: Signal<Timestamp>) -> AnyView {
    let leading = run.deliveries.iter().find(|delivery| delivery.host == run.row.host);
    let results = leading.and_then(|delivery| delivery.attempts.last()).map_or(&[][..], |attempt| &attempt.tasks);
    let line = |(position, name): (usize, &String)| {
        let result = results.get(position);
        let (start, end) = result.map(|task| (task.started_at, task.finished_at)).unwrap_or_default();
        let figure = |read: fn(&TaskResult) -> Option<String>| {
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
                {figure(|task| task.pid.map(|pid| pid.to_string()))}
                {figure(|task| task.cpu_ms.map(format::duration))}
                {figure(|task| task.peak_memory_bytes.map(format::bytes))}
                {figure(|task| task.exit_code.map(|code| code.to_string()))}
            </tr>
        }
    };
    let figures = ["Duration", "PID", "CPU", "Memory", "Exit"];
    view! {
        <table class="table tasks" aria-label="Tasks">
            <thead>
                <tr>
                    <th scope="col">"Task"</th>
                    <th scope="col">"Status"</th>
                    {figures.map(|title| view! { <th scope="col" class="number">{title}</th> })}
                </tr>
            </thead>
            <tbody>{run.task_names.iter().enumerate().map(line).collect_view()}</tbody>
        </table>
    }
    .into_any()
}

//! A run's cells, where its status decides what they say.

use jobdeck_model::{
    list::{Row, RunRow},
    status::Status,
    time::Timestamp,
};
use leptos::prelude::*;

use crate::{
    clock, format,
    grid::{GridRow, noted, plain_cell},
};

impl GridRow for RunRow {
    const NOUN: &str = "run";

    fn is_in_error(&self) -> bool {
        self.error_count > 0
    }

    fn show(&self, column: usize, now: Timestamp) -> AnyView {
        let working_since = self.started_at.filter(|_| self.status.is_working());
        let by_status = match Self::COLUMNS[column].key {
            "job" => self.group_position.as_ref().zip(self.group).map(|(position, group)| {
                let note = format!("{}, member {position} of run {group}", self.job);
                view! {
                    <span class="member" title=note>
                        <span>{self.job.clone()}</span>" "<small>{position.clone()}</small>
                    </span>
                }
                .into_any()
            }),
            "due_at" => due(self, now),
            "started_at" if self.overdue => Some(noted("Overdue".into(), self.due_at.map(clock::exact), "overdue")),
            "started_at" if self.status != Status::Queued => due(self, now),
            "rows_per_second" => self.rows_per_second.map(|pace| noted(format::count(pace.into()), None, "pace")),
            "duration_ms" => working_since.map(|start| noted(format::stopwatch(start, now), None, "stopwatch")),
            "reason" => {
                let task = || self.task.as_ref().map(|task| format!("Task: {task}"));
                let text = self.reason.as_deref().map(format::message).or_else(|| stream(self)).or_else(task);
                text.map(|text| noted(text.clone(), Some(text), ""))
            }
            _ => None,
        };
        by_status.unwrap_or_else(|| plain_cell(self, column, now))
    }
}

fn due(run: &RunRow, now: Timestamp) -> Option<AnyView> {
    let at = run.due_at?;
    let (text, event, class) = match run.status {
        _ if run.overdue => (format!("Overdue {}", format::rough(at, now)), "Due", "overdue"),
        Status::Queued => (format::ago(at, now), "Due", ""),
        Status::Held => (format::until(at, now), "Released", "released"),
        _ => (format::until(at, now), "Due", "planned"),
    };
    Some(noted(text, Some(format!("{event} {}", clock::exact(at))), class))
}

/// How a capture that is at work keeps up.
fn stream(run: &RunRow) -> Option<String> {
    let figures = [
        Some(format!("Lag {}", format::duration(run.lag_ms.filter(|_| run.status.is_working())?))),
        run.rows_per_second.map(|pace| format!("{} changes/s", format::count(pace.into()))),
        run.retained_bytes.map(|bytes| format!("{} retained", format::bytes(bytes))),
    ];
    Some(figures.into_iter().flatten().collect::<Vec<_>>().join(" · "))
}

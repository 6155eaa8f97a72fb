//! The queue's choice of a run's columns, and the cells that it shows in its own way.

use jobdeck_model::{
    list::{Row, RunRow},
    time::Timestamp,
};
use leptos::prelude::*;

use crate::{
    grid::{GridRow, Layout, noted, plain_cell},
    ui::describe_type,
};

const ORDER: &str = "queue_order";

pub fn layout() -> Layout {
    let columns = [
        (ORDER, 68, Some("Position")),
        ("id", 62, None),
        ("status", 100, None),
        ("job", 128, None),
        ("type", 68, None),
        ("priority", 62, None),
        ("reason", 160, None),
        ("due_at", 110, None),
        ("queued_at", 80, Some("Added")),
        ("duration_ms", 72, Some("Process")),
        ("throughput_ms", 80, None),
        ("group", 92, None),
        ("frequency", 96, None),
        ("fired", 48, None),
        ("request_file", 128, None),
    ];
    Layout::chosen::<RunRow>(ORDER, &columns)
}

pub fn show(run: &RunRow, column: usize, now: Timestamp) -> AnyView {
    let text = match RunRow::COLUMNS[column].key {
        ORDER => run.position.map(|position| position.to_string()),
        "type" => Some(describe_type(run.r#type).1.into()),
        "group" => run.group.map(|group| match &run.group_position {
            Some(position) => format!("{group} · {position}"),
            None => group.to_string(),
        }),
        // The position in the group has a column here.
        "job" => return plain_cell(run, column, now),
        _ => return run.show(column, now),
    };
    noted(text.clone().unwrap_or_default(), text, "")
}

//! The monitor: every run, live, with one open beside the list.

mod log;
mod run;

use jobdeck_model::{
    filter,
    list::{Row, RunRow},
    run::RunId,
    status::Status,
    time::Timestamp,
};
use leptos::prelude::*;
use leptos_router::hooks::use_params_map;

use self::run::RunPanel;
use crate::{
    address::{self, History, JOBS, MONITOR, Navigator},
    clock,
    feed::Pace,
    format,
    frame::NotFound,
    grid::{Grid, GridRow, Listing, Total, noted, plain_cell},
    search::{SearchBox, SideBar},
    ui::{Empty, Icon, IconButton, focus, on_shortcut, set_title},
};

#[component]
pub fn MonitorScreen() -> impl IntoView {
    set_title("Monitor");
    let pace = Pace::live();
    let listing = Listing::<RunRow>::new(MONITOR, pace);
    let open_run = Memo::new(move |_| listing.location.address.read().run);
    let show = Callback::new(move |run: Option<RunId>| {
        listing.location.change(History::Push, |address| address.run = run);
        if run.is_none() {
            focus(".grid");
        }
    });
    let empty = || {
        view! {
            <Empty icon=Icon::MONITOR title="Nothing has run yet">
                <p>"A run appears here the moment it is submitted."</p>
                <a class="button primary" href=address::href(JOBS)>"Choose a job to run"</a>
            </Empty>
        }
    };

    view! {
        <div class="list-screen monitor">
            <h1 class="unseen">"Monitor"</h1>
            <SideBar listing statuses=|_| true />
            <div class="list">
                <div class="toolbar">
                    <SearchBox label="Filter runs" example="status:failed since:2h" listing />
                    <Total listing />
                    <PaceControls listing pace />
                </div>
                <Grid
                    label="Runs"
                    listing
                    selected=open_run
                    on_open=Callback::new(move |row: RunRow| show.run(Some(row.id)))
                    empty
                />
            </div>
            <For each=move || open_run.get() key=|id| *id let:id>
                <RunPanel id pace show />
            </For>
        </div>
    }
    .into_any()
}

#[component]
fn PaceControls(listing: Listing<RunRow>, pace: Pace) -> impl IntoView {
    let changed = Memo::new(move |_| listing.view.with(|mirror| mirror.changed));
    let toggle = move || pace.live.update(|live| *live = !*live);
    let refresh = move || pace.refreshes.update(|count| *count += 1);
    on_shortcut("l", toggle);
    on_shortcut("r", refresh);
    view! {
        <span class="backlog" class:idle=pace.live title="Runs that have changed since the pause">
            {move || match changed.get() {
                _ if pace.live.get() => String::new(),
                0 => "Paused".into(),
                changed => format!("{} changed", format::count(changed)),
            }}
        </span>
        <button
            class="switch"
            role="switch"
            aria-checked=move || pace.live.get().to_string()
            on:click=move |_| toggle()
        >
            "Live"
        </button>
        <IconButton icon=Icon::REFRESH label="Refresh" on:click=move |_| refresh() />
    }
    .into_any()
}

/// `/runs/12` is the monitor with that run open.
#[component]
pub fn RunLink() -> impl IntoView {
    let (id, navigator) =
        (use_params_map().read_untracked().get_str("id").and_then(filter::run_number), Navigator::new());
    if let Some(id) = id {
        Effect::new(move || navigator.visit(&address::run(id), History::Replace));
    }
    id.is_none().then(NotFound)
}

impl GridRow for RunRow {
    const NOUN: &str = "run";

    fn is_in_error(&self) -> bool {
        self.error_count > 0
    }

    fn show(&self, column: usize, now: Timestamp) -> AnyView {
        let planned = self.planned_at.filter(|_| self.status == Status::Scheduled);
        let working_since = self.started_at.filter(|_| self.status.is_working());
        let by_status = match Self::COLUMNS[column].key {
            "started_at" => planned.map(|at| noted(format::until(at, now), Some(clock::exact(at)), "planned")),
            "rows_per_second" => self.rows_per_second.map(|pace| noted(format::count(pace.into()), None, "pace")),
            "duration_ms" => working_since.map(|start| noted(format::stopwatch(start, now), None, "stopwatch")),
            "reason" => {
                let task = || self.task.as_ref().map(|task| format!("Task: {task}"));
                let text = self.reason.as_deref().map(format::message).or_else(task);
                text.map(|text| noted(text.clone(), Some(text), ""))
            }
            _ => None,
        };
        by_status.unwrap_or_else(|| plain_cell(self, column, now))
    }
}

//! The monitor: every run, live, with one open beside the list.

mod cells;
mod log;
mod run;

use jobdeck_model::{filter, list::RunRow};
use leptos::prelude::*;
use leptos_router::hooks::use_params_map;

pub use self::run::{OpenRun, RunPanel};
use crate::{
    address::{self, History, JOBS, MONITOR, Navigator},
    feed::Pace,
    format,
    frame::NotFound,
    grid::{Grid, Listing, Total},
    search::{SearchBox, SideBar},
    ui::{Empty, Icon, IconButton, on_shortcut, set_title},
};

#[component]
pub fn MonitorScreen() -> impl IntoView {
    set_title("Monitor");
    let pace = Pace::live();
    let listing = Listing::<RunRow>::new(MONITOR, pace);
    let open = OpenRun::new(listing.location);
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
                    selected=open.id
                    on_open=Callback::new(move |row: RunRow| open.show(Some(row.id)))
                    empty
                />
            </div>
            <For each=move || open.id.get() key=|id| *id let:id>
                <RunPanel id pace open />
            </For>
        </div>
    }
    .into_any()
}

#[component]
pub fn PaceControls(
    listing: Listing<RunRow>,
    pace: Pace,
    /// The rows are live, but not in their true order.
    #[prop(optional, into)]
    is_held: Signal<bool>,
) -> impl IntoView {
    let changed = Memo::new(move |_| listing.view.with(|mirror| mirror.changed));
    let toggle = move || pace.live.update(|live| *live = !*live);
    let refresh = move || pace.refreshes.update(|count| *count += 1);
    on_shortcut("l", toggle);
    on_shortcut("r", refresh);
    view! {
        <span
            class="backlog"
            class:idle=move || pace.live.get() && !is_held.get()
            title=move || if is_held.get() { "While you point at them" } else { "Runs that have changed since the pause" }
        >
            {move || match changed.get() {
                _ if is_held.get() => "Rows kept still".into(),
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

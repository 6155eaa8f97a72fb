//! The panel of one run: its figures, story, tasks and log, and what can be done to it.

mod actions;
mod repair;
mod story;
mod tasks;

use std::time::Duration;

use jobdeck_model::{
    feed::Window,
    filter::Qualifier,
    job::JobType,
    list::RunRow,
    run::{RunDetail, RunId},
    time::Timestamp,
};
use leptos::prelude::*;

use self::{
    actions::Actions,
    repair::{Repair, differences, options},
    story::story,
    tasks::tasks,
};
use super::log::Log;
use crate::{
    address, api,
    feed::{Pace, Query, View},
    format,
    ui::{Empty, Icon, IconButton, on_shortcut, status_label},
};

const RETRY_AFTER: Duration = Duration::from_secs(2);

#[component]
pub fn RunPanel(
    id: RunId,
    pace: Pace,
    /// Opens another run, or none.
    show: Callback<Option<RunId>>,
) -> impl IntoView {
    // This view only says when to fetch. The fetches go one at a time, so a status never goes backwards.
    let query = Query { filter: format!("{}:{id}", Qualifier::Id), ..Query::default() };
    let watch = View::<RunRow>::new(query.into(), pace, Window { offset: 0, limit: 1 });
    let version = Memo::new(move |_| (watch.with(|mirror| mirror.seq), watch.stale.get(), pace.refreshes.get()));
    let fetched = LocalResource::new(move || {
        version.track();
        api::run(id)
    });
    let run = Memo::new(move |last: Option<&Option<RunDetail>>| match fetched.get()? {
        Ok(run) => Some(run),
        Err(problem) if problem.status == api::NOT_FOUND => None,
        Err(_) => last.cloned().flatten(),
    });
    let problem = move || fetched.get()?.err();
    let fetch_failed = move || problem().is_some_and(|problem| problem.status != api::NOT_FOUND);
    Effect::new(move || {
        if fetch_failed()
            && let Ok(retry) = set_timeout_with_handle(move || fetched.refetch(), RETRY_AFTER)
        {
            on_cleanup(move || retry.clear());
        }
    });
    let status = Memo::new(move |_| run.read().as_ref().map(|run| run.row.status));
    let replicates = move || run.read().as_ref().is_some_and(|run| run.row.r#type != JobType::Script);
    let wide = RwSignal::new(false);
    on_shortcut("Escape", move || show.run(None));

    let job = move || {
        let (job, id) = run.read().as_ref().map(|run| (run.row.job.clone(), run.row.job_id))?;
        let history = address::href(&address::history(id.into()));
        Some(view! { <a href=history title="Show this job's runs">{job}</a> })
    };
    let details = move || {
        let (run, now) = (run.read(), Signal::derive(move || watch.now()));
        let run = run.as_ref()?;
        let reason = |text: String| view! { <p class="reason" data-status=run.row.status.to_string()>{text}</p> };
        Some(view! {
            {run.row.reason.as_deref().map(format::message).map(reason)}
            {options(run)}
            {differences(run)}
            {figures(&run.row, now)}
            {story(run, now.get_untracked(), show)}
            {parameters(run)}
            {tasks(run, now)}
        })
    };
    let missing = move || {
        let detail = problem()?.detail;
        Some(view! { <Empty icon=Icon::UNKNOWN title="This run cannot be shown"><p>{detail}</p></Empty> })
    };

    view! {
        <section
            class="run-panel"
            class:wide=wide
            class:stale=move || watch.stale.get() || fetch_failed()
            aria-label=format!("Run {id}")
        >
            <header>
                <h2>{job}<span class="run-number">{format!("#{id}")}</span></h2>
                <span class="run-status">{move || status.get().map(status_label)}</span>
                <Repair run show />
                <Actions id status show on_done=Callback::new(move |()| fetched.refetch()) />
                <IconButton
                    icon=Icon::EXPAND
                    label="Widen the panel"
                    attr:aria-pressed=move || wide.get().to_string()
                    on:click=move |_| wide.update(|wide| *wide = !*wide)
                />
                <IconButton icon=Icon::CLOSE label="Close the panel" on:click=move |_| show.run(None) />
            </header>
            <Show when=move || status.get().is_some() fallback=missing>
                <div class="run-details" class:of-tables=replicates tabindex="0">{details}</div>
                <Log id pace />
            </Show>
        </section>
    }
    .into_any()
}

fn figures(row: &RunRow, now: Signal<Timestamp>) -> AnyView {
    let (started_at, finished_at) = (row.started_at, row.finished_at);
    let figure = |(name, value): (&'static str, Option<String>)| {
        view! { <div><dt>{name}</dt><dd>{value.unwrap_or_else(|| NONE.into())}</dd></div> }
    };
    let figures = [
        match row.r#type {
            JobType::Script => ("Exit code", row.exit_code.map(|code| code.to_string())),
            _ => ("Rows", row.rows.map(format::count)),
        },
        ("CPU time", row.cpu_ms.map(format::duration)),
        ("Peak memory", row.peak_memory_bytes.map(format::bytes)),
        ("Priority", Some(format::capitalized(row.priority.into()))),
        ("Folder", Some(row.folder.clone())),
    ];
    view! {
        <dl class="figures">
            <div><dt>"Duration"</dt><dd>{move || elapsed(started_at, finished_at, now)}</dd></div>
            {figures.map(figure)}
        </dl>
    }
    .into_any()
}

fn parameters(run: &RunDetail) -> Option<AnyView> {
    let parameter = |(name, value): (String, String)| view! { <div><dt>{name}</dt><dd>{value}</dd></div> };
    (!run.params.is_empty()).then(|| {
        view! {
            <dl class="parameters" aria-label="Parameters">
                {run.params.clone().into_iter().map(parameter).collect_view()}
            </dl>
        }
        .into_any()
    })
}

/// Stands for a figure that there is not, or not yet.
const NONE: &str = "–";

fn elapsed(start: Option<Timestamp>, end: Option<Timestamp>, now: Signal<Timestamp>) -> String {
    match (start, end) {
        (Some(start), Some(end)) => format::duration(format::between(start, end)),
        (Some(start), None) => format::stopwatch(start, now.get()),
        (None, _) => NONE.into(),
    }
}

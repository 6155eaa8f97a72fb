//! What has happened to a run, in order.

use jobdeck_model::{
    actor::{Actor, Via},
    lifecycle::Action,
    run::{RunDetail, RunId},
    time::Timestamp,
};
use leptos::prelude::*;

use crate::{clock, format};

struct Entry {
    at: Timestamp,
    what: String,
    why: Option<String>,
}

pub fn story(run: &RunDetail, now: Timestamp, show: Callback<Option<RunId>>) -> AnyView {
    let mut original = run.relaunch_of.map(|id| {
        view! { <button class="link" on:click=move |_| show.run(Some(id))>{format!("Relaunch of run {id}")}</button> }
    });
    let entries = entries(run);
    let is_dated = entries.iter().any(|entry| clock::date(entry.at) != clock::date(now));
    let line = |Entry { at, what, why }| {
        let date = is_dated.then(|| clock::date(at) + " ");
        view! {
            <li>
                <time datetime=at.to_string() title=clock::exact(at)>{date}{clock::time_of_day(at)}</time>
                <p>{what}" "<span class="why">{why}</span>{original.take()}</p>
            </li>
        }
    };
    view! { <ol class="story" aria-label="Story">{entries.into_iter().map(line).collect_view()}</ol> }.into_any()
}

fn entries(run: &RunDetail) -> Vec<Entry> {
    let row = &run.row;
    let entry = |at, what, why| Entry { at, what, why };
    let asked = format!("Queued by {}, from version {} of the job.", who(&run.actor), run.job_version);
    let mut entries = vec![entry(row.queued_at, asked, None)];
    // A run that was canceled before its time never became due.
    let planned = row.planned_at.filter(|&at| at > row.queued_at && row.finished_at.is_none_or(|end| at <= end));
    let delay = |at| format::duration(format::between(row.queued_at, at));
    entries.extend(planned.map(|at| entry(at, format!("Planned to start {} after that.", delay(at)), None)));

    for delivery in &run.deliveries {
        for attempt in &delivery.attempts {
            let waited = format::duration(format::between(planned.unwrap_or(row.queued_at), attempt.started_at));
            let why = attempt.waited_for.as_ref().map(|reason| format!("Waited {waited}: {reason}"));
            entries.push(entry(
                attempt.started_at,
                format!("Attempt {} started on {}.", attempt.number, delivery.host),
                why,
            ));
        }
    }
    for taken in &run.actions {
        let what = match taken.action {
            Action::Kill => "Kill asked for",
            Action::Cancel => "Cancel asked for",
            action => action.done(),
        };
        let why = taken.reason.as_ref().map(|reason| format!("“{reason}”"));
        entries.push(entry(taken.at, format!("{what} by {}.", who(&taken.actor)), why));
    }
    entries.extend(row.finished_at.map(|at| entry(at, format!("Ended: {}.", row.status.words()), None)));
    entries.sort_by_key(|entry| entry.at);
    entries
}

fn who(actor: &Actor) -> String {
    match actor.via {
        Via::Console => format!("{} in the console", actor.user),
        Via::Api => format!("{} through the API", actor.user),
        Via::RequestFile => format!("{} with a request file", actor.user),
        via => format!("the {via}, for {}", actor.user),
    }
}

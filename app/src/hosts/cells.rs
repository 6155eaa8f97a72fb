//! A host's cells, and the words for its state and route.

use jobdeck_model::{
    host::Route,
    list::{HostRow, Row},
    name::folded,
    status::Status,
    time::Timestamp,
};
use leptos::prelude::*;

use crate::{
    clock,
    feed::View,
    format,
    grid::{GridRow, Layout, noted, plain_cell, reason_cell},
    ui::{Icon, toned_label},
};

pub fn layout() -> Layout {
    let columns = [
        ("name", 150, None),
        ("state", 116, None),
        ("route", 84, None),
        ("backlog", 64, None),
        ("running", 64, None),
        ("waiting_since", 108, None),
        ("seen_at", 84, None),
        ("succeeded_at", 96, None),
        ("error", 260, None),
        ("labels", 120, None),
    ];
    Layout::of::<HostRow>().choose("name", &columns)
}

/// The ids of those of the view's hosts that have one of these names.
pub fn named(view: View, names: Signal<Vec<String>>) -> Signal<Vec<u64>> {
    let ids = move |_: Option<&_>| {
        let names: Vec<_> = names.read().iter().map(|name| folded(name)).collect();
        view.with(|mirror| {
            mirror.rows().filter(|row| names.contains(&folded(&row.of::<HostRow>().name))).map(|row| row.id).collect()
        })
    };
    Memo::new(ids).into()
}

pub fn state_label(state: &str) -> AnyView {
    let (tone, icon) = match state {
        "connected" => (Status::Running, Icon::SUCCEEDED),
        "away" => (Status::Unknown, Icon::SCHEDULED),
        "unreachable" => (Status::Failed, Icon::FAILED),
        "revoked" => (Status::Canceled, Icon::CANCELED),
        _ => (Status::Queued, Icon::KEY),
    };
    toned_label(tone, icon, state)
}

/// Its icon, its title and a line about it.
pub fn describe_route(route: Route) -> (Icon, &'static str, &'static str) {
    match route {
        Route::Online => (Icon::MONITOR, "Online", "It keeps a link to the server open."),
        Route::Offline => (Icon::SCHEDULED, "Offline", "It connects at an interval."),
        Route::Manual => (Icon::USER, "Manual", "Someone carries folders both ways."),
        Route::Cloud => (Icon::CLOUD, "Cloud", "Through S3-compatible storage."),
    }
}

pub fn route_label(route: Route) -> AnyView {
    let (icon, title, _) = describe_route(route);
    toned_label(Status::Succeeded, icon, title)
}

impl GridRow for HostRow {
    const NOUN: &str = "host";

    fn name(&self) -> String {
        self.name.clone()
    }

    fn is_in_error(&self) -> bool {
        self.error_count > 0
    }

    fn show(&self, column: usize, now: Timestamp) -> AnyView {
        match Self::COLUMNS[column].key {
            "name" => {
                let facts = [Some(&self.name), self.machine.as_ref(), self.version.as_ref()];
                let facts = facts.into_iter().flatten().cloned().collect::<Vec<_>>().join(" · ");
                let badge = |class: &'static str, icon: Icon, word: &'static str, why: String| {
                    view! { <span class=class title=why>{icon.view()}<span>{word}</span></span> }
                };
                view! {
                    <span class="with-aside">
                        <span title=facts>{self.name.clone()}</span>
                        {self.is_held.then(|| badge("badge held", Icon::HELD, "Held", "Its queue is on hold".into()))}
                        {self.flag.as_deref().map(|why| badge("badge bad", Icon::FLAG, "Flagged", format::message(why)))}
                    </span>
                }
                .into_any()
            }
            "state" => {
                view! { <span title=format::capitalized(&self.state)>{state_label(&self.state)}</span> }.into_any()
            }
            "route" => route_label(self.route),
            "seen_at" if self.state == "connected" => {
                noted("now".into(), self.seen_at.map(|at| format!("Since {}", clock::exact(at))), "")
            }
            "error" => {
                let error = self.error.as_ref().zip(self.error_job.as_ref()).zip(self.error_run);
                let error = error.map(|((reason, job), run)| format!("{job} #{run}: {reason}"));
                reason_cell(error.or_else(|| self.flag.clone()).as_deref(), None)
            }
            _ => plain_cell(self, column, now),
        }
    }
}

//! Live counts for each counted column. Each is also a filter.

use std::collections::BTreeMap;

use jobdeck_model::{
    filter::Qualifier,
    list::{Column, Kind},
    status::Status,
};
use leptos::prelude::*;

use super::terms;
use crate::{
    address::History,
    feed::FedRow,
    format,
    grid::Listing,
    ui::{Icon, status_label},
};

#[component]
pub fn SideBar<R: FedRow>(
    listing: Listing<R>,
    /// The statuses that the list can have. All are always shown, so that none moves under the pointer.
    statuses: fn(Status) -> bool,
) -> impl IntoView {
    let counted = R::COLUMNS.iter().filter(|column| column.counted);
    let mut columns: Vec<_> = counted.filter_map(|column| Some((column, column.qualifier?))).collect();
    columns.sort_by_key(|(column, _)| column.kind != Kind::Status);
    let section = |(column, qualifier)| view! { <Counts listing column qualifier statuses /> };
    view! {
        <aside class="side-bar" class:stale=listing.view.stale aria-label="Counts">
            {columns.into_iter().map(section).collect_view()}
        </aside>
    }
    .into_any()
}

#[component]
fn Counts<R: FedRow>(
    listing: Listing<R>,
    column: &'static Column,
    qualifier: Qualifier,
    statuses: fn(Status) -> bool,
) -> impl IntoView {
    let counts: Memo<BTreeMap<String, u64>> =
        Memo::new(move |_| listing.view.with(|mirror| mirror.counts.get(column.key).cloned().unwrap_or_default()));
    let names = Memo::new(move |_| match column.kind {
        Kind::Status => Status::ALL.iter().filter(|&&status| statuses(status)).map(Status::to_string).collect(),
        _ => counts.read().keys().cloned().collect::<Vec<_>>(),
    });
    let entry = move |name: String| {
        let label = match name.parse() {
            Ok(status) if column.kind == Kind::Status => status_label(status),
            _ => {
                let icon = if qualifier == Qualifier::Host { Icon::HOST } else { Icon::FOLDER };
                view! { <span class="labelled">{icon.view()}<span>{name.clone()}</span></span> }.into_any()
            }
        };
        let name = StoredValue::new(name);
        let count = Memo::new(move |_| counts.read().get(&*name.read_value()).copied().unwrap_or(0));
        let choose = move |event: web_sys::MouseEvent| {
            let adding = event.shift_key() || event.ctrl_key() || event.meta_key();
            listing
                .set_filter(terms::choose(&listing.filter.get(), qualifier, &name.get_value(), adding), History::Push);
        };
        view! {
            <button
                class:none=move || count.get() == 0
                aria-pressed=move || terms::is_chosen(&listing.filter.read(), qualifier, &name.read_value()).to_string()
                on:click=choose
            >
                {label}
                <span class="count">{move || listing.is_answered().then(|| format::count(count.get()))}</span>
            </button>
        }
    };
    view! {
        <section aria-label=column.title hidden=move || names.read().is_empty()>
            <h2>{column.title}</h2>
            <For each=move || names.get() key=String::clone children=entry />
        </section>
    }
    .into_any()
}

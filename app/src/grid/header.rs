//! The row of column titles, which sort.

use jobdeck_model::list::{Kind, Sort};
use leptos::prelude::*;

use super::{Listing, cell, layout::Shown};
use crate::ui::Icon;

#[component]
pub fn Header(listing: Listing, tick: Option<AnyView>, has_actions: bool) -> impl IntoView {
    let layout = listing.layout.get_value();
    let title = move |Shown { index, column, title, width }| {
        let descending =
            move || Some(listing.sort.get()).filter(|sort| sort.column == index).map(|sort| sort.descending);
        // The first click brings the newest or the largest to the top.
        let descends_first = if index == layout.sort.column {
            layout.sort.descending
        } else {
            !matches!(column.kind, Kind::Text | Kind::Status | Kind::Priority)
        };
        let sort = move |_| {
            listing.set_sort(Sort { column: index, descending: descending().map_or(descends_first, |now| !now) })
        };
        view! {
            <div
                role="columnheader"
                data-column=column.key
                class=cell::alignment(column)
                style=cell::width(width)
                aria-sort=move || descending().map(|descending| if descending { "descending" } else { "ascending" })
            >
                <button on:click=sort>{title} {Icon::ARROW_DOWN.view()}</button>
            </div>
        }
    };
    let actions = has_actions.then(|| {
        view! { <div role="columnheader" class="row-actions"><span class="unseen">"Actions"</span></div> }
    });
    view! {
        <div class="grid-header" role="row" aria-rowindex="1">
            {tick.map(|tick| view! { <div role="columnheader" class="tick">{tick}</div> })}
            {layout.columns.into_iter().map(title).collect_view()}
            {actions}
        </div>
    }
    .into_any()
}

//! The line at one position. When rows move, it keeps its elements and takes the next row's values, which is far
//! cheaper than building them anew when a busy list replaces the whole window in every frame.

use leptos::prelude::*;

use super::{
    Layout, Listing, Ticks,
    aim::Aim,
    cell,
    cursor::{self, Cursor},
    layout::Shown,
};
use crate::{feed::AnyRow, ui::is_repeat};

#[component]
pub fn GridLine(
    listing: Listing,
    position: u64,
    element_id: String,
    cursor: Cursor,
    selected: Signal<Vec<u64>>,
    on_open: Callback<AnyRow>,
    actions: Option<Callback<AnyRow, AnyView>>,
    ticks: Option<Ticks>,
    is_restless: bool,
) -> impl IntoView {
    let Listing { view, layout, .. } = listing;
    let Layout { noun, show, name, is_in_error, .. } = *layout.read_value();
    let row =
        Memo::new(move |_| view.with(|mirror| cursor::id_at(mirror, position).and_then(|id| mirror.row(id).cloned())));
    let id = Memo::new(move |_| view.with(|mirror| cursor::id_at(mirror, position)));
    let marked = Memo::new(move |_| id.get().is_some_and(|id| view.with(|mirror| mirror.is_marked(id))));
    let cells = move || {
        let now = view.now();
        let cell = |row: &AnyRow, &Shown { index, column, width, .. }: &Shown| {
            view! {
                <div role="gridcell" data-column=column.key class=cell::alignment(column) style=cell::width(width)>
                    {show(row, index, now)}
                </div>
            }
        };
        match &*row.read() {
            Some(row) => layout.read_value().columns.iter().map(|column| cell(row, column)).collect_view().into_any(),
            None => {
                let text = if id.get().is_some() { "Removed since the pause" } else { "…" };
                view! { <div role="gridcell" class="absent">{text}</div> }.into_any()
            }
        }
    };
    let on_click = move |event: web_sys::MouseEvent| {
        if is_repeat(&event) {
            return;
        }
        cursor.place(position);
        let on_control =
            event_target::<web_sys::Element>(&event).closest("a, button, .tick").is_ok_and(|found| found.is_some());
        if let Some(row) = row.get().filter(|_| !on_control) {
            on_open.run(row);
        }
    };
    let actions = actions.map(|actions| {
        // Not kept from row to row: a button that is focused or half pressed must not come to mean another row.
        view! {
            <div role="gridcell" class="row-actions">
                <For each=move || id.get() key=|id| *id let:_>
                    {move || row.get().map(|row| actions.run(row))}
                </For>
            </div>
        }
    });
    let label = move |id: u64| format!("Tick {noun} {}", row.get_untracked().as_ref().map_or(id.to_string(), name));
    let is_selected =
        move || selected.with(|ids| (!ids.is_empty()).then(|| id.get().is_some_and(|id| ids.contains(&id))));
    let tick = ticks.map(|ticks| {
        view! {
            <div role="gridcell" class="tick">
                <For each=move || id.get() key=|id| *id let:id>
                    {ticks.checkbox(label(id), vec![id].into())}
                </For>
            </div>
        }
    });
    // Rows that can be ticked are there to be acted on. Elsewhere a click has to work however fast they move.
    let aim = is_restless.then(|| Aim::new(id));

    view! {
        <div
            class="grid-row"
            class:in-error=move || row.read().as_ref().is_some_and(is_in_error)
            class:changed=marked
            class:moved=move || aim.is_some_and(|aim| aim.has_moved.get())
            class:cursor=move || cursor.position() == Some(position)
            role="row"
            id=element_id
            data-id=id
            title=move || marked.get().then_some("Changed since the pause")
            aria-rowindex=position + 2
            aria-selected=move || is_selected().map(|is| is.to_string())
            on:pointerdown=move |_| aim.into_iter().for_each(Aim::press)
            on:click:capture=move |click| aim.iter().for_each(|aim| aim.check(&click))
            on:click=on_click
        >
            {tick}
            {cells}
            {actions}
        </div>
    }
    .into_any()
}

//! The line at one position. When rows move, it keeps its elements and takes the next row's values, which is far
//! cheaper than building them anew when a busy list replaces the whole window in every frame.

use leptos::prelude::*;

use super::{
    GridRow, Listing, ShowCell, Ticks,
    aim::Aim,
    cell,
    cursor::{self, Cursor},
    layout::Shown,
    line_id,
};
use crate::ui::is_repeat;

#[component]
pub fn GridLine<R: GridRow>(
    listing: Listing<R>,
    position: u64,
    cursor: Cursor<R>,
    selected: Signal<Option<u64>>,
    on_open: Callback<R>,
    actions: Option<Callback<R, AnyView>>,
    show: ShowCell<R>,
    ticks: Option<Ticks>,
    is_restless: bool,
) -> impl IntoView {
    let Listing { view, layout, .. } = listing;
    let row =
        Memo::new(move |_| view.with(|mirror| cursor::id_at(mirror, position).and_then(|id| mirror.row(id).cloned())));
    let id = Memo::new(move |_| view.with(|mirror| cursor::id_at(mirror, position)));
    let marked = Memo::new(move |_| id.get().is_some_and(|id| view.with(|mirror| mirror.is_marked(id))));
    let cells = move || {
        let now = view.now();
        let cell = |row: &R, &Shown { index, column, width, .. }: &Shown| {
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
    let tick = ticks.map(|ticks| {
        view! {
            <div role="gridcell" class="tick">
                <For each=move || id.get() key=|id| *id let:id>
                    {ticks.checkbox(format!("Tick {} {id}", R::NOUN), vec![id].into())}
                </For>
            </div>
        }
    });
    // Rows that can be ticked are there to be acted on. Elsewhere a click has to work however fast they move.
    let aim = is_restless.then(|| Aim::new(id));

    view! {
        <div
            class="grid-row"
            class:in-error=move || row.read().as_ref().is_some_and(R::is_in_error)
            class:changed=marked
            class:moved=move || aim.is_some_and(|aim| aim.has_moved.get())
            class:cursor=move || cursor.position() == Some(position)
            role="row"
            id=line_id(position)
            data-id=id
            title=move || marked.get().then_some("Changed since the pause")
            aria-rowindex=position + 2
            aria-selected=move || selected.get().map(|selected| (id.get() == Some(selected)).to_string())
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

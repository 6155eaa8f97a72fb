//! The one grid. It shows any list by its declared columns, and draws only the rows in sight.

mod cell;
mod cursor;
mod header;
mod listing;
mod scale;
mod viewport;

use jobdeck_model::{
    feed::{MAX_WINDOW_ROWS, Window},
    list::Column,
    time::Timestamp,
};
use leptos::prelude::*;

pub use self::{
    cell::{noted, plain_cell},
    listing::Listing,
    viewport::Viewport,
};
use self::{cursor::Cursor, header::Header};
use crate::{
    address::History,
    feed::{FedRow, View},
    format,
    ui::{Empty, Icon, is_repeat},
};

const ROW_HEIGHT: f64 = 32.0;
/// The window of rows that the server sends reaches beyond those drawn, and moves in steps of this many.
const WINDOW_STEP: u64 = 10;

/// How a list's rows look.
pub trait GridRow: FedRow {
    /// What one row is called.
    const NOUN: &str;

    fn is_in_error(&self) -> bool;

    /// The content of a cell; `plain_cell` where the column's kind says it all.
    fn show(&self, column: usize, now: Timestamp) -> AnyView;
}

#[component]
pub fn Grid<R: GridRow>(
    label: &'static str,
    listing: Listing<R>,
    /// A row was clicked, or Enter was pressed on it.
    on_open: Callback<R>,
    #[prop(optional, into)] selected: Signal<Option<u64>>,
    /// Buttons at the end of each row.
    #[prop(optional)]
    actions: Option<Callback<R, AnyView>>,
    /// Shown while the list has no rows at all.
    #[prop(into)]
    empty: ViewFn,
) -> impl IntoView {
    let Listing { view, total, .. } = listing;
    let viewport = Viewport::new(total.into(), ROW_HEIGHT);
    let drawn = Memo::new(move |_| viewport.drawn());
    let cursor = Cursor::new(view, viewport);
    Effect::new(move || view.scroll(window_around(drawn.get().start, viewport.page_rows())));
    Effect::new(move || {
        view.answered.track();
        viewport.scroll_to_start();
        cursor.clear();
    });

    let row = move |position| view! { <GridLine view position cursor selected on_open actions /> };
    let on_key = move |event: web_sys::KeyboardEvent| {
        if event.target() == event.current_target()
            && let Some(row) = cursor.press(&event)
        {
            on_open.run(row);
        }
    };
    // Some(true) if the filter is to blame.
    let nothing = Memo::new(move |_| {
        view.answered.read().as_ref().filter(|_| total.get() == 0).map(|query| !query.filter.is_empty())
    });
    let no_match = move || {
        view! {
            <Empty icon=Icon::SEARCH title=format!("No {} matches this filter", R::NOUN)>
                <button class="button" on:click=move |_| listing.set_filter(String::new(), History::Push)>
                    "Clear the filter"
                </button>
            </Empty>
        }
    };

    view! {
        <div class="grid-area" class:stale=view.stale>
            <div
                class="grid"
                role="grid"
                tabindex="0"
                aria-label=label
                aria-rowcount=move || total.get() + 1
                aria-busy=move || (!listing.is_answered()).to_string()
                aria-activedescendant=move || cursor.position().filter(|at| drawn.read().contains(at)).map(line_id)
                style=("--row-height", format!("{ROW_HEIGHT}px"))
                style=("--columns-width", format!("{}px", shown_columns::<R>().map(|(_, _, width)| width).sum::<u16>()))
                node_ref=viewport.scroller
                on:scroll=move |_| _ = viewport.scrolled()
                on:wheel=move |event| viewport.wheeled(&event)
                on:keydown=on_key
            >
                <Header listing has_actions=actions.is_some() />
                <div class="grid-body" role="rowgroup" node_ref=viewport.body>
                    <div class="grid-rows" role="presentation" style:transform=move || viewport.transform()>
                        <For each=move || drawn.get() key=|position| *position children=row />
                    </div>
                </div>
            </div>
            {move || nothing.get().map(|filtered| if filtered { no_match().into_any() } else { empty.run() })}
        </div>
    }
    .into_any()
}

/// How many rows match. Nothing is claimed before the server has answered.
#[component]
pub fn Total<R: GridRow>(listing: Listing<R>) -> impl IntoView {
    let text = move || listing.is_answered().then(|| format::counted(listing.total.get(), R::NOUN));
    view! { <span class="total">{text}</span> }
}

/// The line at one position. When rows move, it keeps its elements and takes the next row's values, which is far
/// cheaper than building them anew when a busy list replaces the whole window in every frame.
#[component]
fn GridLine<R: GridRow>(
    view: View<R>,
    position: u64,
    cursor: Cursor<R>,
    selected: Signal<Option<u64>>,
    on_open: Callback<R>,
    actions: Option<Callback<R, AnyView>>,
) -> impl IntoView {
    let row =
        Memo::new(move |_| view.with(|mirror| cursor::id_at(mirror, position).and_then(|id| mirror.row(id).cloned())));
    let id = Memo::new(move |_| view.with(|mirror| cursor::id_at(mirror, position)));
    let marked = Memo::new(move |_| id.get().is_some_and(|id| view.with(|mirror| mirror.is_marked(id))));
    let cells = move || {
        let now = view.now();
        let cell = |row: &R, (index, column, width): (usize, &Column, u16)| {
            view! {
                <div role="gridcell" data-column=column.key class=cell::alignment(column) style=cell::width(width)>
                    {row.show(index, now)}
                </div>
            }
        };
        match &*row.read() {
            Some(row) => shown_columns::<R>().map(|column| cell(row, column)).collect_view().into_any(),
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
            event_target::<web_sys::Element>(&event).closest("a, button").is_ok_and(|found| found.is_some());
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

    view! {
        <div
            class="grid-row"
            class:in-error=move || row.read().as_ref().is_some_and(R::is_in_error)
            class:changed=marked
            class:cursor=move || cursor.position() == Some(position)
            role="row"
            id=line_id(position)
            data-id=id
            title=move || marked.get().then_some("Changed since the pause")
            aria-rowindex=position + 2
            aria-selected=move || selected.get().map(|selected| (id.get() == Some(selected)).to_string())
            on:click=on_click
        >
            {cells}
            {actions}
        </div>
    }
    .into_any()
}

/// Each column that the grid shows, with its position among all and its width.
fn shown_columns<R: GridRow>() -> impl Iterator<Item = (usize, &'static Column, u16)> {
    R::COLUMNS.iter().enumerate().filter_map(|(index, column)| Some((index, column, column.width?)))
}

fn line_id(position: u64) -> String {
    format!("row-{position}")
}

fn window_around(first_drawn: u64, page_rows: u64) -> Window {
    let offset = (first_drawn / WINDOW_STEP).saturating_sub(1) * WINDOW_STEP;
    Window { offset, limit: (page_rows + 3 * WINDOW_STEP).min(MAX_WINDOW_ROWS) }
}

//! The rows that are ticked. They are kept by id, so a tick follows its row wherever that moves.

use leptos::prelude::*;

use crate::{
    feed::{AnyRow, MAX_WATCHED_ROWS, View},
    format,
    ui::{Icon, IconButton, Toasts, is_repeat},
};

#[derive(Clone, Copy)]
pub struct Ticks {
    pub ids: RwSignal<Vec<u64>>,
    /// Of the latest action.
    refusals: RwSignal<Vec<String>>,
    toasts: Toasts,
}

impl Ticks {
    pub fn new(filter: Memo<String>) -> Self {
        let ticks = Self { ids: RwSignal::default(), refusals: RwSignal::default(), toasts: expect_context() };
        // Nobody should act on rows that a new filter has hidden.
        Effect::watch(move || filter.get(), move |_, _, _| ticks.clear(), false);
        ticks
    }

    fn clear(self) {
        self.ids.set(Vec::new());
    }

    /// The rows that an action was done to lose their ticks, so those that remain are the ones still to deal with.
    pub fn settle(self, done: &[u64], refusals: Vec<String>) {
        self.refusals.try_set(refusals);
        self.ids.try_update(|ids| ids.retain(|id| !done.contains(id)));
    }

    /// A row that has left the view's window is as it was last seen there.
    pub fn rows(self, view: View) -> Memo<Vec<AnyRow>> {
        Memo::new(move |last: Option<&Vec<AnyRow>>| {
            let seen = |id| last?.iter().find(|row| row.id == id);
            view.with(|mirror| self.ids.read().iter().filter_map(|&id| mirror.row(id).or(seen(id)).cloned()).collect())
        })
    }

    /// What stands under the grid: the latest action's refusals, and the buttons while any row is ticked.
    pub fn bar(self, noun: &'static str, buttons: Callback<(), AnyView>) -> AnyView {
        let refusals = move || {
            let line = |refusal: &String| view! { <li>{format::message(refusal)}</li> };
            let lines: Vec<_> = self.refusals.read().iter().map(line).collect();
            let dismiss = move |_| self.refusals.set(Vec::new());
            (!lines.is_empty()).then(|| {
                view! {
                    <div class="refusals" role="alert">
                        <strong>{format!("Refused for {}", format::counted(lines.len() as u64, noun))}</strong>
                        <ul tabindex="0">{lines}</ul>
                        <IconButton icon=Icon::CLOSE label="Dismiss the refusals" on:click=dismiss />
                    </div>
                }
            })
        };
        let has_ticks = Memo::new(move |_| !self.ids.read().is_empty());
        let bar = move || {
            view! {
                <div class="ticked" role="group" aria-label=format!("Ticked {}", format::plural(noun))>
                    <strong>{move || format!("{} ticked", format::count(self.ids.read().len() as u64))}</strong>
                    {buttons.run(())}
                    <IconButton icon=Icon::CLOSE label="Untick all" on:click=move |_| self.clear() />
                </div>
            }
        };
        (refusals, move || has_ticks.get().then(bar)).into_any()
    }

    /// A button for the bar, while it suits any of the ticked rows.
    pub fn button(icon: Icon, label: &'static str, suited: Signal<usize>, on_press: Callback<()>) -> AnyView {
        let press = move |click| {
            if !is_repeat(&click) {
                on_press.run(());
            }
        };
        view! {
            <button class="button" hidden=move || suited.get() == 0 on:click=press>
                {icon.view()}
                {label}
                " "
                <span class="count">{move || suited.get().to_string()}</span>
            </button>
        }
        .into_any()
    }

    /// Ticks these rows, or unticks them if all are ticked.
    pub(super) fn toggle(self, rows: &[u64]) {
        let (others, had_all) = (self.ids.get().into_iter().filter(|id| !rows.contains(id)), self.has_all(rows));
        let ids: Vec<_> = others.chain(rows.iter().copied().filter(|_| !had_all)).collect();
        if ids.len() > MAX_WATCHED_ROWS {
            self.toasts.refused(format!("At most {MAX_WATCHED_ROWS} rows can be ticked. Act on these first."));
            // The browser has ticked the box already.
            return self.ids.notify();
        }
        self.ids.set(ids);
    }

    pub(super) fn checkbox(self, label: String, rows: Signal<Vec<u64>>) -> AnyView {
        view! {
            <input
                type="checkbox"
                aria-label=label
                prop:checked=move || self.has_all(&rows.read())
                on:change=move |_| self.toggle(&rows.get())
            />
        }
        .into_any()
    }

    fn has_all(self, rows: &[u64]) -> bool {
        let ticked = self.ids.read();
        !rows.is_empty() && rows.iter().all(|id| ticked.contains(id))
    }
}

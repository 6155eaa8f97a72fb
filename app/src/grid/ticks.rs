//! The rows that are ticked. They are kept by id, so a tick follows its row wherever that moves.

use leptos::prelude::*;

use crate::{feed::MAX_WATCHED_RUNS, ui::Toasts};

#[derive(Clone, Copy)]
pub struct Ticks {
    pub ids: RwSignal<Vec<u64>>,
    toasts: Toasts,
}

impl Ticks {
    pub fn new() -> Self {
        Self { ids: RwSignal::default(), toasts: expect_context() }
    }

    pub fn clear(self) {
        self.ids.set(Vec::new());
    }

    /// Ticks these rows, or unticks them if all are ticked.
    pub(super) fn toggle(self, rows: &[u64]) {
        let (others, had_all) = (self.ids.get().into_iter().filter(|id| !rows.contains(id)), self.has_all(rows));
        let ids: Vec<_> = others.chain(rows.iter().copied().filter(|_| !had_all)).collect();
        if ids.len() > MAX_WATCHED_RUNS {
            self.toasts.refused(format!("At most {MAX_WATCHED_RUNS} rows can be ticked. Act on these first."));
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

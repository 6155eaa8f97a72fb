//! Which run is open beside a list. The URL holds its number.

use jobdeck_model::run::RunId;
use leptos::prelude::*;
use web_sys::MouseEvent;

use crate::{
    address::{self, History, ListLocation},
    ui::focus,
};

#[derive(Clone, Copy)]
pub struct OpenRun {
    pub id: Memo<Option<RunId>>,
    /// The panel covers the list.
    pub is_wide: RwSignal<bool>,
    location: ListLocation,
}

impl OpenRun {
    pub fn new(location: ListLocation) -> Self {
        let (id, is_wide) = (Memo::new(move |_| location.address.read().run), RwSignal::new(false));
        Effect::new(move || {
            if id.get().is_none() {
                is_wide.set(false)
            }
        });
        Self { id, is_wide, location }
    }

    /// Opens another run, or none.
    pub fn show(self, run: Option<RunId>) {
        self.location.change(History::Push, |address| address.run = run);
        if run.is_none() {
            focus(".grid");
        }
    }

    /// A plain click stays on this screen, with its filter.
    pub fn link(self, run: RunId, words: String) -> AnyView {
        let follow = move |click: MouseEvent| {
            if !(click.ctrl_key() || click.meta_key() || click.shift_key()) {
                click.prevent_default();
                self.show(Some(run));
            }
        };
        view! { <a class="link" href=address::href(&address::run(run)) on:click=follow>{words}</a> }.into_any()
    }
}

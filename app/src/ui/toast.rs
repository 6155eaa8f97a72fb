//! A short-lived message about what an action did.

use std::time::Duration;

use jobdeck_model::run::RunDetail;
use leptos::prelude::*;

use super::{Icon, IconButton};
use crate::address;

const SHOWN_FOR: Duration = Duration::from_secs(8);

#[derive(Clone, Copy, Default)]
pub struct Toasts(RwSignal<Option<Toast>>);

#[derive(Clone, Default)]
struct Toast {
    text: String,
    /// Its words and its path.
    link: Option<(&'static str, String)>,
    /// A refusal stays until it is dismissed.
    is_refusal: bool,
}

impl Toasts {
    pub fn done(self, text: String) {
        self.0.set(Some(Toast { text, ..Toast::default() }));
    }

    pub fn submitted(self, run: &RunDetail) {
        let text = format!("Submitted run {} of {}.", run.row.id, run.row.job);
        self.0.set(Some(Toast { text, link: Some(("Show run", address::run(run.row.id))), is_refusal: false }));
    }

    pub fn refused(self, text: String) {
        self.0.set(Some(Toast { text, link: None, is_refusal: true }));
    }
}

#[component]
pub fn ToastArea() -> impl IntoView {
    let Toasts(current) = expect_context();
    let dismiss = move || current.set(None);
    let anchor = move |(words, path): (&'static str, String)| {
        view! { <a href=address::href(&path) on:click=move |_| dismiss()>{words}</a> }
    };
    let show = move |Toast { text, link, is_refusal }| {
        if !is_refusal && let Ok(timer) = set_timeout_with_handle(dismiss, SHOWN_FOR) {
            on_cleanup(move || timer.clear());
        }
        view! {
            <div class="toast" class:refusal=is_refusal>
                {if is_refusal { Icon::FAILED } else { Icon::SUCCEEDED }.view()}
                <span>{text}</span>
                {link.map(anchor)}
                <IconButton icon=Icon::CLOSE label="Dismiss" on:click=move |_| dismiss() />
            </div>
        }
    };
    view! { <div class="toasts" aria-live="polite">{move || current.get().map(show)}</div> }.into_any()
}

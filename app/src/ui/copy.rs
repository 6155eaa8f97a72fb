//! A button that puts a text on the clipboard.

use leptos::{prelude::*, task::spawn_local};

use super::Icon;

#[component]
pub fn CopyButton(text: String) -> impl IntoView {
    let copied = RwSignal::new(false);
    let copy = move |_| {
        let writing = window().navigator().clipboard().write_text(&text);
        spawn_local(async move { _ = copied.try_set(writing.await.is_ok()) });
    };
    view! {
        // Browsers keep the clipboard from pages that came over plain HTTP.
        <button type="button" class="button small" hidden=!window().is_secure_context() on:click=copy>
            {Icon::COPY.view()}
            {move || if copied.get() { "Copied" } else { "Copy" }}
        </button>
    }
    .into_any()
}

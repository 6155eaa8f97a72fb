//! Light or dark. The system decides until the user picks one.

use leptos::prelude::*;

use crate::{
    address, cookie,
    ui::{Icon, IconButton},
};

#[component]
pub fn ThemeToggle() -> impl IntoView {
    let switch = |_| pick(if is_dark() { "light" } else { "dark" });
    view! { <IconButton icon=Icon::THEME label="Switch theme" on:click=switch /> }
}

fn is_dark() -> bool {
    let preferred =
        || window().match_media("(prefers-color-scheme: dark)").ok().flatten().is_some_and(|query| query.matches());
    address::page_data("theme").map_or_else(preferred, |theme| theme == "dark")
}

/// The cookie lets the server set the theme before the first paint.
fn pick(theme: &str) {
    if let Some(root) = document().document_element() {
        _ = root.set_attribute("data-theme", theme);
    }
    cookie::set("theme", theme);
}

//! Ways to look at tables, which the connections, the editor, the preview and packs share.

mod capture;
mod list;
mod packs;
mod preview;
mod sample;

use leptos::prelude::*;

pub use self::{
    capture::SourceCheck,
    list::{TableSearch, table_label},
    packs::{pack_title, packs_dialog},
    preview::PreviewDialog,
    sample::sample_view,
};
use crate::{format, ui::Icon};

/// The figures are a catalog's estimates.
pub fn size(rows: Option<u64>, bytes: Option<u64>) -> String {
    let parts = [rows.map(|rows| format!("About {}", format::counted(rows, "row"))), bytes.map(format::bytes)];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

pub fn deletes_badge(sees_deletes: bool) -> AnyView {
    let (class, icon, words, meaning) = if sees_deletes {
        (
            "badge good",
            Icon::SUCCEEDED,
            "Sees deletes",
            "A row that is deleted in the source is deleted or marked here.",
        )
    } else {
        ("badge caution", Icon::CANCELED, "Misses deletes", "A row that is deleted in the source stays here.")
    };
    view! { <span class=class title=meaning>{icon.view()}{words}</span> }.into_any()
}

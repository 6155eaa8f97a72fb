//! A status is always a colour, an icon and a word.

use jobdeck_model::status::Status;
use leptos::prelude::*;

use super::Icon;
use crate::format;

pub fn status_label(status: Status) -> AnyView {
    let icon = match status {
        Status::Running => Icon::RUNNING,
        Status::Stopping => Icon::STOPPING,
        Status::Queued => Icon::QUEUED,
        Status::Scheduled => Icon::SCHEDULED,
        Status::Held => Icon::HELD,
        Status::Unknown => Icon::UNKNOWN,
        Status::Failed => Icon::FAILED,
        Status::TimedOut => Icon::TIMED_OUT,
        Status::Killed => Icon::KILLED,
        Status::Warning => Icon::WARNING,
        Status::Canceled => Icon::CANCELED,
        Status::Skipped => Icon::SKIPPED,
        Status::Succeeded => Icon::SUCCEEDED,
    };
    toned_label(status, icon, &status.words())
}

/// Other words in a status's colour.
pub fn toned_label(tone: Status, icon: Icon, words: &str) -> AnyView {
    let key: &str = tone.into();
    view! { <span class="status" data-status=key>{icon.view()}{format::capitalized(words)}</span> }.into_any()
}

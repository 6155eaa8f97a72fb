//! The small parts that every screen is made of.

mod choice;
mod dialog;
mod fetched;
mod field;
mod icon;
mod job_type;
mod menu;
mod status;
mod submission;
mod toast;

use leptos::prelude::*;
use wasm_bindgen::JsCast;

pub use self::{
    choice::{Cards, Choice, Names, Suggestions},
    dialog::{Dialog, FormDialog},
    fetched::{Fetched, awaited, fetched},
    field::{Binding, Checkbox, Control, Field, FieldMessage},
    icon::{Icon, IconButton},
    job_type::describe_type,
    menu::{Menu, MenuItem},
    status::status_label,
    submission::{Refusal, Submission},
    toast::{ToastArea, Toasts},
};

/// Stands where there is nothing to show, and says what to do next.
#[component]
pub fn Empty(icon: Icon, #[prop(into)] title: String, children: Children) -> impl IntoView {
    view! {
        <div class="empty">
            <div class="empty-icon">{icon.view()}</div>
            <h2>{title}</h2>
            {children()}
        </div>
    }
    .into_any()
}

pub fn set_title(title: &str) {
    document().set_title(&format!("{title} · Jobdeck"));
}

pub fn focus(selector: &str) {
    if let Ok(Some(element)) = document().query_selector(selector) {
        _ = element.unchecked_into::<web_sys::HtmlElement>().focus();
    }
}

/// For an element that a change just made is yet to draw.
pub fn focus_soon(selector: String) {
    request_animation_frame(move || focus(&selector));
}

/// The second click of a double click. It would do an action twice, or land on whatever the first has put in its place.
pub fn is_repeat(click: &web_sys::MouseEvent) -> bool {
    click.detail() > 1
}

/// Runs `action` when `key` is pressed outside a text field, dialog or menu, for as long as the caller is on screen.
pub fn on_shortcut(key: &'static str, action: impl Fn() + 'static) {
    let listener = window_event_listener(leptos::ev::keydown, move |event| {
        let target = event.target().and_then(|target| target.dyn_into::<web_sys::Element>().ok());
        let taken = target.and_then(|target| target.closest("input, textarea, select, dialog, [role=menu]").ok()?);
        let plain = !(event.ctrl_key() || event.meta_key() || event.alt_key() || event.default_prevented());
        if taken.is_none() && plain && event.key() == key {
            event.prevent_default();
            action();
        }
    });
    on_cleanup(move || listener.remove());
}

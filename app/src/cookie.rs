//! What a browser remembers of its user's choices.

use leptos::prelude::document;
use wasm_bindgen::JsCast;
use web_sys::HtmlDocument;

use crate::address;

const YEAR_SECONDS: u32 = 365 * 24 * 3600;

pub fn set(name: &str, value: &str) {
    let path = Some(address::base()).filter(|base| !base.is_empty()).unwrap_or_else(|| "/".into());
    let cookie = format!("jobdeck_{name}={value}; Path={path}; Max-Age={YEAR_SECONDS}; SameSite=Lax");
    _ = document().unchecked_into::<HtmlDocument>().set_cookie(&cookie);
}

pub fn is(name: &str, value: &str) -> bool {
    let cookies = document().unchecked_into::<HtmlDocument>().cookie().unwrap_or_default();
    cookies.split("; ").any(|cookie| cookie == format!("jobdeck_{name}={value}"))
}

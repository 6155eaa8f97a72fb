//! Files that the user picks, and text that is saved as a file.

use js_sys::{Array, Promise, Reflect};
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Blob, FileReader, HtmlInputElement, Url};

use super::Icon;
use crate::api::{self, Answer};

/// Gives each file with its name.
pub fn file_button(words: &'static str, is_multiple: bool, on_pick: Callback<Vec<(String, Blob)>>) -> AnyView {
    let pick = move |event: web_sys::Event| {
        let input: HtmlInputElement = event_target(&event);
        let files = Array::from(&Reflect::get(&input, &"files".into()).unwrap_or_default());
        let name = |file: &_| Reflect::get(file, &"name".into()).ok()?.as_string();
        on_pick.run(files.iter().map(|file| (name(&file).unwrap_or_default(), file.unchecked_into())).collect());
        // Or picking the same file again would be no change.
        input.set_value("");
    };
    view! {
        <label class="button file-button">
            {Icon::UPLOAD.view()}
            {words}
            <input type="file" class="unseen" multiple=is_multiple on:change=pick />
        </label>
    }
    .into_any()
}

/// The file is UTF-8, or what its byte order mark says.
pub async fn read_text(file: Blob) -> Answer<String> {
    let read = async {
        let reader = FileReader::new().ok()?;
        reader.read_as_text(&file).ok()?;
        Promise::new(&mut |done, _| reader.set_onloadend(Some(&done))).await.ok()?;
        reader.result().ok()?.as_string().filter(|text| !text.contains(char::REPLACEMENT_CHARACTER))
    };
    read.await.ok_or_else(|| api::problem(0, "This file cannot be read as text. Save it as UTF-8.".into()))
}

pub fn download_button(words: &'static str, file_name: String, text: &str) -> AnyView {
    let url = Blob::new_with_str_sequence(&Array::of1(&text.into()))
        .and_then(|blob| Url::create_object_url_with_blob(&blob))
        .unwrap_or_default();
    let href = url.clone();
    on_cleanup(move || _ = Url::revoke_object_url(&url));
    download_link(words, href, file_name)
}

/// With an empty `file_name`, the server names the file.
pub fn download_link(words: &'static str, href: String, file_name: String) -> AnyView {
    view! { <a class="button small" href=href download=file_name>{Icon::DOWNLOAD.view()}{words}</a> }.into_any()
}

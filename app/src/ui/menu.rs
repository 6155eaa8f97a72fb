//! A menu under the button that opened it. It is open for as long as it is mounted.

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{HtmlElement, KeyboardEvent};

use super::{Icon, IconButton, focus};

#[component]
pub fn Menu(label: String, opener: HtmlElement, on_close: Callback<()>, children: Children) -> impl IntoView {
    let (button, page) =
        (opener.get_bounding_client_rect(), document().body().map(|body| body.get_bounding_client_rect()));
    let (page_width, page_height) = page.map(|page| (page.width(), page.height())).unwrap_or_default();
    let (edge, distance) = if button.top() > page_height * 0.55 {
        ("bottom", page_height - button.top())
    } else {
        ("top", button.bottom())
    };

    let opener = StoredValue::new_local(opener);
    on_cleanup(move || _ = opener.read_value().focus());
    let close = move || on_close.run(());
    let on_key = move |event: KeyboardEvent| {
        let item = event_target::<web_sys::Element>(&event);
        let step = |sibling: Option<web_sys::Element>, otherwise| match sibling {
            Some(sibling) => _ = sibling.unchecked_into::<HtmlElement>().focus(),
            None => focus(otherwise),
        };
        match event.key().as_str() {
            "ArrowDown" => step(item.next_element_sibling(), FIRST_ITEM),
            "ArrowUp" => step(item.previous_element_sibling(), LAST_ITEM),
            "Home" => focus(FIRST_ITEM),
            "End" => focus(LAST_ITEM),
            "Escape" | "Tab" => close(),
            _ => return,
        }
        event.prevent_default();
    };
    Effect::new(|| focus(FIRST_ITEM));

    view! {
        <div class="menu-backdrop" on:click=move |_| close()></div>
        <div
            role="menu"
            aria-label=label
            style=(edge, format!("{distance}px"))
            style:right=format!("{}px", page_width - button.right())
            on:keydown=on_key
        >
            {children()}
        </div>
    }
    .into_any()
}

const FIRST_ITEM: &str = "[role=menuitem]:first-child";
const LAST_ITEM: &str = "[role=menuitem]:last-child";

/// The caller adds `on:click`.
#[component]
pub fn MenuItem(icon: Icon, label: &'static str) -> impl IntoView {
    view! { <button role="menuitem" tabindex="-1">{icon.view()}{label}</button> }
}

/// `on_open` gets the button, for the menu to stand under.
pub fn menu_button(label: String, on_open: Box<dyn Fn(HtmlElement)>) -> AnyView {
    let open = move |click: web_sys::MouseEvent| {
        click.current_target().into_iter().for_each(|it| on_open(it.unchecked_into()))
    };
    view! { <IconButton icon=Icon::MORE label attr:aria-haspopup="menu" on:click=open /> }.into_any()
}

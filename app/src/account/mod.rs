//! The signed-in user's password and API tokens.

mod password;
mod tokens;

use leptos::{prelude::*, task::spawn_local};

use self::{password::Password, tokens::Tokens};
use crate::{address, api, feed::Backoff, ui::set_title};

#[derive(Clone, Copy)]
pub struct SignedIn {
    /// None until the server has said.
    pub has_password: RwSignal<Option<bool>>,
}

impl SignedIn {
    pub fn load() -> Self {
        let has_password = RwSignal::new(None);
        spawn_local(async move {
            let mut backoff = Backoff::default();
            loop {
                match api::account().await {
                    Ok(account) => return has_password.set(Some(account.has_password)),
                    Err(_) => backoff.wait().await,
                }
            }
        });
        Self { has_password }
    }

    pub fn user() -> String {
        address::page_data("user").unwrap_or_default()
    }
}

#[component]
pub fn AccountScreen() -> impl IntoView {
    set_title("Account");
    let SignedIn { has_password } = expect_context();
    view! {
        <div class="page account">
            <header>
                <h1>"Account"</h1>
                <p class="hint">"Signed in as "<strong>{SignedIn::user()}</strong></p>
            </header>
            <For each=move || has_password.get() key=|is_set| *is_set let:is_set>
                <Password is_set />
            </For>
            <Tokens />
        </div>
    }
    .into_any()
}

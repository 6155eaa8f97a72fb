//! The field that picks a saved connection.

use jobdeck_model::{connection::ConnectionInfo, name::folded};
use leptos::prelude::*;

use super::kind::Kind;
use crate::{
    api::{self, Answer},
    ui::{Binding, Control, Field},
};

/// The saved connections.
#[derive(Clone, Copy)]
pub struct Connections(pub LocalResource<Answer<Vec<ConnectionInfo>>>);

impl Connections {
    pub fn load() -> Self {
        Self(LocalResource::new(api::connections))
    }

    pub fn named(self, name: &str) -> Option<ConnectionInfo> {
        self.listed().into_iter().find(|connection| folded(&connection.name) == folded(name))
    }

    pub fn listed(self) -> Vec<ConnectionInfo> {
        self.0.get().and_then(Result::ok).unwrap_or_default()
    }
}

#[component]
pub fn ConnectionField(
    #[prop(into)] label: String,
    connections: Connections,
    #[prop(into)] binding: Binding<String>,
    error: Signal<Option<String>>,
    #[prop(optional)] class: &'static str,
) -> impl IntoView {
    let option = |ConnectionInfo { name, url, .. }| {
        let words = Kind::of_text(&url).map_or(name.clone(), |kind| format!("{name} ({})", kind.title));
        (name, words)
    };
    let options = Signal::derive(move || {
        let listed = connections.listed().into_iter().map(option);
        [(String::new(), "Choose a connection".into())].into_iter().chain(listed).collect()
    });
    let name = binding.value;
    let hint = Signal::derive(move || connections.named(&name.read()).map(|found| found.url).unwrap_or_default());
    let error = Signal::derive(move || connections.0.get().and_then(Result::err).map(|it| it.detail).or(error.get()));
    view! { <Field label binding control=Control::Select(options) error hint class /> }
}

//! A test of a connection, and its result.

use jobdeck_model::connection::{TestConnection, Tested};
use leptos::prelude::*;

use crate::{
    api, format,
    ui::{Fetched, Icon, fetched},
};

#[derive(Clone, Copy)]
pub struct Test {
    /// Each press is numbered, so that the same test can be asked for again.
    asked: RwSignal<(u32, Option<TestConnection>)>,
    result: Fetched<Tested>,
}

impl Default for Test {
    fn default() -> Self {
        let asked = RwSignal::new((0, None::<TestConnection>));
        let question = move || asked.with(|(press, test)| Some((*press, test.clone()?)));
        Self { asked, result: fetched(question, async |(_, test)| api::test_connection(&test).await) }
    }
}

impl Test {
    pub fn run(self, test: TestConnection) {
        self.asked.update(|asked| *asked = (asked.0 + 1, Some(test)));
    }

    pub fn forget(self) {
        self.asked.update(|(_, test)| *test = None);
    }

    pub fn view(self) -> AnyView {
        let outcome = move || {
            self.asked.read().1.as_ref()?;
            let (class, icon, text) = match self.result.get() {
                None => ("", Icon::QUEUED, "Testing…".into()),
                Some(Ok(tested)) => ("good", Icon::SUCCEEDED, tested.summary),
                Some(Err(problem)) => (
                    "bad",
                    Icon::FAILED,
                    problem.errors.into_iter().next().map_or(problem.detail, |error| format::message(&error.message)),
                ),
            };
            Some(view! { <p class=format!("finding {class}")>{icon.view()}<span>{text}</span></p> })
        };
        view! { <div role="status" aria-label="Test result">{outcome}</div> }.into_any()
    }
}

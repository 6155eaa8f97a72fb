//! The state that the editor's sections share.

use jobdeck_model::{
    job::{JobSpec, JobType},
    validation::FieldError,
};
use leptos::prelude::*;

use super::{draft::Draft, prompts::Prompt, source::Source};
use crate::{
    connections::Connections,
    ui::{Binding, Submission},
};

#[derive(Clone, Copy)]
pub struct Form {
    pub draft: RwSignal<Draft>,
    pub submission: Submission,
    pub checked: Memo<Result<JobSpec, Vec<FieldError>>>,
    /// Until the user has tried to save, an empty field is not yet a mistake.
    pub attempted: RwSignal<bool>,
    pub job_type: Memo<JobType>,
    pub connections: Connections,
    pub source: Source,
    pub prompt: RwSignal<Option<Prompt>>,
}

/// Leads from the draft to one of its values. There is none if the value's row has just been removed.
pub trait Lens<T>: Fn(&mut Draft) -> Option<&mut T> + Copy + Send + Sync + 'static {}

impl<T, F: Fn(&mut Draft) -> Option<&mut T> + Copy + Send + Sync + 'static> Lens<T> for F {}

impl Form {
    pub fn new(draft: Draft) -> Self {
        let draft = RwSignal::new(draft);
        let checked = Memo::new(move |_| draft.read().check());
        let job_type = Memo::new(move |_| draft.read().job_type);
        let source = Memo::new(move |_| {
            let has_tables = matches!(job_type.get(), JobType::Standard | JobType::SyncAll);
            Some(draft.read().replication.from.clone()).filter(|name| has_tables && !name.is_empty())
        });
        Self {
            draft,
            submission: Submission::default(),
            checked,
            attempted: RwSignal::new(false),
            job_type,
            connections: Connections::load(),
            source: Source::new(source),
            prompt: RwSignal::new(None),
        }
    }

    pub fn edit(self, edit: impl FnOnce(&mut Draft)) {
        self.draft.update(edit);
        self.submission.problem.set(None);
    }

    /// Reads through the same function that an edit writes through, so that each field is named once.
    pub fn peek<T>(self, read: impl FnOnce(&mut Draft) -> T) -> T {
        self.draft.track();
        read(&mut self.draft.write_untracked())
    }

    pub fn bind<T: Clone + Default + PartialEq + Send + Sync + 'static>(self, lens: impl Lens<T>) -> Binding<T> {
        let value = Memo::new(move |_| self.peek(|draft| lens(draft).cloned().unwrap_or_default()));
        let set = move |value| {
            self.edit(|draft| {
                if let Some(slot) = lens(draft) {
                    *slot = value;
                }
            });
        };
        Binding { value: value.into(), set: Callback::new(set) }
    }

    /// The fault at a path such as `tasks.0.run`, whether this form or the server found it.
    pub fn error(self, path: &str, is_empty: bool) -> Option<String> {
        let checked = self.checked.read();
        let found = checked.as_ref().err().and_then(|errors| errors.iter().find(|error| error.field == path));
        let due = found.filter(|_| !is_empty || self.attempted.get());
        due.map(|error| error.message.clone()).or_else(|| self.submission.error(path))
    }

    pub fn fault(self, path: impl Into<String>) -> Signal<Option<String>> {
        let path = path.into();
        Signal::derive(move || self.error(&path, false))
    }

    pub fn has_fault_in_task(self, position: usize) -> bool {
        let prefix = format!("tasks.{position}.");
        let has_one = |errors: &[FieldError]| errors.iter().any(|error| error.field.starts_with(&prefix));
        self.attempted.get() && self.checked.read().as_ref().is_err_and(|errors| has_one(errors))
            || self.submission.problem.read().as_ref().is_some_and(|problem| has_one(&problem.errors))
    }

    /// As `text`, for a setting that is left out when its field is empty.
    pub fn optional(
        self,
        path: impl Into<String>,
        lens: impl Lens<Option<String>>,
    ) -> (Binding<String>, Signal<Option<String>>) {
        let (path, Binding { value, set }) = (path.into(), self.bind(lens));
        let set = move |text: String| set.run(Some(text).filter(|text| !text.is_empty()));
        let error = Signal::derive(move || self.error(&path, value.read().is_none()));
        (Binding::new(move || value.get().unwrap_or_default(), set), error)
    }

    /// A text field's value and its fault.
    pub fn text(self, path: impl Into<String>, lens: impl Lens<String>) -> (Binding<String>, Signal<Option<String>>) {
        let (path, binding) = (path.into(), self.bind(lens));
        let value = binding.value;
        (binding, Signal::derive(move || self.error(&path, value.read().is_empty())))
    }
}

//! The dialogs that save and remove a calendar or a lock.

use jobdeck_model::{api::Problem, name::folded, validation::FieldError};
use leptos::prelude::*;

use super::entry::{Entry, Kind};
use crate::{
    api,
    ui::{Control, Field, FormDialog, Submission},
};

/// `on_done` gets a sentence about what was done.
pub fn save_dialog(kind: Kind, saved: Option<Entry>, on_done: Callback<String>, on_close: Callback<()>) -> AnyView {
    let (submission, noun, is_new) = (Submission::default(), kind.noun(), saved.is_none());
    let title = saved.as_ref().map_or(format!("Add {noun}"), |entry| format!("Edit {}", entry.name));
    let Entry { name, value, description } = saved.unwrap_or_default();
    let [name, value, description] = [name, value, description].map(RwSignal::new);
    let save = move |()| {
        let entry = Entry { name: name.get(), value: value.get(), description: description.get() };
        let done = format!("Saved {}.", entry.name);
        let request = async move {
            // Applying would replace the other without a word.
            if is_new && kind.load().await?.iter().any(|other| folded(&other.name) == folded(&entry.name)) {
                let errors = vec![FieldError::new(
                    format!("{}.0.name", kind.list()),
                    format!("There is already a {noun} of this name."),
                )];
                return Err(Problem { errors, ..api::problem(api::CONFLICT, String::new()) });
            }
            kind.save(entry).await
        };
        submission.send(request, move |()| on_done.run(done));
    };
    let field =
        move |label: &'static str, key: &'static str, binding: RwSignal<String>, control, hint: &'static str| {
            let path = format!("{}.0.{key}", kind.list());
            let error = Signal::derive(move || {
                let faults = submission.problem.get()?.errors.into_iter();
                faults.filter(|fault| fault.field.starts_with(&path)).map(|fault| fault.message).next()
            });
            view! { <Field label binding error control hint /> }
        };
    let mut fields = Vec::from_iter(is_new.then(|| field("Name", "name", name, Control::Line, "")));
    match kind {
        Kind::Calendar => {
            let hint = "One on each line: a date (2027-03-26), a day of every year (12-25), a range of either \
                        (12-24..01-02), or weekdays (sat-sun).";
            fields.push(field("Description", "description", description, Control::Line, ""));
            fields.push(field("Days", "days", value, Control::Lines, hint));
        }
        Kind::Lock => {
            fields.push(field("Limit", "limit", value, Control::Line, "Runs that may hold it at once on each host."))
        }
    }
    view! {
        <FormDialog title confirm=format!("Save {noun}") submission fields=&["calendars", "locks"] on_submit=Callback::new(save) on_close>
            {fields}
        </FormDialog>
    }
    .into_any()
}

pub fn remove_dialog(kind: Kind, name: String, on_done: Callback<String>, on_close: Callback<()>) -> AnyView {
    let (submission, title, confirm) =
        (Submission::default(), format!("Remove {name}"), format!("Remove {}", kind.noun()));
    let remove = move |()| {
        let (name, done) = (name.clone(), format!("Removed {name}."));
        submission.send(async move { api::remove_from(kind.list(), &name).await }, move |()| on_done.run(done));
    };
    let effect = match kind {
        Kind::Calendar => "Its days are removed for good. A calendar that a schedule names cannot be removed.",
        Kind::Lock => "The jobs that name it then take it one at a time.",
    };
    view! {
        <FormDialog title confirm dangerous=true submission on_submit=Callback::new(remove) on_close><p>{effect}</p></FormDialog>
    }
    .into_any()
}

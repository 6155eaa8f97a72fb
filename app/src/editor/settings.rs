//! The fields of a job that hold one value each.

use jobdeck_model::{job::DEFAULT_LOG_CAP_MIB, status::Priority};
use leptos::prelude::*;

use super::{draft::Draft, form::Form};
use crate::{
    format,
    ui::{Checkbox, Control, Field},
};

#[component]
pub fn Identity(form: Form) -> impl IntoView {
    view! {
        <section class="card identity">
            <Text form path="name" value=|draft| &mut draft.name label="Name" placeholder="nightly-report" />
            <Text form path="folder" value=|draft| &mut draft.folder label="Folder" />
            <Text
                form
                path="description"
                value=|draft| &mut draft.description
                label="Description"
                control=Control::Lines
            />
        </section>
    }
    .into_any()
}

#[component]
pub fn Settings(form: Form) -> impl IntoView {
    let priority = move |&priority: &Priority| {
        view! {
            <label>
                <input
                    type="radio"
                    name="priority"
                    prop:checked=move || form.draft.read().priority == priority
                    on:change=move |_| form.edit(|draft| draft.priority = priority)
                />
                {format::capitalized(priority.into())}
            </label>
        }
    };
    view! {
        <section class="card settings">
            <h2>"Settings"</h2>
            <fieldset>
                <legend>"Priority"</legend>
                <div class="segments">{Priority::ALL.iter().map(priority).collect_view()}</div>
            </fieldset>
            <Text
                form
                path="timeout"
                value=|draft| &mut draft.timeout
                label="Time-out"
                placeholder="None"
                hint="For all tasks together, as in 90s, 30m or 2h."
            />
            <Text
                form
                path="concurrency"
                value=|draft| &mut draft.concurrency
                label="Concurrency"
                hint="Runs at once on each host. Any more wait their turn."
            />
            <Text
                form
                path="working_dir"
                value=|draft| &mut draft.working_dir
                label="Working directory"
                placeholder="The home directory"
            />
            <Text form path="shell" value=|draft| &mut draft.shell label="Shell" placeholder="bash -e -o pipefail" />
            <Text
                form
                path="warning_exit_codes"
                value=|draft| &mut draft.warning_exit_codes
                label="Warning exit codes"
                placeholder="None"
                hint="Codes that count as a warning, as in 3, 24."
            />
            <Text
                form
                path="log_cap_mib"
                value=|draft| &mut draft.log_cap_mib
                label="Log cap (MiB)"
                placeholder=DEFAULT_LOG_CAP_MIB.to_string()
                hint="A longer log keeps its head and its tail."
            />
            <Checkbox
                label="Continue on error"
                binding=form.bind(|draft| Some(&mut draft.continue_on_error))
                hint="Go on after a task fails. The run still ends as failed."
            />
            <Checkbox
                label="Leave processes running"
                binding=form.bind(|draft| Some(&mut draft.leave_running))
                hint="Spare the processes that a task leaves behind."
            />
        </section>
    }
    .into_any()
}

#[component]
pub fn Text(
    form: Form,
    path: &'static str,
    value: fn(&mut Draft) -> &mut String,
    label: &'static str,
    #[prop(optional, into)] placeholder: String,
    #[prop(optional)] hint: &'static str,
    #[prop(optional)] control: Control,
) -> impl IntoView {
    let (binding, error) = form.text(path, move |draft| Some(value(draft)));
    view! { <Field label binding error placeholder hint control /> }
}

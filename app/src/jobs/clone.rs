//! The dialog that copies a job under a new name.

use jobdeck_model::{
    job::{CloneJob, JobSpec},
    name,
};
use leptos::prelude::*;

use crate::{
    address, api, format,
    ui::{Checkbox, Field, FormDialog, Submission, Toasts},
};

const NAMED_TASKS: usize = 5;

#[component]
pub fn CloneDialog(job: JobSpec, on_close: Callback<()>) -> impl IntoView {
    let (submission, toasts) = (Submission::default(), expect_context::<Toasts>());
    let name = RwSignal::new(format!("{}-copy", job.name));
    let [tasks, events, settings] = [true; 3].map(RwSignal::new);

    let namesake = LocalResource::new(move || {
        let name = name.get();
        async move {
            name::check(&name).ok()?;
            api::jobs(&address::only_job(&name), 1).await.ok()?.items.pop().map(|job| job.name)
        }
    });
    let mistake = Memo::new(move |_| {
        // The answer may be about an earlier keystroke.
        let taken = namesake.get().flatten().filter(|other| name::folded(other) == name::folded(&name.read()));
        name::check(&name.read()).err().or(taken.map(|other| format!("There is already a job named {other}.")))
    });
    Effect::watch(move || name.track(), move |(), _, _| submission.problem.set(None), false);

    let (tasks_hint, settings_hint) = (tasks_copied(&job), settings_copied(&job));
    let original = job.name.clone();
    let clone = move |()| {
        let clone = CloneJob {
            tasks: tasks.get(),
            events: events.get(),
            settings: settings.get(),
            ..CloneJob::named(name.get())
        };
        let original = original.clone();
        submission.send(async move { api::clone_job(&original, &clone).await }, move |job| {
            toasts.done(format!("Added {}.", job.spec.name));
            on_close.run(());
        });
    };
    view! {
        <FormDialog
            title="Clone job"
            confirm="Clone job"
            disabled=Signal::derive(move || mistake.read().is_some())
            submission
            fields=&["name"]
            on_submit=Callback::new(clone)
            on_close
        >
            <p>
                "The clone of "<strong>{job.name}</strong>
                " gets its folder, description, parameters, environment, shell and working directory. "
                "History is not copied."
            </p>
            <Field
                label="New name"
                binding=name
                error=Signal::derive(move || mistake.get().or_else(|| submission.error("name")))
            />
            <fieldset class="choices">
                <legend>"Also copy"</legend>
                <Checkbox label="Tasks" binding=tasks hint=tasks_hint />
                <Checkbox label="Events" binding=events hint="This job has no events." />
                <Checkbox label="Additional settings" binding=settings hint=settings_hint />
            </fieldset>
        </FormDialog>
    }
    .into_any()
}

fn tasks_copied(job: &JobSpec) -> String {
    let names: Vec<_> = (0..job.tasks.len().min(NAMED_TASKS)).map(|position| job.task_name(position)).collect();
    let more = if job.tasks.len() > NAMED_TASKS { " and more" } else { "" };
    match job.tasks.len() {
        0 => "This job has no tasks.".into(),
        count => format!("{}: {}{more}.", format::counted(count as u64, "task"), names.join(", ")),
    }
}

/// Names the settings that a clone would lose without this choice.
fn settings_copied(job: &JobSpec) -> String {
    let bare = job.cloned_as(&CloneJob { settings: false, ..CloneJob::named("") });
    let codes: Vec<_> = job.warning_exit_codes.iter().map(u8::to_string).collect();
    let settings = [
        (job.priority != bare.priority).then(|| format!("{} priority", job.priority)),
        job.timeout.map(|timeout| format!("time-out {timeout}")),
        (job.concurrency != bare.concurrency).then(|| format!("concurrency {}", job.concurrency)),
        (!codes.is_empty()).then(|| format!("warning on exit code {}", codes.join(" or "))),
        job.continue_on_error.then(|| "continue on error".into()),
        job.leave_running.then(|| "leave processes running".into()),
        job.log_cap_mib.map(|cap| format!("log cap {cap} MiB")),
    ];
    let changed = match settings.into_iter().flatten().collect::<Vec<_>>().join(", ") {
        list if list.is_empty() => "All are at their defaults".into(),
        list => format::capitalized(&list),
    };
    format!("{changed}. This job has no schedule or notifications.")
}

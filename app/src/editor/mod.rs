//! The screen that adds or edits a job.

mod draft;
mod entries;
mod environment;
mod events;
mod form;
mod hosts;
mod members;
mod params;
mod policies;
mod prompts;
mod replication;
mod schedule;
mod section;
mod settings;
mod source;
mod tasks;
mod unsaved;
mod values;

use jobdeck_model::{
    api::Submit,
    job::{Job, JobSpec, JobType, Task},
};
use leptos::prelude::*;
use leptos_router::hooks::use_params_map;

pub use self::unsaved::Unsaved;
use self::{
    form::Form,
    prompts::{Prompt, Prompts},
    replication::{Advanced, Ends, TypeCards},
    section::{keyed, shown},
    settings::{Identity, Settings},
    tasks::Tasks,
    unsaved::Edit,
};
use crate::{
    address::{self, JOBS, Navigator, href},
    api::{self, Answer},
    ui::{Empty, Icon, Toasts, describe_type, focus, focus_soon, set_title},
};

#[component]
pub fn AddJobScreen() -> impl IntoView {
    set_title("Add Job");
    Effect::new(|| focus(".identity input"));
    view! { <Editor saved=None /> }
}

#[component]
pub fn EditJobScreen() -> impl IntoView {
    let params = use_params_map();
    let job = LocalResource::new(move || {
        let name = params.read().get("name").unwrap_or_default();
        set_title(&name);
        async move { api::job(&name).await }
    });
    let show = |job: Answer<Job>| match job {
        Ok(job) => view! { <Editor saved=Some(job) /> }.into_any(),
        Err(problem) => view! {
            <Empty icon=Icon::UNKNOWN title="This job cannot be shown">
                <p>{problem.detail}</p>
                <a class="button primary" href=href(JOBS)>"Show all jobs"</a>
            </Empty>
        }
        .into_any(),
    };
    move || job.get().map(show)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Saving {
    Only,
    AndRun,
    /// In place of a version that someone else has saved meanwhile.
    Overwrite,
}

#[component]
fn Editor(saved: Option<Job>) -> impl IntoView {
    let saved_name = saved.as_ref().map(|job| job.spec.name.clone());
    let (navigator, toasts) = (Navigator::new(), expect_context::<Toasts>());
    let blank = || JobSpec { tasks: vec![Task::default()], ..JobSpec::named("") };
    let title = saved.as_ref().map_or("Add Job".into(), |job| job.spec.name.clone());
    let version = saved.as_ref().map(|job| format!("Version {}, saved by {}", job.version, job.saved_by.user));

    let (unsaved, id) = (expect_context::<Unsaved>(), saved.as_ref().map(|job| job.id));
    let untouched = StoredValue::new(Edit {
        origin: saved.as_ref().map(|job| (job.spec.name.clone(), job.version)),
        draft: saved.map_or_else(blank, |job| job.spec).into(),
    });
    let is_restored = RwSignal::new(unsaved.of(id).is_some());
    let Edit { draft, origin } = unsaved.of(id).unwrap_or_else(|| untouched.get_value());
    let (form, origin) = (Form::new(draft), StoredValue::new(origin));
    unsaved.follow(id, move || {
        let draft = form.draft.get();
        (draft != untouched.read_value().draft).then(|| Edit { draft, origin: origin.get_value() })
    });
    let discard = move |_| {
        let untouched = untouched.get_value();
        origin.set_value(untouched.origin);
        form.edit(|draft| *draft = untouched.draft);
        is_restored.set(false);
    };

    let save = move |saving| {
        form.attempted.set(true);
        let Ok(spec) = form.checked.get() else { return };
        let origin = origin.get_value();
        let request = async move {
            let job = store(&spec, origin, saving).await?;
            unsaved.forget(id);
            Ok((
                if saving == Saving::AndRun {
                    Some(api::submit(&job.spec.name, &Submit::default()).await)
                } else {
                    None
                },
                job,
            ))
        };
        form.submission.send(request, move |(run, job)| match run {
            Some(Ok(run)) => navigator.go(&address::run(run.row.id)),
            Some(Err(problem)) => {
                toasts.refused(format!("Saved {}, but it was not run. {problem}", job.spec.name));
                navigator.go(JOBS);
            }
            None => {
                toasts.done(format!("Saved {}.", job.spec.name));
                navigator.go(JOBS);
            }
        });
    };
    let save_checked = move |saving| match form.checked.get() {
        Ok(job) if job.r#type() == JobType::Cdc => {
            form.prompt.set(Some(Prompt::Check(job.into(), Some(saving))));
        }
        _ => save(saving),
    };
    let has_faults = move || {
        let refused = form.submission.problem.read().as_ref().is_some_and(|problem| !problem.errors.is_empty());
        refused || form.attempted.get() && form.checked.read().is_err()
    };
    // Only a press of a button moves the focus; a fault that appears while typing must not.
    Effect::new(move || {
        form.attempted.track();
        if !form.submission.busy.get() && untrack(has_faults) {
            focus_soon(".editor [aria-invalid=true]".into());
        }
    });
    let refusal = move || {
        let problem = form.submission.problem.get().filter(|problem| problem.errors.is_empty())?;
        let overwrite = (problem.status == api::CONFLICT).then(|| {
            view! {
                <button type="button" class="link" on:click=move |_| save(Saving::Overwrite)>"Save mine anyway"</button>
            }
        });
        Some(view! { <p class="error" role="alert">{problem.detail}" "{overwrite}</p> })
    };
    let submit = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        save_checked(Saving::Only);
    };
    let (is_new, replicates) = (saved_name.is_none(), move || form.job_type.get().replicates());

    view! {
        <form class="editor" novalidate on:submit=submit>
            <header class="page-bar">
                <h1><a href=href(JOBS)>"Jobs"</a><span>{title}</span></h1>
                <span class="badge" hidden=is_new>{move || describe_type(form.job_type.get()).1}</span>
                <span class="hint">{version}</span>
                <span class="hint" hidden=move || !is_restored.get()>
                    "Your unsaved changes are restored. "
                    <button type="button" class="link" on:click=discard>"Discard them"</button>
                </span>
                <div class="buttons">
                    <span class="field-error" hidden=move || !has_faults()>"Correct the marked fields."</span>
                    <a class="button" href=href(JOBS) on:click=move |_| unsaved.forget(id)>"Cancel"</a>
                    <button type="button" class="button" hidden=move || !replicates() on:click=move |_| form.ask_about(Prompt::Preview)>
                        {Icon::VIEW.view()}
                        "Preview"
                    </button>
                    <button type="button" class="button" on:click=move |_| save_checked(Saving::AndRun)>
                        {Icon::PLAY.view()}
                        "Save and run"
                    </button>
                    <button class="button primary">"Save"</button>
                </div>
                {refusal}
            </header>
            <div class="editor-columns">
                {is_new.then(|| view! { <TypeCards form /> })}
                <div>
                    <Identity form />
                    {sections(form)}
                </div>
                <div>
                    {shown(replicates, move || view! { <Advanced form /> }.into_any())}
                    <Settings form />
                </div>
            </div>
        </form>
        <Prompts form saved=saved_name save=Callback::new(save) />
    }
    .into_any()
}

/// What the job does, and then the closed sections.
fn sections(form: Form) -> Vec<AnyView> {
    let work = move || match form.job_type.get() {
        JobType::Group => members::members(form),
        job_type => {
            let ends = job_type.replicates().then(|| view! { <Ends form job_type /> });
            view! { {ends}<Tasks form job_type /> }.into_any()
        }
    };
    vec![
        keyed(move || form.job_type.get() as u8, work),
        shown(move || form.job_type.get() != JobType::Group, move || hosts::hosts(form)),
        schedule::schedule(form),
        shown(move || form.job_type.get() != JobType::Group, move || policies::retries(form)),
        policies::waiting(form),
        params::params(form),
        events::events(form),
        shown(move || form.draft.read().starts_processes(), move || environment::environment(form)),
    ]
}

async fn store(spec: &JobSpec, origin: Option<(String, u32)>, saving: Saving) -> Answer<Job> {
    match origin {
        None => api::create_job(spec).await,
        Some((name, _)) if saving == Saving::Overwrite => {
            api::update_job(&name, api::job(&name).await?.version, spec).await
        }
        Some((name, version)) => api::update_job(&name, version, spec).await,
    }
}

//! The questions before a job is stopped or removed.

use jobdeck_model::{api::Stopped, list::JobRow};
use leptos::prelude::*;

use crate::{
    api,
    format::counted,
    ui::{FormDialog, Submission, Toasts},
};

#[component]
pub fn StopDialog(job: Memo<JobRow>, on_close: Callback<()>) -> impl IntoView {
    let (submission, toasts) = (Submission::default(), expect_context::<Toasts>());
    let counts = move || job.with(|job| (u64::from(job.running), u64::from(job.waiting)));
    let total = move || counts().0 + counts().1;
    let stop = move |()| {
        let name = job.get().name;
        submission.send(async move { api::stop_job(&name).await }, move |Stopped { killed, canceled }| {
            toasts.done(format!("Killed {} and canceled {}.", counted(killed, "run"), counted(canceled, "run")));
            on_close.run(());
        });
    };
    let effect = move || {
        let (running, waiting) = counts();
        format!("This kills {} and cancels {}.", counted(running, "running run"), counted(waiting, "waiting run"))
    };
    view! {
        <FormDialog
            title=format!("Stop {}", job.read_untracked().name)
            confirm=Signal::derive(move || format!("Stop {}", counted(total(), "run")))
            dangerous=true
            disabled=Signal::derive(move || total() == 0)
            submission
            on_submit=Callback::new(stop)
            on_close
        >
            <p>{effect}</p>
        </FormDialog>
    }
    .into_any()
}

#[component]
pub fn RemoveDialog(name: String, on_close: Callback<()>) -> impl IntoView {
    let (submission, toasts) = (Submission::default(), expect_context::<Toasts>());
    let title = format!("Remove {name}");
    let remove = move |()| {
        let (name, done) = (name.clone(), format!("Removed {name}."));
        submission.send(async move { api::remove_job(&name).await }, move |()| {
            toasts.done(done);
            on_close.run(());
        });
    };
    view! {
        <FormDialog title confirm="Remove job" dangerous=true submission on_submit=Callback::new(remove) on_close>
            <p>"The job's definition is removed for good. Its runs stay in the history."</p>
        </FormDialog>
    }
    .into_any()
}

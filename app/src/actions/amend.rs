//! Another time, priority or parameters, for a waiting run or for a relaunch.

use jobdeck_model::{
    api::Act,
    job::{Job, Param},
    lifecycle::Action,
    run::{RunDetail, RunId},
};
use leptos::prelude::*;

use super::Offer;
use crate::{
    api,
    clock::Clock,
    submit::Values,
    ui::{FormDialog, Submission, awaited, fetched},
};

#[component]
pub fn AmendDialog(offer: Offer, id: RunId, on_done: Callback<RunDetail>, on_close: Callback<()>) -> impl IntoView {
    let (submission, values, clock) = (Submission::default(), Values::default(), expect_context::<Clock>());
    let is_change = offer.action == Action::Change;
    let before = StoredValue::new(None);
    let subject = fetched(
        move || Some(id),
        async |id| {
            let run = api::run(id).await?;
            let job = api::job(&run.row.job).await.ok().filter(|job| job.id == u64::from(run.row.job_id));
            Ok((run, job))
        },
    );
    let fill = move |(run, job): (RunDetail, Option<Job>)| {
        // A relaunch takes the job as it is now. A waiting run keeps its version, whose types may be others.
        let declared = job.filter(|job| !is_change || job.version == run.job_version).map(|job| job.spec.params);
        let untyped = || run.params.keys().map(|name| (name.clone(), Param::text(""))).collect();
        let due_at = run.deliveries.first().map(|delivery| delivery.due_at);
        values.declare(declared.unwrap_or_else(untyped), run.row.priority);
        values.fill(run.params, None, due_at.filter(|&at| is_change && at > clock.now_untracked()));
        before.set_value(Some((values.params(), values.at())));
        values.fields(submission)
    };
    let send = move |()| {
        let (Some((old_params, old_at)), Ok(at)) = (before.get_value(), values.at()) else { return };
        let mut params = values.params();
        params.retain(|name, value| old_params.get(name) != Some(value));
        let at = (old_at != Ok(at)).then(|| at.unwrap_or(clock.now_untracked()));
        let act = Act { at, priority: Some(values.priority()), params, ..Act::default() };
        submission.send(async move { api::act(id, offer.action, &act).await }, move |run| on_done.run(run));
    };
    view! {
        <FormDialog
            title=offer.on(&format!("run {id}"))
            confirm=Offer::of(offer.action).on("run")
            submission
            fields=Values::FIELDS
            on_submit=Callback::new(send)
            on_close
        >
            {move || awaited(subject.get(), "Loading…", |subject| untrack(|| fill(subject)))}
        </FormDialog>
    }
    .into_any()
}

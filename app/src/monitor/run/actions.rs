//! The buttons for what the life cycle allows a run in its status.

use jobdeck_model::{api::Act, lifecycle::Action, run::RunId, status::Status, validation};
use leptos::prelude::*;

use crate::{
    api, format,
    ui::{Field, FormDialog, Icon, Refusal, Submission, is_repeat},
};

#[component]
pub fn Actions(
    id: RunId,
    status: Memo<Option<Status>>,
    show: Callback<Option<RunId>>,
    on_done: Callback<()>,
) -> impl IntoView {
    let (submission, killing) = (Submission::default(), RwSignal::new(false));
    let press = move |action, click| match action {
        _ if is_repeat(&click) => {}
        Action::Kill => killing.set(true),
        _ => submission.send(async move { api::act(id, action, &Act::default()).await }, move |run| {
            if run.row.id == id { on_done.run(()) } else { show.run(Some(run.row.id)) }
        }),
    };
    let button = move |action: Action| {
        let icon = match action {
            Action::Kill => Icon::STOP,
            Action::Cancel => Icon::CANCELED,
            _ => Icon::REFRESH,
        };
        view! {
            <button class="button" on:click=move |click| press(action, click)>
                {icon.view()}{format::capitalized(action.into())}
            </button>
        }
    };
    let allowed = move || {
        let status = status.get();
        let state =
            status.map(|status| jobdeck_model::lifecycle::State { status, is_in_error: false, is_recurring: false });
        [Action::Kill, Action::Cancel, Action::Relaunch]
            .into_iter()
            .filter(move |action| state.is_some_and(|state| action.is_allowed(state)))
    };
    view! {
        // Keyed, so that a press which began on Cancel cannot end on Kill.
        <For each=allowed key=|action| *action as u8 children=button />
        <Refusal submission />
        <Show when=move || killing.get()>
            <KillDialog id on_done on_close=Callback::new(move |()| killing.set(false)) />
        </Show>
    }
    .into_any()
}

#[component]
fn KillDialog(id: RunId, on_done: Callback<()>, on_close: Callback<()>) -> impl IntoView {
    let (submission, reason) = (Submission::default(), RwSignal::new(String::new()));
    let error =
        Signal::derive(move || validation::check_line(&reason.read()).err().or_else(|| submission.error("reason")));
    let kill = move |()| {
        let act =
            Act { reason: Some(reason.get().trim().to_owned()).filter(|text| !text.is_empty()), ..Act::default() };
        submission.send(async move { api::act(id, Action::Kill, &act).await }, move |_| {
            on_done.run(());
            on_close.run(());
        });
    };
    view! {
        <FormDialog
            title=format!("Kill run {id}")
            confirm="Kill run"
            dangerous=true
            submission
            fields=&["reason"]
            on_submit=Callback::new(kill)
            on_close
        >
            <p>"All of the run's processes are ended, and its remaining tasks are skipped."</p>
            <Field label="Reason" binding=reason error hint="Optional. It is kept with the run." />
        </FormDialog>
    }
    .into_any()
}

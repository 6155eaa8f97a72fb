//! The question before an action: on which runs, why, and for a hold, how long.

use jobdeck_model::{api::Act, lifecycle::Action, run::RunId, time::Period, validation};
use leptos::prelude::*;

use super::Offer;
use crate::{
    clock::Clock,
    format,
    ui::{Field, FormDialog, Submission},
};

const MAX_HOLD_MINUTES: u32 = 366 * 24 * 60;

#[component]
pub fn ConfirmDialog(
    offer: Offer,
    runs: Vec<RunId>,
    /// The caller sends it, and closes the dialog when that has succeeded.
    submission: Submission,
    on_confirm: Callback<Act>,
    on_close: Callback<()>,
) -> impl IntoView {
    let (clock, reason, minutes) = (expect_context::<Clock>(), RwSignal::default(), RwSignal::default());
    let reason_error = Signal::derive(move || reason.with(|text: &String| validation::check_line(text).err()));
    let hold = move || minutes.with(|text: &String| hold_length(text));
    let hold_error = Signal::derive(move || hold().err());
    let send = move |()| {
        let reason = Some(reason.get().trim().to_owned()).filter(|text| !text.is_empty());
        let at = hold().ok().flatten().map(|length| clock.now_untracked().plus(length));
        on_confirm.run(Act { reason, at, ..Act::default() });
    };
    let counted = format::counted(runs.len() as u64, "run");
    let (title, confirm, which) = match runs[..] {
        [id] => (offer.on(&format!("run {id}")), offer.on("run"), String::new()),
        _ => {
            let numbers: Vec<_> = runs.iter().map(RunId::to_string).collect();
            (offer.on(&counted), offer.on(&counted), format!("Runs {}. ", format::some_of(&numbers)))
        }
    };
    let release = (offer.action == Action::Hold).then(|| {
        let hint = "Optional. Without it, the hold lasts until someone releases it.";
        view! { <Field label="Release after (minutes)" binding=minutes error=hold_error hint /> }
    });
    view! {
        <FormDialog
            title
            confirm
            dangerous=matches!(offer.action, Action::Kill | Action::Skip | Action::Cancel)
            disabled=Signal::derive(move || reason_error.read().is_some() || hold_error.read().is_some())
            submission
            on_submit=Callback::new(send)
            on_close
        >
            <p>{which + effect(offer.action)}</p>
            <Field label="Reason" binding=reason error=reason_error hint="Optional. It is kept with the run." />
            {release}
        </FormDialog>
    }
    .into_any()
}

fn hold_length(minutes: &str) -> Result<Option<Period>, String> {
    match minutes.trim().parse() {
        _ if minutes.trim().is_empty() => Ok(None),
        Ok(minutes @ 1..=MAX_HOLD_MINUTES) => Ok(Some(Period::seconds(i64::from(minutes) * 60))),
        _ => Err(format!("Use a whole number from 1 to {}.", format::count(MAX_HOLD_MINUTES.into()))),
    }
}

fn effect(action: Action) -> &'static str {
    match action {
        Action::Kill => "All of a killed run's processes are ended, and its remaining tasks are skipped.",
        Action::Hold => "A held run does not start until it is released.",
        Action::Skip => "A skipped run never starts. Its group goes on.",
        Action::Cancel => "A canceled run never starts. Its group stops, as after an error.",
        Action::Relaunch => "Each gets a new run with the same parameters.",
        Action::Resume => "Each gets a new run that starts at the task or member that failed.",
        _ => "",
    }
}

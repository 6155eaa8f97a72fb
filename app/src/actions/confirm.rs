//! The question before an action: on what, why, for a hold how long, and for a resolve with what result.

use jobdeck_model::{api::Act, lifecycle::Action, run::RunId, status::Status, time::Period, validation};
use leptos::prelude::*;

use super::{Asks, Offer};
use crate::{
    clock::Clock,
    format,
    ui::{Cards, Field, FormDialog, Icon, Submission},
};

const MAX_HOLD_MINUTES: u32 = 366 * 24 * 60;

const ENDINGS: [(Option<Status>, Icon, &str, &str); 2] = [
    (Some(Status::Succeeded), Icon::SUCCEEDED, "Succeeded", "The work was done."),
    (Some(Status::Failed), Icon::FAILED, "Failed", "It was not, or not all of it."),
];

/// What an action is about to be done to.
pub struct Subject {
    pub noun: &'static str,
    /// Each as it follows the noun.
    pub names: Vec<String>,
    /// Said before the action's effect.
    pub note: String,
}

impl Subject {
    pub fn runs(ids: &[RunId]) -> Self {
        Self { noun: "run", names: ids.iter().map(RunId::to_string).collect(), note: String::new() }
    }

    /// As in `run 12` and `3 runs`.
    pub fn words(&self) -> String {
        match &self.names[..] {
            [name] => format!("{} {name}", self.noun),
            names => format::counted(names.len() as u64, self.noun),
        }
    }
}

#[component]
pub fn ConfirmDialog(
    offer: Offer,
    subject: Subject,
    /// The caller sends it, and closes the dialog when that has succeeded.
    submission: Submission,
    on_confirm: Callback<Act>,
    on_close: Callback<()>,
    /// Further questions.
    #[prop(optional)]
    children: Option<Children>,
) -> impl IntoView {
    let (clock, reason, minutes) = (expect_context::<Clock>(), RwSignal::default(), RwSignal::default());
    let reason_error = Signal::derive(move || reason.with(|text: &String| validation::check_line(text).err()));
    let hold = move || minutes.with(|text: &String| hold_length(text));
    let hold_error = Signal::derive(move || hold().err());
    let (ending, is_resolve) = (RwSignal::new(None), offer.action == Action::Resolve);
    let send = move |()| {
        let reason = Some(reason.get().trim().to_owned()).filter(|text| !text.is_empty());
        let at = hold().ok().flatten().map(|length| clock.now_untracked().plus(length));
        on_confirm.run(Act { reason, at, r#as: ending.get(), ..Act::default() });
    };
    let Subject { noun, names, note } = &subject;
    let (confirm, which) = match names.len() {
        1 => (offer.on(noun), String::new()),
        _ => (
            offer.on(&subject.words()),
            format!("{} {}.", format::capitalized(&format::plural(noun)), format::some_of(names)),
        ),
    };
    let reach = if offer.asks == Asks::AllHosts { "This is done on every host where it still can be." } else { "" };
    let mut about = vec![which, reach.into(), note.clone(), effect(offer.action, noun)];
    about.retain(|sentence| !sentence.is_empty());
    let is_unready =
        move || reason_error.read().is_some() || hold_error.read().is_some() || is_resolve && ending.read().is_none();
    let release = (offer.action == Action::Hold).then(|| {
        let hint = "Optional. Without it, the hold lasts until someone releases it.";
        view! { <Field label="Release after (minutes)" binding=minutes error=hold_error hint /> }
    });
    view! {
        <FormDialog
            title=offer.on(&subject.words())
            confirm
            dangerous=offer.is_dangerous()
            disabled=Signal::derive(is_unready)
            submission
            on_submit=Callback::new(send)
            on_close
        >
            <p>{about.join(" ")}</p>
            {is_resolve.then(|| view! { <Cards legend="How it ended" binding=ending.into() options=ENDINGS.into() /> })}
            {children.map(|children| children())}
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

fn effect(action: Action, noun: &str) -> String {
    match action {
        Action::Kill => format!("All of a killed {noun}'s processes are ended, and its remaining tasks are skipped."),
        Action::Hold => format!("A held {noun} does not start until it is released."),
        Action::Skip => format!("A skipped {noun} never starts. Its group goes on."),
        Action::Cancel => format!("A canceled {noun} never starts. Its group stops, as after an error."),
        Action::Relaunch => "Each gets a new run with the same parameters.".into(),
        Action::Resume => "Each gets a new run that starts at the task or member that failed.".into(),
        Action::Recheck => "The host is asked for its record. Nothing is run again.".into(),
        Action::Resolve => "Its host has not reported back. Say how it ended only once you have found that out.".into(),
        _ => String::new(),
    }
}

//! Asks what an action needs, sends it, and says what came of it for each run.

use jobdeck_model::{
    api::{Act, ActResult, BulkAct},
    lifecycle::Action,
    run::{RunDetail, RunId},
};
use leptos::{prelude::*, task::spawn_local};
use web_sys::HtmlElement;

use super::row;
use crate::{
    actions::{AmendDialog, Asks, ConfirmDialog, Offer, Reporter, Subject},
    api, format,
    grid::Ticks,
    monitor::OpenRun,
    submit::SubmitDialog,
    ui::Submission,
};

/// What is open over the list.
#[derive(Clone)]
enum Prompt {
    Submit,
    Menu(RunId, Vec<Offer>, HtmlElement),
    Confirm(Offer, Vec<RunId>),
    Amend(Offer, RunId),
}

#[derive(Clone, Copy)]
pub struct Steering {
    /// The runs whose logs were last asked for.
    pub logs: RwSignal<Vec<RunId>>,
    prompt: RwSignal<Option<Prompt>, LocalStorage>,
    open: OpenRun,
    reporter: Reporter,
}

impl Steering {
    pub fn new(open: OpenRun, ticks: Ticks) -> Self {
        let (logs, prompt) = (RwSignal::default(), RwSignal::new_local(None));
        Self { logs, prompt, open, reporter: Reporter::new(Some(ticks)) }
    }

    pub fn submit(self) {
        self.prompt.set(Some(Prompt::Submit));
    }

    pub fn open_menu(self, id: RunId, offers: Vec<Offer>, opener: HtmlElement) {
        self.prompt.set(Some(Prompt::Menu(id, offers, opener)));
    }

    pub fn confirm(self, offer: Offer, runs: Vec<RunId>) {
        self.prompt.set(Some(Prompt::Confirm(offer, runs)));
    }

    pub fn view_logs(self, runs: Vec<RunId>) {
        self.open.is_wide.set(true);
        self.open.show(runs.first().copied());
        self.logs.set(runs);
    }

    pub fn offer(self, offer: Offer, id: RunId) {
        match offer.asks {
            Asks::Reason | Asks::AllHosts => self.confirm(offer, vec![id]),
            Asks::Values => self.prompt.set(Some(Prompt::Amend(offer, id))),
            Asks::Nothing => {
                self.prompt.set(None);
                spawn_local(async move {
                    match send(offer.action, vec![id], Act::default()).await {
                        Ok(results) => self.report(offer.action, &results),
                        Err(problem) => self.reporter.toasts.refused(problem.detail),
                    }
                });
            }
        }
    }

    pub fn prompt(self) -> Option<AnyView> {
        let on_close = Callback::new(move |()| self.prompt.set(None));
        Some(match self.prompt.get()? {
            Prompt::Submit => view! { <SubmitDialog on_close /> }.into_any(),
            Prompt::Menu(id, offers, opener) => row::menu(id, offers, opener, self, on_close),
            Prompt::Confirm(offer, runs) => {
                let (submission, chosen) = (Submission::default(), runs.clone());
                let on_confirm = Callback::new(move |act| {
                    submission.send(send(offer.action, chosen.clone(), act), move |results| {
                        self.report(offer.action, &results);
                        self.prompt.set(None);
                    });
                });
                view! { <ConfirmDialog offer subject=Subject::runs(&runs) submission on_confirm on_close /> }.into_any()
            }
            Prompt::Amend(offer, id) => {
                let on_done = Callback::new(move |run: RunDetail| {
                    self.report(offer.action, &[ActResult { run: id, row: Some(run.row), refusal: None }]);
                    self.prompt.set(None);
                });
                view! { <AmendDialog offer id on_done on_close /> }.into_any()
            }
        })
    }

    fn report(self, action: Action, results: &[ActResult]) {
        let done: Vec<_> = results.iter().filter_map(|result| Some((result.run, result.row.as_ref()?.id))).collect();
        let refusals = results.iter().filter_map(|result| result.refusal.clone()).collect();
        let runs = match done[..] {
            [(run, new)] if new != run => format!("run {run}, as run {new}"),
            [(run, _)] => format!("run {run}"),
            _ => format::counted(done.len() as u64, "run"),
        };
        let ids: Vec<_> = done.iter().map(|&(run, _)| run).collect();
        self.reporter.report(&ids, format!("{}: {runs}.", action.done()), refusals);
    }
}

async fn send(action: Action, runs: Vec<RunId>, with: Act) -> api::Answer<Vec<ActResult>> {
    api::act_on_all(&BulkAct { action, runs, with }).await
}

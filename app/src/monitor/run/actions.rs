//! The buttons for what the life cycle allows a run in its state.

use jobdeck_model::{
    api::Act,
    run::{RunDetail, RunId},
};
use leptos::prelude::*;

use super::OpenRun;
use crate::{
    actions::{AmendDialog, Asks, ConfirmDialog, Offer},
    api,
    ui::{Refusal, Submission, is_repeat},
};

#[component]
pub fn Actions(id: RunId, run: Memo<Option<RunDetail>>, open: OpenRun, on_change: Callback<()>) -> impl IntoView {
    let (submission, asking) = (Submission::default(), RwSignal::new(None));
    let on_close = Callback::new(move |()| asking.set(None));
    let on_done = Callback::new(move |run: RunDetail| {
        asking.set(None);
        if run.row.id == id { on_change.run(()) } else { open.show(Some(run.row.id)) }
    });
    let send = move |submission: Submission, offer: Offer, act: Act| {
        submission.send(async move { api::act(id, offer.action, &act).await }, move |run| on_done.run(run));
    };
    let button = move |offer: Offer| {
        let press = move |click| match offer.asks {
            _ if is_repeat(&click) => {}
            Asks::Nothing => send(submission, offer, Act::default()),
            _ => {
                submission.problem.set(None);
                asking.set(Some(offer));
            }
        };
        view! { <button class="button" on:click=press>{offer.icon.view()}{offer.label}</button> }
    };
    let offers = Memo::new(move |_| {
        Offer::all().filter(|offer| run.read().as_ref().is_some_and(|run| offer.suits(&run.row))).collect::<Vec<_>>()
    });
    let dialog = move |offer: Offer| {
        if offer.asks == Asks::Values {
            return view! { <AmendDialog offer id on_done on_close /> }.into_any();
        }
        let submission = Submission::default();
        let on_confirm = Callback::new(move |act| send(submission, offer, act));
        view! { <ConfirmDialog offer runs=vec![id] submission on_confirm on_close /> }.into_any()
    };
    view! {
        // Keyed, so that a press which began on Cancel cannot end on Kill.
        <For each=move || offers.get() key=|offer| offer.label children=button />
        <Refusal submission />
        {move || asking.get().map(dialog)}
    }
    .into_any()
}

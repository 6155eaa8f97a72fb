//! The bar under the grid: what can be done to the ticked runs, and to how many.

use jobdeck_model::{list::RunRow, run::RunId};
use leptos::prelude::*;

use super::{row::has_log, steering::Steering};
use crate::{
    actions::{Asks, Offer},
    feed::{AnyRow, Pace, View},
    grid::Ticks,
    ui::Icon,
};

#[component]
pub fn Ticked(ticks: Ticks, steering: Steering, pace: Pace) -> impl IntoView {
    ticks.bar("run", Callback::new(move |()| buttons(ticks, steering, pace)))
}

fn buttons(ticks: Ticks, steering: Steering, pace: Pace) -> AnyView {
    // A view of its own, since a ticked row may have moved far out of sight.
    let watch = View::of_runs(ticks.ids.into(), pace);
    // None stands for View Logs.
    let button = move |offer: Option<Offer>| {
        let runs: Memo<Vec<RunId>> = Memo::new(move |_| {
            let ticked = ticks.ids.read();
            let suits = |run: &&RunRow| ticked.contains(&run.id) && offer.map_or(has_log(run), |it| it.suits(run));
            watch.with(|mirror| mirror.rows().map(AnyRow::of).filter(suits).map(|run| run.id).collect())
        });
        let press = move |()| match offer {
            Some(offer) => steering.confirm(offer, runs.get()),
            None => steering.view_logs(runs.get()),
        };
        let (icon, label) = offer.map_or((Icon::FILE, "View Logs"), |offer| (offer.icon, offer.label));
        Ticks::button(icon, label, Signal::derive(move || runs.read().len()), Callback::new(press))
    };
    let offers = Offer::all().filter(|offer| offer.asks != Asks::Values).map(Some);
    [None].into_iter().chain(offers).map(button).collect_view().into_any()
}

//! Keeps the outbox, or the host's part of cloud storage, up to date: the join request, its packs and a receipt.

use std::{collections::HashSet, future::pending, sync::Arc, time::Duration};

use jobdeck_pack::{
    Direction, Result,
    carrier::dispatch,
    mail::{Receipt, Record},
};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{Callers, Place, back_off};
use crate::{
    Agent, blocking,
    desk::{Desk, Way, add_logs},
};

const WRITING: &str = "writing";
/// A log at the default cap goes in one trip.
const LOG_BYTES: usize = 72 << 20;
/// For progress and output. All other news goes at once.
const PROGRESS_EVERY: Duration = Duration::from_secs(30);
/// News that comes together goes in one file.
const GATHER: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(5 * 60);

struct Sent {
    /// In words.
    place: String,
    /// The names of the files, if the server is waiting for any of them.
    awaited: Vec<String>,
}

pub async fn keep(agent: Arc<Agent>, way: Way, mut callers: Callers) {
    let state = |desk: &Desk| place(desk, way).map(|place| (place, desk.identity.has_joined, gist(desk.draft())));
    let (mut failures, mut is_left_over) = (0, way == Way::Folder);
    loop {
        let current = state(&agent.desk());
        let sent = match current.clone() {
            Some((place, ..)) => Some(send(&agent, place).await),
            None => None,
        };
        if std::mem::replace(&mut is_left_over, sent.is_some() && way == Way::Folder) && sent.is_none() {
            // Nobody should carry what a link has long since taken.
            let outbox = Place::Folder(agent.desk().home.outbox());
            outbox.carrier().and_then(|outbox| dispatch(&*outbox, &[])).ok();
        }
        let awaited = sent.iter().flatten().flat_map(|sent| sent.awaited.clone()).collect();
        let outcome = sent.map(|it| it.map(|it| format!("The receipt is in {}.", it.place)).map_err(|it| it.message));
        let fault = outcome.clone().and_then(Result::err);
        failures = if fault.is_some() { failures + 1 } else { 0 };
        agent.desk().set_fault(way, WRITING, fault);
        callers.answer(&outcome);

        let is_at_work = current.is_some() && agent.desk().journal.memory.at_work().next().is_some();
        let news = async {
            agent.until(|desk| (state(desk) != current).then_some(())).await;
            sleep(GATHER).await;
        };
        tokio::select! {
            () = news => {}
            () = sleep(back_off(failures, LONGEST_PAUSE)), if failures > 0 => {}
            () = sleep(PROGRESS_EVERY), if is_at_work => {}
            () = until_missed(&agent, way, awaited) => {}
            () = callers.ring() => {}
        }
    }
}

/// The server removes a damaged file from cloud storage to have it sent again, and a person may lose one.
async fn until_missed(agent: &Agent, way: Way, names: Vec<String>) {
    let Some(place) = place(&agent.desk(), way).filter(|_| !names.is_empty()) else { return pending().await };
    loop {
        let pull_every = agent.desk().pull_every();
        sleep(pull_every.duration()).await;
        let place = place.clone();
        let listed = blocking(move || place.carrier()?.list()).await;
        let paths = listed.map(|files| HashSet::<_>::from_iter(files.into_iter().map(|file| file.path)));
        if paths.is_ok_and(|paths| names.iter().any(|name| !paths.contains(name))) {
            return;
        }
    }
}

fn place(desk: &Desk, way: Way) -> Option<Place> {
    match way {
        Way::Cloud => Place::of_cloud(desk, Direction::FromHost),
        _ => desk.uses_outbox().then(|| Place::Folder(desk.home.outbox())),
    }
}

/// All but the progress of what is at work.
fn gist(mut receipt: Receipt) -> Value {
    let mut marks = Vec::new();
    for entry in &mut receipt.entries {
        if let Record::Report(report) = &mut entry.record {
            marks.push(report.packs().cloned());
            report.tasks.clear();
        }
    }
    json!([receipt, marks])
}

async fn send(agent: &Agent, place: Place) -> Result<Sent> {
    let (mut receipt, mut sent, identity, shelf, logs) = {
        let mut desk = agent.desk();
        let receipt = Receipt { number: desk.journal.next_receipt(), ..desk.draft() };
        (receipt, desk.logs_received().collect(), desk.identity.clone(), desk.shelf.clone(), desk.logs.clone())
    };
    blocking(move || {
        add_logs(&mut receipt, &logs, &mut sent, LOG_BYTES);
        let (line, carrier) = (identity.line(), place.carrier()?);
        let packs = receipt.packs.iter().map(|pack| line.pack(&shelf, pack.name));
        let files: Vec<_> = identity.request().into_iter().chain(packs).chain([line.receipt(&receipt)]).collect();
        let is_awaited = files.len() > 1 || !receipt.entries.is_empty();
        let awaited = files.iter().filter(|_| is_awaited).map(|file| file.label.file_name()).collect();
        dispatch(&*carrier, &files).map(|()| Sent { place: carrier.place(), awaited })
    })
    .await
}

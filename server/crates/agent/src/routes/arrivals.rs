//! Takes in the orders and packs that lie in the inbox or in cloud storage.

use std::sync::Arc;

use jobdeck_model::time::Timestamp;
use jobdeck_pack::{Arrival, Direction, Kind, Result, Sealed, carrier::Intake};
use tokio::time::{Instant, sleep_until};

use super::{Callers, Outcome, Place, back_off, inbox::Watch};
use crate::{
    Agent, Note, blocking,
    desk::{Desk, Way},
    journal::Line,
};

const READING: &str = "reading";
const TAKEN: &str = "Taken.";
/// A try of cloud storage costs money, so the first pauses are left out.
const CLOUD_HEAD_START: u32 = 5;

pub async fn read_inbox(agent: Arc<Agent>, mut callers: Callers) {
    let inbox = agent.desk().home.inbox();
    let (watch, mut intake) = (Watch::new(&inbox), Intake::default());
    loop {
        let (is_armed, place) = (watch.arm(), Place::Folder(inbox.clone()));
        let outcome = if watch.is_empty() { None } else { pass(&agent, Way::Folder, place, &mut intake).await };
        finish(&agent, Way::Folder);
        callers.answer(&outcome);
        tokio::select! {
            () = watch.wait(!is_armed || intake.is_pending() && !watch.is_empty()) => {}
            () = callers.ring() => {}
        }
    }
}

pub async fn read_cloud(agent: Arc<Agent>, mut callers: Callers) {
    let (mut intake, mut misses) = (Intake::default(), 0);
    let place_of = |desk: &Desk| Place::of_cloud(desk, Direction::ToHost);
    loop {
        let place = place_of(&agent.desk());
        let outcome = match place.clone() {
            Some(place) => pass(&agent, Way::Cloud, place, &mut intake)
                .await
                .or(Some(Ok("Nothing new is in the cloud storage.".into()))),
            None => None,
        };
        finish(&agent, Way::Cloud);
        callers.answer(&outcome);

        let (ended, pull_every) = (Instant::now(), agent.desk().pull_every());
        // The first orders tell how often to look.
        let is_missed = matches!(outcome, Some(Err(_))) || intake.is_pending() || agent.desk().held.is_none();
        misses = if is_missed { misses + 1 } else { 0 };
        let pause =
            if is_missed { back_off(misses + CLOUD_HEAD_START, pull_every.duration()) } else { pull_every.duration() };
        tokio::select! {
            () = sleep_until(ended + pause), if place.is_some() => {}
            () = agent.until(|desk| (place_of(desk) != place || desk.pull_every() != pull_every).then_some(())) => {}
            () = callers.ring() => {}
        }
    }
}

/// Lets work start that had waited for newer orders.
fn finish(agent: &Agent, way: Way) {
    if agent.desk().unread.contains(&way) {
        agent.change(|desk| desk.unread.remove(&way));
    }
}

/// None if there was nothing new.
async fn pass(agent: &Arc<Agent>, way: Way, place: Place, intake: &mut Intake) -> Outcome {
    let (shared, mut own, shelf) = (agent.clone(), std::mem::take(intake), agent.desk().shelf.clone());
    let outcomes;
    (outcomes, *intake) = blocking(move || {
        let mut take = |sealed: Sealed| take(&shared, way, sealed);
        (place.carrier().and_then(|carrier| own.pass(&*carrier, &shelf, &mut take)), own)
    })
    .await;
    agent.change(|desk| {
        desk.set_fault(way, READING, outcomes.as_ref().err().map(ToString::to_string));
        let outcomes = match outcomes {
            Ok(outcomes) if outcomes.is_empty() => return None,
            Ok(outcomes) => outcomes,
            Err(error) => return Some(Err(error.to_string())),
        };
        let (files, refused) = (outcomes.len(), outcomes.iter().filter(|it| it.result.is_err()).count());
        outcomes.into_iter().for_each(|outcome| note(desk, way, outcome.file, outcome.result));
        desk.drop_packs();
        let place = if way == Way::Cloud { "the cloud storage" } else { "the inbox" };
        Some(match refused {
            0 => Ok(format!("Files taken from {place}: {files}.")),
            _ => {
                Err(format!("Of {files} files in {place}, {refused} cannot be taken; `jobdeck agent status` says why."))
            }
        })
    })
}

fn take(agent: &Agent, way: Way, sealed: Sealed) -> Result<String> {
    let (line, shelf) = {
        let desk = agent.desk();
        (desk.identity.line(), desk.shelf.clone())
    };
    let is_under_own_key = sealed.label.key == line.seal_key.id();
    let arrival = line.open(sealed, &shelf)?;
    let desk = &mut *agent.desk();
    if is_under_own_key {
        desk.identity.note_joined(&desk.home);
    }
    let message = match arrival {
        Arrival::Orders(orders) => {
            // The next file may be newer still.
            desk.unread.insert(way);
            let is_new = desk.take_orders(orders, way).map_err(|error| Kind::Passing.says(format!("{error:#}")))?;
            if is_new { TAKEN } else { "The host has these orders already, or newer ones." }
        }
        Arrival::Pack { name, .. } if desk.journal.memory.has_applied(name) => "The pack has been applied already.",
        Arrival::Pack { is_new: false, .. } => "The host has this pack already.",
        Arrival::Pack { .. } => TAKEN,
        Arrival::Receipt(_) => return Err(Kind::Foreign.says("A receipt is for the server.")),
    };
    Ok(message.into())
}

fn note(desk: &mut Desk, way: Way, file: String, result: Result<String>) {
    let is_known = desk.journal.memory.notes.iter().any(|note| note.file == file && note.is_refused);
    let (message, is_refused) = match result {
        // Files stay in the cloud until the server removes them, so they are met again after a restart.
        Ok(message) if !is_known && (message == TAKEN || way == Way::Cloud) => return,
        Ok(message) => (message, false),
        Err(error) => (error.message, true),
    };
    tracing::info!("{file:?}: {message}");
    desk.journal.add(Line::Note(Note { at: Timestamp::now(), file, message, is_refused }));
}

//! A host's own state as text.

use jobdeck_agent::{Finished, Link, OpenAttempt, Pulled, Status};
use jobdeck_model::format;

use crate::cli::{
    failure::printable,
    output::{aligned, local},
};

const PACKS_SHOWN: usize = 20;

pub fn text(status: &Status) -> String {
    let link = match &status.link {
        Link::Connected { .. } => "connected".into(),
        Link::Down { reason } => format!("down: {reason}"),
        Link::Refused { reason } => format!("refused: {reason}"),
        Link::Closed => "none".to_string(),
    };
    let facts = [
        ("Host", format!("{}{}", status.name, if status.has_joined { "" } else { " (its join is not confirmed yet)" })),
        ("Agent", status.pid.map_or("not running".into(), |pid| format!("running, PID {pid}"))),
        ("Server", status.server.clone()),
        ("Route", status.route.to_string()),
        ("Link", link),
        ("Last contact", status.last_contact.map_or("never".into(), local)),
        ("Scripts", if status.refuses_scripts { "refused" } else { "allowed" }.into()),
    ];
    let faults = status.faults.iter().map(|fault| ("Fault", fault.clone()));
    let facts = aligned(facts.into_iter().chain(faults).map(|(title, fact)| [title.into(), fact]).collect());

    let packs = status.packs.iter().take(PACKS_SHOWN).map(|pack| [format::bytes(pack.bytes), pack.name.to_string()]);
    let bytes = format::bytes(status.packs.iter().map(|pack| pack.bytes).sum());
    let files = status.files.iter().map(|note| [local(note.at), note.file.clone(), note.message.clone()]);
    let sections = [
        attempts(&status.attempts).or(Some("No work is open.".into())),
        section(&format!("Packs on hand: {}, {bytes}", status.packs.len()), ["SIZE", "NAME"], packs),
        section("Files that were refused or not needed", ["TIME", "FILE", "WHY"], files),
        results("Recent results", &status.results),
    ];
    [facts].into_iter().chain(sections.into_iter().flatten()).collect::<Vec<_>>().join("\n\n")
}

pub fn pulled(pulled: &Pulled) -> String {
    let nothing = (pulled.is_done && pulled.attempts.is_empty()).then(|| "There was no work.".into());
    let sections = [results("Results", &pulled.results).or(nothing), attempts(&pulled.attempts)];
    let messages = printable(&pulled.messages.join("\n"));
    [messages].into_iter().chain(sections.into_iter().flatten()).collect::<Vec<_>>().join("\n\n")
}

fn attempts(attempts: &[OpenAttempt]) -> Option<String> {
    let rows = attempts.iter().map(|OpenAttempt { run, attempt, job, state, reason }| {
        [run.to_string(), attempt.to_string(), job.clone(), state.clone(), reason.clone().unwrap_or_default()]
    });
    section("Open work", ["RUN", "ATTEMPT", "JOB", "STATE", "REASON"], rows)
}

fn results(title: &str, results: &[Finished]) -> Option<String> {
    let rows = results.iter().map(|Finished { run, job, status, reason, at, .. }| {
        [run.to_string(), job.clone(), status.to_string(), local(*at), reason.clone().unwrap_or_default()]
    });
    section(title, ["RUN", "JOB", "STATUS", "ENDED", "REASON"], rows)
}

/// None without rows.
fn section<const COLUMNS: usize>(
    title: &str,
    header: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> Option<String> {
    let rows: Vec<_> = [header.map(String::from)].into_iter().chain(rows).collect();
    (rows.len() > 1).then(|| format!("{title}\n{}", aligned(rows)))
}

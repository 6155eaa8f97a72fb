//! Works out from the disk what happened while a server or a supervisor was gone.

use std::{collections::HashSet, fs, io};

use jobdeck_model::work::{AttemptId, Report};

use super::Host;
use crate::{
    Logs,
    claim::Claim,
    folder::{discard, if_found, list},
    identity::Identity,
    outcome::{self, SUPERVISOR_KILLED},
};

pub enum Fate {
    Ended(Report),
    /// Nothing ran, and nothing will. Holds the cause.
    Unclaimed(String),
}

/// Withdraws the last runner's offers, and clears away all that does not belong to an unfinished attempt.
pub fn take_over(host: &Host, unfinished: &[AttemptId]) -> io::Result<()> {
    for offer in list(&host.folder.offers())? {
        if_found(fs::remove_file(offer))?;
    }
    let wanted: HashSet<_> = unfinished.iter().map(|&attempt| host.folder.claim(attempt)).collect();
    let mut at_work = HashSet::new();
    for path in list(&host.folder.claims())? {
        let open_claim = Claim::read(&path).ok().flatten().filter(|claim| !claim.has_ended());
        if wanted.contains(&path) {
            at_work.extend(open_claim.map(|claim| claim.supervisor.name));
        } else {
            open_claim.inspect(|claim| claim.supervisor.sweep(&host.place, None));
            discard(&path);
        }
    }
    let awaited: HashSet<_> = unfinished.iter().map(|&attempt| host.folder.output(attempt)).collect();
    list(&host.folder.outputs())?.iter().filter(|path| !awaited.contains(*path)).for_each(|path| discard(path));
    for path in list(&host.folder.supervisors())? {
        if !path.file_stem().and_then(|name| name.to_str()).is_some_and(|name| at_work.contains(name)) {
            match Identity::load(&path) {
                Ok(identity) => identity.tidy(&host.place, &host.folder),
                Err(_) => discard(&path),
            }
        }
    }
    Ok(())
}

/// Ends an attempt whose supervisor is out of reach, and leaves none of its processes unless it had finished.
pub fn settle(host: &Host, supervisor: &Identity, attempt: AttemptId, trouble: Option<String>) -> Fate {
    let read = || Claim::read(&host.folder.claim(attempt));
    discard(&host.folder.offer(&supervisor.name));
    match read() {
        Ok(Some(claim)) if claim.has_ended() => {}
        Ok(Some(claim)) => claim.supervisor.sweep(&host.place, Some(attempt.uuid)),
        _ => supervisor.sweep(&host.place, Some(attempt.uuid)),
    }
    supervisor.tidy(&host.place, &host.folder);
    // Again, for a supervisor that was alive may have got further.
    match read() {
        Ok(None) => Fate::Unclaimed(trouble.unwrap_or_else(|| "its supervisor process ended at once".into())),
        Ok(Some(claim)) => Fate::Ended(claim.result(attempt).unwrap_or_else(|| {
            let trouble = trouble.or_else(|| claim.unreadable.as_ref().map(ToString::to_string));
            let reason = trouble.map_or(SUPERVISOR_KILLED.into(), |it| format!("The supervisor was given up: {it}."));
            let log_length = Logs::new(&host.folder.data).read(attempt, 0, 0).map_or(0, |piece| piece.length);
            claim.abandoned(attempt, reason, log_length)
        })),
        Err(error) => Fate::Ended(unreadable(attempt, &error)),
    }
}

pub fn unreadable(attempt: AttemptId, error: &io::Error) -> Report {
    outcome::failure(attempt, format!("The attempt may have run, but its record cannot be read: {error}."))
}

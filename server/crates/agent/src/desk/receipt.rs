//! The host's whole record, as the server gets it.

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use jobdeck_model::{
    time::Period,
    work::{AttemptId, Notice, Report},
};
use jobdeck_pack::{
    link::MAX_LOG_BYTES,
    mail::{Entry, LogPiece, Receipt, Record, VERSION},
};
use jobdeck_runner::Logs;

use super::Desk;
use crate::journal::{Fate, Memory};

/// A refusal is told until orders come that much later, since one trip's files are not all copied at once.
const TRIP: Period = Period::seconds(60);

/// By attempt, how far its log has been sent.
pub type Sent = HashMap<AttemptId, u64>;

/// None if it has not started, and may yet.
pub fn record(memory: &Memory, attempt: AttemptId, progress: Option<&Report>) -> Option<Record> {
    Some(match memory.fate(attempt)? {
        Fate::Started { .. } => {
            Record::Report(progress.cloned().unwrap_or(Report { attempt, tasks: Vec::new(), ending: None }))
        }
        Fate::Ended(report) => Record::Report(report.clone()),
        Fate::Returned { .. } => Record::Notice(Notice::Returned),
        Fate::Lost { .. } => Record::Notice(Notice::Lost),
    })
}

impl Desk {
    /// Without a number and logs, so that two can be compared.
    pub fn draft(&self) -> Receipt {
        let memory = &self.journal.memory;
        let entry = |attempt| {
            let waiting = || self.waits.get(&attempt).cloned().map(Record::Notice);
            let record = record(memory, attempt, self.progress.get(&attempt)).or_else(waiting)?;
            Some(Entry { attempt, record, log: Vec::new(), log_length: 0 })
        };
        let refusals = memory.notes.iter().filter(|note| note.is_refused && memory.contact < Some(note.at.plus(TRIP)));
        Receipt {
            version: VERSION,
            number: 0,
            orders: self.held.as_ref().map_or(0, |held| held.orders.number),
            facts: self.facts(),
            entries: self.logs_received().filter_map(|(attempt, _)| entry(attempt)).collect(),
            packs: self.own_packs(),
            answers: self.answers.clone(),
            refusals: refusals.map(|note| format!("{}: {}", note.file, note.message)).collect(),
        }
    }

    /// For each errand, the bytes of its log that the server has.
    pub fn logs_received(&self) -> impl Iterator<Item = (AttemptId, u64)> {
        self.held.iter().flat_map(|held| &held.orders.errands).map(|errand| (errand.attempt, errand.log_length))
    }

    /// Whether something is under way, or has yet to be closed by the server. `endless` counts continuous runs too.
    pub fn has_business(&self, endless: bool) -> bool {
        let is_open = |(_, page): (_, &crate::journal::Page)| match page.fate {
            Fate::Started { .. } => endless || !page.subject.is_continuous,
            Fate::Ended(_) | Fate::Returned { .. } => true,
            Fate::Lost { .. } => false,
        };
        self.journal.memory.pages.iter().any(is_open) || self.open_question().is_some()
    }
}

/// Adds what follows `sent`, up to `budget` bytes in all, and moves `sent` on. Short logs are served first.
pub fn add_logs(receipt: &mut Receipt, logs: &Logs, sent: &mut Sent, mut budget: usize) {
    let read = |attempt, from, limit| {
        logs.read(attempt, from, limit).inspect_err(|error| tracing::warn!("cannot read a log: {error}")).ok()
    };
    let mut behind = Vec::new();
    for entry in &mut receipt.entries {
        let Record::Report(report) = &entry.record else { continue };
        // What is at work is told again and again, so it gets little each time.
        let most = if report.ending.is_some() { usize::MAX } else { MAX_LOG_BYTES };
        entry.log_length = read(entry.attempt, 0, 0).map_or(0, |piece| piece.length);
        let unsent = entry.log_length.saturating_sub(*sent.entry(entry.attempt).or_default());
        behind.extend((unsent > 0).then_some((unsent, most, entry)));
    }
    behind.sort_by_key(|(unsent, ..)| std::cmp::Reverse(*unsent));
    while let Some((_, most, entry)) = behind.pop() {
        let (mut share, from) = (most.min(budget / (behind.len() + 1)), sent.entry(entry.attempt).or_default());
        while let Some(piece) = read(entry.attempt, *from, share).filter(|piece| !piece.bytes.is_empty()) {
            (share, budget) = (share - piece.bytes.len(), budget - piece.bytes.len());
            (*from, entry.log_length) = (piece.start + piece.bytes.len() as u64, piece.length);
            entry.log.push(LogPiece { start: piece.start, base64: BASE64_STANDARD.encode(piece.bytes) });
        }
    }
}

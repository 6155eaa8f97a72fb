//! The journal's lines, and what they add up to.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    time::SystemTime,
};

use jobdeck_model::{
    pack::{Mark, PackName, Stream},
    run::RunId,
    status::Status,
    time::Timestamp,
    work::{AttemptId, Report},
};
use jobdeck_pack::link::Visits;
use serde::{Deserialize, Serialize};

use super::COUNT_BITS;

const RECENT: usize = 20;

/// Read by every later release: add only variants and optional fields.
#[derive(Serialize, Deserialize)]
pub enum Line {
    /// When the file was made.
    Born(Option<SystemTime>),
    Orders(u64),
    Stamp(u64),
    Receipt(u64),
    Doubt(u64),
    Visits(Visits),
    Contact(Timestamp),
    Page(AttemptId, Option<Page>),
    Applied(Stream, u64, Option<Mark>),
    Finished(Finished),
    Note(Note),
}

#[derive(Default)]
pub struct Memory {
    /// The number of the newest orders. Older ones may hold attempts whose pages are gone.
    pub orders: u64,
    /// Of the receipts that the server may yet name.
    pub stamps: BTreeSet<u64>,
    /// The last that the server has taken in.
    pub receipt: u64,
    /// Orders that answer a receipt before this one may have been carried out in a time that the folder has lost.
    pub doubt: u64,
    pub visits: Visits,
    pub contact: Option<Timestamp>,
    /// An attempt that has one is not started again.
    pub pages: HashMap<AttemptId, Page>,
    /// By stream and share, where the destination stands.
    pub applied: BTreeMap<(Stream, u64), Mark>,
    /// Newest last.
    pub finished: VecDeque<Finished>,
    pub notes: VecDeque<Note>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Page {
    pub subject: Subject,
    pub fate: Fate,
}

/// What is still needed of an assignment when the orders no longer hold it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Subject {
    pub job: String,
    pub is_continuous: bool,
    /// The stream and share whose packs it applies.
    pub applies: Option<(Stream, u64)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Fate {
    Started {
        boot: String,
    },
    Ended(Report),
    /// `since` is the errand's. The server may hand either of these over anew, with a later one.
    Returned {
        since: u64,
    },
    Lost {
        since: Option<u64>,
    },
}

/// An attempt that has ended.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Finished {
    pub run: RunId,
    pub attempt: u32,
    pub job: String,
    pub status: Status,
    pub reason: Option<String>,
    pub at: Timestamp,
}

/// A file that came by folder or cloud, and changed nothing.
#[derive(Clone, Serialize, Deserialize)]
pub struct Note {
    pub at: Timestamp,
    pub file: String,
    pub message: String,
    /// Else it only came twice, or late.
    pub is_refused: bool,
}

impl Memory {
    pub fn apply(&mut self, line: Line) {
        match line {
            Line::Born(_) => {}
            Line::Orders(number) => self.orders = number,
            Line::Stamp(stamp) => drop(self.stamps.insert(stamp)),
            Line::Receipt(number) => {
                self.receipt = number;
                self.stamps.retain(|&stamp| stamp >= number >> COUNT_BITS);
            }
            Line::Doubt(receipt) => self.doubt = receipt,
            Line::Visits(visits) => self.visits = visits,
            Line::Contact(at) => self.contact = Some(at),
            Line::Page(attempt, Some(page)) => drop(self.pages.insert(attempt, page)),
            Line::Page(attempt, None) => drop(self.pages.remove(&attempt)),
            Line::Applied(stream, share, Some(mark)) => drop(self.applied.insert((stream, share), mark)),
            Line::Applied(stream, share, None) => drop(self.applied.remove(&(stream, share))),
            Line::Finished(finished) => keep_recent(&mut self.finished, finished),
            Line::Note(note) => {
                self.notes.retain(|earlier| earlier.file != note.file);
                keep_recent(&mut self.notes, note);
            }
        }
    }

    /// The fewest that add up to it.
    pub fn lines(&self) -> impl Iterator<Item = Line> {
        [Line::Orders(self.orders), Line::Receipt(self.receipt), Line::Doubt(self.doubt), Line::Visits(self.visits)]
            .into_iter()
            .chain(self.stamps.iter().copied().map(Line::Stamp))
            .chain(self.contact.map(Line::Contact))
            .chain(self.pages.iter().map(|(&attempt, page)| Line::Page(attempt, Some(page.clone()))))
            .chain(self.applied.iter().map(|(&(stream, share), &mark)| Line::Applied(stream, share, Some(mark))))
            .chain(self.finished.iter().cloned().map(Line::Finished))
            .chain(self.notes.iter().cloned().map(Line::Note))
    }

    pub fn fate(&self, attempt: AttemptId) -> Option<&Fate> {
        self.pages.get(&attempt).map(|page| &page.fate)
    }

    pub fn has_applied(&self, pack: PackName) -> bool {
        self.applied.get(&(pack.stream, pack.share)).is_some_and(|mark| mark.reaches(pack.mark))
    }

    /// Those that have started and not ended.
    pub fn at_work(&self) -> impl Iterator<Item = (AttemptId, &Subject)> {
        let started = self.pages.iter().filter(|(_, page)| matches!(page.fate, Fate::Started { .. }));
        started.map(|(&attempt, page)| (attempt, &page.subject))
    }
}

fn keep_recent<T>(recent: &mut VecDeque<T>, new: T) {
    if recent.len() == RECENT {
        recent.pop_front();
    }
    recent.push_back(new);
}

//! The two messages between the server and a host.
//!
//! Each states its sender's whole side, and only the newest counts. So one that is lost, late or repeated does no
//! harm, and a link, a carried folder and cloud storage all take the same ones.

use jobdeck_model::{
    host::{Facts, Route},
    pack::{Mark, PackName, Stream},
    time::Period,
    work::{AttemptId, Notice, Report},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use crate::{Error, Result};

/// Rises when an older reader would misunderstand a message.
pub const VERSION: u32 = 1;

/// Reads orders or a receipt. One that this version cannot understand asks for an upgrade.
pub fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    // The parser's own words are left out, since they may quote a secret.
    let Versioned { version } = serde_json::from_slice(json).map_err(|_| Error::damaged("The message"))?;
    serde_json::from_slice(json).ok().filter(|_| version <= VERSION).ok_or_else(|| Error::newer("The message"))
}

/// From the server. It holds secrets.
#[derive(Clone, Serialize, Deserialize)]
pub struct Orders {
    pub version: u32,
    /// Rises from one to the next.
    pub number: u64,
    /// The number of the host's last receipt that the server has taken in. A host that is not so far was restored.
    pub receipt: u64,
    pub route: Route,
    pub pull_every: Period,
    /// For the cloud route: the storage's URL.
    pub storage: Option<String>,
    /// Every open attempt, in the order in which they were handed over. The host may forget any other.
    pub errands: Vec<Errand>,
    /// For each stream that the host reads: it may drop the packs up to here.
    pub receipted: Vec<(Stream, Mark)>,
    pub questions: Vec<Question>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Errand {
    pub attempt: AttemptId,
    /// The number of the first orders that held it. It rises if a returned attempt is handed over anew, which the host
    /// may then start; so `Returned` counts only in a receipt that answers these orders or later ones.
    pub since: u64,
    /// An `Assignment`. It is read apart, so that a setting which an old agent does not know parks only this attempt.
    /// None asks the host to stop the attempt, or to return it if it has not started.
    pub assignment: Option<Box<RawValue>>,
    /// Without an assignment: an attempt that has started is not stopped.
    pub may_finish: bool,
    /// The server has not counted it against the host's limits, so it waits for those handed over before it.
    pub is_carried: bool,
    /// Those that must be on the host's shelf before it starts.
    pub packs: Vec<Parcel>,
    /// The bytes of its log that the server has.
    pub log_length: u64,
}

/// From a host.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub version: u32,
    pub number: u64,
    /// The number of the orders that it answers.
    pub orders: u64,
    pub facts: Facts,
    /// One for each errand of those orders.
    pub entries: Vec<Entry>,
    /// Those that the host has written and may not drop yet.
    pub packs: Vec<Parcel>,
    pub answers: Vec<Question>,
    /// Why files in its inbox were refused.
    pub refusals: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub attempt: AttemptId,
    pub record: Record,
    /// What follows the bytes that the server has.
    pub log: Vec<LogPiece>,
    /// All output so far. An ending counts once the server has come so far.
    pub log_length: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Record {
    Report(Report),
    Notice(Notice),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogPiece {
    pub start: u64,
    pub base64: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parcel {
    pub name: PackName,
    pub bytes: u64,
}

/// What a probe process is asked on the host, or what it has answered.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    pub id: u64,
    pub body: Box<RawValue>,
}

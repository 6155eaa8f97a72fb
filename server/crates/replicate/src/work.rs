//! What the crate is asked to do, and what it tells of it.

use jobdeck_model::{
    job::Task,
    pack::PackNews,
    replication::{Replication, RowCounts, RunOptions, Verbosity},
    work::Shipping,
};
use serde::{Deserialize, Serialize};

use crate::Params;

/// It holds secrets, so it cannot be printed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Work {
    /// None for a command, whose tables then belong to whoever copies from the same source.
    pub owner: Option<Owner>,
    /// The job's name, for its packs.
    pub job: String,
    /// The URLs. The connections' names in `settings` are not looked at.
    pub source: String,
    pub destination: String,
    pub settings: Replication,
    /// Those with a table or a query. In Sync All, the table `*` brings in all that have no task of their own.
    pub tasks: Vec<Task>,
    /// The job's other such tasks, which this step leaves alone.
    pub elsewhere: Vec<Task>,
    pub params: Params,
    pub options: RunOptions,
    pub continue_on_error: bool,
    /// Packs take the place of one end, whose URL is then empty.
    pub shipping: Option<Shipping>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Owner {
    /// Unique among all jobs anywhere, and the same after a rename.
    pub id: String,
    /// Such as "the job prices".
    pub label: String,
}

/// A `task` is a position among those planned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// Comes first, once the source's tables are known, and in a capture again when more have come.
    Planned {
        tasks: Vec<String>,
    },
    Started {
        task: usize,
        estimate: Option<u64>,
    },
    /// At most about ten a second for each task.
    Progress {
        task: usize,
        read: u64,
    },
    /// How a capture as a whole stands, whenever that has changed. At its end it has no lag.
    Behind {
        lag_ms: Option<u64>,
        retained_bytes: Option<u64>,
    },
    /// How far reading or applying packs has come, whenever that has changed. It comes after `Planned`.
    Packs(PackNews),
    /// A line for the log, sent only if the job's verbosity is at least `level`.
    Log {
        level: Verbosity,
        text: String,
    },
    /// Tasks that an error kept from starting get none.
    Finished {
        task: usize,
        result: TableResult,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TableResult {
    pub task: String,
    pub counts: RowCounts,
    /// The figure for a list: the rows copied, or for an incremental run the rows changed; for a comparison, the
    /// rows compared.
    pub rows: u64,
    /// One sentence on what was done.
    pub summary: String,
    pub warning: Option<String>,
    pub error: Option<String>,
    /// The error would only come again.
    pub needs_person: bool,
    /// Some of the rows in which a comparison found the two sides to differ.
    pub differences: Vec<String>,
}

impl Work {
    /// Its rows go from many hosts to one.
    pub fn collects(&self) -> bool {
        self.shipping.as_ref().is_some_and(|shipping| shipping.stream.source != 0)
    }
}

pub type Listener = std::sync::Arc<dyn Fn(Event) + Send + Sync>;

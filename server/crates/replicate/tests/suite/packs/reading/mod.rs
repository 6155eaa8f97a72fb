//! A source is read into packs, and what they hold is checked by applying them.

mod captures;
mod collecting;
mod folders;
mod shares;
mod tables;

use jobdeck_model::job::Task;

use super::Line;
use crate::harness::Place;

fn by_store(task: Task) -> Task {
    Task { host_filter: [("store".into(), "Store".into())].into(), ..task }
}

fn sources() -> [Place; 3] {
    [Place::sqlite().with("PRAGMA journal_mode = WAL"), Place::postgres(), Place::mysql()]
}

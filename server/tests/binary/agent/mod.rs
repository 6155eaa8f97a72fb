//! `jobdeck agent`, as the people at a host meet it.

mod absence;
mod inbox;
mod joining;
mod office;
mod work;

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::harness::{Agent, wait_for};

fn status(agent: &Agent) -> Value {
    agent.cli(&["status", "--json"]).exits_with(0).json()
}

#[track_caller]
fn status_when(agent: &Agent, holds: impl Fn(&Value) -> bool) -> Value {
    wait_for("an agent's status", || {
        let mut asked = agent.cli(&["status", "--json"]);
        asked.wait().success().then(|| asked.json()).filter(&holds)
    })
}

/// The folder, and all that is in it.
fn tree(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.flat_map(|entry| tree(&entry.path())).chain([folder.into()]).collect()
}

//! The process to which a supervisor gives a step that is no command.

use std::process::ExitCode;

use jobdeck_runner::worker::Channel;

use crate::{replication, webhook};

/// It exits with 0 once it has told all, whatever became of the tasks.
pub fn main() -> ExitCode {
    let Some((channel, errand)) = Channel::open() else {
        eprintln!("A supervisor starts workers by itself; this command is not for use by hand.");
        return ExitCode::from(2);
    };
    match &errand.assignment.webhook {
        Some(url) => webhook::carry_out(&channel, &errand, url),
        None => replication::worker::carry_out(channel, errand),
    }
    ExitCode::SUCCESS
}

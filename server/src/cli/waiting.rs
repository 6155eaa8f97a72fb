//! Says what a command that follows a run is waiting for, which for an absent host may take days.

use std::time::{Duration, Instant};

use jobdeck_model::{list::RunRow, run::LOCAL_HOST};

use super::{failure::complain, output};

/// A shorter wait is not worth a line.
pub const WORTH_TELLING: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Waiting {
    /// What the run waits for, and since when unless that has been told.
    present: Option<(String, Option<Instant>)>,
}

impl Waiting {
    /// To be called at least every [`WORTH_TELLING`].
    pub fn note(&mut self, run: &RunRow) {
        let is_on_hosts = run.delivery_count > 1 || run.host != LOCAL_HOST;
        let waits = is_on_hosts && !run.status.is_working() && !run.status.has_ended();
        match (waits.then(|| output::sentence(run)), &mut self.present) {
            (Some(sentence), Some((known, since))) if sentence == *known => {
                if since.take_if(|since| since.elapsed() >= WORTH_TELLING).is_some() {
                    complain(&format!("waiting: {sentence}"));
                }
            }
            (sentence, present) => *present = sentence.map(|sentence| (sentence, Some(Instant::now()))),
        }
    }
}

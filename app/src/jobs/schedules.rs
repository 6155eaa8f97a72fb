//! Enables and disables jobs' schedules, and says what came of it for each job.

use jobdeck_model::api::JobResult;
use leptos::task::spawn_local;

use crate::{api, format, ui::Toasts};

pub fn switch(name: String, enabled: bool, toasts: Toasts) {
    spawn_local(async move {
        match api::enable_schedules(vec![name], enabled).await {
            Ok(results) => results.iter().for_each(|result| match &result.refusal {
                Some(refusal) => toasts.refused(format::message(refusal)),
                None => report(&results, enabled, toasts),
            }),
            Err(problem) => toasts.refused(problem.detail),
        }
    });
}

fn report(results: &[JobResult], enabled: bool, toasts: Toasts) {
    let done: Vec<_> = results.iter().filter(|result| result.refusal.is_none()).map(|result| &result.job).collect();
    let (verb, plural) = (if enabled { "Enabled" } else { "Disabled" }, if done.len() > 1 { "s" } else { "" });
    if !done.is_empty() {
        toasts.done(format!("{verb} the schedule{plural} of {}.", format::some_of(&done)));
    }
}

//! Finds jobs by part of their name. The server searches, since there may be thousands.

use jobdeck_model::{
    filter::{self, Qualifier},
    list::JobRow,
    name::find_name,
};
use leptos::prelude::*;

use crate::{
    api, format,
    ui::{Fetched, fetched, last_answer},
};

const OFFERED: u64 = 6;

#[derive(Clone, Copy)]
pub struct JobSearch {
    typed: Signal<String>,
    /// The first jobs, and how many match.
    found: Fetched<(Vec<JobRow>, u64)>,
}

impl JobSearch {
    pub fn new(typed: Signal<String>) -> Self {
        // No name has a quote or an equals sign, which mean something to a filter.
        let part = move || Some(typed.read().replace(['"', '='], "").trim().to_owned());
        let found = fetched(part, async |part| {
            let term = |whole| format!("{}:{whole}{}", Qualifier::Job, filter::quoted(&part));
            let mut page = api::jobs(&if part.is_empty() { String::new() } else { term("") }, OFFERED).await?;
            // A short name may be part of so many that nothing more could be typed to reach it.
            if page.total > OFFERED && !part.is_empty() {
                let whole = api::jobs(&term("="), 1).await?.items.pop();
                page.items.splice(..0, whole.filter(|whole| !page.items.iter().any(|job| job.id == whole.id)));
            }
            Ok((page.items, page.total))
        });
        Self { typed, found: last_answer(found) }
    }

    pub fn jobs(self) -> Vec<JobRow> {
        self.found.get().and_then(Result::ok).unwrap_or_default().0
    }

    pub fn names(self) -> Vec<String> {
        self.jobs().into_iter().map(|job| job.name).collect()
    }

    /// The job whose whole name is typed.
    pub fn named(self) -> Option<String> {
        let names = self.names();
        find_name(self.typed.read().trim(), names.iter().map(String::as_str)).map(|at| names[at].clone())
    }

    pub fn hint(self) -> String {
        match self.found.get() {
            Some(Err(problem)) => problem.detail,
            Some(Ok((_, 0))) => "No job has that in its name.".into(),
            Some(Ok((jobs, total))) if total > jobs.len() as u64 => {
                format!("{} match. Type more of the name.", format::counted(total, "job"))
            }
            _ => String::new(),
        }
    }
}

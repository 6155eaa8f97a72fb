//! Connects jobs to the replication crate. The server itself opens no user's database: a `worker` process carries out
//! a step, and a `probe` process answers a question, so that each can be killed and has memory of its own.

pub mod probe;
pub mod worker;

use std::env;

use jobdeck_model::{
    connection::Url,
    job::{JobSpec, Task},
    replication::{ALL_TABLES, Mode, RunOptions},
    work::Order,
};
use jobdeck_replicate::{Owner, Work};
use uuid::Uuid;

/// What a host connects to. `env:NAME` is looked up here, since no other process gets the server's environment.
pub fn resolve(url: &Url, host: &str) -> Result<Url, String> {
    url.resolve(host, |name| env::var(name).ok())
}

pub fn with_resolved_urls(mut order: Order) -> Order {
    if let Order::Start(assignment) = &mut order {
        for url in assignment.connections.values_mut() {
            *url = url.clone().and_then(|url| resolve(&url, &assignment.host));
        }
    }
    order
}

/// The work of one step of a replication job. Without a `uuid`, no job owns the tables.
pub fn work(job: &JobSpec, uuid: Option<Uuid>, step: &[Task], options: &RunOptions, [from, to]: [&Url; 2]) -> Work {
    let (mut settings, mut options) = (job.replicate.clone().unwrap_or_default(), options.clone());
    if step.iter().any(Task::is_all_tables) {
        let mut others = job.named_tasks();
        others.retain(|task| step.iter().all(|own| own.name != task.name));
        settings.exclude_tables.extend(others.iter().filter_map(|task| task.table.as_deref()).map(pattern_for));
        options.tasks.retain(|name| others.iter().all(|task| task.name != *name));
        if step.iter().any(|task| task.is_all_tables() && options.tasks.contains(&task.name)) {
            options.tasks = vec![ALL_TABLES.into()];
        }
    } else {
        options.tasks.clear();
        // Or this step would discover the tables again.
        settings.mode = if settings.mode == Mode::SyncAll { Mode::Standard } else { settings.mode };
    }
    Work {
        owner: uuid.map(|uuid| Owner { id: uuid.to_string(), label: format!("the job {}", job.name) }),
        source: from.reveal(),
        destination: to.reveal(),
        settings,
        tasks: step.into(),
        options,
        continue_on_error: job.continue_on_error,
    }
}

/// Matches that table, and not its namesakes in other schemas.
fn pattern_for(table: &str) -> String {
    let schema = if table.contains('.') { "" } else { "public." };
    schema
        .chars()
        .chain(table.chars().flat_map(|c| (!c.is_alphanumeric()).then_some('\\').into_iter().chain([c])))
        .collect()
}

use std::sync::Arc;

use jobdeck_model::{
    actor::{Actor, Via},
    change::{Changes, JobChange, RunChange},
    job::{Job, JobSpec, Task},
    replication::RunOptions,
    run::{Delivery, Run},
    status::{Priority, Status},
    time::Timestamp,
};
use jobdeck_store::{Key, Location, Result, Store};
use uuid::Uuid;

pub const AWKWARD: &str = "it's \"?1\" $2; DROP TABLE runs -- é夜🙂\\";

pub fn open(location: &Location) -> Result<Store> {
    Store::open(location, "07".repeat(32).parse::<Key>().unwrap())
}

pub fn actor() -> Actor {
    Actor { user: "admin".into(), via: Via::Console }
}

pub fn job(id: u64, version: u32, name: &str) -> Arc<Job> {
    let tasks = vec![Task { run: format!("echo {AWKWARD} {version}"), ..Task::default() }];
    let spec = JobSpec { folder: "night".into(), tasks, ..JobSpec::named(name) };
    Arc::new(Job { id, uuid: Uuid::from_u128(id.into()), version, saved_by: actor(), saved_at: Timestamp(5), spec })
}

pub fn run(id: u64, job: &Arc<Job>) -> Run {
    let delivery = |host: &str| Delivery {
        host: host.into(),
        status: Status::Queued,
        reason: None,
        finished_at: None,
        attempts: vec![],
    };
    Run {
        id,
        uuid: Uuid::from_u128(id.into()),
        job: job.clone(),
        priority: Priority::Low,
        params: [("text".into(), AWKWARD.into())].into(),
        options: RunOptions { tasks: vec![AWKWARD.into()], reload: true, ..RunOptions::default() },
        actor: actor(),
        queued_at: Timestamp(1_800_000_000_123),
        planned_at: None,
        relaunch_of: None,
        request_key: None,
        deliveries: vec![delivery("local"), delivery("store-1")],
        actions: vec![],
    }
}

pub fn changes(jobs: &[Arc<Job>], runs: impl IntoIterator<Item = (Option<Run>, Run)>) -> Changes {
    Changes {
        connections: Vec::new(),
        jobs: jobs.iter().cloned().map(JobChange::Saved).collect(),
        runs: runs.into_iter().map(|(before, after)| RunChange { before, after }).collect(),
    }
}

pub fn commit(store: &Store, jobs: &[Arc<Job>], runs: impl IntoIterator<Item = (Option<Run>, Run)>) -> u64 {
    store.batch().unwrap().commit(&changes(jobs, runs)).unwrap()
}

//! Pages and schedules while the whole history is purged, with consoles open.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use jobdeck_model::{
    api::ListQuery,
    job::{JobFile, JobSpec, Task},
    purge::Purge,
    schedule::Schedule,
    time::{Period, Timestamp},
};
use tokio::time::sleep;

use crate::{
    Options,
    history::History,
    server::{SLOTS, Server},
    table::{Table, per_second},
};

const CONSOLES: usize = 20;
/// A filter and an order for each kind of console, and of page.
const VIEWS: [(&str, &str); 4] = [("", ""), ("", "queue_order"), ("is:error", ""), ("b-12", "-duration_ms")];
const WINDOW_ROWS: u64 = 50;
const BETWEEN_PAGES: Duration = Duration::from_millis(100);
/// The purge begins this long before the schedules fire.
const HEAD_START: Period = Period(500);
const JOB: &str = "each-minute";

pub async fn measure(options: &Options, history: &History, table: &mut Table) -> Result<()> {
    eprintln!("a purge");
    let (before, server) = (Timestamp::now(), Server::start(options, Some(history)).await?);
    let mut consoles = Vec::new();
    for (filter, sort) in VIEWS.iter().cycle().take(CONSOLES) {
        let mut console = server.client.watch(filter, sort, WINDOW_ROWS).await?;
        console.next().await?;
        consoles.push(console);
    }
    let first_time = add_schedules(&server).await?;
    sleep(first_time.minus(HEAD_START).since(Timestamp::now()).duration()).await;

    let (started, mut pages_ms, purge) = (Instant::now(), Vec::new(), Purge { before, dry_run: false });
    let watching = consoles.iter_mut().map(async |console| -> Result<()> {
        loop {
            console.next().await?;
        }
    });
    let purged = tokio::select! {
        purged = server.client.purge(&purge) => purged?.runs,
        Err(fault) = try_join_all(watching) => return Err(fault),
        Err(fault) = read_pages(&server, &mut pages_ms) => return Err(fault),
    };
    let pace = per_second(purged, started.elapsed());
    ensure!(purged == history.facts.runs && !pages_ms.is_empty(), "{purged} runs were purged, or no page was read");
    server.expect(&format!("-job:{JOB}"), 0).await?;

    let section = table.section(&format!("Purging {purged} runs, with {CONSOLES} consoles open"));
    section.record("Runs purged/s", pace);
    section.record_waits("A page", &pages_ms);
    section.record_waits("Planned time to start", &lateness_ms(&server).await?);
    Ok(())
}

/// One for each slot. Gives a time at which all of them fire.
async fn add_schedules(server: &Server) -> Result<Timestamp> {
    let job = |number| JobSpec {
        schedule: Some(Schedule { cron: Some("* * * * *".into()), ..Schedule::default() }),
        tasks: vec![Task { run: "true".into(), ..Task::default() }],
        ..JobSpec::named(format!("{JOB}-{number}"))
    };
    server.client.apply(&JobFile { jobs: (0..SLOTS).map(job).collect(), ..JobFile::default() }, false).await?;
    let next = server.client.runs(&ListQuery { q: "status:scheduled".into(), ..ListQuery::default() }).await?;
    next.items.iter().filter_map(|run| run.planned_at).max().context("the schedules planned nothing")
}

async fn read_pages(server: &Server, waits_ms: &mut Vec<f64>) -> Result<()> {
    for (filter, sort) in VIEWS.into_iter().cycle() {
        let (query, asked) =
            (ListQuery { q: filter.into(), sort: sort.into(), ..ListQuery::default() }, Instant::now());
        server.client.runs(&query).await?;
        waits_ms.push(asked.elapsed().as_secs_f64() * 1000.0);
        sleep(BETWEEN_PAGES).await;
    }
    Ok(())
}

/// A small history may be gone before the schedules fire.
async fn lateness_ms(server: &Server) -> Result<Vec<f64>> {
    sleep(HEAD_START.duration()).await;
    let runs = server.client.runs(&ListQuery { limit: Some(1000), ..ListQuery::default() }).await?.items;
    let waits: Vec<_> = runs.iter().filter_map(|run| Some(run.started_at?.since(run.planned_at?).0 as f64)).collect();
    ensure!(waits.len() >= SLOTS as usize, "only {} of {SLOTS} schedules have started a run", waits.len());
    Ok(waits)
}

//! How late due work starts in a crowded queue: beside many schedules and many waiting runs, and while all those
//! schedules fire at once.

use std::time::{Instant, UNIX_EPOCH};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use jobdeck_model::{
    api::{LogQuery, Submit},
    job::{JobFile, JobSpec, Task},
    schedule::Schedule,
    status::Priority,
    time::{Period, Timestamp},
};

use super::{CLIENTS, DO_NOTHING, PRINT_TIME, block, wait_ms};
use crate::{Options, load::Connection, server::Server, table::Section};

const WAITING_PER_SCHEDULE: u64 = 10;
const SAMPLE_EVERY: Period = Period(25);
/// Time enough to save the schedules and plan the samples before they are due.
const NOTICE: Period = Period::seconds(5);
const MINUTE: i64 = 60_000;

pub async fn measure(options: &Options, section: &mut Section) -> Result<()> {
    let server = Server::start(options, None).await?;
    let started = Instant::now();
    schedule_all(&server, options.schedules, Timestamp::now().plus(Period::seconds(12 * 3600))).await?;
    section.record("Apply the schedules, ms", started.elapsed().as_secs_f64() * 1000.0);

    // Half wait for their job, and half for tomorrow.
    let _gate = block(&server, 1).await?;
    let tomorrow = format!(r#"{{"at": "{}"}}"#, Timestamp::now().plus(Period::days(1)));
    let (waiting, mut connections) =
        (options.schedules * WAITING_PER_SCHEDULE, Connection::open_many(&server, CLIENTS).await?);
    let clients = connections.iter_mut().zip(0..).map(async |(connection, client)| {
        for number in (client..waiting).step_by(CLIENTS as usize) {
            connection.submit("gate", if number % 2 == 0 { "{}" } else { &tomorrow }).await?;
        }
        anyhow::Ok(())
    });
    try_join_all(clients).await?;
    server.expect("status:queued,scheduled", options.schedules + waiting).await?;

    let waits = lateness(&server, "quiet", Timestamp::now().plus(Period::seconds(1)), options.samples).await?;
    section.record_waits("Due time to the script's first line", &waits);

    let minute = Timestamp((Timestamp::now().plus(NOTICE).0 / MINUTE + 1) * MINUTE);
    schedule_all(&server, options.schedules, minute).await?;
    let all_done = server.successes("timed-", options.schedules).await?;
    let waits = lateness(&server, "burst", minute, options.samples).await?;
    section.record_waits("The same while all schedules fire", &waits);
    all_done.await?;
    section.record("Until all of those have run, s", Timestamp::now().since(minute).0 as f64 / 1000.0);
    section.record("Memory, supervisors included, MiB (PSS)", server.pss_mib()?);
    Ok(())
}

/// Each fires daily, at this time's minute.
async fn schedule_all(server: &Server, count: u64, at: Timestamp) -> Result<()> {
    let minutes = at.0 / MINUTE;
    let cron = Some(format!("{} {} * * *", minutes % 60, minutes / 60 % 24));
    let job = |number| JobSpec {
        schedule: Some(Schedule { cron: cron.clone(), zone: Some("UTC".into()), ..Schedule::default() }),
        tasks: vec![Task { run: DO_NOTHING.into(), ..Task::default() }],
        ..JobSpec::named(format!("timed-{number}"))
    };
    server.client.apply(&JobFile { jobs: (0..count).map(job).collect(), ..JobFile::default() }, false).await?;
    Ok(())
}

/// Their priority is high, so that they wait for the server and not for the other work.
async fn lateness(server: &Server, job: &str, first: Timestamp, samples: u64) -> Result<Vec<f64>> {
    server.add_job(job, PRINT_TIME).await?;
    let mut planned = Vec::new();
    for sample in 0..samples as i64 {
        let at = first.plus(Period(SAMPLE_EVERY.0 * sample));
        let submit = Submit { at: Some(at), priority: Some(Priority::High), ..Submit::default() };
        planned.push((at, server.client.submit(job, &submit).await?.row.id));
        ensure!(Timestamp::now() < at, "a sample was due before it had been submitted");
    }
    server.successes(job, samples).await?.await?;
    let mut waits = Vec::new();
    for (at, id) in planned {
        let output = server.client.log_piece(id, &LogQuery::default()).await?.bytes;
        waits.push(wait_ms(UNIX_EPOCH + Period(at.0).duration(), &output)?);
    }
    Ok(waits)
}

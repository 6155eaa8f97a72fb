//! The console on a long history. Each scene is set here, and timed in a browser by its file in `end2end/bench/`.

mod browser;

use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use jobdeck_model::{
    status::Status,
    time::{Period, Timestamp},
};
use serde_json::json;
use tokio::time::{Instant, sleep_until};

use self::browser::Browser;
use crate::{
    Options,
    history::History,
    load::Connection,
    server::Server,
    table::{Section, Table, per_second},
};

/// The job whose runs are the changes.
const JOB: &str = "change";
const CHANGES_PER_SECOND: u64 = 5000;
const CHANGING_CLIENTS: u64 = 16;
const OTHER_FEEDS: usize = 100;
const FEED_ROWS: u64 = 50;

struct Stage<'a> {
    options: &'a Options,
    history: &'a History,
    server: Server,
    /// The body of a submission. The run is planned for tomorrow, so it starts no process and can be canceled.
    submission: String,
}

pub async fn measure(options: &Options, history: &History, table: &mut Table) -> Result<()> {
    eprintln!("the console");
    let section = table.section(&format!("Console, {} runs of history", options.history));
    let server = Server::start(options, Some(history)).await?;
    server.add_job(JOB, "true").await?;
    let submission = json!({ "at": Timestamp::now().plus(Period::days(1)) }).to_string();
    let stage = Stage { options, history, server, submission };

    stage.open("browse", json!(history.facts)).await?.finish(section).await?;
    stage.follow(section).await?;
    stage.churn(section).await?;
    section.record("Server memory after all this, MiB (PSS)", stage.server.pss_mib()?);
    section.record("Server memory at its peak, MiB (resident)", stage.server.peak_resident_mib()?);
    Ok(())
}

impl Stage<'_> {
    /// The tab submits runs and waits to see each, while other feeds follow the same list in every order.
    async fn follow(&self, section: &mut Section) -> Result<()> {
        let (runs, samples) = (self.history.facts.runs, self.options.samples);
        let mut feeds = Vec::new();
        for expected in self.history.facts.sorted.iter().cycle().take(OTHER_FEEDS) {
            let mut feed = self.server.client.watch("", &expected.sort, FEED_ROWS).await?;
            let ids = feed.next().await?.ids.unwrap_or_default();
            ensure!(ids.starts_with(&expected.ids), "a feed sorted by {} has the wrong runs: {ids:?}", expected.sort);
            feeds.push(feed);
        }
        let following = feeds.iter_mut().map(async |feed| {
            while feed.next().await?.total != runs + samples {}
            anyhow::Ok(())
        });
        let plan = json!({ "runs": runs, "samples": samples, "job": JOB, "submission": self.submission });
        tokio::try_join!(self.open("follow", plan).await?.finish(section), try_join_all(following))?;
        self.server.expect(&format!("job:={JOB} status:scheduled"), samples).await
    }

    /// Runs are submitted and canceled at a steady rate, while the tab counts its frames.
    async fn churn(&self, section: &mut Section) -> Result<()> {
        let runs = self.history.facts.runs + self.options.samples;
        let added = self.options.seconds * CHANGES_PER_SECOND / 2;
        let mut connections = Connection::open_many(&self.server, CHANGING_CLIENTS).await?;
        let mut browser = self.open("churn", json!({ "runs": runs, "added": added })).await?;
        browser.until_ready(section).await?;

        let started = Instant::now();
        let clients = connections.iter_mut().zip(0..).map(async |(connection, client)| {
            for number in (client..added).step_by(CHANGING_CLIENTS as usize) {
                sleep_until(started + Duration::from_secs(2 * number) / CHANGES_PER_SECOND as u32).await;
                let id = connection.submit(JOB, &self.submission).await?.id;
                ensure!(connection.cancel(id).await?.status == Status::Canceled, "run {id} was not canceled");
            }
            Ok(())
        });
        try_join_all(clients).await?;
        let label = format!("Changes/s reached, of {CHANGES_PER_SECOND}");
        section.record(&label, per_second(2 * added, started.elapsed()));
        browser.finish(section).await?;
        self.server.expect(&format!("job:={JOB} status:canceled"), added).await
    }

    async fn open(&self, scene: &str, plan: serde_json::Value) -> Result<Browser> {
        Browser::open(self.options, &self.server, scene, &plan).await
    }
}

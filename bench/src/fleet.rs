//! One table to many real agents on loopback, beside the `sqlite3` shell importing it as often.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use jobdeck_model::{
    api::{ListQuery, Submit},
    host::api::ImportHosts,
};
use serde_json::json;
use tokio::time::sleep;

use crate::{
    Options, memory,
    server::{self, Process, Server},
    table::Section,
};

const ROWS: u32 = 10_000;
const TABLE: &str = "CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT, price REAL, changed INTEGER)";
const SUMS: &str = "SELECT count(*), sum(id), sum(length(name)), sum(price), sum(changed) FROM items";
const JOB: &str = "prices";
/// Long enough for several heartbeats.
const IDLE: Duration = Duration::from_secs(30);
const PATIENCE: Duration = Duration::from_secs(120);

pub async fn measure(options: &Options, section: &mut Section) -> Result<()> {
    let (server, folder) = (Server::start(options, None).await?, options.throwaway_folder()?);
    let dir = &std::path::absolute(folder.path())?;
    let names: Vec<_> = (0..options.hosts).map(|number| format!("store-{number}")).collect();
    let source = dir.join("source.db");
    let rows = format!(
        "SELECT value, 'Item ' || hex(randomblob(6)), value % 400 / 4.0, value FROM generate_series(1, {ROWS})"
    );
    sqlite(&source, &format!("{TABLE}; INSERT INTO items {rows}; CREATE INDEX by_change ON items (changed)"))?;
    let baseline = baseline(dir, &source, &names)?;
    section.record("sqlite3 importing the rows into as many files, two at a time, s", baseline);

    let agents = start_agents(options, &server, dir, &names).await?;
    let file = json!({
        "connections": [
            {"name": "erp", "url": format!("sqlite:{}", source.display())},
            {"name": "till", "url": format!("sqlite:{}/{{host}}/till.db", dir.display())},
        ],
        "jobs": [{
            "name": JOB,
            "hosts": ["store-*"],
            "replicate": {"from": "erp", "to": "till"},
            "tasks": [{"table": "items", "check_column": "changed"}],
        }],
    });
    server.client.apply(&serde_json::from_value(file)?, false).await?;
    let seconds = deliver(&server, 1, &source, dir, &names).await?;
    section.record(&format!("{ROWS} rows applied and receipted, s"), seconds);
    section.record("The same, times the baseline", seconds / baseline);
    sqlite(&source, &format!("UPDATE items SET price = price + 1, changed = changed + {ROWS} WHERE id % 100 = 0"))?;
    section.record("1% of them changed, s", deliver(&server, 2, &source, dir, &names).await?);

    let before = server.process.cpu_time()?;
    sleep(IDLE).await;
    let share = (server.process.cpu_time()? - before).div_duration_f64(IDLE);
    section.record("The idle server's CPU, % of a core", share * 100.0);
    section.record("The idle server, MiB", server.pss_mib()?);
    let pss: Result<f64> = agents.iter().flat_map(Process::family).map(memory::pss_mib).sum();
    section.record("An idle agent with its supervisors, MiB", pss? / agents.len() as f64);
    Ok(())
}

fn baseline(dir: &Path, source: &Path, names: &[String]) -> Result<f64> {
    let (rows, list) = (dir.join("rows.csv"), dir.join("files"));
    fs::write(&rows, sqlite(source, "SELECT * FROM items")?.replace('|', ","))?;
    fs::write(&list, names.iter().map(|name| format!("{name}.db\n")).collect::<String>())?;
    let mut xargs = Command::new("xargs");
    xargs.args(["-P2", "-I{}", "sqlite3", "{}", TABLE, ".import --csv rows.csv items"]);
    let started = Instant::now();
    ensure!(xargs.current_dir(dir).stdin(File::open(list)?).status()?.success(), "the baseline failed");
    let seconds = started.elapsed().as_secs_f64();
    expect_equal(source, names.iter().map(|name| dir.join(format!("{name}.db"))))?;
    Ok(seconds)
}

async fn start_agents(options: &Options, server: &Server, dir: &Path, names: &[String]) -> Result<Vec<Process>> {
    let imported =
        server.client.import_hosts(&ImportHosts { text: names.join("\n"), ..ImportHosts::default() }).await?;
    let mut agents = Vec::new();
    for invitation in imported.invitations {
        let mut agent = server::jobdeck(options);
        agent.args(["agent", "--data"]).arg(dir.join(invitation.name)).env("JOBDECK_JOIN", invitation.join_token);
        agents.push(Process(agent.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?));
    }
    let (connected, started) = (ListQuery { q: "state:connected".into(), ..ListQuery::default() }, Instant::now());
    while server.client.hosts(&connected).await?.total < options.hosts {
        ensure!(started.elapsed() < PATIENCE, "not all agents have connected");
        sleep(Duration::from_millis(200)).await;
    }
    Ok(agents)
}

/// Gives the seconds from the request to the last receipt.
async fn deliver(server: &Server, run: u64, source: &Path, dir: &Path, names: &[String]) -> Result<f64> {
    let (done, started) = (server.successes(JOB, run).await?, Instant::now());
    server.client.submit(JOB, &Submit::default()).await?;
    tokio::time::timeout(PATIENCE, done).await.context("not every host has sent its receipt")??;
    let seconds = started.elapsed().as_secs_f64();
    expect_equal(source, names.iter().map(|name| dir.join(name).join("till.db")))?;
    Ok(seconds)
}

fn expect_equal(source: &Path, mut copies: impl Iterator<Item = PathBuf>) -> Result<()> {
    let sums = sqlite(source, SUMS)?;
    copies.try_for_each(|copy| {
        ensure!(sqlite(&copy, SUMS)? == sums, "{} differs from the source", copy.display());
        Ok(())
    })
}

fn sqlite(file: &Path, sql: &str) -> Result<String> {
    let output = Command::new("sqlite3").arg(file).arg(sql).output().context("cannot run sqlite3")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

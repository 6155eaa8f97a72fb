//! Capture of pgbench's transactions between two PostgreSQL servers, beside PostgreSQL's own subscription.

use std::{
    fs, io,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use jobdeck_testbed::Postgres;
use postgres::{Client, NoTls};
use rustix::process::{Pid, Signal};

use crate::{
    Options,
    table::{Table, per_second},
};

const CHANGES_PER_TRANSACTION: u64 = 4;
const CLIENTS: u64 = 4;
const ACCOUNTS_PER_SCALE: u64 = 100_000;
const TRANSACTIONS_PER_SECOND: u64 = 1000;
const POLL: Duration = Duration::from_millis(20);
const PATIENCE: Duration = Duration::from_secs(300);
const TOTALS: &str =
    "SELECT format('%s %s', count(*), (SELECT sum(abalance) FROM pgbench_accounts)) FROM pgbench_history";

/// The second server has one database for Jobdeck, and one for the subscription.
pub struct Servers {
    from: String,
    copy: String,
    subscriber: String,
    _servers: [Postgres; 2],
}

impl Servers {
    pub fn start(options: &Options) -> Result<Self> {
        eprintln!("Making pgbench's tables");
        let durable = ["--fsync=on", "--max_wal_size=8GB", "--timezone=UTC"].map(String::from);
        let own = ["--track_commit_timestamp=on", "--wal_retrieve_retry_interval=20ms"].map(String::from);
        let source = Postgres::start_with(|_| [&durable[..], &own, &Postgres::for_capture()].concat());
        let destination = Postgres::start_with(|_| [&durable[..], &own].concat());
        let (from, copy, subscriber) = (source.url(), destination.url_of("copy"), destination.url());
        let servers = Self { from, copy, subscriber, _servers: [source, destination] };

        let scale = (options.transactions * 10).div_ceil(ACCOUNTS_PER_SCALE).to_string();
        for url in [&servers.from, &servers.subscriber] {
            finish(Postgres::pgbench().args(["-iq", "-s", &scale, url]))?;
        }
        execute(&servers.subscriber, "CREATE DATABASE copy")?;
        finish(&mut servers.jobdeck(options, &["sync", "--mode", "cdc"]))?;
        execute(&servers.copy, "VACUUM ANALYZE")?;
        execute(&servers.from, "CREATE PUBLICATION peer FOR ALL TABLES")?;
        let settings = "PUBLICATION peer WITH (copy_data = false, enabled = false)";
        execute(&servers.subscriber, &format!("CREATE SUBSCRIPTION peer CONNECTION '{}' {settings}", servers.from))?;
        execute(&servers.from, "SELECT pg_create_logical_replication_slot('floor', 'pgoutput')")?;
        Ok(servers)
    }

    fn jobdeck(&self, options: &Options, words: &[&str]) -> Command {
        let mut command = Command::new(&options.binary);
        command.args(words).args(["--from", &self.from, "--to", &self.copy]);
        command
    }

    /// Unless each commit is synced, the server lets nobody read it for up to 200 ms, which would count as lag.
    fn write(&self, how_much: &[&str], is_synced: bool) -> Result<()> {
        let mut pgbench = Postgres::pgbench();
        pgbench.env("PGOPTIONS", format!("-c synchronous_commit={is_synced}")).args([
            "-n",
            "-M",
            "prepared",
            "-c",
            &CLIENTS.to_string(),
        ]);
        finish(pgbench.args(how_much).arg(&self.from))
    }

    fn floor(&self) -> Result<()> {
        let changes = "pg_logical_slot_get_binary_changes('floor', NULL, NULL, 'proto_version', '1', 'publication_names', 'peer')";
        let sql = format!("COPY (SELECT data FROM {changes}) TO STDOUT BINARY");
        finish(Command::new("psql").args(["-Xq", "-o", "/dev/null", "-c", &sql, &self.from]))
    }

    /// Counting rows often would slow the subscription down, so this watches its position in the log.
    fn subscribe(&self, end: &str) -> Result<()> {
        execute(&self.subscriber, "ALTER SUBSCRIPTION peer ENABLE")?;
        wait_for(
            &self.subscriber,
            &format!("SELECT coalesce(max(received_lsn) >= '{end}', false) FROM pg_stat_subscription"),
        )?;
        execute(&self.subscriber, "ALTER SUBSCRIPTION peer DISABLE")
    }

    /// Also gives each contender the same start, with nothing left to write out.
    fn end_of_log(&self) -> Result<String> {
        execute(&self.from, "CHECKPOINT")?;
        execute(&self.copy, "CHECKPOINT")?;
        value(&self.from, "SELECT pg_current_wal_flush_lsn()::text")
    }
}

pub fn measure(options: &Options, servers: &Servers, table: &mut Table) -> Result<()> {
    eprintln!("capture");
    catch_up(options, servers, table)?;
    follow(options, servers, table)?;
    finish(&mut servers.jobdeck(options, &["verify"]))?;
    // So that all three start the next round from the same place.
    let end = servers.end_of_log()?;
    finish(&mut servers.jobdeck(options, &["sync", "--mode", "cdc"]))?;
    servers.floor()?;
    servers.subscribe(&end)
}

fn catch_up(options: &Options, servers: &Servers, table: &mut Table) -> Result<()> {
    let each = options.transactions / CLIENTS;
    servers.write(&["-t", &each.to_string()], false)?;
    let (folder, sync) = (options.throwaway_folder()?, servers.jobdeck(options, &["sync", "--mode", "cdc"]));
    let (peak, mut timed) = (folder.path().join("peak"), Command::new("time"));
    timed.args(["-f", "%M", "-o"]).arg(&peak).arg(sync.get_program()).args(sync.get_args());
    let mut record = |label: &str, act: &mut dyn FnMut(&str) -> Result<()>| {
        let (end, started) = (servers.end_of_log()?, Instant::now());
        act(&end)?;
        let pace = per_second(each * CLIENTS * CHANGES_PER_TRANSACTION, started.elapsed());
        table.section("Capture").record(&format!("{label}, changes/s"), pace);
        anyhow::Ok(())
    };
    record("Floor: decoding only", &mut |_| servers.floor())?;
    record("Catching up: PostgreSQL's subscription", &mut |end| servers.subscribe(end))?;
    record("Catching up: Jobdeck, the whole process", &mut |_| finish(&mut timed))?;
    let peak_kib: f64 = fs::read_to_string(peak)?.trim().parse()?;
    table.section("Capture").record("Catching up, peak MiB", peak_kib / 1024.0);
    let totals = value(&servers.from, TOTALS)?;
    ensure!(value(&servers.subscriber, TOTALS)? == totals, "the subscription has not caught up");
    ensure!(value(&servers.copy, TOTALS)? == totals, "Jobdeck has not caught up");
    Ok(())
}

/// Each transaction's lag runs from its commit in the source to that of its history row in the destination.
fn follow(options: &Options, servers: &Servers, table: &mut Table) -> Result<()> {
    let mut following =
        Following(servers.jobdeck(options, &["sync", "--mode", "cdc", "--follow"]).stdout(Stdio::null()).spawn()?);
    let write = |how_much: &[&str]| {
        servers.write(how_much, true)?;
        let count = value(&servers.from, "SELECT count(*)::text FROM pgbench_history")?;
        wait_for(&servers.copy, &format!("SELECT count(*) = {count} FROM pgbench_history"))
    };
    write(&["-t", "1"])?;
    let since = value(&servers.from, "SELECT localtimestamp::text")?;
    write(&["-R", &TRANSACTIONS_PER_SECOND.to_string(), "-T", &options.seconds.to_string()])?;
    ensure!(following.stop()?, "the continuous capture did not end cleanly");

    let commits = |url: &str| {
        let sql = format!(
            "SELECT extract(epoch FROM pg_xact_commit_timestamp(xmin))::float8 * 1000 FROM pgbench_history
             WHERE mtime > '{since}' ORDER BY mtime, aid, tid, delta"
        );
        anyhow::Ok(Vec::from_iter(
            Client::connect(url, NoTls)?.query(&sql, &[])?.iter().map(|row| row.get::<_, f64>(0)),
        ))
    };
    let (made, applied) = (commits(&servers.from)?, commits(&servers.copy)?);
    ensure!(!made.is_empty() && made.len() == applied.len(), "{} transactions, {} applied", made.len(), applied.len());
    let section = table.section("Capture");
    section.record_waits(
        "Continuous lag",
        &Vec::from_iter(made.iter().zip(applied).map(|(made, applied)| applied - made)),
    );
    section.record("Continuous, transactions/s", per_second(made.len() as u64, Duration::from_secs(options.seconds)));
    Ok(())
}

struct Following(Child);

impl Following {
    fn stop(&mut self) -> io::Result<bool> {
        rustix::process::kill_process(Pid::from_child(&self.0), Signal::TERM)?;
        Ok(self.0.wait()?.success())
    }
}

impl Drop for Following {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

fn finish(command: &mut Command) -> Result<()> {
    let output = command.stdin(Stdio::null()).output()?;
    let said = [output.stdout, output.stderr].concat();
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&said));
    Ok(())
}

fn execute(url: &str, sql: &str) -> Result<()> {
    Ok(Client::connect(url, NoTls)?.batch_execute(sql)?)
}

fn value(url: &str, sql: &str) -> Result<String> {
    Ok(Client::connect(url, NoTls)?.query_one(sql, &[])?.get(0))
}

fn wait_for(url: &str, condition: &str) -> Result<()> {
    let (mut client, started) = (Client::connect(url, NoTls)?, Instant::now());
    while !client.query_one(condition, &[])?.get::<_, bool>(0) {
        ensure!(started.elapsed() < PATIENCE, "waited in vain for {condition}");
        thread::sleep(POLL);
    }
    Ok(())
}

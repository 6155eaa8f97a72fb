//! Change Data Capture from PostgreSQL, as a command and as a job.

use std::{process::Stdio, thread, time::Duration};

use fastrand::Rng;
use jobdeck_model::{job::JobType, replication::CaptureCheck, status::Status::*};
use jobdeck_testbed::Postgres;
use serde_json::json;

use crate::harness::{Database, Process, Server, assert_contains, peak_memory_mib, terminate, wait_for, wait_until};

pub const ITEMS: &str =
    "CREATE TABLE items (id int PRIMARY KEY, name text); INSERT INTO items VALUES (1, 'ant'), (2, 'bee')";
pub const OWN_SLOT: &str = "FROM pg_replication_slots WHERE database = current_database() AND NOT temporary";

fn start(home: &Server, words: &str, from: &Database, to: &Database) -> Process {
    home.cli(&Vec::from_iter(words.split(' ').chain(["--from", &from.url, "--to", &to.url])))
}

#[test]
fn kills_under_pgbench_never_split_lose_or_repeat_a_transaction() {
    let (home, mut from, mut to) = (Server::prepare(&[]), Database::with(""), Database::with(""));
    assert!(Postgres::pgbench().args(["-iq", &from.url]).stderr(Stdio::null()).status().unwrap().success());
    let pgbench = Process::spawn(Postgres::pgbench().args(["-n", "-c", "2", "-R", "300", "-T", "600", &from.url]));
    let is_balanced = "(SELECT ARRAY[sum(abalance), sum(abalance)] FROM pgbench_accounts) =
        ARRAY[(SELECT sum(bbalance) FROM pgbench_branches), (SELECT coalesce(sum(delta), 0) FROM pgbench_history)]";
    let mut rng = Rng::with_seed(5);
    let mut kill_soon = |mut process: Process, most_ms: u64| {
        thread::sleep(Duration::from_millis(rng.u64(..most_ms)));
        assert!(process.exit().is_none_or(|status| status.success()), "{}", process.stderr());
    };
    (0..4).for_each(|_| kill_soon(start(&home, "sync --mode cdc", &from, &to), 900));
    start(&home, "sync --mode cdc", &from, &to).exits_with(0);
    for round in 0..8 {
        if round % 2 == 0 {
            kill_soon(start(&home, "sync --mode cdc", &from, &to), 400);
        } else {
            let (following, count) = (
                start(&home, "sync --mode cdc --follow", &from, &to),
                from.text("SELECT count(*) FROM pgbench_history"),
            );
            to.comes_to(&format!("count(*) > {count} FROM pgbench_history"));
            kill_soon(following, 300);
        }
        assert!(to.holds(is_balanced), "round {round}");
    }
    drop(pgbench);
    from.comes_to(
        "count(*) = 0 FROM pg_stat_activity WHERE application_name = 'pgbench' AND datname = current_database()",
    );
    assert!(!start(&home, "sync --mode cdc", &from, &to).exits_with(0).stdout().contains("snapshot"));
    start(&home, "verify", &from, &to).exits_with(0);
}

#[test]
fn following_takes_in_new_columns_and_tables_and_a_huge_transaction() {
    let (home, mut from, mut to) = (Server::prepare(&[]), Database::with(ITEMS), Database::with(""));
    assert_contains(
        &start(&home, "sync --mode cdc --check", &from, &to).exits_with(0).stdout(),
        "the replication slot",
    );
    assert_contains(&start(&home, "sync --follow", &from, &to).exits_with(2).stderr(), "--follow");
    let following = start(&home, "sync --mode cdc --follow", &from, &to);
    to.comes_to("count(*) = 2 FROM items");
    from.execute("ALTER TABLE items ADD tier int NOT NULL DEFAULT 3; CREATE TABLE notes AS SELECT 'hello' AS text");
    to.comes_to("sum(tier) = 6 AND EXISTS (TABLE notes) FROM items");
    assert_contains(&start(&home, "sync --mode cdc --teardown", &from, &to).exits_with(1).stderr(), "Another run");

    let before = peak_memory_mib(following.pid());
    from.execute("INSERT INTO items SELECT n, repeat('x', 1000) FROM generate_series(3, 100000) n");
    wait_until("the huge transaction", || {
        let count = to.text("SELECT count(*) FROM items");
        assert!(["2", "100000"].contains(&&*count), "{count} rows are part of a transaction");
        count != "2"
    });
    // An unoptimised program's own code takes far more than an optimised one's.
    assert!(peak_memory_mib(following.pid()) - before < 48, "{before} to {}", peak_memory_mib(following.pid()));

    from.execute("DELETE FROM notes; CREATE SEQUENCE unrelated");
    let written = from.text("pg_current_wal_lsn()");
    from.comes_to(&format!("confirmed_flush_lsn >= '{written}' {OWN_SLOT}"));
    terminate(following.pid());
    assert_contains(&following.exits_with(0).stdout(), "notes: 2 read, 1 inserted, 0 updated, 1 deleted");
    start(&home, "sync --mode cdc --teardown", &from, &to).exits_with(0);
    assert!(from.holds(&format!("count(*) = 0 {OWN_SLOT}")));
}

#[test]
fn a_job_is_checked_run_followed_and_torn_down() {
    let (server, mut from) =
        (Server::start(), Database::with(&format!("{ITEMS}; CREATE TABLE orders (id int PRIMARY KEY)")));
    server.add_connection("shop", &from.url);
    server.add_databases(&["copy"]);
    let job = |continuous: bool| {
        let replicate = json!({"mode": "cdc", "from": "shop", "to": "copy", "continuous": continuous});
        json!({"name": "mirror", "replicate": replicate, "tasks": [{"table": "items"}, {"table": "orders"}]})
    };
    let check: CaptureCheck = server.post("/capture-check", job(false)).has_status(200).json();
    assert!(check.missing.is_empty() && check.creates.len() == 2 && !server.file("copy.db").exists(), "{check:?}");
    let first = server.ends_as(server.start_job(job(false)), Succeeded);
    assert_eq!((first.r#type, first.rows, first.retained_bytes.is_some()), (JobType::Cdc, Some(2), true));

    from.execute("DELETE FROM items WHERE id = 1; INSERT INTO orders VALUES (7)");
    let reload = server.submit_with("mirror", json!({"options": {"reload": true, "tasks": ["orders"]}}));
    server.ends_as(reload, Succeeded);
    let snapshots = server.tasks(reload).into_iter().map(|task| task.summary.unwrap().contains("snapshot"));
    assert_eq!((Vec::from_iter(snapshots), server.item_names("copy")), (vec![false, true], "bee".into()));

    server.put("/jobs/mirror", job(true)).has_status(200);
    let streaming = server.submit("mirror");
    from.execute("INSERT INTO items VALUES (3, 'cat')");
    let row = wait_for("the change", || {
        Some(server.run(streaming).row).filter(|row| row.rows == Some(1) && row.lag_ms.is_some())
    });
    assert!(row.status == Running && row.retained_bytes.is_some());
    server.act(streaming, "kill");
    server.ends_as(streaming, Killed);
    assert_contains(&server.log(streaming), "items: 1 read, 1 inserted");
    assert_eq!(server.item_names("copy"), "bee cat");

    std::fs::write(server.file("copy.db"), "no database any more").unwrap();
    server.ends_as(server.submit_with("mirror", json!({"options": {"teardown": true}})), Succeeded);
    assert!(from.holds(&format!("count(*) = 0 AND NOT EXISTS (TABLE pg_publication) {OWN_SLOT}")));
}

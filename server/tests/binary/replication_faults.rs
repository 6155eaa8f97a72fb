//! Which faults of a replication job are retried, and which wait for a person.

use jobdeck_model::status::Status::*;
use jobdeck_replicate::{Params, run_sql};
use jobdeck_testbed::{Mariadb, Postgres};
use serde_json::{Value, json};

use crate::harness::{Port, Server, assert_contains, wait_for, wait_until};

const TABLES: &str = "CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT); INSERT INTO t VALUES (1, 'long');
    CREATE TABLE narrow (id INTEGER PRIMARY KEY, name TEXT CHECK (length(name) < 2))";

/// Runs a job between two URLs until its first attempt has failed.
#[track_caller]
fn fails(server: &Server, [from, to]: [&str; 2], task: Value, why: &str, is_retried: bool) {
    let name = format!("job-{}", server.runs("").len());
    let ends = [("from", from), ("to", to)].map(|(end, url)| (format!("{name}-{end}"), url));
    ends.iter().for_each(|(name, url)| server.add_connection(name, url));
    let timeout = why.contains("time-out").then_some("1s");
    let replicate = json!({"mode": "standard", "from": ends[0].0, "to": ends[1].0, "command_timeout": timeout});
    let id = server.start_job(json!({"name": name, "replicate": replicate, "tasks": [task]}));
    let run = wait_for("a failure", || Some(server.run(id).row).filter(|run| !matches!(run.status, Queued | Running)));
    assert_contains(run.reason.as_deref().unwrap_or_default(), why);
    assert_eq!(run.status, if is_retried { Scheduled } else { Failed }, "{:?}", run.reason);
}

fn only_faults_that_may_pass_are_retried(server: &Server, url: &str, slow: &str) {
    run_sql(url, TABLES, &Params::default(), None).unwrap();
    for (task, why, is_retried) in [
        (json!({"table": "gone"}), "gone", false),
        (json!({"table": "t", "to": "a", "filter": "colour = 1"}), "colour", false),
        (json!({"query": "SELEC 1", "to": "b"}), "syntax", false),
        (json!({"table": "t", "to": "narrow"}), "In table narrow", false),
        (json!({"query": "SELECT 1 AS id", "to": "t"}), "came from elsewhere", false),
        (json!({"table": "t", "to": "c", "filter": slow}), "time-out", true),
    ] {
        fails(server, [url, url], task, why, is_retried);
    }
}

/// A server that is away may come back. One that has refused will refuse again.
fn only_an_absent_server_is_retried(server: &Server, url: &str) {
    let ((scheme, _), (_, place)) = (url.split_once(':').unwrap(), url.split_once('@').unwrap());
    let (stranger, closed) = (format!("{scheme}://stranger:wrong@{place}"), Port::reserve());
    fails(server, [&stranger, url], json!({"table": "t"}), "stranger", false);
    fails(server, [&format!("{scheme}://me@{}/erp", closed.address()), url], json!({"table": "t"}), "refused", true);
}

#[test]
fn in_postgres() {
    let (server, url) = (Server::start(), Postgres::database());
    only_faults_that_may_pass_are_retried(&server, &url, "pg_sleep(60) IS NULL");
    only_an_absent_server_is_retried(&server, &url);
    let cut = json!({"table": "t", "to": "d", "filter": "pg_terminate_backend(pg_backend_pid())"});
    fails(&server, [&url, &url], cut, "PostgreSQL", true);
}

#[test]
fn in_mariadb() {
    let (server, url) = (Server::start(), Mariadb::database());
    only_faults_that_may_pass_are_retried(&server, &url, "SLEEP(60)");
    only_an_absent_server_is_retried(&server, &url);
}

#[test]
fn in_sqlite() {
    let server = Server::start();
    let endless = "(WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n)";
    let url = format!("sqlite:{}", server.file("erp.db").display());
    only_faults_that_may_pass_are_retried(&server, &url, endless);
    fails(&server, ["env:UNSET", &url], json!({"table": "t"}), "no environment variable UNSET", false);
}

#[test]
fn a_stream_starts_again_after_a_lost_connection_but_not_after_a_lost_slot() {
    let (server, url) = (Server::start(), Postgres::database());
    let mut client = postgres::Client::connect(&url, postgres::NoTls).unwrap();
    client.batch_execute(TABLES).unwrap();
    server.add_connection("erp", &url);
    server.add_databases(&["copy"]);
    let replicate = json!({"mode": "cdc", "from": "erp", "to": "copy", "continuous": true});
    let id = server.start_job(json!({"name": "mirror", "replicate": replicate, "tasks": [{"table": "t"}]}));
    wait_for("the stream", || server.run(id).row.lag_ms);

    let slot = "FROM pg_replication_slots WHERE database = current_database()";
    let cut = format!("SELECT pg_terminate_backend(active_pid) {slot} AND active");
    wait_until("a connection to cut", || client.execute(&cut, &[]).unwrap() > 0);
    wait_until("a second attempt", || server.run(id).deliveries[0].attempts.len() > 1);
    let drop_slot = format!("{cut}; SELECT pg_drop_replication_slot(slot_name) {slot}");
    wait_until("the slot to go", || client.batch_execute(&drop_slot).is_ok());
    assert_contains(&server.ends_as(id, Failed).reason.unwrap(), "run once with `reload`");
}

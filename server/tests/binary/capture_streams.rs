//! Continuous capture as a job: it takes no slot, starts again by itself, follows edits and shows how far behind it is.

use jobdeck_model::{run::RunId, status::Status::*};
use jobdeck_testbed::Postgres;
use serde_json::{Value, json};

use crate::{
    capture::ITEMS,
    harness::{Database, Server, assert_contains, wait_for, wait_until},
};

pub fn mirror(from: &str, to: &str, tables: &[&str]) -> Value {
    let replicate = json!({"mode": "cdc", "from": from, "to": to, "continuous": true});
    let tasks = Vec::from_iter(tables.iter().map(|table| json!({"table": table})));
    json!({"name": "mirror", "replicate": replicate, "tasks": tasks})
}

/// Once the destination has the items.
pub fn start_stream(server: &Server, from: &Database, to: &mut Database, tables: &[&str]) -> RunId {
    server.add_connection("shop", &from.url);
    server.add_connection("copy", &to.url);
    let id = server.start_job(mirror("shop", "copy", tables));
    to.comes_to("count(*) = 2 FROM items");
    id
}

/// The run to which an edit has handed this one over.
#[track_caller]
pub fn successor(server: &Server, id: RunId) -> RunId {
    let next = server.runs("").into_iter().map(|run| run.id).find(|&next| server.run(next).relaunch_of == Some(id));
    let next = next.expect("a run goes on");
    assert_contains(&server.ends_as(id, Succeeded).reason.unwrap(), &format!("was edited, and run {next} goes on"));
    next
}

#[test]
fn a_stream_takes_no_slot_and_outlives_its_server() {
    let (server, mut from, mut to) = (Server::start_with(&["--slots", "1"]), Database::with(ITEMS), Database::with(""));
    let id = start_stream(&server, &from, &mut to, &["items"]);
    server.ends_as(server.start_script("beside", "true"), Succeeded);
    server.ends_as(server.submit_with("mirror", json!({"options": {"verify": true}})), Succeeded);

    server.kill();
    from.execute("DELETE FROM items WHERE id = 1");
    to.comes_to("count(*) = 1 FROM items");
    server.cut_power();
    from.execute("INSERT INTO items VALUES (3, 'cat')");
    server.start_again();
    to.comes_to("string_agg(name, ' ' ORDER BY id) = 'bee cat' FROM items");
    let run = server.run(id);
    assert_eq!((run.row.status, run.deliveries[0].attempts.len() > 1), (Running, true));
}

#[test]
fn a_stream_starts_again_when_its_databases_restart() {
    let (server, postgres) = (Server::start(), Postgres::start_with(|_| Postgres::for_capture()));
    let from = Database::at(postgres.url(), ITEMS);
    let id = start_stream(&server, &from, &mut Database::at(postgres.url_of("template1"), ""), &["items"]);
    postgres.restart();
    Database::at(postgres.url(), "DELETE FROM items WHERE id = 1");
    Database::at(postgres.url_of("template1"), "").comes_to("count(*) = 1 FROM items");
    assert_eq!(server.run(id).row.status, Running);
    assert!(!server.log(id).contains("snapshot"));
}

#[test]
fn an_edit_of_the_job_or_a_connection_hands_the_stream_over() {
    let mut from = Database::with(&format!("{ITEMS}; CREATE TABLE notes AS SELECT 'hello' AS text"));
    let (server, mut to, mut moved) = (Server::start(), Database::with(""), Database::with(""));
    let first = start_stream(&server, &from, &mut to, &["items"]);
    let mut job = mirror("shop", "copy", &["items"]);
    job["name"] = "renamed".into();
    server.put("/jobs/mirror", job).has_status(200);
    assert_eq!(server.runs("").len(), 1);

    server.put("/jobs/renamed", mirror("shop", "copy", &["items", "notes"])).has_status(200);
    from.execute("DELETE FROM items WHERE id = 1");
    let second = successor(&server, first);
    to.comes_to("count(*) = 1 AND EXISTS (TABLE notes) FROM items");
    assert!(!server.log(second).contains("items: snapshot"));

    server.put("/connections/copy", json!({"name": "copy", "url": moved.url})).has_status(200);
    let third = successor(&server, second);
    moved.comes_to("count(*) = 1 AND EXISTS (TABLE notes) FROM items");

    let other = Database::with(&format!("{ITEMS}; CREATE TABLE notes (text text)"));
    server.put("/connections/shop", json!({"name": "shop", "url": other.url})).has_status(200);
    assert_contains(&server.ends_as(successor(&server, third), Failed).reason.unwrap(), "tear the capture down there");
    assert!(moved.holds("count(*) = 1 FROM items"));
}

#[test]
fn a_destination_table_that_is_emptied_or_dropped_gets_a_new_snapshot() {
    let (server, mut from, mut to) = (Server::start(), Database::with(ITEMS), Database::with(""));
    let id = start_stream(&server, &from, &mut to, &["items"]);
    let cases = [("TRUNCATE", "INSERT INTO items VALUES (3, 'cat')"), ("DROP TABLE", "UPDATE items SET name = ''")];
    for (loss, change) in cases.into_iter().chain([("DELETE FROM", "")]) {
        to.execute(&format!("{loss} items"));
        from.execute(change);
        to.comes_to("count(*) = 3 FROM items");
    }
    from.execute("DELETE FROM items");
    to.comes_to("count(*) = 0 FROM items");
    from.execute("INSERT INTO items VALUES (4, 'dog')");
    to.comes_to("count(*) = 1 FROM items");
    assert_eq!(
        (server.log(id).matches("items: snapshot").count(), server.run(id).deliveries[0].attempts.len()),
        (4, 1)
    );
}

#[test]
fn a_destination_table_that_is_dropped_just_as_it_is_looked_at_gets_a_new_snapshot() {
    let (server, from, mut to) = (Server::start(), Database::with(ITEMS), Database::with(""));
    let id = start_stream(&server, &from, &mut to, &["items"]);
    let table = to.text("'items'::regclass::oid");
    to.execute("BEGIN; DROP TABLE items");
    to.comes_to(&format!("count(*) > 0 FROM pg_locks WHERE relation = {table} AND NOT granted"));
    to.execute("COMMIT");
    wait_until("a new snapshot or the end", || {
        to.holds("count(*) = 2 FROM items") || server.run(id).row.status.has_ended()
    });
    assert_eq!(server.run(id).row.reason, None);
}

#[test]
fn lag_and_retained_log_show_while_the_destination_is_stuck_or_away() {
    let (server, mut from, mut to) = (Server::start(), Database::with(ITEMS), Database::with(""));
    let id = start_stream(&server, &from, &mut to, &["items"]);
    wait_until("no lag", || server.run(id).row.lag_ms == Some(0));
    to.execute("BEGIN; LOCK items");
    from.execute("DELETE FROM items WHERE id = 1");
    wait_until("the lag to grow", || server.run(id).row.lag_ms > Some(1500));
    to.execute("COMMIT");
    wait_until("the lag to go", || server.run(id).row.lag_ms == Some(0));

    to.set_open(false);
    let others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
    to.execute(&format!("SELECT pg_terminate_backend(pid) {others}"));
    from.execute("INSERT INTO items VALUES (3, 'cat')");
    let has_tried = |reason: &String| reason.contains("Cannot connect");
    let waiting = wait_for("a retry", || Some(server.run(id).row).filter(|run| run.reason.iter().any(has_tried)));
    assert!(waiting.retained_bytes > Some(0));
    to.set_open(true);
    to.comes_to("count(*) = 2 FROM items");
}

//! What people do to deliveries and hosts, with real agents.

use std::fs;

use jobdeck_model::{
    connection::Tested,
    host::api::DeliveryResult,
    run::{RunId, delivery_id},
    status::Status::{Canceled, Failed, Held, Queued, Running, Scheduled, Skipped, Succeeded, Unknown, Warning},
};
use serde_json::{Value, json};

use crate::harness::{Agent, Server, assert_contains, wait_until};

/// Each host's file lists the runs that it has carried out.
const NOTE_RUN: &str = r#"echo "$JOBDECK_RUN" >> "$JOBDECK_HOST.ran""#;

fn add_job(server: &Server, name: &str, hosts: &[&str], script: &str) {
    server.add_job(json!({"name": name, "hosts": hosts, "tasks": [{"run": script}]}));
}

fn ran(server: &Server, host: &str) -> Vec<RunId> {
    let mut runs: Vec<_> = server.lines_of(&format!("{host}.ran")).iter().map(|run| run.parse().unwrap()).collect();
    runs.sort();
    runs
}

/// A host that has joined, and whose link is down until its relay is mended.
fn absent<'a>(server: &'a Server, name: &str) -> Agent<'a> {
    let agent = server.connect(name);
    agent.relay.cut();
    server.wait_for_link(name, false);
    agent
}

fn come_back(server: &Server, agent: &Agent<'_>) {
    agent.relay.mend();
    agent.kill();
    agent.start();
    server.wait_for_link(&agent.name, true);
}

fn act_on_deliveries(server: &Server, action: &str, deliveries: &[(RunId, u32)], with: Value) -> Vec<bool> {
    let ids: Vec<_> = deliveries.iter().map(|&(run, position)| delivery_id(run, position)).collect();
    let results = server.post("/delivery-actions", json!({"action": action, "deliveries": ids, "with": with}));
    results.json::<Vec<DeliveryResult>>().iter().map(|result| result.refusal.is_none()).collect()
}

#[test]
fn retry_now_frees_what_waits_behind_an_error_for_a_delivery_or_a_whole_host() {
    let server = Server::start();
    let _agents = ["a", "b"].map(|name| server.connect(name));
    let tasks = json!([{"run": "test -e mended"}, {"run": NOTE_RUN}]);
    let first = server.start_job(json!({"name": "job", "hosts": ["*"], "retry": {"wait": "1h"}, "tasks": tasks}));
    for host in ["a", "b"] {
        assert!(server.delivery_is(first, host, Scheduled).is_in_error());
    }
    let second = server.submit("job");
    let behind = server.delivery_is(second, "a", Queued);
    assert!(!behind.is_in_error());
    assert_contains(&behind.reason.unwrap(), "behind run 1");

    fs::write(server.file("mended"), "").unwrap();
    assert_eq!(
        act_on_deliveries(&server, "retry", &[(first, 0), (second, 1), (first, 9)], json!({})),
        [true, false, false]
    );
    server.delivery_is(second, "a", Succeeded);
    assert_eq!((ran(&server, "a"), ran(&server, "b")), (vec![first, second], vec![]));
    assert_contains(&server.cli(&["hosts", "retry", "b"]).exits_with(0).stdout(), "(1 delivery)");
    server.ends_as(second, Succeeded);
}

#[test]
fn hold_release_and_cancel_reach_one_delivery_the_rest_of_a_run_or_all_of_a_job() {
    let server = Server::start();
    let (_a, b, c) = (server.connect("a"), absent(&server, "b"), absent(&server, "c"));
    ["job", "other"].into_iter().for_each(|name| add_job(&server, name, &["*"], NOTE_RUN));
    let [first, second, third, other] = ["job", "job", "job", "other"].map(|job| server.submit(job));
    [third, other].into_iter().for_each(|run| _ = server.delivery_is(run, "a", Succeeded));

    server.cli(&["hold", "1"]).exits_with(0);
    server.cli(&["cancel", "2", "--host", "b", "--all-of-job", "--reason", "closed"]).exits_with(0);
    assert_eq!(act_on_deliveries(&server, "hold", &[(third, 2)], json!({})), [true]);
    [&b, &c].into_iter().for_each(|agent| come_back(&server, agent));
    server.ends_as(other, Succeeded);
    server.delivery_is(second, "c", Succeeded);
    assert_eq!((ran(&server, "b"), ran(&server, "c")), (vec![other], vec![second, other]));
    assert_contains(&server.delivery_is(third, "b", Canceled).reason.unwrap(), "closed");

    server.cli(&["release", "1"]).exits_with(0);
    server.delivery_is(first, "c", Succeeded);
    server.delivery_is(third, "c", Held);
    server.cli(&["cancel", "3"]).exits_with(0);
    server.wait_until_idle();
    assert_eq!((ran(&server, "a").len(), ran(&server, "c")), (4, vec![first, second, other]));
}

#[test]
fn a_held_host_keeps_later_work_back_too_until_its_queue_is_released_or_canceled() {
    let server = Server::start();
    let _agents = ["a", "b"].map(|name| server.connect(name));
    add_job(&server, "job", &["*"], NOTE_RUN);
    server.act_on_host("b", "hold");
    let canceled = server.submit("job");
    server.delivery_is(canceled, "a", Succeeded);
    assert_contains(&server.delivery_is(canceled, "b", Queued).reason.unwrap(), "to be released");
    server.act_on_host("b", "cancel");
    let released = server.submit("job");
    server.act_on_host("b", "release");
    server.ends_as(released, Succeeded);
    assert_eq!((server.run(canceled).row.status, ran(&server, "b")), (Canceled, vec![released]));
}

#[test]
fn recheck_brings_the_true_result_and_resolve_ends_the_wait_and_neither_runs_anything_again() {
    let server = Server::start();
    let (agent, gate) = (server.connect("a"), server.gate("gate"));
    let script = format!("{NOTE_RUN}; flock -s gate true; exit 3");
    ["one", "two"].into_iter().for_each(|name| add_job(&server, name, &["a"], &script));
    let [rechecked, resolved] = ["one", "two"].map(|job| server.submit(job));
    wait_until("both to start", || ran(&server, "a").len() == 2);
    assert_contains(&server.cli(&["recheck", "1"]).exits_with(1).stderr(), "nothing about it is unknown");
    agent.relay.cut();
    server.delivery_is(resolved, "a", Unknown);

    server.cli(&["recheck", "1"]).exits_with(0);
    server.cli(&["hosts", "recheck", "a"]).exits_with(0);
    server.cli(&["resolve", "2", "--as", "succeeded", "--reason", "phoned them"]).exits_with(0);
    assert_eq!(server.run(rechecked).row.status, Unknown);
    gate.open();
    come_back(&server, &agent);
    assert_eq!(server.ends_as(rechecked, Failed).exit_code, Some(3));
    assert_contains(&server.ends_as(resolved, Succeeded).reason.unwrap(), "phoned them");
    assert_eq!(ran(&server, "a"), [rechecked, resolved]);
}

#[test]
fn a_waiting_delivery_goes_to_another_host_or_by_another_route() {
    let server = Server::start();
    let (_spare, agent) = (server.connect("spare"), absent(&server, "a"));
    add_job(&server, "job", &["a"], NOTE_RUN);
    let [moved, carried] = ["job"; 2].map(|job| server.submit(job));
    server.cli(&["change", "1", "--new-host", "nowhere"]).exits_with(2);
    server.cli(&["change", "1", "--new-host", "spare"]).exits_with(0);
    server.ends_as(moved, Succeeded);

    assert_contains(&server.cli(&["change", "2", "--route", "cloud"]).exits_with(2).stderr(), "storage");
    server.cli(&["change", "2", "--route", "manual"]).exits_with(0);
    assert_contains(&server.delivery_is(carried, "a", Unknown).reason.unwrap(), "outgoing folder");
    come_back(&server, &agent);
    server.ends_as(carried, Succeeded);
    assert_eq!((ran(&server, "spare"), ran(&server, "a")), (vec![moved], vec![carried]));
}

#[test]
fn a_destination_is_edited_tested_and_retried_for_one_delivery_or_saved_for_its_host() {
    let server = Server::start();
    let _agents = ["a", "b"].map(|name| server.connect(name));
    server.add_databases(&["erp"]);
    server.fill_shop("erp");
    let url = |file: &str| format!("sqlite:{}/{file}.db", server.home().display());
    fs::write(server.file("broken.db"), "This is no database, though it is long enough to be one.").unwrap();
    server.add_connection("till", &url("broken"));
    let replicate = json!({"from": "erp", "to": "till"});
    let run =
        server.start_job(json!({"name": "job", "hosts": ["*"], "replicate": replicate, "tasks": [{"table": "items"}]}));
    wait_until("both to be in error", || server.run(run).row.error_count == 2);

    let test = |body| server.post(&format!("/hosts/a/connection-test?delivery={}", delivery_id(run, 1)), body);
    assert_contains(&test(json!({"name": "till"})).problem(422).detail, "not a database");
    assert_contains(
        &test(json!({"name": "till", "url": url("{host}")})).json::<Tested>().summary,
        "does not exist yet",
    );
    let till = format!("till={}", url("{host}"));
    server.cli(&["change", "1", "--host", "a", "--connection", &till]).exits_with(0);
    server.cli(&["change", "1", "--host", "b", "--connection", &till, "--save"]).exits_with(0);
    server.ends_as(run, Succeeded);
    assert_eq!([server.item_names("a"), server.item_names("b")], ["ant bee cat"; 2]);
    assert_contains(&test(json!({"name": "till"})).json::<Tested>().summary, "1 table");
    server.cli(&["hosts", "test", "a", "till"]).exits_with(1);
    server.cli(&["hosts", "test", "b", "till"]).exits_with(0);
}

#[test]
fn a_source_is_edited_and_saved_for_all_and_the_pack_that_waits_can_be_viewed() {
    let server = Server::start();
    let agent = absent(&server, "a");
    server.add_databases(&["erp", "till"]);
    server.fill_shop("moved");
    let (replicate, retry) = (json!({"from": "erp", "to": "till"}), json!({"wait": "1h"}));
    let tasks = json!([{"table": "items"}]);
    let run = server
        .start_job(json!({"name": "job", "hosts": ["a"], "replicate": replicate, "retry": retry, "tasks": tasks}));
    server.delivery_is(run, "local", Scheduled);

    let url = format!("sqlite:{}/moved.db", server.home().display());
    let with = json!({"connection": {"name": "erp", "url": url}, "save": true});
    assert_eq!(act_on_deliveries(&server, "change", &[(run, 0)], with), [true]);
    server.delivery_is(run, "local", Succeeded);
    assert_eq!(server.get("/connections/erp").json::<Value>()["url"], url);

    let packs: Value = server.get(&format!("/runs/{run}/deliveries/1/packs")).json();
    let view: Value = server.get(&format!("/packs/{}", packs[0]["name"].as_str().unwrap())).json();
    assert_contains(view["tables"][0]["query"].as_str().unwrap(), "items");
    assert_eq!(view["rows"][1]["values"][1], "bee");
    come_back(&server, &agent);
    server.ends_as(run, Succeeded);
    assert_eq!(server.item_names("till"), "ant bee cat");
}

#[test]
fn a_delivery_expires_unstarted_but_one_at_work_is_left_alone() {
    let server = Server::start();
    let (_a, b, gate) = (server.connect("a"), absent(&server, "b"), server.gate("gate"));
    let tasks = json!([{"run": format!("{NOTE_RUN}; flock -s gate true")}]);
    let run = server.start_job(json!({"name": "job", "hosts": ["*"], "expire": "3s", "tasks": tasks}));
    assert_contains(&server.delivery_is(run, "b", Skipped).reason.unwrap(), "Expired");
    server.delivery_is(run, "a", Running);
    gate.open();
    come_back(&server, &b);
    add_job(&server, "later", &["b"], NOTE_RUN);
    let later = server.submit("later");
    server.wait_until_idle();
    assert_eq!((ran(&server, "a"), ran(&server, "b")), (vec![run], vec![later]));
}

#[test]
fn a_group_goes_on_at_its_deadline_and_the_absent_host_still_gets_its_work() {
    let server = Server::start();
    let (_a, b) = (server.connect("a"), absent(&server, "b"));
    add_job(&server, "prices", &["*"], NOTE_RUN);
    server.add_script("report", "cat a.ran");
    let group = server.start_job(json!({"name": "close", "group": ["prices", "report"], "deadline": "100ms"}));
    assert_contains(&server.ends_as(group, Warning).reason.unwrap(), "deadline");
    let prices = server.child(group, 0);
    assert_eq!(server.output_of(server.child(group, 1)), format!("{prices}\n"));

    come_back(&server, &b);
    server.ends_as(prices, Succeeded);
    assert_eq!(ran(&server, "b"), [prices]);
}

#[test]
fn following_a_run_prints_each_hosts_output_without_waiting_for_an_absent_one() {
    let server = Server::start();
    let (a, _b) = (absent(&server, "a"), server.connect("b"));
    add_job(&server, "job", &["*"], r#"printf "on $JOBDECK_HOST""#);
    let run = server.submit("job");
    let following = server.cli(&["logs", "1", "--follow"]);
    wait_until("the reason", || following.stderr().contains("a cannot be reached"));
    assert_eq!(following.stdout(), "[jobdeck] b\non b");
    come_back(&server, &a);
    assert_eq!(following.exits_with(0).stdout(), "[jobdeck] b\non b\n[jobdeck] a\non a");

    assert_eq!(server.cli(&["logs", "1", "--host", "B"]).exits_with(0).stdout(), "on b");
    assert_eq!(server.get(&format!("/runs/{run}/log?host=a")).text(), "on a");
    assert_eq!(server.get(&format!("/runs/{run}/log?delivery=1")).text(), "on b");
    server.get(&format!("/runs/{run}/log?host=a&delivery=1")).problem(404);
}

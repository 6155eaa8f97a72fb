//! A host that comes back: after a long time, from a backup, or with a new token.

use std::{fs, process::Command};

use jobdeck_model::{host::api::Invitation, status::Status::*};
use serde_json::json;

use super::status_when;
use crate::harness::{Server, wait_until};

#[test]
fn the_others_go_on_and_the_absent_host_hears_of_cancels_before_it_runs_the_latest() {
    let server = Server::start();
    let [_here, away] = ["here", "away"].map(|name| server.connect(name));
    away.wait_for_error("connected");
    // The first run is handed over into a link that has died.
    away.relay.forget_connections();
    let tasks = json!([{"run": "echo $JOBDECK_RUN >> $JOBDECK_HOST.runs"}]);
    server.add_job(json!({"name": "hourly", "hosts": ["*"], "tasks": tasks}));
    let runs = [0; 4].map(|_| server.submit("hourly"));
    server.delivery_is(runs[3], "here", Succeeded);
    away.relay.cut();
    server.delivery_is(runs[0], "away", Unknown);
    for id in &runs[..3] {
        server.cli(&["cancel", &id.to_string(), "--host", "away"]).exits_with(0);
    }

    away.relay.mend();
    server.ends_as(runs[3], Succeeded);
    runs[..3].iter().for_each(|&id| drop(server.delivery_is(id, "away", Canceled)));
    assert_eq!((server.lines_of("away.runs"), server.lines_of("here.runs").len()), (vec![runs[3].to_string()], 4));
}

#[test]
fn a_host_that_goes_back_some_packs_gets_a_snapshot() {
    let server = Server::start();
    server.add_databases(&["office", "till"]);
    server.fill_shop("office");
    let agent = server.connect("a");
    let (replicate, tasks) =
        (json!({"from": "office", "to": "till"}), json!([{"table": "items", "check_column": "version"}]));
    server.add_job(json!({"name": "rows", "hosts": ["a"], "replicate": replicate, "tasks": tasks}));
    let send = |id: u32| {
        server.execute("office", &format!("INSERT INTO items VALUES ({id}, 'item-{id}', {id}0000)"));
        server.ends_as(server.submit("rows"), Succeeded);
    };
    let shell =
        |script| Command::new("sh").args(["-ec", script]).current_dir(server.home()).status().unwrap().success();
    send(4);
    agent.kill();
    assert!(shell("mkdir backup; cp -a agents till.db* backup"));
    agent.start();
    (5..7).for_each(send);
    agent.kill();
    assert!(shell("rm -r agents till.db*; cp -a backup/* ."));
    server.wait_for_link("a", false);
    agent.start();
    send(7);
    assert_eq!(server.item_names("till"), "ant bee cat item-4 item-5 item-6 item-7");
}

#[test]
fn rows_that_were_read_under_the_old_keys_are_collected_under_the_new() {
    let server = Server::start();
    server.add_databases(&["office", "till"]);
    server.fill_shop("till");
    let (agent, gate) = (server.connect("a"), server.gate("gate"));
    let tasks = json!([{"run": "echo began; flock -s gate true"}, {"table": "items", "check_column": "version"}]);
    let replicate = json!({"from": "till", "to": "office", "on_hosts": "from"});
    let id = server.start_job(json!({"name": "sales", "hosts": ["a"], "replicate": replicate, "tasks": tasks}));
    status_when(&agent, |status| status["attempts"][0]["reason"] == "In task `task-1`.");
    agent.relay.cut();
    gate.open();
    status_when(&agent, |status| status["attempts"][0]["state"] == "succeeded");
    agent.kill();
    server.execute("till", "DELETE FROM items");

    let token = server.post("/host-tokens", json!({"hosts": ["a"]})).json::<Vec<Invitation>>().remove(0).join_token;
    fs::write(server.file("a.token"), token).unwrap();
    agent.start_with(&["--join", "a.token"]);
    server.wait_for_link("a", true);
    server.act(id, "cancel");
    server.ends_as(server.submit("sales"), Succeeded);
    assert_eq!(server.item_names("office"), "ant bee cat");
    wait_until("the pack to be dropped", || super::status(&agent)["packs"] == json!([]));
}

//! Work from a real server: what the host lends it, refuses, and shows of it.

use jobdeck_model::status::Status::*;
use serde_json::json;

use super::{status, status_when};
use crate::harness::{Process, Server, assert_contains, wait_until};

#[test]
fn a_result_waits_out_a_cut_link_and_two_kills_and_the_status_shows_it() {
    let server = Server::start();
    let (agent, gate) = (server.connect("a"), server.gate("gate"));
    let tasks = json!([{"name": "count", "run": "echo start >> starts; flock -s gate true; echo late; touch done"}]);
    let id = server.start_job(json!({"name": "stock", "hosts": ["a"], "tasks": tasks}));
    let live = status_when(&agent, |status| status["attempts"][0]["reason"] == "In task `count`.");
    assert_eq!([&live["name"], &live["route"], &live["link"]["state"]], ["a", "online", "connected"]);
    agent.relay.cut();
    server.delivery_is(id, "a", Unknown);
    agent.kill();
    gate.open();
    wait_until("the script to end", || server.file("done").exists());
    let stopped = status(&agent);
    assert!(stopped["pid"].is_null() && stopped["last_contact"].is_string(), "{stopped}");
    assert_contains(&agent.cli(&["pull"]).exits_with(1).stderr(), "no agent is running");

    agent.start();
    status_when(&agent, |status| status["attempts"][0]["state"] == "succeeded" && status["link"]["state"] == "down");
    agent.kill();
    let text = agent.cli(&["status"]).exits_with(0).stdout();
    ["not running", "stock  succeeded", "yet to confirm"].iter().for_each(|part| assert_contains(&text, part));
    agent.relay.mend();
    agent.start();
    assert_eq!((server.output_of(id), server.lines_of("starts").len()), ("late\n".into(), 1));
    assert_eq!(status_when(&agent, |status| status["attempts"] == json!([]))["results"][0]["job"], "stock");
}

#[test]
fn a_host_that_refuses_scripts_fails_them_for_good_and_still_takes_rows() {
    let server = Server::start();
    server.add_databases(&["office", "till"]);
    server.fill_shop("office");
    let agent = server.prepare_agent("a");
    agent.start_with(&["--join", &server.add_host(json!({"name": "a"})), "--refuse-scripts"]);
    server.wait_for_link("a", true);
    let retry = json!({"count": 2});
    let id =
        server.start_job(json!({"name": "script", "hosts": ["a"], "retry": retry, "tasks": [{"run": "touch ran"}]}));
    let reason = server.ends_as(id, Failed).reason.unwrap();
    assert_contains(&reason, "The host a refuses scripts, and task `task-1` is a command");
    assert_eq!((server.run(id).deliveries[0].attempts.len(), server.file("ran").exists()), (1, false));

    let (replicate, tasks) = (json!({"from": "office", "to": "till"}), json!([{"table": "items", "filter": "id < 3"}]));
    let id = server.start_job(json!({"name": "rows", "hosts": ["a"], "replicate": replicate, "tasks": tasks}));
    server.ends_as(id, Succeeded);
    assert_eq!(server.item_names("till"), "ant bee");
    status_when(&agent, |status| status["packs"] == json!([]));
}

#[test]
fn tasks_get_the_labels_and_connections_the_agents_own_variables() {
    let server = Server::start();
    let (agent, token) =
        (server.prepare_agent("a"), server.add_host(json!({"name": "a", "labels": {"region": "north"}})));
    let till = format!("sqlite:{}/{{host}}.db", server.home().display());
    server.execute("a", "CREATE TABLE items (id INTEGER, name TEXT)");
    let _running = Process::spawn(agent.command(&[]).env("JOBDECK_JOIN", token).env("TILL", till));
    server.wait_for_link("a", true);
    server.add_connection("till", "env:TILL");
    server.add_connection("scale", "env:SCALE");
    let tasks = json!([
        {"run": "echo $JOBDECK_LABEL_REGION ${JOBDECK_JOIN-none} ${TILL-none}"},
        {"sql": "INSERT INTO items VALUES (1, 'ant')", "connection": "till"},
        {"sql": "SELECT 1", "connection": "scale"},
    ]);
    let id = server.start_job(json!({"name": "job", "hosts": ["a"], "tasks": tasks}));
    assert_contains(&server.ends_as(id, Failed).reason.unwrap(), "The agent on a has no environment variable SCALE.");
    assert!(server.log(id).starts_with("north none none\n") && server.item_names("a") == "ant");

    let test = |name| server.post("/hosts/a/connection-test", json!({"name": name}));
    assert_contains(&test("till").has_status(200).text(), "It has 1 table");
    assert_contains(&test("scale").text(), "The agent on a has no environment variable SCALE.");
}

#[test]
fn an_offline_host_pulls_when_asked_or_due_and_follows_a_change_of_route() {
    let server = Server::start();
    let agent = server.start_agent(json!({"name": "a", "route": "offline", "pull_every": "1h"}));
    assert_contains(&wait_for_rest(&server, &agent).stdout(), "There was no work.");
    let job = json!({"name": "job", "hosts": ["a"], "tasks": [{"run": "echo $JOBDECK_RUN >> starts; test ! -e fail"}]});
    let (canceled, latest) = (server.start_job(job), server.submit("job"));
    server.act(canceled, "cancel");
    agent.relay.cut();
    assert_contains(&agent.cli(&["pull"]).exits_with(1).stdout(), "cannot reach Jobdeck");
    agent.kill();
    agent.relay.mend();
    agent.start();
    server.ends_as(latest, Succeeded);
    assert_eq!(server.lines_of("starts"), [latest.to_string()]);

    wait_for_rest(&server, &agent);
    std::fs::write(server.file("fail"), "").unwrap();
    let failing = server.submit("job");
    assert_contains(&agent.cli(&["pull"]).exits_with(1).stdout(), "exited with code 1");
    assert_eq!(server.run(failing).row.status, Failed);

    server.put("/hosts/a", json!({"name": "a", "route": "offline", "pull_every": "1s"})).has_status(200);
    wait_for_rest(&server, &agent);
    server.put("/hosts/a", json!({"name": "a", "route": "online"})).has_status(200);
    status_when(&agent, |status| status["route"] == "online" && status["link"]["state"] == "connected");
}

/// Pulls, and gives that command once the agent has hung up.
fn wait_for_rest(server: &Server, agent: &crate::harness::Agent) -> Process {
    status_when(agent, |status| status["pid"].is_u64());
    let pull = agent.cli(&["pull"]).exits_with(0);
    server.wait_for_link("a", false);
    pull
}

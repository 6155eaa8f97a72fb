//! Tokens, TLS, and what is remembered.

use std::{fs, os::unix::fs::PermissionsExt};

use jobdeck_model::{host::api::Invitation, status::Status::Succeeded};
use jobdeck_pack::JoinToken;
use jobdeck_testbed::Leash;
use serde_json::json;

use super::{status, status_when, tree};
use crate::harness::{Process, Server, assert_contains};

#[test]
fn a_token_may_be_repeated_and_choices_are_remembered() {
    let server = Server::start();
    let agent = server.prepare_agent("a");
    let token = agent.relayed(&server.add_host(json!({"name": "a"})));
    fs::write(server.file("a.token"), format!("\u{feff}{token}\r\n")).unwrap();
    agent.relay.cut();
    agent.start_with(&["--join", "a.token", "--slots", "3", "--refuse-scripts"]);
    assert_eq!(status_when(&agent, |status| status["link"]["state"] == "down")["has_joined"], false);
    assert_contains(&agent.cli(&[]).exits_with(1).stderr(), "another Jobdeck agent is using");
    agent.kill();
    agent.relay.mend();
    fs::remove_file(server.file("a.token")).unwrap();

    let choices = |variables: &[(&str, &str)]| {
        let _running = Process::spawn(agent.command(&[]).envs(variables.iter().copied()));
        status_when(&agent, |status| status["link"]["state"] == "connected");
        server.host("a").facts.map(|facts| (facts.slots, facts.refuses_scripts)).unwrap()
    };
    assert_eq!(choices(&[("JOBDECK_JOIN", "a.token")]), (3, true));
    assert_eq!(choices(&[("JOBDECK_JOIN", &token), ("JOBDECK_REFUSE_SCRIPTS", "no")]), (3, false));
    assert_eq!(choices(&[("JOBDECK_SLOTS", "5")]), (5, false));
    let mode = |path: &str| fs::metadata(agent.dir().join(path)).unwrap().permissions().mode() & 0o777;
    assert_eq!(["", "agent", "inbox", "outbox"].map(mode), [0o700; 4]);
    assert_eq!(["agent/identity.json", "agent/journal.jsonl", "agent/orders.sealed"].map(mode), [0o600; 3]);
}

#[test]
fn a_wrong_token_or_folder_is_named_and_changes_nothing() {
    let server = Server::start();
    let (agent, fresh) = (server.prepare_agent("a"), server.prepare_agent("fresh"));
    let [token, other] = ["a", "b"].map(|name| server.add_host(json!({"name": name})));
    let wrongs = [(&token[..token.len() - 9], "incomplete"), (&token[20..], "takes a token"), ("", "no host's folder")];
    for (given, fault) in wrongs {
        let said = fresh.cli(&["--join", given]).exits_with(2).stderr();
        assert!(said.contains(fault) && !said.contains(&token[20..40]), "{said}");
    }
    assert_contains(&fresh.cli(&["status"]).exits_with(1).stderr(), "no host's folder");
    assert!(!fresh.dir().exists());
    let data = server.data_file("").display().to_string();
    assert_contains(&server.cli(&["agent", "--data", &data, "--join", &token]).exits_with(2).stderr(), "a server's");

    agent.start_with(&["--join", &token]);
    server.wait_for_link("a", true);
    assert_contains(&fresh.cli(&["--join", &token]).exits_with(1).stderr(), "Another machine has used");
    agent.kill();
    assert_contains(&agent.cli(&["--join", &other]).exits_with(2).stderr(), "belongs to the host a");
}

#[test]
fn a_revoked_agent_says_so_and_rests_until_it_has_a_new_token() {
    let server = Server::start();
    let agent = server.prepare_agent("a");
    let first = agent.relayed(&server.add_host(json!({"name": "a"})));
    agent.start_with(&["--join", &first]);
    server.wait_for_link("a", true);
    server.act_on_host("a", "revoke");
    agent.wait_for_error("has been revoked");
    assert_eq!(status_when(&agent, |status| status["link"]["state"] != "connected")["link"]["state"], "refused");
    assert_contains(&agent.cli(&["pull"]).exits_with(1).stdout(), "has been revoked");

    let invite = || server.post("/host-tokens", json!({"hosts": ["a"]})).json::<Vec<Invitation>>().remove(0).join_token;
    let (superseded, second) = (invite(), invite());
    agent.kill();
    agent.start_with(&["--join", &second]);
    agent.wait_for_error("connected");
    agent.kill();
    agent.cli(&["--join", &superseded]).exits_with(1);
    // As from a service's settings.
    agent.start_with(&["--join", &first]);
    server.ends_as(server.start_job(json!({"name": "job", "hosts": ["a"], "tasks": [{"run": "true"}]})), Succeeded);
}

#[test]
fn a_plain_link_beyond_loopback_needs_a_choice() {
    let server = Server::prepare(&[]);
    server.start_again();
    let agent = server.prepare_agent("a");
    // It reaches this machine, and is no loopback address.
    let exposed = server.port.url().replace("127.0.0.1", "0.0.0.0");
    let token = JoinToken { server: exposed, ..server.add_host(json!({"name": "a"})).parse().unwrap() }.to_string();
    assert_contains(&agent.cli(&["--join", &token]).exits_with(2).stderr(), "has no TLS");
    assert!(!agent.dir().exists());
    agent.start_with(&["--join", &token, "--allow-plain"]);
    server.wait_for_link("a", true);
    agent.kill();
    assert_contains(&agent.cli(&["--allow-plain=false"]).exits_with(2).stderr(), "has no TLS");
}

#[test]
fn over_tls_the_token_or_a_file_vouches_for_the_server() {
    let leash = Leash::default();
    ["server", "other"].iter().for_each(|name| leash.certify(name, ""));
    let [certificate, key, other] =
        ["server.crt", "server.key", "other.crt"].map(|file| leash.folder().join(file).display().to_string());
    let server = Server::start_with(&["--tls-cert", &certificate, "--tls-key", &key]);
    let token_of = |name| server.cli(&["hosts", "add", name, "--json"]).exits_with(0).json::<Invitation>().join_token;

    let trusting = server.prepare_agent("a");
    trusting.start_with(&["--join", &token_of("a")]);
    trusting.wait_for_error("connected to https://");

    let wary = server.prepare_agent("b");
    let bare = JoinToken { ca: None, ..token_of("b").parse().unwrap() }.to_string();
    assert_contains(&wary.cli(&["--join", &bare, "--ca", &key]).exits_with(2).stderr(), "no certificate");
    wary.start_with(&["--join", &bare, "--ca", &other]);
    wary.wait_for_error("not trusted");
    assert_eq!(status(&wary)["has_joined"], false);
    wary.kill();
    wary.start_with(&["--ca", &certificate]);
    wary.wait_for_error("connected to https://");

    let job = r#"jobs = [{ name = "job", hosts = ["a", "b"], tasks = [{ run = "echo $JOBDECK_HOST >> ran" }] }]"#;
    fs::write(server.file("jobs.toml"), job).unwrap();
    server.cli(&["apply", "jobs.toml"]).exits_with(0);
    server.cli(&["run", "job", "--wait"]).exits_with(0);
    assert_eq!(server.lines_of("ran").len(), 2);
}

#[test]
fn no_secret_of_a_job_lies_plain_in_the_folder() {
    let server = Server::start();
    let (agent, _gate) = (server.connect("a"), server.gate("gate"));
    server.add_connection("erp", "postgres://me:h1dden@127.0.0.1:1/erp");
    let tasks = json!([{"run": "echo began; flock -s gate true # h1dden"}, {"sql": "SELECT 1", "connection": "erp"}]);
    let id = server.start_job(json!({"name": "job", "hosts": ["a"], "env": {"KEY": "h1dden"}, "tasks": tasks}));
    server.wait_for_output(id, "began");
    let holds = |part: &str| {
        tree(&agent.dir()).iter().flat_map(fs::read).any(|bytes| String::from_utf8_lossy(&bytes).contains(part))
    };
    assert!(holds("began") && !holds("h1dden"));
}

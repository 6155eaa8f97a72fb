//! The commands for hosts, as far as they need no agent.

use std::{fs, os::unix::fs::PermissionsExt};

use jobdeck_model::{
    host::Host,
    list::HostRow,
    run::RunDetail,
    status::Status::{Canceled, Held, Queued},
};
use jobdeck_pack::JoinToken;
use serde_json::{Value, json};

use crate::harness::{Process, Server, assert_contains, wait_until};

/// The words have no spaces of their own.
#[track_caller]
fn run(server: &Server, line: &str, status: i32) -> Process {
    server.cli(&line.split(' ').collect::<Vec<_>>()).exits_with(status)
}

#[test]
fn adding_gives_each_host_a_token_and_editing_changes_only_what_is_named() {
    let server = Server::start();
    let added: serde_json::Map<String, Value> = run(&server, "hosts add store-1 --route offline --json", 0).json();
    assert_eq!(added.keys().collect::<Vec<_>>(), ["join_token", "name"]);

    let more = run(&server, "hosts add store-2 store-1 store-3 --label Region=north --slots 2 --token-dir tokens", 1);
    assert_eq!(more.stdout(), "store-2  tokens/store-2.token\nstore-3  tokens/store-3.token\n");
    assert_contains(&more.stderr(), "store-1 already exists");
    let file = server.file("tokens/store-2.token");
    let first = fs::read(&file).unwrap();
    run(&server, "hosts token store-2 --token-dir tokens", 0);
    assert_ne!(fs::read(&file).unwrap(), first);
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    for line in ["add local", "add x --route post", "add x --route cloud", "add x --token-dir tokens/store-2.token"] {
        run(&server, &format!("hosts {line}"), 2);
    }
    let listed: Vec<HostRow> = run(&server, "hosts --json label:region=north", 0).json();
    assert_eq!(listed.iter().map(|host| host.name.as_str()).collect::<Vec<_>>(), ["store-2", "store-3"]);
    assert_eq!(run(&server, "hosts", 0).stdout().matches("not joined").count(), 3);

    server.add_connection("till", "sqlite:/srv/till.db");
    fs::write(server.file("url"), "postgres://app:h1dden@db/till\n").unwrap();
    let mut edit = server.command(&["hosts", "edit", "store-2", "--connection", "till=-", "--label", "size=big"]);
    let edited = Process::spawn(edit.stdin(fs::File::open(server.file("url")).unwrap())).exits_with(0);
    assert_contains(&edited.stdout(), "till = postgres://app:***@db/till");
    run(&server, "hosts edit store-2 --label region= --slots= --pull-every 1h", 0);
    let expected = json!({"name": "store-2", "route": "online", "labels": {"size": "big"}, "pull_every": "1h",
                          "connections": {"till": "postgres://app:***@db/till"}});
    assert_eq!(json!(run(&server, "hosts show store-2 --json", 0).json::<Host>().spec), expected);
    let refused = run(&server, "hosts edit store-2 --connection postgres://app:h1dden@db/till?a=b", 2);
    assert!(!refused.stderr().contains("h1dden"));
}

#[test]
fn a_list_saved_as_unicode_text_is_imported_and_a_fault_names_its_file_and_line() {
    let server = Server::start();
    let text = "\u{feff}Name\tCity\r\nstore-1\tKöln\r\n";
    fs::write(server.file("hosts.txt"), text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    assert_eq!(run(&server, "hosts import hosts.txt --dry-run", 0).stdout(), "would create store-1\n");
    run(&server, "hosts import hosts.txt --route manual --token-dir .", 0);
    assert!(server.file("store-1.token").exists());
    let exported = run(&server, "hosts export", 0).stdout();
    assert_contains(&exported, "\nstore-1,manual,,,,Köln\n");
    fs::write(server.file("hosts.csv"), exported + "store 2\n").unwrap();
    assert_contains(&run(&server, "hosts import hosts.csv", 2).stderr(), "hosts.csv: Line 3, name:");
    fs::write(server.file("legacy.csv"), b"name,city\nstore-1,K\xf6ln\n").unwrap();
    assert_contains(&run(&server, "hosts import legacy.csv", 2).stderr(), "line 2 is not valid UTF-8");
}

#[test]
fn a_run_on_500_hosts_is_shown_in_a_screenful_and_acted_on_by_host() {
    let server = Server::start();
    let list: String = (1..=500).map(|number| format!("store-{number:03}\n")).collect();
    server.post("/host-import", json!({"text": list, "route": "offline"})).has_status(200);
    server.add_job(json!({"name": "job", "hosts": ["store-*"], "tasks": [{"run": "true"}]}));
    assert_contains(&run(&server, "run job", 0).stdout(), "queued (0/500 done)");
    let second: RunDetail = run(&server, "run job --host store-00* --json", 0).json();
    assert_eq!(second.deliveries.len(), 9);

    run(&server, "cancel 1 --host store-002 --all-of-job", 0);
    run(&server, "hosts hold store-003 --reason stocktaking", 0);
    let statuses = |id| server.run(id).deliveries[..3].iter().map(|delivery| delivery.status).collect::<Vec<_>>();
    assert_eq!([statuses(1), statuses(2)], [[Queued, Canceled, Held]; 2]);

    let shown = run(&server, "show 1", 0).stdout();
    assert_contains(&shown, "Deliveries: 498 queued, 1 held, 1 canceled");
    assert!(shown.lines().count() < 40, "{shown}");
    assert_eq!(run(&server, "show 1 --all", 0).stdout().matches("\nstore-").count(), 500);
    assert_contains(&run(&server, "show 1 --host store-003", 0).stdout(), "stocktaking");
    assert_contains(&run(&server, "logs 1 --host depot", 1).stderr(), "no delivery to the host `depot`");
    assert_contains(&run(&server, "hosts freshness", 0).stdout(), "store-500  never (behind)");
    run(&server, "resolve 1 --as warning", 2);
}

#[test]
fn commands_that_follow_a_run_say_which_host_they_wait_for() {
    let server = Server::start();
    let added = run(&server, "hosts add store-1 --route offline", 0);
    assert_eq!(added.stdout().trim().parse::<JoinToken>().unwrap().host, "store-1");
    assert_contains(&added.stderr(), "--public-url");
    server.add_job(json!({"name": "job", "hosts": ["store-1"], "tasks": [{"run": "true"}]}));
    let waiting = server.cli(&["run", "job", "--wait"]);
    wait_until("the run", || !server.runs("").is_empty());
    let following = server.cli(&["logs", "1", "--follow"]);
    for command in [&waiting, &following] {
        wait_until("the reason", || command.stderr().contains("Waiting for store-1 to pull"));
    }
    run(&server, "hosts cancel store-1", 0);
    assert_eq!(waiting.exits_with(1).stderr().lines().count(), 1);
    following.exits_with(0);
}

#[test]
fn a_job_file_for_hosts_applies_before_there_is_a_host_and_a_clone_keeps_them() {
    let server = Server::start();
    let file = r#"
        connections = [
          { name = "erp", url = "postgres://reader@db.example.com/erp" },
          { name = "till", url = "sqlite:/var/lib/till/{host}.db" },
        ]
        [[jobs]]
        name = "prices"
        replicate = { mode = "standard", from = "erp", to = "till" }
        hosts = ["store-*"]
        tasks = [{ table = "items", check_column = "updated_at" }]
        [[jobs]]
        name = "close-of-day"
        group = ["prices"]
        deadline = "2h"
    "#;
    fs::write(server.file("jobs.toml"), file).unwrap();
    run(&server, "apply jobs.toml", 0);
    assert_eq!(
        run(&server, "clone prices copy --no-settings --json", 0).json::<Value>()["spec"]["hosts"],
        json!(["store-*"])
    );
    assert_contains(&run(&server, "run prices --verify", 2).stderr(), "run it with `snapshot`");
}

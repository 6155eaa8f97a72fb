//! The routes for hosts, and for connections that are on them.

use jobdeck_model::{
    host::{
        Host, Route,
        api::{HostResult, Imported, Invitation},
    },
    replication::TablePreview,
    status::Status::Canceled,
};
use serde_json::{Value, json};

use crate::harness::{Port, Process, Reply, Server, assert_contains};

fn import(server: &Server, text: &str) -> Reply {
    server.post("/host-import", json!({"text": text}))
}

fn names(server: &Server) -> String {
    server.get("/host-export?format=text").has_status(200).text()
}

#[test]
fn a_host_is_added_edited_and_removed_and_its_secrets_never_come_back() {
    let server = Server::start();
    server.add_connection("till", "postgres://app:shared-secret@db/till");
    let added: Invitation =
        server.post("/hosts", json!({"name": "Store-1", "labels": {"floor": 2}})).has_status(201).json();
    assert_eq!(added.name, "Store-1");
    assert_eq!(server.post("/hosts", json!({"name": "store-1"})).problem(409).errors[0].field, "name");
    assert_eq!(server.post("/hosts", json!({"name": "../x"})).problem(422).errors[0].field, "name");
    let cloud = json!({"name": "far", "route": "cloud", "storage": "till"});
    assert_eq!(server.post("/hosts", cloud).problem(422).errors[0].field, "storage");

    let edit = |url: &str| {
        server.put("/hosts/store-1", json!({"name": "store-1", "route": "offline", "connections": {"TILL": url}}))
    };
    let edited = edit("postgres://app:own-secret@store/till");
    assert!(!edited.text().contains("secret"), "{}", edited.text());
    let spec = edited.json::<Host>().spec;
    assert_eq!(
        (&*spec.name, spec.route, &*spec.connections["till"]),
        ("Store-1", Route::Offline, "postgres://app:***@store/till")
    );
    edit("postgres://app:***@store/till").has_status(200);
    assert_contains(&edit("postgres://app:***@elsewhere/till").problem(422).detail, "type the password again");
    server.put("/hosts/store-1", json!({"name": "store-2"})).problem(422);
    server.put("/hosts/store-2", json!({"name": "store-2"})).problem(404);
    assert_contains(&server.get("/hosts/stor-1").problem(404).detail, "Did you mean `Store-1`?");

    let run = server.start_job(json!({"name": "job", "hosts": ["*"], "tasks": [{"run": "true"}]}));
    server.delete("/hosts/STORE-1").has_status(204);
    server.ends_as(run, Canceled);
    server.delete("/hosts/store-1").problem(404);
    assert_contains(&server.post("/jobs/job/runs", json!({})).problem(409).detail, "No host matches");
}

#[test]
fn an_import_is_all_or_nothing_and_an_export_imports_unchanged() {
    let server = Server::start();
    let faults = import(&server, "Stores\n\nname,route,storage\na,,\nb,cloud,nowhere\n").problem(422);
    assert_contains(&faults.errors[0].message, "Line 5, storage: There is no connection `nowhere`");
    let list = "Name;Route;Region\r\n0042;manual;=north\r\nb;;south\r\n";
    let tried: Imported = server.post("/host-import", json!({"text": list, "dry_run": true})).json();
    assert_eq!((tried.names.created.len(), tried.invitations.len(), &*names(&server)), (2, 0, ""));

    let imported: Imported = import(&server, list).json();
    let invited: Vec<_> = imported.invitations.iter().map(|invitation| invitation.name.as_str()).collect();
    assert_eq!(invited, ["0042", "b"]);
    let again: Imported = import(&server, "name,size\nB,big\nc,").json();
    assert_eq!((again.names.updated, again.invitations.len()), (vec!["b".into()], 1));

    let exported = server.get("/host-export").has_status(200).text();
    let expected = "name,route,storage,pull_every,slots,region,size\n\
                    '0042,manual,,,,'=north,\nb,online,,,,south,big\nc,online,,,,,\n";
    assert_eq!(exported, expected);
    assert_eq!(import(&server, &exported).json::<Imported>().names.unchanged.len(), 3);
    assert_eq!(server.get("/host-export?format=text&q=route:online").text(), "b\nc\n");
    server.get("/host-export?q=colour:red").problem(400);
}

#[test]
fn a_bulk_request_answers_for_each_host_but_tokens_are_all_or_none() {
    let server = Server::start();
    let first = import(&server, "a\nb").json::<Imported>().invitations.remove(0);
    server.post("/host-tokens", json!({"hosts": ["a", "x"]})).problem(404);
    let renewed: Vec<Invitation> = server.post("/host-tokens", json!({"hosts": ["A", "b", "a"]})).json();
    assert_eq!(renewed.iter().map(|invitation| invitation.name.as_str()).collect::<Vec<_>>(), ["a", "b"]);
    assert_ne!(renewed[0].join_token, first.join_token);

    server.start_job(json!({"name": "job", "hosts": ["a"], "tasks": [{"run": "true"}]}));
    let results: Vec<HostResult> =
        server.post("/host-actions", json!({"action": "hold", "hosts": ["x", "a", "b"]})).json();
    let results: Vec<_> = results.iter().map(|result| (result.deliveries, result.refusal.is_some())).collect();
    assert_eq!(results, [(0, true), (1, false), (0, false)]);
}

#[test]
fn a_connection_that_is_on_the_hosts_is_never_opened_on_the_server() {
    let server = Server::start();
    server.add_databases(&["erp"]);
    // What `{host}` would come to on the server.
    ["erp", "local"].into_iter().for_each(|database| server.fill_shop(database));
    server.add_connection("till", &format!("sqlite:{}/{{host}}.db", server.home().display()));
    import(&server, "store-1").has_status(200);
    assert_contains(&server.get("/connections/till/tables").problem(422).detail, "Name a host");

    let job = |from, to, on_hosts| {
        let replicate = json!({"from": from, "to": to, "on_hosts": on_hosts});
        json!({"name": "job", "hosts": ["store-*"], "replicate": replicate, "tasks": [{"table": "items"}]})
    };
    server.add_job(job("erp", "till", "to"));
    for refusal in [
        server.get("/connections/till/tables"),
        server.post("/connections/till/sample", json!({"table": "items"})),
        server.post("/connection-test", json!({"name": "till"})),
        server.post("/hosts/store-1/connection-test", json!({"name": "till"})),
        server.post("/preview", job("till", "erp", "from")),
        server.post("/preview", job("erp", "till", "both")),
    ] {
        assert_contains(&refusal.problem(422).detail, "a host such as store-1, and none is connected");
    }
    assert_eq!(server.get("/connections/erp/tables").json::<Vec<Value>>().len(), 3);

    let preview = server.post("/preview", job("erp", "till", "to")).json::<Vec<TablePreview>>().remove(0);
    assert_eq!((preview.error, preview.sample.unwrap().rows.len()), (None, 3));
    assert_contains(&preview.plan, "travel in packs");
}

#[test]
fn a_source_on_the_hosts_is_browsed_and_previewed_on_a_connected_one() {
    let server = Server::start();
    import(&server, "store-0").has_status(200);
    let _agents = ["store-1", "store-2"].map(|name| server.connect(name));
    server.fill_shop("store-1");
    server.execute("store-2", "CREATE TABLE other (id INTEGER)");
    server.add_databases(&["erp"]);
    server.add_connection("till", &format!("sqlite:{}/{{host}}.db", server.home().display()));
    let replicate = json!({"from": "till", "to": "erp", "on_hosts": "from"});
    let job = json!({"name": "job", "hosts": ["store-*"], "replicate": replicate, "tasks": [{"table": "items"}]});

    let preview = server.post("/preview", job.clone()).json::<Vec<TablePreview>>().remove(0);
    assert_eq!((preview.error, preview.sees_deletes, preview.sample.unwrap().rows.len()), (None, false, 3));
    server.add_job(job);
    assert_eq!(server.get("/connections/till/tables").json::<Vec<Value>>().len(), 3);
    assert_eq!(server.get("/connections/till/tables?host=store-2").json::<Value>()[0]["name"], "other");
    assert_eq!(
        server.post("/connections/till/sample", json!({"table": "notes"})).json::<Value>()["rows"],
        json!([["hello"]])
    );
    assert!(!server.file("erp.db").exists() && !server.file("local.db").exists());
}

#[test]
fn a_test_on_a_host_gets_a_saved_secret_only_for_the_address_that_it_was_saved_with() {
    let (server, ports) = (Server::start(), [(); 3].map(|()| Port::reserve()));
    let _agent = server.connect("a");
    let url = |password: &str, port: usize| format!("postgres://app:{password}@{}/till", ports[port].address());
    server.add_connection("till", &url("h1dden", 0));
    server.put("/hosts/a", json!({"name": "a", "connections": {"till": url("h1dden-too", 1)}})).has_status(200);
    let test = |port| server.post("/hosts/a/connection-test", json!({"name": "till", "url": url("***", port)}));
    for port in [0, 1] {
        let detail = test(port).problem(422).detail;
        assert!(detail.contains("refused") && !detail.contains("h1dden"), "{detail}");
    }
    assert_contains(&test(2).problem(422).detail, "type the password again");
}

#[test]
fn a_question_takes_the_hosts_own_variables_and_heeds_its_refusal_of_scripts() {
    let server = Server::start();
    server.fill_shop("shop");
    server.add_connection("till", "env:TILL");
    let mut command =
        server.prepare_agent("a").command(&["--refuse-scripts", "--join", &server.add_host(json!({"name": "a"}))]);
    let _agent = Process::spawn(command.env("TILL", format!("sqlite:{}/shop.db", server.home().display())));
    server.wait_for_link("a", true);
    let sample = |task| server.post("/connections/till/sample?host=a", task);
    sample(json!({"table": "items"})).has_status(200);
    for task in [json!({"query": "SELECT 1"}), json!({"table": "items", "filter": "id = 1"})] {
        assert_contains(&sample(task).problem(422).detail, "refuses scripts");
    }
}

//! Saving connections, and looking into them.

use jobdeck_model::{
    connection::{ConnectionInfo, Tested},
    replication::{TableInfo, TablePreview, TableSample},
    status::Status,
};
use serde_json::json;

use crate::harness::{Server, assert_contains};

#[test]
fn a_connection_stays_while_a_job_or_a_run_uses_it() {
    let server = Server::start();
    server.add_databases(&["shop"]);
    server.post("/connections", json!({"name": "SHOP", "url": "sqlite:/a.db"})).problem(409);
    assert_contains(
        &server.post("/connections", json!({"name": "b", "url": "sqlite:b.db"})).problem(422).detail,
        "absolute",
    );
    assert_contains(
        &server.put("/connections/shop", json!({"name": "b", "url": "sqlite:/b.db"})).problem(422).detail,
        "keeps its name",
    );

    let job = |connection| json!({"name": "tidy", "tasks": [{"sql": "SELECT 1", "connection": connection}]});
    let fault = server.post("/jobs", job("shopp")).problem(422).errors.remove(0);
    assert_eq!(
        (&*fault.field, &*fault.message),
        ("tasks.0.connection", "There is no connection `shopp`. Did you mean `shop`?")
    );
    server.add_job(job("Shop"));
    assert_eq!(server.get("/connections/shop").json::<ConnectionInfo>().jobs, ["tidy"]);
    assert_contains(&server.delete("/connections/shop").problem(409).detail, "used by tidy");

    let planned = server.submit_with("tidy", json!({"at": "2999-01-01T00:00Z"}));
    server.put("/jobs/tidy", json!({"name": "tidy"})).has_status(200);
    server.kill_and_restart();
    assert_contains(&server.delete("/connections/shop").problem(409).detail, "used by run 1");
    server.act(planned, "cancel");
    server.delete("/connections/shop").has_status(204);
    assert_eq!(server.get("/connections").json::<Vec<ConnectionInfo>>(), []);
}

#[test]
fn a_connection_is_tested_browsed_and_previewed_without_being_changed() {
    let server = Server::start();
    server.add_databases(&["shop", "copy"]);
    server.fill_shop("shop");
    assert_contains(&server.post("/connection-test", json!({"name": "shop"})).json::<Tested>().summary, "3 tables");
    let tables: Vec<TableInfo> = server.get("/connections/shop/tables").json();
    assert_eq!(tables.iter().map(|table| &table.name).collect::<Vec<_>>(), ["items", "notes", "orders"]);
    let sample: TableSample =
        server.post("/connections/shop/sample", json!({"table": "items", "filter": "id = 2"})).json();
    assert_eq!(sample.rows, [["2", "bee", "5000"].map(|text| Some(text.into()))]);
    assert_contains(&server.post("/connections/shop/sample", json!({"table": "item"})).problem(422).detail, "`items`?");
    server.get("/connections/copy/tables").problem(422);

    let job = |name| json!({"name": name, "replicate": {"from": "shop", "to": "copy"}, "tasks": [{"table": "items"}]});
    let preview =
        |query: &str, name| server.post(&format!("/preview{query}"), job(name)).json::<Vec<TablePreview>>().remove(0);
    assert_contains(&preview("", "").plan, "Creates the table.");
    assert!(!server.file("copy.db").exists());
    server.ends_as(server.start_job(job("first")), Status::Succeeded);
    assert_eq!((preview("", "first").error, preview("?job=first", "renamed").error), (None, None));
    assert_contains(&preview("", "second").error.unwrap(), "belongs to the job first");
}

#[test]
fn the_server_fills_in_a_variable_and_the_host() {
    let server = Server::prepare(&[]);
    server.launch(server.serve_command().env("TILL", format!("sqlite:{}/{{host}}.db", server.home().display())));
    server.add_connection("till", "env:TILL");
    server.add_connection("unset", "env:UNSET");
    let task = |connection| json!({"sql": "CREATE TABLE made (id)", "connection": connection});
    let run = server.start_job(json!({"name": "a", "tasks": [task("till"), task("unset")]}));
    assert_contains(&server.ends_as(run, Status::Failed).reason.unwrap(), "no environment variable UNSET");
    assert_eq!(server.tables("local"), "made");
}

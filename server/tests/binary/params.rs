//! A run's parameters as values in queries, filters and statements.

use std::fs;

use jobdeck_model::{
    replication::{TablePreview, TableSample},
    status::Status::{self, *},
};
use jobdeck_replicate::{Params, run_sql};
use jobdeck_testbed::{Mariadb, Mysql, Postgres};
use serde_json::{Value, json};

use crate::harness::{Server, assert_contains};

const TEXTS: [&str; 6] =
    ["O'Brien \"Ö\"", r"back\", r"\'; DROP TABLE sales; --", "'; DROP TABLE sales; --", "' OR ''='", "$$ */ :name ? %"];
const SALES: &str = "CREATE TABLE sales (id INTEGER PRIMARY KEY, name VARCHAR(50), price DECIMAL(8, 2), day DATE)";
const FILTER: &str =
    "(name = :name OR :all) AND id = -:id AND price = :price AND day = :day AND (:since IS NULL OR day > :since) -- :x";

fn execute(url: &str, sql: &str) {
    run_sql(url, sql, &Params::default(), None).unwrap();
}

fn declared() -> Value {
    json!({
        "name": "", "id": {"type": "integer", "default": 0}, "price": {"type": "number", "default": "-0.5"},
        "day": {"type": "date", "default": "2027-03-28"}, "all": {"type": "boolean", "default": false},
        "since": {"type": "date", "default": ""},
    })
}

fn job(name: &str, from: &str, tasks: Value) -> Value {
    let replicate = json!({"mode": "standard", "from": from, "to": "copy"});
    json!({"name": name, "params": declared(), "replicate": replicate, "tasks": tasks})
}

/// A statement adds a row for each text. A filter and a query must then find just the one that an event names.
/// `prelude` is SQL that only this database reads rightly.
fn each_text_stays_a_value(server: &Server, url: &str, prelude: &str) {
    server.add_connection("erp", url);
    server.add_databases(&["copy"]);
    execute(url, SALES);
    let insert = format!(
        "{prelude} INSERT INTO sales VALUES (:id, :name, :price, :day); DELETE FROM sales WHERE name = ':name'"
    );
    server.add_job(json!({"name": "add", "params": declared(), "tasks": [{"sql": insert, "connection": "erp"}]}));
    for (id, name) in TEXTS.iter().enumerate() {
        server.ends_as(server.submit_with("add", json!({"params": {"id": id, "name": name}})), Succeeded);
    }
    let query = "SELECT id, :name AS given, ':name' AS kept FROM sales /* :id */ WHERE id = 0-:id LIMIT :limit";
    let tasks = json!([{"table": "sales", "filter": FILTER}, {"query": query, "to": "echoed", "deletes": "hard"}]);
    find_each_text(server, job("find", "erp", tasks), |id, name| {
        assert_eq!(server.select("copy", "SELECT id || given || kept FROM echoed"), format!("{id}{name}:name"));
    });
}

fn find_each_text(server: &Server, mut job: Value, check: impl Fn(usize, &str)) {
    job["events"] = json!([{"when": "before", "run": r#"cat values > "$JOBDECK_OUTPUT""#}]);
    job["params"]["limit"] = json!({"type": "integer", "default": 5});
    server.add_job(job);
    for (id, name) in TEXTS.iter().enumerate() {
        fs::write(server.file("values"), format!("PARAM.name={name}\nPARAM.id=-{id}")).unwrap();
        server.ends_as(server.submit("find"), Succeeded);
        assert_eq!(server.select("copy", "SELECT name FROM sales ORDER BY id"), TEXTS[..=id].join(" "));
        check(id, name);
    }
}

#[test]
fn values_stay_values_in_postgres() {
    let (server, url) = (Server::start(), Postgres::database());
    each_text_stays_a_value(&server, &url, r"SELECT $q$ ' :name $q$, E'\'', '\', 'a'::name;");
}

#[test]
fn values_stay_values_in_mysql() {
    each_text_stays_a_value(&Server::start(), &Mysql::database(), "DO '\\''; # it's\n");
}

#[test]
fn values_stay_values_in_mariadb_without_backslash_escapes() {
    let database =
        Mariadb::start(|_| vec!["--sql-mode=NO_BACKSLASH_ESCAPES".into(), "--character-set-server=utf8mb4".into()]);
    each_text_stays_a_value(&Server::start(), &database.database(), r"DO '\';");
}

#[test]
fn values_stay_values_in_sqlite() {
    let server = Server::start();
    each_text_stays_a_value(&server, &format!("sqlite:{}", server.file("erp.db").display()), "SELECT 1 AS [it's];");
}

#[test]
fn values_stay_values_in_a_filter_of_files() {
    let server = Server::start();
    let row = |(id, name): (usize, &&str)| format!("{id},\"{}\",-0.50,2027-03-28\n", name.replace('"', "\"\""));
    let rows: String = TEXTS.iter().enumerate().map(row).collect();
    fs::create_dir(server.file("in")).unwrap();
    fs::write(server.file("in/sales.csv"), format!("id,name,price,day\n{rows}")).unwrap();
    server.add_connection("files", &format!("file:{}?format=csv", server.file("in").display()));
    server.add_databases(&["copy"]);
    find_each_text(
        &server,
        job("find", "files", json!([{"table": "sales", "key": ["id"], "filter": FILTER}])),
        |_, _| (),
    );
}

fn shop() -> Server {
    let server = Server::start();
    server.add_databases(&["shop", "copy"]);
    server.execute("shop", SALES);
    server.execute(
        "shop",
        "INSERT INTO sales (id, day) VALUES (1, '2027-03-27'), (5000, '2027-03-28'), (5001, '2027-03-28')",
    );
    server
}

#[test]
fn another_days_run_neither_deletes_nor_skips_rows_unless_told_to() {
    let server = shop();
    let query = "SELECT id FROM sales WHERE day = :day";
    let tasks = json!([
        {"table": "sales", "filter": "day = :day", "to": "merged"},
        {"table": "sales", "filter": "day = :day", "to": "checked", "name": "checked", "check_column": "id"},
        {"query": query, "to": "latest", "deletes": "hard"},
        {"query": query, "to": "keyless"},
    ]);
    server.add_job(job("days", "shop", tasks));
    let run = |day: &str, options: Value, status: Status| {
        server.ends_as(server.submit_with("days", json!({"params": {"day": day}, "options": options})), status)
    };
    let ids =
        || ["merged", "checked", "latest", "keyless"].map(|it| server.select("copy", &format!("SELECT id FROM {it}")));
    run("2027-03-28", json!({}), Succeeded);
    server.execute("shop", "DELETE FROM sales WHERE id = 5001");
    run("2027-03-28", json!({}), Succeeded);
    assert_eq!(ids(), ["5000 5001", "5000 5001", "5000", "5000"]);

    let earlier = run("2027-03-27", json!({}), Failed);
    assert_contains(&earlier.reason.unwrap(), "In table keyless: It holds rows that other parameter values");
    assert_contains(&server.log(earlier.id), "latest: Its parameter values or settings have changed");
    assert_eq!(ids(), ["1 5000 5001", "1 5000 5001", "1", "5000"]);

    server.execute("copy", "UPDATE merged SET name = 'changed' WHERE id = 1");
    run("2027-03-27", json!({"tasks": ["sales"], "verify": true, "repair": true}), Succeeded);
    run("2027-03-27", json!({"tasks": ["sales"], "verify": true}), Succeeded);
    run("2027-03-27", json!({"tasks": ["keyless"], "reload": true}), Succeeded);
    assert_eq!(ids(), ["1 5000 5001", "1 5000 5001", "1", "1"]);
}

#[test]
fn a_preview_and_a_sample_take_the_defaults() {
    let server = shop();
    let previews: Vec<TablePreview> =
        server.post("/preview", job("days", "shop", json!([{"table": "sales", "filter": "day = :day"}]))).json();
    assert_eq!((previews[0].sample.as_ref().unwrap().rows.len(), previews[0].sees_deletes), (2, false));

    let sample = |body| server.post("/connections/shop/sample", body);
    let query = "SELECT id FROM sales WHERE day < :day";
    assert_eq!(sample(json!({"query": query, "params": declared()})).json::<TableSample>().rows, [[Some("1".into())]]);
    assert_contains(&sample(json!({"query": query})).text(), "no parameter :day");
    assert_contains(&sample(json!({"query": query, "parms": {}})).text(), "parms");
}

#[test]
fn the_openapi_document_allows_the_plain_strings_that_a_job_is_written_with() {
    let server = Server::start();
    server.add_script("member", "true");
    server.add_job(json!({"name": "group", "params": {"day": "mon"}, "group": ["member"]}));
    let (job, document): (serde_json::Value, serde_json::Value) =
        (server.get("/export").json(), server.get("/openapi.json").json());
    assert_eq!((&job["jobs"][0]["params"]["day"], &job["jobs"][0]["group"][0]), (&json!("mon"), &json!("member")));
    for name in ["Param", "Member"] {
        let forms = &document["components"]["schemas"][name]["oneOf"];
        assert_eq!((&forms[0]["type"], &forms[1]["type"]), (&json!("string"), &json!("object")));
    }
}

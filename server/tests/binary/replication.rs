//! Replication jobs, from the API to the destination.

use std::fs;

use jobdeck_model::{
    api::Page,
    job::{Job, JobType},
    list::JobRow,
    replication::RowCounts,
    run::RunId,
    status::Status::{self, *},
};
use jobdeck_testbed::Postgres;
use postgres::{Client, NoTls};
use serde_json::{Value, json};

use crate::harness::{Server, assert_contains, kill, wait_until};

fn shop() -> Server {
    let server = Server::start();
    server.add_databases(&["shop", "copy", "other"]);
    server.fill_shop("shop");
    server
}

fn job(name: &str, mode: &str, tasks: Value) -> Value {
    json!({"name": name, "replicate": {"mode": mode, "from": "shop", "to": "copy"}, "tasks": tasks})
}

fn run_with(server: &Server, job: &str, options: Value, status: Status) -> RunId {
    server.ends_as(server.submit_with(job, json!({"options": options})), status).id
}

fn results(server: &Server, run: RunId) -> String {
    server.tasks(run).iter().map(|task| format!("{}:{}", task.name, task.status)).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_job_copies_then_merges_and_reports_its_rows() {
    let server = shop();
    let tasks = json!([{"table": "items", "check_column": "version"}, {"query": "SELECT sum(total) AS n FROM orders", "to": "sums"}]);
    let first = server.ends_as(server.start_job(job("prices", "standard", tasks)), Succeeded);
    assert_eq!((first.rows, first.r#type, first.source.as_deref()), (Some(4), JobType::Standard, Some("local")));
    assert!(first.peak_memory_bytes > Some(0) && first.pid.is_some() && first.rows_per_second.is_none());
    assert_eq!(
        (server.item_names("copy"), server.select("copy", "SELECT n FROM sums")),
        ("ant bee cat".into(), "30".into())
    );
    assert!(server.log(first.id)[server.tasks(first.id)[1].log_offset as usize..].starts_with("sums: 1 read"));

    server.execute("shop", "UPDATE items SET name = 'asp', version = 10001 WHERE id = 1");
    let second = run_with(&server, "prices", json!({}), Succeeded);
    assert!(matches!(server.tasks(second)[0].counts, Some(RowCounts { inserted: 0, updated: 1, .. })));
    assert_eq!(server.item_names("copy"), "asp bee cat");

    server.start_script("script", "true");
    server.kill_and_restart();
    assert_eq!(server.runs("type:standard").last(), Some(&first));
    let jobs = server.get("/jobs?q=-type:script").json::<Page<JobRow>>().items;
    assert_eq!(jobs.iter().map(|job| job.destination.as_deref()).collect::<Vec<_>>(), [Some("copy")]);
    assert_contains(&server.cli(&["show", "1"]).exits_with(0).stdout(), "(4 rows)");
}

#[test]
fn commands_statements_and_discovered_tables_run_in_order() {
    let server = shop();
    let tasks = json!([
        {"name": "before", "sql": "INSERT INTO items VALUES (4, 'doe', 0)", "connection": "shop"},
        {"table": "*"},
        {"name": "between", "run": "test -f copy.db"},
        {"table": "orders", "to": "big_orders", "filter": "total > 10"},
        {"name": "after", "sql": "CREATE TABLE counted AS SELECT count(*) AS n FROM items", "connection": "copy"},
    ]);
    let run = server.ends_as(server.start_job(job("all", "sync-all", tasks)), Succeeded);
    assert_eq!(server.run(run.id).task_names, ["before", "items", "notes", "between", "orders", "after"]);
    assert_eq!((run.rows, server.tables("copy")), (Some(6), "big_orders counted items notes".into()));
    assert_eq!(server.select("copy", "SELECT n FROM counted"), "4");

    let alone = |names: &[&str], status| results(&server, run_with(&server, "all", json!({"tasks": names}), status));
    assert_eq!(alone(&["notes", "between"], Succeeded), "notes:succeeded between:succeeded");
    assert_eq!(alone(&["orders"], Succeeded), "orders:succeeded");
    assert_eq!(alone(&["notes", "nots"], Failed), "notes:succeeded nots:failed");
}

#[test]
fn a_folder_is_loaded_file_by_file() {
    let server = shop();
    fs::create_dir(server.file("in")).unwrap();
    server.add_connection("in", &format!("file:{}?format=csv", server.file("in").display()));
    let mut spec = job("load", "load-folder", json!([{"table": "items", "files": "day-*.csv"}]));
    spec["replicate"]["from"] = "in".into();
    server.add_job(spec);
    for (file, row) in [("day-1.csv", "1,ant"), ("day-2.csv", "2,bee")] {
        fs::write(server.file("in").join(file), format!("id,name\n{row}\n")).unwrap();
        assert_eq!(server.ends_as(server.submit("load"), Succeeded).rows, Some(1));
    }
    assert_eq!(server.item_names("copy"), "ant bee");
    server
        .cli(&[
            "sync",
            "--mode",
            "load-folder",
            "--table",
            "items",
            "--from",
            "file:in?format=csv",
            "--to",
            "sqlite:other.db",
        ])
        .exits_with(0);
    assert_eq!(server.item_names("other"), "ant bee");
}

#[test]
fn a_failed_table_stops_the_job_unless_it_is_to_go_on() {
    let server = shop();
    let tasks =
        json!([{"table": "items", "filter": "no_such_column"}, {"table": "orders"}, {"name": "last", "run": "true"}]);
    let mut spec = job("a", "standard", tasks);
    let run = server.ends_as(server.start_job(spec.clone()), Failed);
    assert_contains(&run.reason.unwrap(), "In table items");
    assert_eq!(results(&server, run.id), "items:failed orders:skipped last:skipped");

    spec["continue_on_error"] = true.into();
    server.put("/jobs/a", spec).has_status(200);
    assert_eq!(
        results(&server, run_with(&server, "a", json!({}), Failed)),
        "items:failed orders:succeeded last:succeeded"
    );
    fs::remove_file(server.file("shop.db")).unwrap();
    assert_eq!(
        results(&server, run_with(&server, "a", json!({}), Failed)),
        "items:failed orders:skipped last:succeeded"
    );
}

#[test]
fn one_task_of_a_script_runs_alone_and_so_does_its_relaunch() {
    let server = Server::start();
    server.add_job(json!({"name": "a", "tasks": [{"run": "echo one"}, {"run": "echo $JOBDECK_TASK"}]}));
    server.cli(&["run", "a", "--task", "task-2", "--wait"]).exits_with(0);
    let again = server.act(1, "relaunch");
    assert_eq!((again.options.tasks, again.task_names), (vec!["task-2".into()], vec!["task-2".into()]));
    assert_eq!([server.log(1), server.output_of(2)], ["task-2\n"; 2]);
    assert_contains(&server.cli(&["run", "a", "--task", "task2"]).exits_with(2).stderr(), "no task `task2`");
    assert_contains(&server.cli(&["run", "a", "--reload"]).exits_with(2).stderr(), "for tables");
}

#[test]
fn verify_finds_what_repair_and_reload_put_right() {
    let server = shop();
    let tasks = json!([{"run": "echo ran >> ran"}, {"table": "items", "check_column": "version"}]);
    server.ends_as(server.start_job(job("a", "standard", tasks)), Succeeded);
    let run = |flag, status| server.cli(&["run", "a", flag, "--wait"]).exits_with(status);
    let damage = || server.execute("copy", "UPDATE items SET name = 'wrong' WHERE id = 1");
    run("--verify", 0);
    damage();
    run("--verify", 1);
    assert_eq!(results(&server, 3), "items:failed");
    assert_contains(&server.tasks(3)[0].differences.concat(), "id = 1");
    assert_eq!(server.item_names("copy"), "wrong bee cat");
    run("--repair", 0);
    assert_eq!((server.item_names("copy"), server.lines_of("ran").len()), ("ant bee cat".into(), 1));

    damage();
    run_with(&server, "a", json!({}), Succeeded);
    assert_eq!(server.item_names("copy"), "wrong bee cat");
    run("--reload", 0);
    assert_eq!(server.item_names("copy"), "ant bee cat");
}

#[test]
fn a_renamed_job_keeps_its_position_and_its_clone_needs_another_destination() {
    let server = shop();
    let spec = |name| job(name, "standard", json!([{"table": "items", "check_column": "version"}]));
    server.ends_as(server.start_job(spec("old")), Succeeded);
    server.put("/jobs/old", spec("new")).has_status(200);
    server.kill_and_restart();
    let renamed = run_with(&server, "new", json!({}), Succeeded);
    assert_eq!(server.tasks(renamed)[0].counts, Some(RowCounts { read: 1, ..RowCounts::default() }));

    server.cli(&["clone", "new", "twin"]).exits_with(0);
    assert_contains(&server.ends_as(server.submit("twin"), Failed).reason.unwrap(), "belongs to the job new");
    server.cli(&["run", "twin", "--take-over", "--wait"]).exits_with(0);
    assert_contains(&server.ends_as(server.submit("new"), Failed).reason.unwrap(), "belongs to the job twin");

    let moved: Job = server.cli(&["clone", "new", "moved", "--to", "other", "--json"]).exits_with(0).json();
    server.ends_as(server.submit(&moved.spec.name), Succeeded);
    assert_eq!(server.item_names("other"), "ant bee cat");
    assert_contains(
        &server.cli(&["clone", "new", "lost", "--from", "nowhere"]).exits_with(2).stderr(),
        "no connection",
    );
}

/// A job that has copied one row, and whose next run is held halfway through 20,000.
struct Halfway {
    server: Server,
    run: RunId,
    source: Client,
    _postgres: Postgres,
}

impl Halfway {
    fn start() -> Self {
        let (server, postgres) = (Server::start(), Postgres::start());
        server.add_connection("shop", &postgres.url().replace("postgres@", "postgres:W0rd@"));
        server.add_databases(&["copy"]);
        let mut source = Client::connect(&postgres.url(), NoTls).unwrap();
        source
            .batch_execute("CREATE TABLE items (id int PRIMARY KEY, name text); INSERT INTO items VALUES (1, 'old')")
            .unwrap();
        let gate = "CASE WHEN id < 10000 THEN true ELSE pg_advisory_xact_lock_shared(7)::text = '' END";
        let mut spec =
            job("big", "standard", json!([{"table": "items", "filter": gate}, {"name": "last", "run": "true"}]));
        // Progress is told only now and then, so the rows must not all come at once.
        spec["replicate"]["rate_limit"] = 20_000.into();
        spec["retry"] = json!({"count": 0});
        server.ends_as(server.start_job(spec), Succeeded);

        let grow = "TRUNCATE items; INSERT INTO items SELECT n, 'new' FROM generate_series(1, 20000) n";
        source.batch_execute(&format!("{grow}; SELECT pg_advisory_lock(7)")).unwrap();
        let (mut feed, run) = (server.feed(), server.submit("big"));
        feed.open(&format!("id:{run}"), 1);
        while !feed.advance().iter().any(|row| row.rows_per_second > Some(0) && row.task.as_deref() == Some("items")) {}
        Self { server, run, source, _postgres: postgres }
    }

    fn worker(&self) -> u32 {
        self.server.run(self.run).row.pid.unwrap()
    }

    fn assert_ended_without_a_trace(&self, status: Status) {
        assert_eq!(self.server.ends_as(self.run, status).rows, None);
        assert_eq!(results(&self.server, self.run), format!("items:{status} last:skipped"));
        assert_eq!((self.server.item_names("copy"), self.server.pids_of("jobdeck-worker")), ("old".into(), vec![]));
    }
}

#[test]
fn a_kill_during_a_copy_leaves_the_destination_as_it_was() {
    let copy = Halfway::start();
    for file in ["cmdline", "environ"] {
        assert!(!fs::read_to_string(format!("/proc/{}/{file}", copy.worker())).unwrap().contains("W0rd"));
    }
    wait_until("the stall to show", || copy.server.run(copy.run).row.rows_per_second == Some(0));
    copy.server.act(copy.run, "kill");
    copy.assert_ended_without_a_trace(Killed);
}

#[test]
fn a_worker_or_supervisor_that_dies_fails_its_table() {
    let copy = Halfway::start();
    kill(copy.worker());
    copy.assert_ended_without_a_trace(Failed);
    let copy = Halfway::start();
    copy.server.pids_of("jobdeck-supervisor").into_iter().for_each(kill);
    copy.assert_ended_without_a_trace(Failed);
}

#[test]
fn a_copy_goes_on_through_a_restart_of_the_server() {
    let mut copy = Halfway::start();
    let worker = copy.worker();
    copy.server.kill_and_restart();
    copy.source.batch_execute("SELECT pg_advisory_unlock(7)").unwrap();
    assert_eq!(copy.server.ends_as(copy.run, Succeeded).rows, Some(20_000));
    assert_eq!(copy.server.tasks(copy.run)[0].pid, Some(worker));
    assert_eq!(copy.server.select("copy", "SELECT count(*) FROM items WHERE name = 'new'"), "20000");
}

#[test]
fn a_statement_without_end_is_timed_out() {
    let server = shop();
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n";
    let run =
        server.start_job(json!({"name": "a", "timeout": "1s", "tasks": [{"sql": endless, "connection": "shop"}]}));
    assert_contains(&server.ends_as(run, TimedOut).reason.unwrap(), "during task `task-1`");
    assert!(server.pids_of("jobdeck-worker").is_empty());
}

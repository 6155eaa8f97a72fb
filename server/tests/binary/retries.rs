//! Retries, the hold at their limit, and resuming.

use jobdeck_model::{
    run::{RunDetail, RunId},
    status::Status::{self, Canceled, Failed, Held, Killed, Queued, Scheduled, Succeeded},
};
use serde_json::json;

use crate::harness::{Server, assert_contains, wait_for};

fn waits_as(server: &Server, id: RunId, status: Status, attempts: usize) -> RunDetail {
    let has_come = |run: &RunDetail| (run.row.status, run.deliveries[0].attempts.len()) == (status, attempts);
    wait_for("a run to wait after a failure", || Some(server.run(id)).filter(has_come))
}

#[test]
fn a_cancel_between_retries_ends_the_run_at_once_and_lets_the_next_start() {
    let server = Server::start();
    let task = json!({"run": "echo $JOBDECK_RUN >> starts; [ $JOBDECK_RUN != 1 ] || exit 3"});
    let first = server.start_job(json!({"name": "job", "retry": {"count": 5, "wait": "1h"}, "tasks": [task]}));
    let second = server.submit("job");
    let row = waits_as(&server, first, Scheduled, 1).row;
    assert_eq!((row.error_count, server.run(second).row.status), (1, Queued));
    assert_contains(&row.reason.unwrap(), "Retry 1 of 5");
    server.act(first, "hold");
    assert_contains(&server.post("/runs/1/kill", json!({})).problem(409).detail, "waiting after a failure");
    assert_contains(&server.act(first, "release").row.reason.unwrap(), "A retry is planned. Attempt 1 failed");

    assert_eq!(server.act(first, "cancel").row.status, Canceled);
    server.ends_as(second, Succeeded);
    assert_eq!(server.lines_of("starts"), ["1", "2"]);
}

#[test]
fn waits_back_off_across_a_restart_and_retry_now_cuts_them_short() {
    let server = Server::start();
    let retry = json!({"count": 2, "wait": "10m", "backoff": 3});
    let id = server
        .start_job(json!({"name": "job", "retry": retry, "tasks": [{"run": "echo try $JOBDECK_ATTEMPT; false"}]}));
    for (attempts, minutes) in [(1, 10), (2, 30)] {
        let run = waits_as(&server, id, Scheduled, attempts);
        let failed_at = run.deliveries[0].attempts[attempts - 1].finished_at.unwrap();
        assert!((minutes..minutes + 2).contains(&(run.row.due_at.unwrap().since(failed_at).0 / 60_000)));
        server.kill_and_restart();
        server.cli(&["retry", "1"]).exits_with(0);
    }
    server.ends_as(id, Failed);
    assert_eq!(server.cli(&["logs", "1", "--attempt", "2"]).exits_with(0).stdout(), "try 2\n");
    assert_contains(&server.post("/runs/1/retry", json!({})).problem(409).detail, "resume or relaunch");
}

#[test]
fn at_the_limit_a_run_goes_on_hold_until_it_is_released() {
    let server = Server::start();
    let tasks = json!([{"run": "echo $JOBDECK_ATTEMPT; [ $JOBDECK_ATTEMPT = 3 ]"}]);
    let by_hand =
        server.start_job(json!({"name": "a", "retry": {"count": 1, "wait": "1ms", "then": "hold"}, "tasks": tasks}));
    assert_contains(&waits_as(&server, by_hand, Held, 2).row.reason.unwrap(), "retry limit");
    server.act(by_hand, "release");
    server.ends_as(by_hand, Succeeded);

    let retry = json!({"count": 0, "then": "hold", "release_after": "20ms"});
    let by_itself = server.start_job(json!({"name": "b", "retry": retry, "tasks": tasks}));
    assert!(server.cli(&["logs", &by_itself.to_string(), "--follow"]).exits_with(0).stdout().ends_with("3\n"));
    server.ends_as(by_itself, Succeeded);
}

#[test]
fn a_killed_run_is_not_retried() {
    let server = Server::start();
    let id =
        server.start_job(json!({"name": "job", "retry": {"wait": "1ms"}, "tasks": [{"run": "echo up; sleep 600"}]}));
    server.wait_for_output(id, "up");
    server.act(id, "kill");
    server.ends_as(id, Killed);
    assert_eq!(server.run(id).deliveries[0].attempts.len(), 1);
}

#[test]
fn a_resume_and_a_resuming_retry_start_at_the_task_that_failed() {
    let server = Server::start();
    let tasks = |name: &str| {
        let second = format!("echo two >> {name}; [ -e {name}.fixed ] || {{ touch {name}.fixed; false; }}");
        json!([{"run": format!("echo one >> {name}")}, {"run": second}, {"run": format!("echo three >> {name}")}])
    };
    let failed = server.start_job(json!({"name": "a", "tasks": tasks("a")}));
    server.ends_as(failed, Failed);
    server.ends_as(server.act(failed, "resume").row.id, Succeeded);
    let retried = server.start_job(json!({"name": "b", "retry": {"wait": "1ms", "resume": true}, "tasks": tasks("b")}));
    server.ends_as(retried, Succeeded);
    for name in ["a", "b"] {
        assert_eq!(server.lines_of(name), ["one", "two", "two", "three"]);
    }
}

#[test]
fn replication_is_retried_by_default_but_none_of_its_commands_is_repeated() {
    let server = Server::start();
    let absent = crate::harness::Port::reserve();
    let connections = json!([{"name": "erp", "url": format!("postgres://me@{}/erp", absent.address())}, {"name": "copy", "url": format!("sqlite:{}", server.file("copy.db").display())}]);
    let job = |name, first| json!({"name": name, "replicate": {"from": "erp", "to": "copy"}, "tasks": [{"run": first}, {"table": "items"}]});
    let file =
        json!({"connections": connections, "jobs": [job("tables", "echo once >> commands"), job("command", "false")]});
    server.post("/apply", file).has_status(200);

    server.ends_as(server.submit("command"), Failed);
    let id = server.submit("tables");
    waits_as(&server, id, Scheduled, 1);
    server.act(id, "retry");
    assert_contains(&waits_as(&server, id, Scheduled, 2).row.reason.unwrap(), "Retry 2 of 3");
    assert_eq!(server.lines_of("commands"), ["once"]);
}

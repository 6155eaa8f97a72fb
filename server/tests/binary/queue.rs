//! When runs start: limits, priorities and planned times.

use std::thread;

use jobdeck_model::{
    run::RunDetail,
    status::Status::{Canceled, Queued, Running, Scheduled, Succeeded},
    time::{Period, Timestamp},
};
use serde_json::json;

use crate::harness::{Server, assert_contains};

#[test]
fn runs_of_one_job_never_overlap_however_they_are_started() {
    const EACH: usize = 6;
    let server = Server::start_with(&["--slots", "8"]);
    let first = server.start_script("job", "echo in $JOBDECK_RUN >> turns; sleep 0.03; echo out $JOBDECK_RUN >> turns");
    server.ends_as(first, Succeeded);

    thread::scope(|scope| {
        for _ in 0..EACH {
            scope.spawn(|| server.submit("job"));
            scope.spawn(|| server.cli(&["run", "job"]).exits_with(0));
            scope.spawn(|| server.act(first, "relaunch"));
        }
    });
    server.wait_until_idle();
    let in_turn: Vec<_> = (1..=1 + 3 * EACH).flat_map(|id| [format!("in {id}"), format!("out {id}")]).collect();
    assert_eq!(server.lines_of("turns"), in_turn);
}

#[test]
fn a_waiting_run_says_which_limit_holds_it() {
    let server = Server::start_with(&["--slots", "3"]);
    let gate = server.gate("go");
    for name in ["a", "b"] {
        server.add_job(json!({"name": name, "concurrency": 2, "tasks": [{"run": "flock -s go true"}]}));
    }
    let ids = ["a", "a", "a", "b", "b"].map(|job| server.submit(job));

    let runs = ids.map(|id| server.run(id).row);
    assert_eq!(runs.each_ref().map(|run| run.status), [Running, Running, Queued, Running, Queued]);
    assert_contains(runs[2].reason.as_ref().unwrap(), "concurrency limit");
    assert_contains(runs[4].reason.as_ref().unwrap(), "free slot");
    gate.open();
    server.wait_until_idle();
    assert_eq!(server.runs("status:succeeded").len(), ids.len());
}

#[test]
fn waiting_runs_start_by_priority_and_then_in_order() {
    let server = Server::start_with(&["--slots", "1"]);
    let gate = server.gate("go");
    server.start_script("blocker", "flock -s go true");
    for priority in ["low", "medium", "high"] {
        server
            .add_job(json!({"name": priority, "priority": priority, "tasks": [{"run": "echo $JOBDECK_RUN >> order"}]}));
    }
    let [low, medium, high, second_medium] = ["low", "medium", "high", "medium"].map(|job| server.submit(job));
    let raised = server.submit_with("low", json!({"priority": "high"}));

    gate.open();
    server.wait_until_idle();
    assert_eq!(server.lines_of("order"), [high, raised, medium, second_medium, low].map(|id| id.to_string()));
}

#[test]
fn a_planned_run_starts_at_its_time_also_after_a_restart() {
    let server = Server::start();
    server.add_script("job", "date +%s%3N");
    let at = Timestamp::now().plus(Period::seconds(1));
    let soon = server.submit_with("job", json!({"at": at}));
    let later = server.submit_with("job", json!({"at": at.plus(Period::days(1))}));

    server.kill_and_restart();
    assert!(Timestamp(server.output_of(soon).trim().parse().unwrap()) >= at);
    assert_eq!(server.run(later).row.status, Scheduled);
}

#[test]
fn a_canceled_run_never_starts() {
    let server = Server::start();
    let gate = server.gate("go");
    let running = server.start_script("job", "echo $JOBDECK_RUN >> starts; flock -s go true");
    let (canceled, last) = (server.submit("job"), server.submit("job"));

    assert_contains(&server.post(&format!("/runs/{running}/cancel"), json!({})).problem(409).detail, "kill it instead");
    assert_contains(&server.post(&format!("/runs/{last}/kill"), json!({})).problem(409).detail, "cancel it instead");
    assert_eq!(server.act(canceled, "cancel").row.status, Canceled);
    gate.open();
    server.wait_until_idle();
    assert_eq!(server.lines_of("starts"), [running, last].map(|id| id.to_string()));
}

#[test]
fn a_repeated_key_gives_the_first_run_but_only_for_the_same_request() {
    let server = Server::start();
    server.add_script("job", "true");
    let submit = |body| server.try_submit("job", "monday", &body).unwrap();

    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert_eq!(submit(json!({})).json::<RunDetail>().row.id, 1));
        }
    });
    assert_eq!(submit(json!({})).has_status(201).header("location"), "/api/v1/runs/1");
    assert_contains(&submit(json!({"priority": "low"})).problem(422).detail, "Use a new key");
    assert_eq!(server.runs("").len(), 1);
}

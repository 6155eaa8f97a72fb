//! When runs start: limits, priorities and planned times.

use std::thread;

use jobdeck_model::{
    api::ActResult,
    run::RunDetail,
    status::Status::{Canceled, Held, Queued, Running, Scheduled, Skipped, Succeeded},
    time::{Period, Timestamp},
};
use reqwest::Method;
use serde_json::json;

use crate::harness::{Ask, Server, assert_contains, wait_until};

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

#[test]
fn a_schedule_a_request_a_retry_a_group_and_an_event_share_one_concurrency() {
    let server = Server::start_with(&["--slots", "8"]);
    let run = "echo in >> turns; sleep 0.03; echo out >> turns; [ $JOBDECK_ATTEMPT = 2 ]";
    let schedule = json!({"cron": "0 0 29 2 *"});
    server.add_job(json!({"name": "job", "schedule": schedule, "retry": {"wait": "1ms"}, "tasks": [{"run": run}]}));
    server.add_job(
        json!({"name": "group", "group": [{"job": "job", "parallel": true}, {"job": "job", "parallel": true}]}),
    );
    server.add_job(json!({"name": "hooked", "tasks": [{"run": "true"}], "events": [{"when": "before", "job": "job"}]}));
    thread::scope(|scope| {
        scope.spawn(|| server.act(1, "front"));
        for job in ["job", "group", "hooked"] {
            scope.spawn(|| server.submit(job));
        }
    });
    wait_until("all five to succeed", || server.runs("job:=job status:succeeded").len() == 5);
    assert_eq!(server.lines_of("turns"), ["in", "out"].repeat(10));
}

#[test]
fn waiting_runs_can_be_reordered_changed_and_held() {
    let server = Server::start_with(&["--slots", "1"]);
    let gate = server.gate("go");
    server.start_script("blocker", "flock -s go true");
    let tasks = json!([{"run": "echo $JOBDECK_PARAM_N >> order"}]);
    server.add_job(json!({"name": "job", "concurrency": 9, "params": {"n": {"type": "integer"}}, "tasks": tasks}));
    let ids = [1, 2, 3, 4, 5, 6].map(|n| server.submit_with("job", json!({"params": {"n": n}})));
    let cli = |words: &[&str], id: u64| server.cli(&[words, &[&id.to_string()]].concat());

    cli(&["hold", "--reason", "ask first"], ids[0]).exits_with(0);
    cli(&["skip"], ids[1]).exits_with(0);
    cli(&["change", "--priority", "high", "--param", "n=40"], ids[3]).exits_with(0);
    assert_contains(&cli(&["change", "--param", "n=many"], ids[2]).exits_with(2).stderr(), "whole number");
    let results: Vec<ActResult> =
        server.post("/actions", json!({"action": "front", "runs": [ids[4], ids[0], ids[5]]})).json();
    assert_contains(results[1].refusal.as_ref().unwrap(), "release it first");

    server.kill_and_restart();
    gate.open();
    server.ends_as(ids[2], Succeeded);
    let held = server.run(ids[0]).row;
    assert_eq!((held.status, held.reason.unwrap().as_str()), (Held, "Held by admin: ask first"));
    cli(&["release"], ids[0]).exits_with(0);
    server.wait_until_idle();
    assert_eq!(server.lines_of("order"), ["5", "6", "40", "3", "1"]);
}

#[test]
fn an_exclusive_job_runs_alone_in_its_folder_and_is_not_starved() {
    let server = Server::start();
    let gate = server.gate("go");
    let tasks = json!([{"run": "echo in $JOBDECK_JOB >> turns; flock -s go true; echo out $JOBDECK_JOB >> turns"}]);
    let first = server.start_job(json!({"name": "usual", "priority": "high", "concurrency": 4, "tasks": tasks}));
    let alone = server.start_job(json!({"name": "alone", "priority": "low", "exclusive": true, "tasks": tasks}));
    let later = server.submit("usual");
    server.ends_as(
        server.start_job(json!({"name": "other", "folder": "elsewhere", "tasks": [{"run": "true"}]})),
        Succeeded,
    );

    assert_eq!([first, alone, later].map(|id| server.run(id).row.status), [Running, Queued, Queued]);
    assert_contains(&server.run(later).row.reason.unwrap(), "exclusive job");
    gate.open();
    server.wait_until_idle();
    assert_eq!(server.lines_of("turns"), ["in usual", "out usual", "in alone", "out alone", "in usual", "out usual"]);
}

#[test]
fn a_lock_lets_in_as_many_as_its_limit() {
    let server = Server::start();
    let gate = server.gate("go");
    let ids = [("a", "erp"), ("b", "ERP"), ("c", "erp")].map(|(name, lock)| {
        server.start_job(json!({"name": name, "locks": [lock], "tasks": [{"run": "flock -s go true"}]}))
    });
    assert_eq!(server.run(ids[1]).row.reason.unwrap(), "Waiting for the lock erp");
    server.post("/apply", json!({"locks": [{"name": "erp", "limit": 2}]})).has_status(200);
    assert_eq!(ids.map(|id| server.run(id).row.status), [Running, Running, Queued]);
    gate.open();
    server.wait_until_idle();
}

#[test]
fn an_overdue_run_is_flagged_and_then_runs_or_is_skipped() {
    let server = Server::start_with(&["--slots", "1"]);
    let gate = server.gate("go");
    server.start_script("blocker", "flock -s go true");
    let [runs, skips] = ["run", "skip"].map(|then| {
        server.start_job(json!({"name": then, "overdue": {"after": "50ms", "then": then}, "tasks": [{"run": "true"}]}))
    });
    assert_contains(&server.ends_as(skips, Skipped).reason.unwrap(), "Overdue");
    let row = server.run(runs).row;
    assert_eq!((row.status, row.overdue), (Queued, true));
    gate.open();
    server.ends_as(runs, Succeeded);
}

#[test]
fn a_key_stands_for_what_was_asked_whatever_becomes_of_the_run() {
    let server = Server::start();
    server.add_script("member", "true");
    server.add_job(json!({"name": "group", "params": {"day": ""}, "group": ["member"]}));
    let submit = |day| server.try_submit("group", "night", &json!({"params": {"day": day}})).unwrap();
    submit("mon").has_status(201);
    server.ends_as(1, Succeeded);
    assert_contains(&submit("tue").problem(422).detail, "used for run 1");
    submit("mon").has_status(201);

    let post = |path, key, body| server.api(Method::POST, path).header("Idempotency-Key", key).json(&body).ask();
    for _ in 0..2 {
        post("/runs/2/relaunch", "again", json!({})).has_status(201);
        post("/actions", "both", json!({"action": "relaunch", "runs": [1, 2]})).has_status(200);
        server.wait_until_idle();
        assert_eq!(server.runs("").len(), 6);
    }
    post("/runs/1/relaunch", "again", json!({})).problem(422);
}

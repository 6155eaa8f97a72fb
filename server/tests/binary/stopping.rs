//! Kills, time-outs, and the processes that a task leaves.

use std::time::{Duration, Instant};

use jobdeck_model::status::Status::{Failed, Killed, Skipped, Stopping, Succeeded, TimedOut};
use serde_json::json;

use crate::harness::{Server, assert_contains, kill, wait_until};

#[test]
fn a_kill_ends_processes_that_ignore_it_after_the_grace_and_only_then_the_run() {
    let server = Server::start();
    let id = server.start_script("job", "trap '' TERM; sleep 601 & setsid sleep 602 & wait");
    wait_until("both children", || server.pids_of("sleep").len() == 2);

    let asked = Instant::now();
    assert_eq!(server.act(id, "kill").row.status, Stopping);
    server.ends_as(id, Killed);
    assert_eq!((server.pids_of("sleep"), server.pids_of("bash")), (vec![], vec![]));
    assert!(asked.elapsed() >= Duration::from_secs(10));
}

#[test]
fn a_killed_task_can_clean_up_and_the_next_is_skipped() {
    let server = Server::start();
    let tasks = json!([{"run": "trap 'echo cleaned up; exit' TERM; sleep 600 & wait"}, {"run": "echo next"}]);
    let id = server.start_job(json!({"name": "job", "continue_on_error": true, "tasks": tasks}));
    wait_until("the child", || !server.pids_of("sleep").is_empty());

    server.post(&format!("/runs/{id}/kill"), json!({"reason": "wrong day"})).has_status(200);
    assert_eq!(server.ends_as(id, Killed).reason.unwrap(), "Killed by admin: wrong day");
    assert_eq!((server.log(id), server.task_statuses(id)), ("cleaned up\n".into(), vec![Killed, Skipped]));
}

#[test]
fn a_time_out_ends_the_whole_tree() {
    let server = Server::start();
    let tasks = json!([{"run": "(setsid sleep 601 &); sleep 602 & sleep 603"}, {"run": "true"}]);
    let id = server.start_job(json!({"name": "job", "timeout": "1s", "tasks": tasks}));

    let run = server.ends_as(id, TimedOut);
    assert!(server.pids_of("sleep").is_empty());
    assert!(run.duration_ms.unwrap() >= 1000);
    assert_contains(&run.reason.unwrap(), "time-out of 1s");
    assert_eq!(server.task_statuses(id), [TimedOut, Skipped]);
}

#[test]
fn a_child_that_holds_the_output_is_ended_and_the_log_says_so() {
    let server = Server::start();
    let log = server.output_of(server.start_script("job", "sleep 600 & echo ok"));
    assert_contains(&log, "ok\n[jobdeck] Ended the processes that task `task-1` left.");
    assert!(server.pids_of("sleep").is_empty());
}

#[test]
fn a_job_can_leave_a_process_running() {
    let server = Server::start();
    let _gate = server.gate("never");
    let tasks = json!([{"run": "flock -s never true & echo $!"}]);
    let pid = server.output_of(server.start_job(json!({"name": "job", "leave_running": true, "tasks": tasks})));

    // The next run must not take it for a leftover of its own.
    server.ends_as(server.start_script("next", "true"), Succeeded);
    wait_until("the process that was left", || server.pids_of("flock") == [pid.trim().parse::<u32>().unwrap()]);
}

#[test]
fn a_run_whose_supervisor_is_killed_fails_and_leaves_nothing() {
    let server = Server::start();
    let id = server.start_script("job", "echo $PPID; sleep 601 & sleep 602");
    wait_until("both children", || server.pids_of("sleep").len() == 2);
    server.wait_for_output(id, "\n");

    kill(server.log(id).trim().parse().unwrap());
    assert_eq!(server.ends_as(id, Failed).reason.unwrap(), "The supervisor process was killed.");
    assert!(server.pids_of("sleep").is_empty());
}

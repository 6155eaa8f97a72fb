//! What a script job's tasks get, and what is recorded of them.

use std::{collections::BTreeMap, fs};

use jobdeck_model::status::Status::{Failed, Skipped, Succeeded, Warning};
use serde_json::json;

use crate::harness::{Server, assert_contains};

#[test]
fn tasks_run_in_order_and_each_knows_its_place_in_the_log() {
    let server = Server::start();
    let tasks = json!([{"name": "fetch", "run": "echo one"}, {"run": "echo two >&2"}, {"run": "echo three"}]);
    let id = server.start_job(json!({"name": "job", "tasks": tasks}));

    assert_eq!(server.output_of(id), "one\ntwo\nthree\n");
    let places: Vec<_> = server.tasks(id).iter().map(|task| format!("{} {}", task.name, task.log_offset)).collect();
    assert_eq!(places, ["fetch 0", "task-2 4", "task-3 8"]);
}

#[test]
fn a_failed_task_ends_the_run_unless_the_job_continues_on_error() {
    let server = Server::start();
    for (continues, last_task, log) in [(false, Skipped, ""), (true, Succeeded, "after\n")] {
        let tasks = json!([{"name": "check", "run": "exit 3"}, {"run": "echo after"}]);
        let id =
            server.start_job(json!({"name": continues.to_string(), "continue_on_error": continues, "tasks": tasks}));

        let run = server.ends_as(id, Failed);
        assert_eq!((run.exit_code, run.reason.as_deref()), (Some(3), Some("Task `check` exited with code 3.")));
        assert_eq!(server.task_statuses(id), [Failed, last_task]);
        assert_eq!(server.log(id), log);
    }
}

#[test]
fn only_the_listed_exit_codes_are_warnings() {
    let server = Server::start();
    let tasks = json!([{"run": "exit $JOBDECK_PARAM_CODE"}, {"run": "true"}]);
    let id =
        server.start_job(json!({"name": "job", "warning_exit_codes": [24], "params": {"code": 24}, "tasks": tasks}));

    assert_eq!(server.ends_as(id, Warning).exit_code, Some(24));
    assert_eq!(server.task_statuses(id), [Warning, Succeeded]);
    server.ends_as(server.submit_with("job", json!({"params": {"code": 23}})), Failed);
}

#[test]
fn a_task_fails_at_its_first_failing_line_or_pipe() {
    let server = Server::start();
    fs::create_dir(server.file("old")).unwrap();

    server.ends_as(server.start_script("line", "cd ./missing\nrm -r old"), Failed);
    server.ends_as(server.start_script("pipe", "false | gzip > out.gz\nrm -r old"), Failed);
    assert!(server.file("old").exists());
}

#[test]
fn a_closed_pipe_is_explained() {
    let server = Server::start();
    let run = server.ends_as(server.start_script("job", "yes | head -1"), Failed);
    assert_eq!(run.exit_code, Some(141));
    assert_contains(&run.reason.unwrap(), "`| head`");
}

#[test]
fn input_is_empty_and_a_missing_command_is_explained() {
    let server = Server::start();
    let id = server.start_script("job", "wc -c; nosuchtool");

    let run = server.ends_as(id, Failed);
    assert_eq!(run.exit_code, Some(127));
    assert_contains(&run.reason.unwrap(), "not found; check its name and PATH");
    assert_eq!(server.log(id).lines().next(), Some("0"));
}

#[test]
fn the_environment_holds_the_jobs_variables_and_none_of_the_servers() {
    let server = Server::prepare(&[]);
    server.launch(server.serve_command().env("CANARY", "x").env("JOBDECK_SLOTS", "2").env("LANG", "C"));
    let (params, tasks) = (json!({"region": "north", "day": "monday"}), json!([{"name": "show", "run": "env"}]));
    server.add_job(json!({"name": "job", "folder": "ops", "env": {"MODE": "full"}, "params": params, "tasks": tasks}));
    let id = server.submit_with("job", json!({"params": {"region": "south"}, "at": "2020-02-29T23:30:00Z"}));

    let log = server.output_of(id);
    let mut variables: BTreeMap<_, _> = log.lines().map(|line| line.split_once('=').unwrap()).collect();
    variables.retain(|name, _| !["PWD", "SHLVL", "_"].contains(name));
    let expected = json!({
        "HOME": server.home(), "PATH": std::env::var("PATH").unwrap(), "LANG": "C", "TZ": "UTC", "MODE": "full",
        "JOBDECK_PARAM_REGION": "south", "JOBDECK_PARAM_DAY": "monday", "JOBDECK_JOB": "job", "JOBDECK_FOLDER": "ops",
        "JOBDECK_RUN": "1", "JOBDECK_RUN_UUID": server.run(id).row.uuid, "JOBDECK_ATTEMPT": "1",
        "JOBDECK_HOST": "local", "JOBDECK_TASK": "show", "JOBDECK_USER": "admin",
        "JOBDECK_PLANNED_AT": "2020-02-29T23:30:00.000Z", "JOBDECK_PLANNED_DATE": "2020-02-29",
    });
    assert_eq!(json!(variables), expected);
}

#[test]
fn each_task_starts_in_the_working_directory() {
    let server = Server::start();
    let reports = server.file("my reports");
    let tasks = json!([{"run": "basename \"$PWD\"; cd /"}, {"run": "basename \"$PWD\""}]);

    let before = server.start_job(json!({"name": "job", "working_dir": reports, "tasks": tasks}));
    assert_contains(&server.ends_as(before, Failed).reason.unwrap(), "my reports` cannot be entered");
    fs::create_dir(reports).unwrap();
    assert_eq!(server.output_of(server.submit("job")), "my reports\nmy reports\n");
}

#[test]
fn a_job_can_name_its_shell() {
    let server = Server::start();
    let tasks = json!([{"run": "false; echo went on"}]);
    assert_eq!(server.output_of(server.start_job(json!({"name": "lax", "shell": "sh", "tasks": tasks}))), "went on\n");

    let id = server.start_job(json!({"name": "odd", "shell": "nosuchshell", "tasks": tasks}));
    assert_contains(&server.ends_as(id, Failed).reason.unwrap(), "`nosuchshell` was not found");
}

#[test]
fn pid_cpu_time_and_peak_memory_are_recorded_for_each_task() {
    let server = Server::start();
    // Field 14 is the shell's own CPU time in hundredths of a second.
    let burn = "echo $$; until read -ra stat < /proc/$$/stat; (( stat[13] >= 20 )); do :; done";
    let fill = "dd if=/dev/zero of=/dev/null bs=64M count=1 status=none";
    let id = server.start_job(json!({"name": "job", "tasks": [{"run": fill}, {"run": burn}]}));

    let (run, tasks) = (server.ends_as(id, Succeeded), server.tasks(id));
    assert_eq!(run.pid, Some(server.log(id).trim().parse().unwrap()));
    let (cpu, memory) = (|at: usize| tasks[at].cpu_ms.unwrap(), |at: usize| tasks[at].peak_memory_bytes.unwrap() >> 20);
    assert!(cpu(1) >= 200 && (64..100).contains(&memory(0)) && memory(1) < 32, "{tasks:?}");
    assert_eq!((run.cpu_ms, run.peak_memory_bytes), (Some(cpu(0) + cpu(1)), tasks[0].peak_memory_bytes));
}

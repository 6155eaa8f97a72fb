//! Commands and jobs that come before and after a run.

use std::fs;

use jobdeck_model::{run::RunId, status::Status::*};
use serde_json::{Value, json};

use crate::harness::{Server, assert_contains, kill, wait_until};

const SHOW_REGION: &str = r#"echo "$JOBDECK_PARAM_REGION""#;
const WAIT: &str = "echo waiting; flock -s gate true";

fn job(name: &str, script: &str, events: Value) -> Value {
    json!({"name": name, "params": {"region": "north"}, "tasks": [{"run": script}], "events": events})
}

fn before(script: &str) -> Value {
    json!({"when": "before", "run": script})
}

fn after(script: &str) -> Value {
    json!({"when": "after", "run": script})
}

/// `text` is printf's format.
fn writing(text: &str) -> String {
    format!(r#"printf '{text}' >> "$JOBDECK_OUTPUT""#)
}

fn reason(server: &Server, run: RunId) -> String {
    server.run(run).row.reason.unwrap_or_default()
}

fn output_files(server: &Server) -> usize {
    fs::read_dir(server.data_file("work/outputs")).unwrap().count()
}

#[test]
fn events_go_in_order_on_their_outcomes_and_see_their_run() {
    let server = Server::start();
    let on = |outcome: &str| json!({"when": "after", "on": [outcome], "run": format!("echo {outcome} >> order")});
    let facts =
        r#"echo "$JOBDECK_PARENT_JOB $JOBDECK_PARENT_RUN ${JOBDECK_PARENT_STATUS-none} ${JOBDECK_OUTPUT:+file}""#;
    let events = json!([
        on("succeeded"),
        before("echo first >> order"),
        on("error"),
        before(&format!("echo second >> order; {facts}")),
        on("timed_out"),
        after(&format!(r#"echo any >> order; {facts}; echo "$JOBDECK_PARENT_REASON""#)),
    ]);
    let run =
        server.start_job(job("report", r#"echo "work$JOBDECK_OUTPUT$JOBDECK_PARENT_RUN" >> order; exit 3"#, events));
    server.ends_as(run, Failed);
    assert_eq!(server.lines_of("order"), ["first", "second", "work", "error", "any"]);
    assert_eq!(server.log(server.child(run, 1)), format!("report {run} none file\n"));
    assert_eq!(server.log(server.child(run, 3)), format!("report {run} failed \nTask `task-1` exited with code 3.\n"));
}

#[test]
fn a_family_has_one_planned_date_in_its_schedules_zone_and_one_locale() {
    let server = Server::prepare(&[]);
    server.launch(server.serve_command().env("LC_ALL", "POSIX").env("LC_TIME", "POSIX"));
    let facts =
        r#"echo "$JOBDECK_PLANNED_AT $JOBDECK_PLANNED_DATE $LANG ${LC_ALL-} ${LC_TIME-} ${JOBDECK_PARENT_JOB-}""#;
    server.add_job(json!({"name": "member", "env": {"LANG": "C", "LC_ALL": "C"}, "tasks": [{"run": facts}]}));
    let schedule = json!({"cron": "@daily", "zone": "Asia/Tokyo", "enabled": false});
    server.add_job(json!({"name": "night", "schedule": schedule, "group": ["member"]}));
    let at = "2020-02-29T23:30:00.000Z";
    let group = server.submit_with("night", json!({"at": at, "locale": "C.UTF-8"}));
    let alone = server.submit_with("member", json!({"at": at}));
    assert_eq!(server.output_of(server.child(group, 0)), format!("{at} 2020-03-01 C.UTF-8   night\n"));
    assert_eq!(server.output_of(alone), format!("{at} 2020-02-29 C C POSIX \n"));
}

#[test]
fn an_event_or_its_job_sets_parameters_for_the_run_and_the_next_event() {
    let server = Server::start();
    server.add_script("lookup", &writing(r"PARAM.region=$(date) `id`\n"));
    let typed = writing(r"\xef\xbb\xbfPARAM.region=east\r\n\r\n param.REGION = south \r\n");
    let events = json!([before(&typed), before(SHOW_REGION), {"when": "before", "job": "lookup"}]);
    let run = server.start_job(job("report", SHOW_REGION, events));
    assert_eq!(server.output_of(run), "$(date) `id`\n");
    assert_eq!(server.log(server.child(run, 1)), "south\n");
    assert_eq!(output_files(&server), 0);
}

#[test]
fn an_event_cancels_its_run() {
    let server = Server::start();
    let told = json!({"when": "after", "on": ["canceled"], "run": "echo told >> order"});
    let events = json!([before(&writing("cancel=The shop is closed")), before("echo second >> order"), told]);
    let run = server.ends_as(server.start_job(job("report", "echo work >> order", events)), Canceled);
    assert_contains(&run.reason.unwrap(), ": The shop is closed");
    assert_eq!(server.lines_of("order"), ["told"]);
}

#[test]
fn output_that_cannot_be_used_fails_the_event_and_names_its_line() {
    let server = Server::start();
    let cases = [
        (writing(r"PARAM.region=east\n\nregion=west"), "Line 3: Write PARAM.name=value"),
        (writing(r"PARAM.region=two\nlines"), "Line 2: Write it as KEY=VALUE"),
        (writing("PARAM.regoin=east"), "Did you mean `region`?"),
        (r#"{ echo; echo -n PARAM.region=; seq -s , 100000; } > "$JOBDECK_OUTPUT""#.into(), "Line 2: Write at most"),
        (r#"mkfifo "$JOBDECK_OUTPUT""#.into(), "not a plain file"),
        (writing("CANCEL=no") + "; exit 4", "exited with code 4"),
    ];
    for (number, (script, fault)) in cases.iter().enumerate() {
        let run = server.start_job(job(&format!("job-{number}"), "echo work >> order", json!([before(script)])));
        assert_contains(&server.ends_as(run, Failed).reason.unwrap(), fault);
    }
    assert_eq!((server.lines_of("order").len(), output_files(&server)), (0, 0));
}

#[test]
fn a_failed_event_before_a_run_does_what_it_says_and_one_after_makes_a_warning() {
    let server = Server::start();
    for (choice, status) in [("fail", Failed), ("cancel", Canceled), ("continue", Warning)] {
        let events = json!([{"when": "before", "name": "check", "run": "false", "if_failed": choice}]);
        let run = server.ends_as(server.start_job(job(choice, "echo $JOBDECK_JOB >> order", events)), status);
        assert_contains(&run.reason.unwrap(), "The event check");
    }
    let run = server.start_job(job("report", "true", json!([after("false"), after("echo next >> order")])));
    assert_contains(&server.ends_as(run, Warning).reason.unwrap(), "The event after-1");
    assert_eq!(server.lines_of("order"), ["continue", "next"]);
}

#[test]
fn a_detached_job_is_not_waited_for_and_its_failure_is_its_own() {
    let server = Server::start();
    let gate = server.gate("gate");
    server.add_job(job("later", &format!("{WAIT}; {SHOW_REGION}; false"), json!([])));
    server.add_job(job("report", "true", json!([{"when": "after", "job": "later", "detach": true}])));
    let run = server.ends_as(server.submit_with("report", json!({"params": {"region": "west"}})), Succeeded).id;
    gate.open();
    let later = server.ends_as(server.child(run, 0), Failed).id;
    assert_eq!((server.log(later), server.run(run).row.status), ("waiting\nwest\n".into(), Succeeded));
}

#[test]
fn events_surround_a_groups_members_and_set_their_parameters() {
    let server = Server::start();
    for name in ["a", "b"] {
        server.add_job(job(
            name,
            r#"echo "$JOBDECK_JOB $JOBDECK_PARAM_REGION" >> order"#,
            json!([after("echo own >> order")]),
        ));
    }
    let events = json!([after("echo $JOBDECK_PARENT_STATUS >> order"), before(&writing("PARAM.region=east"))]);
    let group = json!({"name": "night", "params": {"region": "north"}, "group": ["a", "b"], "events": events});
    server.ends_as(server.start_job(group), Succeeded);
    assert_eq!(server.lines_of("order"), ["a east", "own", "b east", "own", "succeeded"]);
}

#[test]
fn a_kill_during_an_event_ends_its_processes() {
    let server = Server::start();
    let _gate = server.gate("gate");
    let told = after("echo $JOBDECK_PARENT_STATUS >> order");
    let early = json!([before(&format!("{}; {WAIT}", writing("CANCEL=no"))), told]);
    for (name, events, status) in [("early", early, Killed), ("late", json!([after(WAIT), told]), Warning)] {
        let run = server.start_job(job(name, "echo $JOBDECK_JOB >> order", events));
        server.wait_for_output(server.child(run, 0), "waiting");
        server.act(run, "kill");
        server.ends_as(run, status);
        server.ends_as(server.child(run, 0), Killed);
        assert_eq!((server.pids_of("flock"), output_files(&server)), (vec![], 0));
    }
    assert_eq!(server.lines_of("order"), ["killed", "late"]);
}

#[test]
fn an_event_runs_once_and_keeps_its_output_across_a_crash_of_the_server() {
    let server = Server::start();
    for (name, ends_unheard) in [("adopted", false), ("unheard", true)] {
        let gate = server.gate("gate");
        let script = format!("echo once >> {name}; {}; {WAIT}", writing("PARAM.region=east"));
        let run = server.start_job(job(name, SHOW_REGION, json!([before(&script)])));
        server.wait_for_output(server.child(run, 0), "waiting");
        server.kill();
        if ends_unheard {
            gate.open();
            wait_until("the event to end", || output_files(&server) == 0);
        }
        server.start_again();
        gate.open();
        assert_eq!((server.output_of(run), server.lines_of(name).len()), ("east\n".into(), 1));
    }
}

#[test]
fn an_event_that_loses_its_supervisor_fails_its_run_and_leaves_no_file() {
    let server = Server::start();
    let _gate = server.gate("gate");
    let script = format!("echo $PPID > supervisor; {}; {WAIT}", writing("PARAM.region=east"));
    let run = server.start_job(job("report", "true", json!([before(&script)])));
    server.wait_for_output(server.child(run, 0), "waiting");
    kill(server.lines_of("supervisor")[0].parse().unwrap());
    server.ends_as(run, Failed);
    assert_contains(&reason(&server, run), "supervisor");
    wait_until("the file to go", || output_files(&server) == 0);
}

#[test]
fn runs_that_wait_for_another_job_hold_no_slot() {
    let server = Server::start_with(&["--slots", "2"]);
    let gate = server.gate("gate");
    server.add_job(json!({"name": "helper", "concurrency": 2, "tasks": [{"run": WAIT}]}));
    let events = json!([{"when": "before", "job": "helper"}, {"when": "after", "job": "helper"}]);
    let runs = ["a", "b"].map(|name| server.start_job(job(name, "true", events.clone())));
    runs.iter().for_each(|&run| server.wait_for_output(server.child(run, 0), "waiting"));
    assert_contains(&reason(&server, runs[0]), "Waiting for the event helper");
    gate.open();
    runs.iter().for_each(|&run| _ = server.ends_as(run, Succeeded));
    assert_eq!(server.runs("helper status:succeeded").len(), 4);
}

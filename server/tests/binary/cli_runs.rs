//! The commands about runs, and how any command finds its server.

use std::{io, process::Stdio};

use jobdeck_model::{
    list::RunRow,
    run::RunDetail,
    status::{
        Priority,
        Status::{Canceled, Failed, Killed, Running, Scheduled, Succeeded},
    },
};
use serde_json::{Value, json};

use crate::harness::{Port, Process, Server, assert_contains, wait_until};

#[test]
fn run_passes_its_options_on() {
    let server = Server::start();
    server.add_job(json!({"name": "job", "params": {"a": "", "b": ""}, "tasks": [{"run": "true"}]}));

    for at in ["2999-01-01T03:00+01:00", "2999-01-01 05:00"] {
        let mut command = server.command(&["run", "job", "--json", "--priority", "low", "--at", at]);
        command.args(["--param", "a=x=y", "--param", "b=two words"]).env("TZ", "MSK-3");
        let run: RunDetail = Process::spawn(&mut command).exits_with(0).json();
        assert_eq!((run.row.status, run.row.priority), (Scheduled, Priority::Low));
        assert_eq!(
            json!([run.row.planned_at, run.params]),
            json!(["2999-01-01T02:00:00.000Z", {"a": "x=y", "b": "two words"}])
        );
    }
    let table = Process::spawn(server.command(&["runs"]).env("TZ", "UTC0")).exits_with(0).stdout();
    assert_contains(&table, "2999-01-01 02:00");
}

#[test]
fn run_with_wait_exits_as_the_work_ended() {
    let server = Server::start();
    let tasks = json!([{"run": "exit $JOBDECK_PARAM_CODE"}]);
    server.add_job(json!({"name": "job", "warning_exit_codes": [3], "params": {"code": 0}, "tasks": tasks}));

    for (code, status, exit) in [(0, "succeeded", 0), (3, "warning", 0), (4, "failed", 1)] {
        let param = format!("code={code}");
        let run: Value = server.cli(&["run", "job", "--wait", "--json", "--param", &param]).exits_with(exit).json();
        assert_eq!((&run["status"], &run["exit_code"]), (&json!(status), &json!(code)));
    }
    assert_contains(&server.cli(&["run", "job", "--wait"]).exits_with(0).stdout(), "Run 4 of job succeeded after ");
}

#[test]
fn run_with_wait_outlasts_a_restart() {
    let server = Server::start();
    let gate = server.gate("go");
    server.add_script("job", "echo started >> starts; flock -s go true");
    let waiting = server.cli(&["run", "job", "--wait", "--json"]);
    wait_until("the start", || !server.lines_of("starts").is_empty());

    server.kill();
    wait_until("the command to notice", || waiting.stderr().contains("trying again"));
    gate.open();
    server.start_again();
    assert_eq!(waiting.exits_with(0).json::<RunDetail>().row.status, Succeeded);
    assert_eq!(server.runs("").len(), 1);
}

/// Only a debug build has the crash points.
#[cfg(debug_assertions)]
#[test]
fn run_asks_again_for_the_same_run_if_its_answer_is_lost() {
    for point in ["decided:start", "committed:start"] {
        let server = Server::prepare(&[]);
        server.launch(server.serve_command().env("JOBDECK_CRASH_AT", point));
        server.add_script("job", "true");

        let command = server.cli(&["run", "job", "--json"]);
        server.wait_for_exit();
        server.start_again();
        assert_eq!(command.exits_with(0).json::<RunDetail>().row.id, 1);
        assert_eq!(server.runs("").len(), 1);
    }
}

#[test]
fn runs_lists_the_newest_that_match() {
    let server = Server::start();
    assert_eq!(server.cli(&["runs"]).exits_with(0).stdout(), "No runs match.\n");
    for (name, script) in [("Prices north", "false"), ("prices south", "true"), ("stock", "false")] {
        server.start_script(name, script);
    }
    server.wait_until_idle();
    let ids = |args: &[&str]| {
        let rows: Vec<RunRow> = Process::spawn(server.command(&["runs", "--json"]).args(args)).exits_with(0).json();
        rows.iter().map(|row| row.id).collect::<Vec<_>>()
    };

    assert_eq!(ids(&["--limit", "2"]), [3, 2]);
    assert_eq!(ids(&["PRICES status:failed,held folder:main host:local priority:medium since:2h"]), [1]);
    assert_eq!(ids(&["--", "prices", "-status:failed"]), [2]);
    let table = server.cli(&["runs", "--limit", "1"]).exits_with(0).stdout();
    assert!(table.starts_with("RUN  STATUS  JOB ") && table.contains("\n3    failed  stock "), "{table}");
    assert_contains(&table, "1 of 3 runs");
}

#[test]
fn show_tells_a_runs_story_or_gives_the_apis_json() {
    let server = Server::start();
    server.ends_as(server.start_job(json!({"name": "job", "tasks": [{"name": "build", "run": "exit 3"}]})), Failed);

    let shown: Value = server.cli(&["show", "1", "--json"]).exits_with(0).json();
    assert_eq!(shown, server.get("/runs/1").json::<Value>());
    for key in "id uuid job status priority reason exit_code rows queued_at started_at finished_at".split(' ') {
        assert!(shown.get(key).is_some(), "{key}");
    }
    assert_eq!(
        (&shown["deliveries"][0]["host"], &shown["deliveries"][0]["status"]),
        (&json!("local"), &json!("failed"))
    );
    let story = server.cli(&["show", "1"]).exits_with(0).stdout();
    for part in ["Run 1 of job failed", "by admin", "Attempt 1 on local", "build  failed"] {
        assert_contains(&story, part);
    }
}

#[test]
fn watch_prints_each_change_that_matches_once_also_across_a_restart() {
    let server = Server::start();
    let gate = server.gate("go");
    server.ends_as(server.start_script("prices", "[ $JOBDECK_RUN = 1 ] || flock -s go true"), Succeeded);
    let (watch, plain) = (server.cli(&["watch", "prices", "--json"]), server.cli(&["watch"]));
    let changes = || {
        let text = watch.stdout();
        let rows = text.lines().flat_map(serde_json::from_str::<RunRow>);
        rows.map(|row| (row.id, row.status, row.task)).collect::<Vec<_>>()
    };
    wait_until("the snapshots", || !changes().is_empty() && plain.stdout().contains("Run 1 of prices succeeded"));

    let id = server.submit("prices");
    server.start_script("stock", "true");
    let at_work = (id, Running, Some("task-1".into()));
    wait_until("the running task", || changes().contains(&at_work));
    server.kill_and_restart();
    gate.open();
    wait_until("the ending", || changes().contains(&(id, Succeeded, None)));

    // The start may share a frame with the task's first report.
    let certain: Vec<_> = changes().into_iter().filter(|change| *change != (id, Running, None)).collect();
    assert_eq!(certain, [(1, Succeeded, None), at_work, (id, Succeeded, None)]);
}

#[test]
fn logs_prints_what_is_there_and_with_follow_waits_for_the_rest() {
    let server = Server::start();
    let gate = server.gate("go");
    server.wait_for_output(server.start_script("job", "echo first; flock -s go true; echo last"), "first");
    let (queued, canceled) = (server.submit("job"), server.submit("job"));
    let [of_queued, of_canceled] = [queued, canceled].map(|id| server.cli(&["logs", "--follow", &id.to_string()]));

    assert_eq!(server.cli(&["logs", "1"]).exits_with(0).stdout(), "first\n");
    server.act(canceled, "cancel");
    assert_eq!(of_canceled.exits_with(0).stdout(), "");
    gate.open();
    assert_eq!(of_queued.exits_with(0).stdout(), "first\nlast\n");
}

#[test]
fn kill_cancel_and_relaunch_take_several_runs_and_go_on_after_a_refusal() {
    let server = Server::start();
    let _gate = server.gate("never");
    server.add_script("job", "flock -s never true");
    (0..3).for_each(|_| _ = server.submit("job"));

    let cancel = server.cli(&["cancel", "1", "2", "99", "3", "--reason", "not today"]).exits_with(1);
    assert_contains(&cancel.stdout(), "Run 3 of job canceled: Canceled by admin: not today");
    assert_contains(&cancel.stderr(), "kill it instead.\njobdeck: There is no run 99.");
    assert_eq!([1, 2, 3].map(|id| server.run(id).row.status), [Running, Canceled, Canceled]);

    server.cli(&["kill", "1", "--host", "elsewhere"]).exits_with(1);
    server.cli(&["kill", "1", "--host", "local"]).exits_with(0);
    server.ends_as(1, Killed);
    let again: RunDetail = server.cli(&["relaunch", "1", "--json"]).exits_with(0).json();
    assert_eq!((again.row.id, again.relaunch_of), (4, Some(1)));
}

#[test]
fn a_refusal_exits_with_1_and_bad_usage_with_2() {
    let server = Server::start();
    server.add_job(json!({"name": "report", "params": {"region": ""}, "tasks": [{"run": "true"}]}));
    let cases: [(&[&str], i32, &str); 14] = [
        (&["run", "reprot"], 1, "Did you mean `report`?"),
        (&["clone", "missing", "new"], 1, "There is no job `missing`"),
        (&["show", "7"], 1, "There is no run 7"),
        (&["logs", "7", "--follow"], 1, "There is no run 7"),
        (&["run", "report", "--param", "regoin=x"], 2, "Did you mean `region`?"),
        (&["run", "report", "--param", "region"], 2, "NAME=VALUE"),
        (&["run", "report", "--priority", "urgent"], 2, "high, medium or low"),
        (&["run", "report", "--at", "tomorrow"], 2, "is not a time"),
        (&["run", ""], 2, "Enter a name"),
        (&["clone", "..", "new"], 2, "A name starts with"),
        (&["runs", "status:faild"], 2, "failed"),
        (&["watch", "status:faild"], 2, "failed"),
        (&["show", "report"], 2, "by its number"),
        (&["kill"], 2, "<RUN>"),
    ];
    for (args, status, cure) in cases {
        let command = server.cli(args).exits_with(status);
        assert_contains(&command.stderr(), cure);
        assert_eq!(command.stdout(), "");
    }
    assert!(server.runs("").is_empty());
}

#[test]
fn a_command_finds_its_server_by_url_and_token_or_says_what_is_missing() {
    let (server, client, unused) = (Server::start(), Server::prepare(&[]), Port::reserve());
    server.add_script("job", "true");
    let run = |url: &str, token: &str| {
        Process::spawn(client.command(&["run", "job", "--wait"]).env("JOBDECK_URL", url).env("JOBDECK_TOKEN", token))
    };

    run(&server.port.url(), &server.token()).exits_with(0);
    assert_contains(&run(&server.port.url(), "wrong").exits_with(1).stderr(), "does not accept the token");
    assert_contains(&run(&server.port.url(), "two\nlines").exits_with(2).stderr(), "no API token has");
    assert_contains(&run(&server.port.url(), "").exits_with(2).stderr(), "set JOBDECK_TOKEN");
    assert_contains(&run(&server.port.address(), "any").exits_with(2).stderr(), "is not a server's URL");
    assert_contains(&run(&unused.url(), "any").exits_with(1).stderr(), "cannot reach Jobdeck");
    assert_contains(&run("", "").exits_with(1).stderr(), "start `jobdeck serve` first");
}

#[test]
fn a_reader_that_has_had_enough_is_no_failure_and_hides_none() {
    let server = Server::start();
    server.ends_as(server.start_script("job", "seq 10; false"), Failed);
    let unread = |args: &[&str]| {
        let (_, writer) = io::pipe().unwrap();
        let output = server.command(args).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!(output.stderr, b"");
        output.status.code().unwrap()
    };

    assert_eq!([unread(&["logs", "1"]), unread(&["runs"])], [0, 0]);
    assert_eq!(unread(&["run", "job", "--wait"]), 1);
    assert_eq!(unread(&["relaunch", "1", "2"]), 0);
    assert_eq!(server.runs("").len(), 4);
}

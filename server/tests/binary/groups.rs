//! Groups and their members.

use jobdeck_model::{
    job::Job,
    list::RunRow,
    run::RunId,
    status::Status::{self, Canceled, Failed, Killed, Queued, Running, Skipped, Succeeded, Warning},
    time::{Period, Timestamp},
};
use serde_json::json;

use crate::harness::{Server, assert_contains, wait_until};

/// Each notes that it has run, waits at the gate `go`, and fails while the file `NAME.broken` exists.
fn with_jobs(options: &[&str]) -> Server {
    let server = Server::start_with(options);
    for name in ["a", "b", "c", "d"] {
        let run = format!("echo {name} $JOBDECK_PARAM_DAY | tee -a ran; flock -s go true; [ ! -e {name}.broken ]");
        server.add_job(json!({"name": name, "params": {"day": ""}, "tasks": [{"run": run}]}));
    }
    server
}

fn members(server: &Server, group: RunId) -> Vec<RunRow> {
    server.run(group).progress.unwrap().children.iter().map(|child| server.run(child.run).row).collect()
}

fn statuses(server: &Server, group: RunId) -> Vec<Status> {
    members(server, group).iter().map(|member| member.status).collect()
}

#[test]
fn members_go_stage_by_stage_and_name_the_one_they_wait_for() {
    let server = with_jobs(&[]);
    let gate = server.gate("go");
    let group = json!([{"job": "a", "parallel": true}, {"job": "b", "parallel": true}, "c", {"job": "d", "params": {"day": "own"}}]);
    let id = server.start_job(json!({"name": "night", "params": {"day": "mon"}, "group": group}));

    let rows = members(&server, id);
    assert_eq!(statuses(&server, id), [Running, Running, Queued, Queued]);
    assert_eq!((rows[2].group, rows[2].group_position.as_deref()), (Some(id), Some("3/4")));
    assert_eq!(rows[3].reason, Some(format!("Waiting for c (run {})", rows[2].id)));
    server.kill_and_restart();
    gate.open();
    server.ends_as(id, Succeeded);
    assert_eq!(server.lines_of("ran")[2..], ["c mon", "d own"]);
    assert!(server.cli(&["logs", &id.to_string()]).exits_with(0).stdout().ends_with("[jobdeck] d (run 5)\nd own\n"));
}

#[test]
fn an_error_stops_the_group_unless_it_goes_on_and_a_resume_starts_at_that_member() {
    let server = with_jobs(&[]);
    std::fs::write(server.file("b.broken"), "").unwrap();
    let goes_on = server.start_job(json!({"name": "lenient", "group": ["a", "b", "c"], "continue_on_error": true}));
    server.ends_as(goes_on, Failed);
    assert_eq!(statuses(&server, goes_on), [Succeeded, Failed, Succeeded]);

    let stops = server.start_job(json!({"name": "strict", "group": ["a", "b", "c"]}));
    assert_contains(&server.ends_as(stops, Failed).reason.unwrap(), "b (run 7) failed");
    assert_eq!(statuses(&server, stops), [Succeeded, Failed, Skipped]);
    std::fs::remove_file(server.file("b.broken")).unwrap();
    let resumed = server.act(stops, "resume").row.id;
    server.ends_as(resumed, Succeeded);
    let positions: Vec<_> = members(&server, resumed).into_iter().flat_map(|member| member.group_position).collect();
    assert_eq!(positions, ["2/3", "3/3"]);
}

#[test]
fn a_skipped_member_is_passed_over_and_a_canceled_one_stops_the_group() {
    let server = with_jobs(&[]);
    server.add_job(json!({"name": "night", "group": ["a", "b", "c"]}));
    for (action, ending, expected) in
        [("skip", Warning, [Succeeded, Skipped, Succeeded]), ("cancel", Canceled, [Succeeded, Canceled, Skipped])]
    {
        let (gate, id) = (server.gate("go"), server.submit("night"));
        server.act(members(&server, id)[1].id, action);
        gate.open();
        server.ends_as(id, ending);
        assert_eq!(statuses(&server, id), expected);
    }
}

#[test]
fn killing_a_group_ends_its_members_first() {
    let server = with_jobs(&[]);
    let _gate = server.gate("go");
    server.add_job(json!({"name": "inner", "group": ["a", "b"]}));
    let id = server.start_job(json!({"name": "outer", "group": ["inner", "c"]}));
    server.post(&format!("/runs/{id}/kill"), json!({"reason": "wrong day"})).has_status(200);
    assert_eq!(server.ends_as(id, Killed).reason.unwrap(), "Killed by admin: wrong day");
    assert_eq!(statuses(&server, id), [Killed, Canceled]);
    assert_eq!(server.runs("is:unfinished"), []);
}

#[test]
fn groups_that_only_wait_hold_no_slot() {
    let server = with_jobs(&["--slots", "2"]);
    let ids = [("x", ["a", "b"]), ("y", ["b", "c"]), ("z", ["x", "y"])]
        .map(|(name, group)| server.start_job(json!({"name": name, "group": group})));
    ids.into_iter().for_each(|id| drop(server.ends_as(id, Succeeded)));
    assert_eq!(server.lines_of("ran").len(), 8);
}

#[test]
fn a_cycle_or_a_missing_member_is_refused_and_a_renamed_one_is_followed() {
    let server = with_jobs(&[]);
    server.add_job(json!({"name": "inner", "group": ["a"]}));
    server.add_job(json!({"name": "outer", "group": ["inner"]}));
    let refusal = |path, job| server.put(path, job).problem(422).detail;
    assert_contains(&refusal("/jobs/inner", json!({"name": "inner", "group": ["outer"]})), "inner → outer → inner");
    let hooked = json!({"name": "a", "tasks": [{"run": "true"}], "events": [{"when": "after", "job": "outer"}]});
    assert_contains(&refusal("/jobs/a", hooked), "a → outer → inner → a");
    assert_contains(&refusal("/jobs/outer", json!({"name": "outer", "group": ["iner"]})), "Did you mean `inner`?");
    assert_contains(&refusal("/jobs/a", json!({"name": "a", "params": {"day": {}}})), "The job inner starts this one");
    assert_contains(&server.delete("/jobs/a").problem(409).detail, "used by inner");

    server.put("/jobs/inner", json!({"name": "middle", "group": ["a"]})).has_status(200);
    assert_eq!(server.get("/jobs/outer").json::<Job>().spec.group[0].job, "middle");
}

#[test]
fn a_resume_repeats_no_member_that_succeeded_however_deep_it_lies() {
    let server = with_jobs(&[]);
    server.add_job(json!({"name": "inner", "group": ["a", "b", "c"]}));
    server.add_job(json!({"name": "middle", "group": ["d", "inner"]}));
    ["b.broken", "c.broken"].into_iter().for_each(|name| std::fs::write(server.file(name), "").unwrap());
    let mut id = server.start_job(json!({"name": "outer", "group": ["middle", "a"]}));
    for repaired in ["b.broken", "c.broken"] {
        server.ends_as(id, Failed);
        std::fs::remove_file(server.file(repaired)).unwrap();
        server.kill_and_restart();
        id = server.act(id, "resume").row.id;
    }
    server.ends_as(id, Succeeded);
    assert_eq!(server.lines_of("ran").join(" "), "d a b b c c a");
}

#[test]
fn a_groups_log_goes_on_past_a_member_that_has_been_purged() {
    let server = with_jobs(&[]);
    let gate = server.gate("go");
    let id = server.start_job(json!({"name": "night", "group": ["a", "b"]}));
    server.act(3, "hold");
    gate.open();
    let first = server.ends_as(2, Succeeded);
    let before = first.finished_at.unwrap().plus(Period(1));
    wait_until("a later instant", || Timestamp::now() > before);
    server.act(3, "release");
    server.ends_as(id, Succeeded);
    server.post("/purge", json!({"before": before})).has_status(200);
    let log = server.cli(&["logs", "1"]).exits_with(0).stdout();
    assert!(log.ends_with("has been purged.\n[jobdeck] b (run 3)\nb\n"), "{log}");
}

//! Schedules in the running server: the next run, and what people do to it.

use jobdeck_model::{
    api::JobResult,
    job::Job,
    list::RunRow,
    status::Status::{Canceled, Failed, Scheduled, Skipped, Succeeded},
    time::{Period, Timestamp},
};
use serde_json::{Value, json};

use crate::harness::{Server, assert_contains};

/// Far enough from any test's present that it never comes.
fn yearly() -> Value {
    let month = jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).month() % 12 + 1;
    json!({"cron": format!("30 2 15 {month} *"), "zone": "UTC"})
}

fn next_run(server: &Server, job: &str) -> RunRow {
    server.runs(&format!("job:={job} status:scheduled")).remove(0)
}

fn years_between(earlier: &RunRow, later: &RunRow) -> i64 {
    later.planned_at.unwrap().since(earlier.planned_at.unwrap()).0 / Period::days(365).0
}

#[test]
fn a_time_fires_once_although_the_schedule_is_edited_just_before_and_the_server_killed_just_after() {
    let server = Server::start();
    let job = |zone| json!({"name": "tick", "schedule": {"cron": "* * * * *", "zone": zone}, "tasks": [{"run": "echo $JOBDECK_PLANNED_AT >> ticks"}]});
    server.add_job(job("UTC"));
    // The oldest, even if its minute has just begun.
    let first = server.runs("").pop().unwrap();
    let time = first.planned_at.unwrap();
    std::thread::sleep(time.minus(Period(100)).since(Timestamp::now()).duration());
    server.put("/jobs/tick", job("Europe/Berlin")).has_status(200);
    std::thread::sleep(time.plus(Period(100)).since(Timestamp::now()).duration());
    server.kill_and_restart();

    assert_eq!(server.ends_as(first.id, Succeeded).fired, Some(1));
    assert_eq!(server.runs("").iter().filter(|run| run.planned_at == Some(time)).count(), 1);
    assert_eq!(server.lines_of("ticks")[0].parse(), Ok(time));
    assert!(next_run(&server, "tick").planned_at > Some(time));
}

#[test]
fn a_next_run_that_is_skipped_or_moved_stands_for_its_time_and_another_is_planned() {
    let server = Server::start();
    server.add_job(json!({"name": "report", "schedule": yearly(), "tasks": [{"run": "echo $JOBDECK_PLANNED_AT"}]}));
    let first = next_run(&server, "report");
    assert_eq!(server.act(first.id, "skip").row.status, Skipped);
    let second = next_run(&server, "report");
    assert_eq!(years_between(&first, &second), 1);

    server.cli(&["change", &second.id.to_string(), "--at", "now"]).exits_with(0);
    assert_eq!(server.output_of(second.id).trim().parse().ok(), second.planned_at);
    let again = server.act(second.id, "relaunch").row.id;
    assert_eq!(server.output_of(again).trim().parse().ok(), second.planned_at);

    server.cli(&["disable", "report"]).exits_with(0);
    server.kill_and_restart();
    server.cli(&["enable", "report"]).exits_with(0);
    assert_eq!(years_between(&first, &next_run(&server, "report")), 2);
}

#[test]
fn the_next_run_follows_edits_and_goes_with_its_job() {
    let server = Server::start();
    let job = |region| json!({"name": "report", "schedule": yearly(), "params": {"region": region, "dry": "no"}, "tasks": [{"run": "true"}]});
    server.add_job(job("north"));
    let id = next_run(&server, "report").id;
    server.post(&format!("/runs/{id}/change"), json!({"params": {"dry": "yes"}})).has_status(200);
    server.put("/jobs/report", job("south")).has_status(200);
    let next = server.run(id);
    assert_eq!(
        (next.row.status, next.job_version, json!(next.params)),
        (Scheduled, 2, json!({"dry": "yes", "region": "south"}))
    );

    server.post("/jobs/report/stop", json!({})).has_status(200);
    assert_eq!(server.run(id).row.status, Scheduled);
    server.cli(&["clone", "report", "copy"]).exits_with(0);
    assert_eq!(server.runs("job:copy"), []);
    server.cli(&["remove", "job", "report"]).exits_with(0);
    assert_contains(&server.ends_as(id, Canceled).reason.unwrap(), "removed by admin");
}

#[test]
fn a_schedule_that_disabled_itself_stays_so_until_it_is_restarted() {
    let server = Server::start();
    let mut job = json!({"name": "report", "schedule": yearly(), "tasks": [{"run": "false"}]});
    job["schedule"]["disable_on_failure"] = true.into();
    server.add_job(job.clone());
    let first = next_run(&server, "report").id;
    assert_contains(
        &server.post(&format!("/runs/{first}/restart_recurring"), json!({})).problem(409).detail,
        "enabled already",
    );
    server.act(first, "front");
    server.ends_as(first, Failed);

    server.post("/apply", json!({"jobs": [job]})).has_status(200);
    assert_eq!(server.get("/jobs/report").json::<Job>().spec.schedule.unwrap().enabled, Some(false));
    assert_eq!(server.runs("status:scheduled"), []);
    server.cli(&["restart-recurring", &first.to_string()]).exits_with(0);
    assert_eq!(next_run(&server, "report").fired, Some(1));
}

#[test]
fn a_calendar_moves_the_next_run_and_cannot_be_removed_or_leave_no_day() {
    let server = Server::start();
    let calendar = |days: Value| server.post("/apply", json!({"calendars": [{"name": "closed", "days": days}]}));
    calendar(json!([])).has_status(200);
    let mut schedule = yearly();
    schedule["calendars"] = json!(["Closed"]);
    server.add_job(json!({"name": "report", "schedule": schedule, "tasks": [{"run": "true"}]}));
    let first = next_run(&server, "report");

    calendar(json!([first.planned_at.unwrap().to_string()[..10]])).has_status(200);
    assert_eq!(years_between(&first, &next_run(&server, "report")), 1);
    assert_contains(&calendar(json!(["mon-sun"])).problem(422).detail, "For the job report");
    assert_contains(&server.delete("/calendars/closed").problem(409).detail, "used by report");
}

#[test]
fn a_date_that_never_comes_is_refused_and_each_job_of_a_bulk_switch_has_its_result() {
    let server = Server::start();
    let never = json!({"name": "never", "schedule": {"cron": "15 4 31 11 *"}, "tasks": [{"run": "true"}]});
    assert_eq!(server.post("/jobs", never).problem(422).errors[0].field, "schedule.cron");

    server.add_job(json!({"name": "report", "schedule": yearly(), "tasks": [{"run": "true"}]}));
    server.add_script("plain", "true");
    let results: Vec<JobResult> = server.post("/schedules/disable", json!({"jobs": ["plain", "report"]})).json();
    assert_eq!(
        results.iter().map(|it| it.refusal.as_deref()).collect::<Vec<_>>(),
        [Some("plain has no schedule."), None]
    );
    assert_eq!(server.runs("status:scheduled"), []);
}

#[test]
fn disabling_also_withdraws_a_next_run_that_was_held_and_released() {
    let server = Server::start();
    server.add_job(json!({"name": "report", "schedule": yearly(), "tasks": [{"run": "true"}]}));
    let first = next_run(&server, "report");
    server.act(first.id, "hold");
    server.act(first.id, "release");
    server.cli(&["disable", "report"]).exits_with(0);
    assert_eq!(server.runs("is:unfinished"), []);
    server.cli(&["enable", "report"]).exits_with(0);
    assert_eq!(next_run(&server, "report").planned_at, first.planned_at);
}

//! Schedules through downtime, clock changes and overlaps, with the clock played.

use jobdeck_engine::Command;
use jobdeck_model::{
    actor::{Actor, Via},
    api::Submit,
    run::{LOCAL_HOST, Run},
    status::{
        Priority,
        Status::{self, Queued, Running, Scheduled, Skipped, Stopping, Succeeded},
    },
    time::Period,
    work::{Ending, Report},
};
use serde_json::{Value, json};

use crate::world::World;

fn with_schedule(now: &str, schedule: Value) -> World {
    let mut world = World::new(0);
    world.now = now.parse().unwrap();
    let mut job = json!({"name": "timed", "schedule": schedule, "tasks": [{"run": "true"}]});
    job["schedule"].as_object_mut().unwrap().entry("zone").or_insert("UTC".into());
    let command = Command::AddJob { actor: actor(), spec: serde_json::from_value(job).unwrap() };
    world.turn(vec![command]).answers.remove(0).unwrap();
    world
}

fn actor() -> Actor {
    Actor { user: "ops".into(), via: Via::Api }
}

impl World {
    fn at(&mut self, time: &str) -> &mut Self {
        self.now = time.parse().unwrap();
        self.turn(Vec::new());
        self
    }

    fn finish_all(&mut self) {
        while let Some(attempt) = self.at_work.pop() {
            let ending = Some(Ending { status: Succeeded, reason: None, exit_code: None, at: self.now, output: None });
            let report = Report { attempt, tasks: Vec::new(), ending };
            self.turn(vec![Command::Report { host: LOCAL_HOST.into(), report }]);
        }
    }

    /// Each run's planned time of day, its status, and the missed times that it stands for.
    fn history(&self) -> Vec<(String, Status, u32)> {
        let line = |run: &Run| (run.planned_time().to_string()[11..16].into(), run.status(), run.missed.unwrap_or(0));
        self.stored_runs().iter().map(line).collect()
    }
}

#[track_caller]
fn assert_history(world: &World, expected: &[(&str, Status, u32)]) {
    let history = world.history();
    assert_eq!(
        history.iter().map(|(time, status, missed)| (time.as_str(), *status, *missed)).collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn after_downtime_each_policy_runs_its_share_and_the_rest_is_one_skipped_run() {
    let (next, ran) = (("14:00", Scheduled, 0), |time| (time, Succeeded, 0));
    for (policy, expected) in [
        (json!({"missed": "skip"}), vec![("11:00", Skipped, 3), next]),
        (json!({}), vec![("11:00", Skipped, 2), ran("13:00"), next]),
        (json!({"latest_start": "10m"}), vec![("11:00", Skipped, 3), next]),
        (json!({"missed": "all"}), vec![ran("11:00"), ran("12:00"), ran("13:00"), next]),
        (json!({"missed": "all", "latest_start": "2h"}), vec![("11:00", Skipped, 1), ran("12:00"), ran("13:00"), next]),
    ] {
        let mut schedule = policy;
        schedule["every"] = "hour".into();
        let mut world = with_schedule("2027-05-03T10:10Z", schedule);
        world.forget();
        world.at("2027-05-03T13:20Z").finish_all();
        assert_history(&world, &expected);
    }
}

#[test]
fn enabling_a_schedule_makes_up_for_nothing() {
    let mut world = with_schedule("2027-05-03T10:10Z", json!({"every": "hour", "missed": "all", "enabled": false}));
    world.at("2027-05-03T13:20Z").turn(vec![Command::EnableSchedule {
        actor: actor(),
        name: "timed".into(),
        enabled: true,
    }]);
    assert_history(&world, &[("14:00", Scheduled, 0)]);
}

#[test]
fn each_overlap_policy_deals_with_a_run_that_outlasts_two_times() {
    for (overlap, expected) in [
        ("skip", [Running, Skipped, Skipped]),
        ("queue_one", [Running, Queued, Skipped]),
        ("queue_all", [Running, Queued, Queued]),
        ("replace", [Stopping, Skipped, Queued]),
    ] {
        let mut world = with_schedule("2027-05-03T10:10Z", json!({"every": "hour", "overlap": overlap}));
        world.at("2027-05-03T11:00Z").at("2027-05-03T12:00Z").at("2027-05-03T13:00Z");
        let runs = world.stored_runs();
        assert_eq!(runs[..3].iter().map(Run::status).collect::<Vec<_>>(), expected, "{overlap}");
        assert_eq!(runs.iter().map(|run| run.fired.unwrap()).collect::<Vec<_>>(), [1, 2, 3, 3]);
    }
}

#[test]
fn the_days_on_which_the_clocks_change_have_their_runs_once() {
    for (cron, start, hours, first, count) in [
        ("30 2 * * *", "2027-03-27T22:59Z", 23, "01:00", 1),
        ("30 2 * * *", "2027-10-30T21:59Z", 25, "00:30", 1),
        ("*/15 * * * *", "2027-10-30T21:59Z", 25, "22:00", 100),
    ] {
        let mut world = with_schedule(start, json!({"cron": cron, "zone": "Europe/Berlin"}));
        world.now = world.now.plus(Period::seconds(60));
        for _ in 0..hours * 4 {
            world.turn(Vec::new());
            world.finish_all();
            world.now = world.now.plus(Period::seconds(900));
        }
        let history = world.history();
        assert_eq!((history[0].0.as_str(), history.iter().filter(|run| run.1 == Succeeded).count()), (first, count));
    }
}

#[test]
fn firing_resumes_after_the_clock_has_been_in_2090_and_the_catch_up_is_capped() {
    let mut world = with_schedule("2027-05-03T10:10:30Z", json!({"cron": "* * * * *", "missed": "all"}));
    world.at("2090-01-01T00:00:30Z").finish_all();
    let runs = world.stored_runs();
    assert_eq!(runs.iter().filter(|run| run.status() == Succeeded).count(), 100);
    assert!(runs[0].deliveries[0].reason.as_ref().unwrap().starts_with("Missed more than 20,160 times"));

    world.forget();
    world.at("2027-05-03T10:15:30Z").at("2027-05-03T10:16Z");
    assert_eq!(world.history()[101..], [("10:16".into(), Running, 0), ("10:17".into(), Scheduled, 0)]);
}

#[test]
fn a_small_step_back_fires_no_time_twice() {
    let mut world = with_schedule("2027-05-03T10:59Z", json!({"cron": "*/5 * * * *"}));
    world.at("2027-05-03T11:00Z").finish_all();
    world.at("2027-05-03T10:50Z").at("2027-05-03T10:55Z").at("2027-05-03T11:00Z").at("2027-05-03T11:05Z");
    assert_history(&world, &[("11:00", Succeeded, 0), ("11:05", Running, 0), ("11:10", Scheduled, 0)]);
}

#[test]
fn urgent_work_that_becomes_due_behind_a_crowd_starts_in_the_first_batch() {
    let mut world = World::new(0);
    let (crowd_at, urgent_at) = (world.now.plus(Period(1000)), world.now.plus(Period(1001)));
    let submit = |name: &str, priority, at| {
        let submit = Submit { priority: Some(priority), at: Some(at), ..Submit::default() };
        Command::Submit { actor: actor(), name: name.into(), submit, key: None, file: None }
    };
    world.turn((0..300).map(|_| submit("prices", Priority::Medium, crowd_at)).collect());
    world.turn(vec![submit("report", Priority::High, urgent_at)]);
    world.now = urgent_at;
    world.turn(Vec::new());
    let runs = world.stored_runs();
    assert_eq!((runs[299].status(), runs[300].status()), (Scheduled, Running));
}

use jobdeck_model::{
    pack::{Mark, PackName, Stream},
    time::Timestamp,
    work::{Ending, Report},
};
use serde_json::{Value, json};
use uuid::Uuid;

use super::*;
use crate::journal::{Fate, Memory, Page};

const STREAM: Stream = Stream { job: Uuid::nil(), source: 0 };
const NOW: Timestamp = Timestamp(1000);

fn attempt(run: u64) -> AttemptId {
    AttemptId { run, uuid: Uuid::nil(), delivery: 0, number: 1 }
}

fn pack(number: u64) -> PackName {
    PackName { stream: STREAM, share: 0, mark: Mark { epoch: 1, number, at: NOW }, is_snapshot: false }
}

fn errand(run: u64, spec: Value) -> Value {
    let shipping = json!({"stream": STREAM, "source": "local", "part": {"Apply": {"share": 0}}});
    let shipping = spec.get("replicate").map(|_| shipping);
    let actor = json!({"user": "admin", "via": "api"});
    let job = json!({"id": 1, "uuid": Uuid::nil(), "version": 1, "saved_by": actor, "saved_at": NOW, "spec": spec});
    let assignment = json!({
        "attempt": attempt(run), "host": "till", "boot": "", "job": job, "params": {}, "options": {}, "connections": {},
        "user": "admin", "planned_at": NOW, "planned_date": "", "shipping": shipping,
    });
    json!({
        "attempt": attempt(run), "since": 1, "assignment": assignment, "may_finish": false, "is_carried": true,
        "packs": [], "log_length": 0,
    })
}

fn script(run: u64) -> Value {
    errand(run, json!({"name": "script", "tasks": [{"run": "true"}]}))
}

fn apply(run: u64, job: &str, continuous: bool) -> Value {
    let replicate = json!({"from": "a", "to": "b", "continuous": continuous});
    errand(run, json!({"name": job, "replicate": replicate, "tasks": [{"table": "items", "filter": "1 = 1"}]}))
}

fn with(mut errand: Value, pointer: &str, key: &str, value: Value) -> Value {
    errand.pointer_mut(pointer).unwrap()[key] = value;
    errand
}

/// What becomes of each errand, after the first has met `fate`. The host has pack 1, and no other.
fn decide(errands: &[Value], fate: Option<Fate>, refuses_scripts: bool) -> Vec<String> {
    let orders = json!({
        "version": 1, "number": 1, "receipt": 0, "route": "online", "pull_every": "1m", "errands": errands,
        "receipted": [], "questions": [],
    });
    let (held, mut memory) =
        (Held::new(serde_json::from_str(&orders.to_string()).unwrap(), Way::Link), Memory::default());
    let (first, wish) = held.errands().next().unwrap();
    memory.pages.extend(fate.map(|fate| (first.attempt, Page { subject: wish.subject(), fate })));
    let lacks = |name| name != pack(1);
    let conditions =
        Conditions { now: NOW, refuses_scripts, is_fresh: false, hindrance: None, fault: None, lacks: &lacks };
    let mut steps = steps(&held, &memory, &conditions);
    let words = |step| match step {
        Step::Wait(Notice::Waiting(why)) => why,
        Step::Wait(Notice::Parked(why)) => format!("Parked: {why}"),
        Step::Fail(report) => report.ending.unwrap().reason.unwrap(),
        step => format!("{step:?}"),
    };
    held.errands().filter_map(|(errand, _)| steps.remove(&errand.attempt)).map(words).collect()
}

fn behind(run: u64) -> String {
    format!("Waiting on the host behind run {run}.")
}

#[test]
fn carried_errands_take_turns_and_continuous_ones_stand_aside() {
    let errands = [apply(1, "a", true), script(2), apply(3, "b", true), script(4), apply(5, "a", false)];
    assert_eq!(decide(&errands, None, false), ["Start", "Start", "Start", &behind(2), &behind(1)]);
    let started = Fate::Started { boot: String::new() };
    assert_eq!(decide(&[script(1), script(2)], Some(started), false), [behind(1)]);
    assert_eq!(decide(&[script(1), script(2)], Some(Fate::Lost { since: None }), false), ["Start"]);
}

#[test]
fn what_is_recalled_or_expired_is_returned_and_keeps_nothing_waiting() {
    let recalled = with(script(1), "", "assignment", Value::Null);
    let expired = with(script(2), "/assignment", "expires_at", json!(NOW));
    assert_eq!(decide(&[recalled, expired, script(3)], None, false), ["Return", "Return", "Start"]);
}

#[test]
fn what_came_by_link_before_a_restart_waits_for_the_link() {
    let steps = decide(&[with(script(1), "", "is_carried", json!(false))], None, false);
    assert!(steps[0].starts_with("Waiting for the link"), "{steps:?}");
}

#[test]
fn a_failed_apply_returns_the_later_errands_of_its_job() {
    let status = jobdeck_model::status::Status::Failed;
    let ending = Some(Ending { status, reason: None, exit_code: None, at: NOW, output: None });
    let failed = || Some(Fate::Ended(Report { attempt: attempt(1), tasks: Vec::new(), ending: ending.clone() }));
    let errands = [apply(1, "a", false), apply(2, "a", false), apply(3, "b", false)];
    assert_eq!(decide(&errands, failed(), false), ["Return", "Start"]);
    assert_eq!(decide(&[script(1), script(2)], failed(), false), ["Start"]);
}

#[test]
fn an_errand_names_the_packs_that_it_lacks() {
    let packs = json!([{"name": pack(1), "bytes": 1}, {"name": pack(2), "bytes": 1}]);
    let steps = decide(&[with(apply(1, "a", false), "", "packs", packs), script(2)], None, false);
    assert_eq!(steps, [format!("Waiting for packs to reach the host: {}.", pack(2)), behind(1)]);
}

#[test]
fn an_unknown_setting_at_any_depth_parks_the_errand_and_no_value_is_quoted() {
    for place in ["", "/job/spec", "/job/spec/replicate", "/job/spec/tasks/0", "/options", "/shipping/part/Apply"] {
        let errand = with(apply(1, "a", false), &format!("/assignment{place}"), "sandbox", json!("h1dden"));
        let [step] = &decide(&[errand], None, false)[..] else { panic!("there is one") };
        assert!(step.starts_with("Parked") && step.ends_with("the setting `sandbox`, so upgrade it."), "{step}");
    }
    let steps = decide(&[with(script(1), "/assignment", "connections", json!("h1dden"))], None, false);
    assert!(steps[0].ends_with("what it is asked, so upgrade it."), "{steps:?}");
}

#[test]
fn a_host_that_refuses_scripts_takes_only_tables() {
    let tables = || apply(1, "a", false);
    assert_eq!(decide(&[tables()], None, true), ["Start"]);
    let spec = |key, value| with(tables(), "/assignment/job/spec", key, value);
    let read_here = |errand| with(errand, "/assignment", "shipping", Value::Null);
    let refused = [
        (spec("tasks", json!([{"table": "a"}, {"run": "true"}])), "task `task-2` is a command"),
        (spec("tasks", json!([{"sql": "SELECT 1", "connection": "b"}])), "is a statement"),
        (spec("env", json!({"LD_PRELOAD": "/a.so"})), "the job sets `env`"),
        (read_here(tables()), "has a `filter`"),
        (read_here(spec("tasks", json!([{"query": "SELECT 1", "to": "a"}]))), "has a `query`"),
    ];
    for (errand, why) in refused {
        let steps = decide(&[errand], None, true);
        assert!(steps[0].contains(why), "{steps:?}");
    }
}

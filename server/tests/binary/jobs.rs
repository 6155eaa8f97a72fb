//! Editing, stopping, removing and cloning jobs.

use jobdeck_model::{
    api::{Page, Stopped},
    job::{Job, JobSpec},
    list::JobRow,
    status::Status::{Canceled, Killed, Running, Succeeded},
};
use serde_json::json;

use crate::harness::{Server, assert_contains};

#[test]
fn a_queued_run_keeps_its_version_and_a_relaunch_takes_the_new_one() {
    let server = Server::start();
    let gate = server.gate("go");
    let spec = |word: &str| {
        let script = format!("flock -s go true; echo {word} $JOBDECK_PARAM_DAY");
        json!({"name": "job", "params": {"day": "monday"}, "tasks": [{"run": script}]})
    };
    server.start_job(spec("old"));
    let queued = server.submit_with("job", json!({"params": {"day": "friday"}}));

    assert_eq!(server.put("/jobs/job", spec("new")).json::<Job>().version, 2);
    server.kill_and_restart();
    gate.open();
    assert_eq!((server.output_of(queued), server.run(queued).job_version), ("old friday\n".into(), 1));

    let again = server.act(queued, "relaunch");
    assert_eq!((again.job_version, again.relaunch_of), (2, Some(queued)));
    assert_eq!(server.output_of(again.row.id), "new friday\n");
}

#[test]
fn an_edit_of_an_outdated_version_is_refused() {
    let server = Server::start();
    server.add_job(json!({"name": "job"}));
    let edit = |description| server.put("/jobs/job?version=1", json!({"name": "job", "description": description}));

    edit("first").has_status(200);
    assert_contains(&edit("second").problem(409).detail, "saved version 2");
    assert_eq!(server.get("/jobs/job").json::<Job>().spec.description, "first");
}

#[test]
fn stopping_a_job_kills_and_cancels_its_runs_and_no_others() {
    let server = Server::start();
    let _gate = server.gate("never");
    let [running, other] = ["job", "other"].map(|name| server.start_script(name, "flock -s never true"));
    let waiting = [server.submit("job"), server.submit_with("job", json!({"at": "2999-01-01T00:00Z"}))];

    assert_eq!(server.post("/jobs/job/stop", json!({})).json::<Stopped>(), Stopped { killed: 1, canceled: 2 });
    server.ends_as(running, Killed);
    assert_eq!(waiting.map(|id| server.run(id).row.status), [Canceled; 2]);
    assert_eq!(server.run(other).row.status, Running);
}

#[test]
fn a_job_is_removed_once_it_is_idle_and_its_history_stays() {
    let server = Server::start();
    let gate = server.gate("go");
    let id = server.start_script("job", "flock -s go true; echo done");
    assert_contains(&server.delete("/jobs/job").problem(409).detail, "Stop the job first");

    gate.open();
    server.ends_as(id, Succeeded);
    server.delete("/jobs/job").has_status(204);
    server.kill_and_restart();
    server.get("/jobs/job").problem(404);
    assert_eq!((server.runs("job").len(), server.log(id)), (1, "done\n".into()));

    // A new job of the same name is another job.
    server.add_script("job", "true");
    assert_contains(&server.post(&format!("/runs/{id}/relaunch"), json!({})).problem(409).detail, "has been removed");
}

#[test]
fn a_clone_takes_the_chosen_parts_and_no_history() {
    let server = Server::start();
    let spec =
        json!({"name": "job", "priority": "high", "timeout": "1h", "env": {"A": "b"}, "tasks": [{"run": "true"}]});
    let original = server.add_job(spec).spec;
    server.ends_as(server.submit("job"), Succeeded);
    let clone = |choices| server.post("/jobs/job/clone", choices).has_status(201).json::<Job>().spec;
    let named = |name: &str| JobSpec { name: name.into(), ..original.clone() };

    assert_eq!(clone(json!({"name": "whole"})), named("whole"));
    assert_eq!(clone(json!({"name": "empty", "tasks": false})), JobSpec { tasks: Vec::new(), ..named("empty") });
    let plain = JobSpec { priority: Default::default(), timeout: None, ..named("plain") };
    assert_eq!(clone(json!({"name": "plain", "settings": false})), plain);

    let jobs = server.get("/jobs").json::<Page<JobRow>>().items;
    let last_results: Vec<_> = jobs.iter().map(|job| (job.name.as_str(), job.last_status)).collect();
    assert_eq!(last_results, [("empty", None), ("job", Some(Succeeded)), ("plain", None), ("whole", None)]);
    assert_eq!(server.runs("").len(), 1);
    assert_contains(&server.post("/jobs/empty/runs", json!({})).problem(409).detail, "has no tasks");
}

#[test]
fn a_name_must_be_legal_and_free_in_any_letter_case() {
    let server = Server::start();
    server.add_job(json!({"name": "Übertrag"}));
    server.add_job(json!({"name": "other"}));

    for (name, status, fault) in [("üBERTRAG", 409, "already exists"), ("a/b?", 422, "“/”, “?”")] {
        let body = || json!({"name": name});
        for reply in
            [server.post("/jobs", body()), server.put("/jobs/other", body()), server.post("/jobs/other/clone", body())]
        {
            let problem = reply.problem(status);
            assert_eq!(problem.errors[0].field, "name");
            assert_contains(&problem.detail, fault);
        }
    }
}

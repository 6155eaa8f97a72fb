//! Jobs and runs, through the API.

use jobdeck_model::{
    api::Page,
    job::Job,
    list::RunRow,
    run::{RunDetail, RunId, TaskResult},
    status::Status,
};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Ask, Reply, Server, wait_for, wait_until};

impl Server {
    pub fn add_job(&self, spec: Value) -> Job {
        self.post("/jobs", spec).has_status(201).json()
    }

    /// Adds a job of one task.
    pub fn add_script(&self, name: &str, script: &str) {
        self.add_job(json!({"name": name, "tasks": [{"run": script}]}));
    }

    pub fn submit(&self, job: &str) -> RunId {
        self.submit_with(job, json!({}))
    }

    pub fn submit_with(&self, job: &str, body: Value) -> RunId {
        self.post(&format!("/jobs/{job}/runs"), body).has_status(201).json::<RunDetail>().row.id
    }

    pub fn try_submit(&self, job: &str, key: &str, body: &Value) -> reqwest::Result<Reply> {
        self.api(Method::POST, &format!("/jobs/{job}/runs")).header("Idempotency-Key", key).json(body).try_ask()
    }

    /// Adds a job, and submits a run of it.
    pub fn start_job(&self, spec: Value) -> RunId {
        self.submit(&self.add_job(spec).spec.name)
    }

    pub fn start_script(&self, name: &str, script: &str) -> RunId {
        self.add_script(name, script);
        self.submit(name)
    }

    /// Kills, cancels or relaunches.
    pub fn act(&self, id: RunId, action: &str) -> RunDetail {
        self.post(&format!("/runs/{id}/{action}"), json!({})).json()
    }

    pub fn run(&self, id: RunId) -> RunDetail {
        self.get(&format!("/runs/{id}")).json()
    }

    /// Newest first.
    pub fn runs(&self, filter: &str) -> Vec<RunRow> {
        let query = [("q", filter), ("limit", "10000")];
        self.api(Method::GET, "/runs").query(&query).ask().json::<Page<RunRow>>().items
    }

    pub fn tasks(&self, id: RunId) -> Vec<TaskResult> {
        self.run(id).deliveries.remove(0).attempts.pop().expect("the run has started").tasks
    }

    pub fn task_statuses(&self, id: RunId) -> Vec<Status> {
        self.tasks(id).iter().map(|task| task.status).collect()
    }

    /// Waits for the end, which must come with this status.
    #[track_caller]
    pub fn ends_as(&self, id: RunId, status: Status) -> RunRow {
        let run = wait_for("a run to end", || Some(self.run(id).row).filter(|run| run.status.has_ended()));
        assert_eq!(run.status, status, "{:?}\n{}", run.reason, self.log(id));
        run
    }

    /// Waits until the run has made its member or event at that position in time.
    pub fn child(&self, id: RunId, position: usize) -> RunId {
        wait_for("a member or event", || Some(self.run(id).progress?.children.get(position)?.run))
    }

    pub fn wait_until_idle(&self) {
        wait_until("all runs to end", || self.get("/runs?q=is:unfinished&limit=1").json::<Page<RunRow>>().total == 0);
    }

    pub fn log(&self, id: RunId) -> String {
        self.get(&format!("/runs/{id}/log")).has_status(200).text()
    }

    /// The log of a run that must succeed.
    #[track_caller]
    pub fn output_of(&self, id: RunId) -> String {
        self.ends_as(id, Status::Succeeded);
        self.log(id)
    }

    #[track_caller]
    pub fn wait_for_output(&self, id: RunId, text: &str) {
        wait_until(&format!("{text:?} in a log"), || self.log(id).contains(text));
    }
}

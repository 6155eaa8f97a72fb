//! Which of a job's tasks a run does, and in which steps.

use std::borrow::Cow;

use crate::{
    job::{JobSpec, JobType, Task},
    name::folded,
    replication::{ALL_TABLES, OnHosts, RunOptions},
    run::{LOCAL_HOST, Leg},
};

/// The one task of a run that removes a capture from its source.
pub const TEARDOWN: &str = "teardown";

impl Task {
    pub fn is_all_tables(&self) -> bool {
        self.table.as_deref() == Some(ALL_TABLES)
    }
}

impl JobSpec {
    /// Whether such a run streams changes until it is stopped.
    pub fn streams(&self, options: &RunOptions) -> bool {
        self.replicate.as_ref().is_some_and(|settings| settings.continuous) && !options.verify && !options.teardown
    }

    /// The folded name of the connection whose changes it captures.
    pub fn captured(&self) -> Option<String> {
        self.replicate.as_ref().filter(|_| self.r#type() == JobType::Cdc).map(|settings| folded(&settings.from))
    }

    /// Each task under its name. Unless a task places them, the tables that Sync All discovers come first.
    pub fn named_tasks(&self) -> Vec<Task> {
        let is_implied = self.r#type() == JobType::SyncAll && !self.tasks.iter().any(Task::is_all_tables);
        let all =
            is_implied.then(|| Task { name: ALL_TABLES.into(), table: Some(ALL_TABLES.into()), ..Task::default() });
        let own = self.tasks.iter().enumerate().map(|(at, task)| Task { name: self.task_name(at), ..task.clone() });
        all.into_iter().chain(own).collect()
    }

    /// The job with only the tasks of one leg. A statement runs where its connection is, and a command on the hosts.
    pub fn part(&self, leg: Leg, options: &RunOptions) -> Cow<'_, Self> {
        let Some(ends) = self.replicate.as_ref().filter(|_| leg != Leg::Whole) else { return Cow::Borrowed(self) };
        let on_hosts = if ends.on_hosts == OnHosts::From { Leg::Read } else { Leg::Apply };
        let leg_of = |task: &Task| match task.connection.as_deref().filter(|_| task.sql.is_some()).map(folded) {
            Some(name) if name == folded(&ends.to) => Leg::Apply,
            Some(name) if name == folded(&ends.from) => Leg::Read,
            _ => on_hosts,
        };
        let mut tasks = self.named_tasks();
        tasks.retain(|task| task.is_replication() || leg_of(task) == leg && !options.snapshot);
        Cow::Owned(Self { tasks, ..self.clone() })
    }

    /// It has other hosts than the server's machine.
    pub fn is_on_hosts(&self) -> bool {
        self.hosts.iter().any(|host| folded(host) != LOCAL_HOST)
    }

    /// Its rows travel in packs.
    pub fn ships(&self) -> bool {
        self.is_on_hosts() && self.replicate.as_ref().is_some_and(|ends| ends.on_hosts != OnHosts::Both)
    }

    /// Its packs travel from the hosts to the server's machine.
    pub fn collects(&self) -> bool {
        self.is_on_hosts() && self.replicate.as_ref().is_some_and(|ends| ends.on_hosts == OnHosts::From)
    }

    /// A step is one process: a command, a statement, or tables and queries that follow each other.
    pub fn steps(&self, options: &RunOptions) -> Vec<Vec<Task>> {
        let tasks = self.named_tasks();
        if options.teardown {
            return vec![vec![Task { name: TEARDOWN.into(), table: Some(ALL_TABLES.into()), ..Task::default() }]];
        }
        let asks_for_discovered = options.tasks.iter().any(|name| tasks.iter().all(|task| task.name != *name));
        let is_wanted = |task: &Task| {
            // A capture's tables move together, whichever of them is reloaded.
            let is_bound = self.r#type() == JobType::Cdc && task.is_replication() && !options.verify;
            let is_chosen = is_bound || options.tasks.is_empty() || options.tasks.contains(&task.name);
            (is_chosen || task.is_all_tables() && asks_for_discovered) && (task.is_replication() || !options.verify)
        };
        let wanted: Vec<_> = tasks.iter().filter(|task| is_wanted(task)).cloned().collect();
        wanted.chunk_by(|a, b| a.is_replication() && b.is_replication()).map(<[_]>::to_vec).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(tasks: &str, options: &str) -> String {
        let job = format!(
            r#"{{"name": "a", "replicate": {{"mode": "sync-all", "from": "a", "to": "b"}}, "tasks": {tasks}}}"#
        );
        let steps = serde_json::from_str::<JobSpec>(&job).unwrap().steps(&serde_json::from_str(options).unwrap());
        let names = |step: Vec<Task>| step.into_iter().map(|task| task.name).collect::<Vec<_>>().join("+");
        steps.into_iter().map(names).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn neighbouring_tables_share_a_step_and_options_choose_among_tasks() {
        let tasks = r#"[{"table": "a"}, {"run": "true"}, {"sql": "x"}, {"table": "b"}, {"query": "q", "to": "c"}]"#;
        assert_eq!(steps(tasks, "{}"), "*+a task-2 task-3 b+c");
        assert_eq!(steps(tasks, r#"{"verify": true}"#), "*+a+b+c");
        assert_eq!(steps(tasks, r#"{"tasks": ["c", "task-2"]}"#), "task-2 c");
        assert_eq!(steps(tasks, r#"{"tasks": ["discovered"]}"#), "*");
        assert_eq!(steps(r#"[{"run": "true"}, {"table": "*"}]"#, "{}"), "task-1 *");
    }
}

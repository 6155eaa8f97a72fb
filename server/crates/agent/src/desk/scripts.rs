//! What a host that refuses scripts does not run: any text by which the server could start a program there.

use jobdeck_model::{
    job::Task,
    run::TaskResult,
    status::Status,
    time::Timestamp,
    work::{Assignment, Ending, Part, Report, Shipping},
};

/// The failure of an assignment that holds such a text. None of its tasks is run.
pub fn refusal(assignment: &Assignment) -> Option<Report> {
    let Assignment { attempt, host, job, options, shipping, .. } = assignment;
    let reads = !matches!(shipping, Some(Shipping { part: Part::Apply { .. }, .. }));
    let tasks: Vec<Task> = job.spec.steps(options).into_iter().flatten().collect();
    let found = tasks.iter().find_map(|task| Some((task, format!("task `{}` {}", task.name, script(task, reads)?))));
    // A variable such as LD_PRELOAD makes a program of any file.
    let variables = || Some((tasks.first().filter(|_| !job.spec.env.is_empty())?, "the job sets `env`".into()));
    let (culprit, what) = found.or_else(variables)?;

    let reason = format!(
        "The host {host} refuses scripts, and {what}. Change the job, or start its agent with --refuse-scripts=false."
    );
    let at = Timestamp::now();
    let result = |task: &Task| {
        let mut result = TaskResult::queued(task.name.clone());
        if task.name == culprit.name {
            (result.status, result.needs_person) = (Status::Running, true);
        }
        result.cut_short(Status::Failed, Some(&reason), at);
        result
    };
    let tasks = tasks.iter().map(result).collect();
    let ending = Ending { status: Status::Failed, reason: Some(reason), exit_code: None, at, output: None };
    Some(Report { attempt: *attempt, tasks, ending: Some(ending) })
}

/// SQL counts, since a database can be made to start programs, as by PostgreSQL's `COPY … TO PROGRAM`.
fn script(task: &Task, reads: bool) -> Option<&'static str> {
    match task {
        Task { sql: Some(_), .. } => Some("is a statement"),
        _ if !task.is_replication() => Some("is a command"),
        Task { query: Some(_), .. } if reads => Some("has a `query`, which is SQL"),
        Task { filter: Some(_), .. } if reads => Some("has a `filter`, which is SQL"),
        _ => None,
    }
}

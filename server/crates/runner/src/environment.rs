//! The variables that supervisors and tasks get.

use std::{collections::BTreeMap, env, ffi::OsString};

use jobdeck_model::{job::param_variable, work::Assignment};
use uuid::Uuid;

pub type Environment = BTreeMap<OsString, OsString>;

pub const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const INHERITED: [&str; 9] =
    ["PATH", "HOME", "USER", "LOGNAME", "LANG", "TZ", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR"];
const RUN_UUID: &str = "JOBDECK_RUN_UUID";

/// The part of this process's environment that may be passed on. The rest may hold the server's secrets.
pub fn inherited() -> Environment {
    let allowed = |name: &str| INHERITED.contains(&name) || name.starts_with("LC_");
    let mut variables: Environment = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(allowed)).collect();
    variables.entry("PATH".into()).or_insert_with(|| DEFAULT_PATH.into());
    variables
}

pub fn of_task(assignment: &Assignment, task: &str) -> Environment {
    let Assignment { attempt, job, .. } = assignment;
    let params = assignment.params.iter().map(|(name, value)| (param_variable(name).into(), value.into()));
    let facts = [
        ("JOBDECK_JOB", job.spec.name.clone()),
        ("JOBDECK_FOLDER", job.spec.folder.clone()),
        ("JOBDECK_RUN", attempt.run.to_string()),
        (RUN_UUID, attempt.uuid.to_string()),
        ("JOBDECK_ATTEMPT", attempt.number.to_string()),
        ("JOBDECK_HOST", assignment.host.clone()),
        ("JOBDECK_TASK", task.into()),
        ("JOBDECK_USER", assignment.user.clone()),
    ];
    let mut variables = inherited();
    variables.extend(job.spec.env.iter().map(|(name, value)| (name.into(), value.into())));
    variables.extend(params);
    variables.extend(facts.map(|(name, value)| (name.into(), value.into())));
    variables
}

/// The entry by which a process can be recognised as the run's.
pub fn mark(run: Uuid) -> String {
    format!("{RUN_UUID}={run}")
}

//! The variables that supervisors and tasks get.

use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
};

use jobdeck_model::{job::param_variable, work::Assignment};
use uuid::Uuid;

use crate::folder::Folder;

pub type Environment = BTreeMap<OsString, OsString>;

pub const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const INHERITED: [&str; 9] =
    ["PATH", "HOME", "USER", "LOGNAME", "LANG", "TZ", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR"];
/// A reason can quote a row, and a variable of over 128 KiB would keep the event from starting.
const MAX_REASON_CHARS: usize = 16 * 1024;
const RUN_UUID: &str = "JOBDECK_RUN_UUID";

/// The part of this process's environment that may be passed on. The rest may hold the server's secrets.
pub fn inherited() -> Environment {
    let allowed = |name: &str| INHERITED.contains(&name) || name.starts_with("LC_");
    let mut variables: Environment = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(allowed)).collect();
    variables.entry("PATH".into()).or_insert_with(|| DEFAULT_PATH.into());
    variables
}

pub fn of_task(assignment: &Assignment, task: &str, folder: &Folder) -> Environment {
    let Assignment { attempt, job, locale, .. } = assignment;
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
        ("JOBDECK_PLANNED_AT", assignment.planned_at.to_string()),
        ("JOBDECK_PLANNED_DATE", assignment.planned_date.clone()),
    ];
    let of_parent = assignment.parent.iter().flat_map(|parent| {
        [("JOBDECK_PARENT_RUN", parent.run.to_string()), ("JOBDECK_PARENT_JOB", parent.job.clone())]
    });
    let of_result = assignment.parent_result().into_iter().flat_map(|result| {
        let reason = result.reason.as_deref().unwrap_or_default().chars().take(MAX_REASON_CHARS).collect();
        [("JOBDECK_PARENT_STATUS", result.status.to_string()), ("JOBDECK_PARENT_REASON", reason)]
    });
    let facts = facts.into_iter().chain(of_parent).chain(of_result);

    let mut variables = inherited();
    // Each of these would win over LANG.
    variables.retain(|name, _| locale.is_none() || !name.as_encoded_bytes().starts_with(b"LC_"));
    variables.extend(job.spec.env.iter().map(|(name, value)| (name.into(), value.into())));
    if let Some(locale) = locale {
        variables.remove(OsStr::new("LC_ALL"));
        variables.insert("LANG".into(), locale.into());
    }
    variables.extend(params);
    variables.extend(
        assignment
            .labels
            .iter()
            .map(|(name, value)| (format!("JOBDECK_LABEL_{}", name.to_uppercase()).into(), value.into())),
    );
    variables.extend(facts.map(|(name, value)| (name.into(), value.into())));
    variables.extend(assignment.is_event_before().then(|| ("JOBDECK_OUTPUT".into(), folder.output(*attempt).into())));
    variables
}

/// The entry by which a process can be recognised as the run's.
pub fn mark(run: Uuid) -> String {
    format!("{RUN_UUID}={run}")
}

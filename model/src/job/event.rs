//! A command, webhook or job that is started before or after a run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::variables;
use crate::{replication::is_default, status::Status, time::Period};

/// It has one of `run`, `webhook` and `job`, and becomes a run of its own. A run's events go one by one, in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Event {
    pub when: When,
    /// Default: its job, or else `before-1`, `after-2` and so on, by position.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: String,
    /// After a run: the outcomes that start it. Default: any.
    #[serde(default, skip_serializing_if = "is_default")]
    pub on: Vec<Trigger>,
    /// Shell text.
    #[serde(default, skip_serializing_if = "is_default")]
    pub run: Option<String>,
    /// A URL that gets a POST, or `env:NAME` for one held in a variable of the server.
    #[serde(default, skip_serializing_if = "is_default")]
    pub webhook: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub job: Option<String>,
    /// Values for that job's parameters. It takes the others from the run's parameters of the same name.
    #[serde(default, deserialize_with = "variables", skip_serializing_if = "is_default")]
    pub params: BTreeMap<String, String>,
    /// For a job after a run: do not wait for it, and so take no notice of how it ends.
    #[serde(default, skip_serializing_if = "is_default")]
    pub detach: bool,
    /// Default: the job's for a command, and 30s for a webhook.
    #[serde(default, skip_serializing_if = "is_default")]
    pub timeout: Option<Period>,
    /// Before a run: what becomes of the run if the event fails.
    #[serde(default, skip_serializing_if = "is_default")]
    pub if_failed: IfFailed,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum When {
    Before,
    After,
}

/// An outcome that starts an event.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Trigger {
    Succeeded,
    Warning,
    /// Failed, timed out or killed.
    Error,
    Failed,
    TimedOut,
    Killed,
    /// Canceled or skipped after it had begun, as by an event before it.
    Canceled,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum IfFailed {
    #[default]
    Fail,
    Cancel,
    /// The run goes on, and ends at best as a warning.
    Continue,
}

impl Event {
    /// An event that has yet to be told what to do.
    pub fn new(when: When) -> Self {
        let (name, on, run, webhook, job, params, detach, timeout, if_failed) = Default::default();
        Self { when, name, on, run, webhook, job, params, detach, timeout, if_failed }
    }

    pub fn name(&self, position: usize) -> String {
        let own = Some(&self.name).filter(|name| !name.is_empty()).or(self.job.as_ref());
        own.cloned().unwrap_or_else(|| format!("{}-{}", self.when, position + 1))
    }

    pub fn follows(&self, ending: Status) -> bool {
        self.when == When::After && (self.on.is_empty() || self.on.iter().any(|trigger| trigger.matches(ending)))
    }
}

impl Trigger {
    fn matches(self, ending: Status) -> bool {
        match self {
            Self::Succeeded => ending == Status::Succeeded,
            Self::Warning => ending == Status::Warning,
            Self::Error => ending.is_error(),
            Self::Failed => ending == Status::Failed,
            Self::TimedOut => ending == Status::TimedOut,
            Self::Killed => ending == Status::Killed,
            Self::Canceled => matches!(ending, Status::Canceled | Status::Skipped),
        }
    }
}

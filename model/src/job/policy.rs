//! What happens to a run that fails, or that waits too long.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::{replication::is_default, time::Period};

/// Applies to an attempt that fails or times out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Retry {
    /// Attempts after the first. Default: 3.
    pub count: u32,
    /// Before the first retry. Default: 30s.
    pub wait: Period,
    /// Each wait is this many times the last. Default: 1.
    pub backoff: u32,
    /// The back-off stops here. Default: 1h.
    #[serde(skip_serializing_if = "is_default")]
    pub max_wait: Option<Period>,
    /// Start at the task that failed, instead of the first.
    #[serde(skip_serializing_if = "is_default")]
    pub resume: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub then: AtLimit,
    /// With `then = "hold"`: when the run is released for another round. Default: only by a person.
    #[serde(skip_serializing_if = "is_default")]
    pub release_after: Option<Period>,
}

/// What follows the last retry.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum AtLimit {
    #[default]
    Fail,
    Hold,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Overdue {
    /// How long a due run may wait before it is flagged. Default: 15m.
    pub after: Period,
    pub then: WhenOverdue,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum WhenOverdue {
    /// As soon as the limits allow.
    #[default]
    Run,
    Skip,
}

impl Default for Retry {
    fn default() -> Self {
        let (max_wait, release_after) = (None, None);
        Self {
            count: 3,
            wait: Period::seconds(30),
            backoff: 1,
            max_wait,
            resume: false,
            then: AtLimit::Fail,
            release_after,
        }
    }
}

impl Retry {
    /// For the tables of a replication job that names no policy.
    pub fn of_tables() -> Self {
        Self { wait: Period::seconds(10), backoff: 3, resume: true, ..Self::default() }
    }

    /// For tables on a remote host, or from one. What comes later waits behind it, so it must not just end.
    pub fn of_host() -> Self {
        Self { then: AtLimit::Hold, release_after: Some(Period::seconds(3600)), ..Self::of_tables() }
    }

    /// For continuous capture that names no policy.
    pub fn of_stream() -> Self {
        Self {
            count: u32::MAX,
            wait: Period::seconds(1),
            backoff: 2,
            max_wait: Some(Period::seconds(60)),
            ..Self::of_tables()
        }
    }

    /// What a capture leaves in its source can fill the disk there, so this outlasts a weekend.
    pub fn of_teardown() -> Self {
        Self { max_wait: Some(Period::seconds(5 * 60)), ..Self::of_stream() }
    }

    /// The wait after `used` retries.
    pub fn wait_after(&self, used: u32) -> Period {
        let longest = self.max_wait.unwrap_or(Period::seconds(3600)).max(self.wait);
        Period(self.wait.0.saturating_mul(i64::from(self.backoff).saturating_pow(used))).min(longest)
    }
}

impl Default for Overdue {
    fn default() -> Self {
        Self { after: Period::seconds(15 * 60), then: WhenOverdue::Run }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_grow_up_to_their_limit() {
        let waits = |retry: Retry| [0, 1, 2, 500].map(|used| retry.wait_after(used).to_string());
        assert_eq!(waits(Retry::default()), ["30s"; 4]);
        assert_eq!(waits(Retry::of_tables()), ["10s", "30s", "1m30s", "1h"]);
        assert_eq!(waits(Retry { wait: Period::days(1), ..Retry::of_tables() }), ["1d"; 4]);
    }
}

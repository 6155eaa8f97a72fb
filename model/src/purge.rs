//! Removing ended runs on request.

use serde::{Deserialize, Serialize};

use crate::time::Timestamp;

/// The body of `POST /purge`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Purge {
    /// Runs that ended before this go, but for the members and events of unfinished runs.
    pub before: Timestamp,
    /// Only count them.
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Purged {
    /// How many go or, in a dry run, would go.
    pub runs: u64,
    /// Some have yet to go. The server carries on.
    pub is_under_way: bool,
}

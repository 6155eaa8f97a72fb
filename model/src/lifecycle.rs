//! The state machine of a delivery. The engine applies it; the console asks it which buttons to offer.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::status::Status;

/// What a person can do to a run.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Action {
    Kill,
    Cancel,
    Relaunch,
}

impl Action {
    pub const ALL: &[Self] = Self::VARIANTS;

    pub fn is_allowed(self, status: Status) -> bool {
        next(status, Step::Asked(self)).is_ok()
    }
}

/// Everything that can happen to a delivery.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Asked(Action),
    BecameDue,
    Started,
    /// The host reported this ending.
    Ended(Status),
}

/// The status after `step`, or why it is refused: a phrase that follows the run's name.
pub fn next(status: Status, step: Step) -> Result<Status, String> {
    let refuse = |cure: &str| Err(format!("has the status {}: {cure}", status.words()));
    match step {
        Step::Asked(Action::Kill) if status == Status::Running => Ok(Status::Stopping),
        Step::Asked(Action::Cancel) if status.is_waiting() => Ok(Status::Canceled),
        // A relaunch makes a new run, and leaves this one as it is.
        Step::Asked(Action::Relaunch) if status.has_ended() => Ok(status),
        Step::BecameDue if status == Status::Scheduled => Ok(Status::Queued),
        Step::Started if status == Status::Queued => Ok(Status::Running),
        // Work that finished before a kill reached it keeps its true result.
        Step::Ended(ending) if ending.has_ended() && (status.is_working() || status == Status::Unknown) => Ok(ending),

        Step::Asked(Action::Relaunch) => refuse("it can be relaunched once it has ended"),
        _ if status.has_ended() => refuse("it has already ended"),
        Step::Asked(_) if status == Status::Stopping => refuse("it has already been asked to stop"),
        Step::Asked(Action::Kill) if status.is_waiting() => refuse("it has not started, so cancel it instead"),
        Step::Asked(Action::Cancel) if status == Status::Running => refuse("it has started, so kill it instead"),
        _ => refuse("that cannot be done now"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_status_offers_its_own_actions() {
        let offered =
            |status| Action::ALL.iter().copied().filter(|action| action.is_allowed(status)).collect::<Vec<_>>();
        assert_eq!(offered(Status::Queued), [Action::Cancel]);
        assert_eq!(offered(Status::Running), [Action::Kill]);
        assert_eq!(offered(Status::Stopping), []);
        assert_eq!(offered(Status::Failed), [Action::Relaunch]);
    }

    #[test]
    fn an_ending_is_final() {
        let asked = Action::ALL.iter().map(|&action| Step::Asked(action));
        let ended = Status::ALL.iter().map(|&status| Step::Ended(status));
        for step in asked.chain(ended).chain([Step::BecameDue, Step::Started]) {
            for &status in Status::ALL.iter().filter(|status| status.has_ended()) {
                assert_eq!(next(status, step).unwrap_or(status), status);
            }
        }
    }
}

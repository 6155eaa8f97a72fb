//! The time by which runs age.
//!
//! A clock that has jumped looks just like a server that was off. So this one counts the time that really passes, and
//! takes over the machine's only once that has stood for as long as it is off. It waits no longer than runs are kept:
//! by then, all that ended before the jump is old by either clock.

use jobdeck_model::time::{Period, Timestamp};
use serde::{Deserialize, Serialize};

/// A gap of less than this part of the time that runs are kept, such as a weekend, is believed at once.
const HARMLESS_PART: i64 = 10;

#[derive(Serialize, Deserialize)]
pub struct Clock {
    believed: Timestamp,
    /// How long the server has run since the two clocks last agreed.
    doubted_ms: i64,
}

impl Clock {
    pub fn at(believed: Timestamp) -> Self {
        Self { believed, doubted_ms: 0 }
    }

    /// Gives the time to go by. `elapsed` is how long the server has run since the last call.
    pub fn advance(&mut self, now: Timestamp, elapsed: Period, kept_for: Period) -> Timestamp {
        self.believed = self.believed.plus(elapsed);
        let gap = (now.0 - self.believed.0).abs();
        self.doubted_ms += elapsed.0;
        if gap < kept_for.0 / HARMLESS_PART || self.doubted_ms >= gap.min(kept_for.0) {
            *self = Self::at(now);
        }
        self.believed.min(now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MONTH: Period = Period::days(30);

    fn day(number: i64) -> Timestamp {
        Timestamp(Period::days(20_000 + number).0)
    }

    /// The time to go by on each of so many days, with a restart on each.
    fn run(clock: &mut Clock, first: i64, days: i64) -> Vec<Timestamp> {
        let tick = |number| {
            *clock = serde_json::from_str(&serde_json::to_string(clock).unwrap()).unwrap();
            clock.advance(day(number), Period::days(1), MONTH)
        };
        (first..first + days).map(tick).collect()
    }

    #[test]
    fn a_jump_ahead_and_back_ages_nothing() {
        let mut clock = Clock::at(day(0));
        assert_eq!(run(&mut clock, 23_000, 29), (1..30).map(day).collect::<Vec<_>>());
        assert_eq!(run(&mut clock, 30, 1), [day(30)]);
        assert_eq!(run(&mut clock, 23_000, 1), [day(31)]);
    }

    #[test]
    fn a_jump_back_and_ahead_holds_retention_up_no_longer_than_it_lasts() {
        let mut clock = Clock::at(day(0));
        assert_eq!(run(&mut clock, -19_000, 1), [day(-19_000)]);
        assert_eq!(run(&mut clock, 2, 1), [day(2)]);
    }

    #[test]
    fn downtime_is_made_up_for() {
        assert_eq!(run(&mut Clock::at(day(0)), 3, 1), [day(3)]);
        assert_eq!(run(&mut Clock::at(day(0)), 6, 5), [1, 2, 3, 4, 10].map(day));
        assert_eq!(run(&mut Clock::at(day(0)), 400, 30)[28..], [day(29), day(429)]);
    }
}

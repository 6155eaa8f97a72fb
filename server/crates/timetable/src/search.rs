//! Finds a timetable's next time. Instants here are whole seconds since 1970.

use jiff::{
    Timestamp,
    civil::{Date, DateTime, date},
    tz::{AmbiguousOffset, Offset},
};

use crate::{
    Timetable,
    pattern::{Dial, Minutes, Times, days_from},
};

const DAY: i64 = 86_400;
/// The rarest day, a 29 February on a given weekday, comes at least every 40 years.
const HORIZON: i64 = 50 * 366 * DAY;
/// Intervals count from this day's midnight. Changing it would move every saved interval.
const INTERVAL_START: Date = date(2026, 1, 1);

impl Timetable {
    pub(crate) fn first_from(&self, from: i64) -> Option<i64> {
        match self.pattern.times {
            Times::Fixed(ref dial) => self.first_fixed(dial, from),
            Times::Wildcard(ref dial) => self.first_in_real_time(from, |midnight, from| {
                let time = Minutes::try_from((from - midnight + 59) / 60).ok()?;
                Some(midnight + seconds(dial.first_from(time)?))
            }),
            Times::Interval(step) => {
                let start = self.reaches(INTERVAL_START, 0)?;
                self.first_in_real_time(from, |midnight, from| {
                    Some(next_step(start, step, from)).filter(|&time| time < midnight + DAY)
                })
            }
            Times::Window { step, opens, closes } => self.first_in_window(step, opens, closes, from),
        }
    }

    fn first_fixed(&self, dial: &Dial, from: i64) -> Option<i64> {
        // Read a second earlier, so that the times of a gap which ends at `from` are still to come.
        let clock = self.clock(from - 1)?;
        let passed = Minutes::from(clock.hour().cast_unsigned()) * 60 + Minutes::from(clock.minute().cast_unsigned());
        self.days(clock.date()).filter(|&day| !self.excluded.has(day)).find_map(|day| {
            let times = dial.times_from(if day == clock.date() { passed + 1 } else { 0 });
            times.filter_map(|time| self.reaches(day, time)).find(|&time| time >= from)
        })
    }

    /// The day on which a window opens must be one of the pattern's, and the day of each time must not be excluded.
    fn first_in_window(&self, step: Minutes, opens: Minutes, closes: Minutes, from: i64) -> Option<i64> {
        let yesterday = self.clock(from - 1)?.date().yesterday().ok()?;
        self.days(yesterday).find_map(|day| {
            let last_day = if closes < opens { day.tomorrow().ok()? } else { day };
            let start = self.reaches(day, opens)?;
            let first = if self.excluded.has(day) { self.reaches(day.tomorrow().ok()?, 0)? } else { start };
            let last = if self.excluded.has(last_day) { self.reaches(last_day, 0)? - 1 } else { i64::MAX };
            Some(next_step(start, step, from.max(first)))
                .filter(|&time| time <= last && Some(time) <= self.reaches(last_day, closes))
        })
    }

    /// Walks the stretches in which the zone keeps one offset. `first_on_day` is given a day's midnight at that offset
    /// and the earliest instant that would do.
    fn first_in_real_time(&self, from: i64, first_on_day: impl Fn(i64, i64) -> Option<i64>) -> Option<i64> {
        let mut start = from;
        while start < from + HORIZON {
            let instant = Timestamp::from_second(start).ok()?;
            let offset = self.zone.to_offset(instant);
            let end = self.zone.following(instant).next().map_or(from + HORIZON, |next| next.timestamp().as_second());
            let midnight = start - (start + i64::from(offset.seconds())).rem_euclid(DAY);
            let found = days_from(offset.to_datetime(instant).date())
                .zip((midnight..end).step_by(DAY as usize))
                .filter(|&(day, _)| self.pattern.days.has(day, &self.excluded) && !self.excluded.has(day))
                .find_map(|(_, midnight)| first_on_day(midnight, start.max(midnight)));
            match found {
                Some(time) if time < end => return Some(time),
                _ => start = end,
            }
        }
        None
    }

    /// The pattern's days, up to the horizon.
    fn days(&self, first: Date) -> impl Iterator<Item = Date> {
        days_from(first).take((HORIZON / DAY) as usize).filter(|&day| self.pattern.days.has(day, &self.excluded))
    }

    fn clock(&self, instant: i64) -> Option<DateTime> {
        Some(self.zone.to_datetime(Timestamp::from_second(instant).ok()?))
    }

    /// When the clock first shows this time, or jumps past it.
    fn reaches(&self, day: Date, time: Minutes) -> Option<i64> {
        let clock = day.at((time / 60) as i8, (time % 60) as i8, 0, 0);
        let at = |offset: Offset| offset.to_timestamp(clock).ok();
        let instant = match self.zone.to_ambiguous_timestamp(clock).offset() {
            AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Fold { before: offset, .. } => at(offset)?,
            AmbiguousOffset::Gap { after, .. } => self.zone.following(at(after)?).next()?.timestamp(),
        };
        Some(instant.as_second())
    }
}

/// The first instant, from `from` on, that is a whole number of steps away from `start`.
fn next_step(start: i64, step: Minutes, from: i64) -> i64 {
    from + (start - from).rem_euclid(seconds(step))
}

fn seconds(minutes: Minutes) -> i64 {
    i64::from(minutes) * 60
}

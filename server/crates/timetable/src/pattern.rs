//! A schedule's days and times of day, apart from any zone.

use jiff::civil::Date;
use jobdeck_model::{
    schedule::Schedule,
    validation::{FieldError, check_line},
};

use crate::{
    calendar::Excluded,
    cron, fault,
    field::{DAY, LAST_DAY, MONTH, Set, WEEKDAY},
    friendly,
};

/// Minutes since midnight, or a number of minutes.
pub type Minutes = u16;

pub const MINUTES_A_DAY: Minutes = 24 * 60;

#[derive(Clone, Debug)]
pub struct Pattern {
    pub days: Days,
    pub times: Times,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Days {
    /// The days that are in all three sets.
    Both {
        months: Set,
        dates: Set,
        weekdays: Set,
    },
    /// In those months, the dates and also the weekdays.
    Either {
        months: Set,
        dates: Set,
        weekdays: Set,
    },
    /// These dates, with a month's last day standing in for any that it lacks.
    Monthly(Set),
    LastWorking,
}

#[derive(Clone, Debug)]
pub enum Times {
    /// Once for each of these times of day, whatever the clock skips or repeats.
    Fixed(Dial),
    /// Whenever the clock shows one of these times.
    Wildcard(Dial),
    /// Evenly spaced in real time, across days.
    Interval(Minutes),
    /// Evenly spaced in real time, starting afresh on each day. It closes on the next day if `closes` is the smaller.
    Window { step: Minutes, opens: Minutes, closes: Minutes },
}

/// Times of day, as the minutes of each hour.
#[derive(Clone, Debug, Default)]
pub struct Dial(pub Box<[Set; 24]>);

impl Pattern {
    pub fn of(schedule: &Schedule) -> Result<Self, Vec<FieldError>> {
        let (field, message) = match (&schedule.cron, schedule.every) {
            (None, Some(every)) => return friendly::read(every, schedule),
            (None, None) => ("every", "Say when it runs, with `every` or `cron`.".into()),
            (Some(_), Some(_)) => ("cron", "Use either `cron` or `every`.".into()),
            (Some(_), None) if !schedule.at.is_empty() || !schedule.on.is_empty() || schedule.between.is_some() => {
                ("cron", "A cron line holds its own days and times; remove `at`, `on` and `between`.".into())
            }
            (Some(line), None) => match check_line(&line.trim().replace('\t', " ")).and_then(|()| cron::read(line)) {
                Ok(pattern) => return Ok(pattern),
                Err(message) => ("cron", message),
            },
        };
        Err(vec![fault(field)(message)])
    }
}

impl Days {
    pub fn on_weekdays(weekdays: Set) -> Self {
        Self::Both { months: MONTH.all(), dates: DAY.all(), weekdays }
    }

    pub fn every_day() -> Self {
        Self::on_weekdays(WEEKDAY.all())
    }

    /// The calendars only settle which day is the last working one; the caller leaves out their days.
    pub fn has(&self, day: Date, excluded: &Excluded) -> bool {
        let (month, date) = (day.month().cast_unsigned(), day.day().cast_unsigned());
        let is_last = || day.day() == day.days_in_month();
        let among = |dates: Set| dates.has(date) || (dates.has(LAST_DAY) && is_last());
        match *self {
            Self::Both { months, dates, weekdays } => months.has(month) && among(dates) && weekdays.has(weekday(day)),
            Self::Either { months, dates, weekdays } => {
                months.has(month) && (among(dates) || weekdays.has(weekday(day)))
            }
            Self::Monthly(dates) => dates.has(date) || (is_last() && dates.first_from(date).is_some()),
            Self::LastWorking => {
                let works = |day: Date| (1..=5).contains(&weekday(day)) && !excluded.has(day);
                works(day) && !days_from(day).skip(1).take_while(|later| later.month() == day.month()).any(works)
            }
        }
    }
}

impl Dial {
    pub fn grid(hours: Set, minutes: Set) -> Self {
        let mut dial = Self::default();
        hours.iter().for_each(|hour| dial.0[usize::from(hour)] = minutes);
        dial
    }

    pub fn first_from(&self, time: Minutes) -> Option<Minutes> {
        (time / 60..24).find_map(|hour| {
            let from = time.saturating_sub(hour * 60) as u8;
            self.0[usize::from(hour)].first_from(from).map(|minute| hour * 60 + Minutes::from(minute))
        })
    }

    pub fn times_from(&self, time: Minutes) -> impl Iterator<Item = Minutes> {
        std::iter::successors(self.first_from(time), |time| self.first_from(time + 1))
    }
}

impl FromIterator<Minutes> for Dial {
    fn from_iter<I: IntoIterator<Item = Minutes>>(times: I) -> Self {
        let mut dial = Self::default();
        times.into_iter().for_each(|time| dial.0[usize::from(time / 60)].extend([(time % 60) as u8]));
        dial
    }
}

/// Sunday is 0.
pub fn weekday(day: Date) -> u8 {
    day.weekday().to_sunday_zero_offset().cast_unsigned()
}

pub fn days_from(first: Date) -> impl Iterator<Item = Date> {
    std::iter::successors(Some(first), |day| day.tomorrow().ok())
}

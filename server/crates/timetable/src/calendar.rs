//! The days that calendars exclude.

use jiff::civil::Date;
use jobdeck_model::{
    name::{self, did_you_mean, find_name},
    schedule::Calendar,
    validation::{FieldError, check_line},
};

use crate::{
    field::{self, Set, digits},
    pattern::weekday,
};

/// Each timetable keeps its own copy of its calendars' days.
const MAX_ENTRIES: usize = 2000;
/// Yearly days are kept as dates of a year that has a 29 February.
const LEAP_YEAR: i16 = 2000;

#[derive(Clone, Debug, Default)]
pub struct Excluded {
    pub names: Vec<String>,
    weekdays: Set,
    yearly: Ranges,
    dated: Ranges,
}

/// First and last days. After `merge` they are in order and do not overlap.
#[derive(Clone, Debug, Default)]
struct Ranges(Vec<(Date, Date)>);

/// Every fault of a calendar; none if it can be saved.
pub fn check_calendar(calendar: &Calendar) -> Vec<FieldError> {
    let size = if calendar.days.len() > MAX_ENTRIES {
        Err(format!("Use at most {MAX_ENTRIES} entries; a range or a yearly day counts as one."))
    } else {
        Ok(())
    };
    let whole =
        [("name", name::check(&calendar.name)), ("description", check_line(&calendar.description)), ("days", size)];
    let entries = calendar.days.iter().take(MAX_ENTRIES).enumerate();
    let entries = entries.map(|(at, entry)| (format!("days.{at}"), Excluded::default().add(entry)));
    let outcomes = whole.into_iter().map(|(field, outcome)| (field.to_owned(), outcome)).chain(entries);
    outcomes.filter_map(|(field, outcome)| Some(FieldError { field, message: outcome.err()? })).collect()
}

impl Excluded {
    pub fn by(names: &[String], calendars: &[Calendar]) -> Result<Self, String> {
        let known = calendars.iter().map(|calendar| calendar.name.as_str());
        let mut excluded = Self::default();
        for name in names {
            let found = find_name(name, known.clone()).map(|at| &calendars[at]);
            let calendar =
                found.ok_or_else(|| format!("No calendar is named `{name}`.{}", did_you_mean(name, known.clone())))?;
            if !excluded.names.contains(&calendar.name) {
                excluded.names.push(calendar.name.clone());
                calendar.days.iter().try_for_each(|entry| excluded.add(entry))?;
            }
        }
        excluded.yearly.merge();
        excluded.dated.merge();
        Ok(excluded)
    }

    pub fn has(&self, day: Date) -> bool {
        self.weekdays.has(weekday(day))
            || self.dated.has(day)
            || self.yearly.has(Date::constant(LEAP_YEAR, day.month(), day.day()))
    }

    fn add(&mut self, entry: &str) -> Result<(), String> {
        if entry.trim_start().starts_with(char::is_alphabetic) {
            self.weekdays.extend(field::weekdays(entry)?.iter());
            return Ok(());
        }
        let (first, last) = entry.split_once("..").unwrap_or((entry, entry));
        match (read_day(first.trim())?, read_day(last.trim())?) {
            (Day::Dated(first), Day::Dated(last)) if first <= last => self.dated.0.push((first, last)),
            (Day::Dated(_), Day::Dated(_)) => return Err(format!("`{entry}` ends before it starts; swap its ends.")),
            (Day::Yearly(first), Day::Yearly(last)) if first <= last => self.yearly.0.push((first, last)),
            (Day::Yearly(first), Day::Yearly(last)) => {
                self.yearly.0.extend([(first, first.last_of_year()), (last.first_of_year(), last)]);
            }
            _ => return Err(format!("Give both ends of `{entry}` a year, or neither.")),
        }
        Ok(())
    }
}

impl Ranges {
    fn merge(&mut self) {
        self.0.sort_unstable();
        self.0.dedup_by(|next, kept| {
            let overlaps = next.0 <= kept.1;
            if overlaps {
                kept.1 = kept.1.max(next.1);
            }
            overlaps
        });
        self.0.shrink_to_fit();
    }

    fn has(&self, day: Date) -> bool {
        self.0.get(self.0.partition_point(|&(_, last)| last < day)).is_some_and(|&(first, _)| first <= day)
    }
}

enum Day {
    Dated(Date),
    Yearly(Date),
}

fn read_day(text: &str) -> Result<Day, String> {
    let date = |year: u16, month: u16, day: u16| {
        Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()
    };
    let day = match text.splitn(3, '-').map(digits).collect::<Option<Vec<_>>>().as_deref() {
        // A short year would be a day or a month in another order of writing.
        Some(&[year @ 1000..=9999, month, day]) => date(year, month, day).map(Day::Dated),
        Some(&[month, day]) => date(LEAP_YEAR.cast_unsigned(), month, day).map(Day::Yearly),
        _ => None,
    };
    day.ok_or_else(|| {
        format!(
            "`{text}` is not a day; write a date (2027-12-25), a month and day (12-25), a range (12-24..01-02) or a \
             weekday (sun)."
        )
    })
}

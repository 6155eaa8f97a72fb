//! Tests of schedules' times, through the crate's public interface.

mod calendars;
mod clock_changes;
mod cron;
mod friendly;
mod reference;
mod words;

use jiff::tz::TimeZone;
use jobdeck_model::{
    schedule::{Calendar, Schedule},
    time::Timestamp,
    validation::FieldError,
};
use jobdeck_timetable::Timetable;
use serde_json::{Value, json};

fn calendar(name: &str, days: &[&str]) -> Calendar {
    Calendar { name: name.into(), days: days.iter().map(ToString::to_string).collect(), ..Calendar::default() }
}

/// The zone is UTC unless it is named, and the calendar `Holidays` has these days.
fn checked(schedule: Value, holidays: &[&str]) -> Result<Timetable, Vec<FieldError>> {
    let mut schedule: Schedule = serde_json::from_value(schedule).unwrap();
    schedule.zone.get_or_insert("UTC".into());
    Timetable::new(&schedule, &[calendar("Holidays", holidays), calendar("Sundays", &["sun"])])
}

fn timetable(schedule: Value) -> Timetable {
    checked(schedule, &[]).unwrap()
}

fn cron(line: &str, zone: &str) -> Timetable {
    timetable(json!({"cron": line, "zone": zone}))
}

fn instant(text: &str) -> Timestamp {
    text.parse().unwrap()
}

/// `expected` lists the times that follow `after` on the timetable's own clock, each in this strftime format.
#[track_caller]
fn assert_times(timetable: &Timetable, after: &str, format: &str, expected: &str) {
    let zone = TimeZone::get(timetable.zone()).unwrap();
    let shown = |time: Timestamp| {
        jiff::Timestamp::from_millisecond(time.0).unwrap().to_zoned_datetime(zone.clone()).strftime(format).to_string()
    };
    let times: Vec<_> = timetable.times_after(instant(after)).take(expected.split(", ").count()).map(shown).collect();
    assert_eq!(times.join(", "), expected, "{}", timetable.words());
}

#[track_caller]
fn assert_refused(outcome: Result<Timetable, Vec<FieldError>>, field: &str, part: &str) {
    let errors = outcome.unwrap_err();
    let [error] = &errors[..] else { panic!("{errors:?}") };
    assert!(error.field == format!("schedule.{field}") && error.message.contains(part), "{part}: {error:?}");
}

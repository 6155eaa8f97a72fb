//! Excluded days.

use jobdeck_timetable::{Timetable, check_calendar};
use serde_json::{Value, json};

use crate::{assert_refused, assert_times, calendar, checked, instant};

fn except(mut schedule: Value, holidays: &[&str]) -> Timetable {
    schedule["calendars"] = json!(["holidays"]);
    checked(schedule, holidays).unwrap()
}

#[test]
fn each_kind_of_entry_excludes_its_days() {
    for (holidays, expected) in [
        (&["2027-12-24", "2026-12-25"][..], "12-23, 12-25"),
        (&["12-24"], "12-23, 12-25"),
        (&["2027-12-24..2028-01-02", "2027-12-26 .. 2027-12-27"], "12-23, 01-03"),
        (&["12-24..01-02"], "12-23, 01-03"),
        (&["12-24..02-28"], "12-23, 02-29"),
        (&["12-24..02-29"], "12-23, 03-01"),
        (&["Friday"], "12-23, 12-25"),
        (&["sat-sun"], "12-23, 12-24, 12-27"),
    ] {
        assert_times(&except(json!({"cron": "@daily"}), holidays), "2027-12-22T12:00Z", "%m-%d", expected);
    }
}

#[test]
fn a_day_is_excluded_from_midnight_to_midnight_in_the_schedules_zone() {
    let hourly = except(json!({"every": "hour", "zone": "Asia/Tokyo"}), &["12-25"]);
    assert_times(&hourly, "2027-12-24T22:30+09:00", "%d %R", "24 23:00, 26 00:00");
    let nights = except(json!({"every": "3h", "between": "22:00-02:00"}), &["12-25"]);
    assert_times(&nights, "2027-12-24T12:00Z", "%d %R", "24 22:00, 26 01:00, 26 22:00");
}

#[test]
fn the_last_working_day_moves_back_and_the_month_end_does_not() {
    let holidays = ["2027-05-31", "2027-07-01..2027-07-31"];
    let working = except(json!({"every": "last-working-day"}), &holidays);
    assert_times(&working, "2027-05-01T00:00Z", "%m-%d", "05-28, 06-30, 08-31");
    assert_times(&except(json!({"every": "month-end"}), &holidays), "2027-05-01T00:00Z", "%m-%d", "06-30, 08-31");
}

#[test]
fn a_schedule_with_all_its_days_excluded_is_refused() {
    for (mut schedule, holidays) in [
        (json!({"cron": "0 0 25 12 *"}), "12-25"),
        (json!({"every": "1m", "zone": "Europe/Berlin"}), "01-01..12-31"),
        (json!({"every": "1m", "between": "22:00-06:00"}), "mon-sat"),
        (json!({"every": "last-working-day"}), "2000-01-01..2999-12-31"),
    ] {
        schedule["calendars"] = json!(["Holidays", "Sundays"]);
        assert_refused(checked(schedule, &[holidays]), "calendars", "never fires");
    }
}

#[test]
fn a_range_without_an_end_in_sight_ends_the_times() {
    let daily = except(json!({"every": "day"}), &["2027-01-03..9999-12-31"]);
    assert_eq!(daily.times_after(instant("2027-01-01T12:00Z")).collect::<Vec<_>>(), [instant("2027-01-02T00:00Z")]);
}

#[test]
fn a_mistyped_calendar_gets_a_hint() {
    let outcome = checked(json!({"every": "day", "calendars": "holiday"}), &[]);
    assert_refused(outcome, "calendars", "Did you mean `Holidays`?");
}

#[test]
fn a_bad_entry_is_reported_at_its_position() {
    for (entry, cure) in [
        ("2027-02-29", "is not a day"),
        ("25-12", "month and day (12-25)"),
        ("01-02-03", "is not a day"),
        ("25.12.2027", "is not a day"),
        ("", "is not a day"),
        ("2027-12-26..2027-12-24", "swap its ends"),
        ("2027-12-24..12-26", "a year, or neither"),
        ("weekend", "mon to sun"),
    ] {
        let errors = check_calendar(&calendar("a", &["02-29", entry]));
        assert!(errors.len() == 1 && errors[0].field == "days.1" && errors[0].message.contains(cure), "{errors:?}");
    }
    let fields: Vec<_> = check_calendar(&calendar("a/b", &["sun"; 2001])).into_iter().map(|it| it.field).collect();
    assert_eq!(fields, ["name", "days"]);
}

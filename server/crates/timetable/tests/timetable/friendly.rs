//! Schedules written with `every`.

use serde_json::json;

use crate::{assert_refused, assert_times, checked, instant, timetable};

#[test]
fn each_form_gives_its_times() {
    for (schedule, expected) in [
        (json!({"every": "15m"}), "01-01 12:15, 01-01 12:30"),
        (json!({"every": "90m"}), "01-01 13:30, 01-01 15:00"),
        (json!({"every": "8h", "on": "sun"}), "01-03 00:00, 01-03 08:00, 01-03 16:00, 01-10 00:00"),
        (json!({"every": "2h", "between": "09:15-13:15"}), "01-01 13:15, 01-02 09:15, 01-02 11:15"),
        (json!({"every": "7m", "between": "8:00 - 8:20"}), "01-02 08:00, 01-02 08:07, 01-02 08:14, 01-03 08:00"),
        (json!({"every": "3h", "between": "21:00-24:00"}), "01-01 21:00, 01-02 00:00, 01-02 21:00"),
        (
            json!({"every": "3h", "between": "22:00-05:00", "on": "mon-fri"}),
            "01-01 22:00, 01-02 01:00, 01-02 04:00, 01-04 22:00",
        ),
        (json!({"every": "hour"}), "01-01 13:00, 01-01 14:00"),
        (json!({"every": "hour", "at": [":05", 35]}), "01-01 12:05, 01-01 12:35, 01-01 13:05"),
        (json!({"every": "day"}), "01-02 00:00, 01-03 00:00"),
        (json!({"every": "day", "at": ["18:45", "2:30"]}), "01-01 18:45, 01-02 02:30, 01-02 18:45"),
        (json!({"every": "day", "on": "sat-mon"}), "01-02 00:00, 01-03 00:00, 01-04 00:00, 01-09 00:00"),
        (json!({"every": "week", "on": "Monday, thu", "at": "07:00"}), "01-04 07:00, 01-07 07:00, 01-11 07:00"),
        (json!({"every": "month", "on": [15, "last"]}), "01-15 00:00, 01-31 00:00, 02-15 00:00, 02-28 00:00"),
        (json!({"every": "month", "on": 30}), "01-30 00:00, 02-28 00:00, 03-30 00:00, 04-30 00:00"),
        (json!({"every": "month-end", "at": "23:00"}), "01-31 23:00, 02-28 23:00, 03-31 23:00"),
        (json!({"every": "last-working-day", "at": "17:00"}), "01-29 17:00, 02-26 17:00, 03-31 17:00"),
    ] {
        assert_times(&timetable(schedule), "2027-01-01T12:00Z", "%m-%d %R", expected);
    }
}

#[test]
fn an_interval_stays_even_across_hours_days_and_clock_changes() {
    for minutes in [7, 90, 300, 1439] {
        let timetable = timetable(json!({"every": format!("{minutes}m"), "zone": "Europe/Berlin"}));
        for start in ["2027-03-27T12:00Z", "2027-10-30T12:00Z", "2027-12-31T12:00Z"] {
            let times: Vec<_> = timetable.times_after(instant(start)).take(400).collect();
            assert!(times.len() == 400 && times.windows(2).all(|pair| pair[1].0 - pair[0].0 == minutes * 60_000));
        }
    }
}

#[test]
fn an_interval_counts_from_midnight_in_its_zone() {
    let timetable = timetable(json!({"every": "6h", "zone": "Asia/Kathmandu"}));
    assert_times(&timetable, "2027-06-01T01:00+05:45", "%R", "06:00, 12:00, 18:00, 00:00");
}

#[test]
fn a_fault_is_reported_at_its_field() {
    for (schedule, field, cure) in [
        (json!({}), "every", "Say when it runs"),
        (json!({"every": "day", "cron": "@daily"}), "cron", "either"),
        (json!({"cron": "@daily", "at": "02:00"}), "cron", "remove `at`"),
        (json!({"every": "90s"}), "every", "whole minutes"),
        (json!({"every": "24h"}), "every", "use `day`"),
        (json!({"every": "15m", "at": "02:00"}), "at", "`between`"),
        (json!({"every": "15m", "between": "08:00"}), "between", "08:00-18:00"),
        (json!({"every": "15m", "between": "08:00-08:00"}), "between", "same time"),
        (json!({"every": "day", "between": "08:00-09:00"}), "between", "goes with an interval"),
        (json!({"every": "hour", "at": "02:30"}), "at", "is not a minute"),
        (json!({"every": "day", "at": "24:00"}), "at", "00:00 to 23:59"),
        (json!({"every": "day", "at": "2:3"}), "at", "00:00 to 23:59"),
        (json!({"every": "day", "at": "2:30pm"}), "at", "00:00 to 23:59"),
        (json!({"every": "week"}), "on", "Name the weekdays"),
        (json!({"every": "week", "on": "mo"}), "on", "mon to sun"),
        (json!({"every": "month"}), "on", "Name the days"),
        (json!({"every": "month", "on": 32}), "on", "1 to 31"),
        (json!({"every": "month-end", "on": 1}), "on", "remove `on`"),
    ] {
        assert_refused(checked(schedule, &[]), field, cure);
    }
}

#[test]
fn all_faults_are_reported_together() {
    let errors = checked(json!({"every": "week", "at": "x", "zone": "x", "calendars": "x"}), &[]).unwrap_err();
    let fields: Vec<_> = errors.iter().map(|error| error.field.as_str()).collect();
    assert_eq!(fields, ["schedule.on", "schedule.at", "schedule.zone", "schedule.calendars"]);
}

//! Zones, and the days on which their clocks change.

use jiff::tz;
use jobdeck_model::time::Timestamp;
use serde_json::json;

use crate::{assert_refused, assert_times, checked, cron, instant, timetable};

const BERLIN: &str = "Europe/Berlin";
const SHOWN: &str = "%d %R%z";

#[test]
fn fixed_times_in_a_gap_fire_once_as_it_ends() {
    for line in ["30 2 * * *", "30,45 2 * * *", "30 2,3 * * *"] {
        assert_eq!(cron(line, BERLIN).next_after(instant("2027-03-27T12:00Z")), Some(instant("2027-03-28T01:00Z")));
    }
    assert_times(&cron("30 2 * * *", BERLIN), "2027-03-28T00:59:59.999Z", SHOWN, "28 03:00+0200, 29 02:30+0200");
    assert_times(&cron("0,30 2,3 * * *", BERLIN), "2027-03-27T12:00Z", "%d %R", "28 03:00, 28 03:30, 29 02:00");
}

#[test]
fn a_fixed_time_in_a_repeated_hour_fires_the_first_time_round() {
    let nightly = cron("30 2 * * *", BERLIN);
    assert_times(&nightly, "2027-10-30T12:00Z", SHOWN, "31 02:30+0200, 01 02:30+0100");
    assert_times(&nightly, "2027-10-31T01:10Z", SHOWN, "01 02:30+0100");
}

#[test]
fn wildcards_and_intervals_follow_real_time() {
    for mut schedule in
        [json!({"cron": "*/15 * * * *"}), json!({"every": "15m"}), json!({"every": "15m", "between": "0:00-23:59"})]
    {
        schedule["zone"] = BERLIN.into();
        let timetable = timetable(schedule);
        let count = |after, until| timetable.times_after(instant(after)).take_while(|&at| at <= instant(until)).count();
        assert_eq!(count("2027-10-30T23:59+02:00", "2027-10-31T23:59+01:00"), 100);
        assert_eq!(count("2027-03-27T23:59+01:00", "2027-03-28T23:59+02:00"), 92);
    }
    assert_times(&cron("* * * * *", BERLIN), "2027-10-31T01:30Z", SHOWN, "31 02:31+0100");
    assert_times(&cron("@hourly", BERLIN), "2027-10-30T23:30Z", SHOWN, "31 02:00+0200, 31 02:00+0100, 31 03:00+0100");
    assert_times(&cron("*/30 2 * * *", BERLIN), "2027-03-27T12:00Z", SHOWN, "29 02:00+0200");
}

#[test]
fn lord_howe_changes_by_half_an_hour() {
    let zone = "Australia/Lord_Howe";
    assert_times(&cron("15 2 * * *", zone), "2027-10-02T00:00Z", SHOWN, "03 02:30+1100, 04 02:15+1100");
    assert_times(&cron("45 1 * * *", zone), "2027-04-03T00:00Z", SHOWN, "04 01:45+1100, 05 01:45+1030");
    assert_times(&cron("45 * * * *", zone), "2027-04-03T14:00Z", SHOWN, "04 01:45+1100, 04 01:45+1030, 04 02:45+1030");
}

#[test]
fn the_times_of_apias_lost_day_fire_once_as_the_next_begins() {
    let zone = "Pacific/Apia";
    assert_times(&cron("0 9,17 * * *", zone), "2011-12-29T12:00-10:00", "%d %R", "29 17:00, 31 00:00, 31 09:00");
    assert_times(&cron("30 * * * *", zone), "2011-12-29T23:00-10:00", "%d %R", "29 23:30, 31 00:30");
}

#[test]
fn a_change_at_midnight_neither_loses_a_day_nor_doubles_one() {
    assert_times(&cron("@daily", "America/Havana"), "2024-03-09T12:00Z", SHOWN, "10 01:00-0400, 11 00:00-0400");
    assert_times(&cron("@daily", "America/Havana"), "2024-11-02T12:00Z", SHOWN, "03 00:00-0400, 04 00:00-0500");
    assert_times(&cron("30 23 * * *", "America/Santiago"), "2024-04-06T12:00Z", SHOWN, "06 23:30-0300, 07 23:30-0400");
}

#[test]
fn next_is_later_than_now_around_the_changes_of_every_zone() {
    let mut changes = 0;
    for name in tz::db().available() {
        let [minutely, fixed] = ["* * * * *", "0-59 0-23 * * *"].map(|line| cron(line, name.as_str()));
        let zone = tz::db().get(name.as_str()).unwrap();
        for change in zone.following("2026-01-01T00:00Z".parse().unwrap()).take(2) {
            changes += 1;
            for shift in [-3_600_000, -60_000, -1, 0, 1, 1_800_000, 3_600_000] {
                let now = Timestamp(change.timestamp().as_millisecond() + shift);
                assert_eq!(minutely.next_after(now), Some(Timestamp((now.0 / 60_000 + 1) * 60_000)), "{name}");
                assert!(fixed.next_after(now) > Some(now), "{name}");
            }
        }
    }
    assert!(changes > 200);
}

#[test]
fn a_zone_matches_in_any_case_and_a_mistyped_one_gets_a_hint() {
    assert_eq!(cron("@daily", "europe/BERLIN").zone(), BERLIN);
    for (typed, hint) in [
        ("Europe/Berln", "Did you mean `Europe/Berlin`?"),
        ("new york", "Did you mean `America/New_York`?"),
        ("+02:00", "use an IANA name"),
        ("Etc/Unknown", "use an IANA name"),
        ("", "use an IANA name"),
    ] {
        assert_refused(checked(json!({"cron": "@daily", "zone": typed}), &[]), "zone", hint);
    }
}

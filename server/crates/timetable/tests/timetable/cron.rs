//! Cron lines.

use jobdeck_model::time::Timestamp;
use serde_json::json;

use crate::{assert_refused, assert_times, checked, cron};

/// A Friday.
const NEW_YEAR: &str = "2027-01-01T12:00Z";

#[test]
fn day_fields_are_read_as_debians_cron_reads_them() {
    for (days, expected) in [
        ("* * 1-5", "01-04, 01-05, 01-06, 01-07, 01-08, 01-11"),
        ("* * Mon-FRI", "01-04, 01-05, 01-06, 01-07, 01-08, 01-11"),
        ("* * 7", "01-03, 01-10"),
        ("* * 0", "01-03, 01-10"),
        ("* * sun", "01-03, 01-10"),
        ("* * 5-7", "01-02, 01-03, 01-08, 01-09"),
        ("* * 0-7", "01-02, 01-03, 01-04"),
        ("* * */2", "01-02, 01-03, 01-05, 01-07, 01-09"),
        ("* * 1-7/3", "01-03, 01-04, 01-07, 01-10"),
        ("13 * 5", "01-08, 01-13, 01-15, 01-22"),
        ("13 feb 5", "02-05, 02-12, 02-13, 02-19, 02-26, 02-04"),
        ("31 11 1", "11-01, 11-08"),
        ("*/10 * *", "01-11, 01-21, 01-31, 02-01"),
        ("*/2 * mon", "01-11, 01-25, 02-01, 02-15"),
        ("1-31/2 * mon", "01-03, 01-04, 01-05, 01-07"),
        ("1-31 * mon", "01-02, 01-03, 01-04"),
        ("1-7 * */7", "01-03, 02-07, 03-07"),
        ("*,13 * 5", "01-08, 01-15"),
        ("13,* * 5", "01-02, 01-03"),
        ("31 * *", "01-31, 03-31, 05-31"),
        ("01 */3 *", "04-01, 07-01, 10-01"),
        ("L * *", "01-31, 02-28, 03-31, 04-30"),
        ("15,l 2 *", "02-15, 02-28, 02-15, 02-29"),
        ("L * 1", "01-04, 01-11, 01-18, 01-25, 01-31"),
    ] {
        assert_times(&cron(&format!("0 7 {days}"), "UTC"), NEW_YEAR, "%m-%d", expected);
    }
}

#[test]
fn steps_start_afresh_in_each_hour_and_day() {
    for (line, expected) in [
        ("*/25 * * * *", "12:25, 12:50, 13:00"),
        ("*/90 * * * *", "13:00, 14:00"),
        ("5-20/10,59 */7 * * *", "14:05, 14:15, 14:59, 21:05, 21:15, 21:59, 00:05"),
        (" 0\t13  * * * ", "13:00, 13:00"),
    ] {
        assert_times(&cron(line, "UTC"), NEW_YEAR, "%R", expected);
    }
}

#[test]
fn words_stand_for_lines() {
    for (word, expected) in [
        ("@hourly", "27-01-01 13:00, 27-01-01 14:00"),
        ("@daily", "27-01-02 00:00, 27-01-03 00:00"),
        ("@midnight", "27-01-02 00:00, 27-01-03 00:00"),
        ("@weekly", "27-01-03 00:00, 27-01-10 00:00"),
        ("@monthly", "27-02-01 00:00, 27-03-01 00:00"),
        ("@yearly", "28-01-01 00:00, 29-01-01 00:00"),
        ("@annually", "28-01-01 00:00, 29-01-01 00:00"),
    ] {
        assert_times(&cron(word, "UTC"), NEW_YEAR, "%y-%m-%d %R", expected);
    }
}

#[test]
fn the_rarest_day_is_found() {
    for hour in ["0", "*/24"] {
        assert_times(&cron(&format!("0 {hour} 29 2 */7"), "Europe/Berlin"), NEW_YEAR, "%Y", "2032, 2060, 2088, 2128");
    }
}

#[test]
fn a_line_that_never_fires_is_refused() {
    // The last one names only the hour that Berlin skips.
    for line in ["15 4 31 11 *", "* * 30 2 *", "0 0 31 2,4 */2", "* 2 25-31 3 */7"] {
        assert_refused(checked(json!({"cron": line, "zone": "Europe/Berlin"}), &[]), "cron", "never fires");
    }
}

#[test]
fn a_bad_line_is_told_its_cure() {
    for (line, cure) in [
        ("", "five fields"),
        ("0 0 2 * * ?", "this has 6"),
        ("60 * * * *", "`60` is not a minute; use 0 to 59"),
        ("0 24 * * *", "`24` is not an hour"),
        ("0 0 0 * *", "1 to 31, or L"),
        ("0 0 1-L * *", "`L` is not"),
        ("0 0 * 13 *", "jan to dec"),
        ("0 0 * * 8", "mon to sun"),
        ("0 0 * * 5#2", "`5#2` is not a weekday"),
        ("0 0 * * sat-sun", "write `6-7`."),
        ("0 22-6 * * *", "write `22-23,0-6`."),
        ("5/15 * * * *", "write `5-59/15`."),
        ("*/0 * * * *", "from 1 up"),
        ("1,,2 * * * *", "is not a minute"),
        ("+1 * * * *", "is not a minute"),
        ("99999999999 * * * *", "is not a minute"),
        ("@dayly", "Did you mean `@daily`?"),
        ("@reboot", "names no time"),
        (&"1,".repeat(600), "at most 1000 characters"),
    ] {
        assert_refused(checked(json!({"cron": line}), &[]), "cron", cure);
    }
}

#[test]
fn the_ends_of_time_have_no_next_time() {
    for line in ["* * * * *", "0 0 * * *"] {
        for end in [i64::MIN, i64::MAX, jiff::Timestamp::MAX.as_millisecond()] {
            assert_eq!(cron(line, "Pacific/Kiritimati").next_after(Timestamp(end)), None);
        }
    }
}

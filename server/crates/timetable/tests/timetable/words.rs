//! Schedules in English.

use serde_json::json;

use crate::{cron, timetable};

#[test]
fn cron_lines_are_said_in_words() {
    for (line, words) in [
        ("* * * * *", "Every minute"),
        ("*/15 * * * *", "Every 15 minutes"),
        ("*/25 * * * *", "Every hour at :00, :25 and :50"),
        ("@hourly", "Every hour at :00"),
        ("10 */2 * * *", "Every 2 hours at :10"),
        ("0 */5 * * *", "At 00:00, 05:00, 10:00, 15:00 and 20:00 every day"),
        ("*/10 9-17 * * 1-5", "Every 10 minutes from 09:00 to 17:50 on Monday to Friday"),
        ("*/5 0-6,22,23 * * *", "Every 5 minutes in the hours 00 to 06, 22 and 23"),
        ("*/5 */12 * * *", "Every 5 minutes in the hours 00 and 12"),
        ("0 7 * * 0,6", "At 07:00 on Saturday and Sunday"),
        ("0 7 * 6-8 *", "At 07:00 every day in June to August"),
        ("0 9 13 * 5", "At 09:00 on the 13th of every month and also on Friday"),
        ("0 9 13 2 5", "At 09:00 on the 13th of February and also on Friday in February"),
        ("0 9 1-31 * 5", "At 09:00 every day"),
        ("0 9 */15 * 1,4", "At 09:00 on the 1st, 16th and 31st of every month if it is a Monday or Thursday"),
        ("0 9 22,23,L */6 *", "At 09:00 on the 22nd, 23rd and last day of January and July"),
        ("0 9 30,31,L * *", "At 09:00 on the 30th, 31st and last day of every month"),
    ] {
        assert_eq!(cron(line, "UTC").words(), format!("{words}, UTC"));
    }
}

#[test]
fn the_friendly_forms_are_said_in_words() {
    for (schedule, words) in [
        (json!({"every": "90m"}), "Every 90 minutes, UTC"),
        (
            json!({"every": "2h", "between": "22:00-6:00", "on": "fri"}),
            "Every 2 hours from 22:00 to 06:00 on Friday, UTC",
        ),
        (json!({"every": "hour", "at": ":15"}), "Every hour at :15, UTC"),
        (
            json!({"every": "month", "on": 31}),
            "At 00:00 on the 31st of every month (or the last day of a shorter one), UTC",
        ),
        (json!({"every": "month-end"}), "At 00:00 on the last day of every month, UTC"),
        (json!({"every": "last-working-day"}), "At 00:00 on the last working day of every month, UTC"),
        (
            json!({"every": "day", "at": "02:30", "zone": "Europe/Berlin", "calendars": ["holidays", "SUNDAYS"]}),
            "At 02:30 every day, Europe/Berlin, except Holidays and Sundays",
        ),
    ] {
        assert_eq!(timetable(schedule).words(), words);
    }
}

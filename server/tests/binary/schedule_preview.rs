//! What the editor is told about a schedule.

use jobdeck_model::{schedule::SchedulePreview, time::Timestamp};
use serde_json::json;

use crate::harness::{Server, assert_contains};

#[test]
fn a_preview_uses_the_saved_calendars_and_the_servers_zone() {
    let server = Server::prepare(&[]);
    server.launch(server.serve_command().env("TZ", "Asia/Tokyo"));
    server.post("/apply", json!({"calendars": [{"name": "Closed", "days": ["02-01..12-31"]}]})).has_status(200);

    let (now, schedule) = (Timestamp::now(), json!({"every": "month-end", "at": "18:30", "calendars": ["closed"]}));
    let SchedulePreview { words, zone, times, local_times } = server.post("/schedules/preview", schedule).json();
    assert_eq!(words, "At 18:30 on the last day of every month, Asia/Tokyo, except Closed");
    assert_eq!((zone.as_str(), times.len()), ("Asia/Tokyo", 10));
    assert!(local_times[9].ends_with("-01-31 18:30 +09:00"), "{local_times:?}");
    assert!(times.iter().all(|time| *time > now && time.to_string().ends_with("-01-31T09:30:00.000Z")), "{times:?}");
}

#[test]
fn a_preview_refuses_what_saving_refuses() {
    let server = Server::start();
    for (schedule, field, part) in [
        (json!({"cron": "15 4 31 11 *"}), "schedule.cron", "never fires"),
        (json!({"every": "day", "zone": "Europe/Berln"}), "schedule.zone", "Did you mean `Europe/Berlin`?"),
        (json!({"every": "day", "calendars": ["closed"]}), "schedule.calendars", "No calendar"),
    ] {
        let errors = server.post("/schedules/preview", schedule.clone()).problem(422).errors;
        assert_eq!(errors[0].field, field);
        assert_contains(&errors[0].message, part);
        assert_eq!(server.post("/jobs", json!({"name": "a", "schedule": schedule})).problem(422).errors, errors);
    }
}

//! Random schedules against a reference that watches a zone's clock minute by minute.

use fastrand::Rng;
use jiff::{
    SignedDuration,
    civil::{Date, DateTime, date},
    tz::TimeZone,
};
use jobdeck_model::time::Timestamp;
use serde_json::{Value, json};

use crate::checked;

const ZONES: [&str; 9] = [
    "Europe/Berlin",
    "America/New_York",
    "Australia/Lord_Howe",
    "Pacific/Apia",
    "America/Havana",
    "America/Santiago",
    "America/St_Johns",
    "Antarctica/Troll",
    "Africa/Casablanca",
];
const MINUTE: SignedDuration = SignedDuration::from_mins(1);
const DAY: i64 = 24 * 60;

/// One real minute, counted from 1970.
struct Tick {
    minute: i64,
    clock: DateTime,
    /// The times that the clock shows for the first time, or has just jumped past.
    reached: Vec<DateTime>,
}

fn watch(zone: &TimeZone, minutes: std::ops::Range<i64>) -> Vec<Tick> {
    let clock = |minute| zone.to_datetime(jiff::Timestamp::from_second(minute * 60).unwrap());
    let mut unseen = clock(minutes.start);
    let tick = |minute| {
        let mut tick = Tick { minute, clock: clock(minute), reached: Vec::new() };
        while unseen <= tick.clock {
            tick.reached.push(unseen);
            unseen += MINUTE;
        }
        tick
    };
    minutes.map(tick).collect()
}

/// A cron field's text, and the numbers that it stands for.
fn field(rng: &mut Rng, low: i8, high: i8) -> (String, Vec<i8>) {
    let (first, step) = (rng.i8(low..=high), rng.usize(1..8));
    let last = rng.i8(first..=high);
    match rng.u8(..6) {
        0 | 1 => ("*".into(), (low..=high).collect()),
        2 => (format!("*/{step}"), (low..=high).step_by(step).collect()),
        3 => (format!("{low}-{last}"), (low..=last).collect()),
        4 => (format!("{first}-{last}/{step}"), (first..=last).step_by(step).collect()),
        _ => (format!("{last},{first}"), vec![first, last]),
    }
}

fn cron_line(rng: &mut Rng, ticks: &[Tick], holiday: Date) -> (Value, Vec<i64>) {
    let [minute, hour, day, month, weekday] =
        [(0, 59), (0, 23), (1, 31), (1, 12), (0, 7)].map(|(low, high)| field(rng, low, high));
    let matches = |clock: &DateTime| {
        let on_date = day.1.contains(&clock.day());
        let on_weekday = weekday.1.iter().any(|number| number % 7 == clock.weekday().to_sunday_zero_offset());
        let both = day.0.starts_with('*') || weekday.0.starts_with('*');
        (if both { on_date && on_weekday } else { on_date || on_weekday })
            && month.1.contains(&clock.month())
            && hour.1.contains(&clock.hour())
            && minute.1.contains(&clock.minute())
            && clock.date() != holiday
    };
    let is_wild = minute.0.starts_with('*') || hour.0.starts_with('*');
    let fires = |tick: &&Tick| if is_wild { matches(&tick.clock) } else { tick.reached.iter().any(matches) };
    let line = [&minute, &hour, &day, &month, &weekday].map(|field| field.0.as_str()).join(" ");
    (json!({"cron": line}), ticks.iter().filter(fires).map(|tick| tick.minute).collect())
}

fn interval(rng: &mut Rng, ticks: &[Tick], holiday: Date, zone: &TimeZone) -> (Value, Vec<i64>) {
    let start = zone.to_timestamp(date(2026, 1, 1).into()).unwrap().as_second() / 60;
    let step = rng.i64(1..400);
    let fires = |tick: &&Tick| (tick.minute - start) % step == 0 && tick.clock.date() != holiday;
    (json!({"every": format!("{step}m")}), ticks.iter().filter(fires).map(|tick| tick.minute).collect())
}

fn window(rng: &mut Rng, ticks: &[Tick], holiday: Date) -> (Value, Vec<i64>) {
    let (step, opens) = (rng.i64(1..200), rng.i64(0..96) * 15);
    let closes = (opens + rng.i64(1..96) * 15) % DAY;
    let (mut opened, mut day, mut times) = (None, Date::MIN, Vec::new());
    for tick in ticks {
        let mut fires = opened.is_some_and(|start| (tick.minute - start) % step == 0);
        for clock in &tick.reached {
            let time = i64::from(clock.hour()) * 60 + i64::from(clock.minute());
            day = clock.date();
            if time == opens {
                (opened, fires) = (Some(tick.minute), true);
            } else if time == closes {
                opened = None;
            }
        }
        times.extend((fires && day != holiday).then_some(tick.minute));
    }
    let [opens, closes] = [opens, closes].map(|time| format!("{}:{:02}", time / 60, time % 60));
    (json!({"every": format!("{step}m"), "between": format!("{opens}-{closes}")}), times)
}

#[test]
fn random_schedules_agree_with_the_reference_around_clock_changes() {
    let mut rng = Rng::with_seed(4);
    let mut compared = 0;
    for name in ZONES {
        let zone = TimeZone::get(name).unwrap();
        for change in zone.following("2010-09-01T00:00Z".parse().unwrap()).take(5) {
            let middle = change.timestamp().as_second() / 60;
            // The reference starts early, to see the opening of a window that is open at the start.
            let (ticks, span) = (watch(&zone, middle - 3 * DAY..middle + 2 * DAY), middle - DAY..middle + 2 * DAY);
            for _ in 0..60 {
                let holiday = ticks[rng.usize(..ticks.len())].clock.date();
                let (mut schedule, mut expected) = match rng.u8(..6) {
                    0 => interval(&mut rng, &ticks, holiday, &zone),
                    1 | 2 => window(&mut rng, &ticks, holiday),
                    _ => cron_line(&mut rng, &ticks, holiday),
                };
                (schedule["zone"], schedule["calendars"]) = (name.into(), "Holidays".into());
                expected.retain(|minute| span.contains(minute));
                let expected: Vec<_> = expected.into_iter().map(|minute| Timestamp(minute * 60_000)).collect();
                let case = format!("{schedule} except {holiday}, around {}", change.timestamp());
                let Ok(timetable) = checked(schedule, &[&holiday.to_string()]) else {
                    assert_eq!(expected, [], "{case}");
                    continue;
                };

                let (start, end) = (Timestamp(span.start * 60_000 - 1), Timestamp(span.end * 60_000));
                let times: Vec<_> = timetable.times_after(start).take_while(|&time| time < end).collect();
                assert_eq!(times, expected, "{case}");
                for _ in 0..20 {
                    let now = Timestamp(middle * 60_000 + rng.i64(-7_200_000..7_200_000));
                    let next = expected.iter().copied().find(|&time| time > now);
                    assert_eq!(timetable.next_after(now).filter(|&time| time < end), next, "{case}, after {now}");
                }
                compared += expected.len();
            }
        }
    }
    assert!(compared > 100_000, "{compared}");
}

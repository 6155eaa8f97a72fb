//! Says a pattern in English.

use crate::{
    field::{DAY, HOUR, LAST_DAY, MONTH, Set, WEEKDAY},
    pattern::{Days, Dial, Minutes, Pattern, Times},
};

/// Up to this many times of day are simply listed.
const MAX_LISTED: usize = 6;

pub fn sentence(pattern: &Pattern, zone: &str, calendars: &[String]) -> String {
    let times = times(&pattern.times);
    let days = match days(&pattern.days) {
        Some(days) => format!(" {days}"),
        None if times.starts_with("Every") => String::new(),
        None => " every day".into(),
    };
    let except = if calendars.is_empty() { String::new() } else { format!(", except {}", list(calendars, "and")) };
    format!("{times}{days}, {zone}{except}")
}

fn times(times: &Times) -> String {
    match *times {
        Times::Fixed(ref dial) | Times::Wildcard(ref dial) => on_dial(dial),
        Times::Interval(step) => every(step),
        Times::Window { step, opens, closes } => format!("{} from {} to {}", every(step), clock(opens), clock(closes)),
    }
}

fn on_dial(dial: &Dial) -> String {
    let hours: Set = (0..24).filter(|&hour| !dial.0[usize::from(hour)].is_empty()).collect();
    let minutes = dial.0.iter().copied().find(|minutes| !minutes.is_empty()).unwrap_or_default();
    let times: Vec<_> = dial.times_from(0).collect();
    let is_grid = hours.iter().all(|hour| dial.0[usize::from(hour)] == minutes);
    if times.len() <= MAX_LISTED || !is_grid {
        return format!("At {}", list(&times.into_iter().map(clock).collect::<Vec<_>>(), "and"));
    }

    let past = spans(minutes.iter(), "and", |minute| format!(":{minute:02}"));
    let often = match (even_step(minutes, 60), even_step(hours, 24)) {
        (Some(step @ ..60), _) => every(step),
        (_, Some(step @ 2..24)) => return format!("{} at {past}", every(step * 60)),
        _ => format!("Every hour at {past}"),
    };
    let (first, last) = (times[0], times[times.len() - 1]);
    if hours == HOUR.all() {
        often
    } else if (first / 60..=last / 60).len() == hours.iter().count() {
        format!("{often} from {} to {}", clock(first), clock(last))
    } else {
        format!("{often} in the hours {}", spans(hours.iter(), "and", |hour| format!("{hour:02}")))
    }
}

/// The distance between the numbers, if they start at 0 and are evenly spread over the whole round.
fn even_step(numbers: Set, round: u8) -> Option<Minutes> {
    let step = numbers.first_from(1).unwrap_or(round);
    (round.is_multiple_of(step) && numbers == (0..round).step_by(step.into()).collect()).then_some(step.into())
}

fn every(step: Minutes) -> String {
    match step {
        1 => "Every minute".into(),
        60 => "Every hour".into(),
        _ if step.is_multiple_of(60) => format!("Every {} hours", step / 60),
        _ => format!("Every {step} minutes"),
    }
}

/// None for every day.
fn days(days: &Days) -> Option<String> {
    let month_names = |months: Set| spans(months.iter(), "and", |month| MONTH.name(month).into());
    let within = |months| (months != MONTH.all()).then(|| format!("in {}", month_names(months)));
    let dated = |dates: Set, months| {
        let months = if months == MONTH.all() { "every month".into() } else { month_names(months) };
        format!("on the {} of {months}", spans(dates.iter().map(apart), "and", ordinal))
    };
    let weekly = |weekdays, months| {
        let within = within(months).map(|within| format!(" {within}")).unwrap_or_default();
        format!("on {}{within}", weekday_names(weekdays, "and"))
    };
    let is_all = |dates: Set| DAY.all().iter().all(|date| dates.has(date));
    let daily = |months| within(months).map(|within| format!("every day {within}"));
    Some(match *days {
        Days::Both { months, dates, weekdays } => match (is_all(dates), weekdays == WEEKDAY.all()) {
            (true, true) => daily(months)?,
            (true, false) => weekly(weekdays, months),
            (false, true) => dated(dates, months),
            (false, false) => format!("{} if it is a {}", dated(dates, months), weekday_names(weekdays, "or")),
        },
        Days::Either { months, dates, weekdays } if is_all(dates) || weekdays == WEEKDAY.all() => daily(months)?,
        Days::Either { months, dates, weekdays } => {
            format!("{} and also {}", dated(dates, months), weekly(weekdays, months))
        }
        Days::Monthly(dates) if !dates.has(LAST_DAY) && dates.first_from(29).is_some() => {
            format!("{} (or the last day of a shorter one)", dated(dates, MONTH.all()))
        }
        Days::Monthly(dates) => dated(dates, MONTH.all()),
        Days::LastWorking => "on the last working day of every month".into(),
    })
}

fn weekday_names(weekdays: Set, joint: &str) -> String {
    spans((1..=7).filter(|day| weekdays.has(day % 7)), joint, |day| WEEKDAY.name(day).into())
}

/// Keeps the last day from joining a span that ends on the 31st.
fn apart(date: u8) -> u8 {
    if date == LAST_DAY { u8::MAX } else { date }
}

fn ordinal(date: u8) -> String {
    match date {
        LAST_DAY.. => "last day".into(),
        1 | 21 | 31 => format!("{date}st"),
        2 | 22 => format!("{date}nd"),
        3 | 23 => format!("{date}rd"),
        _ => format!("{date}th"),
    }
}

fn clock(time: Minutes) -> String {
    format!("{:02}:{:02}", time / 60, time % 60)
}

/// Lists rising numbers, with three or more in a row as "a to b".
fn spans(numbers: impl Iterator<Item = u8>, joint: &str, name: impl Fn(u8) -> String) -> String {
    let numbers: Vec<_> = numbers.collect();
    let parts = numbers.chunk_by(|a, b| a + 1 == *b).flat_map(|row| match *row {
        [first, _, .., last] => vec![format!("{} to {}", name(first), name(last))],
        _ => row.iter().map(|&number| name(number)).collect(),
    });
    list(&parts.collect::<Vec<_>>(), joint)
}

fn list(parts: &[String], joint: &str) -> String {
    match parts {
        [most @ .., last] if !most.is_empty() => format!("{} {joint} {last}", most.join(", ")),
        _ => parts.concat(),
    }
}

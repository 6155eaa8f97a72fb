//! Schedules written with `every`, `on`, `at` and `between`.

use jobdeck_model::{
    schedule::{Every, Schedule},
    time::Period,
    validation::FieldError,
};

use crate::{
    fault,
    field::{self, DAY, HOUR, LAST_DAY, MINUTE, Set, digits},
    pattern::{Days, Dial, MINUTES_A_DAY, Minutes, Pattern, Times},
};

pub fn read(every: Every, schedule: &Schedule) -> Result<Pattern, Vec<FieldError>> {
    match (days(every, &schedule.on).map_err(fault("on")), times(every, schedule)) {
        (Ok(days), Ok(times)) => Ok(Pattern { days, times }),
        (days, times) => Err(days.err().into_iter().chain(times.err()).collect()),
    }
}

fn days(every: Every, on: &[String]) -> Result<Days, String> {
    match (every, on.is_empty()) {
        (Every::Week, true) => Err("Name the weekdays, such as mon or mon-fri.".into()),
        (Every::Month, true) => Err("Name the days of the month, such as 1, 15 or last.".into()),
        (Every::Month, false) => union(on, |item| DAY.read(item)).map(Days::Monthly),
        (Every::MonthEnd, true) => Ok(Days::Monthly(Set::from_iter([LAST_DAY]))),
        (Every::LastWorkingDay, true) => Ok(Days::LastWorking),
        (Every::MonthEnd | Every::LastWorkingDay, false) => Err(format!("`{every}` sets the day; remove `on`.")),
        (_, true) => Ok(Days::every_day()),
        (_, false) => union(on, field::weekdays).map(Days::on_weekdays),
    }
}

fn times(every: Every, schedule: &Schedule) -> Result<Times, FieldError> {
    let at = &schedule.at;
    match (every, &schedule.between) {
        (Every::Interval(_), _) if !at.is_empty() => {
            Err(fault("at")("An interval has no fixed times; remove `at`, and set its start with `between`.".into()))
        }
        (Every::Interval(length), between) => {
            let step = step(length).map_err(fault("every"))?;
            between.as_ref().map_or(Ok(Times::Interval(step)), |hours| window(step, hours).map_err(fault("between")))
        }
        (_, Some(_)) => Err(fault("between")("This goes with an interval, such as `every = \"1h\"`.".into())),
        (Every::Hour, None) if at.is_empty() => Ok(Times::Wildcard(Dial::grid(HOUR.all(), Set::from_iter([0])))),
        (Every::Hour, None) => {
            let minutes = union(at, |item| MINUTE.read(item.strip_prefix(':').unwrap_or(item)));
            Ok(Times::Wildcard(Dial::grid(HOUR.all(), minutes.map_err(fault("at"))?)))
        }
        (_, None) if at.is_empty() => Ok(Times::Fixed(Dial::from_iter([0]))),
        (_, None) => items(at).map(time_of_day).collect::<Result<_, _>>().map(Times::Fixed).map_err(fault("at")),
    }
}

fn step(length: Period) -> Result<Minutes, String> {
    let minutes = Minutes::try_from(length.0 / 60_000).ok().filter(|_| length.0 % 60_000 == 0);
    minutes
        .filter(|minutes| (1..MINUTES_A_DAY).contains(minutes))
        .ok_or_else(|| "Use whole minutes, less than a day in all; for more, use `day`, `week` or `month`.".into())
}

fn window(step: Minutes, hours: &str) -> Result<Times, String> {
    let (opens, closes) = hours.split_once(['-', '–']).ok_or("Write two times of day, as in 08:00-18:00.")?;
    let opens = time_of_day(opens.trim())?;
    let closes = if closes.trim() == "24:00" { 0 } else { time_of_day(closes.trim())? };
    if opens == closes {
        return Err("Both ends are the same time of day; for a whole day, end a minute earlier.".into());
    }
    Ok(Times::Window { step, opens, closes })
}

fn time_of_day(text: &str) -> Result<Minutes, String> {
    let parts = text.split_once(':').filter(|(_, minute)| minute.len() == 2);
    match parts.map(|(hour, minute)| (digits(hour), digits(minute))) {
        Some((Some(hour @ 0..24), Some(minute @ 0..60))) => Ok(hour * 60 + minute),
        _ => Err(format!("`{text}` is not a time of day; write it from 00:00 to 23:59.")),
    }
}

fn union(list: &[String], read: impl Fn(&str) -> Result<Set, String>) -> Result<Set, String> {
    items(list).try_fold(Set::default(), |all, item| Ok(all.iter().chain(read(item)?.iter()).collect()))
}

/// `["mon, thu"]` is as good as `["mon", "thu"]`.
fn items(list: &[String]) -> impl Iterator<Item = &str> {
    list.iter().flat_map(|entry| entry.split(',')).map(str::trim)
}

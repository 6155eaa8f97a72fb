//! Cron lines, read as Debian's cron reads them.

use jobdeck_model::name::did_you_mean;

use crate::{
    field::{DAY, HOUR, MINUTE, MONTH, WEEKDAY},
    pattern::{Days, Dial, Pattern, Times},
};

const WORDS: [(&str, &str); 7] = [
    ("@hourly", "0 * * * *"),
    ("@daily", "0 0 * * *"),
    ("@midnight", "0 0 * * *"),
    ("@weekly", "0 0 * * 0"),
    ("@monthly", "0 0 1 * *"),
    ("@yearly", "0 0 1 1 *"),
    ("@annually", "0 0 1 1 *"),
];

pub fn read(line: &str) -> Result<Pattern, String> {
    let line = line.trim();
    let fields: Vec<_> = if line.starts_with('@') { expand(line)? } else { line }.split_whitespace().collect();
    let [minute, hour, date, month, weekday] = fields[..] else {
        return Err(format!(
            "A cron line has five fields (minute, hour, day of the month, month, weekday), as in `30 2 * * *`; \
             this has {}.",
            fields.len()
        ));
    };
    let minutes = MINUTE.read(minute)?;
    let dial = Dial::grid(HOUR.read(hour)?, minutes);
    let (dates, months, weekdays) = (DAY.read(date)?, MONTH.read(month)?, WEEKDAY.read(weekday)?);

    // Cron looks at a field's first character only, so `*/2` counts as a star and `1-31` does not.
    let starred = |fields: [&str; 2]| fields.iter().any(|field| field.starts_with('*'));
    let times = if starred([minute, hour]) { Times::Wildcard(dial) } else { Times::Fixed(dial) };
    let days = if starred([date, weekday]) {
        Days::Both { months, dates, weekdays }
    } else {
        Days::Either { months, dates, weekdays }
    };
    Ok(Pattern { days, times })
}

fn expand(word: &str) -> Result<&'static str, String> {
    let found = WORDS.iter().find(|(known, _)| known.eq_ignore_ascii_case(word));
    found.map(|(_, line)| *line).ok_or_else(|| {
        let known = WORDS.map(|(known, _)| known);
        format!("`{word}` names no time; use five fields or one of {}.{}", known.join(", "), did_you_mean(word, known))
    })
}

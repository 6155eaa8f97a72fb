//! Dates count days, and timestamps microseconds, from 2000-01-01 in the proleptic Gregorian calendar.
//!
//! The greatest and least numbers are the two infinities. Just above the least, far below any real date, lie MySQL's
//! zero dates such as `0000-00-00` and `2024-00-15`, which no calendar has. Libraries stop at the year 9999 and know
//! neither, so the arithmetic is here.

pub const MICROS_PER_SECOND: i64 = 1_000_000;
pub const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;
/// From 1970-01-01 to 2000-01-01.
pub const UNIX_DAYS: i32 = 10_957;
pub const UNIX_MICROS: i64 = UNIX_DAYS as i64 * MICROS_PER_DAY;

/// Zero dates are numbered as if each of 10,000 years had 13 months of 32 days.
const ZERO_DATES: i32 = 10_000 * 13 * 32;
/// From 0000-03-01 to 2000-01-01.
const EPOCH: i64 = 730_425;
const DAYS_PER_ERA: i64 = 146_097;

/// The year before 1 is 0, which is 1 BC.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Civil {
    pub year: i32,
    pub month: u8,
    pub day: u8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Day {
    Real(Civil),
    Zero(Civil),
    Infinity,
    MinusInfinity,
}

pub fn day(days: i32) -> Day {
    match days {
        i32::MAX => Day::Infinity,
        i32::MIN => Day::MinusInfinity,
        _ if is_zero_date(days) => {
            let number = days - i32::MIN - 1;
            Day::Zero(Civil { year: number / (13 * 32), month: (number / 32 % 13) as u8, day: (number % 32) as u8 })
        }
        _ => {
            let since = i64::from(days) + EPOCH;
            let (era, of_era) = (since.div_euclid(DAYS_PER_ERA), since.rem_euclid(DAYS_PER_ERA));
            let year = (of_era - of_era / 1460 + of_era / 36_524 - of_era / 146_096) / 365;
            let since_march = of_era - (365 * year + year / 4 - year / 100);
            let month = (5 * since_march + 2) / 153;
            let day = (since_march - (153 * month + 2) / 5 + 1) as u8;
            Day::Real(Civil { year: (era * 400 + year + month / 10) as i32, month: ((month + 2) % 12 + 1) as u8, day })
        }
    }
}

/// None if there is no such day.
pub fn days(civil: Civil) -> Option<i32> {
    let (year, month) = (i64::from(civil.year) - i64::from(civil.month < 3), (i64::from(civil.month) + 9) % 12);
    let of_era = year.rem_euclid(400);
    let within = of_era * 365 + of_era / 4 - of_era / 100 + (153 * month + 2) / 5 + i64::from(civil.day) - 1;
    let days = i32::try_from(year.div_euclid(400) * DAYS_PER_ERA + within - EPOCH).ok()?;
    ((1..=12).contains(&civil.month) && ((1..=28).contains(&civil.day) || day(days) == Day::Real(civil)))
        .then_some(days)
}

/// As `days`, for MySQL, whose dates may have a zero year, month or day, or a day that their month lacks.
pub fn days_or_zero_date(civil: Civil) -> Option<i32> {
    let fits = (0..10_000).contains(&civil.year) && civil.month <= 12 && civil.day <= 31;
    let number = || i32::MIN + 1 + (civil.year * 13 + i32::from(civil.month)) * 32 + i32::from(civil.day);
    days(civil).filter(|_| civil.year != 0).or_else(|| fits.then(number))
}

pub fn is_zero_date(days: i32) -> bool {
    (i32::MIN + 1..=i32::MIN + ZERO_DATES).contains(&days)
}

/// A timestamp's date, and its microseconds since midnight.
pub fn split(micros: i64) -> (i32, i64) {
    match micros.abs_diff(i64::MIN + 1) / MICROS_PER_DAY as u64 {
        _ if micros == i64::MAX => (i32::MAX, 0),
        _ if micros == i64::MIN => (i32::MIN, 0),
        number if number < ZERO_DATES as u64 => {
            (i32::MIN + 1 + number as i32, (micros - i64::MIN - 1) % MICROS_PER_DAY)
        }
        _ => (micros.div_euclid(MICROS_PER_DAY) as i32, micros.rem_euclid(MICROS_PER_DAY)),
    }
}

/// The inverse of `split`. None if the date is beyond a timestamp's range.
pub fn join(days: i32, of_day: i64) -> Option<i64> {
    match days {
        i32::MAX => Some(i64::MAX),
        i32::MIN => Some(i64::MIN),
        _ if is_zero_date(days) => Some(i64::MIN + 1 + i64::from(days - i32::MIN - 1) * MICROS_PER_DAY + of_day),
        _ => i64::from(days)
            .checked_mul(MICROS_PER_DAY)?
            .checked_add(of_day)
            .filter(|&micros| !is_zero_date(split(micros).0)),
    }
}

//! Check values as marks, and marks as SQL.

use crate::{
    connectors::{Connection, Mark, Scale},
    data::{
        Column, Type, Value,
        calendar::{self, Civil, Day, MICROS_PER_DAY},
    },
};

/// 0001-01-01. Zero dates, dates BC and minus infinity lie before it, and have no mark.
pub const EARLIEST_TIME: Mark = -730_119 * MICROS_PER_DAY as Mark;
/// 9999-12-31, the last day that every database can spell.
const LATEST_TIME: Mark = 2_921_939 * MICROS_PER_DAY as Mark;

pub fn scale(kind: Type) -> Option<Scale> {
    match kind {
        Type::Int16 | Type::Int32 | Type::Int64 | Type::Decimal(None | Some((_, 0))) => Some(Scale::Integer),
        Type::Date | Type::Timestamp(_) | Type::TimestampTz(_) => Some(Scale::Time),
        _ => None,
    }
}

/// A check column needs one, also where the source cannot select by it.
pub fn order(column: &Column, source: &dyn Connection) -> Option<Scale> {
    source.scale(column).or(scale(column.kind))
}

/// A mark at or below the value.
pub fn of(value: Value<'_>) -> Option<Mark> {
    let (days, of_day) = match value {
        Value::Int(number) => return Some(number.into()),
        Value::Decimal(number) => {
            return number.scaled(0).or_else(|| Some(number.scaled(18)?.div_euclid(10_i128.pow(18))));
        }
        Value::Date(days) => (days, 0),
        Value::Timestamp(micros) | Value::TimestampTz(micros) => calendar::split(micros),
        _ => return None,
    };
    match calendar::day(days) {
        Day::Real(_) => calendar::join(days, of_day).map(Mark::from),
        // It sorts just after the last real day before it.
        Day::Zero(Civil { year, month, day }) => {
            let this_month = (1..day).rev().find_map(|day| calendar::days(Civil { year, month, day }));
            let before =
                this_month.or_else(|| Some(calendar::days(Civil { year, month: month.max(1), day: 1 })? - 1))?;
            let last_second = if value == Value::Date(days) { 0 } else { MICROS_PER_DAY - calendar::MICROS_PER_SECOND };
            calendar::join(before, last_second).map(Mark::from)
        }
        Day::Infinity | Day::MinusInfinity => None,
    }
}

/// The least value of the type that is not below the mark. Sessions run in UTC, so an instant needs no offset.
pub fn literal(mark: Mark, kind: Type) -> String {
    let micros = mark.clamp(EARLIEST_TIME, LATEST_TIME) as i64;
    let value = match kind {
        Type::Date => Value::Date((micros + MICROS_PER_DAY - 1).div_euclid(MICROS_PER_DAY) as i32),
        Type::Timestamp(_) | Type::TimestampTz(_) => Value::Timestamp(micros),
        _ => return mark.to_string(),
    };
    format!("'{}'", value.text().unwrap_or_default())
}

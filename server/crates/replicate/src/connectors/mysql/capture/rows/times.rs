//! The binlog's dates and times, as a query in UTC would give them.

use mysql::Value as Cell;

use crate::{
    connectors::mysql::capture::cursor::{big_endian, little_endian},
    data::calendar::{self, Day, UNIX_DAYS},
};

/// In the server's packed form, a time's microseconds take this many low bits.
const FRACTION_BITS: u32 = 24;

pub fn date(bytes: &[u8]) -> Cell {
    let date = little_endian(bytes);
    Cell::Date((date >> 9) as u16, (date >> 5 & 15) as u8, (date & 31) as u8, 0, 0, 0, 0)
}

pub fn time(bytes: &[u8]) -> Cell {
    unpack_time(packed(bytes, 3))
}

pub fn datetime(bytes: &[u8]) -> Cell {
    unpack_datetime(packed(bytes, 5))
}

pub fn timestamp(bytes: &[u8]) -> Option<Cell> {
    let (seconds, fraction) = bytes.split_at(4);
    let (seconds, micros) = (big_endian(seconds), micros(big_endian(fraction), fraction.len()) as u32);
    if (seconds, micros) == (0, 0) {
        return Some(Cell::Date(0, 0, 0, 0, 0, 0, 0));
    }
    let Day::Real(day) = calendar::day((seconds / 86_400) as i32 - UNIX_DAYS) else { return None };
    let [hours, minutes, seconds] = [seconds / 3600 % 24, seconds / 60 % 60, seconds % 60].map(|part| part as u8);
    Some(Cell::Date(day.year as u16, day.month, day.day, hours, minutes, seconds, micros))
}

pub fn unpack_time(packed: i64) -> Cell {
    let (hours, minutes, seconds, micros) = clock(packed);
    Cell::Time(packed < 0, (hours / 24) as u32, (hours % 24) as u8, minutes, seconds, micros)
}

pub fn unpack_datetime(packed: i64) -> Cell {
    let (above, minutes, seconds, micros) = clock(packed);
    let (months, day, hours) = (above >> 10, above >> 5 & 31, above & 31);
    Cell::Date((months / 13) as u16, (months % 13) as u8, day as u8, hours as u8, minutes, seconds, micros)
}

/// The bytes are one signed number, offset so that they sort, of which all but `whole` are the fraction.
fn packed(bytes: &[u8], whole: usize) -> i64 {
    let number = big_endian(bytes).wrapping_sub(1 << (bytes.len() * 8 - 1)) as i64;
    let (size, fraction) = (number.unsigned_abs(), bytes.len() - whole);
    let packed = size >> (fraction * 8) << FRACTION_BITS | micros(size & ((1 << (fraction * 8)) - 1), fraction);
    packed as i64 * number.signum()
}

/// Each byte of a fraction holds two digits.
fn micros(fraction: u64, bytes: usize) -> u64 {
    fraction * 100_u64.pow(3 - bytes as u32)
}

/// All that lies above the minutes, then minutes, seconds and microseconds.
fn clock(packed: i64) -> (u64, u8, u8, u32) {
    let (whole, micros) = (packed.unsigned_abs() >> FRACTION_BITS, packed.unsigned_abs() % (1 << FRACTION_BITS));
    (whole >> 12, (whole >> 6 & 63) as u8, (whole & 63) as u8, micros as u32)
}

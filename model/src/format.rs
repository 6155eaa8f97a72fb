//! Figures as the console and the command line write them.

/// The two largest units: `850 ms`, `12.4 s`, `3 min 05 s`, `2 h 07 min`, `3 d 04 h`.
pub fn duration(millis: u64) -> String {
    let seconds = millis / 1000;
    match seconds {
        0 => format!("{millis} ms"),
        1..60 => format!("{seconds}.{} s", millis % 1000 / 100),
        60..3600 => format!("{} min {:02} s", seconds / 60, seconds % 60),
        3600..86_400 => format!("{} h {:02} min", seconds / 3600, seconds % 3600 / 60),
        _ => format!("{} d {:02} h", seconds / 86_400, seconds % 86_400 / 3600),
    }
}

pub fn bytes(count: u64) -> String {
    let power = (count.max(1).ilog2() / 10).min(4);
    let tenths = (u128::from(count) * 10) >> (10 * power);
    match ["KiB", "MiB", "GiB", "TiB"].get((power as usize).wrapping_sub(1)) {
        Some(unit) => format!("{}.{} {unit}", tenths / 10, tenths % 10),
        None => format!("{count} B"),
    }
}

/// With commas between the thousands.
pub fn count(count: u64) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", self::count(count / 1000), count % 1000) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_take_the_unit_that_fits() {
        assert_eq!([999, 59_999, 185_000, 7_620_000].map(duration), ["999 ms", "59.9 s", "3 min 05 s", "2 h 07 min"]);
        assert_eq!([999, 1_002_003].map(count), ["999", "1,002,003"]);
        assert_eq!([0, 1023, 1536, 5 << 30].map(bytes), ["0 B", "1023 B", "1.5 KiB", "5.0 GiB"]);
    }
}

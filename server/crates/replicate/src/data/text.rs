//! Each type's one text form, which PostgreSQL also reads, and the parser of that form and its close relatives.

use super::{
    Batch, Decimal, Interval, Type, Value,
    calendar::{self, Civil, Day, MICROS_PER_DAY, MICROS_PER_SECOND},
};

const QUOTED_CHARS: usize = 60;

impl Value<'_> {
    /// NULL writes nothing.
    pub fn write_text(self, out: &mut Vec<u8>) {
        match self {
            Self::Null => {}
            Self::Bool(value) => out.extend(if value { "true" } else { "false" }.bytes()),
            Self::Int(value) => out.extend(itoa::Buffer::new().format(value).bytes()),
            Self::Float32(value) => write_float(ryu::Buffer::new().format(value), out),
            Self::Float64(value) => write_float(ryu::Buffer::new().format(value), out),
            Self::Decimal(value) => value.write(out),
            Self::Text(text) => out.extend_from_slice(text),
            Self::Bytes(bytes) => out.extend(b"\\x".iter().chain(hex::encode(bytes).as_bytes())),
            Self::Date(days) => write_day(days, out, |_| {}),
            Self::Time(micros) => write_clock(micros.unsigned_abs(), out),
            Self::Timestamp(micros) | Self::TimestampTz(micros) => {
                let (days, of_day) = calendar::split(micros);
                write_day(days, out, |out| {
                    out.push(b' ');
                    write_clock(of_day.unsigned_abs(), out);
                    out.extend(if matches!(self, Self::TimestampTz(_)) { "+00:00" } else { "" }.bytes());
                });
            }
            Self::Interval(Interval { micros, days, months }) => {
                if (months, days) != (0, 0) {
                    out.extend(format!("{months} mons {days} days {}", if micros < 0 { "" } else { "+" }).bytes());
                }
                out.extend((micros < 0).then_some(b'-'));
                write_clock(micros.unsigned_abs(), out);
            }
            Self::Uuid(bytes) => {
                out.extend(uuid::Uuid::from_bytes(bytes).hyphenated().encode_lower(&mut [0; 36]).bytes())
            }
        }
    }

    /// None for NULL.
    pub fn text(self) -> Option<String> {
        let mut text = Vec::new();
        self.write_text(&mut text);
        (self != Self::Null).then(|| String::from_utf8_lossy(&text).into_owned())
    }

    /// Short and on one line, for a message.
    pub fn quoted(self) -> String {
        let Some(mut text) = self.text() else { return "NULL".into() };
        if let Some((cut, _)) = text.char_indices().nth(QUOTED_CHARS) {
            text.replace_range(cut.., "…");
        }
        if matches!(self, Self::Text(_)) { format!("{text:?}") } else { text }
    }
}

impl Batch {
    /// One row, whose only cell is what `push_parsed` makes of the text.
    pub fn parsed(text: &[u8], kind: Type) -> Option<Self> {
        let mut batch = Self::default();
        batch.begin_row(1);
        batch.push_parsed(text, kind).map(|()| batch)
    }

    /// Adds the value that `text` spells. None if it spells none of that sort; limits of length, digits and fractions
    /// of a second are not checked. `text` is UTF-8 if `kind` is `Text` or `Json`.
    #[inline]
    pub fn push_parsed(&mut self, text: &[u8], kind: Type) -> Option<()> {
        let value = match kind {
            Type::Text(_) | Type::Json => Value::Text(text),
            Type::Decimal(_) => return self.push_with(|out| Decimal::encode_text(text, out)),
            Type::Bytes(_) => {
                return hex::decode(text.strip_prefix(b"\\x")?).ok().map(|bytes| self.push_cell(Some(&bytes)));
            }
            Type::Int16 => Value::Int(number::<i16>(text)?.into()),
            Type::Int32 => Value::Int(number::<i32>(text)?.into()),
            Type::Int64 => Value::Int(number(text)?),
            Type::Float32 => Value::Float32(number(text)?),
            Type::Float64 => Value::Float64(number(text)?),
            Type::Bool => Value::Bool(match &text.to_ascii_lowercase()[..] {
                b"true" | b"t" | b"1" => true,
                b"false" | b"f" | b"0" => false,
                _ => return None,
            }),
            Type::Date => Value::Date(Scanner(text).moment().filter(|moment| (moment.1, moment.2) == (0, None))?.0),
            Type::Time(_) => {
                Value::Time(Scanner(text).whole(Scanner::clock).filter(|&micros| micros <= MICROS_PER_DAY)?)
            }
            Type::Timestamp(_) => {
                Scanner(text).moment().filter(|moment| moment.2.is_none()).and_then(joined).map(Value::Timestamp)?
            }
            // A time with no offset is taken as UTC.
            Type::TimestampTz(_) => Value::TimestampTz(joined(Scanner(text).moment()?)?),
            Type::Interval => Value::Interval(Scanner(text).whole(Scanner::interval)?),
            Type::Uuid => Value::Uuid(uuid::Uuid::try_parse_ascii(text).ok()?.into_bytes()),
        };
        self.push(value, kind);
        Some(())
    }
}

fn write_float(shortest: &str, out: &mut Vec<u8>) {
    match shortest.strip_suffix("inf") {
        Some(sign) => out.extend(sign.bytes().chain(*b"Infinity")),
        None => out.extend(shortest.bytes()),
    }
}

/// The era, if any, comes after what `write_time` adds.
fn write_day(days: i32, out: &mut Vec<u8>, write_time: impl FnOnce(&mut Vec<u8>)) {
    let (civil, is_bc) = match calendar::day(days) {
        Day::Infinity => return out.extend(b"infinity"),
        Day::MinusInfinity => return out.extend(b"-infinity"),
        Day::Zero(civil) => (civil, false),
        Day::Real(civil) => (civil, civil.year < 1),
    };
    write_padded(u64::from(if is_bc { 1 - civil.year } else { civil.year }.unsigned_abs()), 4, out);
    out.extend([
        b'-',
        b'0' + civil.month / 10,
        b'0' + civil.month % 10,
        b'-',
        b'0' + civil.day / 10,
        b'0' + civil.day % 10,
    ]);
    write_time(out);
    out.extend(if is_bc { " BC" } else { "" }.bytes());
}

fn write_clock(micros: u64, out: &mut Vec<u8>) {
    let (seconds, fraction) = (micros / 1_000_000, micros % 1_000_000);
    write_padded(seconds / 3600, 2, out);
    for part in [seconds / 60 % 60, seconds % 60] {
        out.extend([b':', b'0' + (part / 10) as u8, b'0' + (part % 10) as u8]);
    }
    if fraction > 0 {
        out.push(b'.');
        write_padded(fraction, 6, out);
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}

fn write_padded(number: u64, width: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number);
    out.extend(std::iter::repeat_n(b'0', width.saturating_sub(digits.len())).chain(digits.bytes()));
}

fn number<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// Days, microseconds since midnight, and the offset from UTC in microseconds.
type Moment = (i32, i64, Option<i64>);

fn joined((days, of_day, offset): Moment) -> Option<i64> {
    calendar::join(days, of_day)?.checked_sub(offset.unwrap_or(0))
}

struct Scanner<'a>(&'a [u8]);

impl Scanner<'_> {
    fn whole<T>(mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        read(&mut self).filter(|_| self.0.is_empty())
    }

    /// `2027-01-31`, then optionally ` 10:00:00.5` or `T10:00`, `Z` or `+05:30`, and ` BC`.
    fn moment(self) -> Option<Moment> {
        self.whole(|text| {
            for (word, days) in [("infinity", i32::MAX), ("-infinity", i32::MIN)] {
                if text.eat(word) {
                    return Some((days, 0, None));
                }
            }
            let (year, month, day) = (text.digits(4..=7)? as i32, text.after("-")? as u8, text.after("-")? as u8);
            let has_time = !text.0.starts_with(b" BC") && (text.eat(" ") || text.eat("T"));
            let of_day = if has_time { text.clock().filter(|&micros| micros < MICROS_PER_DAY)? } else { 0 };
            let offset = if has_time { text.offset()? } else { None };
            let days = match text.eat(" BC") {
                true => calendar::days(Civil { year: 1 - year, month, day })?,
                // Only a zero part makes a zero date here; February 30 is a mistake.
                false if year == 0 || month == 0 || day == 0 => {
                    calendar::days_or_zero_date(Civil { year, month, day })?
                }
                false => calendar::days(Civil { year, month, day })?,
            };
            Some((days, of_day, offset))
        })
    }

    fn offset(&mut self) -> Option<Option<i64>> {
        let Some(sign) = [("+", 1), ("-", -1)].into_iter().find_map(|(word, sign)| self.eat(word).then_some(sign))
        else {
            return Some(self.eat("Z").then_some(0));
        };
        let hours = self.digits(2..=2).filter(|&hours| hours < 24)?;
        let minutes = if self.eat(":") { self.digits(2..=2)? } else { self.digits(2..=2).unwrap_or(0) };
        Some(Some(sign * (hours * 60 + minutes) * 60 * MICROS_PER_SECOND))
    }

    /// Digits past the microsecond must be zeros.
    fn clock(&mut self) -> Option<i64> {
        let (hours, minutes) = (self.digits(1..=10)?, self.after(":").filter(|&minutes| minutes < 60)?);
        let seconds = if self.0.starts_with(b":") { self.after(":").filter(|&seconds| seconds < 60)? } else { 0 };
        let mut fraction = 0;
        if self.eat(".") {
            let before = self.0.len();
            fraction = self.digits(1..=6)? * 10_i64.pow((6 + self.0.len() - before) as u32);
            while self.eat("0") {}
        }
        (hours * 3600 + minutes * 60 + seconds).checked_mul(MICROS_PER_SECOND)?.checked_add(fraction)
    }

    fn interval(&mut self) -> Option<Interval> {
        let mut count = |unit: &str| {
            let end = self.0.iter().position(|&byte| byte == b' ')?;
            let (count, rest) = (number(&self.0[..end])?, self.0[end..].strip_prefix(unit.as_bytes())?);
            self.0 = rest;
            Some(count)
        };
        let (months, days) = (count(" mons ").unwrap_or(0), count(" days ").unwrap_or(0));
        let sign = if !self.eat("+") && self.eat("-") { -1 } else { 1 };
        Some(Interval { micros: sign * self.clock()?, days, months })
    }

    /// Two digits after a separator.
    fn after(&mut self, separator: &str) -> Option<i64> {
        self.eat(separator).then(|| self.digits(2..=2))?
    }

    fn digits(&mut self, count: std::ops::RangeInclusive<usize>) -> Option<i64> {
        let found = self.0.iter().take(*count.end()).take_while(|byte| byte.is_ascii_digit()).count();
        let (digits, rest) = count.contains(&found).then(|| self.0.split_at(found))?;
        self.0 = rest;
        Some(digits.iter().fold(0, |number, digit| number * 10 + i64::from(digit - b'0')))
    }

    fn eat(&mut self, word: &str) -> bool {
        self.0.strip_prefix(word.as_bytes()).map(|rest| self.0 = rest).is_some()
    }
}

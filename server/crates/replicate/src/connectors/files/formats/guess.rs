//! A column's type, from all of its values. A type is chosen only if it would give every text back as it is.

use crate::data::{Batch, Type, Value, calendar};

/// A set of types.
pub type Sorts = u16;

const INTEGER: Sorts = 1;
const DECIMAL_POINT: Sorts = 1 << 1;
pub const DECIMAL_COMMA: Sorts = 1 << 2;
pub const BOOL: Sorts = 1 << 3;
pub const DATE: Sorts = 1 << 4;
pub const TIMESTAMP: Sorts = 1 << 5;
const TIMESTAMP_TZ: Sorts = 1 << 6;
pub const TIME: Sorts = 1 << 7;
pub const INTERVAL: Sorts = 1 << 8;
const UUID: Sorts = 1 << 9;

pub const NUMBERS: Sorts = INTEGER | DECIMAL_POINT;
/// What a format without such types has to write as text.
pub const IN_STRINGS: Sorts = DATE | TIMESTAMP | TIMESTAMP_TZ | TIME | UUID;
pub const ALL_BUT_DECIMALS: Sorts = INTEGER | BOOL | IN_STRINGS;

const SPELLED: [(Sorts, Type); 7] = [
    (BOOL, Type::Bool),
    (DATE, Type::Date),
    (TIMESTAMP, Type::Timestamp(6)),
    (TIMESTAMP_TZ, Type::TimestampTz(6)),
    (TIME, Type::Time(6)),
    (INTERVAL, Type::Interval),
    (UUID, Type::Uuid),
];
/// Round sizes, so that the next file is likely to fit. Parquet keeps the first in 64 bits.
const PRECISIONS: [usize; 2] = [18, 38];

#[derive(Clone)]
pub struct Guess {
    possible: Sorts,
    has_values: bool,
    whole_digits: usize,
    least_scale: usize,
    most_scale: usize,
    /// Some number's mark cannot be one between thousands, as it could in `1,234`.
    has_clear_mark: bool,
    scratch: (Batch, Vec<u8>),
}

impl Default for Guess {
    fn default() -> Self {
        Self {
            possible: Sorts::MAX,
            has_values: false,
            whole_digits: 0,
            least_scale: usize::MAX,
            most_scale: 0,
            has_clear_mark: false,
            scratch: Default::default(),
        }
    }
}

impl Guess {
    /// A value that may be of these sorts, if it is spelled as one.
    #[inline]
    pub fn see(&mut self, text: &[u8], sorts: Sorts) {
        self.see_known(sorts);
        if self.possible & (NUMBERS | DECIMAL_COMMA) != 0
            && let Some(sorts) = self.measure(text)
        {
            self.possible &= sorts;
        } else if self.possible != 0 {
            self.possible = self.spelled(text);
        }
    }

    /// A value that the format says is a number, as `1e-7` can be.
    pub fn see_number(&mut self, text: &[u8]) {
        let sorts = self.measure(text).unwrap_or_else(|| {
            (self.least_scale, self.most_scale) = (0, usize::MAX);
            self.scratch.0.clear();
            self.scratch.0.push_parsed(text, Type::Decimal(None)).map_or(0, |()| DECIMAL_POINT)
        });
        self.see_known(sorts & NUMBERS);
    }

    #[inline]
    pub fn see_known(&mut self, sorts: Sorts) {
        self.has_values = true;
        self.possible &= sorts;
    }

    pub fn merge(&mut self, other: &Self) {
        self.possible &= other.possible;
        self.has_values |= other.has_values;
        self.whole_digits = self.whole_digits.max(other.whole_digits);
        self.least_scale = self.least_scale.min(other.least_scale);
        self.most_scale = self.most_scale.max(other.most_scale);
        self.has_clear_mark |= other.has_clear_mark;
    }

    /// Leaves text as text where every mark could as well stand between thousands.
    pub fn doubt_marks(&mut self) {
        if self.most_scale > 0 && !self.has_clear_mark {
            self.possible = 0;
        }
    }

    pub fn has_decimal_commas(&self) -> bool {
        self.possible == DECIMAL_COMMA
    }

    /// None if there were no values.
    pub fn kind(&self) -> Option<Type> {
        self.has_values.then(|| {
            if self.possible & INTEGER != 0 {
                Type::Int64
            } else if self.possible & (DECIMAL_POINT | DECIMAL_COMMA) != 0 {
                // A fixed scale would turn 1.5 into 1.50.
                let fits = |&digits: &usize| {
                    self.least_scale == self.most_scale && self.whole_digits + self.most_scale <= digits
                };
                Type::Decimal(PRECISIONS.into_iter().find(fits).map(|digits| (digits as u16, self.most_scale as u16)))
            } else {
                SPELLED.iter().find(|(sort, _)| self.possible & sort != 0).map_or(Type::Text(None), |(_, kind)| *kind)
            }
        })
    }

    /// The sorts of a number in plain digits.
    #[inline]
    fn measure(&mut self, text: &[u8]) -> Option<Sorts> {
        let unsigned = text.strip_prefix(b"-").unwrap_or(text);
        let (whole, rest) = unsigned.split_at(unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let (sorts, fraction) = match rest {
            [] if whole.len() < 19 || str::from_utf8(text).ok()?.parse::<i64>().is_ok() => {
                (NUMBERS | DECIMAL_COMMA, rest)
            }
            [] => (DECIMAL_POINT | DECIMAL_COMMA, rest),
            [b'.', fraction @ ..] if !fraction.is_empty() => (DECIMAL_POINT, fraction),
            [b',', fraction @ ..] if !fraction.is_empty() => (DECIMAL_COMMA, fraction),
            _ => return None,
        };
        let is_below_one = whole == b"0";
        let is_minus_zero = is_below_one && text[0] == b'-' && fraction.iter().all(|&digit| digit == b'0');
        let is_plain = (is_below_one || *whole.first()? != b'0') && fraction.iter().all(u8::is_ascii_digit);
        (is_plain && !is_minus_zero && text.len() <= 1000).then(|| {
            self.whole_digits = self.whole_digits.max(whole.len());
            self.least_scale = self.least_scale.min(fraction.len());
            self.most_scale = self.most_scale.max(fraction.len());
            self.has_clear_mark |= !fraction.is_empty() && (fraction.len() != 3 || whole.len() > 3 || is_below_one);
            sorts
        })
    }

    /// The sort, among those still possible, whose text form this is.
    fn spelled(&mut self, text: &[u8]) -> Sorts {
        if self.possible & DATE != 0 && is_date(text) {
            return DATE;
        }
        let (cell, written) = &mut self.scratch;
        let is_spelling = |&&(sort, kind): &&(Sorts, Type)| {
            let has_real_day = sort & (TIMESTAMP | TIMESTAMP_TZ) == 0 || text.get(..10).is_some_and(is_date);
            if self.possible & sort & !DATE == 0 || !has_real_day {
                return false;
            }
            cell.clear();
            written.clear();
            cell.push_parsed(text, kind).is_some_and(|()| {
                Value::decode(Some(&cell.bytes()[4..]), kind).write_text(written);
                written == text
            })
        };
        SPELLED.iter().find(is_spelling).map_or(0, |(sort, _)| *sort)
    }
}

/// Whether the text reads as a number, a date or the like, rather than as a name.
pub fn is_value(text: &str) -> bool {
    let mut guess = Guess::default();
    guess.see(text.trim().as_bytes(), ALL_BUT_DECIMALS | NUMBERS | DECIMAL_COMMA);
    guess.possible != 0
}

#[inline]
fn is_date(text: &[u8]) -> bool {
    let &[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2] = text else { return false };
    let digits = [y1, y2, y3, y4, m1, m2, d1, d2].map(|digit| digit.wrapping_sub(b'0'));
    let pair = |at: usize| digits[at] * 10 + digits[at + 1];
    digits.iter().all(|&digit| digit < 10) && {
        let (year, month, day) = (i32::from(pair(0)) * 100 + i32::from(pair(2)), pair(4), pair(6));
        let is_in_any_year = (1..=12).contains(&month) && (1..=28).contains(&day);
        year > 0 && (is_in_any_year || calendar::days(calendar::Civil { year, month, day }).is_some())
    }
}

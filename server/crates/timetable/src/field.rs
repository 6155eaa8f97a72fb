//! Lists and ranges of minutes, hours, days and months, as in `1-5`, `*/15` or `mon,thu`.

/// Numbers from 0 to 63.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Set(u64);

impl Set {
    pub fn has(self, number: u8) -> bool {
        self.0 >> number & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn first_from(self, number: u8) -> Option<u8> {
        let rest = self.0 >> number;
        (rest != 0).then(|| number + rest.trailing_zeros() as u8)
    }

    pub fn iter(self) -> impl Iterator<Item = u8> + Clone {
        (0..64).filter(move |&number| self.has(number))
    }
}

impl Extend<u8> for Set {
    fn extend<I: IntoIterator<Item = u8>>(&mut self, numbers: I) {
        numbers.into_iter().for_each(|number| self.0 |= 1 << number);
    }
}

impl FromIterator<u8> for Set {
    fn from_iter<I: IntoIterator<Item = u8>>(numbers: I) -> Self {
        let mut set = Self::default();
        set.extend(numbers);
        set
    }
}

/// Stands for `L` among the days of the month.
pub const LAST_DAY: u8 = 32;

#[derive(PartialEq)]
pub struct Field {
    noun: &'static str,
    low: u8,
    high: u8,
    /// The names of `low` and the numbers after it. Their first three letters also serve.
    names: &'static [&'static str],
    choices: &'static str,
}

pub const MINUTE: Field = Field { noun: "a minute", low: 0, high: 59, names: &[], choices: "0 to 59" };
pub const HOUR: Field = Field { noun: "an hour", low: 0, high: 23, names: &[], choices: "0 to 23" };
pub const DAY: Field =
    Field { noun: "a day of the month", low: 1, high: 31, names: &[], choices: "1 to 31, or L for the last" };
pub const MONTH: Field = Field {
    noun: "a month",
    low: 1,
    high: 12,
    names: &[
        "January",
        "February",
        "March",
        "April",
        "May",
        "June",
        "July",
        "August",
        "September",
        "October",
        "November",
        "December",
    ],
    choices: "1 to 12, or jan to dec",
};
/// Both 0 and 7 are Sunday; a set holds it as 0.
pub const WEEKDAY: Field = Field {
    noun: "a weekday",
    low: 0,
    high: 7,
    names: &["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"],
    choices: "mon to sun, or 0 to 7 with Sunday at both ends",
};

impl Field {
    pub fn all(&self) -> Set {
        (self.low..=self.high).map(|number| self.stored(number)).collect()
    }

    pub fn name(&self, number: u8) -> &'static str {
        self.names[usize::from(self.stored(number) - self.low)]
    }

    /// Reads a field of a cron line.
    pub fn read(&self, text: &str) -> Result<Set, String> {
        let mut set = Set::default();
        for item in text.split(',') {
            set.extend(self.item(item)?.map(|number| self.stored(number)));
        }
        Ok(set)
    }

    fn item(&self, item: &str) -> Result<impl Iterator<Item = u8>, String> {
        let (range, step) = item.split_once('/').map_or((item, None), |(range, step)| (range, Some(step)));
        let (first, last) = match (range.split_once('-'), step) {
            (None, _) if range == "*" => (self.low, self.high),
            (None, None) if *self == DAY && is_last(range) => (LAST_DAY, LAST_DAY),
            (None, None) => self.number(range).map(|number| (number, number))?,
            (None, Some(step)) => {
                let first = self.number(range)?;
                return Err(format!("`{item}` has a step but no range; write `{first}-{}/{step}`.", self.high));
            }
            (Some((first, last)), _) => (self.number(first)?, self.number(last)?),
        };
        if first > last {
            // Cron takes such a range and matches nothing, which nobody means.
            let rest = if self.stored(self.high) == last { String::new() } else { format!(",{}-{last}", self.low) };
            return Err(format!("The range `{range}` runs backwards; write `{first}-{}{rest}`.", self.high));
        }
        let step = step.map_or(Some(1), digits).filter(|&step| step > 0);
        let step = step.ok_or_else(|| format!("The step in `{item}` must be a number from 1 up."))?;
        Ok((first..=last).step_by(step.into()))
    }

    fn number(&self, text: &str) -> Result<u8, String> {
        let is_named = |name: &&str| text.eq_ignore_ascii_case(name) || text.eq_ignore_ascii_case(&name[..3]);
        let named = || self.names.iter().zip(self.low..).find(|(name, _)| is_named(name)).map(|(_, number)| number);
        let number = digits(text).and_then(|number| u8::try_from(number).ok()).or_else(named);
        number
            .filter(|number| (self.low..=self.high).contains(number))
            .ok_or_else(|| format!("`{text}` is not {}; use {}.", self.noun, self.choices))
    }

    fn stored(&self, number: u8) -> u8 {
        if *self == WEEKDAY { number % 7 } else { number }
    }
}

/// Reads a weekday or a range of them outside a cron line, where `sat-sun` and `fri-mon` go round the week's end.
pub fn weekdays(text: &str) -> Result<Set, String> {
    let (first, last) = text.split_once("..").or_else(|| text.split_once('-')).unwrap_or((text, text));
    let (first, last) = (WEEKDAY.number(first.trim())?, WEEKDAY.number(last.trim())?);
    Ok((first..=if last < first { last + 7 } else { last }).map(|day| day % 7).collect())
}

/// Unlike `parse`, this takes no sign.
pub fn digits(text: &str) -> Option<u16> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

fn is_last(text: &str) -> bool {
    text.eq_ignore_ascii_case("L") || text.eq_ignore_ascii_case("last")
}

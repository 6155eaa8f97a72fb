//! When a job runs by itself. The `timetable` crate checks these definitions and works out their times.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, de};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::{
    job::variables,
    replication::is_default,
    scalar::Scalar,
    time::{Period, Timestamp},
};

const MINUTE: Period = Period::seconds(60);
const HOUR: Period = Period::seconds(3600);

/// A job's times, as either `cron` or `every`, and what happens when one cannot be kept.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Schedule {
    /// The five fields of Debian's cron, with `L` for the month's last day, or a word such as `@daily`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cron: Option<String>,
    /// An interval such as `15m` or `2h`, or `hour`, `day`, `week`, `month`, `month-end` or `last-working-day`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, example = "day"))]
    pub every: Option<Every>,
    /// Weekdays such as `sat` or `mon-fri`; for `month`, days of the month such as `15` or `last`.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    pub on: Vec<String>,
    /// Times of day such as `02:30`; for `hour`, minutes such as `:15`. Default: the start of the day or hour.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    pub at: Vec<String>,
    /// Keeps an interval within hours of the day, such as `08:00-18:00` or `22:00-06:00`, both ends included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub between: Option<String>,
    /// An IANA name such as `Europe/Berlin`. Default: the server's, which is then saved here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    /// Calendars on whose days nothing is planned.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    pub calendars: Vec<String>,
    /// Default: as it is saved, or true for a new schedule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub missed: Missed,
    /// How late a missed time may still start. Default: an hour for `latest`, no limit for `all`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest_start: Option<Period>,
    #[serde(skip_serializing_if = "is_default")]
    pub overlap: Overlap,
    #[serde(skip_serializing_if = "is_default")]
    pub disable_on_failure: bool,
    /// Values for the job's parameters, in place of their defaults.
    #[serde(deserialize_with = "variables", skip_serializing_if = "BTreeMap::is_empty")]
    pub params: BTreeMap<String, String>,
}

/// How often a schedule that has no cron line fires.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Scalar", into = "String")]
pub enum Every {
    Interval(Period),
    Hour,
    Day,
    Week,
    Month,
    MonthEnd,
    /// The month's last day from Monday to Friday that no calendar of the schedule excludes.
    LastWorkingDay,
}

/// Which of the times that passed while the server was off still run.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Missed {
    Skip,
    #[default]
    Latest,
    All,
}

/// What a time does that comes while the schedule's last run has not ended.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Overlap {
    Skip,
    #[default]
    #[serde(alias = "queue-one")]
    QueueOne,
    #[serde(alias = "queue-all")]
    QueueAll,
    Replace,
}

/// Days on which the schedules that name it plan nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Calendar {
    /// Unique in any letter case.
    pub name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// Dates (`2027-03-26`), yearly days (`12-25`), ranges of either (`12-24..01-02`) and weekdays (`sun`, `sat-sun`).
    #[serde(default, deserialize_with = "one_or_many")]
    pub days: Vec<String>,
}

/// What a schedule means, for the editor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SchedulePreview {
    pub words: String,
    /// The schedule's zone, or else the server's.
    pub zone: String,
    /// The next times, earliest first.
    pub times: Vec<Timestamp>,
    /// The same, as the clocks of that zone show them.
    pub local_times: Vec<String>,
}

impl Schedule {
    pub fn is_enabled(&self) -> bool {
        self.enabled.unwrap_or(true)
    }

    /// How late a missed time may start, with the default filled in; none if there is no limit.
    pub fn latest_start_or_default(&self) -> Option<Period> {
        self.latest_start.or((self.missed == Missed::Latest).then_some(HOUR))
    }

    /// A few words for a grid cell.
    pub fn frequency(&self) -> String {
        match self.every {
            None => self.cron.clone().unwrap_or_default(),
            Some(Every::Interval(MINUTE)) => "Every minute".into(),
            Some(Every::Hour | Every::Interval(HOUR)) => "Hourly".into(),
            Some(Every::Interval(length)) if length.0 % HOUR.0 == 0 => format!("Every {} h", length.0 / HOUR.0),
            Some(Every::Interval(length)) => format!("Every {} min", length.0 / MINUTE.0),
            Some(Every::Day) => "Daily".into(),
            Some(Every::Week) => "Weekly".into(),
            Some(Every::Month) => "Monthly".into(),
            Some(Every::MonthEnd) => "Month end".into(),
            Some(Every::LastWorkingDay) => "Last working day".into(),
        }
    }
}

impl Every {
    const NAMED: [Self; 6] = [Self::Hour, Self::Day, Self::Week, Self::Month, Self::MonthEnd, Self::LastWorkingDay];
}

impl fmt::Display for Every {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Interval(length) => return length.fmt(f),
            Self::Hour => "hour",
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
            Self::MonthEnd => "month-end",
            Self::LastWorkingDay => "last-working-day",
        })
    }
}

impl FromStr for Every {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let word = text.trim().to_lowercase().replace([' ', '_'], "-");
        let named = Self::NAMED.into_iter().find(|every| every.to_string() == word);
        let interval = || if word == "minute" { Some(MINUTE) } else { text.parse().ok() };
        named.or_else(|| interval().map(Self::Interval)).ok_or_else(|| {
            let named = Self::NAMED.map(String::from).join(", ");
            format!("`{text}` is not a frequency; write an interval with its unit, such as 15m, or one of {named}")
        })
    }
}

impl TryFrom<Scalar> for Every {
    type Error = String;

    fn try_from(text: Scalar) -> Result<Self, String> {
        text.0.parse()
    }
}

impl From<Every> for String {
    fn from(every: Every) -> Self {
        every.to_string()
    }
}

/// Reads `at = "02:30"` as `at = ["02:30"]`, and `on = 15` as `on = ["15"]`.
fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Texts {
        One(Scalar),
        Many(Vec<Scalar>),
    }

    match Texts::deserialize(deserializer) {
        Ok(Texts::One(text)) => Ok(vec![text.0]),
        Ok(Texts::Many(texts)) => Ok(texts.into_iter().map(|text| text.0).collect()),
        Err(_) => Err(de::Error::custom("expected a text or a list of texts; put each date or time in quotes")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(json: &str) -> Schedule {
        serde_json::from_str(json).unwrap()
    }

    #[test]
    fn a_schedule_is_written_in_one_spelling_and_without_its_defaults() {
        let schedule = read(r#"{"every": "Month", "on": [1, "last"], "at": "02:30", "overlap": "queue-one"}"#);
        assert_eq!(serde_json::to_string(&schedule).unwrap(), r#"{"every":"month","on":["1","last"],"at":["02:30"]}"#);
    }

    #[test]
    fn every_frequency_reads_back_and_has_its_words() {
        for (every, words) in [
            ("minute", "Every minute"),
            ("15 minutes", "Every 15 min"),
            ("90m", "Every 90 min"),
            ("6h", "Every 6 h"),
            ("hour", "Hourly"),
            ("month end", "Month end"),
            ("last_working_day", "Last working day"),
        ] {
            let schedule = read(&format!(r#"{{"every": "{every}"}}"#));
            assert_eq!(schedule.frequency(), words);
            assert_eq!(read(&serde_json::to_string(&schedule).unwrap()), schedule);
        }
        assert!(serde_json::from_str::<Schedule>(r#"{"every": 15}"#).unwrap_err().to_string().contains("its unit"));
    }
}

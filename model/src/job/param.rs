//! A parameter that a job declares.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::{
    name::{did_you_mean, find_name},
    replication::is_default,
    scalar::{self, Scalar},
};

/// Written as its default alone if it is free text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self", default, deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Param {
    #[serde(skip_serializing_if = "is_default")]
    pub r#type: ParamType,
    /// Without one, each run must give a value. An empty one makes the parameter optional.
    #[serde(deserialize_with = "scalar::optional", skip_serializing_if = "is_default")]
    pub default: Option<String>,
    /// If there are any, the only values allowed.
    #[serde(deserialize_with = "scalar::list", skip_serializing_if = "is_default")]
    pub choices: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum ParamType {
    #[default]
    Text,
    Integer,
    Number,
    Boolean,
    Date,
}

impl Param {
    pub fn text(default: impl Into<String>) -> Self {
        Self { default: Some(default.into()), ..Self::default() }
    }

    /// A value in the one spelling that tasks get.
    pub fn read(&self, typed: &str) -> Result<String, String> {
        if typed.is_empty() && self.default.as_deref() == Some("") {
            return Ok(String::new());
        }
        let (value, choices) = (self.r#type.read(typed)?, self.choices.iter().map(String::as_str));
        match find_name(&value, choices.clone()) {
            Some(position) => Ok(self.choices[position].clone()),
            None if self.choices.is_empty() => Ok(value),
            None => Err(format!("Use one of: {}.{}", self.choices.join(", "), did_you_mean(typed, choices))),
        }
    }
}

impl ParamType {
    pub const ALL: &[Self] = Self::VARIANTS;

    pub fn read(self, typed: &str) -> Result<String, String> {
        let text = typed.trim();
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        let (value, cure) = match self {
            Self::Text => return Ok(typed.into()),
            // Without leading zeros, which a shell's arithmetic reads as octal.
            Self::Integer => (text.parse::<i64>().ok().map(|number| number.to_string()), "Use a whole number."),
            Self::Number => {
                let is_number = text.strip_prefix('-').unwrap_or(text).splitn(2, '.').all(is_digits);
                (is_number.then(|| text.into()), "Use a number such as 12 or -0.5, with a point for decimals.")
            }
            Self::Boolean => {
                let value = match text.to_ascii_lowercase().as_str() {
                    "true" | "yes" | "on" | "1" => Some("true".into()),
                    "false" | "no" | "off" | "0" => Some("false".into()),
                    _ => None,
                };
                (value, "Use true or false.")
            }
            Self::Date => {
                let date = text.parse::<jiff::civil::Date>().ok().filter(|_| text.len() <= "2027-03-28".len());
                (date.map(|date| date.to_string()), "Use a date such as 2027-03-28.")
            }
        };
        value.ok_or_else(|| cure.into())
    }
}

impl Serialize for Param {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.default {
            Some(default) if *self == Self::text(default) => serializer.serialize_str(default),
            _ => Self::serialize(self, serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Param {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        scalar::or_table(deserializer)
    }
}

impl scalar::Shorthand for Param {
    fn from_scalar(Scalar(default): Scalar) -> Self {
        Self::text(default)
    }

    fn from_table<'de, D: Deserializer<'de>>(table: D) -> Result<Self, D::Error> {
        Self::deserialize(table)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(param: &str, typed: &str) -> Result<String, String> {
        serde_json::from_str::<Param>(param).unwrap().read(typed)
    }

    #[test]
    fn a_value_takes_one_spelling_or_is_refused() {
        for (param, typed, expected) in [
            ("3", " x ", Some(" x ")),
            (r#"{"type": "integer"}"#, " 007", Some("7")),
            (r#"{"type": "integer"}"#, "", None),
            (r#"{"type": "integer", "default": ""}"#, "", Some("")),
            (r#"{"type": "integer", "choices": [1, 2]}"#, "3", None),
            (r#"{"type": "number"}"#, "-0.50", Some("-0.50")),
            (r#"{"type": "number"}"#, "1,5", None),
            (r#"{"type": "boolean"}"#, "Yes", Some("true")),
            (r#"{"type": "date"}"#, "20270328", Some("2027-03-28")),
            (r#"{"type": "date"}"#, "2027-02-30", None),
            (r#"{"type": "date"}"#, "2027-03-28T02:30", None),
            (r#"{"choices": ["north", "south"]}"#, "NORTH", Some("north")),
        ] {
            assert_eq!(read(param, typed).ok().as_deref(), expected, "{param} {typed}");
        }
    }

    #[test]
    fn only_free_text_is_written_short() {
        for text in [r#""north""#, r#"{"type":"integer","default":"3"}"#, "{}"] {
            assert_eq!(serde_json::to_string(&serde_json::from_str::<Param>(text).unwrap()).unwrap(), text);
        }
    }
}

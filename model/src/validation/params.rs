//! The rules for the parameters that a job declares, and for a run's values.

use std::collections::HashSet;

use super::{FieldError, Findings, MAX_VARIABLES, check_line, check_value};
use crate::{
    job::{JobSpec, Variables},
    name,
};

const MAX_CHOICES: usize = 1000;
const MAX_LOCALE_BYTES: usize = 64;

impl Findings {
    pub(super) fn params(&mut self, job: &JobSpec) {
        self.require("params", job.params.len() <= MAX_VARIABLES, format!("Use at most {MAX_VARIABLES}."));
        let mut names = HashSet::new();
        for (key, param) in job.params.iter().take(MAX_VARIABLES) {
            let field = format!("params.{key}");
            self.add(&field, name::check_variable(key));
            self.add(format!("{field}.description"), check_line(&param.description));
            self.require(
                &field,
                names.insert(name::folded(key)),
                "Another parameter differs from this only in letter case.",
            );
            let choices = format!("{field}.choices");
            self.require(&choices, param.choices.len() <= MAX_CHOICES, format!("Use at most {MAX_CHOICES} choices."));
            let check_choice = |choice: &String| match check_line(choice).and(param.r#type.read(choice)) {
                Ok(spelling) if spelling == *choice => Ok(()),
                Ok(spelling) => Err(format!("Write the choice `{choice}` as `{spelling}`.")),
                Err(cure) => Err(format!("A choice does not fit. {cure}")),
            };
            self.add(choices, param.choices.iter().take(MAX_CHOICES).try_for_each(check_choice));
            if let Some(default) = &param.default {
                let fits = param.read(default).map_err(|cure| format!("The default does not fit. {cure}"));
                self.add(format!("{field}.default"), check_value(default).and(fits.map(drop)));
            }
        }
        if let Some(schedule) =
            job.schedule.as_ref().filter(|_| self.0.iter().all(|it| !it.field.starts_with("params")))
        {
            let faults = resolve_params(job, schedule.params.clone()).err().into_iter().flatten();
            self.0.extend(faults.map(|fault| fault.within("schedule")));
        }
    }
}

/// A request's values, under the job's names and in their one spelling. A name that the job does not declare is
/// refused, since a typing error would otherwise run the default unnoticed.
pub fn read_params(job: &JobSpec, given: Variables) -> Result<Variables, Vec<FieldError>> {
    let (mut found, mut params) = (Findings::default(), Variables::new());
    for (key, value) in given.into_iter().take(MAX_VARIABLES + 1) {
        let read = match job.param(&key) {
            Some((name, param)) => check_value(&value).and(param.read(&value)).map(|value| (name.clone(), value)),
            None => {
                let hint = name::did_you_mean(&key, job.params.keys().map(String::as_str));
                Err(format!("The job declares no such parameter in its `params`.{hint}"))
            }
        };
        found.add(format!("params.{key}"), read.map(|pair| params.extend([pair])));
    }
    if found.0.is_empty() { Ok(params) } else { Err(found.0) }
}

/// As `read_params`, with the job's defaults for the rest.
pub fn resolve_params(job: &JobSpec, given: Variables) -> Result<Variables, Vec<FieldError>> {
    let (mut found, mut params) = (Findings::default(), read_params(job, given)?);
    for (name, param) in &job.params {
        if !params.contains_key(name) {
            let default = param.default.as_deref().ok_or_else(|| "Give a value; it has no default.".to_owned());
            let value = default.and_then(|default| param.read(default));
            found.add(format!("params.{name}"), value.map(|value| params.extend([(name.clone(), value)])));
        }
    }
    if found.0.is_empty() { Ok(params) } else { Err(found.0) }
}

pub fn check_locale(locale: &str) -> Result<(), String> {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || "_.-@".contains(c);
    let fits = locale.starts_with(|c: char| c.is_ascii_alphabetic()) && locale.len() <= MAX_LOCALE_BYTES;
    (fits && locale.chars().all(is_legal)).then_some(()).ok_or_else(|| "Use a locale such as de_DE.UTF-8.".into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::validation::check_job;

    fn job(params: &str) -> JobSpec {
        serde_json::from_str(&format!(r#"{{"name": "a", "params": {params}}}"#)).unwrap()
    }

    #[test]
    fn a_parameter_matches_in_any_case_and_a_mistyped_or_missing_one_is_refused() {
        let one = |key: &str, value: &str| Variables::from([(key.into(), value.into())]);
        let (optional, required) = (job(r#"{"region": "north"}"#), job(r#"{"region": {}}"#));
        assert_eq!(resolve_params(&optional, one("REGION", "south")), Ok(one("region", "south")));
        assert_eq!(resolve_params(&optional, Variables::new()), Ok(one("region", "north")));
        let fault = |job, given| resolve_params(job, given).unwrap_err().remove(0).message;
        assert!(fault(&optional, one("regoin", "south")).contains("Did you mean `region`?"));
        assert!(fault(&required, Variables::new()).contains("no default"));
    }

    #[test]
    fn defaults_and_choices_must_fit_the_type() {
        let params = r#"{"a": {"type": "date", "default": "today"}, "b": {"type": "integer", "choices": ["01"]},
                         "c": {"choices": ["x"], "default": "y"}, "d": {"type": "boolean", "default": true}}"#;
        let fields: Vec<_> = check_job(&job(params)).into_iter().map(|fault| fault.field).collect();
        assert_eq!(fields, ["params.a.default", "params.b.choices", "params.c.default"]);
    }
}

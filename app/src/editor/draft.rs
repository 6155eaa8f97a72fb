//! A job as it stands in the form: text as typed, right or wrong.

use std::str::FromStr;

use jobdeck_model::{
    job::{JobSpec, Task, Variables},
    replication::Replication,
    status::Priority,
    validation::{self, FieldError},
};

/// A parameter or an environment variable.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variable {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Draft {
    pub name: String,
    pub folder: String,
    pub description: String,
    pub priority: Priority,
    pub timeout: String,
    pub concurrency: String,
    pub shell: String,
    pub working_dir: String,
    pub warning_exit_codes: String,
    pub continue_on_error: bool,
    pub leave_running: bool,
    pub log_cap_mib: String,
    pub params: Vec<Variable>,
    pub env: Vec<Variable>,
    pub replicate: Option<Replication>,
    pub tasks: Vec<Task>,
}

impl From<JobSpec> for Draft {
    fn from(job: JobSpec) -> Self {
        let listed =
            |variables: Variables| variables.into_iter().map(|(name, value)| Variable { name, value }).collect();
        Self {
            name: job.name,
            folder: job.folder,
            description: job.description,
            priority: job.priority,
            timeout: job.timeout.map(String::from).unwrap_or_default(),
            concurrency: job.concurrency.to_string(),
            shell: job.shell.unwrap_or_default(),
            working_dir: job.working_dir.unwrap_or_default(),
            warning_exit_codes: job.warning_exit_codes.iter().map(u8::to_string).collect::<Vec<_>>().join(", "),
            continue_on_error: job.continue_on_error,
            leave_running: job.leave_running,
            log_cap_mib: job.log_cap_mib.map(|cap| cap.to_string()).unwrap_or_default(),
            params: listed(job.params),
            env: listed(job.env),
            replicate: job.replicate,
            tasks: job.tasks,
        }
    }
}

impl Draft {
    /// The definition, or every fault in it.
    pub fn check(&self) -> Result<JobSpec, Vec<FieldError>> {
        let mut reader = Reader::default();
        let codes = self.warning_exit_codes.split([',', ' ']).filter_map(given);
        // No `..` here: a field added to the definition must be added to the form, or an edit would reset it.
        let job = JobSpec {
            name: self.name.clone(),
            folder: self.folder.clone(),
            description: self.description.clone(),
            priority: self.priority,
            timeout: given(&self.timeout).and_then(|text| reader.note("timeout", text.parse())),
            concurrency: reader.number("concurrency", &self.concurrency, "Enter a whole number.").unwrap_or(1),
            shell: given(&self.shell),
            working_dir: given(&self.working_dir),
            warning_exit_codes: codes.filter_map(|code| reader.number("warning_exit_codes", &code, CODES)).collect(),
            continue_on_error: self.continue_on_error,
            leave_running: self.leave_running,
            log_cap_mib: given(&self.log_cap_mib)
                .and_then(|cap| reader.number("log_cap_mib", &cap, "Enter a whole number.")),
            params: reader.variables("params", &self.params),
            env: reader.variables("env", &self.env),
            replicate: self.replicate.clone(),
            tasks: self.tasks.clone(),
        };
        reader.errors.extend(validation::check_job(&job));
        if reader.errors.is_empty() { Ok(job) } else { Err(reader.errors) }
    }
}

const CODES: &str = "Use codes from 1 to 255, with commas between.";

fn given(text: &str) -> Option<String> {
    (!text.trim().is_empty()).then(|| text.into())
}

/// Collects the faults in text that cannot even become a definition.
#[derive(Default)]
struct Reader {
    errors: Vec<FieldError>,
}

impl Reader {
    fn note<T>(&mut self, field: &str, outcome: Result<T, String>) -> Option<T> {
        outcome.map_err(|message| self.errors.push(FieldError { field: field.into(), message })).ok()
    }

    fn number<T: FromStr>(&mut self, field: &str, text: &str, cure: &str) -> Option<T> {
        self.note(field, text.trim().parse().map_err(|_| cure.into()))
    }

    fn variables(&mut self, field: &str, listed: &[Variable]) -> Variables {
        let mut variables = Variables::new();
        for Variable { name, value } in listed.iter().filter(|&variable| *variable != Variable::default()) {
            if variables.insert(name.clone(), value.clone()).is_some() {
                self.note::<()>(&format!("{field}.{name}"), Err("This name is used twice.".into()));
            }
        }
        variables
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_survives_the_form() {
        let job: JobSpec = serde_json::from_str(
            r#"{"name": "a b", "folder": "ops", "description": " two\r\nlines ", "priority": "low", "timeout": "1h5ms",
                "concurrency": 3, "shell": "sh -e ", "working_dir": "/srv/a ", "warning_exit_codes": [3, 1],
                "continue_on_error": true, "leave_running": true, "log_cap_mib": 2, "params": {"empty": ""},
                "env": {"A": "x\ny"}, "tasks": [{"run": " true\n"}, {"name": "b", "run": "false"}]}"#,
        )
        .unwrap();
        for job in [job, JobSpec::named("bare")] {
            assert_eq!(Draft::from(job.clone()).check(), Ok(job));
        }
    }

    #[test]
    fn text_that_cannot_be_read_is_a_fault_at_its_field() {
        let twice = Variable { name: "a".into(), value: "1".into() };
        let draft = Draft {
            timeout: "30".into(),
            concurrency: "many".into(),
            warning_exit_codes: "3, 256".into(),
            log_cap_mib: "1.5".into(),
            params: vec![twice.clone(), Variable::default(), twice],
            env: vec![Variable { name: String::new(), value: "nameless".into() }],
            ..JobSpec::named("a").into()
        };
        let fields: Vec<_> = draft.check().unwrap_err().into_iter().map(|error| error.field).collect();
        assert_eq!(fields, ["timeout", "concurrency", "warning_exit_codes", "log_cap_mib", "params.a", "env."]);
    }
}

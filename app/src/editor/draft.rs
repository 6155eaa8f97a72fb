//! A job as it stands in the form: text as typed, right or wrong.

use std::str::FromStr;

use jobdeck_model::{
    job::{JobSpec, JobType, Task, Variables},
    replication::{Mode, Replication},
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
    pub job_type: JobType,
    /// Its figures are the four texts that follow.
    pub replication: Replication,
    pub parallel: String,
    pub batch_size: String,
    pub command_timeout: String,
    pub rate_limit: String,
    pub tasks: Vec<Task>,
    /// For the settings that have no field.
    pub saved: JobSpec,
    /// Tasks of the types that were tried before, in case the user goes back to one.
    pub set_aside: Vec<(JobType, Task)>,
}

impl From<JobSpec> for Draft {
    fn from(job: JobSpec) -> Self {
        let listed =
            |variables: Variables| variables.into_iter().map(|(name, value)| Variable { name, value }).collect();
        let saved = job.clone();
        let (job_type, replication) = (job.r#type(), job.replicate.unwrap_or_default());
        let typed = |number: Option<u32>| number.map(|number| number.to_string()).unwrap_or_default();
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
            log_cap_mib: typed(job.log_cap_mib),
            params: listed(job.params.into_iter().map(|(name, it)| (name, it.default.unwrap_or_default())).collect()),
            saved,
            env: listed(job.env),
            job_type,
            parallel: typed(replication.parallel),
            batch_size: typed(replication.batch_size),
            command_timeout: replication.command_timeout.map(String::from).unwrap_or_default(),
            rate_limit: typed(replication.rate_limit),
            replication,
            tasks: job.tasks,
            set_aside: Vec::new(),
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
            concurrency: reader.number("concurrency", &self.concurrency, WHOLE).unwrap_or(1),
            shell: given(&self.shell),
            working_dir: given(&self.working_dir),
            warning_exit_codes: codes.filter_map(|code| reader.number("warning_exit_codes", &code, CODES)).collect(),
            continue_on_error: self.continue_on_error,
            leave_running: self.leave_running,
            log_cap_mib: reader.optional_number("log_cap_mib", &self.log_cap_mib),
            params: reader
                .variables("params", &self.params)
                .into_iter()
                .map(|(name, it)| (name, jobdeck_model::job::Param::text(it)))
                .collect(),
            env: reader.variables("env", &self.env),
            replicate: self.replicate(&mut reader),
            tasks: self.tasks.clone(),
            ..self.saved.clone()
        };
        reader.errors.extend(validation::check_job(&job));
        if reader.errors.is_empty() { Ok(job) } else { Err(reader.errors) }
    }

    /// Commands and statements suit every type, and stay.
    pub fn change_type(&mut self, chosen: JobType) {
        self.tasks.retain(|task| *task != Task::default());
        let rows = self.tasks.extract_if(.., |task| task.is_replication());
        self.set_aside.extend(rows.map(|task| (self.job_type, task)));
        let kept = self.set_aside.extract_if(.., |(job_type, _)| *job_type == chosen);
        self.tasks.splice(..0, kept.map(|(_, task)| task));
        match chosen {
            JobType::Script if self.tasks.is_empty() => self.tasks.push(Task::default()),
            JobType::LoadFolder if !self.tasks.iter().any(Task::is_replication) => {
                self.tasks.insert(0, Task { table: Some(String::new()), ..Task::default() });
            }
            _ => {}
        }
        self.job_type = chosen;
        self.replication.mode = mode(chosen).unwrap_or_default();
    }

    /// Leaves out what was typed under another type, since this one has no field for it.
    fn replicate(&self, reader: &mut Reader) -> Option<Replication> {
        let (mode, settings) = (mode(self.job_type)?, self.replication.clone());
        let timeout = given(&self.command_timeout);
        Some(Replication {
            check_columns: if mode == Mode::LoadFolder { Vec::new() } else { settings.check_columns },
            exclude_tables: if mode == Mode::SyncAll { settings.exclude_tables } else { Vec::new() },
            corrections: settings.corrections && mode == Mode::LoadFolder,
            continuous: settings.continuous && mode == Mode::Cdc,
            parallel: reader.optional_number("replicate.parallel", &self.parallel),
            batch_size: reader.optional_number("replicate.batch_size", &self.batch_size),
            command_timeout: timeout.and_then(|text| reader.note("replicate.command_timeout", text.parse())),
            rate_limit: reader.optional_number("replicate.rate_limit", &self.rate_limit),
            ..settings
        })
    }
}

fn mode(job_type: JobType) -> Option<Mode> {
    <&str>::from(job_type).parse().ok()
}

const WHOLE: &str = "Enter a whole number.";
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

    fn optional_number(&mut self, field: &str, text: &str) -> Option<u32> {
        self.number(field, &given(text)?, WHOLE)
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
    fn trying_another_type_loses_nothing() {
        let job: JobSpec = serde_json::from_str(
            r#"{"name": "a", "tasks": [{"table": "t", "key": ["a,b"]}, {"run": "true"}],
                "replicate": {"mode": "sync-all", "from": "a", "to": "b", "exclude_tables": ["x*"], "parallel": 2,
                              "batch_size": 3, "command_timeout": "4s", "rate_limit": 5}}"#,
        )
        .unwrap();
        let mut draft = Draft::from(job.clone());
        for job_type in [JobType::Script, JobType::Standard] {
            draft.change_type(job_type);
            assert_eq!(draft.check().map(|job| (job.r#type(), job.tasks)), Ok((job_type, job.tasks[1..].to_vec())));
        }
        draft.change_type(JobType::LoadFolder);
        draft.change_type(JobType::SyncAll);
        assert_eq!(draft.check(), Ok(job));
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

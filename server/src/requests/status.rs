//! The file `NAME.status`.

use std::{
    fmt::Write,
    fs, io,
    path::{Path, PathBuf},
};

use jobdeck_model::{
    key_value::{self, LineFault},
    list::RunRow,
    run::RunId,
    status::Status,
};

use super::Folder;

const REFUSED: &str = "refused";

#[derive(Default, PartialEq)]
pub struct StatusFile {
    pub run: Option<RunId>,
    status: String,
    line: Option<usize>,
    message: String,
    /// The stamp of the request that it answers. Empty if that is to be tried again as it is.
    pub request: String,
}

impl StatusFile {
    pub fn of_run(run: &RunRow, request: &str) -> Self {
        let (status, message) = (run.status.to_string(), run.reason.clone().unwrap_or_default());
        Self { run: Some(run.id), status, line: None, message, request: request.into() }
    }

    /// The line is 0 for a fault of the whole file.
    pub fn refused(fault: LineFault, request: &str) -> Self {
        let line = Some(fault.line).filter(|&line| line > 0);
        let message = if line.is_some() { fault.to_string() } else { fault.message };
        Self { run: None, status: REFUSED.into(), line, message, request: request.into() }
    }

    pub fn withdrawn(request: &str) -> Self {
        let message = "Stopped before it was submitted.".into();
        Self { status: Status::Canceled.to_string(), message, request: request.into(), ..Self::default() }
    }

    /// `beside` is any file of the request.
    pub fn read(beside: &Path) -> Option<Self> {
        let lines = key_value::read(&Folder::read(&path(beside)).ok()?).ok()?;
        let value = |key| lines.iter().find(|line| line.is(key)).map(|line| line.value.clone()).unwrap_or_default();
        let (run, line) = (value("RUN").parse().ok(), value("LINE").parse().ok());
        Some(Self { run, status: value("STATUS"), line, message: value("MESSAGE"), request: value("REQUEST") })
    }

    pub fn write(&self, beside: &Path) -> io::Result<()> {
        let number = |number: Option<u64>| number.map(|number| number.to_string()).unwrap_or_default();
        let mut text = format!("RUN={}\nSTATUS={}\n", number(self.run), self.status);
        self.line.iter().for_each(|line| _ = writeln!(text, "LINE={line}"));
        _ = writeln!(text, "MESSAGE={}\nREQUEST={}", self.message.replace(char::is_control, " "), self.request);
        Folder::replace(&path(beside), &text)
    }

    pub fn remove(beside: &Path) -> io::Result<()> {
        fs::remove_file(path(beside))
    }

    pub fn is_refusal(&self) -> bool {
        self.status == REFUSED
    }

    pub fn is_final(&self) -> bool {
        self.status.parse().ok().is_none_or(Status::has_ended)
    }
}

pub fn path(beside: &Path) -> PathBuf {
    beside.with_extension("status")
}

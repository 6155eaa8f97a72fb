//! Errors that name the place and the cure, and know whether trying again can help.

use std::{fmt, io};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, Default, PartialEq)]
struct Details {
    message: String,
    table: Option<String>,
    column: Option<String>,
    file: Option<String>,
    row: Option<String>,
    is_usage: bool,
    may_pass: bool,
}

impl Error {
    /// A fault that lasts until a person cures it. `message` is one or more sentences: what is wrong, then what to do.
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), ..Details::default() }))
    }

    /// A fault that may pass by itself, such as a lost connection, a lock or a time-out.
    pub fn passing(message: impl Into<String>) -> Self {
        Self::new(message).lasting_if(false)
    }

    /// The request is malformed, as a URL can be, whatever the databases hold.
    pub fn usage(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), is_usage: true, ..Details::default() }))
    }

    /// A library's error with its causes, after a phrase such as "Cannot connect to PostgreSQL". It is taken to
    /// pass unless it is known not to, so that no lost connection is given up.
    pub fn caused(doing: impl fmt::Display, cause: &(dyn std::error::Error + 'static)) -> Self {
        let mut message = doing.to_string();
        let causes = || std::iter::successors(Some(cause), |cause| cause.source());
        for cause in causes().map(ToString::to_string) {
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        Self::new(message).lasting_if(causes().any(|cause| {
            cause.downcast_ref().is_some_and(Self::needs_person)
                || cause.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::PermissionDenied)
        }))
    }

    /// For a connector that can tell from its server's code.
    pub fn lasting_if(mut self, lasts: bool) -> Self {
        self.0.may_pass = !lasts;
        self
    }

    pub fn needs_person(&self) -> bool {
        !self.0.may_pass
    }

    pub fn is_usage(&self) -> bool {
        self.0.is_usage
    }

    /// Here and below, the first caller knows best.
    pub fn in_table(mut self, table: impl fmt::Display) -> Self {
        self.0.table.get_or_insert_with(|| table.to_string());
        self
    }

    pub fn in_column(mut self, column: &str) -> Self {
        self.0.column.get_or_insert_with(|| column.into());
        self
    }

    pub fn in_file(mut self, file: impl fmt::Display) -> Self {
        self.0.file.get_or_insert_with(|| file.to_string());
        self
    }

    /// `row` reads as "key id = 5" or "line 7".
    pub fn at_row(mut self, row: impl fmt::Display) -> Self {
        self.0.row.get_or_insert_with(|| row.to_string());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { message, table, column, file, row, .. } = &*self.0;
        let named =
            [table.as_ref().map(|name| format!("table {name}")), column.as_ref().map(|name| format!("column {name}"))];
        match named.into_iter().chain([file.clone(), row.clone()]).flatten().collect::<Vec<_>>().join(", ") {
            place if place.is_empty() => f.write_str(message),
            place => write!(f, "In {place}: {message}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self::new(message)
    }
}

impl From<jobdeck_pack::Error> for Error {
    fn from(jobdeck_pack::Error { kind, message }: jobdeck_pack::Error) -> Self {
        Self::new(message).lasting_if(kind != jobdeck_pack::Kind::Passing)
    }
}

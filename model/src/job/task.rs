//! One ordered step of a job.

use serde::{Deserialize, Serialize};

use crate::{
    replication::{Deletes, is_default},
    scalar,
};

/// A command (`run`), a statement (`sql`), or rows to replicate (`table` or `query`).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Task {
    /// Default: its table, or else `task-1`, `task-2` and so on, by position.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// Shell text.
    #[serde(skip_serializing_if = "is_default")]
    pub run: String,
    /// Statements to run on `connection`.
    #[serde(skip_serializing_if = "is_default")]
    pub sql: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub connection: Option<String>,
    /// A table or view of the source; in Load Folder, the destination table.
    #[serde(skip_serializing_if = "is_default")]
    pub table: Option<String>,
    /// A query on the source, whose rows go to the table `to`.
    #[serde(skip_serializing_if = "is_default")]
    pub query: Option<String>,
    /// For Load Folder: a pattern such as `sales-*.csv`. Default: every file of the connection's format.
    #[serde(skip_serializing_if = "is_default")]
    pub files: Option<String>,
    /// The destination table. Default: the source's name.
    #[serde(skip_serializing_if = "is_default")]
    pub to: Option<String>,
    /// Default: all.
    #[serde(skip_serializing_if = "is_default")]
    pub columns: Vec<String>,
    /// A condition in the source's SQL. Like `query` and `sql`, it takes the run's parameters as `:name`.
    #[serde(skip_serializing_if = "is_default")]
    pub filter: Option<String>,
    /// By column, a label: each host gets only the rows in which the column has its label's value.
    #[serde(skip_serializing_if = "is_default")]
    pub host_filter: std::collections::BTreeMap<String, String>,
    /// The columns that tell rows apart. Default: the source's primary key.
    #[serde(skip_serializing_if = "is_default")]
    pub key: Vec<String>,
    /// A time or an integer that rises whenever a row changes. Without one, each run replaces the rows.
    #[serde(skip_serializing_if = "is_default")]
    pub check_column: Option<String>,
    /// Default: `ignore` with a check column, or with a key and parameters; else `hard`.
    #[serde(skip_serializing_if = "is_default")]
    pub deletes: Option<Deletes>,
    /// The check value at which the first load starts.
    #[serde(deserialize_with = "scalar::optional", skip_serializing_if = "is_default")]
    pub start: Option<String>,
    /// How much of the check column is committed at a time: a period such as `7d`, or a number.
    #[serde(deserialize_with = "scalar::optional", skip_serializing_if = "is_default")]
    pub window: Option<String>,
    /// How far before its position a run reads again, where the source cannot show its open transactions.
    /// Default: `5m`, or 1000 for an integer.
    #[serde(deserialize_with = "scalar::optional", skip_serializing_if = "is_default")]
    pub overlap: Option<String>,
}

impl Task {
    pub fn is_replication(&self) -> bool {
        self.table.is_some() || self.query.is_some()
    }

    /// The name that the task has or takes from its table.
    pub fn own_name(&self) -> Option<&str> {
        Some(self.name.as_str()).filter(|name| !name.is_empty()).or(self.table.as_deref()).or(self.to.as_deref())
    }
}

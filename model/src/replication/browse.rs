//! What a look at a connection or a job shows, before anything runs.

use serde::{Deserialize, Serialize};

use super::is_default;

/// A table or view that a connection has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TableInfo {
    /// As a task's `table` takes it.
    pub name: String,
    pub is_view: bool,
    /// An estimate.
    pub rows: Option<u64>,
    pub bytes: Option<u64>,
}

/// A table's shape and first rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TableSample {
    pub columns: Vec<ColumnInfo>,
    pub key: Vec<String>,
    /// Columns that look like check columns, the likeliest first.
    pub suggested_check_columns: Vec<String>,
    /// Values as text, long ones cut.
    pub rows: Vec<Vec<Option<String>>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ColumnInfo {
    pub name: String,
    /// In the connection's own words.
    pub r#type: String,
    pub nullable: bool,
    /// A time or an integer, as a check column must be.
    pub is_ordered: bool,
}

/// What a run would do to one table. Nothing has been written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TablePreview {
    pub task: String,
    pub destination: String,
    /// An estimate.
    pub rows: Option<u64>,
    pub bytes: Option<u64>,
    /// Such as "Creates the table, then merges new and changed rows by updated_at."
    pub plan: String,
    pub sees_deletes: bool,
    pub sample: Option<TableSample>,
    /// One for each column of the sample.
    pub mapping: Vec<MappedColumn>,
    /// Why the run would stop.
    pub error: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct MappedColumn {
    pub destination_type: String,
    /// What the destination's type loses, or which values would stop the run.
    pub caveat: Option<String>,
}

/// Whether a source is ready for capture. Nothing has been changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CaptureCheck {
    /// Each of these keeps a run from starting.
    pub missing: Vec<Finding>,
    /// Risks that do not, such as a source that would keep its log without limit.
    pub warnings: Vec<Finding>,
    /// What Jobdeck creates or changes in the source, each a phrase such as "the replication slot jobdeck_1f".
    pub creates: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Finding {
    /// Whole sentences.
    pub problem: String,
    /// The statement that puts it right, if there is one.
    pub fix: Option<String>,
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.problem)?;
        self.fix.iter().try_for_each(|fix| write!(f, " Run: {fix}"))
    }
}

/// A task whose rows are to be sampled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SampleRequest {
    #[serde(flatten)]
    pub task: crate::job::Task,
    /// As its job declares them. The query and filter take their defaults.
    #[serde(default, skip_serializing_if = "is_default")]
    pub params: std::collections::BTreeMap<String, crate::job::Param>,
}

//! How a task will copy its rows, as far as the editor can tell. The preview asks the run's own code.

use jobdeck_model::{
    job::Task,
    replication::{Deletes, ExistingRows, Mode, Replication, TableSample},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Outlook {
    pub manner: String,
    /// Or else, what that depends on.
    pub sees_deletes: Result<bool, &'static str>,
}

impl Outlook {
    pub fn needs_sample(task: &Task, job: &Replication) -> bool {
        job.mode.takes_check_columns() && (task.check_column.is_some() || !job.check_columns.is_empty())
    }

    pub fn of(task: &Task, job: &Replication, sample: Option<&TableSample>) -> Self {
        if job.mode == Mode::LoadFolder {
            return Self { manner: task.files.clone().unwrap_or("Every file".into()), sees_deletes: Ok(false) };
        }
        let checked_by = checked_by(task, job, sample);
        let deletes = |reads_every_row| task.deletes.unwrap_or(Deletes::implied(reads_every_row, !job.shared));
        let sees = |reads_every_row| deletes(reads_every_row) != Deletes::Ignore;
        let may_gather =
            task.deletes.is_none() && task.filter.iter().chain(&task.query).any(|sql| may_take_params(sql));
        let keeps_others_rows = matches!(job.existing_rows, ExistingRows::Merge | ExistingRows::Append);
        let sees_deletes = match checked_by.as_ref().map(Option::is_none) {
            None if sees(true) != sees(false) => Err("Misses deletes where a check column applies"),
            known if !sees(known.unwrap_or(true)) => Ok(false),
            _ if may_gather => Err("Can miss deletes where it takes parameters"),
            _ if keeps_others_rows && task.deletes.is_none() => Err("Misses deletes where other rows exist"),
            _ => Ok(true),
        };
        let manner = match checked_by {
            _ if job.mode == Mode::Cdc => "Applies each change".into(),
            None => String::new(),
            Some(Some(column)) => format!("Merges by {column}"),
            Some(None) if sees(true) && !may_gather => "Replaces the rows".into(),
            Some(None) => "Reads every row".into(),
        };
        Self { manner, sees_deletes }
    }
}

/// Only the run can tell a `:name` from the same within a string.
fn may_take_params(sql: &str) -> bool {
    let starts_name = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    sql.split("::").any(|part| part.split(':').skip(1).any(starts_name))
}

/// None while it is not known.
fn checked_by(task: &Task, job: &Replication, sample: Option<&TableSample>) -> Option<Option<String>> {
    if !Outlook::needs_sample(task, job) {
        return Some(None);
    }
    let Some(sample) = sample else { return task.check_column.clone().map(Some) };
    let columns: Vec<_> = sample.columns.iter().map(|column| (column.name.as_str(), column.is_ordered)).collect();
    let default = job.default_check_column(&columns).map(|position| &sample.columns[position].name);
    let has_key = !task.key.is_empty() || !sample.key.is_empty();
    Some(task.check_column.as_ref().or(default).filter(|_| has_key).cloned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sees(task: &str, job: &str, key: Option<&str>) -> Option<bool> {
        let job = serde_json::from_str(&format!(r#"{{"from": "a", "to": "b" {job}}}"#)).unwrap();
        let sample = key.map(|key| {
            let columns = r#"[{"name": "Updated", "type": "date", "nullable": true, "is_ordered": true},
                              {"name": "at", "type": "text", "nullable": true, "is_ordered": false}]"#;
            let text = format!(r#"{{"columns": {columns}, "key": {key}, "suggested_check_columns": [], "rows": []}}"#);
            serde_json::from_str(&text).unwrap()
        });
        Outlook::of(&serde_json::from_str(task).unwrap(), &job, sample.as_ref()).sees_deletes.ok()
    }

    #[test]
    fn only_a_check_column_that_applies_hides_deletes() {
        let (default, other, key) =
            (r#", "check_columns": ["updated"]"#, r#", "check_columns": ["at"]"#, Some(r#"["id"]"#));
        assert_eq!(sees("{}", "", None), Some(true));
        assert_eq!(sees("{}", default, None), None);
        assert_eq!(sees("{}", default, key), Some(false));
        assert_eq!(sees("{}", other, key), Some(true));
        assert_eq!(sees("{}", default, Some("[]")), Some(true));
        assert_eq!(sees(r#"{"deletes": "soft"}"#, default, None), Some(true));
        assert_eq!(sees("{}", r#", "shared": true"#, None), Some(false));
        assert_eq!(sees("{}", r#", "existing_rows": "merge""#, None), None);
    }
}

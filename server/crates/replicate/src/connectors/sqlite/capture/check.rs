//! Whether a file is ready for capture.

use jobdeck_model::replication::{CaptureCheck, Finding};

use super::{
    super::{failure, session::Session},
    objects::Objects,
    triggers,
};
use crate::{Result, capture::Captured};

pub fn check(session: &Session, objects: &Objects, tables: &[Captured]) -> Result<CaptureCheck> {
    let mut check = CaptureCheck::default();
    let (path, folder) = (&session.path, session.path.parent().unwrap_or(&session.path));
    let problem = |problem: String| Finding { problem, fix: None };
    if session.connection.is_readonly("main").map_err(failure)? {
        let cure = "Let Jobdeck's user write to it, or use the mode standard.";
        check.missing.push(problem(format!("Capture needs triggers, and {} is read-only. {cure}", path.display())));
    } else if tempfile::tempfile_in(folder).is_err() {
        let cure = "Let Jobdeck's user write to it.";
        check
            .missing
            .push(problem(format!("SQLite keeps its journal in {}, which is read-only. {cure}", folder.display())));
    }
    if !session.has_wal()? {
        check.warnings.push(Finding {
            problem: "The file has no write-ahead log, so the application cannot commit while Jobdeck reads: for a \
                      snapshot, as long as copying the tables takes."
                .into(),
            fix: Some("PRAGMA journal_mode = WAL;".into()),
        });
    }
    check.creates.push(format!("the tables {} and {}", objects.log.name, objects.list));
    for Captured { table, schema, .. } in tables {
        let sql = "SELECT type FROM pragma_table_list(?1) WHERE schema = 'main' AND type IN ('view', 'virtual')";
        if let Some(sort) = session.value::<String>(sql, [&table.name])? {
            let sort = if sort == "view" { "view" } else { "virtual table" };
            let cure = "Leave it out, or use the mode standard.";
            check.missing.push(problem(format!("{table} is a {sort}, whose changes no trigger sees. {cure}")));
            continue;
        }
        if triggers::names_every_column(schema) {
            let why = if schema.key.is_empty() { "has no key" } else { "is very wide" };
            let harm = "so its triggers name every column, and SQLite then refuses to drop one.";
            let cure = "Tear the capture down before the application does that.";
            check.warnings.push(problem(format!("{table} {why}, {harm} {cure}")));
        }
        check.creates.push(format!("triggers on {table}"));
    }
    Ok(check)
}

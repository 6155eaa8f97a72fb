//! `sync` and `verify`: one run on the same code as a job, without a server.

mod flags;
mod progress;

use std::{env, sync::Arc};

use jobdeck_model::{
    connection::Url,
    format,
    job::{JobSpec, JobType},
    replication::{CaptureCheck, Finding, RunOptions, TablePreview},
    validation,
};
use jobdeck_runner::Mask;

pub use self::flags::{Sync, Verify};
use self::{flags::Common, progress::Progress};
use super::{Failure, Output, failure::printable, output::aligned};
use crate::replication::{self, probe};

pub fn sync(sync: &Sync, output: Output) -> Result<(), Failure> {
    let (job, options) = sync.job();
    let ends = checked_ends(&job, &sync.common)?;
    if (sync.check || options.teardown) && job.r#type() != JobType::Cdc {
        return Err(Failure::Usage("--check and --teardown are for --mode cdc.".into()));
    }
    if sync.check {
        let check = probe::check_capture(&job, None, ends.each_ref()).map_err(|error| failure(&error, &ends))?;
        output.print(&check, |check| printable(&findings(check)))?;
        return if check.missing.is_empty() { Ok(()) } else { Err(Failure::Shown) };
    }
    if !sync.dry_run {
        return run(&job, &options, &ends, output);
    }
    let previews = probe::preview(&job, None, &options, ends.each_ref()).map_err(|error| failure(&error, &ends))?;
    output.print(&previews, |previews| printable(&previews.iter().map(preview).collect::<Vec<_>>().join("\n\n")))?;
    if previews.iter().any(|preview| preview.error.is_some()) { Err(Failure::Shown) } else { Ok(()) }
}

pub fn verify(verify: &Verify, output: Output) -> Result<(), Failure> {
    let (job, options) = verify.job();
    run(&job, &options, &checked_ends(&job, &verify.common)?, output)
}

fn checked_ends(job: &JobSpec, flags: &Common) -> Result<[Url; 2], Failure> {
    let faults = validation::check_job(job).into_iter();
    let mut faults: Vec<_> = faults.map(|fault| format!("{}: {}", flags::flag(&fault.field), fault.message)).collect();
    faults.dedup();
    if !faults.is_empty() {
        return Err(Failure::Usage(faults.join("\n")));
    }
    let end = |flag, text| url(text).map_err(|fault| Failure::Usage(format!("{flag}: {fault}")));
    Ok([end("--from", &flags.from)?, end("--to", &flags.to)?])
}

fn url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text)?;
    let Some(name) = url.variable() else { return Ok(url) };
    Url::parse(&env::var(name).map_err(|_| format!("The environment variable {name} is not set."))?)
}

fn run(job: &JobSpec, options: &RunOptions, ends: &[Url; 2], output: Output) -> Result<(), Failure> {
    let work = replication::work(job, None, &job.named_tasks(), options, ends.each_ref().map(Some));
    let progress = Arc::new(Progress::new(Mask::new(ends), output, options.verify));
    let listener = progress.clone();
    let outcome = replication::stop::run(&work, job.streams(options), Arc::new(move |event| listener.hear(event)));
    let mut results = outcome.map_err(|error| failure(&error, ends))?;
    if output.json {
        let mask = Mask::new(ends);
        for result in &mut results {
            let texts = result.error.iter_mut().chain(&mut result.warning).chain(&mut result.differences);
            texts.chain([&mut result.summary]).for_each(|text| *text = mask.hide(text));
        }
        output.print(&results, |_| String::new())?;
    }
    let (failed, planned) = (results.iter().filter(|result| result.error.is_some()).count(), progress.planned());
    let verdict = if options.verify { "not found equal" } else { "failed" };
    match (failed, planned - results.len()) {
        (0, _) => Ok(()),
        (_, 0) => Err(Failure::Failed(format!("tables {verdict}: {failed} of {planned}"))),
        (_, left) => Err(Failure::Failed(format!(
            "tables {verdict}: {failed} of {planned}; not started: {left}. --continue-on-error goes on after a failure"
        ))),
    }
}

fn failure(error: &jobdeck_replicate::Error, ends: &[Url; 2]) -> Failure {
    let message = Mask::new(ends).hide(&error.to_string());
    if error.is_usage() { Failure::Usage(message) } else { Failure::Failed(message) }
}

fn findings(check: &CaptureCheck) -> String {
    let item = |Finding { problem, fix }: &Finding| {
        [problem].into_iter().chain(fix).cloned().collect::<Vec<_>>().join("\n    ")
    };
    let lists = [
        ("Missing", check.missing.iter().map(item).collect()),
        ("Warnings", check.warnings.iter().map(item).collect()),
        ("In the source, Jobdeck needs and creates", check.creates.clone()),
    ];
    let lists = lists.iter().filter(|(_, items)| !items.is_empty());
    let verdict = format!("The source is {}ready for capture.", if check.missing.is_empty() { "" } else { "not " });
    lists.fold(verdict, |text, (title, items)| format!("{text}\n\n{title}:\n  {}", items.join("\n  ")))
}

fn preview(table: &TablePreview) -> String {
    let rows = table.rows.map(|rows| format!(", about {} rows", format::count(rows)));
    let size: String = rows.into_iter().chain(table.bytes.map(|bytes| format!(", {}", format::bytes(bytes)))).collect();
    let mut lines = vec![format!("{} → {}{size}", table.task, table.destination)];
    if !table.plan.is_empty() {
        lines.push(format!("{} It {} deletes.", table.plan, if table.sees_deletes { "sees" } else { "does not see" }));
    }
    if let Some(sample) = &table.sample {
        let columns = sample.columns.iter().zip(&table.mapping).map(|(column, mapped)| {
            let key = if sample.key.contains(&column.name) { "key" } else { "" };
            let caveat = mapped.caveat.clone().unwrap_or_default();
            [column.name.clone(), key.into(), column.r#type.clone(), mapped.destination_type.clone(), caveat]
        });
        let header = ["COLUMN", "", "SOURCE", "DESTINATION", "CAVEAT"].map(String::from);
        lines.push(aligned([header].into_iter().chain(columns).collect()));
    }
    lines.extend(table.error.as_ref().map(|error| format!("It would stop: {error}")));
    lines.join("\n")
}

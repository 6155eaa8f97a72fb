//! Imports and exports the list of hosts.

use std::path::PathBuf;

use jobdeck_client::{Client, Error};
use jobdeck_model::host::{
    Route,
    api::{ExportHosts, ImportHosts, ListFormat},
};

use super::invitations::Handover;
use crate::{
    cli::{Failure, Output, actions::route, jobs::applied_lines},
    text_file::TextFile,
};

#[derive(clap::Args)]
pub struct Import {
    /// The list, or - for standard input
    file: PathBuf,
    /// For new hosts whose line names none: online, offline, manual or cloud
    #[arg(long, value_parser = route, default_value_t)]
    route: Route,
    /// For cloud hosts whose line names none: the name of an s3:// connection
    #[arg(long, value_name = "CONNECTION")]
    storage: Option<String>,
    /// Tell what would change, and change nothing
    #[arg(long, conflicts_with = "token_dir")]
    dry_run: bool,
    #[command(flatten)]
    handover: Handover,
}

#[derive(clap::Args)]
pub struct Export {
    /// Free text and qualifiers, as for the list
    filter: Vec<String>,
    /// csv, or text for the names alone
    #[arg(long, default_value_t)]
    format: ListFormat,
}

pub async fn import(client: &Client, import: Import, output: Output) -> Result<(), Failure> {
    let Import { file, route, storage, dry_run, handover } = import;
    let TextFile { name, text } = TextFile::read(&file).map_err(Failure::Usage)?;
    handover.prepare()?;
    let imported = client.import_hosts(&ImportHosts { text, route, storage, dry_run }).await;
    let imported = imported.map_err(|error| match error {
        Error::Refused(problem) if !problem.errors.is_empty() => {
            let faults: Vec<_> = problem.errors.iter().map(|fault| format!("{name}: {}", fault.message)).collect();
            Failure::Usage(faults.join("\n"))
        }
        other => other.into(),
    })?;
    let mut lines = applied_lines("", &imported.names, dry_run);
    for invitation in &imported.invitations {
        lines.push(format!("{}  {}", invitation.name, handover.hand_over(invitation)?));
    }
    output.print(&imported, |_| lines.join("\n"))?;
    handover.explain(&imported.invitations, output);
    Ok(())
}

pub async fn export(client: &Client, Export { filter, format }: Export, output: Output) -> Result<(), Failure> {
    let text = client.export_hosts(&ExportHosts { q: filter.join(" "), format }).await?;
    output.print(&text, |text| text.trim_end_matches('\n').into())
}

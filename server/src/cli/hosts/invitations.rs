//! Hands join tokens over: printed, or each in a file.

use std::{fs::DirBuilder, io::Write, os::unix::fs::DirBuilderExt, path::PathBuf};

use anyhow::Context;
use jobdeck_client::Client;
use jobdeck_model::host::api::{HostNames, Invitation};
use jobdeck_pack::JoinToken;
use tempfile::NamedTempFile;

use super::name;
use crate::cli::{Failure, Output};

#[derive(clap::Args)]
pub struct Renew {
    /// The hosts' names
    #[arg(required = true, value_name = "HOST", value_parser = name)]
    hosts: Vec<String>,
    #[command(flatten)]
    handover: Handover,
}

#[derive(clap::Args)]
pub struct Handover {
    /// Write each join token to NAME.token in this folder, instead of printing it
    #[arg(long, value_name = "DIR")]
    token_dir: Option<PathBuf>,
}

impl Handover {
    /// A token is shown once, so a folder that would not take it is found out before any is issued.
    pub fn prepare(&self) -> Result<(), Failure> {
        let Some(folder) = &self.token_dir else { return Ok(()) };
        let tried = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        let tried = tried.and_then(|()| NamedTempFile::new_in(folder));
        tried.map(drop).map_err(|error| Failure::Usage(format!("cannot write to {}: {error}", folder.display())))
    }

    /// Gives the token, or the path of its file.
    pub fn hand_over(&self, invitation: &Invitation) -> Result<String, Failure> {
        let Some(folder) = &self.token_dir else { return Ok(invitation.join_token.clone()) };
        let name = name(&invitation.name).map_err(Failure::Failed)?;
        let path = folder.join(format!("{name}.token"));
        // Only its owner can read a temporary file, whatever the mode of the one that it replaces.
        let written = NamedTempFile::new_in(folder).and_then(|mut file| {
            writeln!(file, "{}", invitation.join_token)?;
            Ok(file.persist(&path)?)
        });
        written.with_context(|| format!("cannot write {}; `jobdeck hosts token` issues another", path.display()))?;
        Ok(path.display().to_string())
    }

    /// For a command about one host the name is left out, so that its output can be saved as the token's file.
    pub fn print(&self, invitation: &Invitation, is_only: bool, output: Output) -> Result<(), Failure> {
        let token = self.hand_over(invitation)?;
        output.print(invitation, |invitation| if is_only { token } else { format!("{}  {token}", invitation.name) })
    }

    pub fn explain(&self, invitations: &[Invitation], output: Output) {
        if output.json || invitations.is_empty() {
            return;
        }
        let given = if self.token_dir.is_some() { "FILE" } else { "TOKEN" };
        eprintln!("A token works once. On the host, run: jobdeck agent --data DIR --join {given}");
        let tokens = invitations.iter().filter_map(|invitation| invitation.join_token.parse::<JoinToken>().ok());
        let mut servers = tokens.filter(|token| !token.route.is_carried()).map(|token| token.server);
        if let Some(server) =
            servers.next().filter(|server| ["//127.", "//localhost", "//[::1]"].iter().any(|it| server.contains(it)))
        {
            eprintln!("It leads to {server}. On another machine, add --url, or start the server with --public-url.");
        }
    }
}

pub async fn renew(client: &Client, Renew { hosts, handover }: Renew, output: Output) -> Result<(), Failure> {
    handover.prepare()?;
    let invitations = client.invite_hosts(&HostNames { hosts }).await?;
    invitations.iter().try_for_each(|invitation| handover.print(invitation, invitations.len() == 1, output))?;
    handover.explain(&invitations, output);
    Ok(())
}

//! Adds and edits hosts.

use std::str::FromStr;

use jobdeck_client::{Client, Error};
use jobdeck_model::{
    host::{HostSpec, Route},
    name::folded,
    time::Period,
};

use super::{invitations::Handover, name, shown};
use crate::cli::{
    Failure, Output,
    actions::{connection, pair, route},
    failure::complain,
};

#[derive(clap::Args)]
pub struct Add {
    /// The hosts' names
    #[arg(required = true, value_name = "NAME", value_parser = name)]
    names: Vec<String>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    handover: Handover,
}

#[derive(clap::Args)]
pub struct Edit {
    #[arg(value_parser = name)]
    host: String,
    #[command(flatten)]
    settings: Settings,
}

#[derive(clap::Args)]
#[command(after_help = "An empty value, as in --label region= or --slots '', takes a label or setting away.")]
struct Settings {
    /// online (for a new host the default), offline, manual or cloud
    #[arg(long, value_parser = route)]
    route: Option<Route>,
    /// A label, as in region=north; repeat for more
    #[arg(long = "label", value_name = "K=V", value_parser = pair)]
    labels: Vec<(String, String)>,
    /// For the cloud route: the name of an s3:// connection
    #[arg(long, value_name = "CONNECTION")]
    storage: Option<String>,
    /// How often an offline or cloud host looks for work [default: 15m]
    #[arg(long, value_name = "PERIOD")]
    pull_every: Option<Clearable<Period>>,
    /// Deliveries at work at once [default: what its agent says]
    #[arg(long, value_name = "N")]
    slots: Option<Clearable<u32>>,
    /// The URL that a connection has for this host; repeat for more. The URL - is read from standard input
    #[arg(long = "connection", value_name = "NAME=URL")]
    connections: Vec<String>,
}

#[derive(Clone)]
struct Clearable<T>(Option<T>);

impl<T: FromStr> FromStr for Clearable<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        Some(text).filter(|text| !text.is_empty()).map(str::parse).transpose().map(Self)
    }
}

impl Settings {
    fn applied_to(self, mut host: HostSpec) -> Result<HostSpec, Failure> {
        host.route = self.route.unwrap_or(host.route);
        host.storage = self.storage.or(host.storage).filter(|name| !name.is_empty());
        host.pull_every = self.pull_every.map_or(host.pull_every, |given| given.0);
        host.slots = self.slots.map_or(host.slots, |given| given.0);
        host.labels.extend(self.labels.iter().map(|(label, value)| (folded(label.trim()), value.trim().into())));
        host.labels.retain(|_, value| !value.is_empty());
        for text in &self.connections {
            let given = connection(text)?;
            host.connections.retain(|name, _| folded(name) != folded(&given.name));
            host.connections.extend((!given.url.is_empty()).then_some((given.name, given.url)));
        }
        Ok(host)
    }
}

/// Goes on after a name that is taken, and then exits with 1.
pub async fn add(client: &Client, add: Add, output: Output) -> Result<(), Failure> {
    let shared = add.settings.applied_to(HostSpec::default())?;
    add.handover.prepare()?;
    let (is_only, mut invitations, mut outcome) = (add.names.len() == 1, Vec::new(), Ok(()));
    for name in add.names {
        match client.add_host(&HostSpec { name, ..shared.clone() }).await {
            Ok(invitation) => {
                add.handover.print(&invitation, is_only, output)?;
                invitations.push(invitation);
            }
            Err(Error::Refused(problem)) if problem.status == 409 => {
                complain(&problem.detail);
                outcome = Err(Failure::Shown);
            }
            Err(error) => return Err(error.into()),
        }
    }
    add.handover.explain(&invitations, output);
    outcome
}

pub async fn edit(client: &Client, edit: Edit, output: Output) -> Result<(), Failure> {
    let spec = edit.settings.applied_to(client.host(&edit.host).await?.spec)?;
    output.print(&client.edit_host(&spec).await?, shown::facts)
}

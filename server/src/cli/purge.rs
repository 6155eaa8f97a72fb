use jobdeck_client::Client;
use jobdeck_model::{format, purge, time::Timestamp};

use super::{Failure, Output, actions::time};

#[derive(clap::Args)]
pub struct Purge {
    /// A date such as 2027-03-28, which is itself kept, or a time; without an offset, in this machine's zone
    #[arg(long, value_name = "DATE", value_parser = time)]
    before: Timestamp,
    /// Only count them
    #[arg(long)]
    dry_run: bool,
}

pub async fn purge(client: &Client, Purge { before, dry_run }: Purge, output: Output) -> Result<(), Failure> {
    output.print(&client.purge(&purge::Purge { before, dry_run }).await?, |purged| {
        let (verb, noun) =
            (if dry_run { "Would purge" } else { "Purged" }, if purged.runs == 1 { "run" } else { "runs" });
        format!("{verb} {} {noun} that ended before {before}", format::count(purged.runs))
    })
}

use jobdeck_client::Client;
use jobdeck_model::{format, host::api::Transfer};

use super::{
    Failure, Output,
    output::{aligned, local},
};

pub async fn list(client: &Client, output: Output) -> Result<(), Failure> {
    output.print(&client.transfers().await?, |transfers| {
        if transfers.is_empty() {
            return "Nothing waits in the outgoing folder or in cloud storage.".into();
        }
        let header = ["HOST", "ROUTE", "DELIVERIES", "PACKS", "SIZE", "SINCE", "PLACE", "ERROR"].map(String::from);
        aligned([header].into_iter().chain(transfers.iter().map(row)).collect())
    })
}

fn row(transfer: &Transfer) -> [String; 8] {
    [
        transfer.host.clone(),
        transfer.route.to_string(),
        transfer.deliveries.to_string(),
        transfer.packs.len().to_string(),
        format::bytes(transfer.packs.iter().map(|pack| pack.bytes).sum()),
        local(transfer.since),
        transfer.place.clone(),
        transfer.error.clone().unwrap_or_default(),
    ]
}

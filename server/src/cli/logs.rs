use std::io::{self, Write};

use jobdeck_client::Client;
use jobdeck_model::{
    api::{LogQuery, log_gap_marker},
    run::RunId,
};

use super::{Failure, connection::Patience, runs};

#[derive(clap::Args)]
pub struct Logs {
    /// The run's number
    #[arg(value_parser = runs::number)]
    run: RunId,
    /// Go on printing until the run has ended
    #[arg(long, short)]
    follow: bool,
    /// This host's delivery [default: the one whose status the run shows]
    #[arg(long)]
    host: Option<String>,
}

pub async fn logs(client: &Client, logs: Logs) -> Result<(), Failure> {
    let mut query = LogQuery { host: logs.host, wait: logs.follow, ..LogQuery::default() };
    let (mut patience, mut stdout) = (Patience::default(), io::stdout().lock());
    // Without --follow, what had been written when the command began.
    let mut first_length = None;
    loop {
        let Some(piece) = patience.bear(client.log_piece(logs.run, &query).await).await? else { continue };
        if piece.start > query.from {
            stdout.write_all(log_gap_marker(piece.start - query.from).as_bytes())?;
        }
        stdout.write_all(&piece.bytes)?;
        stdout.flush()?;
        query.from = piece.start + piece.bytes.len() as u64;
        let end = if logs.follow {
            piece.has_ended.then_some(piece.length)
        } else {
            Some(*first_length.get_or_insert(piece.length))
        };
        if end.is_some_and(|end| query.from >= end || piece.bytes.is_empty()) {
            return Ok(());
        }
    }
}

use std::{
    io::{self, Write},
    time::Duration,
};

use jobdeck_client::{Client, Error};
use jobdeck_model::{
    api::{LogQuery, log_gap_marker},
    run::{Phase, RunId},
};

use super::{Failure, connection::Patience, runs};

/// While a run that is followed has no attempt at work.
const LOOK_EVERY: Duration = Duration::from_millis(50);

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
    /// Only this attempt [default: the latest, and with --follow any retries]
    #[arg(long, value_name = "N")]
    attempt: Option<u32>,
}

pub async fn logs(client: &Client, logs: Logs) -> Result<(), Failure> {
    let mut patience = Patience::default();
    match logs.attempt {
        Some(attempt) => print_attempt(client, logs.run, Some(attempt), &logs, &mut patience).await,
        None => print_run(client, logs.run, &logs, &mut patience).await,
    }
}

/// A group's output is that of its members, each under a heading.
async fn print_run(client: &Client, id: RunId, logs: &Logs, patience: &mut Patience) -> Result<(), Failure> {
    let (mut next_attempt, mut members_printed) = (None, 0);
    loop {
        let run = client.run(id).await;
        if id != logs.run && matches!(&run, Err(Error::Refused(problem)) if problem.status == 404) {
            return Ok(writeln!(io::stdout(), "[jobdeck] This run has been purged.")?);
        }
        let Some(run) = patience.bear(run).await? else { continue };
        let members = run.progress.iter().flat_map(|it| &it.children).filter(|child| child.phase == Phase::Work);
        for member in members.skip(members_printed) {
            writeln!(io::stdout(), "[jobdeck] {member}")?;
            Box::pin(print_run(client, member.run, logs, patience)).await?;
            members_printed += 1;
        }
        let to_host = |host: &String| run.deliveries.iter().find(|delivery| delivery.is_to(host));
        let Some(delivery) = logs.host.as_ref().map_or(run.leading_delivery(), to_host) else {
            // The server words the refusal.
            return print_attempt(client, id, None, logs, patience).await;
        };
        let latest = delivery.attempts.len() as u32;
        let first = *next_attempt.get_or_insert(latest.max(1));
        for attempt in first..=latest {
            print_attempt(client, id, Some(attempt), logs, patience).await?;
            next_attempt = Some(attempt + 1);
        }
        if !logs.follow || delivery.status.has_ended() {
            return Ok(());
        } else if first > latest {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }
}

async fn print_attempt(
    client: &Client,
    id: RunId,
    attempt: Option<u32>,
    logs: &Logs,
    patience: &mut Patience,
) -> Result<(), Failure> {
    let mut query = LogQuery { host: logs.host.clone(), attempt, wait: logs.follow, ..LogQuery::default() };
    let mut stdout = io::stdout().lock();
    // Without --follow, what had been written when the command began.
    let mut first_length = None;
    loop {
        let Some(piece) = patience.bear(client.log_piece(id, &query).await).await? else { continue };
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

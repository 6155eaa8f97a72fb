//! The output of a run on hosts. It is printed as it arrives, so a host that is away keeps no other's back.

use std::{
    collections::HashMap,
    io::{self, Write},
};

use jobdeck_client::{Client, Error};
use jobdeck_model::{
    api::LogQuery,
    run::{Delivery, RunId},
};

use super::print_piece;
use crate::cli::{
    Failure,
    connection::Patience,
    deliveries::{MAX_SHOWN, place},
    failure::complain,
};

#[derive(Default)]
pub struct Interleaved {
    /// By a delivery's position: the attempt and the byte to go on from.
    cursors: HashMap<u32, (u32, u64)>,
    /// The delivery whose heading was printed last.
    heading: Option<u32>,
    is_mid_line: bool,
    has_explained: bool,
}

impl Interleaved {
    /// Prints what these have written since the last call.
    pub async fn print_news(
        &mut self,
        client: &Client,
        run: RunId,
        deliveries: &[&Delivery],
        patience: &mut Patience,
    ) -> Result<(), Failure> {
        let are_many = deliveries.len() > MAX_SHOWN;
        if are_many && !std::mem::replace(&mut self.has_explained, true) {
            let count = deliveries.len();
            complain(&format!("of {count} deliveries, this has the first and some in error; choose one with --host"));
        }
        for (index, delivery) in deliveries.iter().enumerate() {
            let has_room = self.cursors.len() < MAX_SHOWN;
            let is_wanted = !are_many || index == 0 || delivery.is_in_error() && has_room;
            if is_wanted || self.cursors.contains_key(&delivery.position) {
                self.print_delivery(client, run, delivery, deliveries.len() > 1, patience).await?;
            }
        }
        Ok(())
    }

    async fn print_delivery(
        &mut self,
        client: &Client,
        run: RunId,
        delivery: &Delivery,
        has_heading: bool,
        patience: &mut Patience,
    ) -> Result<(), Failure> {
        let (position, latest) = (delivery.position, delivery.attempts.len() as u32);
        let (mut attempt, mut from) = self.cursors.get(&position).copied().unwrap_or((latest.max(1), 0));
        // A log that keeps growing is left at the length that it first had, or the others would never have a turn.
        let mut first_length = None;
        while attempt <= latest {
            let query = LogQuery { delivery: Some(position), attempt: Some(attempt), from, ..LogQuery::default() };
            let piece = match client.log_piece(run, &query).await {
                // Its host has given it back unstarted.
                Err(Error::Refused(problem)) if problem.status == 404 => break,
                outcome => patience.bear(outcome).await?,
            };
            let Some(piece) = piece else { continue };
            if let Some(&last) = piece.bytes.last() {
                if has_heading && self.heading.replace(position) != Some(position) {
                    writeln!(
                        io::stdout(),
                        "{}[jobdeck] {}",
                        if self.is_mid_line { "\n" } else { "" },
                        place(delivery)
                    )?;
                }
                self.is_mid_line = last != b'\n';
            }
            from = print_piece(&piece, from)?;
            let end = if piece.has_ended { piece.length } else { *first_length.get_or_insert(piece.length) };
            match (from >= end || piece.bytes.is_empty(), piece.has_ended) {
                (true, true) => (attempt, from, first_length) = (attempt + 1, 0, None),
                (true, false) => break,
                (false, _) => {}
            }
        }
        self.cursors.insert(position, (attempt, from));
        Ok(())
    }
}

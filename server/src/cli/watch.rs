use std::collections::HashMap;

use jobdeck_client::Client;
use jobdeck_model::{
    feed::{Frame, MAX_WINDOW_ROWS, Mirror},
    list::RunRow,
    run::RunId,
};

use super::{Failure, Output, connection::Patience, output};

/// How many of the runs that are already there are printed first.
const RECENT: usize = 10;

#[derive(clap::Args)]
pub struct Watch {
    /// Free text and qualifiers, as in: prices status:failed. Put -- before a negated term
    filter: Vec<String>,
}

pub async fn watch(client: &Client, watch: Watch, output: Output) -> Result<(), Failure> {
    let (filter, mut patience, mut news) = (watch.filter.join(" "), Patience::default(), News::default());
    loop {
        // In this order, whichever run has just changed comes into the window.
        let Some(mut view) = patience.bear(client.watch(&filter, "-updated_at", MAX_WINDOW_ROWS).await).await? else {
            continue;
        };
        news.mirror = Mirror::default();
        while let Some(frame) = patience.bear(view.next().await).await? {
            for row in news.take(frame) {
                output.stream(&row, output::change)?;
            }
        }
    }
}

/// Picks the rows worth printing from frames and from the snapshots that follow a reconnect.
#[derive(Default)]
struct News {
    mirror: Mirror<RunRow>,
    /// None before the first snapshot.
    known: Option<HashMap<RunId, RunRow>>,
}

impl News {
    /// Oldest first.
    fn take(&mut self, frame: Frame<RunRow>) -> Vec<RunRow> {
        self.mirror.apply(frame);
        let present = self.mirror.rows().map(|row| (row.id, row.clone())).collect();
        let mut news: Vec<RunRow> = match self.known.replace(present) {
            None => self.mirror.rows().take(RECENT).cloned().collect(),
            Some(known) => {
                // When rows leave a full window, older ones slide in without having changed.
                let is_full = known.len() as u64 == MAX_WINDOW_ROWS;
                let oldest = known.values().map(|row| (row.updated_at, row.id)).min().filter(|_| is_full);
                let is_news = |row: &&RunRow| match known.get(&row.id) {
                    Some(before) => (before.status, &before.task) != (row.status, &row.task),
                    None => Some((row.updated_at, row.id)) > oldest,
                };
                self.mirror.rows().filter(is_news).cloned().collect()
            }
        };
        news.reverse();
        news
    }
}

//! An attempt's log, piece by piece.

use gloo_net::http::RequestBuilder;
use jobdeck_model::{
    api::{LOG_ENDED_HEADER, LOG_LENGTH_HEADER, LOG_START_HEADER},
    run::RunId,
};
use web_sys::AbortController;

use super::{Answer, accepted, parameter, unreachable, unreadable, url};

/// The log of one attempt. A run that has not started has none yet.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LogId {
    pub run: RunId,
    pub delivery: Option<u32>,
    pub attempt: Option<u32>,
}

impl LogId {
    pub fn download_url(self) -> String {
        self.url("", "from=0")
    }

    fn url(self, route: &str, query: &str) -> String {
        let which = parameter("delivery", self.delivery) + &parameter("attempt", self.attempt);
        url(&format!("runs/{}/log{route}?{query}{which}", self.run))
    }
}

/// Some bytes of a run's output, with what the log's headers say.
pub struct LogPiece {
    pub start: u64,
    pub bytes: Vec<u8>,
    pub length: u64,
    pub ended: bool,
}

/// Dropping the future ends the request, since a browser has only a few connections to give to long polls.
pub async fn log_piece(log: LogId, from: u64, tail: Option<u64>, wait: bool) -> Answer<LogPiece> {
    let tail = parameter("tail", tail);
    let abort = AbortOnDrop(AbortController::new().ok());
    let request = RequestBuilder::new(&log.url("/piece", &format!("from={from}&wait={wait}{tail}")))
        .abort_signal(abort.0.as_ref().map(AbortController::signal).as_ref());
    let response = accepted(request.send().await).await?;
    let header = |name| response.headers().get(name).unwrap_or_default();
    Ok(LogPiece {
        start: header(LOG_START_HEADER).parse().map_err(|_| unreadable(&response))?,
        length: header(LOG_LENGTH_HEADER).parse().map_err(|_| unreadable(&response))?,
        ended: header(LOG_ENDED_HEADER) == "true",
        bytes: response.binary().await.map_err(|_| unreachable())?,
    })
}

struct AbortOnDrop(Option<AbortController>);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.iter().for_each(AbortController::abort);
    }
}

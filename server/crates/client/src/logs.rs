use std::str::FromStr;

use jobdeck_model::{
    api::{LOG_ENDED_HEADER, LOG_LENGTH_HEADER, LOG_START_HEADER, LogQuery},
    run::RunId,
};
use reqwest::{Method, Response};

use crate::{Client, Result};

pub struct LogPiece {
    /// Later than asked if the log cap dropped the bytes between.
    pub start: u64,
    pub bytes: Vec<u8>,
    /// All that has been written so far.
    pub length: u64,
    pub has_ended: bool,
}

impl Client {
    pub async fn log_piece(&self, id: RunId, query: &LogQuery) -> Result<LogPiece> {
        let response =
            self.send(self.request(Method::GET, &["runs", &id.to_string(), "log", "piece"]).query(query)).await?;
        Ok(LogPiece {
            start: self.header(&response, LOG_START_HEADER)?,
            length: self.header(&response, LOG_LENGTH_HEADER)?,
            has_ended: self.header(&response, LOG_ENDED_HEADER)?,
            bytes: response.bytes().await.map_err(|error| self.unreachable(&error))?.into(),
        })
    }

    fn header<T: FromStr>(&self, response: &Response, name: &str) -> Result<T> {
        let value = response.headers().get(name).and_then(|value| value.to_str().ok()?.parse().ok());
        value.ok_or_else(|| self.foreign(format!("it lacks the header {name}")))
    }
}

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use jobdeck_model::{
    api::Problem,
    feed::{Frame, HEARTBEAT_SECONDS, Message, Request, Window},
    list::{List, RunRow},
};
use reqwest::{Method, Upgraded, header};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{self, handshake::client::generate_key, protocol::Role},
};

use crate::{Client, Error, Result};

const LONGEST_SILENCE: Duration = Duration::from_secs(3 * HEARTBEAT_SECONDS);

/// A live view of runs. After an error, ask the client for a new one.
pub struct Watch<'a> {
    client: &'a Client,
    socket: WebSocketStream<Upgraded>,
}

impl Client {
    pub async fn watch(&self, filter: &str, sort: &str, limit: u64) -> Result<Watch<'_>> {
        // Upgrading an ordinary request keeps TLS, the token and the wording of errors in one place.
        let request = self
            .request(Method::GET, &["feed"])
            .header(header::CONNECTION, "upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, generate_key());
        let upgraded = self.send(request).await?.upgrade().await.map_err(|error| self.foreign(error))?;
        let mut socket = WebSocketStream::from_raw_socket(upgraded, Role::Client, None).await;

        let window = Window { offset: 0, limit };
        let open = Request::Open {
            view: 1,
            list: List::Runs,
            filter: filter.into(),
            sort: sort.into(),
            window,
            paused: false,
        };
        let text = serde_json::to_string(&open).expect("a request is JSON");
        socket.send(tungstenite::Message::text(text)).await.map_err(|error| self.unreachable(&error))?;
        Ok(Watch { client: self, socket })
    }
}

impl Watch<'_> {
    /// The snapshot, then each delta.
    pub async fn next(&mut self) -> Result<Frame<RunRow>> {
        loop {
            let received = tokio::time::timeout(LONGEST_SILENCE, self.socket.next()).await;
            let received = received.map_err(|silence| self.client.unreachable(&silence))?;
            let message = received.unwrap_or(Err(tungstenite::Error::ConnectionClosed));
            let tungstenite::Message::Text(text) = message.map_err(|error| self.client.unreachable(&error))? else {
                continue;
            };
            match serde_json::from_str(&text).map_err(|error| self.client.foreign(error))? {
                Message::Runs(frame) => return Ok(frame),
                Message::Refused { detail, .. } => {
                    return Err(Error::Refused(Problem {
                        status: 400,
                        title: "Bad Request".into(),
                        detail,
                        errors: Vec::new(),
                    }));
                }
                Message::Heartbeat { .. } | Message::Jobs(_) | Message::Deliveries(_) | Message::Hosts(_) => {}
            }
        }
    }
}

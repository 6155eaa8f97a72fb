//! A WebSocket to the server.

use std::time::Duration;

use futures_util::{Stream, StreamExt};
use reqwest::{Method, Upgraded, header};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        self, Message,
        handshake::client::generate_key,
        protocol::{Role, WebSocketConfig},
    },
};

use crate::{Client, Error, Result, unreachable};

pub type Socket = WebSocketStream<Upgraded>;

impl Client {
    /// Upgrading an ordinary request keeps TLS, the token and the wording of errors in one place.
    pub(crate) async fn socket(&self, path: &[&str], config: WebSocketConfig) -> Result<Socket> {
        let request = self
            .request(Method::GET, path)
            .header(header::CONNECTION, "upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, generate_key());
        let upgraded = self.send(request).await?.upgrade().await.map_err(|error| self.foreign(error))?;
        Ok(WebSocketStream::from_raw_socket(upgraded, Role::Client, Some(config)).await)
    }

    pub(crate) fn silent(&self, silence: Duration) -> Error {
        unreachable(&self.server, format!("it has been silent for {} s", silence.as_secs()), true)
    }
}

pub async fn next_text(
    client: &Client,
    socket: &mut (impl Stream<Item = tungstenite::Result<Message>> + Unpin),
    silence: Duration,
) -> Result<String> {
    loop {
        match tokio::time::timeout(silence, socket.next()).await.map_err(|_| client.silent(silence))? {
            Some(Ok(Message::Text(text))) => return Ok(text.as_str().into()),
            Some(Ok(_)) => {}
            Some(Err(tungstenite::Error::Io(error))) => return Err(client.unreachable(&error)),
            _ => return Err(unreachable(&client.server, "the connection was closed".into(), true)),
        }
    }
}

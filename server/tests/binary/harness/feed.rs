//! A client of the WebSocket feed that reads only when it is told to.

use std::{net::TcpStream, time::Instant};

use jobdeck_model::{
    feed::{Message, Mirror, Request, ViewId, Window},
    list::{List, RunRow},
    setup::Dispatch,
};
use tokio_tungstenite::tungstenite::{self, HandshakeError, WebSocket, client::IntoClientRequest};

use super::{DEADLINE, Server, wait_until};

pub struct Feed {
    pub socket: WebSocket<TcpStream>,
    /// By their ids.
    pub views: Vec<Mirror<RunRow>>,
}

impl Server {
    pub fn feed(&self) -> Feed {
        self.feed_with(&[("authorization", &format!("Bearer {}", self.token()))]).unwrap()
    }

    /// Fails with the status of a refusal.
    pub fn feed_with(&self, headers: &[(&'static str, &str)]) -> Result<Feed, u16> {
        let mut request = format!("ws://{}/api/v1/feed", self.port.address()).into_client_request().unwrap();
        for (name, value) in headers {
            request.headers_mut().insert(*name, value.parse().unwrap());
        }
        let stream = TcpStream::connect(self.port.address()).unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        match tungstenite::client(request, stream) {
            Ok((socket, _)) => Ok(Feed { socket, views: Vec::new() }),
            Err(HandshakeError::Failure(tungstenite::Error::Http(refusal))) => Err(refusal.status().into()),
            Err(error) => panic!("{error}"),
        }
    }
}

impl Feed {
    /// Asks for a view of the newest runs.
    pub fn open(&mut self, filter: &str, limit: u64) {
        let (view, window) = (self.views.len() as ViewId, Window { offset: 0, limit });
        let open =
            Request::Open { view, list: List::Runs, filter: filter.into(), sort: String::new(), window, paused: false };
        self.send(&serde_json::to_string(&open).unwrap());
        self.views.push(Mirror::default());
    }

    pub fn send(&mut self, text: &str) {
        self.socket.send(tungstenite::Message::text(text)).unwrap();
    }

    /// The next message that is no heartbeat, or the reason for which the server closed the socket.
    pub fn receive(&mut self) -> Result<Message, String> {
        let started = Instant::now();
        loop {
            match self.socket.read().unwrap() {
                tungstenite::Message::Close(frame) => return Err(frame.unwrap().reason.to_string()),
                other => match serde_json::from_slice(&other.into_data()).unwrap() {
                    Message::Heartbeat { .. } => assert!(started.elapsed() < DEADLINE, "waited in vain for a frame"),
                    message => return Ok(message),
                },
            }
        }
    }

    /// `holds` is given dispatch, and whether the disk is full.
    pub fn wait_for_heartbeat(&mut self, holds: impl Fn(Dispatch, bool) -> bool) {
        wait_until("a heartbeat", || {
            let message = serde_json::from_slice(&self.socket.read().unwrap().into_data()).unwrap();
            matches!(message, Message::Heartbeat { dispatch, disk_full, .. } if holds(dispatch, disk_full))
        });
    }

    pub fn wait_for_transfers(&mut self, hosts: u32) {
        wait_until("a heartbeat", || {
            let message = serde_json::from_slice(&self.socket.read().unwrap().into_data()).unwrap();
            matches!(message, Message::Heartbeat { transfers, .. } if transfers == hosts)
        });
    }

    /// Applies the next frame, and gives the rows that it carried.
    pub fn advance(&mut self) -> Vec<RunRow> {
        match self.receive() {
            Ok(Message::Runs(frame)) => {
                let rows = frame.rows.clone();
                self.views[frame.view as usize].apply(frame);
                rows
            }
            other => panic!("{other:?} is not a frame of runs"),
        }
    }

    /// Applies frames until every view shows these rows.
    pub fn advance_to(&mut self, rows: &[RunRow]) {
        while !self.views.iter().all(|view| view.rows().eq(rows)) {
            self.advance();
        }
    }
}

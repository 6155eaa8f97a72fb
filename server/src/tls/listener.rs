//! Accepts TLS connections. Each handshake is a task of its own, so a slow one delays nobody.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use axum::serve::Listener;
use jobdeck_model::api::Problem;
use tokio::{
    io::AsyncWriteExt,
    net::TcpStream,
    task::{self, JoinSet},
    time::timeout,
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

use super::Tls;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);

pub struct TlsListener<L> {
    sockets: L,
    tls: Arc<Tls>,
    handshakes: JoinSet<Option<(TlsStream<TcpStream>, SocketAddr)>>,
}

impl<L> TlsListener<L> {
    pub fn new(sockets: L, tls: Arc<Tls>) -> Self {
        Self { sockets, tls, handshakes: JoinSet::new() }
    }
}

impl<L: Listener<Io = TcpStream, Addr = SocketAddr>> Listener for TlsListener<L> {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            tokio::select! {
                (socket, peer) = self.sockets.accept() => {
                    let shaken = timeout(HANDSHAKE_TIMEOUT, shake_hands(socket, self.tls.clone()));
                    self.handshakes.spawn(async move { Some((shaken.await.ok()?.ok()?, peer)) });
                }
                Some(ended) = self.handshakes.join_next() => {
                    if let Ok(Some(connection)) = ended {
                        return connection;
                    }
                }
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.sockets.local_addr()
    }
}

async fn shake_hands(mut socket: TcpStream, tls: Arc<Tls>) -> io::Result<TlsStream<TcpStream>> {
    let mut first = [0];
    socket.peek(&mut first).await?;
    // A method's name starts with a capital, and no TLS record does.
    if first[0].is_ascii_uppercase() {
        refuse_plain_request(&mut socket).await?;
        return Err(io::ErrorKind::InvalidData.into());
    }
    let identity = task::spawn_blocking(move || tls.identity()).await?;
    TlsAcceptor::from(identity.config.clone()).accept(socket).await
}

async fn refuse_plain_request(socket: &mut TcpStream) -> io::Result<()> {
    let detail = "This server speaks TLS. Write its address with https://.".into();
    let body =
        serde_json::to_string(&Problem { status: 400, title: "Bad Request".into(), detail, errors: Vec::new() })?;
    let head = "HTTP/1.1 400 Bad Request\r\ncontent-type: application/problem+json\r\nconnection: close";
    socket.write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes()).await?;
    socket.shutdown().await?;
    // Closing with the request unread would reset the connection, and lose the answer.
    tokio::io::copy(socket, &mut tokio::io::sink()).await.map(drop)
}

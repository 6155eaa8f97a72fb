//! A keep-alive HTTP connection that does as little as it can, so that the cores go to the server.

use anyhow::{Context, Result, ensure};
use jobdeck_model::{run::RunId, status::Status};
use serde::Deserialize;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::server::Server;

pub struct Connection {
    socket: TcpStream,
    headers: String,
    received: Vec<u8>,
}

/// The part of an answer that is checked.
#[derive(Deserialize)]
pub struct Run {
    pub id: RunId,
    pub status: Status,
}

impl Connection {
    pub async fn open(server: &Server) -> Result<Self> {
        let address = server.url.trim_start_matches("http://");
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        let headers =
            format!("Host: {address}\r\nAuthorization: Bearer {}\r\nContent-Type: application/json", server.token);
        Ok(Self { socket, headers, received: Vec::with_capacity(4096) })
    }

    pub async fn open_many(server: &Server, count: u64) -> Result<Vec<Self>> {
        futures_util::future::try_join_all((0..count).map(|_| Self::open(server))).await
    }

    pub async fn submit(&mut self, job: &str, body: &str) -> Result<Run> {
        self.post(&format!("jobs/{job}/runs"), body, 201).await
    }

    pub async fn cancel(&mut self, run: RunId) -> Result<Run> {
        self.post(&format!("runs/{run}/cancel"), "{}", 200).await
    }

    async fn post(&mut self, path: &str, body: &str, expected: u16) -> Result<Run> {
        let request =
            format!("POST /api/v1/{path} HTTP/1.1\r\n{}\r\nContent-Length: {}\r\n\r\n{body}", self.headers, body.len());
        self.socket.write_all(request.as_bytes()).await?;
        self.received.clear();
        loop {
            ensure!(self.socket.read_buf(&mut self.received).await? > 0, "the server closed the connection");
            if let Some((status, body)) = whole_response(&self.received)? {
                ensure!(status == expected, "POST {path} gave {status}: {}", String::from_utf8_lossy(body));
                return Ok(serde_json::from_slice(body)?);
            }
        }
    }
}

/// The status and the body, once all of it is there.
fn whole_response(received: &[u8]) -> Result<Option<(u16, &[u8])>> {
    let mut headers = [httparse::EMPTY_HEADER; 16];
    let mut response = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(start) = response.parse(received)? else { return Ok(None) };
    let length = response.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"));
    let length: usize = str::from_utf8(length.context("an answer has no Content-Length")?.value)?.parse()?;
    Ok(response.code.zip(received.get(start..start + length)))
}

//! Opens a replication connection. The library cannot ask for one, but once that is done it can sign in on it.

use std::{
    cell::Cell,
    convert::Infallible,
    future::{Ready, ready},
    io,
    pin::Pin,
    task::{Context, Poll},
};

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf},
    net::{TcpStream, UnixStream},
};
use tokio_postgres::{
    Config,
    config::{Host, SslMode, SslNegotiation},
    tls::{ChannelBinding, MakeTlsConnect, TlsConnect, TlsStream},
};
use tokio_postgres_rustls::MakeRustlsConnect;

const DEFAULT_PORT: u16 = 5432;
const SSL_REQUEST: [u8; 8] = [0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f];
const PROTOCOL: [u8; 4] = [0, 3, 0, 0];

pub trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Socket for T {}

/// To the configuration's host at this position.
pub async fn connect(
    config: &Config,
    host: usize,
    mode: SslMode,
    tls: MakeRustlsConnect,
) -> io::Result<Box<dyn Socket>> {
    let (mut socket, binding) = open(config, host, mode, tls).await?;
    let mut startup = PROTOCOL.to_vec();
    for (name, value) in [
        ("user", config.get_user()),
        ("database", config.get_dbname()),
        ("options", config.get_options()),
        ("application_name", config.get_application_name()),
        ("client_encoding", Some("UTF8")),
        ("replication", Some("database")),
    ] {
        startup.extend(value.iter().flat_map(|value| format!("{name}\0{value}\0").into_bytes()));
    }
    socket.write_all(&[&(startup.len() as u32 + 5).to_be_bytes()[..], &startup, &[0]].concat()).await?;

    // In this mode the library says nothing before its own startup message.
    let mut config = config.clone();
    config.ssl_mode(SslMode::Require).ssl_negotiation(SslNegotiation::Direct);
    let lent = Lent { socket: &mut *socket, binding: Cell::new(Some(binding)), is_greeted: false };
    drop(config.connect_raw(lent, AsItIs).await.map_err(io::Error::other)?);
    Ok(socket)
}

async fn open(
    config: &Config,
    host: usize,
    mode: SslMode,
    mut tls: MakeRustlsConnect,
) -> io::Result<(Box<dyn Socket>, ChannelBinding)> {
    let port = config.get_ports().get(host).or(config.get_ports().first()).copied().unwrap_or(DEFAULT_PORT);
    let address = config.get_hostaddrs().get(host).map(ToString::to_string);
    let name = match config.get_hosts().get(host) {
        Some(Host::Unix(folder)) => {
            let socket = UnixStream::connect(folder.join(format!(".s.PGSQL.{port}"))).await?;
            return Ok((Box::new(socket), ChannelBinding::none()));
        }
        Some(Host::Tcp(name)) => name.clone(),
        None => address.clone().unwrap_or_default(),
    };
    let mut socket = TcpStream::connect((address.as_deref().unwrap_or(&name), port)).await?;
    socket.set_nodelay(true)?;
    let mut is_secure = mode != SslMode::Disable;
    if is_secure && config.get_ssl_negotiation() == SslNegotiation::Postgres {
        socket.write_all(&SSL_REQUEST).await?;
        is_secure = socket.read_u8().await? == b'S';
    }
    match is_secure {
        false if mode == SslMode::Require => Err(io::Error::other("the server does not support TLS")),
        false => Ok((Box::new(socket), ChannelBinding::none())),
        true => {
            let handshake = MakeTlsConnect::<TcpStream>::make_tls_connect(&mut tls, &name).map_err(io::Error::other)?;
            let socket = handshake.connect(socket).await?;
            let binding = socket.channel_binding();
            Ok((Box::new(socket), binding))
        }
    }
}

/// A socket that has had its startup message, and so drops the library's.
struct Lent<'a> {
    socket: &'a mut dyn Socket,
    binding: Cell<Option<ChannelBinding>>,
    is_greeted: bool,
}

struct AsItIs;

impl<'a> TlsConnect<Lent<'a>> for AsItIs {
    type Stream = Lent<'a>;
    type Error = Infallible;
    type Future = Ready<Result<Lent<'a>, Infallible>>;

    fn connect(self, stream: Lent<'a>) -> Self::Future {
        ready(Ok(stream))
    }
}

impl TlsStream for Lent<'_> {
    fn channel_binding(&self) -> ChannelBinding {
        self.binding.take().unwrap_or_else(ChannelBinding::none)
    }
}

impl AsyncRead for Lent<'_> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.socket).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Lent<'_> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        match std::mem::replace(&mut self.is_greeted, true) {
            true => Pin::new(&mut *self.socket).poll_write(cx, bytes),
            false => Poll::Ready(Ok(bytes.len())),
        }
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.socket).poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

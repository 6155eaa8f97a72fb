//! A connection URL, as libpq reads it. No message here repeats any of it that could be a password.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;

use super::tls::Tls;
use crate::{Error, Result, connectors::CONNECT_TIMEOUT};

/// The library knows only some of the TLS settings, so all are taken out before it sees the URL.
pub fn parse(url: &str) -> Result<(Config, Tls)> {
    if !url.split_once(':').is_some_and(|(_, rest)| rest.starts_with("//")) || url.matches('@').count() > 1 {
        return Err(Error::usage(
            "A PostgreSQL URL reads postgres://user:password@host:port/database. Write any other @ in it as %40.",
        ));
    }
    let (credentials, rest) = url.split_at(url.find('@').unwrap_or(0));
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (mut tls, mut others) = (Tls::default(), Vec::new());
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        match tls.setting(name) {
            Some(setting) => *setting = Some(percent_decode_str(value).decode_utf8_lossy().into_owned()),
            None => others.push(pair),
        }
    }
    let parsed = format!("{credentials}{place}?{}", others.join("&")).parse();
    let mut config: Config =
        parsed.map_err(|fault| Error::usage(Error::caused("The PostgreSQL URL is malformed", &fault).to_string()))?;
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_TIMEOUT);
    }
    if config.get_keepalives_idle() == Config::new().get_keepalives_idle() {
        config.keepalives_idle(Duration::from_secs(60));
    }
    Ok((config, tls))
}

//! The console's files: embedded and compressed in a release build, read from `dist/` in a debug build.

use std::borrow::Cow;

use axum::{
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};

use super::{Error, Result, Site, extract::Path};

/// A hash of the embedded files. It is part of their paths, so that browsers can keep them for good.
const VERSION: Option<&str> = option_env!("JOBDECK_CONSOLE_VERSION");

pub fn folder(site: &Site) -> String {
    site.path(&format!("/assets/{}", VERSION.unwrap_or("debug")))
}

pub fn path(site: &Site, file: &str) -> String {
    format!("{}/{file}", folder(site))
}

pub async fn file(Path((version, name)): Path<(String, String)>, headers: HeaderMap) -> Result<Response> {
    let offered = headers.get(header::ACCEPT_ENCODING).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let accepts = |encoding: &str| offered.split(',').any(|offer| offer.trim() == encoding);
    let found = [(Some("br"), ".br"), (Some("gzip"), ".gz"), (None, "")]
        .into_iter()
        .filter(|(encoding, _)| encoding.is_none_or(accepts) && !name.contains('/'))
        .find_map(|(encoding, suffix)| Some((encoding, read(&format!("{name}{suffix}"))?)));
    let (encoding, bytes) = found.ok_or_else(|| Error::new(StatusCode::NOT_FOUND, "There is no such asset."))?;
    let cache = if VERSION == Some(&version) { "public, max-age=31536000, immutable" } else { "no-cache" };
    let kind = mime_guess::from_path(&name).first_raw().unwrap_or("application/octet-stream");
    let headers = [(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, cache), (header::VARY, "accept-encoding")];
    Ok((headers, encoding.map(|encoding| [(header::CONTENT_ENCODING, encoding)]), bytes).into_response())
}

#[cfg(embedded_console)]
fn read(name: &str) -> Option<Cow<'static, [u8]>> {
    static CONSOLE: include_dir::Dir<'_> = include_dir::include_dir!("$OUT_DIR/console");
    CONSOLE.get_file(name).map(|file| file.contents().into())
}

#[cfg(not(embedded_console))]
fn read(name: &str) -> Option<Cow<'static, [u8]>> {
    std::fs::read(format!("{}/../dist/{name}", env!("CARGO_MANIFEST_DIR"))).ok().map(Cow::Owned)
}

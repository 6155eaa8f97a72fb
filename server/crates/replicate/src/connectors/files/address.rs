//! `file:DIR?…` and `s3://BUCKET/PREFIX?…`.

use std::{env, path::PathBuf};

use encoding_rs::Encoding;
use jobdeck_pack::storage::{Bucket, FILE_OPTIONS, Query, decoded};

use super::formats::Format;
use crate::{Error, Result};

pub struct Address {
    pub location: Location,
    pub settings: Settings,
}

pub enum Location {
    Local(PathBuf),
    S3(Box<Bucket>),
}

/// What is None is told from the files.
#[derive(Clone, Default)]
pub struct Settings {
    pub format: Option<Format>,
    pub is_gzipped: bool,
    pub delimiter: Option<u8>,
    pub ignores_quotes: bool,
    pub encoding: Option<&'static Encoding>,
    pub header: Option<Header>,
    pub decimal_mark: Option<u8>,
    pub sheet: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Header {
    Absent,
    /// Counted from 1.
    Line(u32),
}

impl Address {
    pub fn parse(url: &str) -> Result<Self> {
        Self::read(url).map_err(|error| Error::usage(error.to_string()))
    }

    fn read(url: &str) -> Result<Self> {
        let (place, query) = url.split_once('?').unwrap_or((url, ""));
        let (location, mut query) = match place.strip_prefix("file:") {
            Some("") => return Err(Error::usage("Name the folder, as in file:exports?format=csv.")),
            Some(path) => {
                let path = decoded(path.strip_prefix("//").unwrap_or(path));
                (Location::Local(path.into()), Query::parse(query, &FILE_OPTIONS)?)
            }
            None => {
                let (bucket, query) = Bucket::parse(url, |name| env::var(name).ok())?;
                (Location::S3(bucket.into()), query)
            }
        };
        Ok(Self { location, settings: Settings::take(&mut query)? })
    }
}

impl Settings {
    fn take(query: &mut Query) -> Result<Self> {
        let settings = Self {
            format: query.choice("format", &Format::NAMES)?,
            is_gzipped: query.choice("compression", &[("gzip", true), ("none", false)])?.unwrap_or(false),
            delimiter: query.take("delimiter", "one punctuation mark, or tab", |typed| match typed.as_bytes() {
                b"tab" | b"\\t" => Some(b'\t'),
                &[byte] => Some(byte).filter(|byte| !byte.is_ascii_alphanumeric() && !b"\"\r\n".contains(byte)),
                _ => None,
            })?,
            ignores_quotes: query.choice("quote", &[("double", false), ("none", true)])?.unwrap_or(false),
            encoding: query
                .take("encoding", "a name such as windows-1252", |typed| {
                    Encoding::for_label_no_replacement(typed.as_bytes())
                })?
                .filter(|&encoding| encoding != encoding_rs::UTF_8),
            header: query.take("header", "the number of the line with the columns' names, or none", |typed| {
                let line = typed.parse().ok().filter(|&line| line > 0);
                line.map(Header::Line).or((typed == "none").then_some(Header::Absent))
            })?,
            decimal_mark: query.choice("decimal", &[("point", b'.'), ("comma", b',')])?,
            sheet: query.text("sheet"),
        };
        if settings.is_gzipped && settings.format.is_some_and(|format| !format.is_text()) {
            return Err(Error::usage("`compression=gzip` is for csv, tsv and jsonl. The others compress themselves."));
        }
        Ok(settings)
    }
}

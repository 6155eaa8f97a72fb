//! `file:DIR?…` and `s3://BUCKET/PREFIX?…`.

use std::{collections::HashMap, env, path::PathBuf};

use encoding_rs::Encoding;
use jobdeck_model::name::nearest;
use percent_encoding::percent_decode_str;

use super::formats::Format;
use crate::{Error, Result};

const FILE_OPTIONS: [&str; 8] =
    ["format", "compression", "delimiter", "quote", "encoding", "header", "decimal", "sheet"];
const S3_OPTIONS: [&str; 5] = ["endpoint", "region", "access_key_id", "secret_access_key", "session_token"];

pub struct Address {
    pub location: Location,
    pub settings: Settings,
}

pub enum Location {
    Local(PathBuf),
    S3(Box<Bucket>),
}

pub struct Bucket {
    pub name: String,
    pub prefix: String,
    pub endpoint: Option<url::Url>,
    pub region: Option<String>,
    pub key_id: String,
    pub secret: String,
    pub token: Option<String>,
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

struct Query(HashMap<String, String>);

impl Address {
    pub fn parse(url: &str) -> Result<Self> {
        let (place, query) = url.split_once('?').unwrap_or((url, ""));
        let (location, mut query) = match place.strip_prefix("file:") {
            Some("") => return Err(Error::usage("Name the folder, as in file:exports?format=csv.")),
            Some(path) => {
                let path = decoded(path.strip_prefix("//").unwrap_or(path));
                (Location::Local(path.into()), Query::parse(query, &FILE_OPTIONS)?)
            }
            None => {
                let mut query = Query::parse(query, &[&FILE_OPTIONS[..], &S3_OPTIONS].concat())?;
                (Location::S3(query.bucket(place)?.into()), query)
            }
        };
        Ok(Self { location, settings: query.settings()? })
    }
}

impl Query {
    fn parse(query: &str, known: &[&str]) -> Result<Self> {
        let mut options = HashMap::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            if !known.contains(&name) {
                // Anything else may be the tail of a secret that has an & in it.
                let is_word = pair.contains('=') && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
                let typed = if is_word { format!(" `{name}`") } else { String::new() };
                let near = nearest(name, known.iter().copied()).map_or("", |(word, _)| word);
                return Err(Error::usage(format!("The URL has an unknown option{typed}. Did you mean `{near}`?")));
            }
            if options.insert(name.into(), decoded(value)).is_some() {
                return Err(Error::usage(format!("The URL has the option `{name}` twice.")));
            }
        }
        Ok(Self(options))
    }

    fn take<T>(&mut self, name: &str, takes: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>> {
        let wrong = || Error::usage(format!("The URL's option `{name}` takes {takes}."));
        self.0.remove(name).map(|value| parse(&value).ok_or_else(wrong)).transpose()
    }

    fn choice<T: Copy>(&mut self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
        self.take(name, &format!("one of {}", words.join(", ")), |typed| {
            choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(typed)).map(|(_, choice)| *choice)
        })
    }

    fn settings(&mut self) -> Result<Settings> {
        let settings = Settings {
            format: self.choice("format", &Format::NAMES)?,
            is_gzipped: self.choice("compression", &[("gzip", true), ("none", false)])?.unwrap_or(false),
            delimiter: self.take("delimiter", "one punctuation mark, or tab", |typed| match typed.as_bytes() {
                b"tab" | b"\\t" => Some(b'\t'),
                &[byte] => Some(byte).filter(|byte| !byte.is_ascii_alphanumeric() && !b"\"\r\n".contains(byte)),
                _ => None,
            })?,
            ignores_quotes: self.choice("quote", &[("double", false), ("none", true)])?.unwrap_or(false),
            encoding: self
                .take("encoding", "a name such as windows-1252", |typed| {
                    Encoding::for_label_no_replacement(typed.as_bytes())
                })?
                .filter(|&encoding| encoding != encoding_rs::UTF_8),
            header: self.take("header", "the number of the line with the columns' names, or none", |typed| {
                let line = typed.parse().ok().filter(|&line| line > 0);
                line.map(Header::Line).or((typed == "none").then_some(Header::Absent))
            })?,
            decimal_mark: self.choice("decimal", &[("point", b'.'), ("comma", b',')])?,
            sheet: self.0.remove("sheet"),
        };
        if settings.is_gzipped && settings.format.is_some_and(|format| !format.is_text()) {
            return Err(Error::usage("`compression=gzip` is for csv, tsv and jsonl. The others compress themselves."));
        }
        Ok(settings)
    }

    fn bucket(&mut self, place: &str) -> Result<Bucket> {
        let path = place.strip_prefix("s3://").unwrap_or_default();
        let (name, prefix) = path.split_once('/').unwrap_or((path, ""));
        if !is_plain_name(name) {
            return Err(Error::usage("An S3 URL reads s3://BUCKET/PREFIX?access_key_id=…&secret_access_key=…."));
        }
        let endpoint = self.take("endpoint", "an address such as https://storage.example.com", |typed| {
            let url = url::Url::parse(typed).ok()?;
            (matches!(url.scheme(), "http" | "https") && !url.authority().contains('@')).then_some(url)
        })?;
        let region =
            self.take("region", "a name such as eu-west-1", |typed| is_plain_name(typed).then(|| typed.to_owned()))?;
        let mut credentials = ["access_key_id", "secret_access_key", "session_token"].map(|name| self.0.remove(name));
        if credentials.iter().all(Option::is_none) {
            credentials =
                ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"].map(|name| env::var(name).ok());
        }
        if !credentials.iter().flatten().all(|text| text.bytes().all(|byte| matches!(byte, b' '..=b'~'))) {
            return Err(Error::usage("The S3 credentials have a line break or another character that no key has."));
        }
        let [Some(key_id), Some(secret), token] = credentials.map(|text| text.filter(|text| !text.is_empty())) else {
            return Err(Error::usage(
                "S3 needs credentials. Put `access_key_id` and `secret_access_key` in the URL, or for `jobdeck sync` \
                 set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
            ));
        };
        let prefix = decoded(prefix).trim_matches('/').into();
        Ok(Bucket { name: name.into(), prefix, endpoint, region, key_id, secret, token })
    }
}

fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
}

/// A plus sign stays one, since secret keys have them.
pub fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

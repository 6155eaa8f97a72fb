//! How a host joins: the server's token, and the host's answer to it.

use std::{fmt, str::FromStr};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use jobdeck_model::host::Route;
use serde::{Deserialize, Serialize};

use crate::{Content, Direction, Error, Kind, Label, Outgoing, PublicKey, Result, SealKey, Sealed, keys::digest};

const PREFIX: &str = "jobdeck-join.";
const VERSION: &str = "1";

/// As text, it is `jobdeck-join.VERSION.CONTENT.CHECKSUM`. It holds secrets.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct JoinToken {
    /// The server's URL.
    pub server: String,
    pub server_key: PublicKey,
    /// In PEM: what vouches for the server's certificate, if the system's authorities do not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca: Option<String>,
    pub host: String,
    pub host_id: u64,
    pub route: Route,
    /// For the cloud route: the storage's URL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub storage: Option<String>,
    /// Seals the request, and what the server sends until that has arrived.
    pub secret: SealKey,
}

/// The keys that an agent has made for itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JoinRequest {
    pub key: PublicKey,
    pub seal_key: SealKey,
}

impl JoinToken {
    pub fn from_file(bytes: &[u8]) -> Result<Self> {
        encoding_rs::UTF_8.decode(bytes).0.parse()
    }

    pub fn is_in(text: &str) -> bool {
        text.contains(PREFIX)
    }
}

fn checksum(content: &str) -> String {
    hex::encode(&digest(content.as_bytes())[..4])
}

impl fmt::Display for JoinToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let content = URL_SAFE_NO_PAD.encode(serde_json::to_vec(self).map_err(|_| fmt::Error)?);
        write!(f, "{PREFIX}{VERSION}.{content}.{}", checksum(&content))
    }
}

/// Finds the token among other words, also where a mail program has wrapped and quoted it.
impl FromStr for JoinToken {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refusal = |message| Kind::Setting.says(message);
        let text: String = text.chars().filter(|&letter| letter.is_ascii_graphic() && letter != '>').collect();
        let token = match text.split(PREFIX).collect::<Vec<_>>()[..] {
            [_, token] => token,
            [_] => return Err(refusal("That is not a join token, which starts with `jobdeck-join.`.")),
            _ => return Err(refusal("That holds several join tokens. Give each host only its own.")),
        };
        let broken = || refusal("The join token is incomplete or mistyped. Copy all of it again.");
        let [version, content, rest] = token.splitn(3, '.').collect::<Vec<_>>()[..] else { return Err(broken()) };
        if version != VERSION {
            return Err(version.parse::<u16>().map_or_else(|_| broken(), |_| Error::newer("The join token")));
        }
        let json = URL_SAFE_NO_PAD.decode(content).ok().filter(|_| rest.starts_with(&checksum(content)));
        serde_json::from_slice(&json.ok_or_else(broken)?).map_err(|_| Error::newer("The join token"))
    }
}

impl JoinRequest {
    /// The file for the outbox. Its bytes are also the body of a join over a link.
    pub fn seal(&self, token: &JoinToken) -> Outgoing {
        let json = serde_json::to_vec(self).expect("keys are JSON");
        let label = Label::new(&token.host, token.host_id, Direction::FromHost, Content::Join, &token.secret);
        Outgoing::of_bytes(label, &token.secret, json)
    }

    /// `secret` is that of the token of the host that the label names.
    pub fn open(sealed: Sealed, secret: &SealKey) -> Result<Self> {
        let Label { host, key, content, .. } = sealed.label.clone();
        if content != Content::Join || key != secret.id() {
            return Err(Kind::Foreign
                .says(format!("This is not the current join token of {host}. Make a new token, and join with that.")));
        }
        serde_json::from_slice(&sealed.into_bytes(secret)?).map_err(|_| Error::newer("The request to join"))
    }
}

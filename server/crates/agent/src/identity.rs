//! Which host a folder is, and its keys.
//!
//! They are saved before the server hears of them, and the same request may be repeated. So a crash at any point of
//! joining leaves a folder that can go on.

use anyhow::{Context, Result, bail};
use jobdeck_pack::{Direction, JoinRequest, JoinToken, Line, Outgoing, SealKey, SigningKey, random};
use serde::{Deserialize, Serialize};

use crate::Home;

const FILE: &str = "identity.json";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    /// Without its storage, whose URL holds a secret.
    pub(crate) token: JoinToken,
    sealed_storage: Option<Vec<u8>>,
    pub(crate) signing_seed: [u8; 32],
    pub(crate) seal_key: SealKey,
    /// The server is known to have the keys.
    pub(crate) has_joined: bool,
    /// The ids of its earlier tokens, which a service's settings may still hold.
    spent: Vec<String>,
    /// What it was before this token, until the server has accepted that.
    earlier: Option<Box<Identity>>,
}

impl Identity {
    pub fn load(home: &Home) -> Result<Option<Self>> {
        home.load(FILE)
    }

    pub fn required(home: &Home) -> Result<Self> {
        let cure =
            "run `jobdeck agent --join TOKEN` with a token from `jobdeck hosts add`, or name another with --data";
        Self::load(home)?.with_context(|| format!("{} is no host's folder yet; {cure}", home.path().display()))
    }

    /// What the folder is once it has been given this token.
    pub fn with_token(home: &Home, mut token: JoinToken) -> Result<Self> {
        let saved = Self::load(home)?;
        let mut spent = Vec::new();
        if let Some(saved) = &saved {
            spent = [&saved.spent[..], &[saved.token.secret.id()]].concat();
            if spent.contains(&token.secret.id()) {
                return Ok(saved.clone());
            }
            let is_same_host = (saved.token.server_key, saved.token.host_id) == (token.server_key, token.host_id);
            if !is_same_host && (saved.has_joined || saved.earlier.is_some() || crate::desk::has_orders(home)) {
                bail!(
                    "{} belongs to the host {}, and this token is for another host or server; \
                     name a new folder with --data",
                    home.path().display(),
                    saved.token.host
                );
            }
        }
        let seal_key = SealKey::generate();
        let sealed_storage = token.storage.take().map(|url| seal_key.seal(url.as_bytes()));
        let earlier = saved.and_then(|saved| if saved.has_joined { Some(Box::new(saved)) } else { saved.earlier });
        Ok(Self { token, sealed_storage, signing_seed: random(), seal_key, has_joined: false, spent, earlier })
    }

    pub fn save(&self, home: &Home) -> Result<()> {
        if Self::load(home)?.as_ref() == Some(self) { Ok(()) } else { home.save(FILE, self) }
    }

    pub(crate) fn note_joined(&mut self, home: &Home) {
        if !std::mem::replace(&mut self.has_joined, true) {
            self.earlier = None;
            tracing::info!("joined as {}", self.token.host);
            // If this is lost, the request is only repeated.
            self.save(home).unwrap_or_else(|error| tracing::warn!("{error:#}"));
        }
    }

    /// A token that the server refuses must not cost a host the keys that it had.
    pub(crate) fn withdraw(&self, home: &Home) -> Result<()> {
        self.earlier.as_ref().map_or(Ok(()), |earlier| earlier.save(home))
    }

    pub(crate) fn storage(&self) -> Option<String> {
        String::from_utf8(self.seal_key.open(self.sealed_storage.as_ref()?)?).ok()
    }

    /// All under which its files may be sealed.
    pub fn seal_keys(self) -> [SealKey; 2] {
        [self.seal_key, self.token.secret]
    }

    pub(crate) fn signing_key(&self) -> SigningKey {
        SigningKey::from_seed(&self.signing_seed)
    }

    /// None once it has joined.
    pub(crate) fn request(&self) -> Option<Outgoing> {
        let request = || JoinRequest { key: self.signing_key().public(), seal_key: self.seal_key.clone() };
        (!self.has_joined).then(|| request().seal(&self.token))
    }

    pub(crate) fn line(&self) -> Line {
        Line {
            host: self.token.host.clone(),
            host_id: self.token.host_id,
            sends: Direction::FromHost,
            seal_key: self.seal_key.clone(),
            earlier_key: Some(self.token.secret.clone()),
            own_key: self.signing_key(),
            other_key: self.token.server_key,
        }
    }
}

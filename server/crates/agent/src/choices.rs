//! What the host's own people have chosen. The server has no say in it.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use jobdeck_client::{Client, Trust};
use jobdeck_pack::link;
use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::{Home, Identity};

const FILE: &str = "choices.json";

/// None leaves a choice as it was.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Choices {
    pub slots: Option<u32>,
    pub refuse_scripts: Option<bool>,
    pub allow_plain: Option<bool>,
    /// An absolute path. Empty for none.
    pub ca: Option<PathBuf>,
    /// Empty for the token's.
    pub url: Option<String>,
}

impl Choices {
    pub(crate) fn load(home: &Home) -> Result<Self> {
        Ok(home.load(FILE)?.unwrap_or_default())
    }

    /// These, and the remembered ones where these are silent.
    pub fn with_remembered(self, home: &Home) -> Result<Self> {
        let saved = Self::load(home)?;
        Ok(Self {
            slots: self.slots.or(saved.slots),
            refuse_scripts: self.refuse_scripts.or(saved.refuse_scripts),
            allow_plain: self.allow_plain.or(saved.allow_plain),
            ca: self.ca.or(saved.ca).filter(|path| !path.as_os_str().is_empty()),
            url: self.url.or(saved.url).filter(|url| !url.is_empty()),
        })
    }

    pub fn remember(&self, home: &Home) -> Result<()> {
        if *self == Self::load(home)? { Ok(()) } else { home.save(FILE, self) }
    }

    /// A host that has no link may hold a token with any address.
    pub fn check(&self, identity: &Identity) -> Result<()> {
        let has_link = !identity.token.route.is_carried() || self.url.is_some();
        if has_link { self.client(identity).map(drop) } else { self.authorities().map(drop) }
    }

    pub(crate) fn refuses_scripts(&self) -> bool {
        self.refuse_scripts == Some(true)
    }

    pub(crate) fn server<'a>(&'a self, identity: &'a Identity) -> &'a str {
        self.url.as_deref().unwrap_or(&identity.token.server)
    }

    pub(crate) fn client(&self, identity: &Identity) -> Result<Client> {
        let server = self.server(identity);
        if self.allow_plain != Some(true) && Url::parse(server).is_ok_and(|url| is_exposed(&url)) {
            bail!(
                "{server} has no TLS, so work and secrets would cross the network in the clear; \
                 give the server a certificate and name its https:// address with --url, or add --allow-plain"
            );
        }
        let certificates = [identity.token.ca.clone(), self.authorities()?].map(Option::unwrap_or_default);
        let credential = link::credential(identity.token.host_id, &identity.signing_key());
        Ok(Client::trusting(server, credential, Trust::Pem(certificates.join("\n")))?)
    }

    /// Read for each link, since the file may have been renewed.
    fn authorities(&self) -> Result<Option<String>> {
        let read = |path: &PathBuf| Trust::read(path).with_context(|| format!("cannot use --ca {}", path.display()));
        self.ca.as_ref().map(read).transpose()
    }
}

fn is_exposed(url: &Url) -> bool {
    let is_loopback = |host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.to_canonical().is_loopback(),
    };
    url.scheme() == "http" && !url.host().is_some_and(is_loopback)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_may_be_plain() {
        let is_exposed = |text| is_exposed(&Url::parse(text).unwrap());
        let safe = ["http://127.0.0.9:1", "http://LocalHost/a", "http://[::1]", "https://hq.example"];
        assert_eq!(safe.map(is_exposed), [false; 4]);
        let exposed = ["HTTP://hq.example", "http://127.0.0.1.example", "http://localhost@hq.example", "http://[::]"];
        assert_eq!(exposed.map(is_exposed), [true; 4]);
    }
}

//! Who may come in: API tokens, browser sessions, single-use links and passwords.
//!
//! Calls block, unless they say otherwise.

mod passwords;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use anyhow::Result;
use jobdeck_model::time::{Period, Timestamp};
use jobdeck_store::{Credential, CredentialKind, Store};
use sha2::{Digest, Sha256};

pub use self::passwords::{Busy, Passwords};

pub const ADMIN: &str = "admin";
pub const SESSION_LIFE: Period = Period::days(30);
const LINK_LIFE: Period = Period::seconds(3600);
/// How long a credential is trusted without asking the store again. Revoking one here takes effect at once.
const TRUSTED_FOR: Duration = Duration::from_secs(5);

pub struct Accounts {
    store: Arc<Store>,
    pub passwords: Passwords,
    cache: Mutex<Cache>,
}

#[derive(Default)]
struct Cache {
    by_digest: HashMap<String, (Arc<Credential>, Instant)>,
    /// Counts revocations, so that a look-up which one overtook is not cached.
    revocations: u64,
}

impl Accounts {
    pub fn new(store: Arc<Store>) -> Self {
        Self { store, passwords: Passwords::start(), cache: Mutex::default() }
    }

    /// On a new store, creates the first user. Its token is kept first, so that a crash cannot lose the only way in.
    pub fn ensure_admin(&self, keep_token: impl FnOnce(&str) -> Result<()>) -> Result<()> {
        if !self.store.has_users()? {
            let (credential, token) = mint(ADMIN, CredentialKind::Token, "admin.token in the data folder");
            keep_token(&token)?;
            self.store.add_user(&credential)?;
        }
        Ok(())
    }

    /// Gives the new credential and its secret.
    pub fn issue(&self, user: &str, kind: CredentialKind, label: &str) -> jobdeck_store::Result<(Credential, String)> {
        let (credential, secret) = mint(user, kind, label);
        self.store.add_credential(&credential).map(|()| (credential, secret))
    }

    /// Does not block. None means only that `look_up` must be asked.
    pub fn recall(&self, digest: &str) -> Option<Arc<Credential>> {
        let cache = self.cache();
        cache
            .by_digest
            .get(digest)
            .filter(|(_, read)| read.elapsed() < TRUSTED_FOR)
            .map(|(credential, _)| credential.clone())
    }

    /// The credential, unless it has expired or been revoked.
    pub fn look_up(&self, digest: &str) -> jobdeck_store::Result<Option<Arc<Credential>>> {
        let revocations = self.cache().revocations;
        let is_current = |credential: &Credential| credential.expires_at.is_none_or(|expiry| Timestamp::now() < expiry);
        let found = self.store.credential(digest)?.filter(is_current).map(Arc::new);
        let mut cache = self.cache();
        if let Some(credential) = found.clone().filter(|_| cache.revocations == revocations) {
            cache.by_digest.retain(|_, (_, read)| read.elapsed() < TRUSTED_FOR);
            cache.by_digest.insert(digest.into(), (credential, Instant::now()));
        }
        Ok(found)
    }

    /// False if there was no such credential.
    pub fn revoke(&self, user: &str, kind: CredentialKind, id: &str) -> jobdeck_store::Result<bool> {
        self.store.remove_credential(user, kind, id).inspect(|_| self.forget())
    }

    /// Uses a link up, and gives its user.
    pub fn redeem(&self, code: &str) -> jobdeck_store::Result<Option<String>> {
        let Some(link) = self.look_up(&digest(code))? else { return Ok(None) };
        Ok(self.revoke(&link.user, CredentialKind::Link, &link.id)?.then(|| link.user.clone()))
    }

    /// Signs the user's other browsers out.
    pub fn set_password_hash(&self, asked_with: &Credential, hash: &str) -> jobdeck_store::Result<()> {
        self.store.set_password_hash(asked_with, hash).inspect(|()| self.forget())
    }

    fn forget(&self) {
        let mut cache = self.cache();
        cache.by_digest.clear();
        cache.revocations += 1;
    }

    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Secrets are 256 random bits, so a fast hash protects them.
pub fn digest(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

fn mint(user: &str, kind: CredentialKind, label: &str) -> (Credential, String) {
    let (prefix, life) = match kind {
        // The prefix lets scanners recognise a leaked token.
        CredentialKind::Token => ("jobdeck_", None),
        CredentialKind::Session => ("", Some(SESSION_LIFE)),
        CredentialKind::Link => ("", Some(LINK_LIFE)),
    };
    let (secret, now) = (format!("{prefix}{}", random_hex::<32>()), Timestamp::now());
    let credential = Credential {
        digest: digest(&secret),
        id: random_hex::<8>(),
        kind,
        user: user.into(),
        label: label.into(),
        created_at: now,
        expires_at: life.map(|life| now.plus(life)),
    };
    (credential, secret)
}

fn random_hex<const BYTES: usize>() -> String {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).expect("the kernel gives random bytes");
    hex::encode(bytes)
}

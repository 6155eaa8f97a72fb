//! Keys that sign, and keys that seal.

use std::{fmt, sync::Arc};

use aws_lc_rs::{
    aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey},
    digest, hmac, rand,
    signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey},
};
use serde::{Deserialize, Serialize};

pub const SIGNATURE_BYTES: usize = 64;
const SALT_BYTES: usize = 32;

/// Ed25519. It is saved as its seed.
#[derive(Clone)]
pub struct SigningKey(Arc<Ed25519KeyPair>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PublicKey(#[serde(with = "hex")] pub [u8; 32]);

/// Shared by the server and one host.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SealKey(#[serde(with = "hex")] pub [u8; 32]);

/// A seed or a key.
pub fn random() -> [u8; 32] {
    let mut bytes = [0; 32];
    rand::fill(&mut bytes).expect("the system has random numbers");
    bytes
}

/// A seed or key that tells nothing of `secret`, nor of those for other purposes.
pub fn derive(secret: &[u8], purpose: impl AsRef<[u8]>) -> [u8; 32] {
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret), purpose.as_ref());
    tag.as_ref().try_into().expect("SHA-256 has 32 bytes")
}

pub fn digest(bytes: &[u8]) -> [u8; 32] {
    digest::digest(&digest::SHA256, bytes).as_ref().try_into().expect("SHA-256 has 32 bytes")
}

/// With its purpose, so that a signature of one kind of thing is good for no other.
fn signed_text(purpose: &str, message: &[u8]) -> Vec<u8> {
    [b"jobdeck ", purpose.as_bytes(), &digest(message)].concat()
}

impl SigningKey {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(Ed25519KeyPair::from_seed_unchecked(seed).expect("any 32 bytes are a seed").into())
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.public_key().as_ref().try_into().expect("a public key has 32 bytes"))
    }

    pub fn sign(&self, purpose: &str, message: &[u8]) -> [u8; SIGNATURE_BYTES] {
        self.0.sign(&signed_text(purpose, message)).as_ref().try_into().expect("a signature has 64 bytes")
    }
}

impl PublicKey {
    pub fn has_signed(&self, purpose: &str, message: &[u8], signature: &[u8]) -> bool {
        UnparsedPublicKey::new(&ED25519, self.0).verify(&signed_text(purpose, message), signature).is_ok()
    }
}

impl SealKey {
    pub fn generate() -> Self {
        Self(random())
    }

    /// Names it in the open.
    pub fn id(&self) -> String {
        hex::encode(&derive(&self.0, "id")[..8])
    }

    /// For small things that are kept on disk.
    pub fn seal(&self, plain: &[u8]) -> Vec<u8> {
        let (salt, mut bytes) = (random(), plain.to_vec());
        self.cipher(&salt).seal(0, &mut bytes);
        [&salt[..], &bytes].concat()
    }

    /// None if it is damaged, or was sealed under another key.
    pub fn open(&self, sealed: &[u8]) -> Option<Vec<u8>> {
        let (salt, bytes) = sealed.split_at_checked(SALT_BYTES)?;
        self.cipher(salt).open(0, &mut bytes.to_vec()).map(<[u8]>::to_vec)
    }

    /// `context` must hold a random salt, so that no two files share a key.
    pub(crate) fn cipher(&self, context: &[u8]) -> Cipher {
        let key = derive(&self.0, [b"seal ", context].concat());
        Cipher(LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &key).expect("AES-256 takes 32 bytes")))
    }
}

impl fmt::Debug for SealKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SealKey({})", self.id())
    }
}

/// Seals the numbered chunks of one file.
pub struct Cipher(LessSafeKey);

impl Cipher {
    pub const TAG_BYTES: usize = 16;

    pub fn seal(&self, number: u64, chunk: &mut Vec<u8>) {
        self.0.seal_in_place_append_tag(nonce(number), Aad::empty(), chunk).expect("a chunk is short enough");
    }

    pub fn open<'a>(&self, number: u64, chunk: &'a mut [u8]) -> Option<&'a [u8]> {
        self.0.open_in_place(nonce(number), Aad::empty(), chunk).ok().map(|plain| &*plain)
    }
}

fn nonce(number: u64) -> Nonce {
    let mut bytes = [0; NONCE_LEN];
    bytes[..8].copy_from_slice(&number.to_le_bytes());
    Nonce::assume_unique_for_key(bytes)
}

//! Hashes passwords with Argon2id, all on one thread: each thread that hashed would keep 19 MiB, and a flood of
//! guesses can take only one core.

use std::{sync::mpsc, thread};

use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use tokio::sync::oneshot;

const MAX_WAITING: usize = 32;

pub struct Passwords(mpsc::SyncSender<Box<dyn FnOnce() + Send>>);

/// Too many passwords are waiting to be checked.
pub struct Busy;

impl Passwords {
    pub fn start() -> Self {
        let (sender, work) = mpsc::sync_channel::<Box<dyn FnOnce() + Send>>(MAX_WAITING);
        thread::spawn(move || work.into_iter().for_each(|task| task()));
        Self(sender)
    }

    pub async fn hash(&self, password: String) -> Result<String, Busy> {
        self.run(move || hash(&password)).await
    }

    /// Takes as long without a hash as with one, so that the time does not tell which users exist.
    pub async fn verify(&self, password: String, stored: Option<String>) -> Result<bool, Busy> {
        self.run(move || match stored.and_then(|stored| PasswordHash::new(&stored).ok()) {
            Some(stored) => Argon2::default().verify_password(password.as_bytes(), &stored).is_ok(),
            None => {
                std::hint::black_box(hash(&password));
                false
            }
        })
        .await
    }

    async fn run<T: Send + 'static>(&self, task: impl FnOnce() -> T + Send + 'static) -> Result<T, Busy> {
        let (reply, answer) = oneshot::channel();
        self.0.try_send(Box::new(move || drop(reply.send(task())))).map_err(|_| Busy)?;
        answer.await.map_err(|_| Busy)
    }
}

fn hash(password: &str) -> String {
    Argon2::default().hash_password(password.as_bytes()).expect("the default parameters are valid").to_string()
}

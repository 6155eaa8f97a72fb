//! The agent's data folder. The runner owns `work/` and `logs/` in it.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use jobdeck_pack::Shelf;
use jobdeck_runner::files;
use serde::{Serialize, de::DeserializeOwned};
use tokio::net::{UnixListener, UnixStream};

const SOCKET: &str = "control.sock";

#[derive(Clone)]
pub struct Home(PathBuf);

impl Home {
    /// The path must be absolute.
    pub fn new(path: &Path) -> Self {
        Self(path.into())
    }

    pub fn create(&self) -> Result<()> {
        [self.own(), self.inbox(), self.outbox()].iter().try_for_each(|folder| {
            files::create_private_dir(folder).with_context(|| format!("cannot create {}", folder.display()))
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn inbox(&self) -> PathBuf {
        self.0.join("inbox")
    }

    pub(crate) fn outbox(&self) -> PathBuf {
        self.0.join("outbox")
    }

    pub(crate) fn shelf(&self) -> Shelf {
        Shelf::new(self.0.join("packs"))
    }

    fn own(&self) -> PathBuf {
        self.0.join("agent")
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.own().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        match fs::read(self.file(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some).with_context(|| format!("cannot read {}", self.file(name).display())),
        }
    }

    pub(crate) fn load<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        // The parser's own words may quote a key.
        let damaged = || format!("{} is damaged; restore it, or remove it and join anew", self.file(name).display());
        self.read(name)?.map(|json| serde_json::from_slice(&json).ok().with_context(damaged)).transpose()
    }

    pub(crate) fn save(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let written = files::replace_durably(&self.file(name), &serde_json::to_vec(value)?);
        written.with_context(|| format!("cannot write {}", self.file(name).display()))
    }

    pub(crate) fn listen(&self) -> Result<UnixListener> {
        fs::remove_file(self.file(SOCKET)).ok();
        let listener = files::listen(&self.file(SOCKET)).and_then(UnixListener::from_std);
        listener.with_context(|| format!("cannot listen on {}", self.file(SOCKET).display()))
    }

    /// None if no agent is running.
    pub(crate) fn connect(&self) -> Result<Option<UnixStream>> {
        match files::connect(&self.file(SOCKET)) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused) => {
                Ok(None)
            }
            connected => {
                let socket = connected.with_context(|| format!("cannot reach the agent in {}", self.0.display()))?;
                socket.set_nonblocking(true)?;
                Ok(Some(UnixStream::from_std(socket)?))
            }
        }
    }
}

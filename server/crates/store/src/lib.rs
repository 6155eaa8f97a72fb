//! Keeps jobs, runs and accounts in SQLite or PostgreSQL, behind one set of queries.
//!
//! Every call blocks. A write is durable when it returns.

mod accounts;
mod batch;
mod database;
mod error;
mod jobs;
mod migrate;
mod reading;
mod runs;

use std::{path::PathBuf, str::FromStr, sync::Mutex};

pub use self::{
    accounts::{Credential, CredentialKind, User},
    batch::Batch,
    error::{Error, Result},
    reading::Reading,
};
use crate::database::{Access, Database, Transaction};

#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(Box<postgres::Config>),
}

impl FromStr for Location {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self> {
        match url.split_once(':') {
            Some(("sqlite", path)) if !path.is_empty() => Ok(Self::Sqlite(path.into())),
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(Box::new(url.parse()?))),
            _ => Err(Error::UnknownLocation),
        }
    }
}

/// Reads have a connection of their own, so that they never wait for a commit.
pub struct Store {
    writer: Mutex<Box<dyn Database>>,
    reader: Mutex<Box<dyn Database>>,
}

impl Store {
    /// Creates or migrates the store, and keeps other servers out of it.
    pub fn open(location: &Location) -> Result<Self> {
        let writer = Mutex::new(database::connect(location, Access::Write)?);
        migrate::run(Transaction::begin(&writer)?)?;
        Ok(Self { writer, reader: Mutex::new(database::connect(location, Access::Read)?) })
    }

    /// Takes the store's lock, and holds it until the batch is committed or dropped.
    pub fn batch(&self) -> Result<Batch<'_>> {
        Batch::begin(Transaction::begin(&self.writer)?)
    }

    /// A consistent view of the store as it is now.
    pub fn read(&self) -> Result<Reading<'_>> {
        Ok(Reading::new(Transaction::begin(&self.reader)?))
    }
}

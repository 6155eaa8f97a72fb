//! Where files are kept. Paths are relative to the connection's folder, with `/` between their parts.

mod local;
mod s3;

use std::fs::File;

use super::address::Location;
use crate::{Result, connectors::Options};

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub path: String,
    pub size: u64,
    /// Changes when the content does, and at other times too.
    pub stamp: String,
    /// False for a file so fresh that another write could leave its stamp as it is.
    pub is_settled: bool,
}

#[derive(Default)]
pub struct Listing {
    pub files: Vec<Entry>,
    pub folders: Vec<String>,
}

pub struct Opened {
    pub file: File,
    pub stamp: String,
}

pub enum Lock {
    /// Until the file, if there is one, is closed.
    Held(Option<File>),
    Busy,
}

pub trait Storage: Send {
    fn identity(&self) -> String;
    /// What lies directly in a folder, in any order. A missing folder is empty.
    fn list(&self, folder: &str) -> Result<Listing>;
    fn open(&self, path: &str) -> Result<Option<Opened>>;
    fn has_changed(&self, opened: &Opened) -> bool;

    /// Begins a new file, which `save` makes durable.
    fn create(&self, path: &str) -> Result<File>;
    fn save(&self, path: &str, file: File) -> Result<()>;
    /// Durable once a `swap` in the same folder has begun.
    fn rename(&self, from: &str, to: &str) -> Result<()>;
    /// A missing file is no error.
    fn remove(&self, path: &str) -> Result<()>;

    /// A small file's content and version.
    fn load(&self, path: &str) -> Result<Option<(Vec<u8>, String)>>;
    /// Replaces a small file if it still has this version, or with none creates it. Gives the new version, or None if
    /// someone else came first.
    fn swap(&self, path: &str, version: Option<&str>, content: &[u8]) -> Result<Option<String>>;
    fn try_lock(&self, name: &str) -> Result<Lock>;
}

/// If a reader's URL names one file, this gives the folder around it, and its name.
pub fn connect(location: Location, options: &Options) -> Result<(Box<dyn Storage>, Option<String>)> {
    match location {
        Location::Local(path) => local::connect(&path, options),
        Location::S3(bucket) => s3::connect(*bucket, options),
    }
}

pub fn joined(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { format!("{folder}/{name}") }
}

pub fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl Entry {
    pub fn name(&self) -> &str {
        name_of(&self.path)
    }
}

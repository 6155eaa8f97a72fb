//! Where sealed files lie between the server and a host that has no link: a folder, or cloud storage.

mod cloud;
mod folder;
mod intake;

use std::{collections::HashMap, fs::File, io::Read};

pub use self::{
    cloud::{Cloud, Storage},
    folder::Folder,
    intake::{Intake, Outcome, Take, take_file},
};
use crate::{Content, Kind, Outgoing, Result};

pub trait Carrier: Send + Sync {
    /// For people. It holds no secret.
    fn place(&self) -> String;

    fn list(&self) -> Result<Vec<Listed>>;

    /// The file appears whole or not at all.
    fn put(&self, name: &str, content: &mut dyn Read, size: u64) -> Result<()>;

    /// None if it has gone. A download goes on where the last one ended.
    fn get(&self, file: &Listed) -> Result<Option<File>>;

    fn remove(&self, path: &str) -> Result<()>;

    /// Whether sender and receiver both see it. Then files are the sender's to remove, and never half written.
    fn is_shared(&self) -> bool;

    /// Gets a refused file out of the way.
    fn set_aside(&self, path: &str, why: &crate::Error) -> Result<()>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    /// With any folders that it was copied in with.
    pub path: String,
    pub size: u64,
    /// Changes when the file does.
    pub stamp: String,
}

/// Makes `carrier` hold these sealed files and no others. Those that are there already are not written again.
///
/// Messages go last, so that whoever finds one finds its packs too. They go also if a pack cannot.
pub fn dispatch(carrier: &dyn Carrier, files: &[Outgoing]) -> Result<()> {
    let mut others: HashMap<_, _> = carrier.list()?.into_iter().map(|file| (file.path, file.size)).collect();
    let mut files: Vec<_> = files.iter().collect();
    files.sort_by_key(|file| file.label.content);
    files.dedup_by_key(|file| file.label.content);
    let mut outcome = Ok(());
    for file in files {
        let name = file.label.file_name();
        let present = others.remove(&name);
        let put =
            |(mut content, size)| if present == Some(size) { Ok(()) } else { carrier.put(&name, &mut content, size) };
        match (file.open().and_then(put), file.label.content) {
            (Err(error), Content::Pack(_)) if error.kind == Kind::Passing => outcome = outcome.and(Err(error)),
            (result, _) => result?,
        }
    }
    let mut stale = others.keys().filter(|path| !path.contains('/') && Content::of_file(path).is_some());
    outcome.and(stale.try_for_each(|path| carrier.remove(path)))
}

use std::{
    fs::{self, File, Metadata, TryLockError},
    io::{self, ErrorKind, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{SystemTime, UNIX_EPOCH},
};

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::{Entry, Listing, Lock, Opened, Storage, joined};
use crate::{
    Error, Result,
    connectors::{Options, files::formats::FileType},
};

const LOCKS: &str = ".jobdeck-locks";
/// The coarsest step of a file system's clock.
const SETTLING_SECONDS: u64 = 2;

struct Local {
    root: PathBuf,
}

pub fn connect(path: &Path, options: &Options) -> Result<(Box<dyn Storage>, Option<String>)> {
    let shown = path.display();
    if options.is_writer {
        fs::create_dir_all(path).map_err(|fault| Error::caused(format!("Cannot create the folder {shown}"), &fault))?;
    }
    let mut root = path.canonicalize().map_err(|fault| match fault.kind() {
        ErrorKind::NotFound => {
            Error::new(format!("There is no folder or file {shown}. Check the path, and that its drive is mounted."))
        }
        _ => Error::caused(format!("Cannot open {shown}"), &fault),
    })?;
    let only_file = root.file_name().filter(|_| !root.is_dir()).map(|name| name.to_string_lossy().into_owned());
    if only_file.is_some() {
        root.pop();
    }
    Ok((Box::new(Local { root }), only_file))
}

impl Local {
    fn attempt<T>(&self, doing: &str, path: &str, act: impl FnOnce(&Path) -> io::Result<T>) -> Result<T> {
        let path = self.root.join(path);
        act(&path).map_err(|fault| Error::caused(format!("Cannot {doing} {}", path.display()), &fault))
    }
}

impl Storage for Local {
    fn identity(&self) -> String {
        format!("file:{}", self.root.display())
    }

    fn list(&self, folder: &str) -> Result<Listing> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        self.attempt("list", folder, |path| {
            let mut listing = Listing::default();
            for found in if_present(fs::read_dir(path))?.into_iter().flatten() {
                let found = found?;
                let path = match found.file_name().into_string() {
                    Ok(name) => joined(folder, &name),
                    Err(name) if FileType::of(&name.to_string_lossy()).is_none() => continue,
                    Err(name) => return Err(io::Error::other(format!("the name {name:?} is not UTF-8; rename it"))),
                };
                match if_present(fs::metadata(found.path()))? {
                    Some(facts) if facts.is_dir() => listing.folders.push(path),
                    Some(facts) if facts.is_file() => {
                        let is_settled = facts.ctime().unsigned_abs() + SETTLING_SECONDS < now;
                        listing.files.push(Entry { path, size: facts.len(), stamp: stamp(&facts), is_settled });
                    }
                    _ => {}
                }
            }
            Ok(listing)
        })
    }

    fn open(&self, path: &str) -> Result<Option<Opened>> {
        self.attempt("read", path, |path| {
            if_present(File::open(path).and_then(|file| Ok(Opened { stamp: stamp(&file.metadata()?), file })))
        })
    }

    fn has_changed(&self, opened: &Opened) -> bool {
        !opened.file.metadata().is_ok_and(|facts| stamp(&facts) == opened.stamp)
    }

    fn create(&self, path: &str) -> Result<File> {
        self.attempt("create", path, |path| create_parent(path).and_then(|_| File::create_new(path)))
    }

    fn save(&self, path: &str, file: File) -> Result<()> {
        self.attempt("write", path, |_| file.sync_all())
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.attempt("rename", from, |from| fs::rename(from, self.root.join(to)))
    }

    fn remove(&self, path: &str) -> Result<()> {
        self.attempt("remove", path, |path| if_present(fs::remove_file(path)).map(drop))
    }

    fn load(&self, path: &str) -> Result<Option<(Vec<u8>, String)>> {
        let content = self.attempt("read", path, |path| if_present(fs::read(path)))?;
        Ok(content.map(|content| (version_of(&content), content)).map(|(version, content)| (content, version)))
    }

    fn swap(&self, path: &str, version: Option<&str>, content: &[u8]) -> Result<Option<String>> {
        self.attempt("write", path, |path| {
            let parent = create_parent(path)?;
            let folder = File::open(parent)?;
            folder.lock()?;
            if if_present(fs::read(path))?.map(|present| version_of(&present)).as_deref() != version {
                return Ok(None);
            }
            let next = parent.join(".jobdeck-next");
            let mut file = File::create(&next)?;
            file.write_all(content)?;
            file.sync_all()?;
            folder.sync_all()?;
            fs::rename(next, path)?;
            folder.sync_all()?;
            if version.is_none() {
                File::open(&self.root)?.sync_all()?;
            }
            Ok(Some(version_of(content)))
        })
    }

    fn try_lock(&self, name: &str) -> Result<Lock> {
        self.attempt("lock", &joined(LOCKS, name), |path| {
            let file = create_parent(path).and_then(|_| File::create(path))?;
            match file.try_lock() {
                Ok(()) => Ok(Lock::Held(Some(file))),
                Err(TryLockError::WouldBlock) => Ok(Lock::Busy),
                Err(TryLockError::Error(fault)) => Err(fault),
            }
        })
    }
}

/// A program can set the time of modification, but not the time of change.
fn stamp(facts: &Metadata) -> String {
    let times = [facts.ctime(), facts.ctime_nsec(), facts.mtime(), facts.mtime_nsec()].map(i64::cast_unsigned);
    let parts = [times[0], times[1], times[2], times[3], facts.len(), facts.ino()].map(u64::to_le_bytes);
    format!("{:016x}", xxh3_64(parts.as_flattened()))
}

fn version_of(content: &[u8]) -> String {
    xxh3_128(content).to_string()
}

fn create_parent(path: &Path) -> io::Result<&Path> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent).map(|()| parent)
}

fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(fault) if matches!(fault.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        outcome => outcome.map(Some),
    }
}

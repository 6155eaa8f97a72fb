//! The files of the request folder. Others write there too, so no link is followed and nothing is opened that could
//! block.

use std::{
    ffi::OsStr,
    fs::{self, File, Metadata},
    io::{self, Read, Write},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    time::SystemTime,
};

use rustix::fs::OFlags;
use uuid::Uuid;

use crate::accounts::digest;

const MAX_FILE_BYTES: u64 = 1 << 20;

pub struct Folder(PathBuf);

/// A file as it was when it was looked at.
#[derive(Clone, PartialEq)]
pub struct Entry {
    pub path: PathBuf,
    /// Differs for each file that is dropped, and for each change of one.
    pub stamp: String,
    pub written_at: SystemTime,
}

impl Folder {
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn template(&self, job: &str) -> PathBuf {
        self.0.join(format!("{job}.mod"))
    }

    /// Without the drafts and side files that editors and copying tools leave.
    pub fn list(&self) -> io::Result<Vec<PathBuf>> {
        let is_draft = |path: &Path| {
            path.file_name().is_some_and(|name| matches!(name.as_encoded_bytes(), [b'.', ..] | [b'~', b'$', ..]))
        };
        let paths = fs::read_dir(&self.0)?.map(|entry| entry.map(|entry| entry.path()));
        paths.filter(|path| !path.as_deref().is_ok_and(is_draft)).collect()
    }

    pub fn read(path: &Path) -> io::Result<Vec<u8>> {
        let file =
            File::options().read(true).custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32).open(path)?;
        let mut bytes = Vec::new();
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
        }
        Ok(bytes)
    }

    /// A reader sees the old text or the new, never a part.
    pub fn replace(path: &Path, text: &str) -> io::Result<()> {
        let draft = path.with_file_name(format!(".jobdeck-{}", Uuid::new_v4().simple()));
        let written = File::create_new(&draft).and_then(|mut file| file.write_all(text.as_bytes()));
        written.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| _ = fs::remove_file(&draft))
    }
}

impl Entry {
    /// None if it is gone, or is a folder.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = fs::symlink_metadata(path).ok().filter(|metadata| !metadata.is_dir())?;
        let (modified, born) = (metadata.modified().ok()?, birth(&metadata));
        let stamp =
            digest(&format!("{:?} {} {} {modified:?} {born:?}", path.file_name(), metadata.ino(), metadata.len()));
        Some(Self { path: path.into(), stamp: stamp[..32].into(), written_at: modified.max(born) })
    }

    pub fn is_current(&self) -> bool {
        Self::of(&self.path).as_ref() == Some(self)
    }
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|its| its.eq_ignore_ascii_case(OsStr::new(extension)))
}

/// A copy can keep its original's time of change and get a deleted file's inode, but it is born anew. Not every file
/// system records births.
fn birth(metadata: &Metadata) -> SystemTime {
    let changed = std::time::Duration::new(metadata.ctime().unsigned_abs(), metadata.ctime_nsec() as u32);
    metadata.created().unwrap_or(SystemTime::UNIX_EPOCH + changed)
}

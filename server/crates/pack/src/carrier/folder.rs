//! A folder that people copy files out of, or into.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{Carrier, Listed};
use crate::{
    Error, Result,
    error::if_found,
    shelf::{entries, remove},
};

const REFUSED: &str = "refused";
/// One name serves, as a folder has one writer. So what a killed one leaves is overwritten.
const UNFINISHED: &str = ".unfinished";
/// What file managers leave in folders.
const LITTER: [&str; 4] = ["Thumbs.db", "desktop.ini", "__MACOSX", "System Volume Information"];
const MAX_DEPTH: usize = 8;

pub struct Folder(PathBuf);

impl Folder {
    /// It is made when something is first put there.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self(dir.into())
    }

    /// Removes the folder, unless someone has put something of their own there.
    pub fn remove_if_empty(&self) {
        remove(&self.0.join(UNFINISHED)).ok();
        fs::remove_dir(&self.0).ok();
    }

    fn gather(&self, folder: &Path, found: &mut Vec<Listed>) -> Result<()> {
        for entry in entries(&self.0.join(folder))? {
            let path = folder.join(entry.file_name());
            let (Some(text), Ok(metadata)) = (path.to_str(), entry.metadata()) else { continue };
            if is_litter(text) || text == REFUSED {
                continue;
            }
            if metadata.is_file() {
                // Unlike the time of modification, no copying program can set this one back.
                let stamp = format!("{}.{}", metadata.ctime(), metadata.ctime_nsec());
                found.push(Listed { path: text.into(), size: metadata.len(), stamp });
            } else if metadata.is_dir() && path.components().count() < MAX_DEPTH {
                // One that cannot be read must not hide the others.
                self.gather(&path, found).ok();
            }
        }
        Ok(())
    }
}

pub fn is_litter(path: &str) -> bool {
    path.split(['/', '\\']).any(|name| name.starts_with('.') && name != "." || LITTER.contains(&name))
}

impl Carrier for Folder {
    fn place(&self) -> String {
        self.0.display().to_string()
    }

    fn list(&self) -> Result<Vec<Listed>> {
        let mut found = Vec::new();
        self.gather(Path::new(""), &mut found)?;
        Ok(found)
    }

    fn put(&self, name: &str, content: &mut dyn Read, _: u64) -> Result<()> {
        let (draft, path) = (self.0.join(UNFINISHED), self.0.join(name));
        let mut write = || {
            fs::create_dir_all(&self.0)?;
            let mut file = File::create(&draft)?;
            io::copy(content, &mut file)?;
            file.sync_all()?;
            fs::rename(&draft, &path)
        };
        write().map_err(Error::at("write", &path)).inspect_err(|_| drop(remove(&draft)))
    }

    fn get(&self, file: &Listed) -> Result<Option<File>> {
        let path = self.0.join(&file.path);
        if_found(File::open(&path)).map_err(Error::at("read", &path))
    }

    /// Leaves its folder, which someone may still be copying into.
    fn remove(&self, path: &str) -> Result<()> {
        remove(&self.0.join(path))
    }

    fn is_shared(&self) -> bool {
        false
    }

    fn set_aside(&self, path: &str, why: &Error) -> Result<()> {
        let (from, folder) = (self.0.join(path), self.0.join(REFUSED));
        let name = from.file_name().unwrap_or_default().to_string_lossy();
        let names = (1..).map(|number| if number == 1 { name.to_string() } else { format!("{number}-{name}") });
        let to = names.map(|name| folder.join(name)).find(|to| !to.exists()).expect("numbers do not end");
        fs::create_dir_all(&folder).and_then(|()| fs::rename(&from, &to)).map_err(Error::at("move", &from))?;
        let note = to.with_added_extension("why.txt");
        fs::write(&note, format!("{why}\n")).map_err(Error::at("write", &note))
    }
}

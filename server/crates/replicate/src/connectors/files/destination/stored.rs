//! A table's folder as a writer finds it, and as it leaves it.

use std::collections::HashSet;

use super::folder_name;
use crate::{
    Error, Result,
    connectors::files::{
        Entry, Folder,
        formats::FileType,
        manifest::{Manifest, Part, find, random_word},
        source::is_hidden,
    },
    data::TableName,
};

pub struct Stored {
    pub folder: String,
    /// Before the first commit, it lists the files that someone else has put there.
    pub manifest: Manifest,
    pub files: Vec<Entry>,
}

impl Stored {
    pub fn is_present(&self, part: &Part) -> bool {
        find(&self.files, &part.name).is_some()
    }

    pub fn has_rows(&self) -> bool {
        self.manifest.parts.iter().any(|part| part.rows > 0 && self.is_present(part))
    }

    /// A file that a reader who lists the folder would take for rows of the table, though it has none.
    pub fn refuse_strangers(&self) -> Result<()> {
        let format = self.manifest.file_type.format;
        let is_alike = |entry: &&Entry| FileType::of(&entry.path).is_some_and(|its| its.format == format);
        let strangers = unlisted(&self.manifest, &self.files).filter(|entry| is_stranger(&self.manifest, entry));
        strangers.into_iter().find(is_alike).map_or(Ok(()), |entry| {
            let message = "Jobdeck did not write this file, and readers would take it for part of the table. Move it.";
            Err(Error::new(message).in_file(&entry.path))
        })
    }
}

impl Folder {
    pub(super) fn stored(&mut self, table: &TableName) -> Result<Stored> {
        let folder = folder_name(&table.name)?;
        let mut manifest =
            self.manifest(&folder)?.unwrap_or_else(|| Manifest { id: random_word(), ..Manifest::default() });
        let files = self.all_files(&folder)?;
        let asked = self.settings.format.map(|format| FileType { format, is_gzipped: self.settings.is_gzipped });
        if !manifest.is_table() {
            let foreign: Vec<Entry> = files.iter().filter(|entry| is_stranger(&manifest, entry)).cloned().collect();
            let (schema, pieces) = self.combine(&foreign, None)?;
            for piece in pieces {
                let mut part = Part { name: piece.entry.name().into(), is_adopted: true, ..Part::default() };
                self.each_batch(&piece, &schema.select(&[]), &mut |batch| {
                    part.rows += batch.len() as u64;
                    Ok(())
                })?;
                manifest.parts.push(part);
            }
            manifest.schema = schema;
            manifest.file_type =
                asked.unwrap_or(FileType { is_gzipped: self.settings.is_gzipped, ..FileType::default() });
        }
        if let Some(asked) = asked.filter(|asked| asked.format != manifest.file_type.format) {
            let [has, asked] = [manifest.file_type, asked].map(|file_type| file_type.format.name());
            return Err(Error::new(format!(
                "The folder {folder} holds it as {has}, not as {asked}. Use `format={has}`, or another folder."
            )));
        }
        Ok(Stored { folder, manifest, files })
    }

    /// Removes what was written for this commit or an earlier one, and is not listed. No writer can still commit
    /// such a file, so this is safe even without a lock.
    pub(super) fn sweep(&self, folder: &str, manifest: &Manifest) -> Result<()> {
        let is_spent = |entry: &&Entry| {
            manifest.generation_of(entry.name()).is_some_and(|generation| generation <= manifest.generation)
                || is_superseded(manifest, entry)
        };
        let files = self.all_files(folder)?;
        unlisted(manifest, &files).filter(is_spent).try_for_each(|entry| self.storage.remove(&entry.path))
    }
}

fn unlisted<'a>(manifest: &'a Manifest, files: &'a [Entry]) -> impl Iterator<Item = &'a Entry> {
    let listed: HashSet<&str> = manifest.parts.iter().map(|part| part.name.as_str()).collect();
    files.iter().filter(move |entry| !listed.contains(entry.name()))
}

fn is_stranger(manifest: &Manifest, entry: &Entry) -> bool {
    FileType::of(&entry.path).is_some()
        && !is_hidden(entry.name())
        && manifest.generation_of(entry.name()).is_none()
        && !is_superseded(manifest, entry)
}

pub fn is_superseded(manifest: &Manifest, entry: &Entry) -> bool {
    manifest.superseded.iter().any(|(name, stamp)| name == entry.name() && *stamp == entry.stamp)
}

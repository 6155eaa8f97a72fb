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
        storage::joined,
    },
    data::{Column, Schema, TableName},
    stream::{Claim, ClaimUpdate},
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

    /// Makes the table these stored parts, and then those of `drafts`.
    pub fn commit(&self, folder: &Folder, kept: &[Part], drafts: &Manifest, claims: Vec<Claim>) -> Result<()> {
        let Self { folder: path, manifest: before, files } = self;
        let replace = |manifest: &mut Manifest| {
            if folder.replace_manifest(path, manifest)? { Ok(()) } else { Err(ClaimUpdate::overtaken()) }
        };
        let mut next = Manifest { id: before.id.clone(), version: before.version.clone(), ..Manifest::default() };
        // Without a manifest, parts left by a kill would pass for someone else's files.
        if next.version.is_none() {
            replace(&mut next)?;
        }
        let dropped =
            before.parts.iter().filter(|part| part.is_adopted && !kept.iter().any(|kept| kept.name == part.name));
        let spent = dropped
            .filter_map(|part| find(files, &part.name))
            .chain(files.iter().filter(|entry| is_superseded(before, entry)));
        next = Manifest {
            generation: before.generation + 1,
            file_type: before.file_type,
            schema: drafts.schema.clone(),
            superseded: spent.map(|entry| (entry.name().into(), entry.stamp.clone())).collect(),
            parts: kept.into(),
            claims,
            log: drafts.log.clone(),
            ..next
        };
        let outcome = drafts.parts.iter().try_for_each(|draft| {
            let name = before.part_name(&draft.name);
            next.parts.push(Part { name: name.clone(), ..draft.clone() });
            folder.storage.rename(&joined(path, &draft.name), &joined(path, &name))
        });
        let Err(error) = outcome.and_then(|()| replace(&mut next)) else { return folder.sweep(path, &next) };
        // Whoever came first has swept the drafts away, and that is then the fault to report.
        match folder.manifest(path).ok().flatten().filter(|present| present.generation > before.generation) {
            Some(present) if present.parts == next.parts && present.claims == next.claims => folder.sweep(path, &next),
            Some(present) => folder.sweep(path, &present).and(Err(ClaimUpdate::overtaken())),
            None => Err(error),
        }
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

fn is_superseded(manifest: &Manifest, entry: &Entry) -> bool {
    manifest.superseded.iter().any(|(name, stamp)| name == entry.name() && *stamp == entry.stamp)
}

/// The table's columns once the target's have joined them, and where each of those is.
pub fn schema_after(table: &Schema, has_rows: bool, target: &Schema) -> (Schema, Vec<usize>) {
    let before = &table.columns;
    let mut columns: Vec<Column> = before.iter().map(|column| Column { nullable: true, ..column.clone() }).collect();
    let place = |column: &Column| {
        let at = before.iter().position(|other| other.name == column.name);
        let nullable = column.nullable || at.map_or(has_rows, |at| before[at].nullable);
        let column = Column { nullable, native: None, ..column.clone() };
        match at {
            Some(at) => columns[at] = column,
            None => columns.push(column),
        }
        at.unwrap_or(columns.len() - 1)
    };
    let written: Vec<usize> = target.columns.iter().map(place).collect();
    (Schema { columns, key: target.key.iter().map(|&part| written[part]).collect(), is_guessed: false }, written)
}

//! What makes a folder a table: its columns, and the files that hold its rows as of the last commit.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Entry, Folder, Piece, changed,
    formats::{FileType, Survey},
    storage::joined,
};
use crate::{Error, Result, data::Schema, stream::Claim};

pub const NAME: &str = "_jobdeck.json";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// Is in each part's name, so that no file from elsewhere is taken for an abandoned part.
    pub id: String,
    /// Counts the commits.
    pub generation: u64,
    pub file_type: FileType,
    /// Has no columns until the first commit.
    pub schema: Schema,
    pub parts: Vec<Part>,
    /// The names and stamps of adopted files whose rows this commit has moved or deleted.
    pub superseded: Vec<(String, String)>,
    pub claims: Vec<Claim>,
    /// The rows are a table's changes, and the parts are in their order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<Log>,
    /// As the storage has it. None if it is not there yet.
    #[serde(skip)]
    pub version: Option<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    pub name: String,
    pub rows: u64,
    /// Of the rows in transit.
    pub bytes: u64,
    /// The least and greatest value of the key's first column, if that is an integer.
    pub span: Option<(i64, i64)>,
    /// Someone else wrote it, before Jobdeck came.
    pub is_adopted: bool,
    /// In a log, its columns, if they are not the present ones: a position in `Log::shapes`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shape: Option<usize>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Log {
    /// The table whose changes these are.
    pub table: Schema,
    /// The number of the last row written.
    pub sequence: u64,
    /// How many rows came before the last truncate, and so no longer count.
    pub before_start: u64,
    /// The columns of older parts.
    pub shapes: Vec<Schema>,
}

impl Manifest {
    pub fn is_table(&self) -> bool {
        !self.schema.columns.is_empty()
    }

    /// For a part that the next commit is to have.
    pub fn part_name(&self, draft: &str) -> String {
        let unique = draft.rsplit('-').next().unwrap_or_default();
        format!("part-{}-{:06}-{unique}.{}", self.id, self.generation + 1, self.file_type.extension())
    }

    /// A hidden name, which the part has until its commit.
    pub fn draft_name(&self) -> String {
        format!(".jobdeck-draft-{}-{}", self.generation + 1, random_word())
    }

    /// The commit that a part or a draft of this table was written for.
    pub fn generation_of(&self, name: &str) -> Option<u64> {
        let of_part = || name.strip_prefix("part-")?.strip_prefix(&self.id)?.strip_prefix('-');
        name.strip_prefix(".jobdeck-draft-").or_else(of_part)?.split_once('-')?.0.parse().ok()
    }
}

pub fn random_word() -> String {
    hex::encode(&uuid::Uuid::new_v4().as_bytes()[..6])
}

impl Folder {
    pub(super) fn manifest(&self, folder: &str) -> Result<Option<Manifest>> {
        let path = joined(folder, NAME);
        let Some((content, version)) = self.storage.load(&path)? else { return Ok(None) };
        let mut manifest: Manifest = serde_json::from_slice(&content).map_err(|fault| {
            Error::new(format!("It is damaged, or from a newer Jobdeck: {fault}. Restore it, or remove its folder."))
                .in_file(&path)
        })?;
        // Such text would go into another database's statements, and Jobdeck writes none here.
        for schema in manifest.log.iter_mut().map(|log| &mut log.table).chain([&mut manifest.schema]) {
            schema.columns.iter_mut().for_each(|column| column.native = None);
            schema.key.retain(|&part| part < schema.columns.len());
        }
        Ok(Some(Manifest { version: Some(version), ..manifest }))
    }

    /// False if another writer has replaced it since it was read.
    pub(super) fn replace_manifest(&self, folder: &str, manifest: &mut Manifest) -> Result<bool> {
        let content = serde_json::to_vec(manifest).expect("a manifest is JSON");
        let version = self.storage.swap(&joined(folder, NAME), manifest.version.as_deref(), &content)?;
        Ok(version.map(|version| manifest.version = Some(version)).is_some())
    }

    /// `files` are those of the manifest's folder, by name.
    pub(super) fn pieces_of(&mut self, manifest: &Manifest, files: &[Entry]) -> Result<Vec<Piece>> {
        let own = |schema| Arc::new(Survey::own(schema));
        let (present, older) =
            (own(&manifest.schema), Vec::from_iter(manifest.log.iter().flat_map(|log| &log.shapes).map(own)));
        let piece = |part: &Part| match find(files, &part.name) {
            Some(entry) if part.is_adopted => self.survey(entry, None)?.ok_or_else(|| changed(&entry.path)),
            Some(entry) => {
                let survey = part.shape.and_then(|shape| older.get(shape)).unwrap_or(&present).clone();
                Ok(Piece { entry: entry.clone(), file_type: manifest.file_type, sheet: None, survey })
            }
            None => Err(Error::passing(format!(
                "Its file {} is missing. If the table was being written just now, run again. Otherwise restore the \
                 file, or reload the table.",
                part.name
            ))),
        };
        manifest.parts.iter().map(piece).collect()
    }
}

pub fn find<'a>(files: &'a [Entry], name: &str) -> Option<&'a Entry> {
    files.binary_search_by(|entry| entry.name().cmp(name)).ok().map(|at| &files[at])
}

//! Folders of files, on this machine or in S3.
//!
//! `storage` moves bytes and `formats` turns them into rows. `source` finds the tables among the files, and
//! `destination` keeps each table as a folder of parts under a `manifest`.

mod address;
mod destination;
mod filter;
pub(crate) mod formats;
mod manifest;
mod source;
mod storage;

use std::{cell::Cell, collections::HashMap, fs::File, io::Seek, sync::Arc};

use self::{
    address::{Address, Settings},
    formats::{DataFile, FileType, Survey},
    storage::{Opened, Storage},
};
pub use self::{formats::Columns, storage::Entry};
use super::{Connection, Options, Rows};
use crate::{Error, Result, data::Schema};

pub struct Folder {
    storage: Box<dyn Storage>,
    settings: Settings,
    /// Tables are written as change logs.
    is_capture: bool,
    /// The URL names this one file in the folder.
    only_file: Option<String>,
    /// Kept since a file is read twice, and from S3 that would be two downloads.
    last_opened: Cell<Option<(String, Opened)>>,
    /// By path and sheet.
    surveyed: HashMap<(String, Option<String>), Piece>,
    last_survey: Arc<Survey>,
    locks: HashMap<String, Option<File>>,
}

/// A file or a sheet, and the columns that it has.
#[derive(Clone)]
pub struct Piece {
    pub entry: Entry,
    file_type: FileType,
    sheet: Option<String>,
    survey: Arc<Survey>,
}

pub fn connect(url: &str, options: &Options) -> Result<Box<dyn Connection>> {
    let Address { location, settings } = Address::parse(url)?;
    let (storage, only_file) = storage::connect(location, options)?;
    Ok(Box::new(Folder {
        storage,
        settings,
        is_capture: options.is_capture,
        only_file,
        last_opened: Cell::default(),
        surveyed: HashMap::new(),
        last_survey: Arc::default(),
        locks: HashMap::new(),
    }))
}

impl Folder {
    /// Lends the file, from its start. None if it is not as it was listed, before or after.
    pub fn with_file<T>(&self, entry: &Entry, read: impl FnOnce(&File) -> Result<T>) -> Result<Option<T>> {
        let opened = match self.last_opened.take() {
            Some((path, opened)) if path == entry.path && opened.stamp == entry.stamp => Some(opened),
            _ => self.storage.open(&entry.path)?,
        };
        let Some(opened) = opened.filter(|opened| opened.stamp == entry.stamp) else { return Ok(None) };
        (&opened.file).rewind().map_err(|fault| unreadable(&entry.path, &fault))?;
        let (outcome, has_changed) = (read(&opened.file), self.storage.has_changed(&opened));
        self.last_opened.set(Some((entry.path.clone(), opened)));
        if has_changed { Ok(None) } else { outcome.map(Some) }
    }

    /// Reads the whole file, if its format does not state the types. None if it has changed since it was listed.
    pub fn survey(&mut self, entry: &Entry, sheet: Option<&str>) -> Result<Option<Piece>> {
        let key = (entry.path.clone(), sheet.map(String::from));
        if let Some(piece) = self.surveyed.get(&key).filter(|piece| piece.entry.stamp == entry.stamp) {
            return Ok(Some(piece.clone()));
        }
        let (file_type, settings) = (FileType::given(&entry.path, self.settings.format)?, &self.settings);
        let survey = |file: &File| DataFile { file, path: &entry.path, file_type, sheet, settings }.survey();
        let Some(survey) = self.with_file(entry, survey)? else { return Ok(None) };
        // Thousands of files that are alike share one.
        if *self.last_survey != survey {
            self.last_survey = Arc::new(survey);
        }
        let piece = Piece { entry: entry.clone(), file_type, sheet: key.1.clone(), survey: self.last_survey.clone() };
        self.surveyed.insert(key, piece.clone());
        Ok(Some(piece))
    }

    /// Columns are matched by name, and those that the piece lacks are NULL.
    fn read_piece(&self, piece: &Piece, wanted: &Schema, rows: &mut Rows<'_>) -> Result<()> {
        let (Piece { entry, file_type, sheet, survey }, settings) = (piece, &self.settings);
        let read = |file: &File| {
            DataFile { file, path: &entry.path, file_type: *file_type, sheet: sheet.as_deref(), settings }
                .read(survey, wanted, rows)
        };
        self.with_file(entry, read)?.ok_or_else(|| changed(&entry.path))
    }
}

impl Piece {
    /// It has not even a header.
    pub fn is_empty(&self) -> bool {
        self.survey.found.is_empty()
    }
}

fn changed(path: &str) -> Error {
    Error::passing("The file changed while it was being read. Run again once it is complete.").in_file(path)
}

pub fn unreadable(path: &str, cause: &(dyn std::error::Error + 'static)) -> Error {
    Error::caused("The file cannot be read", cause).in_file(path)
}

fn unwritable(cause: impl std::error::Error + 'static) -> Error {
    Error::caused("Cannot write a file", &cause)
}

//! A folder's tables: each file, each sheet of a workbook, and each sub-folder of files.

use std::collections::{BTreeMap, HashMap};

use globset::GlobBuilder;

use jobdeck_pack::storage::decoded;

use super::{
    Columns, Entry, Folder, Piece, changed,
    destination::folder_name,
    filter::Filter,
    formats::{self, FileType, Format},
    manifest,
    storage::{Listing, name_of},
};
use crate::{
    Dialect, Error, Result,
    connectors::{End, Listed, Mark, Relation, Rows, Scale, Selection, Source},
    data::{Batch, Column, Row, Schema, TableName},
};

/// The endings of files that are still being written.
const UNFINISHED: [&str; 8] = [".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".swp", "~"];
/// How deep `**` goes, since links can make a loop.
const MOST_DEPTH: usize = 16;

enum Place {
    Folder(String),
    File(Entry, Option<String>),
}

impl Source for Folder {
    fn identity(&mut self) -> Result<String> {
        Ok(self.only_file.iter().fold(self.storage.identity(), |folder, name| format!("{folder}/{name}")))
    }

    fn tables(&mut self) -> Result<Vec<Listed>> {
        let mut tables = Vec::new();
        for (name, place) in self.places(None)? {
            let (rows, files) = match place {
                Place::File(entry, _) => (None, vec![entry]),
                Place::Folder(folder) => match (self.manifest(&folder), self.data_files(&folder)?) {
                    (Ok(Some(manifest)), _) if !manifest.is_table() => continue,
                    (Ok(Some(manifest)), files) => (Some(manifest.parts.iter().map(|part| part.rows).sum()), files),
                    (Ok(None), files) if files.is_empty() => continue,
                    // A damaged manifest stops only a run that reads its table.
                    (_, files) => (None, files),
                },
            };
            let bytes = Some(files.iter().map(|entry| entry.size).sum());
            tables.push(Listed { table: TableName::plain(name), is_view: false, rows, bytes });
        }
        Ok(tables)
    }

    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn describe(&mut self, relation: &Relation) -> Result<Schema> {
        self.table(relation).map(|(schema, _)| schema)
    }

    fn read(&mut self, selection: &Selection, rows: &mut Rows<'_>) -> Result<()> {
        let (whole, pieces) = self.table(&selection.relation)?;
        self.read_pieces(&pieces, &whole, selection, rows)
    }

    fn scale(&self, _: &Column) -> Option<Scale> {
        None
    }

    fn extreme(&mut self, _: &Selection, _: End) -> Result<Option<Mark>> {
        Ok(None)
    }

    fn now(&mut self, _: &Column) -> Result<Mark> {
        Err(Error::new("A folder has no clock to compare a check column with."))
    }

    fn open_transactions(&mut self) -> Result<Option<Vec<String>>> {
        Ok(None)
    }

    fn as_folder(&mut self) -> Option<&mut Folder> {
        Some(self)
    }
}

impl Folder {
    /// By path. With no pattern, those directly in the folder that have the connection's format.
    pub fn matching(&self, pattern: Option<&str>) -> Result<Vec<Entry>> {
        let Some(pattern) = pattern else { return self.data_files("") };
        let glob = GlobBuilder::new(pattern).case_insensitive(true).literal_separator(true).build();
        let glob = glob.map_err(|fault| Error::usage(format!("This is not a pattern: {fault}")))?.compile_matcher();
        let depth = if pattern.contains("**") { MOST_DEPTH } else { pattern.matches('/').count() };
        // A pattern that is open at its end does not mean the notes and checksums beside the data.
        let is_wanted = |entry: &Entry| glob.is_match(&entry.path) && (!pattern.ends_with('*') || self.is_data(entry));
        let (mut files, mut folders) = (Vec::new(), vec![String::new()]);
        for _ in 0..=depth {
            for folder in std::mem::take(&mut folders) {
                let listing = self.visible(&folder)?;
                files.extend(listing.files.into_iter().filter(is_wanted));
                folders.extend(listing.folders);
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    /// Applies the selection's columns, filter and limit. `whole` has all the columns that the filter may name.
    pub fn read_pieces(
        &self,
        pieces: &[Piece],
        whole: &Schema,
        selection: &Selection,
        rows: &mut Rows<'_>,
    ) -> Result<()> {
        let mut wanted = selection.schema.clone();
        if selection.filter.is_none() && selection.limit.is_none() {
            return pieces.iter().try_for_each(|piece| self.read_piece(piece, &wanted, rows));
        }
        let filter = selection.filter.as_ref().map(|condition| Filter::new(condition, whole)).transpose()?;
        let (width, mut room) = (wanted.columns.len(), selection.limit.unwrap_or(u64::MAX));
        wanted.columns.extend(filter.iter().flat_map(|filter| filter.columns.clone()));
        let enough = Error::new("The limit is reached.");
        let mut pass_on = |row: Row<'_>| {
            room = room.checked_sub(1).ok_or_else(|| enough.clone())?;
            rows.batch.begin_row(width);
            row.cells().take(width).for_each(|cell| rows.batch.push_cell(cell));
            rows.end_row()
        };
        let mut sift = |batch: Batch| match &filter {
            Some(filter) => filter.each_match(&batch, width, &mut pass_on),
            None => batch.rows().try_for_each(&mut pass_on),
        };
        Rows::collect(None, &mut sift, |all| pieces.iter().try_for_each(|piece| self.read_piece(piece, &wanted, all)))
            .or_else(|error| if error == enough { Ok(()) } else { Err(error) })
    }

    /// Hidden ones too, by name.
    pub(super) fn all_files(&self, folder: &str) -> Result<Vec<Entry>> {
        self.sorted(folder).map(|listing| listing.files)
    }

    /// The columns that these files have between them.
    pub(super) fn combine(&mut self, files: &[Entry], sheet: Option<&str>) -> Result<(Schema, Vec<Piece>)> {
        let pieces = files.iter().map(|entry| self.survey(entry, sheet)?.ok_or_else(|| changed(&entry.path)));
        let (pieces, mut columns) = (pieces.collect::<Result<Vec<_>>>()?, Columns::default());
        pieces.iter().for_each(|piece| columns.add(piece));
        Ok((columns.schema(), pieces))
    }

    fn table(&mut self, relation: &Relation) -> Result<(Schema, Vec<Piece>)> {
        let Relation::Table(TableName { name, .. }) = relation else {
            return Err(Error::usage("A query needs a database as its source. For files, use `columns` and `filter`."));
        };
        let missing = || Error::new(format!("The folder has no table `{name}`."));
        // This spares a table that Jobdeck wrote the listing of all its neighbours.
        let own = folder_name(name).ok().filter(|_| self.only_file.is_none());
        let own = own.and_then(|folder| Some((self.manifest(&folder).transpose()?, folder)));
        let (manifest, folder) = match own {
            Some((manifest, folder)) => (Some(manifest?), folder),
            None => match self.places(Some(name))?.remove(name).ok_or_else(missing)? {
                Place::Folder(folder) => (self.manifest(&folder)?, folder),
                Place::File(entry, sheet) => return filled(self.combine(&[entry], sheet.as_deref())?),
            },
        };
        let (schema, pieces) = match manifest {
            Some(manifest) => (manifest.schema.clone(), self.pieces_of(&manifest, &self.all_files(&folder)?)?),
            None => self.combine(&self.data_files(&folder)?, None)?,
        };
        if schema.columns.is_empty() && pieces.is_empty() { Err(missing()) } else { filled((schema, pieces)) }
    }

    /// A file goes by its stem, or by its whole name if another shares the stem. Given a name, this opens only the
    /// workbooks that may have it.
    fn places(&self, wanted: Option<&str>) -> Result<BTreeMap<String, Place>> {
        if self.only_file.is_none() && self.storage.load(manifest::NAME)?.is_some() {
            return Ok([(decoded(name_of(&self.storage.identity())), Place::Folder(String::new()))].into());
        }
        let Listing { mut files, folders } = self.visible("")?;
        files.retain(|entry| self.is_data(entry));
        let mut places: BTreeMap<_, _> =
            folders.into_iter().map(|path| (decoded(&path), Place::Folder(path))).collect();
        let mut uses = HashMap::<&str, usize>::new();
        files.iter().for_each(|entry| *uses.entry(formats::stem(&entry.path)).or_default() += 1);
        for entry in &files {
            let stem = formats::stem(&entry.path);
            let is_taken = match places.get(stem) {
                Some(Place::Folder(folder)) => {
                    self.all_files(folder)?.iter().any(|file| FileType::of(&file.path).is_some())
                }
                other => other.is_some(),
            };
            let name = if uses[stem] > 1 || is_taken { entry.name() } else { stem };
            let may_have_sheets = self.settings.sheet.is_none()
                && FileType::of(&entry.path).is_some_and(|file_type| file_type.format == Format::Xlsx)
                && wanted.is_none_or(|wanted| wanted.starts_with(name));
            let sheets = may_have_sheets.then(|| self.with_file(entry, |file| formats::sheets(file, &entry.path)));
            match sheets.and_then(|sheets| sheets.ok()?).filter(|sheets| sheets.len() > 1) {
                None => _ = places.insert(name.into(), Place::File(entry.clone(), None)),
                Some(sheets) => places.extend(sheets.into_iter().map(|sheet| {
                    let plain = format!("{name}_{sheet}");
                    let name = if uses.contains_key(&*plain) { format!("{}_{sheet}", entry.name()) } else { plain };
                    (name, Place::File(entry.clone(), Some(sheet)))
                })),
            }
        }
        Ok(places)
    }

    fn data_files(&self, folder: &str) -> Result<Vec<Entry>> {
        Ok(self.visible(folder)?.files.into_iter().filter(|entry| self.is_data(entry)).collect())
    }

    fn is_data(&self, entry: &Entry) -> bool {
        let has_format = |file_type: FileType| self.settings.format.is_none_or(|format| format == file_type.format);
        self.only_file.is_some() || FileType::of(&entry.path).is_some_and(has_format)
    }

    fn visible(&self, folder: &str) -> Result<Listing> {
        let Listing { mut files, mut folders } = self.sorted(folder)?;
        files.retain(|entry| self.only_file.as_ref().map_or(!is_hidden(entry.name()), |name| *name == entry.path));
        folders.retain(|path| self.only_file.is_none() && !is_hidden_folder(name_of(path)));
        Ok(Listing { files, folders })
    }

    fn sorted(&self, folder: &str) -> Result<Listing> {
        let mut listing = self.storage.list(folder)?;
        listing.files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(listing)
    }
}

impl Columns {
    pub fn add(&mut self, piece: &Piece) {
        self.add_survey(&piece.survey);
    }
}

fn filled((schema, pieces): (Schema, Vec<Piece>)) -> Result<(Schema, Vec<Piece>)> {
    match pieces.first().filter(|_| schema.columns.is_empty()) {
        Some(piece) => Err(Error::new("The file is empty. Has its export failed?").in_file(&piece.entry.path)),
        None => Ok((schema, pieces)),
    }
}

pub fn is_hidden(name: &str) -> bool {
    let lower = name.to_lowercase();
    name.starts_with(['.', '~']) || name == manifest::NAME || UNFINISHED.iter().any(|ending| lower.ends_with(ending))
}

/// Besides the usual, what Spark, macOS and file systems leave.
pub fn is_hidden_folder(name: &str) -> bool {
    name.starts_with('.') || ["_temporary", "__MACOSX", "lost+found"].contains(&name)
}

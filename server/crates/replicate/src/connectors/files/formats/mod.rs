//! Rows from files and into files. A file is read twice: `survey` finds its columns, and `read` gives its rows.

mod chunks;
mod columns;
pub mod csv;
mod guess;
mod header;
pub mod jsonl;
mod parquet;
mod writer;
mod xlsx;

use std::fs::File;

use serde::{Deserialize, Serialize};

use self::columns::Pick;
pub use self::{
    columns::{Columns, Survey},
    parquet::caveat as parquet_caveat,
    writer::{Writer, writer},
    xlsx::sheets,
};
use super::{address::Settings, storage::name_of};
use crate::{Error, Result, connectors::Rows, data::Schema};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Csv,
    Tsv,
    Jsonl,
    Parquet,
    Xlsx,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileType {
    pub format: Format,
    pub is_gzipped: bool,
}

pub struct DataFile<'a> {
    pub file: &'a File,
    pub path: &'a str,
    pub file_type: FileType,
    pub sheet: Option<&'a str>,
    pub settings: &'a Settings,
}

impl Format {
    /// They are the extensions too.
    pub const NAMES: [(&str, Self); 5] = [
        ("csv", Self::Csv),
        ("tsv", Self::Tsv),
        ("jsonl", Self::Jsonl),
        ("parquet", Self::Parquet),
        ("xlsx", Self::Xlsx),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(_, format)| *format == self).map_or("", |(name, _)| name)
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Csv | Self::Tsv | Self::Jsonl)
    }
}

impl FileType {
    /// As the extension tells.
    pub fn of(path: &str) -> Option<Self> {
        let (_, extension, is_gzipped) = split(path);
        let mut known = Format::NAMES.into_iter().chain([("ndjson", Format::Jsonl)]);
        let (_, format) = known.find(|(name, _)| name.eq_ignore_ascii_case(extension))?;
        (format.is_text() || !is_gzipped).then_some(Self { format, is_gzipped })
    }

    /// As the extension tells, or else the URL.
    pub fn given(path: &str, format: Option<Format>) -> Result<Self> {
        Self::of(path).or(format.map(|format| Self { format, is_gzipped: split(path).2 })).ok_or_else(|| {
            Error::new("Its extension does not tell its format. Add `format` to the URL, as in ?format=csv.")
                .in_file(path)
        })
    }

    pub fn extension(self) -> String {
        format!("{}{}", self.format.name(), if self.is_gzipped { ".gz" } else { "" })
    }
}

/// A file's name without its extensions.
pub fn stem(path: &str) -> &str {
    split(path).0
}

/// The stem, the extension, and whether `.gz` follows.
fn split(path: &str) -> (&str, &str, bool) {
    let name = name_of(path);
    let packed = name.rsplit_once('.').filter(|(_, last)| last.eq_ignore_ascii_case("gz")).map(|(rest, _)| rest);
    let name = packed.unwrap_or(name);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    (stem, extension, packed.is_some())
}

impl DataFile<'_> {
    pub fn survey(&self) -> Result<Survey> {
        match self.file_type.format {
            Format::Csv | Format::Tsv => csv::survey(self),
            Format::Jsonl => jsonl::survey(self),
            Format::Parquet => parquet::survey(self),
            Format::Xlsx => xlsx::survey(self),
        }
    }

    pub fn read(&self, survey: &Survey, wanted: &Schema, rows: &mut Rows<'_>) -> Result<()> {
        let picks: &[Pick<'_>] = &survey.picks(wanted).map_err(|error| error.in_file(self.path))?;
        match self.file_type.format {
            Format::Csv | Format::Tsv => csv::read(self, survey, picks, rows),
            Format::Jsonl => jsonl::read(self, survey, picks, rows),
            Format::Parquet => parquet::read(self, picks, rows),
            Format::Xlsx => xlsx::read(self, picks, rows),
        }
    }

    fn fault(&self, message: impl Into<String>) -> Error {
        Error::new(message).in_file(self.path)
    }

    fn fault_at(&self, line: u64, message: impl Into<String>) -> Error {
        self.fault(message).at_row(format!("line {line}"))
    }
}

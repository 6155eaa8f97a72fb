use std::{fs::File, io, path::Path};

use jobdeck_model::work::AttemptId;

use super::{segment, tail_dir};
use crate::{
    folder::{Folder, if_found, list},
    os,
};

/// Reads logs, also while they are being written.
#[derive(Clone)]
pub struct Logs {
    pub(super) folder: Folder,
}

/// An unbroken stretch of an attempt's output.
#[derive(Debug, PartialEq)]
pub struct Piece {
    pub start: u64,
    pub bytes: Vec<u8>,
    /// All output so far, dropped bytes included.
    pub length: u64,
}

/// One file of a log. Being open, it stays readable if the writer removes it.
pub(super) struct Part {
    file: File,
    pub start: u64,
    pub end: u64,
}

impl Logs {
    pub fn new(data_dir: &Path) -> Self {
        Self { folder: Folder { data: data_dir.into() } }
    }

    /// Up to `limit` bytes from the offset `from`. If the cap dropped `from`, the piece starts at the first kept byte
    /// after it. It stops short where dropped bytes begin. No log yet, or nothing new, gives an empty piece at `from`.
    pub fn read(&self, attempt: AttemptId, from: u64, limit: usize) -> io::Result<Piece> {
        let head = self.folder.log(attempt);
        let piece = read_parts(&open_parts(&head)?, from, limit)?;
        // A listing can miss a segment that is created meanwhile, so only a second look proves a gap.
        if piece.start > from { read_parts(&open_parts(&head)?, from, limit) } else { Ok(piece) }
    }
}

fn read_parts(parts: &[Part], from: u64, limit: usize) -> io::Result<Piece> {
    let mut wanted = parts.iter().skip_while(|part| part.end <= from).peekable();
    let start = wanted.peek().map_or(from, |first| first.start.max(from));
    let mut bytes = Vec::new();
    for part in wanted {
        let filled = bytes.len();
        let Some(offset) = (start + filled as u64).checked_sub(part.start) else { break };
        let count = (part.end - part.start).saturating_sub(offset).min((limit - filled) as u64);
        bytes.resize(filled + count as usize, 0);
        os::read_at(&part.file, &mut bytes[filled..], offset)?;
    }
    Ok(Piece { start, bytes, length: parts.last().map_or(0, |part| part.end) })
}

/// In order. The listing comes first: a file is complete once a later one exists.
pub(super) fn open_parts(head: &Path) -> io::Result<Vec<Part>> {
    let mut starts = segment_starts(head)?;
    loop {
        let mut parts = Vec::from_iter(open_part(head, 0)?);
        for &start in &starts {
            parts.extend(open_part(&segment(head, start), start)?);
        }
        if starts.last().is_none_or(|&newest| parts.last().is_some_and(|part| part.start == newest)) {
            return Ok(parts);
        }
        // The writer has replaced the whole tail since the listing.
        let outdated = std::mem::replace(&mut starts, segment_starts(head)?);
        if outdated == starts {
            return Ok(parts);
        }
    }
}

fn segment_starts(head: &Path) -> io::Result<Vec<u64>> {
    let paths = if_found(list(&tail_dir(head)))?.unwrap_or_default();
    let mut starts: Vec<_> = paths.iter().filter_map(|path| path.file_name()?.to_str()?.parse().ok()).collect();
    starts.sort_unstable();
    Ok(starts)
}

fn open_part(path: &Path, start: u64) -> io::Result<Option<Part>> {
    let Some(file) = if_found(File::open(path))? else { return Ok(None) };
    Ok(Some(Part { start, end: start + file.metadata()?.len(), file }))
}

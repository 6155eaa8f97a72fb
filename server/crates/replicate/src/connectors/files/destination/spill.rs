//! What a transaction keeps in temporary files, so that its memory stays flat.

use std::{
    cmp::Reverse,
    collections::BinaryHeap,
    fs::File,
    io::{self, BufReader, BufWriter, Read, Seek, Write},
    os::unix::fs::FileExt,
};

use crate::{Error, Result, data::Row};

const RUN_BYTES: usize = 4 << 20;
const BLOCK_BYTES: usize = 16 * 1024;

/// Sorts any number of records: in runs that fit the memory, which are then merged.
#[derive(Default)]
pub struct Sorter<const N: usize> {
    records: Vec<[u64; N]>,
    spilled: Option<File>,
    /// Where each run ends in the file.
    ends: Vec<u64>,
}

pub struct Sorted<const N: usize> {
    spilled: Option<File>,
    runs: Vec<Run<N>>,
    heads: BinaryHeap<Reverse<([u64; N], usize)>>,
}

struct Run<const N: usize> {
    block: std::vec::IntoIter<[u64; N]>,
    unread: std::ops::Range<u64>,
}

/// Rows that wait, each found again by its offset.
pub struct Spool {
    file: BufWriter<File>,
    length: u64,
}

pub struct Spooled {
    file: BufReader<File>,
    offset: u64,
    row: Vec<u8>,
}

impl<const N: usize> Sorter<N> {
    pub fn push(&mut self, record: [u64; N]) -> Result<()> {
        self.records.push(record);
        if self.records.len() * N * 8 < RUN_BYTES { Ok(()) } else { self.spill().map_err(failed) }
    }

    pub fn sorted(mut self) -> Result<Sorted<N>> {
        self.records.sort_unstable();
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        let spilled =
            starts.zip(&self.ends).map(|(start, &end)| Run { block: Vec::new().into_iter(), unread: start..end });
        let runs: Vec<_> = spilled.chain([Run { block: self.records.into_iter(), unread: 0..0 }]).collect();
        let mut sorted = Sorted { spilled: self.spilled, runs, heads: BinaryHeap::new() };
        (0..sorted.runs.len()).try_for_each(|run| sorted.advance(run)).map(|()| sorted)
    }

    fn spill(&mut self) -> io::Result<()> {
        self.records.sort_unstable();
        let file = self.spilled.take().map_or_else(tempfile::tempfile, Ok)?;
        let mut writer = BufWriter::with_capacity(BLOCK_BYTES, self.spilled.insert(file));
        self.records.drain(..).try_for_each(|record| writer.write_all(record.map(u64::to_le_bytes).as_flattened()))?;
        self.ends.push(writer.stream_position()?);
        Ok(())
    }
}

impl<const N: usize> Sorted<N> {
    /// The least record that is left, if it is wanted.
    pub fn next_if(&mut self, is_wanted: impl FnOnce(&[u64; N]) -> bool) -> Result<Option<[u64; N]>> {
        let Some(&Reverse((record, run))) = self.heads.peek().filter(|Reverse((record, _))| is_wanted(record)) else {
            return Ok(None);
        };
        self.heads.pop();
        self.advance(run).map(|()| Some(record))
    }

    fn advance(&mut self, number: usize) -> Result<()> {
        let Run { block, unread } = &mut self.runs[number];
        if let Some(file) = self.spilled.as_ref().filter(|_| block.len() == 0 && !unread.is_empty()) {
            let mut bytes = vec![0; (BLOCK_BYTES - BLOCK_BYTES % (N * 8)).min((unread.end - unread.start) as usize)];
            file.read_exact_at(&mut bytes, unread.start).map_err(failed)?;
            unread.start += bytes.len() as u64;
            let records = bytes.as_chunks().0.as_chunks::<N>().0.iter().map(|words| words.map(u64::from_le_bytes));
            *block = Vec::from_iter(records).into_iter();
        }
        self.heads.extend(block.next().map(|record| Reverse((record, number))));
        Ok(())
    }
}

impl Spool {
    pub fn new() -> Result<Self> {
        Ok(Self { file: BufWriter::with_capacity(4 * BLOCK_BYTES, tempfile::tempfile().map_err(failed)?), length: 0 })
    }

    pub fn push(&mut self, Row(row): Row<'_>) -> Result<u64> {
        let (offset, length) = (self.length, (row.len() as u64).to_le_bytes());
        self.file.write_all(&length).and_then(|()| self.file.write_all(row)).map_err(failed)?;
        self.length += (length.len() + row.len()) as u64;
        Ok(offset)
    }

    pub fn finish(self) -> Result<Spooled> {
        let file = self.file.into_inner().map_err(|fault| failed(fault.into_error()))?;
        Ok(Spooled { file: BufReader::new(file), offset: self.length, row: Vec::new() })
    }
}

impl Spooled {
    pub fn row(&mut self, offset: u64) -> Result<Row<'_>> {
        let mut length = [0; 8];
        self.file.seek_relative(offset.cast_signed() - self.offset.cast_signed()).map_err(failed)?;
        self.file.read_exact(&mut length).map_err(failed)?;
        self.row.resize(u64::from_le_bytes(length) as usize, 0);
        self.file.read_exact(&mut self.row).map_err(failed)?;
        self.offset = offset + (length.len() + self.row.len()) as u64;
        Ok(Row(&self.row))
    }
}

fn failed(fault: io::Error) -> Error {
    Error::caused("Cannot use a temporary file in TMPDIR", &fault)
}

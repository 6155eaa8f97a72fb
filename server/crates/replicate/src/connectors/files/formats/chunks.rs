//! A text file as runs of whole records in UTF-8.

use std::io::{BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use memchr::{memchr_iter, memmem, memrchr2};

use super::DataFile;
use crate::{Result, connectors::files::unreadable};

const CHUNK_BYTES: usize = 256 * 1024;
/// Keeps a stray quote from drawing the rest of the file into memory.
const MOST_RECORD_BYTES: usize = 32 << 20;

pub struct Chunks<'a> {
    file: &'a DataFile<'a>,
    input: Box<dyn Read + Send + 'a>,
    is_own: bool,
    pending: Vec<u8>,
    /// Of the first pending byte.
    line: u64,
    pub is_at_end: bool,
}

pub struct Chunk {
    pub text: String,
    first_line: u64,
}

impl<'a> Chunks<'a> {
    pub fn new(file: &'a DataFile<'a>, is_own: bool) -> Result<Self> {
        let mut input: Box<dyn Read + Send> = Box::new(file.file);
        if file.file_type.is_gzipped {
            input = Box::new(MultiGzDecoder::new(BufReader::new(input)));
        }
        if !is_own {
            let mut decoding = DecodeReaderBytesBuilder::new();
            decoding.encoding(file.settings.encoding).utf8_passthru(true).strip_bom(true);
            input = Box::new(decoding.build(input));
        }
        let mut chunks = Self { file, input, is_own, pending: Vec::new(), line: 1, is_at_end: false };
        chunks.fill().map(|()| chunks)
    }

    /// The file's start, which may end anywhere.
    pub fn peek(&self) -> &[u8] {
        &self.pending
    }

    pub fn line_at(&self, offset: usize) -> u64 {
        self.line + line_ends(&self.pending[..offset])
    }

    /// `whole_records` gives the length of those at the start of a text.
    pub fn next(&mut self, whole_records: impl Fn(&[u8]) -> usize) -> Result<Option<Chunk>> {
        while !self.is_at_end {
            // A line feed may yet follow a carriage return.
            match whole_records(self.pending.strip_suffix(b"\r").unwrap_or(&self.pending)) {
                0 if self.pending.len() > MOST_RECORD_BYTES && !self.is_own => {
                    let message = "This row goes on for more than 32 MiB. Is a quote not closed?";
                    return Err(self.file.fault_at(self.line, message));
                }
                0 => self.fill()?,
                length => return self.take(length).map(Some),
            }
        }
        (!self.pending.is_empty()).then(|| self.take(self.pending.len())).transpose()
    }

    pub fn take(&mut self, length: usize) -> Result<Chunk> {
        let rest = self.pending.split_off(length);
        let (bytes, first_line) = (std::mem::replace(&mut self.pending, rest), self.line);
        self.line += line_ends(&bytes);
        let refuse = |before: &[u8]| {
            let name = self.file.settings.encoding.map_or("UTF-8", |encoding| encoding.name());
            let cure = "Save it as UTF-8, or add its encoding to the URL, as in `encoding=windows-1252`.";
            self.file.fault_at(first_line + line_ends(before), format!("The text is not in {name}. {cure}"))
        };
        // A decoder leaves this mark for bytes that mean nothing to it.
        let is_decoded = self.file.settings.encoding.is_some() && !self.is_own;
        if let Some(at) = is_decoded.then(|| memmem::find(&bytes, "\u{FFFD}".as_bytes())).flatten() {
            return Err(refuse(&bytes[..at]));
        }
        let text = String::from_utf8(bytes).map_err(|bad| refuse(&bad.as_bytes()[..bad.utf8_error().valid_up_to()]))?;
        Ok(Chunk { text, first_line })
    }

    fn fill(&mut self) -> Result<()> {
        let wanted = self.pending.len().max(CHUNK_BYTES);
        self.pending.reserve(wanted);
        let read = (&mut self.input).take(wanted as u64).read_to_end(&mut self.pending);
        self.is_at_end = read.map_err(|fault| unreadable(self.file.path, &fault))? < wanted;
        Ok(())
    }
}

impl Chunk {
    pub fn line_at(&self, offset: usize) -> u64 {
        self.first_line + line_ends(&self.text.as_bytes()[..offset])
    }
}

/// The length of the whole lines at the start of a text.
pub fn whole_lines(text: &[u8]) -> usize {
    memrchr2(b'\n', b'\r', text).map_or(0, |last| last + 1)
}

fn line_ends(text: &[u8]) -> u64 {
    match memchr_iter(b'\n', text).count() {
        0 => memchr_iter(b'\r', text).count() as u64,
        feeds => feeds as u64,
    }
}

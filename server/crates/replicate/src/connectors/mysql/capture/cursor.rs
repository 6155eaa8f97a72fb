//! The fields that binlog events are made of. Each read gives None where the bytes run out.

use std::io::Read;

use flate2::bufread::{DeflateDecoder, ZlibDecoder};

pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    pub fn take(&mut self, bytes: usize) -> Option<&'a [u8]> {
        self.0.split_off(..bytes)
    }

    /// A little-endian number.
    #[inline]
    pub fn number(&mut self, bytes: usize) -> Option<u64> {
        self.take(bytes).map(little_endian)
    }

    /// A number whose first byte tells its size.
    pub fn packed(&mut self) -> Option<usize> {
        Some(match self.number(1)? {
            252 => self.number(2)?,
            253 => self.number(3)?,
            254 => self.number(8)?,
            small => small,
        } as usize)
    }

    /// Bytes after their length, which itself takes `prefix` bytes.
    #[inline]
    pub fn counted(&mut self, prefix: usize) -> Option<&'a [u8]> {
        let length = self.number(prefix)?;
        self.take(length as usize)
    }

    /// The rest, as MariaDB compresses events and columns: a header, the full length, and deflated bytes.
    pub fn inflate(mut self) -> Option<Vec<u8>> {
        const WITHOUT_WRAPPER: u64 = 8;
        let (header, mut inflated) = (self.number(1)?, Vec::new());
        let length = big_endian(self.take(header as usize & 7)?);
        let read = match header & WITHOUT_WRAPPER {
            0 => ZlibDecoder::new(self.0).take(length).read_to_end(&mut inflated),
            _ => DeflateDecoder::new(self.0).take(length).read_to_end(&mut inflated),
        };
        (read.ok()? as u64 == length).then_some(inflated)
    }
}

#[inline]
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

#[inline]
pub fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

#[inline]
pub fn is_set(bitmap: &[u8], at: usize) -> bool {
    bitmap[at / 8] >> (at % 8) & 1 == 1
}

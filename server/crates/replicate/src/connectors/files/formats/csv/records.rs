//! Splits delimited text into fields. The usual libraries tell neither `""` from nothing, nor that a quote is open.

use memchr::{memchr, memchr_iter};

use crate::connectors::files::formats::chunks::whole_lines;

const QUOTE: u8 = b'"';

#[derive(Clone, Copy)]
pub struct Dialect {
    pub delimiter: u8,
    pub has_quotes: bool,
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    /// Without the quotes around it. Those within are still doubled.
    pub raw: &'a [u8],
    is_quoted: bool,
}

impl Dialect {
    /// Replaces `fields` by those of the record that starts at `at`, and gives the start of the next.
    #[inline]
    pub fn split<'a>(self, text: &'a [u8], mut at: usize, fields: &mut Vec<Field<'a>>) -> Result<usize, &'static str> {
        fields.clear();
        loop {
            if self.has_quotes && text.get(at) == Some(&QUOTE) {
                let end = closing_quote(text, at + 1).ok_or("A quote is opened here and never closed.")?;
                fields.push(Field { raw: &text[at + 1..end], is_quoted: true });
                at = end + 1;
            } else {
                let end = at + self.bare_length(&text[at..]);
                fields.push(Field { raw: &text[at..end], is_quoted: false });
                at = end;
            }
            match text[at..] {
                [byte, ..] if byte == self.delimiter => at += 1,
                [b'\r', b'\n', ..] => return Ok(at + 2),
                [b'\n' | b'\r', ..] => return Ok(at + 1),
                [] => return Ok(at),
                _ => return Err("A quote is opened here and not closed at the end of its value."),
            }
        }
    }

    /// The length of the whole records at the start of a text.
    pub fn whole_records(self, text: &[u8]) -> usize {
        let (mut length, mut at) = (0, 0);
        loop {
            let starts_field = |&quote: &usize| quote == 0 || self.ends_field(text[quote - 1]);
            let mut quotes = memchr_iter(QUOTE, &text[at..]).map(|found| at + found);
            let opening = if self.has_quotes { quotes.find(starts_field) } else { None };
            if let lines @ 1.. = whole_lines(&text[at..opening.unwrap_or(text.len())]) {
                length = at + lines;
            }
            match opening.and_then(|opening| closing_quote(text, opening + 1)) {
                Some(closing) => at = closing + 1,
                None => return length,
            }
        }
    }

    #[inline]
    fn ends_field(self, byte: u8) -> bool {
        byte == self.delimiter || byte == b'\n' || byte == b'\r'
    }

    /// Looks at eight bytes at a time. Most fields are too short for `memchr` to pay.
    #[inline]
    fn bare_length(self, text: &[u8]) -> usize {
        const ONES: u64 = u64::MAX / 255;
        let mut length = 0;
        while let Some(bytes) = text[length..].first_chunk() {
            let marks = |byte: u8| {
                let others = u64::from_le_bytes(*bytes) ^ (ONES * u64::from(byte));
                others.wrapping_sub(ONES) & !others & (ONES << 7)
            };
            match marks(self.delimiter) | marks(b'\n') | marks(b'\r') {
                0 => length += 8,
                found => return length + found.trailing_zeros() as usize / 8,
            }
        }
        length + text[length..].iter().take_while(|&&byte| !self.ends_field(byte)).count()
    }
}

#[inline]
fn closing_quote(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr(QUOTE, &text[at..])?;
        if text.get(at + 1) != Some(&QUOTE) {
            return Some(at);
        }
        at += 2;
    }
}

impl<'a> Field<'a> {
    #[inline]
    pub fn is_null(self) -> bool {
        self.raw.is_empty() && !self.is_quoted
    }

    #[inline]
    pub fn text(self, scratch: &'a mut Vec<u8>) -> &'a [u8] {
        if !self.is_quoted || memchr(QUOTE, self.raw).is_none() {
            return self.raw;
        }
        scratch.clear();
        let mut rest = self.raw;
        while let Some(quote) = memchr(QUOTE, rest) {
            scratch.extend_from_slice(&rest[..=quote]);
            rest = &rest[quote + 2..];
        }
        scratch.extend_from_slice(rest);
        scratch
    }
}

//! CSV and TSV. Nothing between two delimiters is NULL, and `""` is empty text.

mod layout;
mod records;

use std::{
    sync::{Mutex, PoisonError},
    thread,
};

use memchr::memchr_iter;

use self::{layout::Layout, records::Field};
use super::{
    DataFile, Format,
    chunks::{Chunk, Chunks},
    columns::{Pick, Survey},
    guess::{ALL_BUT_DECIMALS, DECIMAL_COMMA, Guess, NUMBERS},
    header,
};
use crate::{
    Error, Result,
    connectors::Rows,
    data::{Type, Value},
};

pub fn delimiter(format: Format) -> u8 {
    if format == Format::Tsv { b'\t' } else { b',' }
}

pub fn survey(file: &DataFile<'_>) -> Result<Survey> {
    let mut chunks = Chunks::new(file, false)?;
    let Some(layout) = Layout::of(file, &mut chunks)? else { return Ok(header::survey(&[], &[])) };
    let (mark, delimiter) = (file.settings.decimal_mark, layout.dialect.delimiter);
    let sorts = ALL_BUT_DECIMALS
        | match mark {
            Some(b',') => DECIMAL_COMMA,
            None if delimiter != b',' => NUMBERS | DECIMAL_COMMA,
            _ => NUMBERS,
        };

    let is_small = chunks.is_at_end;
    // Chunks are numbered so that the first fault is the one reported. A fault ends the other thread's work too.
    let queue = Mutex::new((Some(chunks), 0));
    let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    let work = || -> std::result::Result<Vec<Guess>, (u64, Error)> {
        let mut guesses = vec![Guess::default(); layout.most_fields];
        loop {
            let (chunk, number) = {
                let (chunks, number) = &mut *lock();
                *number += 1;
                (chunks.as_mut().map_or(Ok(None), |chunks| layout.next(chunks)), *number)
            };
            let see = |chunk: Chunk| {
                layout.each_record(file, &chunk, false, |fields, _| {
                    let filled = fields.iter().zip(&mut guesses).filter(|(field, _)| !field.is_null());
                    filled.for_each(|(field, guess)| guess.see(field.raw, sorts));
                    Ok(())
                })
            };
            match chunk.and_then(|chunk| chunk.map(see).transpose()) {
                Ok(Some(())) => {}
                Ok(None) => return Ok(guesses),
                Err(error) => {
                    lock().0 = None;
                    return Err((number, error));
                }
            }
        }
    };
    let outcomes = thread::scope(|scope| {
        let other = (!is_small).then(|| scope.spawn(work));
        (work(), other.map_or(Ok(Vec::new()), |other| other.join().expect("guessing does not panic")))
    });
    let (mut guesses, others) = match outcomes {
        (Ok(own), Ok(others)) => (own, others),
        (Err(one), Err(other)) => return Err(if one.0 < other.0 { one.1 } else { other.1 }),
        (Err((_, error)), _) | (_, Err((_, error))) => return Err(error),
    };
    guesses.iter_mut().zip(&others).for_each(|(guess, other)| guess.merge(other));
    // Where semicolons part the values, a point often stands between thousands.
    let is_doubtful = |guess: &&mut Guess| mark.is_none() && (delimiter == b';' || guess.has_decimal_commas());
    guesses.iter_mut().filter(is_doubtful).for_each(Guess::doubt_marks);
    Ok(header::survey(&layout.names, &guesses))
}

pub fn read(file: &DataFile<'_>, survey: &Survey, picks: &[Pick<'_>], rows: &mut Rows<'_>) -> Result<()> {
    let mut chunks = Chunks::new(file, survey.is_own)?;
    let layout = match survey.is_own {
        true => Some(Layout::own(file.file_type.format, survey.found.len())),
        false => Layout::of(file, &mut chunks)?,
    };
    let Some(layout) = layout else { return Ok(()) };
    let may_have_commas = !survey.is_own && (layout.dialect.delimiter != b',' || file.settings.decimal_mark.is_some());
    let (mut is_header, mut blank_lines, mut scratch) = (survey.is_own, 0, Vec::new());
    while let Some(chunk) = layout.next(&mut chunks)? {
        layout.each_record(file, &chunk, survey.is_own, |fields, offset| {
            if std::mem::take(&mut is_header) {
                return Ok(());
            }
            // With one column, a blank line is NULL, unless only blank lines follow.
            if !survey.is_own && layout.most_fields == 1 && fields[0].is_null() {
                blank_lines += 1;
                return Ok(());
            }
            for _ in 0..std::mem::take(&mut blank_lines) {
                rows.batch.begin_row(picks.len());
                picks.iter().for_each(|_| rows.batch.push_cell(None));
                rows.end_row()?;
            }
            rows.batch.begin_row(picks.len());
            for pick in picks {
                let field = pick.found.and_then(|found| fields.get(found.position)).filter(|field| !field.is_null());
                let text = match field {
                    None => {
                        rows.batch.push_cell(None);
                        continue;
                    }
                    Some(field) if may_have_commas && matches!(pick.column.kind, Type::Decimal(_)) => {
                        scratch.clear();
                        scratch.extend(field.raw.iter().map(|&byte| if byte == b',' { b'.' } else { byte }));
                        &scratch
                    }
                    Some(field) => field.text(&mut scratch),
                };
                pick.push_text(text, &mut rows.batch)
                    .map_err(|fault| file.fault_at(chunk.line_at(offset), fault).in_column(&pick.column.name))?;
            }
            rows.end_row()
        })?;
    }
    Ok(())
}

impl Layout {
    fn next(&self, chunks: &mut Chunks<'_>) -> Result<Option<Chunk>> {
        chunks.next(|text| self.dialect.whole_records(text))
    }

    /// Gives each record's fields and its offset.
    fn each_record(
        &self,
        file: &DataFile<'_>,
        chunk: &Chunk,
        keeps_blank_rows: bool,
        mut visit: impl FnMut(&[Field<'_>], usize) -> Result<()>,
    ) -> Result<()> {
        let (text, mut fields, mut next) = (chunk.text.as_bytes(), Vec::new(), 0);
        while next < text.len() {
            let start = next;
            let fault = |message| file.fault_at(chunk.line_at(start), message);
            next = self.dialect.split(text, start, &mut fields).map_err(|reason| {
                fault(format!("{reason} Double the quotes within a value, or add `quote=none` to the URL."))
            })?;
            let is_blank = || match fields[..] {
                [only] => only.raw.trim_ascii().is_empty(),
                _ => fields.iter().all(|field| field.is_null()),
            };
            if !keeps_blank_rows && self.most_fields > 1 && is_blank() {
                continue;
            }
            if !(self.least_fields..=self.most_fields).contains(&fields.len()) {
                return Err(fault(format!(
                    "A row should have {1} values, and this one has {0}. Put quotes around any value with {2:?} in \
                     it. If the file is laid out otherwise, add `delimiter` or `header` to the URL.",
                    fields.len(),
                    self.most_fields,
                    char::from(self.dialect.delimiter)
                )));
            }
            visit(&fields, start)?;
        }
        Ok(())
    }
}

/// Text is always quoted, which keeps it apart from NULL and from numbers.
pub fn write_value(value: Value<'_>, out: &mut Vec<u8>) {
    let Value::Text(text) = value else { return value.write_text(out) };
    let mut start = 0;
    out.push(b'"');
    for quote in memchr_iter(b'"', text) {
        out.extend_from_slice(&text[start..=quote]);
        start = quote;
    }
    out.extend_from_slice(&text[start..]);
    out.push(b'"');
}

pub fn write_name(name: &str, out: &mut Vec<u8>) {
    match name.chars().all(|letter| letter.is_alphanumeric() || letter == '_') {
        true => out.extend(name.bytes()),
        false => write_value(Value::Text(name.as_bytes()), out),
    }
}

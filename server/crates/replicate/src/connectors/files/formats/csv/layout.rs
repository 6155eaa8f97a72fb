//! Finds a file's delimiter and header, from its first lines.

use std::cmp::Reverse;

use super::records::Dialect;
use crate::{
    Result,
    connectors::files::{
        address::Header,
        formats::{DataFile, Format, chunks::Chunks, header},
    },
};

const DELIMITERS: &[u8] = b",;\t|";

pub struct Layout {
    pub dialect: Dialect,
    pub names: Vec<String>,
    /// A row may lack the last fields if their columns have no names.
    pub least_fields: usize,
    pub most_fields: usize,
}

/// The first records as one dialect reads them.
struct Sample {
    dialect: Dialect,
    rows: Vec<Vec<String>>,
    /// Where each row starts, and where the last one ends.
    starts: Vec<usize>,
    /// Why the next record could not be read.
    fault: Option<&'static str>,
    header: Option<usize>,
}

impl Layout {
    /// Takes the header and all above it from `chunks`. None if the file is blank.
    pub fn of(file: &DataFile<'_>, chunks: &mut Chunks<'_>) -> Result<Option<Self>> {
        let (settings, mut stated) = (file.settings, file.settings.delimiter);
        let mut lines_to_skip = if let Some(Header::Line(line)) = settings.header { line - 1 } else { 0 };
        if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter, b'\r' | b'\n', ..] = *chunks.peek() {
            (stated, lines_to_skip) = (stated.or(Some(delimiter)), lines_to_skip.max(1));
        }
        let (by_line, text) = (Dialect { delimiter: b',', has_quotes: false }, chunks.peek());
        let skipped = (0..lines_to_skip).try_fold(0, |at, _| by_line.split(text, at, &mut Vec::new()));
        chunks.take(skipped.unwrap_or_default())?;

        let stated = stated.or((file.file_type.format == Format::Tsv).then_some(b'\t'));
        let delimiters = if stated.is_some() { stated.as_slice() } else { DELIMITERS };
        let mut samples: Vec<_> = delimiters.iter().map(|&delimiter| Sample::of(file, chunks, delimiter)).collect();
        samples.sort_by_cached_key(|sample| Reverse(sample.merit()));
        let best = &samples[0];
        let fault_in = |row: usize, message: &str| file.fault_at(chunks.line_at(best.starts[row]), message);
        let Some(at) = best.header else {
            return match best.fault {
                Some(fault) => Err(fault_in(best.rows.len(), fault)),
                None if chunks.is_at_end && best.starts.last() == Some(&chunks.peek().len()) => Ok(None),
                None => Err(file.fault("No names are among its first lines. Add `header=N` to the URL.")),
            };
        };
        if let Some(rival) = samples.get(1).filter(|rival| best.is_even() && rival.merit() == best.merit()) {
            let [one, other] = [best, rival].map(|sample| char::from(sample.dialect.delimiter));
            return Err(fault_in(
                at,
                &format!("{one:?} or {other:?} may part the values. Add `delimiter` to the URL."),
            ));
        }
        if best.rows[at].iter().any(|name| name.contains('\0')) {
            return Err(fault_in(at, "This is not UTF-8 text. If it is UTF-16, add `encoding=utf-16le` to the URL."));
        }
        if let Some(doubt) = header::doubt(&best.rows, at).filter(|_| settings.header.is_none()) {
            return Err(fault_in(at, &doubt));
        }

        let (dialect, most_fields) = (best.dialect, best.fields(at));
        let (names, least_fields, end) = match settings.header {
            Some(Header::Absent) => (Vec::new(), most_fields, best.starts[at]),
            _ => (best.rows[at].clone(), header::width(&best.rows[at]), best.starts[at + 1]),
        };
        chunks.take(end)?;
        Ok(Some(Self { dialect, names, least_fields, most_fields }))
    }

    /// Of a file that Jobdeck wrote, whose header is still to be skipped.
    pub fn own(format: Format, fields: usize) -> Self {
        let dialect = Dialect { delimiter: super::delimiter(format), has_quotes: true };
        Self { dialect, names: Vec::new(), least_fields: fields, most_fields: fields }
    }
}

impl Sample {
    fn of(file: &DataFile<'_>, chunks: &Chunks<'_>, delimiter: u8) -> Self {
        let (dialect, text) = (Dialect { delimiter, has_quotes: !file.settings.ignores_quotes }, chunks.peek());
        let (mut rows, mut starts, mut fault) = (Vec::new(), vec![0], None);
        let (mut at, mut fields) = (0, Vec::new());
        while at < text.len() && rows.len() < header::SAMPLE_ROWS {
            match dialect.split(text, at, &mut fields) {
                Ok(end) if end == text.len() && !chunks.is_at_end => break,
                Ok(end) => at = end,
                Err(reason) => {
                    fault = Some(reason);
                    break;
                }
            }
            rows.push(Vec::from_iter(
                fields.iter().map(|field| String::from_utf8_lossy(field.text(&mut Vec::new())).into()),
            ));
            starts.push(at);
        }
        let header = match file.settings.header {
            Some(_) => rows.iter().position(|row: &Vec<String>| header::width(row) > 0),
            None => header::find(&rows),
        };
        Self { dialect, rows, starts, fault, header }
    }

    fn body(&self, header: usize) -> impl Iterator<Item = &Vec<String>> {
        self.rows[header + 1..].iter().filter(|row| header::width(row) > 0)
    }

    /// The header's, or one more where a delimiter ends every row but the header.
    fn fields(&self, header: usize) -> usize {
        let fields = self.rows[header].len();
        let has_spare = |row: &Vec<String>| row.len() == fields + 1 && row[fields].is_empty();
        fields + usize::from(fields > 1 && self.body(header).count() > 1 && self.body(header).all(has_spare))
    }

    /// It has several columns, and every row fits them.
    fn is_even(&self) -> bool {
        self.header.is_some_and(|at| {
            let allowed = header::width(&self.rows[at])..=self.fields(at);
            self.rows[at].len() > 1 && self.body(at).all(|row| allowed.contains(&row.len()))
        })
    }

    fn merit(&self) -> impl Ord + use<> {
        let fields = self.header.map_or(0, |at| self.rows[at].len());
        (
            self.is_even(),
            fields > 1,
            self.fault.is_none(),
            Reverse(self.header),
            if self.is_even() { 0 } else { fields },
        )
    }
}

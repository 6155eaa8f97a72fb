//! Finds the header and the rows in a list as people save or paste it.

use jobdeck_model::{name::folded, validation::check_host_name};

use super::{TEXT_MARK, needs_mark};

/// What people call the column of names, the likeliest first.
pub const NAME_TITLES: [&str; 4] = ["name", "host", "hostname", "host_name"];
const DELIMITERS: [u8; 4] = *b",;\t|";
const MAX_TITLE_LINES: usize = 20;

pub struct Row {
    /// From 1.
    pub line: usize,
    /// Without the empty ones at the end.
    pub cells: Vec<String>,
}

/// The header, if there is one, and the rows below it. Lines end in LF. A fault has its line.
pub fn split(text: &str) -> Result<(Option<Row>, impl Iterator<Item = Row>), (usize, String)> {
    let header_by = |delimiter| {
        let is_header = |row: &Row| row.cells.iter().any(|cell| NAME_TITLES.contains(&title(cell).as_str()));
        Some((delimiter, rows(text, delimiter).take(MAX_TITLE_LINES).find(is_header)?))
    };
    let headers = DELIMITERS.into_iter().filter_map(header_by);
    let found = headers.min_by_key(|(_, header)| (header.line, std::cmp::Reverse(header.cells.len())));
    let first = DELIMITERS.into_iter().find(|delimiter| text.as_bytes().contains(delimiter)).unwrap_or(b',');
    let (delimiter, header) = found.map_or((first, None), |(delimiter, header)| (delimiter, Some(header)));

    let top: Vec<_> = rows(text, delimiter).take(2).collect();
    let is_name = |row: &Row| matches!(&row.cells[..], [name] if check_host_name(name).is_ok());
    let last_skipped = match (&header, &top[..]) {
        (Some(header), [first, ..]) if header.cells.len() == 1 && first.line < header.line && is_name(first) => {
            let cure = "If it is a title, start it with #. If it is a host, put a line `name` above it.";
            return Err((first.line, format!("This stands above what looks like a header. {cure}")));
        }
        (Some(header), _) => header.line,
        // Words that stand apart from the names.
        (None, [first, next]) if first.cells[0].contains(' ') && next.line > first.line + 1 => first.line,
        (None, _) => 0,
    };
    Ok((header, rows(text, delimiter).skip_while(move |row| row.line <= last_skipped)))
}

/// A header's cell as the name of a setting or label: `Pull every` is `pull_every`.
pub fn title(cell: &str) -> String {
    folded(cell).replace(|c: char| c == '-' || c.is_whitespace(), "_")
}

/// Those that are neither blank nor a comment.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    reader.into_records().map_while(Result::ok).filter_map(|record| {
        // The reader places a record before the empty lines that lead to it.
        let position = record.position()?;
        let rest = &text[usize::try_from(position.byte()).ok()?..];
        let start = rest.trim_start_matches('\n');
        let line = usize::try_from(position.line()).ok()? + rest.len() - start.len();
        let mut cells: Vec<_> = record.iter().map(value).collect();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty())? + 1);
        let is_comment = start.starts_with("# ") || cells.len() == 1 && cells[0].starts_with('#');
        (!is_comment).then_some(Row { line, cells })
    })
}

fn value(cell: &str) -> String {
    let trimmed = cell.trim();
    // After a space, the reader takes quotes as text.
    let unquoted = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).filter(|_| cell.starts_with(' '));
    let text = unquoted.unwrap_or(trimmed);
    text.strip_prefix(TEXT_MARK).filter(|rest| needs_mark(rest)).unwrap_or(text).into()
}

//! Takes a whole transaction off its source before any of it is applied.

use std::io::{self, Read, Seek, Write};

use crate::{
    Error, Result,
    data::Batch,
    stream::{Change, Changes},
};

/// The same changes, whose rows have waited in a temporary file.
pub fn drain(changes: &mut Changes<'_>) -> Result<impl Iterator<Item = Result<Change>> + use<>> {
    let failure = |fault: io::Error| Error::caused("Cannot keep the rows in a temporary file", &fault);
    let (mut file, mut emptied) = (tempfile::tempfile().map_err(failure)?, Vec::new());
    for change in changes {
        let mut change = change?;
        let rows = rows_of(&mut change).map(std::mem::take).unwrap_or_default();
        file.write_all(rows.bytes()).map_err(failure)?;
        let is_last = matches!(change, Change::Commit(_));
        emptied.push((change, rows.len(), rows.bytes().len()));
        if is_last {
            break;
        }
    }
    file.rewind().map_err(failure)?;
    Ok(emptied.into_iter().map(move |(mut change, count, size)| {
        if let Some(rows) = rows_of(&mut change) {
            let mut bytes = vec![0; size];
            file.read_exact(&mut bytes).map_err(failure)?;
            *rows = Batch::from_parts(bytes, count);
        }
        Ok(change)
    }))
}

fn rows_of(change: &mut Change) -> Option<&mut Batch> {
    match change {
        Change::Insert(rows) | Change::Upsert(rows) | Change::Keep(rows) | Change::Delete { values: rows, .. } => {
            Some(rows)
        }
        _ => None,
    }
}

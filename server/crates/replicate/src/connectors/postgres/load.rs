//! Adds rows by COPY: binary, with batches passed on unread, unless some column's type needs text.
//!
//! The server names a faulty row by its number, and the library tells of it only when the COPY ends. So a load is a
//! series of short COPYs, and the rows of the present one are kept in order to name the key.

use std::{collections::VecDeque, iter::Peekable, pin::pin, sync::Arc};

use bytes::Bytes;
use futures_util::SinkExt;
use tokio_postgres::error::SqlState;

use super::{
    catalog,
    faults::{self, failure},
    quote_all, rounding,
    session::Session,
    types,
};
use crate::{
    Error, Result,
    data::{Batch, Row, Schema, Value},
    sql::{self, Loadable},
};

/// The signature, no flags, and no extension.
pub const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
pub const TRAILER: &[u8] = b"\xff\xff";
const KEPT_BYTES: usize = 4 << 20;

pub fn load(
    session: &mut Session,
    table: &Loadable<'_>,
    batches: &mut dyn Iterator<Item = Result<Batch>>,
) -> Result<()> {
    let mut batches = batches.peekable();
    while batches.peek().is_some() {
        let (kept, stored) = copy(session, table, &mut batches)?;
        // A trigger that routes a row to an inheriting table also takes it out of the count.
        if stored < (kept.rows_before + kept.batches.iter().map(|batch| batch.len()).sum::<usize>()) as u64
            && !catalog::has_heirs(session, table.name)?
        {
            return Err(sql::row_dropped());
        }
        kept.batches.iter().try_for_each(|batch| rounding::refuse(session, table.schema, batch))?;
    }
    Ok(())
}

/// Gives the latest rows, and how many the table took in all.
fn copy(
    session: &mut Session,
    &Loadable { name, schema, is_new }: &Loadable<'_>,
    batches: &mut Peekable<&mut dyn Iterator<Item = Result<Batch>>>,
) -> Result<(Kept, u64)> {
    // A foreign key is checked as each COPY ends, and a row may come long before the one that it refers to.
    let is_whole = !is_new && catalog::refers_to_itself(session, name)?;
    let is_binary = schema.columns.iter().all(types::is_binary);
    let (list, format) = (quote_all(schema.columns.iter()), if is_binary { "binary" } else { "text" });
    let sql = format!("COPY {name} ({list}) FROM STDIN (FORMAT {format}, FREEZE {is_new})");
    let (runtime, client) = session.client(&sql)?;
    let mut sink = pin!(runtime.block_on(client.copy_in(&sql)).map_err(failure)?);
    let mut send = |bytes: Bytes| {
        let sending = async {
            sink.send(bytes).await?;
            // The socket is written only while this blocks.
            tokio::task::yield_now().await;
            Ok(())
        };
        runtime.block_on(sending).map_err(failure)
    };

    let mut kept = Kept { keeps_all: rounding::is_possible(schema), ..Kept::default() };
    if is_binary {
        send(HEADER.into())?;
    }
    while let Some(batch) = (is_whole || kept.bytes < KEPT_BYTES).then(|| batches.next()).flatten() {
        let batch = Shared(Arc::new(batch?));
        send(if is_binary { Bytes::from_owner(batch.clone()) } else { as_text(&batch.0, schema).into() })?;
        kept.push(batch.0);
    }
    if is_binary {
        send(TRAILER.into())?;
    }
    let stored = runtime.block_on(sink.finish());
    let stored = stored.map_err(|fault| kept.blame(&fault, schema).unwrap_or_else(|| failure(fault)))?;
    Ok((kept, stored))
}

fn as_text(batch: &Batch, schema: &Schema) -> Vec<u8> {
    let (mut out, mut text) = (Vec::with_capacity(batch.bytes().len()), Vec::new());
    for row in batch.rows() {
        for value in row.values(schema) {
            text.clear();
            value.write_text(&mut text);
            for &byte in &text {
                match byte {
                    b'\\' => out.extend(br"\\"),
                    b'\n' => out.extend(br"\n"),
                    b'\r' => out.extend(br"\r"),
                    b'\t' => out.extend(br"\t"),
                    _ => out.push(byte),
                }
            }
            out.extend_from_slice(if matches!(value, Value::Null) { b"\\N\t" } else { b"\t" });
        }
        out.pop();
        out.push(b'\n');
    }
    out
}

#[derive(Clone)]
struct Shared(Arc<Batch>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        self.0.bytes()
    }
}

/// The latest rows of one COPY.
#[derive(Default)]
struct Kept {
    batches: VecDeque<Arc<Batch>>,
    bytes: usize,
    rows_before: usize,
    /// They are to be checked when the COPY has ended.
    keeps_all: bool,
}

impl Kept {
    fn push(&mut self, batch: Arc<Batch>) {
        while let Some(oldest) = self.batches.pop_front_if(|_| !self.keeps_all && self.bytes >= KEPT_BYTES) {
            self.bytes -= oldest.bytes().len();
            self.rows_before += oldest.len();
        }
        self.bytes += batch.bytes().len();
        self.batches.push_back(batch);
    }

    fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.batches.iter().flat_map(|batch| batch.rows())
    }

    /// None if the fault is not that of a kept row.
    fn blame(&self, fault: &tokio_postgres::Error, schema: &Schema) -> Option<Error> {
        let said = fault.as_db_error().filter(|said| *said.code() != SqlState::QUERY_CANCELED)?;
        // As in `COPY items, line 7, column price: "x"`.
        let (_, place) = said.where_()?.split_once("COPY ")?.1.split_once(", line ")?;
        let (number, rest) = place.split_at(place.find([',', ':']).unwrap_or(place.len()));
        let row = self.rows().nth(number.parse::<usize>().ok()?.checked_sub(self.rows_before + 1)?)?;
        let has_nul = |value| matches!(value, Value::Text(text) if text.contains(&0));
        let (error, column) = if let Some(position) = row.values(schema).position(has_nul) {
            let cure = "Remove it in the source, or use a query that replaces it or selects the column as bytes.";
            let message = format!("PostgreSQL cannot hold a NUL character in text. {cure}");
            (Error::new(message), Some(schema.columns[position].name.as_str()))
        } else if *said.code() == SqlState::NOT_NULL_VIOLATION {
            (sql::null_refused(), said.column())
        } else {
            (faults::explain(said), rest.strip_prefix(", column ").and_then(|rest| rest.split(": \"").next()))
        };
        Some(column.into_iter().fold(error, Error::in_column).at_row(row.describe(schema)))
    }
}

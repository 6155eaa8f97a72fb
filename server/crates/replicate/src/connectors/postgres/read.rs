//! Reads by binary COPY, whose rows are already laid out as a batch wants them.

use std::pin::{Pin, pin};

use futures_util::TryStreamExt;
use tokio_postgres::CopyOutStream;

use super::{
    faults::failure,
    load::{HEADER, TRAILER},
    quote,
    session::Session,
    types,
};
use crate::{
    Result,
    connectors::Rows,
    data::{Row, Schema},
};

pub fn read(session: &mut Session, schema: &Schema, from: &str, rows: &mut Rows<'_>) -> Result<()> {
    let list: Vec<_> = schema.columns.iter().map(|column| types::selected(column, &quote(&column.name))).collect();
    let sql = format!("COPY (SELECT {} FROM {from}) TO STDOUT (FORMAT binary)", list.join(", "));
    let (runtime, client) = session.client(&sql)?;
    let mut messages = pin!(runtime.block_on(client.copy_out(&sql)).map_err(failure)?);
    let mut skipped = HEADER.len();
    while runtime.block_on(fill(messages.as_mut(), &mut skipped, rows)).map_err(failure)? {
        if let Err(error) = rows.end_row() {
            session.abandon_answer();
            return Err(error);
        }
    }
    Ok(())
}

/// False once the rows have ended. The protocol sends one message for each row, and the header with the first.
async fn fill(
    mut messages: Pin<&mut CopyOutStream>,
    skipped: &mut usize,
    rows: &mut Rows<'_>,
) -> std::result::Result<bool, tokio_postgres::Error> {
    while let Some(message) = messages.try_next().await? {
        let row = &message[std::mem::take(skipped)..];
        if row != TRAILER {
            rows.batch.push_row(Row(row));
            if rows.is_full() {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

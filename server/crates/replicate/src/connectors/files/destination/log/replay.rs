//! The rows that a log adds up to. They are gathered in a temporary database, so that memory stays flat.

use rusqlite::{Connection, OptionalExtension, params};

use super::{OWN_COLUMNS, Operation, own_columns};
use crate::{
    Error, Result,
    connectors::{
        Relation, Rows, Selection, Source,
        files::{Folder, destination::folder_name, manifest::Manifest},
    },
    data::{Batch, Fingerprint, Row, Schema, Type, Value},
};

struct Replay<'a> {
    database: Connection,
    table: &'a Schema,
    /// Of the key, or with none of the whole row.
    identity: Fingerprint,
    /// What the row just before has moved away.
    moved: Option<Vec<u8>>,
}

impl Folder {
    /// As `read`, but of a change log it gives the rows that its table has now.
    pub fn read_table(&mut self, selection: &Selection, rows: &mut Rows<'_>) -> Result<()> {
        let Relation::Table(table) = &selection.relation else { return self.read(selection, rows) };
        let folder = folder_name(&table.name)?;
        let Some(mut manifest @ Manifest { log: Some(_), .. }) = self.manifest(&folder)? else {
            return self.read(selection, rows);
        };
        let (log, mut held, listed) =
            (manifest.log.clone().unwrap_or_default(), 0, std::mem::take(&mut manifest.parts));
        for part in listed.into_iter().rev() {
            if held < log.sequence - log.before_start {
                held += part.rows;
                manifest.parts.push(part);
            }
        }
        if held < log.sequence - log.before_start {
            let cure = "Run once with `reload` to add a new snapshot to it.";
            return Err(Error::new(format!("Its change log has lost its first files, and cannot be replayed. {cure}")));
        }
        manifest.parts.reverse();
        let wanted =
            Schema { columns: own_columns().chain(selection.schema.columns.clone()).collect(), ..Schema::default() };
        let mut replay = Replay::new(&selection.schema).map_err(failed)?;
        for piece in self.pieces_of(&manifest, &self.all_files(&folder)?)? {
            self.each_batch(&piece, &wanted, &mut |batch| {
                batch.rows().try_for_each(|row| replay.take(row)).map_err(|error| error.in_file(&piece.entry.path))
            })?;
        }
        let mut statement = replay.database.prepare("SELECT row FROM rows").map_err(failed)?;
        for row in statement.query_map([], |row| row.get::<_, Vec<u8>>(0)).map_err(failed)? {
            rows.batch.push_row(Row(&row.map_err(failed)?));
            rows.end_row()?;
        }
        Ok(())
    }
}

impl<'a> Replay<'a> {
    fn new(table: &'a Schema) -> rusqlite::Result<Self> {
        let database = Connection::open("")?;
        database.execute_batch("CREATE TABLE rows (key BLOB, row BLOB); CREATE INDEX keys ON rows (key); BEGIN")?;
        let identity =
            if table.key.is_empty() { Fingerprint::of_row(table) } else { Fingerprint::of_key(table, &table.key) };
        Ok(Self { database, table, identity, moved: None })
    }

    fn take(&mut self, row: Row<'_>) -> Result<()> {
        let all = Vec::from_iter(row.cells());
        let (&[_, operation, _, _, unchanged], cells) =
            all.split_first_chunk::<{ OWN_COLUMNS.len() }>().expect("it was read with them");
        let damaged = || Error::new("This is no row of a change log. Restore the file, or run once with `reload`.");
        let operation = Value::decode(operation, Type::Text(None)).text().and_then(|word| word.parse().ok());
        let unchanged = unchanged.map_or(Ok(Vec::new()), serde_json::from_slice).map_err(|_| damaged())?;
        self.apply(operation.ok_or_else(damaged)?, cells, &unchanged).map_err(failed)
    }

    fn apply(&mut self, operation: Operation, cells: &[Option<&[u8]>], unchanged: &[String]) -> rusqlite::Result<()> {
        if operation == Operation::Truncate {
            return self.database.execute("DELETE FROM rows", []).map(drop);
        }
        let (key, moved) = (self.identity.hash(cells).to_le_bytes(), self.moved.take());
        let is_old = matches!(operation, Operation::Delete | Operation::UpdateFrom);
        let mut remove = self.database.prepare_cached(
            "DELETE FROM rows WHERE rowid = (SELECT rowid FROM rows WHERE key = ?1 LIMIT 1) RETURNING row",
        )?;
        let removed: Option<Vec<u8>> = match is_old || !self.table.key.is_empty() {
            true => remove.query_row([key], |row| row.get(0)).optional()?,
            false => None,
        };
        if is_old {
            self.moved = removed.filter(|_| operation == Operation::UpdateFrom);
            return Ok(());
        }
        let (before, mut row) = (moved.or(removed), Batch::default());
        let mut kept = before.iter().flat_map(|before| Row(before).cells());
        row.begin_row(cells.len());
        for (&cell, column) in cells.iter().zip(&self.table.columns) {
            let kept = kept.next().flatten();
            row.push_cell(if unchanged.contains(&column.name) { kept } else { cell });
        }
        self.database.prepare_cached("INSERT INTO rows VALUES (?1, ?2)")?.execute(params![key, row.bytes()]).map(drop)
    }
}

fn failed(fault: rusqlite::Error) -> Error {
    Error::caused("Cannot replay the change log in the temporary folder", &fault)
}

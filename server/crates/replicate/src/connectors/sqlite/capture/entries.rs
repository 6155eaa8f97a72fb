//! Turns the log's entries into changes.

use rusqlite::types::ValueRef;

use super::{
    super::{failure, quote, quote_table, read, session::Session},
    log::{Kind, Log, MILLIS, cell},
    triggers,
};
use crate::{
    Result,
    capture::{Action, Captured, Receiver},
    data::Batch,
};

/// So much is read in one go. The file is not locked while the receiver takes it.
const CHUNK_BYTES: usize = 256 * 1024;
/// The columns that are selected before the cells.
const HEAD_COLUMNS: usize = 4;

/// The entries of the opened tables, from after one sequence number up to another.
pub struct Entries<'a> {
    pub session: &'a Session,
    pub log: &'a Log,
    pub tables: &'a [Captured],
    /// Each table's, as its entries have it.
    pub numbers: &'a [i64],
    pub after: u64,
    pub last: u64,
}

struct Entry {
    sequence: u64,
    millis: i64,
    table: usize,
    kind: Kind,
    /// If not, it has no row, since a value does not fit its column's type.
    fits: bool,
}

impl Entries<'_> {
    /// The positions of the tables in which a row was in the way of another.
    pub fn threatened(&self) -> Result<Vec<usize>> {
        let Self { log: Log { name }, after, last, .. } = self;
        let sql = format!(
            "SELECT DISTINCT number FROM {name} WHERE sequence > {after} AND sequence <= {last} AND kind = {}",
            Kind::Threatened
        );
        let numbers: Vec<i64> = self.session.rows(&sql, [], |row| row.get(0))?;
        Ok((0..self.tables.len()).filter(|&table| numbers.contains(&self.numbers[table])).collect())
    }

    /// The entries of the threatened rows that were removed: the next news of such a row is that another has taken its
    /// place, or there is none and the table lacks it.
    pub fn evicted(&self, table: usize) -> Result<Vec<u64>> {
        let (Self { log: Log { name }, after, last, .. }, Captured { table: named, schema, .. }) =
            (self, &self.tables[table]);
        let mut identity: Vec<_> = schema.key.iter().map(|&at| (cell(at), quote(&schema.columns[at].name))).collect();
        if identity.is_empty() {
            identity.extend(triggers::rowid(self.session, &named.name)?.map(|rowid| ("row_id".into(), rowid.into())));
        }
        let cells = Vec::from_iter(identity.iter().map(|(cell, _)| cell.as_str())).join(", ");
        // The first comparison can use the key's index, whatever its collation.
        let equal = |(cell, column): &(String, String)| {
            format!("t.{column} = e.{cell} AND t.{column} = e.{cell} COLLATE BINARY")
        };
        let is_replaced = format!("e.next IN ({}, {})", Kind::Inserted, Kind::Arrived);
        let has_unique = "SELECT EXISTS (SELECT 1 FROM pragma_index_list(?1, 'main') WHERE `unique`)";
        let is_gone = match schema.key.is_empty() && self.session.value(has_unique, [&named.name])? == Some(false) {
            // VACUUM renumbers rows that no index points to. But they give way only to a row with their own rowid,
            // and within one statement, for which time stands still.
            true => format!("{is_replaced} AND e.next_day = e.day"),
            false => format!("coalesce({is_replaced}, t.{} IS NULL)", identity[0].1),
        };
        let sql = format!(
            "SELECT e.sequence FROM (
                SELECT sequence, day, kind, {cells}, lead(kind) OVER same AS next, lead(day) OVER same AS next_day
                FROM {name} WHERE sequence > {after} AND number = {}
                WINDOW same AS (PARTITION BY {cells} ORDER BY sequence)
            ) AS e LEFT JOIN {} AS t ON e.next IS NULL AND {}
            WHERE e.kind = {} AND e.sequence <= {last} AND {is_gone}",
            self.numbers[table],
            quote_table(&named.name),
            Vec::from_iter(identity.iter().map(equal)).join(" AND "),
            Kind::Threatened,
        );
        self.session.rows(&sql, [], |row| row.get(0).map(i64::cast_unsigned))
    }

    /// `evicted` is in rising order.
    pub fn give(mut self, evicted: &[u64], receiver: &mut dyn Receiver) -> Result<()> {
        while self.after < self.last {
            let (entries, batch) = self.next_chunk(evicted)?;
            let mut rows = batch.rows();
            let mut entries = entries.iter().map(|entry| (entry, entry.fits.then(|| rows.next()).flatten())).peekable();
            while let Some((entry, row)) = entries.next() {
                let arrived = entries.next_if(|(next, _)| entry.kind == Kind::Left && next.kind == Kind::Arrived);
                receiver.at(entry.sequence - 1, entry.millis * 1000);
                if !receiver.wants(entry.table) {
                    continue;
                }
                let action = match (entry.kind, row, arrived) {
                    (_, None, _) | (_, _, Some((_, None))) => return Err(receiver.reshaped(entry.table)),
                    (_, old, Some((_, Some(new)))) => Action::Update { old, new, unchanged: &[] },
                    (Kind::Inserted | Kind::Arrived, Some(new), _) => Action::Insert(new),
                    (Kind::Updated, Some(new), _) => Action::Update { old: None, new, unchanged: &[] },
                    (Kind::Left | Kind::Deleted | Kind::Threatened, Some(old), _) => Action::Delete(old),
                };
                receiver.change(entry.table, action)?;
            }
        }
        Ok(())
    }

    fn next_chunk(&mut self, evicted: &[u64]) -> Result<(Vec<Entry>, Batch)> {
        let width = self.tables.iter().map(|table| table.schema.columns.len()).max().unwrap_or_default();
        let cells: String = (0..width).map(|position| format!(", {}", cell(position))).collect();
        let mut statement = self.session.prepare(&format!(
            "SELECT sequence, {MILLIS}, number, kind{cells} FROM {} WHERE sequence > {} AND sequence <= {} ORDER BY 1",
            self.log.name, self.after, self.last
        ))?;
        let (mut found, mut entries, mut batch, mut row) =
            (statement.raw_query(), Vec::new(), Batch::default(), Batch::default());
        self.after = self.last;
        while let Some(stored) = found.next().map_err(failure)? {
            let (sequence, millis, number, kind): (i64, i64, i64, u8) = stored.try_into().map_err(failure)?;
            let (sequence, table) = (sequence.cast_unsigned(), self.numbers.iter().position(|&own| own == number));
            let Some((table, &kind)) = table.zip(Kind::ALL.get(usize::from(kind))) else { continue };
            if kind == Kind::Threatened && evicted.binary_search(&sequence).is_err() {
                continue;
            }
            let fits = decode(stored, kind, &self.tables[table], &mut row).is_some();
            row.rows().take(fits.into()).for_each(|row| batch.push_row(row));
            entries.push(Entry { sequence, millis, table, kind, fits });
            if kind != Kind::Left && batch.bytes().len() + size_of_val(&entries[..]) >= CHUNK_BYTES {
                self.after = sequence;
                break;
            }
        }
        Ok((entries, batch))
    }
}

fn decode(
    stored: &rusqlite::Row<'_>,
    kind: Kind,
    Captured { schema, watched, .. }: &Captured,
    row: &mut Batch,
) -> Option<()> {
    let has_only_key = matches!(kind, Kind::Left | Kind::Deleted | Kind::Threatened) && !schema.key.is_empty();
    row.clear();
    row.begin_row(schema.columns.len());
    schema.columns.iter().enumerate().try_for_each(|(position, column)| match has_only_key {
        true if !schema.key.contains(&position) && !watched.contains(&position) => {
            read::push(row, ValueRef::Null, column.kind)
        }
        _ => read::push_into(row, stored.get_ref_unwrap(HEAD_COLUMNS + position), column),
    })
}

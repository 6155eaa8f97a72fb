//! Tells a host's table from another of the same name, as after a reinstall, whose keys stand for other rows.
//!
//! Each pack carries a `Witness`. The reader holds its last one against the table. Where it has none, as on a new
//! agent, the applier holds the one that it has saved against the pack.

use std::collections::HashMap;

use jobdeck_model::time::Timestamp;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    Result,
    connectors::Birth,
    data::{Batch, Row, Schema, Type},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The reader has known this very table since then. The first pack with a new time has the whole table.
    pub since: Timestamp,
    /// At that time the reader found it in the place of another.
    pub is_successor: bool,
    pub witness: Witness,
}

/// What a table looked like when it last had rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    pub birth: Birth,
    pub span: Option<Span>,
    /// The table has been seen without rows since.
    pub was_emptied: bool,
    columns: Vec<String>,
    /// A few rows, each as the digests of its key and of its cells. With a span they are the newest, in rising order.
    rows: Vec<(u64, Vec<u32>)>,
}

/// The values of the integer in a key that counts the rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub column: String,
    pub least: i64,
    /// No remembered row has less.
    pub sampled_from: i64,
    pub greatest: i64,
}

/// Gives all of a table's rows, or at least those that a witness knows.
pub type Rows<'a> = &'a mut dyn FnMut(&mut dyn FnMut(&Batch)) -> Result<()>;

impl Origin {
    /// Whether its keys stand for other rows than those of `saved`. `rows` is called only if the table is whole.
    pub fn is_other_than(&self, saved: &Self, schema: &Schema, rows: Rows<'_>) -> Result<bool> {
        if self.since == saved.since {
            return Ok(false);
        }
        Ok(self.is_successor || saved.witness.is_succeeded_by(&self.witness, schema, rows)?)
    }
}

impl Witness {
    pub fn new(birth: Birth, span: Option<Span>, schema: &Schema, rows: &[Row<'_>]) -> Self {
        let columns = schema.columns.iter().map(|column| column.name.clone()).collect();
        Self { birth, span, was_emptied: false, columns, rows: rows.iter().map(|&row| digests(row, schema)).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Pruning, updates and a move to another server are no succession.
    pub fn is_succeeded_by(&self, now: &Self, schema: &Schema, rows: Rows<'_>) -> Result<bool> {
        let (is_reborn, is_rebuilt) = (self.birth.made != now.birth.made, self.birth.rebuilt != now.birth.rebuilt);
        let spans = self.span.as_ref().zip(now.span.as_ref()).filter(|(was, is)| was.column == is.column);
        let may_reuse_keys = spans.map_or(is_reborn, |(was, is)| is.least <= was.greatest);
        if self.is_empty() || !may_reuse_keys {
            return Ok(false);
        }
        let found = self.differences(schema, rows)?;
        let is_same = |row: &Option<Vec<usize>>| row.as_ref().is_some_and(Vec::is_empty);
        let same = found.iter().filter(|row| is_same(row)).count();
        Ok(match spans {
            Some(_) if is_reborn || self.was_emptied => !found.last().is_some_and(is_same),
            Some((was, is)) => {
                same == 0
                    && (is_rebuilt
                        || is.greatest < was.greatest
                        || is.least < was.least
                        || differ_throughout(&found, schema))
            }
            None => same * 2 <= found.len(),
        })
    }

    /// For each remembered row that is there: the columns in which it differs.
    fn differences(&self, schema: &Schema, rows: Rows<'_>) -> Result<Vec<Option<Vec<usize>>>> {
        let places: HashMap<u64, usize> = self.rows.iter().enumerate().map(|(at, (key, _))| (*key, at)).collect();
        let shared = self.columns.iter().enumerate().filter_map(|(was, name)| Some((was, schema.find(name)?)));
        let (shared, mut found) = (Vec::from_iter(shared), vec![None; self.rows.len()]);
        rows(&mut |batch| {
            for (key, cells) in batch.rows().map(|row| digests(row, schema)) {
                let Some(&at) = places.get(&key) else { continue };
                let differing = shared.iter().filter(|&&(was, now)| self.rows[at].1.get(was) != Some(&cells[now]));
                found[at] = Some(differing.map(|&(_, now)| now).collect());
            }
        })?;
        Ok(found)
    }
}

/// An update of all rows leaves some columns alone, and other rows under the same keys do not. Times prove nothing,
/// since an update may set them.
fn differ_throughout(found: &[Option<Vec<usize>>], schema: &Schema) -> bool {
    let is_time = |at: &usize| matches!(schema.columns[*at].kind, Type::Timestamp(_) | Type::TimestampTz(_));
    let telling = Vec::from_iter((0..schema.columns.len()).filter(|at| !schema.key.contains(at) && !is_time(at)));
    let found = Vec::from_iter(found.iter().flatten());
    let mostly_differs = |at: &usize| found.iter().filter(|row| row.contains(at)).count() * 2 > found.len();
    found.len() > 1 && telling.len() > 1 && telling.iter().all(mostly_differs)
}

/// Of the values' text, which stays the same when a column is widened.
fn digests(row: Row<'_>, schema: &Schema) -> (u64, Vec<u32>) {
    let cells = Vec::from_iter(row.values(schema).map(|value| value.text().map_or(0, |text| xxh3_64(text.as_bytes()))));
    let identifying = (0..cells.len()).filter(|at| schema.key.is_empty() || schema.key.contains(at));
    let key = Vec::from_iter(identifying.flat_map(|at| cells[at].to_be_bytes()));
    (xxh3_64(&key), cells.iter().map(|&cell| cell as u32).collect())
}

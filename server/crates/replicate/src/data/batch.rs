//! Rows in transit, laid out as PostgreSQL's binary COPY lays them out, so that it can pass them on unread.
//!
//! A row is its number of cells in two bytes, then each cell: its length in four bytes, -1 for NULL, and its bytes.

use super::{Decimal, Schema, Type, Value};

const NULL: i32 = -1;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch {
    bytes: Vec<u8>,
    rows: usize,
}

/// A row's bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row<'a>(pub &'a [u8]);

impl Batch {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), rows: 0 }
    }

    /// The inverse of `into_bytes` and `len`.
    pub fn from_parts(bytes: Vec<u8>, rows: usize) -> Self {
        Self { bytes, rows }
    }

    pub fn len(&self) -> usize {
        self.rows
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.rows = 0;
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let mut rest = &self.bytes[..];
        std::iter::from_fn(move || {
            let mut cells = Cells::of((!rest.is_empty()).then_some(rest)?);
            cells.by_ref().for_each(drop);
            let row = Row(&rest[..rest.len() - cells.rest.len()]);
            rest = cells.rest;
            Some(row)
        })
    }

    /// The first cell of the first row, which is of type `kind`.
    pub fn first_value(&self, kind: Type) -> Option<Value<'_>> {
        Some(Value::decode(self.rows().next()?.cells().next()?, kind))
    }

    #[inline]
    pub fn push_row(&mut self, row: Row<'_>) {
        self.bytes.extend_from_slice(row.0);
        self.rows += 1;
    }

    /// Exactly `cells` cells must follow. After a push has failed, the batch is of no further use.
    #[inline]
    pub fn begin_row(&mut self, cells: usize) {
        self.bytes.extend((cells as u16).to_be_bytes());
        self.rows += 1;
    }

    #[inline]
    pub fn push_cell(&mut self, cell: Option<&[u8]>) {
        self.bytes.extend(cell.map_or(NULL, |cell| cell.len() as i32).to_be_bytes());
        self.bytes.extend_from_slice(cell.unwrap_or_default());
    }

    /// The value must be one of type `kind`. Where it may not be, use `push_converted`.
    #[inline]
    pub fn push(&mut self, value: Value<'_>, kind: Type) {
        match value {
            Value::Null => self.push_cell(None),
            value => self.push_with(|out| value.encode(kind, out)),
        }
    }

    /// The decimal `unscaled` × 10^-`scale`.
    pub fn push_scaled(&mut self, unscaled: i128, scale: u16) {
        self.push_with(|out| Decimal::encode_scaled(unscaled, scale, out));
    }

    /// Adds a cell whose bytes `write` appends.
    #[inline]
    pub(super) fn push_with<T>(&mut self, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let start = self.bytes.len() + 4;
        self.bytes.extend([0; 4]);
        let outcome = write(&mut self.bytes);
        let length = (self.bytes.len() - start) as i32;
        self.bytes[start - 4..start].copy_from_slice(&length.to_be_bytes());
        outcome
    }
}

impl<'a> Row<'a> {
    #[inline]
    pub fn cells(self) -> impl Iterator<Item = Option<&'a [u8]>> {
        Cells::of(self.0)
    }

    #[inline]
    pub fn values(self, schema: &Schema) -> impl Iterator<Item = Value<'a>> {
        self.cells().zip(&schema.columns).map(|(cell, column)| Value::decode(cell, column.kind))
    }

    /// Names the row for an error: by its key, or else by its first values.
    pub fn describe(self, schema: &Schema) -> String {
        let values: Vec<Value<'_>> = self.values(schema).collect();
        let named = if schema.key.is_empty() { (0..values.len().min(3)).collect() } else { schema.key.clone() };
        let parts: Vec<_> =
            named.iter().map(|&at| format!("{} = {}", schema.columns[at].name, values[at].quoted())).collect();
        format!("{} {}", if schema.key.is_empty() { "row with" } else { "key" }, parts.join(", "))
    }
}

struct Cells<'a> {
    rest: &'a [u8],
    left: u16,
}

impl<'a> Cells<'a> {
    #[inline]
    fn of(row: &'a [u8]) -> Self {
        let (count, rest) = row.split_first_chunk().expect("a row starts with its number of cells");
        Self { rest, left: u16::from_be_bytes(*count) }
    }
}

impl<'a> Iterator for Cells<'a> {
    type Item = Option<&'a [u8]>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        let (length, rest) = self.rest.split_first_chunk().expect("a cell starts with its length");
        let length = i32::from_be_bytes(*length);
        let (cell, rest) = rest.split_at(length.max(0) as usize);
        self.rest = rest;
        Some((length != NULL).then_some(cell))
    }
}

//! Hashes of a row and of its key, which are equal wherever the values are.

use xxhash_rust::xxh3::xxh3_128;

use crate::data::{Row, Schema, Value};

pub const RANGES: usize = 1 << 16;

#[derive(Clone, Copy)]
pub struct Fingerprint {
    pub row: u128,
    /// In a table with no key, the row's.
    pub key: u128,
    pub range: usize,
}

impl Fingerprint {
    pub fn of(row: Row<'_>, schema: &Schema, (all, key): &mut (Vec<u8>, Vec<u8>)) -> Self {
        all.clear();
        key.clear();
        for (position, (cell, column)) in row.cells().zip(&schema.columns).enumerate() {
            let start = all.len();
            write_canonical(cell, Value::decode(cell, column.kind), all);
            // The length keeps neighbouring cells apart, and NULL apart from empty.
            all.extend(cell.map_or(u32::MAX, |_| (all.len() - start) as u32).to_le_bytes());
            if schema.key.contains(&position) {
                key.extend_from_slice(&all[start..]);
            }
        }
        let row = xxh3_128(all);
        let key = if schema.key.is_empty() { row } else { xxh3_128(key) };
        Self { row, key, range: key as usize % RANGES }
    }
}

/// `1.50` is `1.5`, the two zeros are one, and so is every NaN.
pub fn write_canonical(cell: Option<&[u8]>, value: Value<'_>, out: &mut Vec<u8>) {
    let float = |number: f64| if number.is_nan() { f64::NAN } else { number + 0.0 }.to_le_bytes();
    match value {
        Value::Decimal(number) => number.write_with_scale(number.digits().1, out),
        Value::Float32(number) => out.extend(float(number.into())),
        Value::Float64(number) => out.extend(float(number)),
        _ => out.extend_from_slice(cell.unwrap_or_default()),
    }
}

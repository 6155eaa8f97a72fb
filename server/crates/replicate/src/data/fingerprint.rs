//! Hashes that stand for keys and rows, and are the same after a trip through any format.

use xxhash_rust::xxh3::xxh3_128;

use super::{Schema, Type, Value};

pub struct Fingerprint {
    columns: Vec<(usize, Type)>,
    /// As a key, `1.0` is `1.00` and `-0.0` is `0.0`. As values they differ, unless the column fixes the scale.
    is_key: bool,
    bytes: Vec<u8>,
}

impl Fingerprint {
    /// Equal wherever a database would call these columns equal, collations aside.
    pub fn of_key(schema: &Schema, positions: &[usize]) -> Self {
        Self {
            columns: positions.iter().map(|&at| (at, schema.columns[at].kind)).collect(),
            is_key: true,
            bytes: Vec::new(),
        }
    }

    pub fn of_row(schema: &Schema) -> Self {
        Self { is_key: false, ..Self::of_key(schema, &Vec::from_iter(0..schema.columns.len())) }
    }

    pub fn hash(&mut self, cells: &[Option<&[u8]>]) -> u128 {
        self.bytes.clear();
        for &(position, kind) in &self.columns {
            let (cell, start) = (cells[position], self.bytes.len());
            match Value::decode(cell, kind) {
                Value::Decimal(number) if self.is_key || kind != Type::Decimal(None) => {
                    number.write_with_scale(number.digits().1, &mut self.bytes);
                }
                Value::Float32(number) if number.is_nan() => {}
                Value::Float64(number) if number.is_nan() => {}
                Value::Float32(0.0) | Value::Float64(0.0) if self.is_key => self.bytes.push(0),
                _ => self.bytes.extend_from_slice(cell.unwrap_or_default()),
            }
            self.bytes.extend(cell.map_or(u32::MAX, |_| (self.bytes.len() - start) as u32).to_le_bytes());
        }
        xxh3_128(&self.bytes)
    }
}

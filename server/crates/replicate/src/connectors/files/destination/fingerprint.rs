//! Hashes that stand for keys and rows, and are the same after a trip through any format.

use xxhash_rust::xxh3::xxh3_128;

use crate::data::{Schema, Type, Value};

pub struct Fingerprint {
    columns: Vec<(usize, Type)>,
    /// As a key, `1.0` is `1.00`. As a value it differs, unless its column fixes the scale.
    is_key: bool,
    bytes: Vec<u8>,
}

impl Fingerprint {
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
                _ => self.bytes.extend_from_slice(cell.unwrap_or_default()),
            }
            self.bytes.extend(cell.map_or(u32::MAX, |_| (self.bytes.len() - start) as u32).to_le_bytes());
        }
        xxh3_128(&self.bytes)
    }
}

/// The value of the key's first column, if that is an integer.
#[inline]
pub fn leading_key(schema: &Schema, cells: &[Option<&[u8]>]) -> Option<i64> {
    let &first = schema.key.first()?;
    if let Value::Int(number) = Value::decode(cells[first], schema.columns[first].kind) { Some(number) } else { None }
}

pub fn widen(span: &mut Option<(i64, i64)>, number: i64) {
    *span = Some(span.map_or((number, number), |(least, most)| (least.min(number), most.max(number))));
}

//! The least and greatest leading key of a part, by which a merge can pass it by.

use crate::data::{Schema, Value};

/// The value of the key's first column, if that is an integer.
#[inline]
pub fn leading_key(schema: &Schema, cells: &[Option<&[u8]>]) -> Option<i64> {
    let &first = schema.key.first()?;
    if let Value::Int(number) = Value::decode(cells[first], schema.columns[first].kind) { Some(number) } else { None }
}

pub fn widen(span: &mut Option<(i64, i64)>, number: i64) {
    *span = Some(span.map_or((number, number), |(least, most)| (least.min(number), most.max(number))));
}

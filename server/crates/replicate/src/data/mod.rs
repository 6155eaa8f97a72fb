//! The one type system, and rows in transit. Every connector reads into these forms and writes from them.

mod batch;
pub mod calendar;
mod convert;
mod decimal;
mod fingerprint;
mod schema;
#[cfg(test)]
mod tests;
mod text;
mod types;
mod value;

pub use self::{
    batch::{Batch, Row},
    decimal::Decimal,
    fingerprint::Fingerprint,
    schema::{Column, Dialect, Native, Schema, TableName},
    types::Type,
    value::{Interval, Value},
};

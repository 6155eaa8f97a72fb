//! One column's cells, turned into what a query would give, so that they go on through the snapshot's own mapping.
//!
//! The library's decoder cannot serve: it needs metadata that servers do not log by default.

use std::{collections::HashMap, net::Ipv4Addr};

use mysql::Value as Cell;
use mysql_common::binlog::decimal::Decimal;

use super::{charset::Charset, document, stored::Stored, times};
use crate::{
    Result,
    connectors::mysql::{
        capture::cursor::{Cursor, big_endian, little_endian},
        catalog::Described,
        quoting,
        session::Session,
        types::{Size, SqlType},
    },
    data::TableName,
};

pub struct Field {
    /// Among all the table's columns.
    pub at: usize,
    kind: SqlType,
    charset: Option<Charset>,
    /// The start of a query for the label of a number, and the labels found by it.
    lookup: String,
    labels: HashMap<u64, Vec<u8>>,
}

pub enum Read {
    Cell(Cell),
    Invalid,
    /// Only the table as it was then could tell.
    Unknowable,
}

impl Field {
    pub fn new(table: &TableName, at: usize, described: &Described) -> Self {
        let (name, kind) = (quoting::name(&described.column.name), described.kind.clone());
        let lookup = format!("SELECT {name} FROM {} WHERE CAST({name} AS UNSIGNED) =", quoting::table(table));
        let charset = Charset::of(&described.collation).filter(|_| matches!(kind, SqlType::Text(_)));
        Self { at, kind, charset, lookup, labels: HashMap::new() }
    }

    /// `stored` must suit the column.
    #[inline]
    pub fn read(&mut self, stored: Stored, bytes: &[u8], session: &mut Session) -> Result<Read> {
        let cell = match (self.cell(stored, bytes), &mut self.charset) {
            (Some(Cell::Bytes(text)), Some(charset)) => charset.convert(&text, session)?.map(Cell::Bytes),
            (Some(Cell::Bytes(label)), _) if matches!(stored, Stored::Enum(_) | Stored::Set(_)) => {
                return self.confirm(label, little_endian(bytes), session);
            }
            (cell, _) => cell,
        };
        Ok(cell.map_or(Read::Invalid, Read::Cell))
    }

    #[inline]
    fn cell(&self, stored: Stored, bytes: &[u8]) -> Option<Cell> {
        Some(match (stored, &self.kind) {
            (Stored::Int(_), SqlType::Int { is_unsigned: true, .. }) => Cell::UInt(little_endian(bytes)),
            (Stored::Int(size), _) => Cell::Int((little_endian(bytes) << (64 - size * 8)) as i64 >> (64 - size * 8)),
            (Stored::Float(4), _) => Cell::Float(f32::from_bits(little_endian(bytes) as u32)),
            (Stored::Float(_), _) => Cell::Double(f64::from_bits(little_endian(bytes))),
            (Stored::Bit(_), _) => Cell::UInt(big_endian(bytes)),
            (Stored::Decimal { precision, scale }, _) => {
                Decimal::read_bin(bytes, precision, scale, false).ok()?.to_string().into()
            }
            (Stored::Year, _) => Cell::UInt(if bytes == [0] { 0 } else { 1900 + little_endian(bytes) }),
            (Stored::Date, _) => times::date(bytes),
            (Stored::Time(_), _) => times::time(bytes),
            (Stored::Datetime(_), _) => times::datetime(bytes),
            (Stored::Timestamp(_), _) => times::timestamp(bytes)?,
            (_, SqlType::Enum(labels)) => match little_endian(bytes).checked_sub(1) {
                Some(at) => labels.get(at as usize)?.into(),
                // What a lax session stores for a value that is no label.
                None => "".into(),
            },
            (_, SqlType::Set(labels)) => {
                let members = (0..).zip(labels).filter(|(bit, _)| little_endian(bytes) >> bit & 1 == 1);
                members.map(|(_, label)| &**label).collect::<Vec<_>>().join(",").into()
            }
            (Stored::Json(_), _) => document::text(bytes)?.into(),
            (Stored::Compressed(_), _) if bytes.first().is_some_and(|&header| header != 0) => {
                Cursor(bytes).inflate()?.into()
            }
            (Stored::Compressed(_), _) => bytes.get(1..).unwrap_or_default().into(),
            (_, SqlType::Bytes(Size::Fixed(size))) => padded(bytes, *size as usize).into(),
            (_, SqlType::Uuid) => uuid::Uuid::from_slice(&padded(bytes, 16)).ok()?.to_string().into(),
            (_, SqlType::Inet4) => inet4(&padded(bytes, 4)).into(),
            (_, SqlType::Inet6) => inet6(&padded(bytes, 16)).into(),
            _ => bytes.into(),
        })
    }

    /// The catalog shows a character beyond three bytes as `?`, so such a label is read from a row that has it.
    fn confirm(&mut self, label: Vec<u8>, number: u64, session: &mut Session) -> Result<Read> {
        if !label.contains(&b'?') {
            return Ok(Read::Cell(label.into()));
        }
        if !self.labels.contains_key(&number) {
            let found = session.query::<Vec<u8>>(&format!("{} {number} LIMIT 1", self.lookup))?;
            self.labels.extend(found.into_iter().map(|label| (number, label)));
        }
        Ok(self.labels.get(&number).map_or(Read::Unknowable, |label| Read::Cell(label.into())))
    }
}

fn padded(bytes: &[u8], size: usize) -> Vec<u8> {
    let mut padded = bytes.to_vec();
    padded.resize(size, 0);
    padded
}

fn inet4(bytes: &[u8]) -> String {
    Ipv4Addr::from(big_endian(bytes) as u32).to_string()
}

/// Unlike the standard, MariaDB shortens even a single zero, and spells out an IPv4 address after any six.
fn inet6(bytes: &[u8]) -> String {
    let groups: Vec<u64> = bytes.chunks(2).map(big_endian).collect();
    let zeros_from = |start: usize| groups[start..].iter().take_while(|&&group| group == 0).count();
    let spelled = |groups: &[u64]| groups.iter().map(|group| format!("{group:x}")).collect::<Vec<_>>().join(":");
    let start = (0..groups.len()).rev().max_by_key(|&start| zeros_from(start)).unwrap_or(0);
    match (start, zeros_from(start)) {
        (_, 0) => spelled(&groups),
        (0, 6) => format!("::{}", inet4(&bytes[12..])),
        (0, 5) if groups[5] == 0xFFFF => format!("::ffff:{}", inet4(&bytes[12..])),
        (_, zeros) => format!("{}::{}", spelled(&groups[..start]), spelled(&groups[start + zeros..])),
    }
}

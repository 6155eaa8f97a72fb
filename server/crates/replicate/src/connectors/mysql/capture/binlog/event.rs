//! The kinds of event, and the layouts of those that carry changes. MariaDB's own kinds start at 160.

use std::borrow::Cow;

use super::Place;
use crate::{
    Error,
    capture::lost_position,
    connectors::mysql::capture::cursor::{Cursor, is_set},
    data::TableName,
};

pub const QUERY: u8 = 2;
pub const ROTATE: u8 = 4;
pub const FORMAT: u8 = 15;
pub const COMMIT: u8 = 16;
pub const LOAD_QUERY: u8 = 18;
pub const TABLE_MAP: u8 = 19;
pub const INCIDENT: u8 = 26;
pub const HEARTBEAT: u8 = 27;
pub const GTID: u8 = 33;
pub const ANONYMOUS_GTID: u8 = 34;
pub const XA_PREPARE: u8 = 38;
pub const PARTIAL_UPDATE: u8 = 39;
pub const PAYLOAD: u8 = 40;
pub const TAGGED_GTID: u8 = 42;
pub const MARIADB_GTID: u8 = 162;
pub const COMPRESSED_QUERY: u8 = 165;
/// A stop; a statement's variables, file and text; a group's views; lists of ids; checkpoints; the start of encryption.
pub const WITHOUT_EFFECT: [u8; 16] = [3, 5, 9, 11, 13, 14, 17, 28, 29, 35, 36, 37, 160, 161, 163, 164];

/// The flag of an event that a reader need not know.
pub const IGNORABLE: u16 = 0x80;
/// The flag of a statement that uses a temporary table.
pub const TEMPORARY: u16 = 0x4;

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Insert,
    Update,
    Delete,
}

pub struct Query {
    pub database: String,
    /// It is in the writer's character set, so letters beyond ASCII may have been replaced.
    pub sql: String,
}

pub struct TableMap<'a> {
    pub table: TableName,
    pub types: &'a [u8],
    pub metadata: &'a [u8],
}

pub struct Rows<'a> {
    pub verb: Verb,
    pub checks_foreign_keys: bool,
    pub has_all_columns: bool,
    /// For an update, each row before and then after.
    pub images: Cow<'a, [u8]>,
}

pub fn damaged(place: &Place) -> Error {
    lost_position(&format!("The binlog is damaged after {}:{}.", place.file, place.offset))
}

/// The number by which rows refer to their table map.
pub fn table_id(body: &[u8]) -> Option<u64> {
    Cursor(body).number(6)
}

impl Verb {
    /// None unless the event carries rows.
    pub fn of(kind: u8) -> Option<Self> {
        match kind {
            23 | 30 | 166 | 169 => Some(Self::Insert),
            24 | 31 | PARTIAL_UPDATE | 167 | 170 => Some(Self::Update),
            25 | 32 | 168 | 171 => Some(Self::Delete),
            _ => None,
        }
    }
}

impl Query {
    pub fn parse(kind: u8, body: &[u8]) -> Option<Self> {
        let mut body = Cursor(body.get(8..)?);
        let (name_length, _error, settings_length) = (body.number(1)?, body.take(2)?, body.number(2)?);
        body.take(settings_length as usize + if kind == LOAD_QUERY { 13 } else { 0 })?;
        let database = String::from_utf8_lossy(body.take(name_length as usize)?).into();
        body.take(1)?;
        let sql = if kind == COMPRESSED_QUERY { Cow::Owned(body.inflate()?) } else { body.0.into() };
        Some(Self { database, sql: String::from_utf8_lossy(&sql).into() })
    }
}

impl<'a> TableMap<'a> {
    pub fn parse(body: &'a [u8]) -> Option<Self> {
        let mut body = Cursor(body.get(8..)?);
        let mut name =
            || Some(String::from_utf8_lossy(body.counted(1)?).into_owned()).filter(|_| body.take(1).is_some());
        let table = TableName { schema: Some(name()?), name: name()? };
        let mut list = || body.packed().and_then(|length| body.take(length));
        Some(Self { table, types: list()?, metadata: list()? })
    }
}

impl<'a> Rows<'a> {
    pub fn parse(kind: u8, body: &'a [u8]) -> Option<Self> {
        const UNCHECKED: u64 = 2;
        let (verb, mut body) = (Verb::of(kind)?, Cursor(body.get(6..)?));
        let checks_foreign_keys = body.number(2)? & UNCHECKED == 0;
        if matches!(kind, 30..=PARTIAL_UPDATE | 169..) {
            // The length of the second version's extra header counts itself.
            body.number(2).and_then(|length| body.take((length as usize).checked_sub(2)?))?;
        }
        let (columns, mut has_all_columns) = (body.packed()?, true);
        for _ in 0..if verb == Verb::Update { 2 } else { 1 } {
            let present = body.take(columns.div_ceil(8))?;
            has_all_columns &= (0..columns).all(|at| is_set(present, at));
        }
        let images = if kind > COMPRESSED_QUERY { Cow::Owned(body.inflate()?) } else { body.0.into() };
        Some(Self { verb, checks_foreign_keys, has_all_columns, images })
    }
}

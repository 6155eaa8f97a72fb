//! pgoutput's messages as changes: <https://www.postgresql.org/docs/current/protocol-logicalrep-message-formats.html>.

use std::collections::HashMap;

use super::{
    super::{catalog, session::Session},
    Server, at,
    cells::{Cell, Layout, Sent, Tuple},
    members::{self, Member, SENDS_GENERATED},
};
use crate::{
    Error, Result,
    capture::{Action, Captured, Receiver},
    data::{Batch, Row, Type, calendar},
};

/// Older servers give every value as text.
const SENDS_BINARY: i32 = 140_000;

pub struct Decoder {
    /// All transactions before here have been given.
    pub reached: u64,
    /// A transaction has begun and not ended.
    pub is_within: bool,
    /// Whether every captured column's binary form is the one that batches have. If not, all come as text.
    pub is_binary: bool,
    /// The present transaction was given before.
    is_repeated: bool,
    tables: Vec<Captured>,
    /// By OID. Two tasks can take the same table.
    relations: HashMap<u32, Vec<Relation>>,
    tuples: [Vec<Cell>; 2],
    rows: [Batch; 2],
    unchanged: Vec<u16>,
}

struct Relation {
    member: Member,
    /// The catalog has the table as the task does.
    is_as_described: bool,
    /// None if the log's columns do not give the task's.
    layout: Option<Layout>,
}

pub fn malformed() -> Error {
    Error::new("PostgreSQL has sent a change in a form that Jobdeck does not know.")
}

impl Decoder {
    pub fn new(server: &mut Server, tables: &[Captured], from: u64) -> Result<Self> {
        let (members, mut are_as_described) = (members::of(server, tables)?, Vec::new());
        for Captured { table, schema, .. } in tables {
            let present = catalog::describe(&mut server.database.0, table)?.columns;
            let mut columns = schema.columns.iter();
            are_as_described
                .push(columns.all(|own| present.iter().any(|it| (&it.name, it.kind) == (&own.name, own.kind))));
        }
        let (mut relations, mut is_binary) = (HashMap::<_, Vec<_>>::new(), server.version >= SENDS_BINARY);
        for member in members.into_iter().filter(Member::has_rows) {
            is_binary &= tables[member.table].schema.columns.iter().all(|column| {
                member.attribute(&column.name).is_none_or(|attribute| {
                    let is_sent = attribute.generated.is_empty()
                        || (attribute.generated == "s" && server.version >= SENDS_GENERATED);
                    is_sent && (attribute.sends_text || !matches!(column.kind, Type::Text(_) | Type::Json))
                })
            });
            let is_as_described = are_as_described[member.table];
            relations.entry(member.oid).or_default().push(Relation { member, is_as_described, layout: None });
        }
        Ok(Self {
            reached: from,
            is_within: false,
            is_binary,
            is_repeated: false,
            tables: tables.into(),
            relations,
            tuples: Default::default(),
            rows: Default::default(),
            unchanged: Vec::new(),
        })
    }

    /// The server has nothing more before this place.
    pub fn pass(&mut self, place: u64) {
        if !self.is_within {
            self.reached = self.reached.max(place);
        }
    }

    /// False if the message begins a transaction that is not before `limit`.
    #[inline]
    pub fn take(
        &mut self,
        message: &[u8],
        limit: u64,
        session: &mut Session,
        receiver: &mut dyn Receiver,
    ) -> Result<bool> {
        let mut fields = Fields { message, at: 0 };
        match fields.take()? {
            [b'B'] => {
                let (commit, time) = (u64::from_be_bytes(fields.take()?), i64::from_be_bytes(fields.take()?));
                if commit >= limit {
                    self.pass(limit);
                    return Ok(false);
                }
                (self.is_within, self.is_repeated) = (true, commit < self.reached);
                receiver.at(commit, time + calendar::UNIX_MICROS);
            }
            [b'C'] => {
                fields.take::<9>()?;
                self.is_within = false;
                self.pass(u64::from_be_bytes(fields.take()?).min(limit));
                receiver.commit(&at(self.reached))?;
            }
            [b'R'] => self.relation(fields)?,
            [b'I' | b'U' | b'D' | b'T'] if self.is_repeated => {}
            [b'I' | b'U' | b'D'] => self.change(fields, session, receiver)?,
            [b'T'] => self.truncate(fields, receiver)?,
            // A transaction's origin, and the name of a type.
            [b'O' | b'Y'] => {}
            _ => return Err(malformed()),
        }
        Ok(true)
    }

    fn relation(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let oid = u32::from_be_bytes(fields.take()?);
        let (_schema, _name, [identity]) = (fields.text()?, fields.text()?, fields.take()?);
        let mut sent = Vec::new();
        for _ in 0..u16::from_be_bytes(fields.take()?) {
            let ([flags], name) = (fields.take()?, fields.text()?);
            let (type_oid, modifier) = (u32::from_be_bytes(fields.take()?), i32::from_be_bytes(fields.take()?));
            sent.push(Sent { name, type_oid, modifier, identifies: flags & 1 == 1 });
        }
        for relation in self.relations.get_mut(&oid).into_iter().flatten().filter(|it| it.is_as_described) {
            relation.layout =
                Layout::new(&self.tables[relation.member.table], &relation.member, &sent, identity == b'f');
        }
        Ok(())
    }

    #[inline]
    fn change(&mut self, mut fields: Fields<'_>, session: &mut Session, receiver: &mut dyn Receiver) -> Result<()> {
        let (message, oid) = (fields.message, u32::from_be_bytes(fields.take()?));
        let ([old_cells, new_cells], [old_row, new_row]) = (&mut self.tuples, &mut self.rows);
        let (mut has_old, mut has_new) = (false, false);
        while fields.at < message.len() {
            match fields.take()? {
                [b'K' | b'O'] => has_old = fields.tuple(old_cells).map(|()| true)?,
                [b'N'] => has_new = fields.tuple(new_cells).map(|()| true)?,
                _ => return Err(malformed()),
            }
        }
        // Where the log has the old row's value of an unchanged column, that is the new one too.
        for (new, old) in new_cells.iter_mut().zip(&*old_cells).filter(|_| has_old && has_new) {
            if *new == Cell::Unchanged && *old != Cell::Null {
                *new = old.clone();
            }
        }
        for Relation { member, layout, .. } in self.relations.get(&oid).into_iter().flatten() {
            let (table, Captured { table: name, schema, .. }) = (member.table, &self.tables[member.table]);
            if !receiver.wants(table) {
                continue;
            }
            let Some(layout) = layout else { return Err(receiver.reshaped(table)) };
            for (is_there, cells, row, is_old) in
                [(has_old, &*old_cells, &mut *old_row, true), (has_new, new_cells, new_row, false)]
            {
                let tuple = Tuple { message, cells, is_old };
                if is_there
                    && !layout
                        .fill(schema, &tuple, session, row, &mut self.unchanged)
                        .map_err(|it| it.in_table(name))?
                {
                    return Err(receiver.reshaped(table));
                }
            }
            let (old, new) = (Row(old_row.bytes()), Row(new_row.bytes()));
            let action = match (message[0], has_old, has_new) {
                (b'I', false, true) => Action::Insert(new),
                (b'U', _, true) => Action::Update { old: has_old.then_some(old), new, unchanged: &self.unchanged },
                (b'D', true, false) => Action::Delete(old),
                _ => return Err(malformed()),
            };
            receiver.change(table, action)?;
        }
        Ok(())
    }

    fn truncate(&mut self, mut fields: Fields<'_>, receiver: &mut dyn Receiver) -> Result<()> {
        let (count, _options) = (u32::from_be_bytes(fields.take()?), fields.take::<1>()?);
        let oids = (0..count).map(|_| fields.take().map(u32::from_be_bytes)).collect::<Result<Vec<_>>>()?;
        for table in 0..self.tables.len() {
            let members = || self.relations.values().flatten().map(|it| &it.member).filter(|it| it.table == table);
            match members().filter(|member| oids.contains(&member.oid)).count() {
                emptied if emptied == 0 || !receiver.wants(table) => {}
                emptied if emptied == members().count() => receiver.change(table, Action::Truncate)?,
                // The destination does not know which rows were that partition's.
                _ => return Err(receiver.reshaped(table)),
            }
        }
        Ok(())
    }
}

struct Fields<'a> {
    message: &'a [u8],
    at: usize,
}

impl<'a> Fields<'a> {
    #[inline]
    fn skip(&mut self, length: usize) -> Result<&'a [u8]> {
        let bytes = self.message.get(self.at..self.at + length).ok_or_else(malformed)?;
        self.at += length;
        Ok(bytes)
    }

    #[inline]
    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.skip(N)?.first_chunk().copied().ok_or_else(malformed)
    }

    fn text(&mut self) -> Result<&'a [u8]> {
        let length = memchr::memchr(0, &self.message[self.at..]).ok_or_else(malformed)?;
        Ok(&self.skip(length + 1)?[..length])
    }

    #[inline]
    fn tuple(&mut self, cells: &mut Vec<Cell>) -> Result<()> {
        cells.clear();
        for _ in 0..u16::from_be_bytes(self.take()?) {
            cells.push(match self.take()? {
                [b'n'] => Cell::Null,
                [b'u'] => Cell::Unchanged,
                [form @ (b't' | b'b')] => {
                    let length = u32::from_be_bytes(self.take()?) as usize;
                    self.skip(length)?;
                    if form == b't' {
                        Cell::Text(self.at - length..self.at)
                    } else {
                        Cell::Binary(self.at - length..self.at)
                    }
                }
                _ => return Err(malformed()),
            });
        }
        Ok(())
    }
}

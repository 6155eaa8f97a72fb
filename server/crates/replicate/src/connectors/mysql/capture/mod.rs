//! Change capture by reading the binlog as a replica does. Nothing is created in the source.
//!
//! `binlog` gathers events into transactions, and `interpreter` says what each means for the captured tables, with
//! `rows` for row events and `statement` for the others.

mod amendments;
mod binlog;
mod cascades;
mod check;
mod cursor;
mod interpreter;
mod layout;
mod reader;
mod rows;
mod snapshot;
mod statement;

use std::collections::HashMap;

use jobdeck_model::replication::CaptureCheck;

pub use self::amendments::Amendments;
use self::{
    binlog::{Link, Place},
    interpreter::Interpreter,
    layout::Layout,
    reader::Reader,
    rows::Decoder,
};
use super::{Mysql, session::Session};
use crate::{
    Error, Result,
    capture::{Captured, ChangeSource, Position, Receiver, Snapshot},
    connectors::Options,
    data::TableName,
    sql::Sql,
};

pub struct Binlog {
    link: Link,
    session: Session,
    /// As `set_up` last gave them.
    epochs: HashMap<TableName, String>,
    reader: Option<Reader>,
    acknowledged: Option<Place>,
}

pub fn connect(url: &str, options: &Options) -> Result<Box<dyn ChangeSource>> {
    let session = Session::open(url, options)?;
    let link = Link { url: url.into(), options: options.clone(), server: session.server.id.clone() };
    Ok(Box::new(Binlog { link, session, epochs: HashMap::new(), reader: None, acknowledged: None }))
}

impl Binlog {
    fn layout(&mut self, table: &TableName) -> Result<Layout> {
        Layout::of(&mut self.session, table).map_err(|error| error.in_table(table))
    }

    fn reader(&mut self, tables: &[Captured], from: Place) -> Result<Reader> {
        let mut known = Vec::new();
        for captured @ Captured { table, .. } in tables {
            let layout = self.layout(table)?;
            let is_as_set_up = self.epochs.get(table).is_none_or(|epoch| *epoch == layout.epoch());
            let decoder = Decoder::new(&layout, captured).filter(|_| is_as_set_up);
            known.push((table.clone(), layout, decoder));
        }
        let ignores_case = self.session.query::<u8>("SELECT @@lower_case_table_names")? != [0];
        Reader::open(&self.link, from, Interpreter::new(known, ignores_case))
    }
}

impl ChangeSource for Binlog {
    fn check(&mut self, tables: &[Captured]) -> Result<CaptureCheck> {
        check::check(&self.link, &mut self.session, tables)
    }

    fn set_up(&mut self, tables: &[Captured]) -> Result<Vec<String>> {
        let epochs = tables.iter().map(|each| Ok(self.layout(&each.table)?.epoch())).collect::<Result<Vec<_>>>()?;
        self.epochs = tables.iter().map(|each| each.table.clone()).zip(epochs.clone()).collect();
        Ok(epochs)
    }

    fn snapshot(&mut self, tables: &[Captured]) -> Result<Snapshot> {
        let mut session = self.link.session()?;
        let (place, amendments) = snapshot::begin(self, &mut session, tables)?;
        Ok(Snapshot {
            position: self.link.identify(place)?.position(),
            source: Box::new(Sql(Box::new(Mysql(session, amendments)))),
        })
    }

    fn end(&mut self) -> Result<Position> {
        let end = binlog::end(&mut self.session)?;
        Ok(match &self.reader {
            Some(Reader { reached, .. }) if reached.file == end.file => Place { origin: reached.origin.clone(), ..end },
            _ => self.link.identify(end)?,
        }
        .position())
    }

    fn open(&mut self, tables: &[Captured], from: &Position) -> Result<()> {
        let from = Place::of(from)?;
        self.acknowledged.get_or_insert_with(|| from.clone());
        self.reader = None;
        self.reader = Some(self.reader(tables, from)?);
        Ok(())
    }

    fn read(&mut self, until: Option<&Position>, receiver: &mut dyn Receiver) -> Result<Position> {
        let reader = self.reader.as_mut().ok_or_else(|| Error::new("The binlog is read before it was opened."))?;
        reader.read(until.map(|until| until.sequence), &mut self.session, receiver)?;
        Ok(reader.reached.position())
    }

    /// The server drops its binlog by age alone.
    fn acknowledge(&mut self, position: &Position) -> Result<()> {
        Place::of(position).map(|place| self.acknowledged = Some(place))
    }

    fn retained_bytes(&mut self) -> Result<Option<u64>> {
        self.acknowledged.as_ref().map(|place| binlog::bytes_after(&mut self.session, place)).transpose()
    }

    fn tear_down(&mut self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}

//! What a transaction means for the captured tables: changes, a new snapshot, or a stop.

use std::{collections::HashMap, sync::Arc};

use super::{
    binlog::{
        Filter, Transaction,
        event::{self, Query, Rows, TableMap, Verb},
    },
    layout::Layout,
    rows::{self, Decoder, Stored, unreadable},
    statement::{self, Effect},
};
use crate::{
    Error, Result,
    capture::{Action, Receiver, lost_position},
    connectors::mysql::{quoting, session::Session},
    data::TableName,
};

pub struct Interpreter {
    tables: Vec<Table>,
    /// By the `folded` names of the tables that matter.
    roles: Arc<HashMap<TableName, Vec<Role>>>,
    ignores_case: bool,
}

struct Table {
    name: TableName,
    /// None if its layout is no longer the one that its position goes with.
    decoder: Option<Decoder>,
}

/// What a logged table is to the captured one at `table`.
#[derive(Clone, Copy)]
struct Role {
    table: usize,
    part: Part,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Itself,
    /// As `Cause::updated`.
    Cause(Option<usize>),
}

/// A table map: its id, its table, and how that is stored, if that is known.
type Mapped = (u64, TableName, Option<Vec<Stored>>);

impl Interpreter {
    pub fn new(tables: Vec<(TableName, Layout, Option<Decoder>)>, ignores_case: bool) -> Self {
        let mut roles = HashMap::<_, Vec<_>>::new();
        for (table, (_, layout, _)) in tables.iter().enumerate() {
            let causes = layout.causes.iter().map(|cause| (&cause.table, Part::Cause(cause.updated)));
            for (name, part) in causes.chain([(&layout.table, Part::Itself)]) {
                roles.entry(folded(name, ignores_case)).or_default().push(Role { table, part });
            }
        }
        let tables = tables.into_iter().map(|(name, _, decoder)| Table { name, decoder }).collect();
        Self { tables, roles: Arc::new(roles), ignores_case }
    }

    pub fn filter(&self) -> Filter {
        let (roles, ignores_case) = (self.roles.clone(), self.ignores_case);
        Arc::new(move |table| roles.contains_key(&folded(table, ignores_case)))
    }

    pub fn give(&mut self, transaction: Transaction, session: &mut Session, to: &mut dyn Receiver) -> Result<()> {
        let Transaction { events, time, end } = transaction;
        if events.as_ref().is_some_and(|events| events.length() == 0) {
            return Ok(());
        }
        to.at(end.sequence() - 1, time);
        let mut maps = Vec::<Mapped>::new();
        match events {
            Some(events) => events.replay(|kind, flags, body| self.event(kind, flags, body, &mut maps, session, to))?,
            None => reshape(self.first_wanted(to), to)?,
        }
        if end.can_be_resumed() { to.commit(&end.position()) } else { Ok(()) }
    }

    fn event(
        &mut self,
        kind: u8,
        flags: u16,
        body: &[u8],
        maps: &mut Vec<Mapped>,
        session: &mut Session,
        to: &mut dyn Receiver,
    ) -> Result<()> {
        match kind {
            event::TABLE_MAP => {
                let (id, map) = event::table_id(body).zip(TableMap::parse(body)).ok_or_else(unreadable)?;
                maps.retain(|known| known.0 != id);
                maps.push((id, folded(&map.table, self.ignores_case), Stored::list(map.types, map.metadata)));
                Ok(())
            }
            _ if Verb::of(kind).is_some() => {
                let map = maps.iter().find(|map| Some(map.0) == event::table_id(body));
                let (map, rows) = map.zip(Rows::parse(kind, body)).ok_or_else(unreadable)?;
                self.rows(map, &rows, kind == event::PARTIAL_UPDATE, session, to)
            }
            event::QUERY | event::COMPRESSED_QUERY | event::LOAD_QUERY => {
                self.statement(&Query::parse(kind, body).ok_or_else(unreadable)?, flags & event::TEMPORARY != 0, to)
            }
            _ if self.first_wanted(to).is_none() => Ok(()),
            event::INCIDENT => Err(lost_position("The server has noted in its binlog that it failed to log a change.")),
            _ => {
                Err(lost_position(&format!("The binlog has an event of the kind {kind}, which Jobdeck does not know.")))
            }
        }
    }

    fn rows(
        &mut self,
        (_, name, stored): &Mapped,
        rows: &Rows<'_>,
        is_partial: bool,
        session: &mut Session,
        to: &mut dyn Receiver,
    ) -> Result<()> {
        for &Role { table: at, part } in self.roles.get(name).into_iter().flatten() {
            let table = &mut self.tables[at];
            let is_followed = match (part, &mut table.decoder) {
                _ if !to.wants(at) => true,
                (_, None) => false,
                (Part::Cause(_), _) if !rows.checks_foreign_keys => true,
                (Part::Cause(None), _) => rows.verb != Verb::Delete,
                (Part::Cause(Some(_)), _) if rows.verb != Verb::Update => true,
                (Part::Cause(Some(column)), _) => match stored {
                    Some(stored) if rows.has_all_columns && !is_partial => rows::all_rows(rows, stored, |old, new| {
                        Ok(old.map(|old| old.get(column)) == new.map(|new| new.get(column)))
                    })?,
                    _ => false,
                },
                (Part::Itself, Some(decoder)) => readable(&table.name, stored.as_deref(), rows, is_partial)
                    .and_then(|stored| decoder.decode(rows, stored, session, |action| to.change(at, action)))
                    .map_err(|error| error.in_table(&table.name))?,
            };
            reshape((!is_followed).then_some(at), to)?;
        }
        Ok(())
    }

    fn statement(&self, query: &Query, uses_temporary: bool, to: &mut dyn Receiver) -> Result<()> {
        let fold = |table: &TableName| folded(table, self.ignores_case);
        // The first wanted table to which one of the tables that `is_meant` picks matters.
        let concerned = |to: &dyn Receiver, is_meant: &dyn Fn(&TableName) -> bool| {
            let roles = self.roles.iter().filter(|(name, _)| is_meant(name)).flat_map(|(_, roles)| roles);
            roles.map(|role| role.table).filter(|&table| to.wants(table)).min()
        };
        let database = |name: &str| fold(&TableName { schema: Some(name.into()), name: String::new() });
        let redefined = match statement::effect(&query.sql, &query.database) {
            Effect::None => return Ok(()),
            // That sets off no foreign key's action.
            Effect::Truncates(table) if !uses_temporary && self.roles.contains_key(&fold(&table)) => {
                let own = self.roles[&fold(&table)].iter().filter(|role| role.part == Part::Itself);
                let wanted: Vec<_> = own.map(|role| role.table).filter(|&table| to.wants(table)).collect();
                return wanted.into_iter().try_for_each(|table| to.change(table, Action::Truncate));
            }
            Effect::Truncates(table) => vec![fold(&table)],
            Effect::Redefines(tables) => tables.iter().map(fold).collect(),
            Effect::DropsDatabase(name) => {
                let dropped = database(&name);
                return reshape(concerned(to, &|own| in_same_database(&dropped, own)), to);
            }
            // A trigger, view or function can lead from any table of a database to any other.
            Effect::Writes(words) => {
                let words: Vec<_> = words.iter().map(fold).chain([database(&query.database)]).collect();
                let table = concerned(to, &|own| words.iter().any(|word| in_same_database(word, own)));
                let what = "wrote to its database and logged the statement instead of the rows";
                let stop = |table: usize| lax_writer(what, "binlog_format = ROW").in_table(&self.tables[table].name);
                return table.map(stop).map_or(Ok(()), Err);
            }
        };
        let is_redefined =
            |own: &TableName| redefined.iter().any(|it| in_same_database(it, own) && may_be(&it.name, &own.name));
        reshape(concerned(to, &is_redefined), to)
    }

    fn first_wanted(&self, to: &dyn Receiver) -> Option<usize> {
        (0..self.tables.len()).find(|&table| to.wants(table))
    }
}

fn reshape(table: Option<usize>, to: &mut dyn Receiver) -> Result<()> {
    table.map_or(Ok(()), |table| Err(to.reshaped(table)))
}

fn readable<'a>(
    table: &TableName,
    stored: Option<&'a [Stored]>,
    rows: &Rows<'_>,
    is_partial: bool,
) -> Result<&'a [Stored]> {
    if is_partial {
        return Err(lax_writer("logged only part of a JSON value (PARTIAL_JSON)", "binlog_row_value_options = ''"));
    }
    if !rows.has_all_columns {
        return Err(lax_writer("logged only some of a row's columns", "binlog_row_image = FULL"));
    }
    stored.ok_or_else(|| {
        let cure = format!("Rebuild it with ALTER TABLE {} FORCE, and run once with `reload`.", quoting::table(table));
        Error::new(format!(
            "A column is stored in a form that Jobdeck cannot read, as an old server's times are. {cure}"
        ))
    })
}

fn lax_writer(what: &str, setting: &str) -> Error {
    Error::new(format!(
        "A connection {what}. Have every writer use {setting}; one that is older than the server's setting must \
         reconnect. Then run once with `reload`."
    ))
}

fn folded(table: &TableName, ignores_case: bool) -> TableName {
    let fold = |name: &String| if ignores_case { name.to_lowercase() } else { name.clone() };
    TableName { schema: table.schema.as_ref().map(fold), name: fold(&table.name) }
}

fn in_same_database(written: &TableName, own: &TableName) -> bool {
    written.schema.as_ref().zip(own.schema.as_ref()).is_some_and(|(written, own)| may_be(written, own))
}

/// A name that was not written in UTF-8 could be any that is not plain ASCII.
fn may_be(written: &str, own: &str) -> bool {
    written == own || (written.contains(char::REPLACEMENT_CHARACTER) && !own.is_ascii())
}

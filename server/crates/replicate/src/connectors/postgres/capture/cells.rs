//! From the cells that the log has to the row that a snapshot would give.

use std::ops::Range;

use tokio_postgres::types::Type as Builtin;

use super::{
    super::{quote, read, session::Session},
    decode::malformed,
    literal,
    members::{Attribute, Member},
};
use crate::{
    Error, Result,
    capture::Captured,
    connectors::Rows,
    data::{Batch, Column, Interval, Schema, Type, Value},
};

/// A column as the log describes it.
pub struct Sent<'a> {
    pub name: &'a [u8],
    pub type_oid: u32,
    pub modifier: i32,
    pub identifies: bool,
}

/// A range is in the message.
#[derive(Clone, PartialEq)]
pub enum Cell {
    Null,
    Unchanged,
    Text(Range<usize>),
    Binary(Range<usize>),
}

pub struct Tuple<'a> {
    pub message: &'a [u8],
    pub cells: &'a [Cell],
    pub is_old: bool,
}

/// Where each of a task's columns comes from.
pub struct Layout {
    /// The position in a tuple, and how many bytes come before the value in its binary form. None if it is computed.
    origins: Vec<Option<(usize, usize)>>,
    formula: Option<Formula>,
    /// Old rows must have more than a key.
    needs_full: bool,
}

/// The log lacks generated columns, so the source is asked to compute them again, row by row.
#[derive(Default)]
struct Formula {
    columns: Vec<usize>,
    expressions: Vec<String>,
    /// Each one's position in a tuple, and what follows its value in a select list.
    inputs: Vec<(usize, String)>,
}

impl Layout {
    /// None unless the log has every column as the catalog does, and tells which row an update or a delete is for.
    pub fn new(
        Captured { schema, watched, .. }: &Captured,
        member: &Member,
        sent: &[Sent<'_>],
        is_full: bool,
    ) -> Option<Self> {
        let find = |own: &Attribute| {
            let is_own = |it: &Sent<'_>| {
                (it.name, it.type_oid, it.modifier) == (own.name.as_bytes(), own.type_oid, own.modifier)
            };
            sent.iter().position(is_own)
        };
        let (mut origins, mut formula) = (Vec::new(), None::<Formula>);
        for (position, column) in schema.columns.iter().enumerate() {
            let attribute = member.attribute(&column.name)?;
            let found = find(attribute);
            origins.push(found.map(|at| (at, usize::from(attribute.type_oid == Builtin::JSONB.oid()))));
            if found.is_none() {
                let (expression, formula) = (attribute.expression.as_ref()?, formula.get_or_insert_default());
                formula.columns.push(position);
                formula.expressions.push(format!("({expression})::{} AS {}", attribute.declared, quote(&column.name)));
            }
        }
        if let Some(Formula { expressions, inputs, .. }) = &mut formula {
            let may_be_read =
                |own: &&Attribute| expressions.iter().any(|text| text.contains(&own.name.replace('"', "\"\"")));
            for own in member.attributes.iter().filter(|own| own.expression.is_none()).filter(may_be_read) {
                let collation = own.collation.as_ref().map(|name| format!(" COLLATE {name}")).unwrap_or_default();
                inputs
                    .extend(find(own).map(|at| (at, format!("::{}{collation} AS {}", own.declared, quote(&own.name)))));
            }
        }
        let identifies = |&part: &usize| origins[part].is_some_and(|(at, _)| sent[at].identifies);
        let needs_full = schema.key.is_empty() || !watched.is_empty();
        (is_full || (!needs_full && schema.key.iter().all(identifies))).then_some(Self { origins, formula, needs_full })
    }

    /// Makes `row` the tuple's. False if a value is unchanged that must be known.
    #[inline]
    pub fn fill(
        &self,
        schema: &Schema,
        tuple: &Tuple<'_>,
        session: &mut Session,
        row: &mut Batch,
        unchanged: &mut Vec<u16>,
    ) -> Result<bool> {
        let is_needed = |formula: &&Formula| {
            !tuple.is_old || self.needs_full || formula.columns.iter().any(|column| schema.key.contains(column))
        };
        let computed = match self.formula.as_ref().filter(is_needed) {
            Some(formula) => match formula.compute(schema, tuple, session)? {
                None => return Ok(false),
                computed => computed,
            },
            None => None,
        };
        let mut computed = computed.iter().flat_map(|batch| batch.rows()).flat_map(|row| row.cells());
        row.clear();
        row.begin_row(schema.columns.len());
        unchanged.clear();
        for (position, (column, origin)) in schema.columns.iter().zip(&self.origins).enumerate() {
            let Some((at, skipped)) = *origin else {
                row.push_cell(computed.next().flatten());
                continue;
            };
            match tuple.cells.get(at).ok_or_else(malformed)? {
                Cell::Null => row.push_cell(None),
                Cell::Binary(range) => row.push_cell(Some(&tuple.message[range.start + skipped..range.end])),
                Cell::Text(range) => push_text(row, &tuple.message[range.clone()], column)?,
                Cell::Unchanged if schema.key.is_empty() || schema.key.contains(&position) => return Ok(false),
                Cell::Unchanged => {
                    unchanged.push(position as u16);
                    row.push_cell(None);
                }
            }
        }
        Ok(true)
    }
}

impl Formula {
    fn compute(&self, schema: &Schema, tuple: &Tuple<'_>, session: &mut Session) -> Result<Option<Batch>> {
        let input = |(at, rest): &(usize, String)| match tuple.cells.get(*at)? {
            Cell::Null => Some(format!("NULL{rest}")),
            Cell::Text(range) => Some(literal(&String::from_utf8_lossy(&tuple.message[range.clone()])) + rest),
            _ => None,
        };
        let Some(inputs) = self.inputs.iter().map(input).collect::<Option<Vec<_>>>() else { return Ok(None) };
        let from = format!(
            "(SELECT {} FROM (SELECT {}) AS input) AS computed",
            self.expressions.join(", "),
            inputs.join(", ")
        );
        Rows::gather(|rows| read::read(session, &schema.select(&self.columns), &from, rows)).map(Some)
    }
}

fn push_text(row: &mut Batch, text: &[u8], column: &Column) -> Result<()> {
    let pushed = match column.kind {
        Type::Interval => interval(text).map(|interval| row.push(Value::Interval(interval), column.kind)),
        kind => row.push_parsed(text, kind),
    };
    let unread = || Error::new(format!("The log has {}, which is no {}.", Value::Text(text).quoted(), column.kind));
    pushed.ok_or_else(|| unread().in_column(&column.name))
}

/// In the style `postgres`, such as `-1 years -2 mons +3 days -04:05:06`.
fn interval(text: &[u8]) -> Option<Interval> {
    let (mut words, mut interval) = (str::from_utf8(text).ok()?.split(' '), Interval::default());
    while let Some(word) = words.next() {
        match (word, words.next().map(|unit| unit.trim_end_matches('s'))) {
            (count, Some("year")) => interval.months = count.parse::<i32>().ok()?.checked_mul(12)?,
            (count, Some("mon")) => interval.months = interval.months.checked_add(count.parse().ok()?)?,
            (count, Some("day")) => interval.days = count.parse().ok()?,
            ("infinity", None) => return Some(Interval { micros: i64::MAX, days: i32::MAX, months: i32::MAX }),
            ("-infinity", None) => return Some(Interval { micros: i64::MIN, days: i32::MIN, months: i32::MIN }),
            (clock, None) => match Batch::parsed(clock.as_bytes(), Type::Interval)?.first_value(Type::Interval)? {
                Value::Interval(Interval { micros, .. }) => interval.micros = micros,
                _ => return None,
            },
            _ => return None,
        }
    }
    Some(interval)
}

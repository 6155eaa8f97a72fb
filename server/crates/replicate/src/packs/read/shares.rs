//! Which shares get a table's row, by its `host_filter`. Shares that select the same rows of it form a group.

use std::collections::{BTreeMap, HashMap};

use jobdeck_model::{name::folded, pack::Share};

use crate::{
    Error, Result,
    data::{Batch, Column, Fingerprint, Row, Schema, Type, Value},
    pipeline::Planned,
};

/// The group of all shares.
pub const EVERYONE: usize = 0;

/// Stands for the values of a filter's columns, whether or not a host has them.
pub type Place = u128;

#[derive(Default)]
pub struct Shares {
    /// Those that the filter names. None if there is no filter.
    pub columns: Vec<usize>,
    groups: HashMap<Place, usize>,
    members: HashMap<u64, std::result::Result<Member, String>>,
}

pub struct Member {
    pub group: usize,
    /// By column.
    pub values: BTreeMap<String, String>,
}

/// Finds the places of a table's rows.
pub struct Locator {
    /// With whether the column pads its texts with spaces.
    columns: Vec<(usize, bool)>,
    fingerprint: Fingerprint,
}

impl Shares {
    pub fn new(table: &Planned, schema: &Schema, shares: &[Share]) -> Result<Self> {
        let filter = &table.task.host_filter;
        let position = |name: &String| {
            let cure = "`host_filter` names it, so it must be among the columns that are replicated.";
            schema.position(name).map_err(|error| Error::new(format!("{error} {cure}")))
        };
        let mut all = Self { columns: filter.keys().map(position).collect::<Result<_>>()?, ..Self::default() };
        let selected = schema.select(&all.columns);
        let mut locator = Locator::new(&selected, &Vec::from_iter(0..all.columns.len()));
        for share in shares.iter().filter(|_| !filter.is_empty()) {
            let (mut row, mut values) = (Batch::default(), BTreeMap::new());
            row.begin_row(filter.len());
            let read = selected.columns.iter().zip(filter.values()).try_for_each(|(column, label)| {
                let value = push_label(&mut row, column, label, share);
                let value = value.map_err(|fault| Error::new(fault).in_table(&table.name).in_column(&column.name));
                value.map(|value| drop(values.insert(column.name.clone(), value))).map_err(|error| error.to_string())
            });
            let member = read.map(|()| {
                let next = all.groups.len() + 1;
                Member { group: *all.groups.entry(locator.place(Row(row.bytes()))).or_insert(next), values }
            });
            all.members.insert(share.id, member);
        }
        Ok(all)
    }

    /// None where there is no filter.
    pub fn of(&self, share: u64) -> std::result::Result<Option<&Member>, &String> {
        self.members.get(&share).map(Result::as_ref).transpose()
    }

    pub fn group(&self, place: Place) -> Option<usize> {
        self.groups.get(&place).copied()
    }

    /// `EVERYONE` too.
    pub fn count_groups(&self) -> usize {
        self.groups.len() + 1
    }
}

/// Gives the value as the column's type writes it.
fn push_label(row: &mut Batch, column: &Column, label: &str, share: &Share) -> std::result::Result<String, String> {
    let text = share.values.get(&folded(label));
    let text =
        text.ok_or_else(|| format!("A host lacks the label {label}, which `host_filter` needs. Give it one."))?;
    let mut one = Batch::default();
    one.begin_row(1);
    one.push_converted(Value::Text(text.as_bytes()), column.kind).map_err(|_| {
        format!("A host's label {label}={text} is no value of the type {}. Correct the label.", column.type_name())
    })?;
    Row(one.bytes()).cells().for_each(|cell| row.push_cell(cell));
    Ok(one.first_value(column.kind).and_then(|value| value.text()).unwrap_or_default())
}

impl Locator {
    pub fn new(schema: &Schema, columns: &[usize]) -> Self {
        let is_padded = |column: &Column| {
            let name = column.type_name().to_lowercase();
            matches!(column.kind, Type::Text(_)) && (name.starts_with("character(") || name.starts_with("char("))
        };
        Self {
            columns: columns.iter().map(|&at| (at, is_padded(&schema.columns[at]))).collect(),
            fingerprint: Fingerprint::of_key(&schema.select(columns), &Vec::from_iter(0..columns.len())),
        }
    }

    pub fn place(&mut self, row: Row<'_>) -> Place {
        let cell = |&(at, is_padded): &(usize, bool)| {
            row.cells().nth(at).flatten().map(|cell| if is_padded { cell.trim_ascii_end() } else { cell })
        };
        self.fingerprint.hash(&Vec::from_iter(self.columns.iter().map(cell)))
    }
}

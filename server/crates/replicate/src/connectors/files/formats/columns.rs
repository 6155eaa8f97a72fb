//! The columns that a file has, and those of several files together.

use serde::{Deserialize, Serialize};

use crate::{
    Error, Result,
    data::{Batch, Column, Schema, Type, Value},
};

#[derive(Debug, Default, PartialEq)]
pub struct Survey {
    pub found: Vec<Found>,
    pub is_guessed: bool,
    /// Jobdeck wrote the file with just these columns, so nothing about it is in doubt.
    pub is_own: bool,
}

#[derive(Debug, PartialEq)]
pub struct Found {
    pub name: String,
    /// None if it has no values to tell by.
    pub kind: Option<Type>,
    pub nullable: bool,
    /// Among the file's columns.
    pub position: usize,
}

/// A column that is wanted, and where the file has it.
pub struct Pick<'a> {
    pub column: &'a Column,
    pub found: Option<&'a Found>,
}

/// The columns of several files, matched by name in any order or letter case.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Columns {
    columns: Vec<(String, Option<Type>, bool)>,
    is_guessed: bool,
}

impl Survey {
    pub fn own(schema: &Schema) -> Self {
        let found = schema.columns.iter().enumerate().map(|(position, column)| Found {
            name: column.name.clone(),
            kind: Some(column.kind),
            nullable: column.nullable,
            position,
        });
        Self { found: found.collect(), is_guessed: false, is_own: true }
    }

    pub(super) fn guessed(found: impl Iterator<Item = Found>) -> Self {
        Self { found: found.collect(), is_guessed: true, is_own: false }
    }

    pub(super) fn picks<'a>(&'a self, wanted: &'a Schema) -> Result<Vec<Pick<'a>>> {
        let matches = self.matches(&Vec::from_iter(wanted.columns.iter().map(|column| column.name.as_str())));
        let pick = |(column, at): (&'a Column, Option<usize>)| {
            let found = at.map(|at| &self.found[at]);
            match found.and_then(|found| found.kind).filter(|&kind| !self.is_own && column.kind.or(kind) != column.kind)
            {
                Some(kind) => Err(Error::passing(format!(
                    "Its values are now of the type {kind}, not {}. Run again once the file is complete.",
                    column.kind
                ))
                .in_column(&column.name)),
                None => Ok(Pick { column, found }),
            }
        };
        wanted.columns.iter().zip(matches).map(pick).collect()
    }

    /// For each name, the column with the very name, or else one that is left over and differs in letter case.
    fn matches(&self, names: &[&str]) -> Vec<Option<usize>> {
        let exact = |name: &&str| self.found.iter().position(|found| found.name == *name);
        let mut matches: Vec<Option<usize>> = names.iter().map(exact).collect();
        for (position, name) in names.iter().enumerate() {
            if matches[position].is_none() && !self.is_own {
                let is_alike = |&at: &usize| {
                    !matches.contains(&Some(at)) && self.found[at].name.to_lowercase() == name.to_lowercase()
                };
                matches[position] = (0..self.found.len()).find(is_alike);
            }
        }
        matches
    }
}

impl Columns {
    pub(in crate::connectors::files) fn add_survey(&mut self, survey: &Survey) {
        let matches = survey.matches(&Vec::from_iter(self.columns.iter().map(|(name, ..)| name.as_str())));
        let is_first = self.columns.is_empty();
        self.is_guessed |= survey.is_guessed;
        for ((_, kind, nullable), at) in self.columns.iter_mut().zip(&matches) {
            let found = at.map(|at| &survey.found[at]);
            *nullable |= found.is_none_or(|found| found.nullable);
            if let Some(other) = found.and_then(|found| found.kind) {
                self.is_guessed |= kind.is_some_and(|kind| kind != other);
                *kind = Some(kind.map_or(other, |kind| kind.or(other)));
            }
        }
        let new = survey.found.iter().enumerate().filter(|(at, _)| !matches.contains(&Some(*at)));
        self.columns.extend(new.map(|(_, found)| (found.name.clone(), found.kind, found.nullable || !is_first)));
    }

    pub fn schema(&self) -> Schema {
        let columns = self.columns.iter().map(|(name, kind, nullable)| Column {
            nullable: *nullable,
            is_blank: kind.is_none(),
            ..Column::new(name, kind.unwrap_or(Type::Text(None)))
        });
        Schema { columns: columns.collect(), key: Vec::new(), is_guessed: self.is_guessed }
    }
}

impl Pick<'_> {
    /// Adds the value that `text` spells in the file's type, which the wanted type holds.
    #[inline]
    pub fn push_text(&self, text: &[u8], batch: &mut Batch) -> std::result::Result<(), String> {
        let kind = self.column.kind;
        let pushed = if kind == Type::Float64 && self.found.is_some_and(|found| found.kind == Some(Type::Float32)) {
            let narrow = str::from_utf8(text).ok().and_then(|text| text.parse::<f32>().ok());
            narrow.map(|number| batch.push(Value::Float64(number.into()), kind))
        } else {
            batch.push_parsed(text, kind)
        };
        pushed.ok_or_else(|| format!("The value {} is not of the type {kind}.", Value::Text(text).quoted()))
    }
}

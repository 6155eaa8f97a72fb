//! Fits a source's columns to a destination table: what must be created or altered, and which values converted.

mod evolve;

use jobdeck_model::{replication::Replication, time::Timestamp};

use self::evolve::{check_names, evolve};
use crate::{
    Error, Result,
    connectors::{Connection, Existing},
    data::{Batch, Column, Dialect, Row, Schema, TableName, Type, Value, calendar},
    stream::{Alteration, Change, DELETED_AT, Target},
};

pub struct Landing {
    pub target: Target,
    /// One for each of the source's columns.
    pub caveats: Vec<Option<String>>,
    /// The table is just as Jobdeck would have created it.
    pub is_as_made: bool,
    source: Schema,
    /// Whether each column's zero dates must be kept out.
    screened: Vec<bool>,
    zero_dates_as_null: bool,
}

/// What a table is being fitted to.
pub struct Site<'a> {
    pub destination: &'a dyn Connection,
    pub table: &'a TableName,
    pub existing: Option<&'a Existing>,
    /// Someone else chose its types, so values are fitted to them.
    pub is_adopted: bool,
}

impl Landing {
    pub fn plan(source: &Schema, site: &Site<'_>, settings: &Replication, deletes_softly: bool) -> Result<Self> {
        let mut wanted = source.clone();
        // A row that comes back loses its mark, however this run treats deletes.
        let has_marks = site.existing.is_some_and(|existing| existing.schema.find(DELETED_AT).is_some());
        if deletes_softly || (has_marks && source.find(DELETED_AT).is_none()) {
            wanted.columns.push(Column::new(DELETED_AT, Type::TimestampTz(6)));
        }
        check_names(&wanted, site.destination)?;
        let screens = |column: &Column| {
            is_dated(column.kind)
                && column.native_in(Dialect::Postgres).is_none()
                && !site.destination.holds_zero_dates()
        };
        let mut mapped = Vec::new();
        for (position, column) in wanted.columns.iter().enumerate() {
            let is_key = wanted.key.contains(&position);
            let nullable = !is_key && (column.nullable || (settings.zero_dates_as_null && screens(column)));
            mapped.push(site.destination.column_for(
                &Column { nullable, is_blank: false, ..column.clone() },
                if is_key { wanted.key.len() } else { 0 },
            ));
        }
        site.destination.fit_row(&mut mapped, &wanted.key);
        let as_made: Vec<Column> = mapped.iter().map(|mapped| mapped.column.clone()).collect();
        let alterations = site.existing.map(|existing| evolve(&wanted, &mut mapped, existing, site)).transpose()?;

        let (columns, caveats): (Vec<_>, Vec<_>) =
            mapped.into_iter().map(|mapped| (mapped.column, mapped.caveat)).unzip();
        let now = Timestamp::now().0 * 1000 - calendar::UNIX_MICROS;
        Ok(Self {
            is_as_made: site
                .existing
                .is_none_or(|existing| existing.schema.columns == as_made && existing.schema.key == wanted.key),
            screened: source
                .columns
                .iter()
                .zip(&columns)
                .map(|(from, to)| screens(from) && is_dated(to.kind))
                .collect(),
            target: Target {
                table: site.table.clone(),
                soft_delete: deletes_softly.then_some((source.columns.len(), now)),
                schema: Schema { columns, key: source.key.clone(), is_guessed: false },
                alterations,
                snapshot_at: 0,
                scope: None,
                has_rows: site.existing.is_some_and(|existing| existing.has_rows),
            },
            caveats,
            source: source.clone(),
            zero_dates_as_null: settings.zero_dates_as_null,
        })
    }

    /// For a pack, which takes every column as the source has it.
    pub fn as_it_is(source: &Schema, table: &TableName, existing: Option<&Existing>) -> Self {
        Self {
            target: Target {
                table: table.clone(),
                schema: source.clone(),
                alterations: existing.map(|_| Vec::new()),
                has_rows: existing.is_some_and(|existing| existing.has_rows),
                soft_delete: None,
                snapshot_at: 0,
                scope: None,
            },
            caveats: vec![None; source.columns.len()],
            is_as_made: true,
            source: source.clone(),
            screened: vec![false; source.columns.len()],
            zero_dates_as_null: false,
        }
    }

    /// The columns that the table does not have yet.
    pub fn added(&self) -> impl Iterator<Item = &Column> {
        self.target.alterations.iter().flatten().filter_map(|alteration| match alteration {
            Alteration::Add(column) if column.name != DELETED_AT => Some(column),
            _ => None,
        })
    }

    /// The change in the target's types.
    pub fn change(&self, change: Change, nulled: &mut u64) -> Result<Change> {
        Ok(match change {
            Change::Insert(rows) => Change::Insert(self.rows(rows, nulled)?),
            Change::Upsert(rows) => Change::Upsert(self.rows(rows, nulled)?),
            Change::Keep(keys) => Change::Keep(self.cells(keys, &self.target.schema.key)?),
            Change::Delete { columns, values } => Change::Delete { values: self.cells(values, &columns)?, columns },
            other => other,
        })
    }

    /// Gives whole rows the target's types. `nulled` counts the zero dates that became NULL.
    pub fn rows(&self, batch: Batch, nulled: &mut u64) -> Result<Batch> {
        self.convert(batch, &Vec::from_iter(0..self.source.columns.len()), self.target.schema.columns.len(), nulled)
    }

    /// The same for rows that have only these columns.
    pub fn cells(&self, batch: Batch, columns: &[usize]) -> Result<Batch> {
        self.convert(batch, columns, columns.len(), &mut 0)
    }

    fn convert(&self, batch: Batch, columns: &[usize], width: usize, nulled: &mut u64) -> Result<Batch> {
        let steps: Vec<Step> = columns.iter().map(|&position| self.step(position)).collect();
        let is_plain = |row: Row<'_>| row.cells().zip(&steps).all(|(cell, step)| step.fault(cell).is_none());
        if width == steps.len()
            && steps.iter().all(|step| step.passes)
            && (!steps.iter().any(|step| step.is_screened || step.is_required) || batch.rows().all(is_plain))
        {
            return Ok(batch);
        }
        let mut converted = Batch::with_capacity(batch.bytes().len());
        for row in batch.rows() {
            converted.begin_row(width);
            for ((cell, step), &position) in row.cells().zip(&steps).zip(columns) {
                let outcome = match step.fault(cell) {
                    Some(Fault::ZeroDate) if self.zero_dates_as_null && !self.source.key.contains(&position) => {
                        *nulled += 1;
                        converted.push_converted(Value::Null, step.to)
                    }
                    Some(Fault::ZeroDate) => Err(format!(
                        "The destination has no date {}. Correct it, or set `zero_dates_as_null`.",
                        Value::decode(cell, step.from).quoted()
                    )),
                    Some(Fault::Null) => {
                        Err("It is part of the key, and has no value. Fill it in, or choose another `key`.".into())
                    }
                    None if step.passes => {
                        converted.push_cell(cell);
                        Ok(())
                    }
                    None => converted.push_converted(Value::decode(cell, step.from), step.to).map_err(|misfit| {
                        format!("{misfit} Widen the column in the destination, or cast it in a `query`.")
                    }),
                };
                outcome.map_err(|message| {
                    Error::new(message)
                        .in_column(&self.source.columns[position].name)
                        .at_row(row.describe(&self.source.select(columns)))
                })?;
            }
            (steps.len()..width).for_each(|_| converted.push_cell(None));
        }
        Ok(converted)
    }

    fn step(&self, position: usize) -> Step {
        let (from, to) = (&self.source.columns[position], self.target.schema.columns[position].kind);
        let is_required = from.nullable && self.source.key.contains(&position);
        Step {
            from: from.kind,
            to,
            passes: to.takes_cells_of(from.kind),
            is_screened: self.screened[position],
            is_required,
        }
    }
}

/// What happens to one column's cells.
struct Step {
    from: Type,
    to: Type,
    passes: bool,
    is_screened: bool,
    is_required: bool,
}

enum Fault {
    ZeroDate,
    Null,
}

impl Step {
    #[inline]
    fn fault(&self, cell: Option<&[u8]>) -> Option<Fault> {
        let days = match cell {
            None => return self.is_required.then_some(Fault::Null),
            Some(_) if !self.is_screened => return None,
            Some(_) => match Value::decode(cell, self.from) {
                Value::Timestamp(micros) | Value::TimestampTz(micros) => calendar::split(micros).0,
                Value::Date(days) => days,
                _ => return None,
            },
        };
        calendar::is_zero_date(days).then_some(Fault::ZeroDate)
    }
}

fn is_dated(kind: Type) -> bool {
    matches!(kind, Type::Date | Type::Timestamp(_) | Type::TimestampTz(_))
}

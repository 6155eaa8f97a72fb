//! A view's rows counted by status, folder and host.

use jobdeck_model::{feed::Counts, list::Kind, status::Status};

use crate::{
    matcher::Fit,
    record::{Place, Record},
    table::Table,
};

pub struct Tally(Vec<Counted>);

struct Counted {
    column: usize,
    place: Place,
    /// By the value's number.
    rows: Vec<i64>,
}

impl Tally {
    pub fn new(table: &Table) -> Self {
        let counted = (0..table.columns.len()).filter(|&column| table.columns[column].counted);
        Self(counted.map(|column| Counted { column, place: table.place(column), rows: Vec::new() }).collect())
    }

    /// `step` is 1 for a row that comes and -1 for one that goes.
    #[inline]
    pub fn count(&mut self, record: Record<'_>, fit: Fit, step: i64) {
        for counted in self.0.iter_mut().filter(|counted| fit == Fit::Match || fit == Fit::AllBut(counted.column)) {
            if let Some(value) = record.number(counted.place).map(|value| value as usize) {
                if counted.rows.len() <= value {
                    counted.rows.resize(value + 1, 0);
                }
                counted.rows[value] += step;
            }
        }
    }

    pub fn counts(&self, table: &Table) -> Counts {
        let of_column = |counted: &Counted| {
            let column = &table.columns[counted.column];
            let name = |value: i64| match column.kind {
                Kind::Status => Status::ALL[value as usize].to_string(),
                _ => table.dictionaries[counted.column].text(value).to_owned(),
            };
            let present = (0..).zip(&counted.rows).filter(|(_, rows)| **rows > 0);
            (column.key.to_owned(), present.map(|(value, rows)| (name(value), rows.unsigned_abs())).collect())
        };
        self.0.iter().map(of_column).collect()
    }
}

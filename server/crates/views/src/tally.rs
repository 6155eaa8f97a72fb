//! A view's rows counted by status, folder and host. A row counts for each value that it stands for.

use std::collections::BTreeMap;

use jobdeck_model::{feed::Counts, list::Kind, status::Status};

use crate::{
    matcher::Fit,
    record::{Place, Record},
    table::Table,
};

pub struct Tally {
    cells: Vec<Cells>,
    counts: Counts,
}

/// The cells of one column.
struct Cells {
    column: usize,
    /// The counted column that they add to: this one, or the one that has its qualifier.
    counted: usize,
    place: Place,
    /// By the cell's number: the rows that `counts` has yet to gain or lose.
    news: Vec<i64>,
}

impl Tally {
    pub fn new(table: &Table) -> Self {
        let columns = table.columns;
        let cells = (0..columns.len()).filter_map(|column| {
            let adds_to = |&other: &usize| {
                let is_part =
                    columns[column].kind == Kind::Set && columns[column].qualifier == columns[other].qualifier;
                columns[other].counted && (other == column || is_part)
            };
            let counted = (0..columns.len()).find(adds_to)?;
            Some(Cells { column, counted, place: table.place(column), news: Vec::new() })
        });
        let counts = columns.iter().filter(|column| column.counted).map(|column| (column.key.into(), BTreeMap::new()));
        Self { cells: cells.collect(), counts: counts.collect() }
    }

    /// `step` is 1 for a row that comes and -1 for one that goes.
    #[inline]
    pub fn count(&mut self, record: Record<'_>, fit: Fit, step: i64) {
        for cells in self.cells.iter_mut().filter(|cells| fit == Fit::Match || fit == Fit::AllBut(cells.counted)) {
            if let Some(value) = record.number(cells.place).map(|value| value as usize) {
                if cells.news.len() <= value {
                    cells.news.resize(value + 1, 0);
                }
                cells.news[value] += step;
            }
        }
    }

    /// Call it before the table changes again, while the numbers that were counted still have their texts.
    pub fn counts(&mut self, table: &Table) -> Counts {
        for Cells { column, counted, news, .. } in &mut self.cells {
            let counts = self.counts.entry(table.columns[*counted].key.into()).or_default();
            for (number, rows) in (0..).zip(news).filter(|(_, rows)| **rows != 0) {
                for name in names(table, *column, number) {
                    let count = counts.entry(name.into()).or_default();
                    *count = count.saturating_add_signed(*rows);
                }
                *rows = 0;
            }
        }
        self.counts.values_mut().for_each(|counts| counts.retain(|_, rows| *rows != 0));
        self.counts.clone()
    }
}

fn names(table: &Table, column: usize, number: i64) -> Vec<&str> {
    match table.columns[column].kind {
        Kind::Status => vec![Status::ALL[number as usize].into()],
        Kind::Set => Status::ALL.iter().filter(|&&status| number >> status as i64 & 1 == 1).map(Into::into).collect(),
        _ => table.dictionaries[column].names(number).collect(),
    }
}

//! Which of a list's declared columns a screen shows, how, and in what order its rows start.

use jobdeck_model::{
    list::{Column, List, Sort},
    time::Timestamp,
};
use leptos::prelude::AnyView;

use super::GridRow;
use crate::feed::AnyRow;

/// All that the grid knows of its rows' type.
#[derive(Clone)]
pub struct Layout {
    pub list: List,
    pub noun: &'static str,
    pub declared: &'static [Column],
    pub columns: Vec<Shown>,
    pub sort: Sort,
    pub parse_sort: fn(&str) -> Result<Sort, String>,
    pub sort_text: fn(Sort) -> String,
    pub show: fn(&AnyRow, usize, Timestamp) -> AnyView,
    pub name: fn(&AnyRow) -> String,
    pub is_in_error: fn(&AnyRow) -> bool,
}

#[derive(Clone, Copy)]
pub struct Shown {
    /// Among all the declared columns.
    pub index: usize,
    pub column: &'static Column,
    pub title: &'static str,
    /// In pixels.
    pub width: u16,
}

impl Layout {
    /// As the list itself declares it.
    pub fn of<R: GridRow>() -> Self {
        Self {
            list: R::LIST,
            noun: R::NOUN,
            declared: R::COLUMNS,
            columns: shown_by_default(R::COLUMNS),
            sort: Sort::parse::<R>("").expect("a list is sorted by a declared column"),
            parse_sort: Sort::parse::<R>,
            sort_text: Sort::text::<R>,
            show: |row, column, now| row.of::<R>().show(column, now),
            name: |row| row.of::<R>().name(),
            is_in_error: |row| row.of::<R>().is_in_error(),
        }
    }

    /// Each column is its key, its width, and its title if the screen has a word of its own for it.
    pub fn choose(self, sort: &str, columns: &[(&str, u16, Option<&'static str>)]) -> Self {
        let order = |key| (self.parse_sort)(key).expect("a layout names declared columns");
        let shown = |&(key, width, title): &(_, u16, Option<&'static str>)| {
            let index = order(key).column;
            let column = &self.declared[index];
            Shown { index, column, title: title.unwrap_or(column.title), width }
        };
        Self { sort: order(sort), columns: columns.iter().map(shown).collect(), ..self }
    }

    pub fn width(&self) -> u16 {
        self.columns.iter().map(|shown| shown.width).sum()
    }
}

fn shown_by_default(columns: &'static [Column]) -> Vec<Shown> {
    let shown = |(index, column): (usize, &'static Column)| {
        Some(Shown { index, column, title: column.title, width: column.width? })
    };
    columns.iter().enumerate().filter_map(shown).collect()
}

//! Which of a list's declared columns a screen shows, and in what order its rows start.

use jobdeck_model::list::{Column, Row, Sort};

#[derive(Clone)]
pub struct Layout {
    pub sort: Sort,
    pub columns: Vec<Shown>,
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
    pub fn declared<R: Row>() -> Self {
        let shown = |(index, column): (usize, &'static Column)| {
            Some(Shown { index, column, title: column.title, width: column.width? })
        };
        Self { sort: declared_order::<R>(""), columns: R::COLUMNS.iter().enumerate().filter_map(shown).collect() }
    }

    /// Each column is its key, its width, and its title if the screen has a word of its own for it.
    pub fn chosen<R: Row>(sort: &str, columns: &[(&str, u16, Option<&'static str>)]) -> Self {
        let shown = |&(key, width, title): &(&str, u16, Option<&'static str>)| {
            let index = declared_order::<R>(key).column;
            let column = &R::COLUMNS[index];
            Shown { index, column, title: title.unwrap_or(column.title), width }
        };
        Self { sort: declared_order::<R>(sort), columns: columns.iter().map(shown).collect() }
    }

    pub fn width(&self) -> u16 {
        self.columns.iter().map(|shown| shown.width).sum()
    }
}

fn declared_order<R: Row>(key: &str) -> Sort {
    Sort::parse::<R>(key).expect("a layout names declared columns")
}

//! Finds the columns' names among the first rows of a table that a person made.

use super::{
    columns::{Found, Survey},
    guess::{Guess, is_value},
};

/// The rows that are looked at, blank ones included.
pub const SAMPLE_ROWS: usize = 40;
const CURE: &str = "Add `header=N` to the URL for the line with the names, or `header=none` if there is none.";

/// The first row that is not blank, unless the rows above another are plainly a title.
pub fn find(rows: &[Vec<String>]) -> Option<usize> {
    let first = rows.iter().position(|row| width(row) > 0)?;
    let is_under_title = |&at: &usize| {
        let (above, row) = (&rows[first..at], &rows[at]);
        let (has_gap, heads_values) = (width(&rows[at - 1]) == 0, heads_values(rows, at));
        if filled(row).count() < 2 || starts_with_value(row) {
            false
        } else if above.iter().any(|title| filled(title).count() > 1) {
            has_gap && heads_values && above.iter().all(|title| width(title) < width(row) && !starts_with_value(title))
        } else {
            // One column of phrases with commas in them looks much the same.
            let (is_phrase, has_rows) = (filled(&rows[first]).any(|title| title.contains(' ')), at + 1 < rows.len());
            let is_tidy = row.iter().all(|cell| !cell.starts_with(' ') && (has_gap || !is_value(cell)));
            let signs = [has_gap, is_phrase, has_rows].into_iter().filter(|&sign| sign).count();
            (has_gap && heads_values) || (is_tidy && (heads_values || signs >= 2))
        }
    };
    (first + 1..rows.len()).find(is_under_title).or(Some(first))
}

/// Says why the row that `find` gave may not hold the names.
pub fn doubt(rows: &[Vec<String>], at: usize) -> Option<String> {
    let is_full = |row: &Vec<String>| {
        filled(row).count() == width(row) && width(row) >= width(&rows[at]) && !row.iter().any(|cell| is_value(cell))
    };
    let is_outdone = |below: usize| {
        let lacks_names = filled(&rows[below]).count() > filled(&rows[at]).count();
        let is_on_gap = |(column, _): (usize, &String)| rows[at].get(column).is_none_or(|name| name.trim().is_empty());
        let has_value_on_gap = || {
            next_filled(rows, below)
                .is_some_and(|row| row.iter().enumerate().filter(|(_, cell)| is_value(cell)).any(is_on_gap))
        };
        lacks_names && is_full(&rows[below]) && has_value_on_gap()
    };
    if starts_with_value(&rows[at]) {
        Some(format!("This line should hold the columns' names, but it starts with a value. {CURE}"))
    } else {
        (at + 1..rows.len())
            .any(is_outdone)
            .then(|| format!("The columns' names may be on this line or on a later one. {CURE}"))
    }
}

/// Columns with neither name nor values are left out. Others are named by position if need be, and twins numbered.
pub fn survey(header: &[String], guesses: &[Guess]) -> Survey {
    let mut names: Vec<String> = Vec::new();
    let found = guesses.iter().enumerate().filter_map(|(position, guess)| {
        let typed = header.get(position).map(|name| name.trim()).filter(|name| !name.is_empty());
        let base = typed.map(String::from).or(guess.kind().map(|_| format!("column_{}", position + 1)))?;
        let numbered = (2..).map(|number| format!("{base}_{number}"));
        let mut spare = numbered.filter(|name| !header.iter().any(|other| other.trim() == name));
        let name = Some(base.clone())
            .filter(|name| !names.contains(name))
            .or_else(|| spare.find(|name| !names.contains(name)))?;
        names.push(name.clone());
        Some(Found { name, kind: guess.kind(), nullable: true, position })
    });
    Survey::guessed(found)
}

/// Up to the last cell that is filled.
pub fn width(row: &[String]) -> usize {
    row.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1)
}

fn filled(row: &[String]) -> impl Iterator<Item = &String> {
    row.iter().filter(|cell| !cell.trim().is_empty())
}

fn starts_with_value(row: &[String]) -> bool {
    filled(row).next().is_some_and(|cell| is_value(cell))
}

fn next_filled(rows: &[Vec<String>], at: usize) -> Option<&Vec<String>> {
    rows[at + 1..].iter().find(|row| width(row) > 0)
}

/// Somewhere a value stands below a name.
fn heads_values(rows: &[Vec<String>], at: usize) -> bool {
    next_filled(rows, at)
        .is_some_and(|next| rows[at].iter().zip(next).any(|(name, cell)| !is_value(name) && is_value(cell)))
}

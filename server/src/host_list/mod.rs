//! Hosts as text: one name a line, or CSV with a column for each setting and label.

mod layout;
mod read;
mod write;

pub use self::{
    read::{at_line, read},
    write::{csv, names},
};

/// A spreadsheet takes a cell that starts with this as text.
const TEXT_MARK: char = '\'';
/// A spreadsheet keeps no more digits of a number.
const EXACT_DIGITS: usize = 15;

/// Whether a spreadsheet would take the value for a formula, or rewrite it as a number or date. Marks before it do
/// not count, so that adding one can be undone.
fn needs_mark(value: &str) -> bool {
    let value = value.trim_start_matches(TEXT_MARK);
    let is_kept = value.len() <= EXACT_DIGITS && value.parse::<u64>().is_ok_and(|number| number.to_string() == value);
    let is_numeric = value.starts_with(|c: char| c.is_ascii_digit() || c == '.')
        && value.chars().all(|c| c.is_ascii_digit() || "eE+-/:.,% ".contains(c));
    value.starts_with(['=', '+', '-', '@']) || is_numeric && !is_kept
}

#[cfg(test)]
mod tests;

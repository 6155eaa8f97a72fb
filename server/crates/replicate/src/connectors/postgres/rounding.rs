//! Types that round or cut a value without an error, and whose limits no logical type expresses.

use super::{session::Session, types};
use crate::{
    Error, Result,
    data::{Batch, Column, Schema},
};

pub fn is_possible(schema: &Schema) -> bool {
    schema.columns.iter().any(|column| is_changed(column).is_some())
}

/// Asks the server whether it has changed any of these values.
pub fn refuse(session: &mut Session, schema: &Schema, batch: &Batch) -> Result<()> {
    for (position, column) in schema.columns.iter().enumerate() {
        let Some(is_changed) = is_changed(column) else { continue };
        let texts: Vec<_> = batch.rows().map(|row| row.values(schema).nth(position)?.text()).collect();
        let sql = format!(
            "SELECT min(n) FROM json_array_elements_text($1::json) WITH ORDINALITY AS given(v, n) WHERE {is_changed}"
        );
        let first: Option<i64> = session.value(&sql, &[&serde_json::to_string(&texts).expect("texts are JSON")])?;
        if let Some((row, text)) = first.and_then(|number| batch.rows().zip(&texts).nth(number as usize - 1)) {
            let (text, declared) = (text.as_deref().unwrap_or_default(), types::declared(column));
            let cure = "Widen the column in the destination, or cast it in a `query`.";
            let error = Error::new(format!("The value {text:.80} does not fit the type {declared}. {cure}"));
            return Err(error.in_column(&column.name).at_row(row.describe(schema)));
        }
    }
    Ok(())
}

/// A condition on the text `v`. None if the column changes no value.
fn is_changed(column: &Column) -> Option<String> {
    let declared = types::declared(column);
    let (element, brackets) = declared.strip_suffix("[]").map_or((&*declared, ""), |element| (element, "[]"));
    let unlimited = match element.split_once('(') {
        _ if element.starts_with("interval") && element != "interval" => "interval".into(),
        _ if element == "name" || element == "\"char\"" => "text".into(),
        _ if declared == "money" => {
            return Some("CASE WHEN v ~ '^-?[0-9]+[.][0-9]+$' THEN v::money::numeric <> v::numeric END".into());
        }
        Some((base @ ("numeric" | "time" | "timestamp"), rest)) if !types::is_binary(column) => {
            format!("{base}{}", rest.split_once(')')?.1)
        }
        _ => return None,
    };
    Some(format!("v::{declared}::{unlimited}{brackets} <> v::{unlimited}{brackets}"))
}

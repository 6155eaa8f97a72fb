//! Follows added and widened columns, and refuses every other change of a table's shape.

use std::collections::{BTreeSet, HashMap};

use jobdeck_model::name::find_name;

use super::Site;
use crate::{
    Error, Result,
    connectors::{Connection, Existing, Mapped},
    data::{Column, Schema},
    stream::Alteration,
};

const RENAME: &str = "Leave it out with `columns`, or give it another name in a `query`.";

pub fn check_names(schema: &Schema, destination: &dyn Connection) -> Result<()> {
    let (naming, mut seen) = (destination.naming(), HashMap::new());
    schema.columns.iter().try_for_each(|Column { name, .. }| {
        let twin = seen
            .insert(naming.folded(name), name)
            .map(|other| format!("The destination cannot tell it from the column {other}."));
        twin.map_or_else(|| (naming.check)(name), Err)
            .map_err(|fault| Error::new(format!("{fault} {RENAME}")).in_column(name))
    })
}

/// Replaces each of `mapped` by the column that the table will really have.
pub fn evolve(source: &Schema, mapped: &mut [Mapped], existing: &Existing, site: &Site<'_>) -> Result<Vec<Alteration>> {
    let columns = &existing.schema.columns;
    let is_spoken_for = |column: &Column| source.columns.iter().any(|other| other.name == column.name);
    let matched: Vec<Option<usize>> = (source.columns.iter())
        .map(|own| {
            let found = find_name(&own.name, columns.iter().map(|column| column.name.as_str()));
            found.filter(|&at| columns[at].name == own.name || !is_spoken_for(&columns[at]))
        })
        .collect();
    check_key(source, &matched, existing, site)?;

    let mut alterations = Vec::new();
    for (position, wanted) in mapped.iter_mut().enumerate() {
        match matched[position] {
            Some(at) => alterations.extend(adjust(source, position, wanted, &columns[at], site)?),
            None => {
                wanted.column.nullable = true;
                alterations.push(Alteration::Add(wanted.column.clone()));
            }
        }
    }
    // A column that the source has dropped keeps its values, and has none in new rows.
    let dropped =
        (0..columns.len()).filter(|&at| !site.is_adopted && !columns[at].nullable && !matched.contains(&Some(at)));
    alterations.extend(dropped.map(|at| Alteration::AllowNull(Column { nullable: true, ..columns[at].clone() })));
    Ok(alterations)
}

fn adjust(
    source: &Schema,
    position: usize,
    wanted: &mut Mapped,
    present: &Column,
    site: &Site<'_>,
) -> Result<Option<Alteration>> {
    let (own, destination) = (&source.columns[position], site.destination);
    let nullable = present.nullable || (wanted.column.nullable && !site.is_adopted);
    let key_columns = if source.key.contains(&position) { source.key.len() } else { 0 };
    if source.is_guessed && !own.is_blank && !destination.holds(present, &wanted.column) {
        *wanted = destination.column_for(&Column::new(&own.name, present.kind.or(own.kind)), key_columns);
    }
    let holds = own.is_blank || destination.holds(present, &wanted.column);
    if holds || site.is_adopted {
        let caveat =
            format!("The table has it as {}, so a value that does not fit stops the run.", present.type_name());
        let caveat = if holds { wanted.caveat.take() } else { Some(caveat) };
        *wanted = Mapped { column: Column { nullable, ..present.clone() }, caveat };
        Ok((nullable != present.nullable).then(|| Alteration::AllowNull(wanted.column.clone())))
    } else if source.is_guessed || destination.holds(&wanted.column, present) {
        (wanted.column.name, wanted.column.nullable) = (present.name.clone(), nullable);
        Ok(Some(Alteration::Widen(wanted.column.clone())))
    } else {
        let (was, now) = (present.type_name(), wanted.column.type_name());
        let cure = "Change the column in the destination, or drop it there to have it filled again.";
        Err(Error::new(format!("Its type has changed from {was} to {now}, which is no widening. {cure}"))
            .in_column(&own.name))
    }
}

fn check_key(source: &Schema, matched: &[Option<usize>], existing: &Existing, site: &Site<'_>) -> Result<()> {
    let key: Option<BTreeSet<usize>> = source.key.iter().map(|&part| matched[part]).collect();
    let Some(key) =
        key.filter(|key| site.is_adopted || *key == BTreeSet::from_iter(existing.schema.key.iter().copied()))
    else {
        let [was, now] = [&existing.schema, source].map(|schema| schema.key_names().join(", "));
        let cure = "Set `key` to the destination's, or drop the table there to have it made again.";
        return Err(Error::new(format!("The key is ({now}) in the source and ({was}) in the destination. {cure}")));
    };
    match key.iter().map(|&at| &existing.schema.columns[at].name).find(|name| existing.inexact_columns.contains(name)) {
        Some(name) => Err(Error::new(
            "Its collation in the destination would merge keys that differ in case, accents or trailing spaces. Give it \
             a binary collation, or drop the table to have it made again.",
        )
        .in_column(name)),
        None => Ok(()),
    }
}

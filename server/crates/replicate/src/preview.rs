//! What a run would do, found by the run's own code up to the point of writing.

use std::sync::Arc;

use jobdeck_model::{
    replication::{Deletes, MappedColumn, TablePreview},
    time::Period,
};

use crate::{
    Result, Work, browse,
    connectors::Rows,
    pipeline::{self, Context, Ends, Planned, Turn},
};

pub fn preview(work: &Work) -> Result<Vec<TablePreview>> {
    look(work, true)
}

/// For rows that travel in packs. The work's destination only stands in, so nothing is said of it.
pub fn preview_source(work: &Work) -> Result<Vec<TablePreview>> {
    look(work, false)
}

fn look(work: &Work, has_destination: bool) -> Result<Vec<TablePreview>> {
    let mut work = work.clone();
    work.settings.command_timeout.get_or_insert(Period::seconds(browse::TIMEOUT.as_secs() as i64));
    let context = Context::new(&work, Arc::new(drop));
    let (mut ends, _stand_in) = browse::ends(&context)?;
    let tables = pipeline::plan(&work, &mut *ends.source, ends.destination.naming())?;
    let previews = tables.iter().map(|table| {
        let (task, destination) = (table.name.clone(), table.destination.to_string());
        let mut preview =
            TablePreview { task, destination, rows: table.rows, bytes: table.bytes, ..TablePreview::default() };
        preview.error =
            fill_in(&mut preview, &context, &mut ends, table, has_destination).err().map(|error| error.to_string());
        preview
    });
    Ok(previews.collect())
}

fn fill_in(
    preview: &mut TablePreview,
    context: &Context<'_>,
    ends: &mut Ends,
    table: &Planned,
    has_destination: bool,
) -> Result<()> {
    let mut feed = pipeline::feed_for(table, context, &mut *ends.source)?;
    let Turn { prepared, landing, .. } = Turn::prepare(context, ends, table, &mut *feed, true)?;
    let steps = match &landing.target.alterations {
        None => "Creates the table. ".into(),
        Some(all) => all.iter().map(|alteration| format!("{alteration} ")).collect::<String>(),
    };
    preview.plan = format!("{steps}Each run {}.", prepared.manner);
    preview.sees_deletes = prepared.deletes != Deletes::Ignore;
    let columns = landing.target.schema.columns.iter().zip(&landing.caveats).take(prepared.schema.columns.len());
    preview.mapping = columns
        .map(|(column, caveat)| MappedColumn { destination_type: column.type_name(), caveat: caveat.clone() })
        .collect();
    if !has_destination {
        let rest = "The rows travel in packs, so the destination is first looked at when they are applied.";
        (preview.plan, preview.mapping) = (format!("Each run {}. {rest}", prepared.manner), Vec::new());
    }

    preview.sample = Some(browse::described(&prepared.schema, &Default::default(), &*ends.source));
    let rows = Rows::gather(|rows| feed.sample(&mut *ends.source, browse::SAMPLE_ROWS, rows))?;
    preview.sample = Some(browse::described(&prepared.schema, &rows, &*ends.source));
    if has_destination { landing.rows(rows, &mut 0).map(drop) } else { Ok(()) }
}

//! What a run would do to each table.

use jobdeck_model::{
    job::{JobSpec, JobType},
    replication::TablePreview,
};
use leptos::prelude::*;

use super::{SourceCheck, TableSearch, deletes_badge, sample_view, size};
use crate::{
    api, format,
    ui::{Dialog, Icon, awaited, fetched},
};

#[component]
pub fn PreviewDialog(
    job: JobSpec,
    /// The name that the job is saved under, which tells its own destination tables from others'.
    saved: Option<String>,
    on_close: Callback<()>,
) -> impl IntoView {
    let check = (job.r#type() == JobType::Cdc).then(|| SourceCheck::new(job.clone(), saved.clone()).view());
    let previews =
        fetched(move || Some((job.clone(), saved.clone())), async |(job, saved)| api::preview(&job, saved).await);
    view! {
        <Dialog title="Preview" on_close attr:class="preview">
            {check}
            {move || awaited(previews.get(), "Reading the source and the destination…", tables)}
        </Dialog>
    }
    .into_any()
}

fn tables(previews: Vec<TablePreview>) -> AnyView {
    let (search, verdict) = (TableSearch::new(previews.iter().map(|it| it.task.as_str())), verdict(&previews));
    let most_urgent = previews.iter().position(is_stopped).or_else(|| previews.iter().position(has_caveat));
    let (selected, previews) = (RwSignal::new(most_urgent.unwrap_or(0)), StoredValue::new(previews));
    let entry = move |at: usize| {
        let preview = &previews.read_value()[at];
        let (status, icon, meaning) = match (is_stopped(preview), has_caveat(preview)) {
            (true, _) => ("failed", Icon::FAILED, "The run would stop here"),
            (_, true) => ("warning", Icon::WARNING, "A column has a caveat"),
            _ => ("succeeded", Icon::TABLE, "Ready"),
        };
        view! {
            <button
                data-status=status
                title=meaning
                aria-pressed=move || (selected.get() == at).to_string()
                on:click=move |_| selected.set(at)
            >
                {icon.view()}
                <span class="table-name">{preview.task.clone()}</span>
                <span class="count">{preview.rows.map(format::count)}</span>
            </button>
        }
        .into_any()
    };
    view! {
        <p class="verdict">{verdict}</p>
        <div class="browser">{search.view(entry)} {move || previews.read_value().get(selected.get()).map(table)}</div>
    }
    .into_any()
}

fn table(preview: &TablePreview) -> AnyView {
    let error = preview.error.as_deref().map(format::message);
    let is_planned = !preview.plan.is_empty();
    view! {
        <section class="table-detail" aria-label=preview.task.clone()>
            <header>
                <h3>{preview.task.clone()}{Icon::ARROW_RIGHT.view()}{preview.destination.clone()}</h3>
                <span class="hint">{size(preview.rows, preview.bytes)}</span>
                {is_planned.then(|| deletes_badge(preview.sees_deletes))}
            </header>
            {error.map(|error| view! { <p class="error">"The run would stop: "{error}</p> })}
            <p class="plan" hidden=!is_planned>{preview.plan.clone()}</p>
            {preview.sample.as_ref().map(|sample| sample_view(sample, &preview.mapping))}
        </section>
    }
    .into_any()
}

fn verdict(previews: &[TablePreview]) -> String {
    let count = |test: fn(&TablePreview) -> bool| previews.iter().filter(|&preview| test(preview)).count() as u64;
    let tables = format::counted(previews.len() as u64, "table");
    let findings = [(count(is_stopped), "would stop the run"), (count(has_caveat), "with caveats")];
    let findings = findings.into_iter().filter(|(count, _)| *count > 0);
    let findings: String = findings.map(|(count, words)| format!(", {count} {words}")).collect();
    format!("{tables}{findings}. Nothing has been written.")
}

fn is_stopped(preview: &TablePreview) -> bool {
    preview.error.is_some()
}

fn has_caveat(preview: &TablePreview) -> bool {
    preview.mapping.iter().any(|column| column.caveat.is_some())
}

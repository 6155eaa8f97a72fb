//! A replication job's type, its two connections and its settings.

use std::cmp::Reverse;

use jobdeck_model::{
    job::JobType,
    replication::{ExistingRows, Verbosity},
};
use leptos::prelude::*;

use super::{
    form::{Form, Lens},
    prompts::Prompt,
    settings::Text,
    source::Relation,
};
use crate::{
    connections::ConnectionField,
    ui::{Binding, Cards, Checkbox, Choice, Field, Icon, IconButton, Names, describe_type},
};

/// How many of the source's tables are looked at to suggest default check columns.
const SURVEYED_TABLES: usize = 12;
const SUGGESTED_COLUMNS: usize = 5;

const EXISTING_ROWS: &[(ExistingRows, &str)] = &[
    (ExistingRows::Refuse, "Stop, and leave them alone"),
    (ExistingRows::Merge, "Keep them, and merge by key"),
    (ExistingRows::Append, "Keep them, and only add rows"),
    (ExistingRows::Replace, "Delete them"),
];
const VERBOSITY: &[(Verbosity, &str)] = &[
    (Verbosity::Quiet, "Quiet: warnings and errors"),
    (Verbosity::Normal, "Normal: also each table"),
    (Verbosity::Verbose, "Verbose: also each statement"),
];

#[component]
pub fn TypeCards(form: Form) -> impl IntoView {
    let binding = Binding::new(move || form.job_type.get(), move |chosen| form.edit(|draft| draft.change_type(chosen)));
    let card = |&job_type: &JobType| {
        let (icon, title, about) = describe_type(job_type);
        (job_type, icon, title, about)
    };
    view! { <Cards legend="Type" binding options=JobType::ALL.iter().filter(|it| **it == JobType::Script || it.replicates()).map(card).collect() /> }
}

/// A connection's field, with a button that adds one and chooses it.
pub fn connection(form: Form, label: String, path: String, class: &'static str, binding: Binding<String>) -> AnyView {
    let (value, set, adds) = (binding.value, binding.set, format!("Add a connection as the {}", label.to_lowercase()));
    let error = Signal::derive(move || form.error(&path, value.read().is_empty()));
    let add = move |_| form.prompt.set(Some(Prompt::AddConnection(set)));
    view! {
        <div class="connection-choice">
            <ConnectionField label connections=form.connections binding error class />
            <IconButton icon=Icon::PLUS label=adds on:click=add />
        </div>
    }
    .into_any()
}

#[component]
pub fn Ends(form: Form, job_type: JobType) -> impl IntoView {
    let end = |label: &str, path: &str, binding| connection(form, label.into(), path.into(), "", binding);
    let check_columns = (job_type != JobType::LoadFolder).then(|| {
        view! {
            <Names
                label="Default check columns"
                binding=form.bind(|draft| Some(&mut draft.replication.check_columns))
                error=form.fault("replicate.check_columns")
                placeholder="As in updated_at"
                suggestions=suggested_check_columns(form)
                hint="A table that has one of these copies only its new and changed rows. Any other is replaced whole."
            />
        }
    });
    let exclude_tables = (job_type == JobType::SyncAll).then(|| {
        view! {
            <Names
                label="Exclude tables"
                binding=form.bind(|draft| Some(&mut draft.replication.exclude_tables))
                error=form.fault("replicate.exclude_tables")
                placeholder="As in tmp_* or audit.*"
            />
        }
    });
    let corrections = (job_type == JobType::LoadFolder).then(|| {
        flag(
            form,
            "Corrections",
            |draft| Some(&mut draft.replication.corrections),
            "A file with new content replaces the rows that it brought before, instead of adding to them.",
        )
    });
    view! {
        <section class="card">
            <div class="ends">
                {end("Source", "replicate.from", form.bind(|draft| Some(&mut draft.replication.from)))}
                {Icon::ARROW_RIGHT.view()}
                {end("Destination", "replicate.to", form.bind(|draft| Some(&mut draft.replication.to)))}
            </div>
            {move || form.source.tables.get()?.err().map(|problem| view! { <p class="error">{problem.detail}</p> })}
            {check_columns}
            <div class="pair">
                {exclude_tables}
                <Names
                    label="Exclude columns"
                    binding=form.bind(|draft| Some(&mut draft.replication.exclude_columns))
                    error=form.fault("replicate.exclude_columns")
                    placeholder="As in *password* or users.email"
                />
            </div>
            {corrections}
        </section>
    }
    .into_any()
}

/// The commonest first. A table's own key is left out: as a default, it would hide every change to an old row.
fn suggested_check_columns(form: Form) -> Memo<Vec<String>> {
    let surveyed = Memo::new(move |_| {
        let tables = form.source.tables.get().and_then(Result::ok).unwrap_or_default();
        let draft = form.draft.read();
        let is_read =
            |name| draft.job_type == JobType::SyncAll || draft.tasks.iter().any(|it| it.table.as_ref() == Some(name));
        let read = tables.iter().filter(|table| !table.is_view && is_read(&table.name));
        read.take(SURVEYED_TABLES).map(|table| Relation::Table(table.name.clone())).collect::<Vec<_>>()
    });
    Effect::new(move || surveyed.get().into_iter().for_each(|table| form.source.ask(table, false)));
    Memo::new(move |_| {
        let samples = surveyed.get().into_iter().filter_map(|table| form.source.sample(&table)?.ok());
        let found: Vec<_> = samples
            .filter_map(|it| it.suggested_check_columns.iter().find(|name| !it.key.contains(name)).cloned())
            .collect();
        let mut names = found.clone();
        names.sort_by_cached_key(|name| (Reverse(found.iter().filter(|other| *other == name).count()), name.clone()));
        names.dedup();
        names.truncate(SUGGESTED_COLUMNS);
        names
    })
}

#[component]
pub fn Advanced(form: Form) -> impl IntoView {
    let (schema, schema_error) = form.optional("replicate.schema", |draft| Some(&mut draft.replication.schema));
    view! {
        <section class="card settings">
            <h2>"Replication settings"</h2>
            <Text
                form
                path="replicate.parallel"
                value=|draft| &mut draft.parallel
                label="Parallel processing"
                placeholder="Off"
                hint="How many tables are replicated at once."
            />
            <div class="pair">
                <Field label="Destination schema" binding=schema error=schema_error placeholder="The source's" />
                <Text
                    form
                    path="replicate.prefix"
                    value=|draft| &mut draft.replication.prefix
                    label="Table prefix"
                    placeholder="None"
                />
                <Text
                    form
                    path="replicate.batch_size"
                    value=|draft| &mut draft.batch_size
                    label="Batch size (rows)"
                    placeholder="Automatic"
                />
                <Text
                    form
                    path="replicate.rate_limit"
                    value=|draft| &mut draft.rate_limit
                    label="Rate limit (rows/s)"
                    placeholder="None"
                />
            </div>
            <Text
                form
                path="replicate.command_timeout"
                value=|draft| &mut draft.command_timeout
                label="Command time-out"
                placeholder="None"
                hint="For one statement, as in 90s or 30m."
            />
            <Choice
                label="Existing rows"
                binding=form.bind(|draft| Some(&mut draft.replication.existing_rows))
                options=EXISTING_ROWS
                hint="Rows in a destination table that Jobdeck did not write."
            />
            <Choice
                label="Log verbosity"
                binding=form.bind(|draft| Some(&mut draft.replication.verbosity))
                options=VERBOSITY
            />
            {flag(form, "Shared tables", |draft| Some(&mut draft.replication.shared),
                "Other jobs that say so may write to them too. Nothing is then deleted.")}
            {flag(form, "Allow empty", |draft| Some(&mut draft.replication.allow_empty),
                "Let an empty source empty the destination.")}
            {flag(form, "Zero dates as NULL", |draft| Some(&mut draft.replication.zero_dates_as_null),
                "For MySQL's 0000-00-00, where it does not fit.")}
        </section>
    }
    .into_any()
}

fn flag(form: Form, label: &'static str, lens: impl Lens<bool>, hint: &'static str) -> AnyView {
    view! { <Checkbox label binding=form.bind(lens) hint /> }.into_any()
}

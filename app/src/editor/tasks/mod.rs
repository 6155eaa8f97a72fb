//! A job's tasks: commands, statements, and the tables, queries and files that it replicates.

mod columns;
mod host_filter;
mod outlook;
mod rows;

use jobdeck_model::{
    job::{JobSpec, JobType, Task},
    replication::ALL_TABLES,
};
use leptos::prelude::*;

use self::rows::{ImpliedTask, RowsTask};
use super::{
    entries::Entries,
    form::Form,
    prompts::Prompt,
    replication::connection,
    section::{keyed, shown},
};
use crate::ui::{Control, Field, FieldMessage, Icon, focus_soon};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Command,
    Statement,
    Table,
    Query,
    AllTables,
    Files,
}

impl Kind {
    fn of(task: &Task, job_type: JobType) -> Self {
        match task {
            Task { sql: Some(_), .. } => Self::Statement,
            Task { query: Some(_), .. } => Self::Query,
            Task { table: None, .. } => Self::Command,
            _ if job_type == JobType::LoadFolder => Self::Files,
            _ if job_type != JobType::Standard && task.is_all_tables() => Self::AllTables,
            _ => Self::Table,
        }
    }
}

#[component]
pub fn Tasks(form: Form, job_type: JobType) -> impl IntoView {
    let entries = Entries::new(form, "task", |draft| &mut draft.tasks, |_, at| format!("tasks.{at}"));
    entries.open.set((job_type == JobType::LoadFolder).then_some(0));
    let add = move |words: &'static str, task: Task, control: &'static str| {
        let add = move |_| entries.add(control, |draft| draft.tasks.push(task.clone()));
        view! { <button type="button" class="button small" on:click=add>{Icon::PLUS.view()}{words}</button> }
    };
    let empty = || Some(String::new());
    let tables = matches!(job_type, JobType::Standard | JobType::Cdc | JobType::SyncAll).then(|| {
        let has_no_source = move || form.source.name.read().is_none();
        view! {
            <button
                type="button"
                class="button small"
                disabled=has_no_source
                title=move || has_no_source().then_some("Choose the source first")
                on:click=move |_| form.prompt.set(Some(Prompt::AddTables))
            >
                {Icon::PLUS.view()}
                {move || if form.draft.read().takes_all_tables() { "Override tables" } else { "Add tables" }}
            </button>
            {(job_type != JobType::Cdc).then(|| add("Add query", Task { query: empty(), ..Task::default() }, "textarea"))}
        }
    });
    let files = (job_type == JobType::LoadFolder)
        .then(|| add("Add table", Task { table: empty(), ..Task::default() }, "input"));
    let (hint, command) = match job_type {
        JobType::Script => ("They run in this order, each command in a shell of its own.", "Add task"),
        JobType::SyncAll => ("A table's own task overrides the rest.", "Add command"),
        JobType::Cdc => ("The tables go together, a transaction at a time.", "Add command"),
        _ => ("They run in this order, unless parallel processing is on.", "Add command"),
    };
    let is_bare = move || matches!(job_type, JobType::Standard | JobType::Cdc) && entries.count.get() == 0;
    let is_implied = move || job_type == JobType::SyncAll && !form.draft.read().tasks.iter().any(Task::is_all_tables);
    let state_all_tables = move |_| {
        form.edit(|draft| draft.tasks.insert(0, Task { table: Some(ALL_TABLES.into()), ..Task::default() }));
        entries.open.set(Some(0));
        focus_soon("[data-entries=task] select".into());
    };
    let implied = move || {
        view! {
            <div class="entry implied">
                <span class="entry-number">"*"</span>
                <ImpliedTask form on:click=state_all_tables />
                <div class="buttons"></div>
            </div>
        }
        .into_any()
    };
    view! {
        <section class="card">
            <header>
                <h2>"Tasks"</h2>
                <p class="hint">{hint}</p>
                <div class="buttons">
                    {tables}
                    {files}
                    {add("Add SQL", Task { sql: empty(), ..Task::default() }, "select")}
                    {add(command, Task::default(), "textarea")}
                </div>
            </header>
            <FieldMessage error=form.fault("tasks") />
            <p class="vacancy" hidden=move || !is_bare()>"Choose a source, then add the tables to replicate."</p>
            {shown(is_implied, implied)}
            {entries.view(Callback::new(move |position| entry(form, entries, position)))}
        </section>
    }
    .into_any()
}

fn entry(form: Form, entries: Entries, position: usize) -> AnyView {
    let kind = move || form.draft.with(|draft| Some(Kind::of(draft.tasks.get(position)?, draft.job_type)));
    let body = move || match kind() {
        None => ().into_any(),
        Some(Kind::Command) => command(form, position),
        Some(Kind::Statement) => statement(form, position),
        Some(kind) => view! { <RowsTask form entries position kind /> }.into_any(),
    };
    entries.numbered(position, keyed(move || kind().map_or(u8::MAX, |kind| kind as u8), body))
}

fn name(form: Form, position: usize) -> AnyView {
    let (binding, error) =
        form.text(format!("tasks.{position}.name"), move |draft| Some(&mut draft.tasks.get_mut(position)?.name));
    let (label, placeholder) = (format!("Name of task {}", position + 1), JobSpec::named("").task_name(position));
    view! { <Field label class="unlabelled task-name" binding error placeholder /> }.into_any()
}

fn command(form: Form, position: usize) -> AnyView {
    let (binding, error) =
        form.text(format!("tasks.{position}.run"), move |draft| Some(&mut draft.tasks.get_mut(position)?.run));
    view! {
        {name(form, position)}
        <Field
            label=format!("Command of task {}", position + 1)
            class="unlabelled code command"
            control=Control::Lines
            binding
            error
            placeholder="Shell commands, as in ./report.sh"
        />
    }
    .into_any()
}

fn statement(form: Form, position: usize) -> AnyView {
    let (binding, error) =
        form.text(format!("tasks.{position}.sql"), move |draft| draft.tasks.get_mut(position)?.sql.as_mut());
    let path = format!("tasks.{position}.connection");
    let (target, _) = form.optional(&path, move |draft| Some(&mut draft.tasks.get_mut(position)?.connection));
    view! {
        <div class="pair statement">
            {name(form, position)}
            {connection(form, format!("Connection of task {}", position + 1), path, "unlabelled", target)}
        </div>
        <Field
            label=format!("Statement of task {}", position + 1)
            class="unlabelled code command"
            control=Control::Lines
            binding
            error
            placeholder="SQL statements, as in ANALYZE orders"
        />
    }
    .into_any()
}

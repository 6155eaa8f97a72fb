//! A job's tasks: commands, statements, and the tables, queries and files that it replicates.

mod columns;
mod outlook;
mod rows;

use jobdeck_model::{
    job::{JobSpec, JobType, Task},
    replication::ALL_TABLES,
};
use leptos::prelude::*;

use self::rows::{ImpliedTask, RowsTask};
use super::{form::Form, prompts::Prompt, replication::connection};
use crate::ui::{Control, Field, FieldMessage, Icon, IconButton, focus_soon};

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
            _ if job_type == JobType::SyncAll && task.is_all_tables() => Self::AllTables,
            _ => Self::Table,
        }
    }
}

#[component]
pub fn Tasks(form: Form, job_type: JobType) -> impl IntoView {
    let count = Memo::new(move |_| form.draft.read().tasks.len());
    // The one task whose settings are shown.
    let open = RwSignal::new((job_type == JobType::LoadFolder).then_some(0));
    Effect::new(move || {
        form.attempted.track();
        form.submission.problem.track();
        if let Some(faulty) = untrack(|| (0..count.get()).find(|&position| form.has_fault_in_task(position))) {
            open.set(Some(faulty));
        }
    });
    let add = move |words: &'static str, task: Task, control: &'static str| {
        let add = move |_| {
            open.set(Some(count.get()));
            form.edit(|draft| draft.tasks.push(task.clone()));
            focus_soon(format!(".task:last-child {control}"));
        };
        view! { <button type="button" class="button small" on:click=add>{Icon::PLUS.view()}{words}</button> }
    };
    let empty = || Some(String::new());
    let tables = matches!(job_type, JobType::Standard | JobType::SyncAll).then(|| {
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
                {if job_type == JobType::SyncAll { "Override tables" } else { "Add tables" }}
            </button>
            {add("Add query", Task { query: empty(), ..Task::default() }, "textarea")}
        }
    });
    let files = (job_type == JobType::LoadFolder)
        .then(|| add("Add table", Task { table: empty(), ..Task::default() }, "input"));
    let (hint, command) = match job_type {
        JobType::Script => ("They run in this order, each command in a shell of its own.", "Add task"),
        JobType::SyncAll => ("A table's own task overrides the rest.", "Add command"),
        _ => ("They run in this order, unless parallel processing is on.", "Add command"),
    };
    let is_bare = Memo::new(move |_| job_type == JobType::Standard && count.get() == 0);
    let is_implied =
        Memo::new(move |_| job_type == JobType::SyncAll && !form.draft.read().tasks.iter().any(Task::is_all_tables));
    let state_all_tables = move |_| {
        form.edit(|draft| draft.tasks.insert(0, Task { table: Some(ALL_TABLES.into()), ..Task::default() }));
        open.set(Some(0));
        focus_soon(".task select".into());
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
            <p class="vacancy" hidden=move || !is_bare.get()>"Choose a source, then add the tables to replicate."</p>
            <ol class="entries task-list">
                <Show when=move || is_implied.get()>
                    <li class="task">
                        <span class="task-number">"*"</span>
                        <ImpliedTask form on:click=state_all_tables />
                        <div class="buttons"></div>
                    </li>
                </Show>
                <For each=move || 0..count.get() key=|position| *position let:position>
                    <Entry form position count open />
                </For>
            </ol>
        </section>
    }
    .into_any()
}

#[component]
fn Entry(form: Form, position: usize, count: Memo<usize>, open: RwSignal<Option<usize>>) -> impl IntoView {
    let number = position + 1;
    let kind = Memo::new(move |_| form.draft.with(|draft| Some(Kind::of(draft.tasks.get(position)?, draft.job_type))));
    // The focus goes with the task, so that the same key moves it further.
    let move_to = move |other: usize, direction: &str| {
        form.edit(|draft| draft.tasks.swap(position, other));
        open.update(|open| *open = open.filter(|&at| at != other).map(|at| if at == position { other } else { at }));
        focus_soon(format!("[aria-label='Move task {} {direction}']", other + 1));
    };
    let remove = move |_| {
        form.edit(|draft| _ = draft.tasks.remove(position));
        open.update(|open| *open = open.filter(|&at| at != position).map(|at| at - usize::from(at > position)));
    };
    let body = move |kind| match kind {
        Kind::Command => command(form, position),
        Kind::Statement => statement(form, position),
        _ => view! { <RowsTask form position kind open /> }.into_any(),
    };
    view! {
        <li class="task">
            <span class="task-number">{number}</span>
            <For each=move || kind.get() key=|kind| *kind as u8 children=body />
            <div class="buttons">
                <IconButton
                    icon=Icon::ARROW_UP
                    label=format!("Move task {number} up")
                    attr:disabled=position == 0
                    on:click=move |_| move_to(position - 1, "up")
                />
                <IconButton
                    icon=Icon::ARROW_DOWN
                    label=format!("Move task {number} down")
                    attr:disabled=move || number == count.get()
                    on:click=move |_| move_to(position + 1, "down")
                />
                <IconButton icon=Icon::TRASH label=format!("Remove task {number}") on:click=remove />
            </div>
        </li>
    }
    .into_any()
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

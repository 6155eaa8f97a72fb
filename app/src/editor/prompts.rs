//! The editor's dialogs. They stand outside its form, which their own forms would otherwise submit.

use std::{collections::BTreeSet, sync::Arc};

use jobdeck_model::{
    connection::ConnectionInfo,
    job::{JobSpec, Task},
    replication::TableInfo,
    validation::MAX_TASKS,
};
use leptos::prelude::*;

use super::form::Form;
use crate::{
    browse::{PreviewDialog, TableSearch, table_label},
    connections::ConnectionDialog,
    format,
    ui::{Dialog, FieldMessage, FormDialog, Submission, awaited},
};

#[derive(Clone)]
pub enum Prompt {
    /// The callback gets the new connection's name.
    AddConnection(Callback<String>),
    AddTables,
    Preview(Box<JobSpec>),
}

#[component]
pub fn Prompts(form: Form, saved: Option<String>) -> impl IntoView {
    let on_close = Callback::new(move |()| form.prompt.set(None));
    let dialog = move |prompt| match prompt {
        Prompt::AddConnection(choose) => {
            let on_saved = Callback::new(move |connection: ConnectionInfo| {
                form.connections.0.refetch();
                choose.run(connection.name);
            });
            view! { <ConnectionDialog saved=None on_saved on_close /> }.into_any()
        }
        Prompt::AddTables => (move || match form.source.tables.get() {
            Some(Ok(tables)) => picker(form, tables, on_close),
            other => {
                let waiting = awaited(other, "Reading the list of tables…", |_| ().into_any());
                view! { <Dialog title="Add tables" on_close>{waiting}</Dialog> }.into_any()
            }
        })
        .into_any(),
        Prompt::Preview(job) => view! { <PreviewDialog job=*job saved=saved.clone() on_close /> }.into_any(),
    };
    move || form.prompt.get().map(&dialog)
}

fn picker(form: Form, tables: Arc<[TableInfo]>, on_close: Callback<()>) -> AnyView {
    let search = TableSearch::new(tables.iter().map(|table| table.name.as_str()));
    let named: BTreeSet<_> = form.draft.read_untracked().tasks.iter().filter_map(|task| task.table.clone()).collect();
    let has_task = StoredValue::new(tables.iter().map(|table| named.contains(&table.name)).collect::<Vec<_>>());
    let (tables, picked) = (StoredValue::new(tables), RwSignal::new(BTreeSet::<usize>::new()));
    let free =
        move || search.matches.read().iter().copied().filter(|&at| !has_task.read_value()[at]).collect::<Vec<_>>();
    let entry = move |at: usize| {
        let (table, has_task) = (&tables.read_value()[at], has_task.read_value()[at]);
        let toggle = move |_| picked.update(|picked| _ = picked.remove(&at) || picked.insert(at));
        view! {
            <label title=has_task.then_some("It has a task already")>
                <input
                    type="checkbox"
                    aria-label=table.name.clone()
                    disabled=has_task
                    prop:checked=move || has_task || picked.read().contains(&at)
                    on:change=toggle
                />
                {table_label(table)}
            </label>
        }
        .into_any()
    };
    let excess = Memo::new(move |_| {
        let is_too_many = form.draft.read().tasks.len() + picked.read().len() > MAX_TASKS;
        is_too_many.then(|| format!("A job has at most {MAX_TASKS} tasks. For more tables, use Sync All."))
    });
    let add = move |()| {
        let task = |at: usize| Task { table: Some(tables.read_value()[at].name.clone()), ..Task::default() };
        form.edit(|draft| draft.tasks.extend(picked.get().into_iter().map(task)));
        on_close.run(());
    };
    view! {
        <FormDialog
            title="Add tables"
            confirm=Signal::derive(move || format!("Add {}", format::counted(picked.read().len() as u64, "table")))
            disabled=Signal::derive(move || picked.read().is_empty() || excess.read().is_some())
            submission=Submission::default()
            on_submit=Callback::new(add)
            on_close
            attr:class="picker"
        >
            {search.view(entry)}
            <div class="buttons">
                <button type="button" class="link" on:click=move |_| picked.write().extend(free())>
                    {move || format!("Select all {}", format::count(free().len() as u64))}
                </button>
                <button type="button" class="link" on:click=move |_| picked.write().clear()>"Select none"</button>
            </div>
            <FieldMessage error=excess />
        </FormDialog>
    }
    .into_any()
}

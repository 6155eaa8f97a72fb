//! The parts of a job that are lists: tasks, parameters and environment.

use jobdeck_model::job::{JobSpec, Task};
use leptos::prelude::*;

use super::{
    draft::{Draft, Variable},
    form::Form,
};
use crate::{
    format,
    ui::{Control, Field, FieldMessage, Icon, IconButton, focus_soon},
};

#[component]
pub fn Tasks(form: Form) -> impl IntoView {
    let count = Memo::new(move |_| form.draft.read().tasks.len());
    let add = move |_| {
        form.edit(|draft| draft.tasks.push(Task::default()));
        focus_soon(".task:last-child textarea".into());
    };
    let task = move |position: usize| {
        let number = position + 1;
        let (name, name_error) =
            form.text(format!("tasks.{position}.name"), move |draft| Some(&mut draft.tasks.get_mut(position)?.name));
        let (run, run_error) =
            form.text(format!("tasks.{position}.run"), move |draft| Some(&mut draft.tasks.get_mut(position)?.run));
        // The focus goes with the task, so that the same key moves it further.
        let move_to = move |other: usize, direction: &str| {
            form.edit(|draft| draft.tasks.swap(position, other));
            focus_soon(format!("[aria-label='Move task {} {direction}']", other + 1));
        };
        view! {
            <li class="task">
                <span class="task-number">{number}</span>
                <Field
                    label=format!("Name of task {number}")
                    class="unlabelled"
                    binding=name
                    error=name_error
                    placeholder=JobSpec::named("").task_name(position)
                />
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
                    <IconButton
                        icon=Icon::TRASH
                        label=format!("Remove task {number}")
                        on:click=move |_| form.edit(|draft| _ = draft.tasks.remove(position))
                    />
                </div>
                <Field
                    label=format!("Command of task {number}")
                    class="unlabelled code command"
                    control=Control::Lines
                    binding=run
                    error=run_error
                    placeholder="Shell commands, as in ./report.sh"
                />
            </li>
        }
    };
    view! {
        <section class="card">
            <header>
                <h2>"Tasks"</h2>
                <p class="hint">"They run in this order, each in a shell of its own."</p>
                <button type="button" class="button small" on:click=add>{Icon::PLUS.view()}"Add task"</button>
            </header>
            <FieldMessage error=Signal::derive(move || form.error("tasks", false)) />
            <ol class="entries"><For each=move || 0..count.get() key=|position| *position children=task /></ol>
        </section>
    }
    .into_any()
}

#[component]
pub fn VariableList(
    form: Form,
    field: &'static str,
    title: &'static str,
    noun: &'static str,
    hint: &'static str,
    list: fn(&mut Draft) -> &mut Vec<Variable>,
) -> impl IntoView {
    let count = Memo::new(move |_| form.peek(|draft| list(draft).len()));
    let add = move |_| {
        form.edit(|draft| list(draft).push(Variable::default()));
        focus_soon(format!("#{field} li:last-child input"));
    };
    let variable = move |position: usize| {
        let label = move |part| format!("{} {} {part}", format::capitalized(noun), position + 1);
        let name = form.bind(move |draft| Some(&mut list(draft).get_mut(position)?.name));
        let value = form.bind(move |draft| Some(&mut list(draft).get_mut(position)?.value));
        let typed = name.value;
        let error = Signal::derive(move || typed.with(|name| form.error(&format!("{field}.{name}"), name.is_empty())));
        view! {
            <li class="variable">
                <Field label=label("name") class="unlabelled code" binding=name error placeholder="name" />
                <Field
                    label=label("value")
                    class="unlabelled code"
                    control=Control::Lines
                    binding=value
                    placeholder="value"
                />
                <IconButton
                    icon=Icon::TRASH
                    label=format!("Remove {noun} {}", position + 1)
                    on:click=move |_| form.edit(|draft| _ = list(draft).remove(position))
                />
            </li>
        }
    };
    view! {
        <section class="card" id=field>
            <header>
                <h2>{title}</h2>
                <p class="hint">{hint}</p>
                <button type="button" class="button small" on:click=add>
                    {Icon::PLUS.view()}{format!("Add {noun}")}
                </button>
            </header>
            <FieldMessage error=Signal::derive(move || form.error(field, false)) />
            <ul class="entries"><For each=move || 0..count.get() key=|position| *position children=variable /></ul>
        </section>
    }
    .into_any()
}

//! A job's lists of variables: its parameters and its environment.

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

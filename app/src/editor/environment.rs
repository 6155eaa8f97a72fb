//! The variables that a job's commands get.

use leptos::prelude::*;

use super::{
    draft::Variable,
    entries::Entries,
    form::Form,
    section::{Section, hint},
};
use crate::{
    format,
    ui::{Control, Field, FieldMessage},
};

pub fn environment(form: Form) -> AnyView {
    let entries = Entries::new(
        form,
        "variable",
        |draft| &mut draft.env,
        |draft, at| format!("env.{}", draft.env.get(at).map_or("", |variable| &variable.name)),
    );
    let variable = move |position: usize| {
        let label = move |part| format!("Variable {} {part}", position + 1);
        let name = form.bind(move |draft| Some(&mut draft.env.get_mut(position)?.name));
        let value = form.bind(move |draft| Some(&mut draft.env.get_mut(position)?.value));
        let typed = name.value;
        let error = Signal::derive(move || form.error(&entries.path(position), typed.read().is_empty()));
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
                {entries.remove_button(position)}
            </li>
        }
        .into_any()
    };
    let summary = form.summary(|draft| format::some_of(&draft.env.iter().map(|it| &it.name).collect::<Vec<_>>()));
    let add = Callback::new(move |()| entries.add("input", |draft| draft.env.push(Variable::default())));
    view! {
        <Section form title="Environment" fields=&["env"] summary add=("Add variable", add)>
            {hint("Variables that every command gets.")}
            <FieldMessage error=form.fault("env") />
            {entries.view(Callback::new(variable))}
        </Section>
    }
    .into_any()
}

//! The parameters that a job declares.

use jobdeck_model::job::ParamType;
use leptos::prelude::*;

use super::{
    draft::ParamDraft,
    entries::Entries,
    form::Form,
    section::{Section, hint, shown},
};
use crate::{
    format,
    ui::{Binding, Checkbox, Choice, Control, Field, FieldMessage, Names},
};

const TYPES: &[(ParamType, &str)] = &[
    (ParamType::Text, "Text"),
    (ParamType::Integer, "Whole number"),
    (ParamType::Number, "Number"),
    (ParamType::Boolean, "True or false"),
    (ParamType::Date, "Date"),
];

pub fn params(form: Form) -> AnyView {
    let entries = Entries::new(
        form,
        "parameter",
        |draft| &mut draft.params,
        |draft, at| format!("params.{}", draft.params.get(at).map_or("", |param| &param.name)),
    );
    let entry = move |position: usize| {
        let summary = move |()| {
            let param = form.draft.read().params.get(position).cloned().unwrap_or_default();
            entries.summary(position, param.name.clone(), words(&param))
        };
        view! {
            <li class="entry unnumbered">
                {entries.folded(position, Callback::new(summary), Callback::new(move |()| settings(form, entries, position)))}
                <div class="buttons">{entries.remove_button(position)}</div>
            </li>
        }
        .into_any()
    };
    // A parameter that was removed has no field, but a group may still give it a value.
    let error = Signal::derive(move || {
        let paths: Vec<_> = (0..entries.count.get()).map(|position| entries.path(position)).collect();
        let faults = form.submission.problem.get().map(|problem| problem.errors).unwrap_or_default();
        let stray = faults.into_iter().find(|it| it.field.starts_with("params.") && !paths.contains(&it.field));
        form.error("params", false).or(stray.map(|fault| format!("{}: {}", fault.field, fault.message)))
    });
    let summary = form.summary(|draft| format::some_of(&draft.params.iter().map(|it| &it.name).collect::<Vec<_>>()));
    let add = Callback::new(move |()| entries.add("input", |draft| draft.params.push(ParamDraft::default())));
    view! {
        <Section form title="Parameters" fields=&["params"] summary add=("Add parameter", add)>
            {hint("Asked for at each run. A command reads region as $JOBDECK_PARAM_REGION; a query or filter takes it as :region.")}
            <FieldMessage error />
            {entries.view(Callback::new(entry))}
        </Section>
    }
    .into_any()
}

fn words(param: &ParamDraft) -> String {
    let kind = TYPES.iter().find(|(it, _)| *it == param.r#type).map_or("", |(_, words)| words);
    let kind =
        if param.choices.is_empty() { kind.into() } else { format!("One of {}", format::some_of(&param.choices)) };
    match param.default.as_str() {
        _ if param.is_required => format!("{kind} · required"),
        "" => format!("{kind} · optional"),
        default => format!("{kind} · default {default}"),
    }
}

fn bind<T: Clone + Default + PartialEq + Send + Sync + 'static>(
    form: Form,
    position: usize,
    value: fn(&mut ParamDraft) -> &mut T,
) -> Binding<T> {
    form.bind(move |draft| draft.params.get_mut(position).map(value))
}

fn settings(form: Form, entries: Entries, position: usize) -> AnyView {
    let (name, required) = (bind(form, position, |it| &mut it.name), bind(form, position, |it| &mut it.is_required));
    let (typed, is_required) = (name.value, required.value);
    let fault = move |key: &'static str| {
        Signal::derive(move || form.error(&(entries.path(position) + key), typed.read().is_empty()))
    };
    let default = move || {
        view! {
            <Field
                label="Default"
                class="code"
                control=Control::Lines
                binding=bind(form, position, |it| &mut it.default)
                error=fault(".default")
                placeholder="Empty"
            />
        }
        .into_any()
    };
    view! {
        <Field label="Parameter name" class="code" binding=name error=fault("") placeholder="region" />
        <Choice label="Parameter type" binding=bind(form, position, |it| &mut it.r#type) options=TYPES />
        {shown(move || !is_required.get(), default)}
        <div class="pair whole">
            <Names
                label="Choices"
                binding=bind(form, position, |it| &mut it.choices)
                error=fault(".choices")
                placeholder="Any value"
            />
            <Field
                label="Parameter description"
                binding=bind(form, position, |it| &mut it.description)
                error=fault(".description")
            />
        </div>
        <Checkbox label="Required" binding=required hint="Each run must give a value." />
    }
    .into_any()
}

//! The columns by which each host gets only its own rows.

use jobdeck_model::replication::OnHosts;
use leptos::prelude::*;

use crate::{
    editor::{form::Form, section::shown},
    ui::{Binding, Names},
};

pub fn host_filter(form: Form, position: usize) -> AnyView {
    let filter = move || form.draft.read().tasks.get(position).map(|task| task.host_filter.clone()).unwrap_or_default();
    let applies = move || {
        !filter().is_empty()
            || form.draft.with(|draft| draft.is_on_hosts() && draft.replication.on_hosts == OnHosts::To)
    };
    shown(applies, move || {
        let set = move |pairs| {
            form.edit(|draft| {
                if let Some(task) = draft.tasks.get_mut(position) {
                    task.host_filter = pairs;
                }
            });
        };
        view! {
            <div class="whole">
                <Names
                    label="Host filter"
                    binding=Binding::new(filter, set).as_pairs()
                    error=form.fault_in(format!("tasks.{position}.host_filter"))
                    placeholder="column=label, as in store_id=store"
                    hint="A host gets only the rows in which the column equals its label, or its “name”."
                />
            </div>
        }
        .into_any()
    })
}

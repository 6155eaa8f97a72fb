//! Hosts as text: import and export.

use jobdeck_model::{
    api::AppliedNames,
    host::{Route, api::ImportHosts},
};
use leptos::prelude::*;
use web_sys::Blob;

use super::dialog::{OnSaved, route_fields};
use crate::{
    api,
    connections::Connections,
    format,
    ui::{Control, Dialog, Field, FormDialog, Submission, download_link, fetched, file_button, last_answer, read_text},
};

const EXAMPLE: &str = "name,route,region\nstore-01,online,north\nstore-02,manual,south";

pub fn import_dialog(on_saved: OnSaved, on_close: Callback<()>) -> AnyView {
    let (submission, route, [text, storage]) =
        (Submission::default(), RwSignal::new(Route::default()), Default::default());
    let request = move |dry_run| {
        let [text, storage]: [String; 2] = [text, storage].map(|field: RwSignal<String>| field.get());
        ImportHosts { text, route: route.get(), storage: Some(storage).filter(|name| !name.is_empty()), dry_run }
    };
    let is_blank = move || text.read().trim().is_empty();
    let trial = last_answer(fetched(
        move || (!is_blank()).then(|| request(true)),
        async |import| Ok(outcome(&api::fleet::import_hosts(&import).await?.names)),
    ));
    let trial = move || trial.get().filter(|_| !is_blank());
    let hint = Signal::derive(move || {
        let forms = "One host a line, or CSV with the column “name”, maybe “route”, and one for each label.";
        trial().and_then(Result::ok).map_or(forms.into(), |outcome| outcome + ". No host is removed.")
    });
    let open = move |files: Vec<(String, Blob)>| {
        if let Some((_, file)) = files.into_iter().next() {
            submission.send(read_text(file), move |content| text.set(content));
        }
    };
    let import = move |()| {
        let import = request(false);
        submission.send(async move { api::fleet::import_hosts(&import).await }, move |imported| {
            on_saved.run((format!("Imported: {}.", outcome(&imported.names)), imported.invitations));
        });
    };
    view! {
        <FormDialog
            title="Import hosts"
            confirm="Import"
            disabled=Signal::derive(is_blank)
            submission
            on_submit=Callback::new(import)
            on_close
            attr:class="roomy"
        >
            <Field
                label="Hosts"
                class="code host-text"
                control=Control::Lines
                binding=text
                placeholder=EXAMPLE
                hint
                error=Signal::derive(move || trial()?.err().map(|problem| problem.detail))
            >
                {file_button("Open a file", false, Callback::new(open))}
            </Field>
            <p>"A new host whose line names no route gets this one."</p>
            {route_fields(route, storage, Connections::load(), Signal::default())}
        </FormDialog>
    }
    .into_any()
}

fn outcome(AppliedNames { created, updated, unchanged }: &AppliedNames) -> String {
    format!("{} new, {} changed, {} unchanged", created.len(), updated.len(), unchanged.len())
}

pub fn export_dialog(filter: &str, count: u64, on_close: Callback<()>) -> AnyView {
    let link = |words, format, file: &str| download_link(words, api::fleet::export_url(filter, format), file.into());
    let links = [link("One host a line", "text", "hosts.txt"), link("CSV with routes and labels", "csv", "hosts.csv")];
    view! {
        <Dialog title=format!("Export {}", format::counted(count, "host")) on_close>
            <p>"Those that the host list shows, in a form that Import reads. No token or connection is in it."</p>
            <footer>{links}</footer>
        </Dialog>
    }
    .into_any()
}

//! The questions before a job is run: its parameters, and what this run does differently.

use jobdeck_model::{
    api::Submit,
    job::{JobSpec, JobType},
    replication::RunOptions,
};
use leptos::prelude::*;

use crate::{
    address::{self, Navigator},
    api,
    ui::{Control, Field, FormDialog, Submission, Toasts, fetched},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Whole,
    OneTask,
    Reload,
    TakeOver,
    Verify,
}

impl Purpose {
    /// The title's first words, and the button's.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Whole => ("Run", "Run"),
            Self::OneTask => ("Run one task of", "Run task"),
            Self::Reload => ("Reload a table of", "Reload table"),
            Self::TakeOver => ("Take over the tables of", "Take over and run"),
            Self::Verify => ("Verify", "Verify"),
        }
    }

    fn effect(self, job: &JobSpec) -> String {
        let (from, to) = job.replicate.as_ref().map_or(("", ""), |ends| (&ends.from, &ends.to));
        match self {
            Self::Whole => "These parameters apply to this run only.".into(),
            Self::OneTask => "Only this task runs. The others are left out of the run.".into(),
            Self::Reload => format!(
                "The table's position is forgotten, and its rows in {to} are replaced by all that {from} has now. \
                 Rows that are no longer in {from} are lost. If the run fails, the old rows stay."
            ),
            Self::TakeOver => format!(
                "This job becomes the owner of its tables in {to}, and runs, which may replace their rows. \
                 The job or command that owned them is refused from then on."
            ),
            Self::Verify => {
                format!("Compares every row in {from} and {to}, and lists the differences. Nothing is written.")
            }
        }
    }

    fn options(self, task: String) -> RunOptions {
        RunOptions {
            tasks: Some(task).into_iter().filter(|task| !task.is_empty()).collect(),
            reload: self == Self::Reload,
            take_over: self == Self::TakeOver,
            verify: self == Self::Verify,
            ..RunOptions::default()
        }
    }
}

#[component]
pub fn RunDialog(job: JobSpec, purpose: Purpose, on_close: Callback<()>) -> impl IntoView {
    let (submission, toasts, navigator) = (Submission::default(), expect_context::<Toasts>(), Navigator::new());
    let ((verb, confirm), effect, task) = (purpose.words(), purpose.effect(&job), RwSignal::new(String::new()));
    let title = format!("{verb} {}", job.name);
    let needs_task = matches!(purpose, Purpose::OneTask | Purpose::Reload);
    let choice = (purpose != Purpose::Whole).then(|| task_field(&job, purpose, needs_task, task));
    let params: Vec<_> =
        job.params.into_iter().map(|(name, it)| (name, RwSignal::new(it.default.unwrap_or_default()))).collect();
    let field = move |(name, value): (String, RwSignal<String>)| {
        let path = format!("params.{name}");
        let control = if value.read_untracked().contains(['\n', '\r']) { Control::Lines } else { Control::Line };
        let error = Signal::derive(move || submission.error(&path));
        view! { <Field label=name binding=value control class="code" error /> }
    };
    let fields = params.clone();
    let run = move |()| {
        let params = params.iter().map(|(name, value)| (name.clone(), value.get())).collect();
        let (name, submit) =
            (job.name.clone(), Submit { params, options: purpose.options(task.get()), ..Submit::default() });
        submission.send(async move { api::submit(&name, &submit).await }, move |run| {
            // A comparison is run for its answer.
            if purpose == Purpose::Verify {
                navigator.go(&address::run(run.row.id))
            } else {
                toasts.submitted(&run)
            }
            on_close.run(());
        });
    };
    view! {
        <FormDialog
            title
            confirm
            dangerous=matches!(purpose, Purpose::Reload | Purpose::TakeOver)
            disabled=Signal::derive(move || needs_task && task.read().is_empty())
            submission
            fields=&["params"]
            on_submit=Callback::new(run)
            on_close
        >
            <p>{effect}</p>
            {choice}
            {fields.into_iter().map(field).collect_view()}
        </FormDialog>
    }
    .into_any()
}

/// In Sync All, each of the source's tables is a task too.
fn task_field(job: &JobSpec, purpose: Purpose, is_needed: bool, task: RwSignal<String>) -> AnyView {
    let source = job.replicate.as_ref().filter(|_| job.r#type() == JobType::SyncAll).map(|ends| ends.from.clone());
    let tables = fetched(move || source.clone(), async |source| api::tables(&source).await);
    let (label, none) = match (purpose, is_needed) {
        (Purpose::OneTask, _) => ("Task", "Choose a task"),
        (_, true) => ("Table", "Choose a table"),
        (_, false) => ("Table", "All tables"),
    };
    let mut own = job.named_tasks();
    own.retain(|task| !task.is_all_tables() && (task.is_replication() || purpose == Purpose::OneTask));
    let options = Signal::derive(move || {
        let tables = tables.get().and_then(Result::ok).unwrap_or_default();
        let has_task = |name| own.iter().any(|task| task.table.as_ref() == Some(name));
        let discovered =
            tables.iter().filter(|table| !table.is_view && !has_task(&table.name)).map(|table| &table.name);
        let names = own.iter().map(|task| &task.name).chain(discovered).map(|name| (name.clone(), name.clone()));
        [(String::new(), none.into())].into_iter().chain(names).collect()
    });
    let error = Signal::derive(move || tables.get()?.err().map(|problem| problem.detail));
    view! { <Field label binding=task control=Control::Select(options) error /> }.into_any()
}

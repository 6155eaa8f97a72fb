//! The dialogs about one host's transfer.

use jobdeck_model::{
    host::api::{HostAct, HostAction, Transfer},
    pack::PackName,
};
use leptos::prelude::*;

use crate::{
    api::{self, Answer},
    browse::{pack_title, packs_dialog},
    format,
    ui::{FormDialog, Submission, Toasts},
};

#[derive(Clone, Copy)]
pub enum Prompt {
    View(PackName),
    /// One pack, or all.
    Delete(Option<PackName>),
    Load(HostAction),
}

#[derive(Clone, Copy)]
pub struct Prompter {
    open: RwSignal<Option<(Transfer, Prompt)>>,
    toasts: Toasts,
}

impl Prompter {
    pub fn new() -> Self {
        Self { open: RwSignal::new(None), toasts: expect_context() }
    }

    pub fn ask(self, transfer: Transfer, prompt: Prompt) {
        self.open.set(Some((transfer, prompt)));
    }

    pub fn view(self) -> AnyView {
        (move || self.open.get().map(|(transfer, prompt)| untrack(|| self.dialog(transfer, prompt)))).into_any()
    }

    fn dialog(self, Transfer { host, packs, deliveries, .. }: Transfer, prompt: Prompt) -> AnyView {
        let (on_close, submission) = (Callback::new(move |()| self.open.set(None)), Submission::default());
        let (confirm, effect, done) = match prompt {
            Prompt::View(pack) => {
                return packs_dialog(
                    format!("Packs for {host}"),
                    Signal::stored(Some(Ok(packs))),
                    Some(pack),
                    on_close,
                );
            }
            Prompt::Delete(pack) => {
                let which =
                    pack.map_or(format::counted(packs.len() as u64, "pack"), |pack| pack_title(pack).to_lowercase());
                let effect = format!(
                    "This cancels no delivery, and forces a snapshot: {host} gets whole tables in place of what is deleted."
                );
                (format!("Delete {which}"), effect, format!("Deleted {which} for {host}."))
            }
            Prompt::Load(action) => {
                let route = if action == HostAction::LoadOnline { "online" } else { "offline" };
                let work = format::counted(deliveries.into(), "delivery");
                let effect = format!(
                    "The host's route becomes {route}, and it takes its {work} over its link. \
                     Its agent next tries that at its pull interval, or on “jobdeck agent pull”."
                );
                (format!("Load as {route}"), effect, format!("Loaded back to the queue: {host} is now {route}."))
            }
        };
        let title = format!("{confirm}: {host}");
        let submit = move |()| {
            let done = done.clone();
            submission.send(send(host.clone(), prompt), move |()| {
                self.toasts.done(done);
                on_close.run(());
            });
        };
        view! {
            <FormDialog
                title
                confirm
                dangerous=matches!(prompt, Prompt::Delete(_))
                submission
                on_submit=Callback::new(submit)
                on_close
            >
                <p>{effect}</p>
            </FormDialog>
        }
        .into_any()
    }
}

async fn send(host: String, prompt: Prompt) -> Answer<()> {
    match prompt {
        Prompt::View(_) => Ok(()),
        Prompt::Delete(pack) => api::fleet::delete_transfer(&host, pack).await,
        Prompt::Load(action) => {
            let results = api::fleet::act_on_hosts(&HostAct { action, hosts: vec![host], reason: None }).await?;
            let refusal = results.into_iter().find_map(|result| result.refusal);
            refusal.map_or(Ok(()), |refusal| Err(api::problem(api::CONFLICT, format::message(&refusal))))
        }
    }
}

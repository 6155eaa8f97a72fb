//! Join tokens, which are shown this once.

use jobdeck_model::host::api::Invitation;
use leptos::prelude::*;

use crate::{
    format,
    ui::{CopyButton, Dialog, download_button},
};

const COMMAND: &str = "jobdeck agent --data jobdeck-agent --join";

pub fn invitations_dialog(invitations: &[Invitation], on_close: Callback<()>) -> AnyView {
    let (title, about, label, text, file_name, file) = match invitations {
        [Invitation { name, join_token }] => (
            format!("Join token of {name}"),
            "Run this on the host. Or carry the file there, and give its path in place of the token.".into(),
            "Command",
            format!("{COMMAND} {join_token}"),
            format!("{name}.token"),
            format!("{join_token}\n"),
        ),
        _ => {
            let lines: String = invitations.iter().map(|it| format!("{},{}\n", it.name, it.join_token)).collect();
            let table = format!("name,join_token\n{lines}");
            let title = format!("Join tokens of {}", format::counted(invitations.len() as u64, "host"));
            (
                title,
                format!("On each host, run “{COMMAND} TOKEN” with its own."),
                "Tokens",
                table.clone(),
                "join-tokens.csv".into(),
                table,
            )
        }
    };
    let (download, shown) = (download_button("Download", file_name, &file), text.clone());
    view! {
        <Dialog title on_close attr:class="roomy invitations">
            <p>{about}</p>
            <div class="secret">
                <p>"A token works once, and is not shown again."</p>
                <output aria-label=label tabindex="0">{shown}</output>
                <div class="buttons"><CopyButton text />{download}</div>
            </div>
            <footer><button class="button primary" on:click=move |_| on_close.run(())>"Done"</button></footer>
        </Dialog>
    }
    .into_any()
}

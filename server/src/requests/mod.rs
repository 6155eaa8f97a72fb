//! Request files: a `NAME.job` in the request folder submits a run, `NAME.status` tells of it, and `NAME.kil` stops it.

mod desk;
mod folder;
pub mod form;
mod status;
mod writers;

use std::{path::PathBuf, thread, time::Duration};

use tokio::runtime::Handle;

use self::desk::Desk;
pub use self::folder::Folder;
use crate::http::App;

const LOOK_EVERY: Duration = Duration::from_millis(200);
/// While no folder is set, or the one that is set cannot be used.
const REST: Duration = Duration::from_secs(1);

/// Follows the setting for as long as the server runs.
pub fn serve(app: App, runtime: Handle) -> std::io::Result<()> {
    let work = move || {
        let (mut desk, mut complaint) = (None::<Desk>, None);
        loop {
            let outcome = chosen_folder(&app).and_then(|chosen| {
                if desk.as_ref().map(Desk::path) != chosen.as_deref() {
                    desk = chosen.map(|path| Desk::open(Folder::at(path), app.clone(), runtime.clone())).transpose()?;
                }
                desk.as_mut().map_or(Ok(()), Desk::attend)
            });
            let fault = outcome.err().map(|error| format!("{error:#}"));
            if let Some(fault) = fault.as_ref().filter(|_| fault != complaint) {
                tracing::warn!("request files are not being served: {fault}");
            }
            thread::sleep(if desk.is_some() && fault.is_none() { LOOK_EVERY } else { REST });
            complaint = fault;
        }
    };
    thread::Builder::new().name("requests".into()).spawn(work).map(drop)
}

fn chosen_folder(app: &App) -> anyhow::Result<Option<PathBuf>> {
    Ok(app.store.read()?.setup()?.settings.request_folder.map(PathBuf::from))
}

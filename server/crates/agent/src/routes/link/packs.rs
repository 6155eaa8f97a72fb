//! Moves packs over a link, one at a time each way, going on where a cut transfer ended.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    fs::File,
    os::unix::fs::FileExt,
};

use anyhow::{Result, bail};
use jobdeck_client::Client;
use jobdeck_model::pack::PackName;
use jobdeck_pack::{link::Stored, mail::Parcel};
use tokio::time::{Instant, sleep_until};

use super::{LONGEST_PAUSE, back_off};
use crate::{
    Agent, Link, blocking,
    desk::{Desk, Way},
};

/// Small enough for a slow link to take within a request's time.
const UPLOAD_BYTES: u64 = 512 << 10;
/// A pack that has failed so often no longer keeps an offline host on the line.
const PATIENCE: u32 = 8;

pub async fn keep_moving(agent: &Agent, client: &Client) {
    let (down, up) = (Mover::default(), Mover::default());
    let downloads =
        down.keep(agent, "downloading", Desk::missing_packs, async |pack| download(agent, client, pack).await);
    let uploads = up.keep(agent, "uploading", Desk::own_packs, async |pack| upload(agent, client, pack).await);
    let tell = async {
        let mut changes = agent.changed.subscribe();
        loop {
            let is_moving_packs = {
                let desk = agent.desk();
                down.has_work(&desk.missing_packs()) || up.has_work(&desk.own_packs())
            };
            if agent.desk().link != (Link::Connected { is_moving_packs }) {
                agent.change(|desk| desk.link = Link::Connected { is_moving_packs });
            }
            changes.changed().await.ok();
        }
    };
    tokio::join!(downloads, uploads, tell);
}

/// What has become of the packs of one direction on this link.
#[derive(Default)]
struct Mover(RefCell<HashMap<PackName, Try>>);

#[derive(Clone, Copy)]
enum Try {
    Done,
    Failed { times: u32, again_at: Instant },
}

impl Mover {
    fn has_work(&self, wanted: &[Parcel]) -> bool {
        wanted.iter().any(|pack| match self.0.borrow().get(&pack.name) {
            Some(Try::Failed { times, .. }) => *times < PATIENCE,
            tried => tried.is_none(),
        })
    }

    /// Those to be tried now, of one stream; and when the next of the others is due.
    fn due(&self, wanted: Vec<Parcel>) -> (Vec<Parcel>, Option<Instant>) {
        let (mut tries, now) = (self.0.borrow_mut(), Instant::now());
        let names: HashSet<_> = wanted.iter().map(|pack| pack.name).collect();
        tries.retain(|name, _| names.contains(name));
        let due_at = |pack: &Parcel| match tries.get(&pack.name) {
            None => Some(now),
            Some(Try::Failed { again_at, .. }) => Some(*again_at),
            Some(Try::Done) => None,
        };
        let (later, mut due) = (wanted.iter().filter_map(due_at).min(), wanted);
        due.retain(|pack| due_at(pack).is_some_and(|at| at <= now));
        let stream = due.first().map(|pack| pack.name.stream);
        due.retain(|pack| Some(pack.name.stream) == stream);
        (due, later)
    }

    /// The desk hears of a stream's packs together, since looking through a backlog for each would take too long.
    async fn keep(
        &self,
        agent: &Agent,
        doing: &'static str,
        wanted: fn(&Desk) -> Vec<Parcel>,
        carry: impl AsyncFn(Parcel) -> Result<()>,
    ) {
        let mut changes = agent.changed.subscribe();
        loop {
            changes.mark_unchanged();
            let (due, later) = self.due(wanted(&agent.desk()));
            if later.is_none() {
                agent.desk().set_fault(Way::Link, doing, None);
            }
            if due.is_empty() {
                tokio::select! {
                    _ = changes.changed() => {}
                    () = sleep_until(later.unwrap_or_else(Instant::now)), if later.is_some() => {}
                }
                continue;
            }
            for pack in due {
                let outcome = carry(pack).await;
                self.note(pack.name, outcome.is_ok());
                if let Err(error) = outcome {
                    agent.desk().set_fault(Way::Link, doing, Some(format!("{doing} {} failed: {error:#}", pack.name)));
                }
            }
            agent.change(|_| ());
        }
    }

    fn note(&self, pack: PackName, has_moved: bool) {
        let mut tries = self.0.borrow_mut();
        let times = if let Some(Try::Failed { times, .. }) = tries.get(&pack) { *times + 1 } else { 1 };
        let failed = Try::Failed { times, again_at: Instant::now() + back_off(times, LONGEST_PAUSE) };
        tries.insert(pack, if has_moved { Try::Done } else { failed });
    }
}

async fn download(agent: &Agent, client: &Client, Parcel { name, bytes }: Parcel) -> Result<()> {
    let (shelf, signer) = {
        let desk = agent.desk();
        (desk.shelf.clone(), desk.identity.token.server_key)
    };
    let mut partial = shelf.partial(name)?;
    if partial.length() < bytes {
        let mut download = client.download_pack(name, partial.length()).await?;
        while partial.length() < bytes {
            let Some(chunk) = download.next().await? else { bail!("the server sent less than the orders name") };
            partial.append(chunk.as_ref())?;
        }
    }
    Ok(blocking(move || shelf.admit(partial, name, &signer)).await?)
}

async fn upload(agent: &Agent, client: &Client, Parcel { name, bytes }: Parcel) -> Result<()> {
    let file = File::open(agent.desk().shelf.path(name))?;
    // Asking where to resume would cost a small pack as much as sending it.
    let (mut offset, mut size) = (0, if bytes <= UPLOAD_BYTES / 8 { bytes } else { 0 });
    loop {
        let mut chunk = vec![0; size as usize];
        file.read_exact_at(&mut chunk, offset)?;
        let stored: Stored = client.upload_pack(name, offset, bytes, chunk).await?;
        if stored.bytes >= bytes {
            return Ok(());
        }
        if size > 0 && stored.bytes == offset {
            bail!("the server takes none of it");
        }
        (offset, size) = (stored.bytes, UPLOAD_BYTES.min(bytes - stored.bytes));
    }
}

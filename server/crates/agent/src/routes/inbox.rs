//! Tells when the inbox may have changed.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use tokio::net::unix::pipe::Receiver;

/// A network share gives no events.
const LOOK_EVERY: Duration = Duration::from_secs(30);
const LOOK_CLOSELY_EVERY: Duration = Duration::from_millis(500);
/// One trip's files then mostly come in one pass.
const GATHER: Duration = Duration::from_millis(100);
const EVENT_BYTES: usize = 4096;

pub struct Watch {
    folder: PathBuf,
    /// From inotify, read like a pipe. None if the user has no instance left.
    events: Option<Receiver>,
}

impl Watch {
    pub fn new(folder: &Path) -> Self {
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        Self { folder: folder.into(), events: events.and_then(|events| Receiver::from_owned_fd_unchecked(events).ok()) }
    }

    /// To be called before each look, since the folder may have been replaced. False if a change could go untold.
    pub fn arm(&self) -> bool {
        if !self.folder.exists() {
            jobdeck_runner::files::create_private_dir(&self.folder).ok();
        }
        let Some(events) = &self.events else { return false };
        while rustix::io::read(events, &mut [0; EVENT_BYTES]).is_ok() {}
        let changes = WatchFlags::CREATE | WatchFlags::CLOSE_WRITE | WatchFlags::MOVED_TO | WatchFlags::MOVE_SELF;
        let (mut folders, mut is_armed) = (vec![self.folder.clone()], true);
        while let Some(folder) = folders.pop() {
            is_armed &= inotify::add_watch(events, &folder, changes).is_ok();
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            folders.extend(entries.filter(|it| it.file_type().is_ok_and(|it| it.is_dir())).map(|it| it.path()));
        }
        is_armed
    }

    pub fn is_empty(&self) -> bool {
        fs::read_dir(&self.folder).is_ok_and(|mut entries| entries.next().is_none())
    }

    pub async fn wait(&self, closely: bool) {
        let event = async {
            let events = self.events.as_ref()?;
            while events.try_read(&mut [0; EVENT_BYTES]).is_err() {
                events.readable().await.ok()?;
            }
            tokio::time::sleep(GATHER).await;
            Some(())
        };
        tokio::select! {
            Some(()) = event => {}
            () = tokio::time::sleep(if closely { LOOK_CLOSELY_EVERY } else { LOOK_EVERY }) => {}
        }
    }
}

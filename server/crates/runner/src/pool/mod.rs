//! The server's side: a thread that keeps a pool of supervisors, passes orders to them and reports from them.

mod dispatcher;
mod handle;
mod recovery;

use std::{
    ffi::OsString,
    io,
    path::PathBuf,
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
};

use jobdeck_model::work::{AttemptId, Order, Report};

use self::{dispatcher::Dispatcher, recovery::Fate};
use crate::{
    folder::Folder,
    identity::Place,
    os::{Bell, Cgroup},
};

pub struct Config {
    /// The data folder, in which the runner owns `work/` and `logs/`. Only one runner may have it open.
    pub dir: PathBuf,
    /// The program and leading arguments that reach [`supervise`](crate::supervise).
    pub supervisor: Vec<OsString>,
}

/// Carries out orders on this machine. Dropping it leaves running attempts to their supervisors.
pub struct Runner {
    host: Arc<Host>,
    thread: Option<JoinHandle<()>>,
}

/// What the pool's threads share.
struct Host {
    folder: Folder,
    place: Place,
    supervisor: Vec<OsString>,
    cgroup: Option<Cgroup>,
    events: mpsc::Sender<Event>,
    bell: Bell,
}

enum Event {
    Order(Order),
    /// The attempt's supervisor is out of reach, and this is what became of it.
    Recovered(AttemptId, Fate),
    Close,
}

/// Twice the cores, and at least 4.
pub fn default_slots() -> u32 {
    (2 * thread::available_parallelism().map_or(1, |cores| cores.get() as u32)).max(4)
}

impl Runner {
    /// `unfinished` are the attempts that the store holds as running or stopping; the caller then sends `Start` for
    /// each, or only `Stop`. What is left of any other attempt is swept away, its processes included.
    ///
    /// `on_report` is called from one thread, in order. No order is carried out while it runs.
    pub fn open(
        config: Config,
        unfinished: &[AttemptId],
        on_report: impl Fn(Report) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let folder = Folder::create(&config.dir)?;
        let (events, inbox) = mpsc::channel();
        let host = Arc::new(Host {
            place: Place::of(&folder)?,
            folder,
            supervisor: config.supervisor,
            cgroup: Cgroup::own(),
            events,
            bell: Bell::new()?,
        });
        recovery::take_over(&host, unfinished)?;
        let dispatcher = Dispatcher::new(host.clone(), Box::new(on_report));
        let thread = thread::Builder::new().name("runner".into()).spawn(move || dispatcher.run(&inbox))?;
        Ok(Self { host, thread: Some(thread) })
    }

    /// Never blocks and never fails: a failure to start comes back as a failed report.
    pub fn send(&self, order: Order) {
        self.host.post(Event::Order(order));
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.host.post(Event::Close);
        // `on_report` may hold the last reference to this runner.
        if let Some(dispatcher) = self.thread.take().filter(|it| it.thread().id() != thread::current().id()) {
            _ = dispatcher.join();
        }
    }
}

impl Host {
    fn post(&self, event: Event) {
        // Once the runner is closed, the next one finds the same facts on disk.
        if self.events.send(event).is_ok() {
            self.bell.ring();
        }
    }

    /// For work that waits on processes.
    fn in_background(self: &Arc<Self>, work: impl FnOnce(&Self) + Send + 'static) {
        let (hand_over, receive) = mpsc::channel::<Box<dyn FnOnce(&Self) + Send>>();
        let host = self.clone();
        _ = thread::Builder::new().name("runner-sweep".into()).spawn(move || receive.recv().map(|work| work(&host)));
        // If no thread can be had, as in a fork bomb, late is better than never.
        if let Err(mpsc::SendError(work)) = hand_over.send(Box::new(work)) {
            work(self);
        }
    }
}

//! The ways to the server. All are always at hand, and each does what the orders' route needs of it.

mod arrivals;
mod departures;
mod inbox;
mod link;

use std::{sync::Arc, time::Duration};

use jobdeck_pack::{
    Direction, Result,
    carrier::{Carrier, Folder, Storage},
};
use tokio::sync::{mpsc, oneshot};

use crate::{
    Agent,
    desk::{Desk, Way},
};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const GROWTH: f64 = 1.5;

/// A sentence on what a way did, or on why it could not. None if it has nothing to do with this host.
type Outcome = Option<Result<String, String>>;

/// Has a way do its round at once.
#[derive(Clone)]
pub struct Bell(mpsc::UnboundedSender<oneshot::Sender<Outcome>>);

/// A way's end of its bell.
struct Callers {
    rings: mpsc::UnboundedReceiver<oneshot::Sender<Outcome>>,
    waiting: Vec<oneshot::Sender<Outcome>>,
}

#[derive(Clone)]
pub struct Bells {
    pub link: Bell,
    pub inbox: Bell,
    pub outbox: Bell,
    pub from_cloud: Bell,
    pub to_cloud: Bell,
}

/// Where the files of one way and direction lie.
#[derive(Clone, PartialEq)]
enum Place {
    Folder(std::path::PathBuf),
    Cloud { url: String, host: String, direction: Direction, shelf: std::path::PathBuf },
}

/// The future ends only if the server refuses the join token.
pub fn serve(agent: &Arc<Agent>) -> (Bells, impl Future<Output = anyhow::Error>) {
    let spawn = |serve: fn(Arc<Agent>, Callers) -> tokio::task::JoinHandle<()>| {
        let (bell, callers) = bell();
        (bell, serve(agent.clone(), callers))
    };
    let (inbox, a) = spawn(|agent, callers| tokio::spawn(arrivals::read_inbox(agent, callers)));
    let (from_cloud, b) = spawn(|agent, callers| tokio::spawn(arrivals::read_cloud(agent, callers)));
    let (outbox, c) = spawn(|agent, callers| tokio::spawn(departures::keep(agent, Way::Folder, callers)));
    let (to_cloud, d) = spawn(|agent, callers| tokio::spawn(departures::keep(agent, Way::Cloud, callers)));
    let (link, callers) = bell();
    let served = async move {
        tokio::select! {
            refusal = link::keep(agent, callers) => refusal,
            Err(failure) = async { tokio::try_join!(a, b, c, d) } => failure.into(),
        }
    };
    (Bells { link, inbox, outbox, from_cloud, to_cloud }, served)
}

fn bell() -> (Bell, Callers) {
    let (bell, rings) = mpsc::unbounded_channel();
    (Bell(bell), Callers { rings, waiting: Vec::new() })
}

impl Bell {
    pub async fn ring(&self) -> Outcome {
        let (caller, outcome) = oneshot::channel();
        self.0.send(caller).ok()?;
        outcome.await.ok()?
    }
}

impl Callers {
    async fn ring(&mut self) {
        match self.rings.recv().await {
            Some(caller) => self.waiting.push(caller),
            None => std::future::pending().await,
        }
    }

    fn answer(&mut self, outcome: &Outcome) {
        self.waiting.drain(..).for_each(|caller| drop(caller.send(outcome.clone())));
    }
}

impl Place {
    fn of_cloud(desk: &Desk, direction: Direction) -> Option<Self> {
        let (host, shelf) = (desk.identity.token.host.clone(), desk.shelf.dir().into());
        Some(Self::Cloud { url: desk.storage()?, host, direction, shelf })
    }

    /// Made for each round, so that a resting agent holds no client. It blocks.
    fn carrier(&self) -> Result<Box<dyn Carrier>> {
        Ok(match self {
            Self::Folder(path) => Box::new(Folder::new(path)),
            Self::Cloud { url, host, direction, shelf } => {
                Box::new(Storage::new(url)?.carrier(host, *direction, &jobdeck_pack::Shelf::new(shelf)))
            }
        })
    }
}

/// The pause after so many failures. It is partly random, so that hosts do not all come back at once.
fn back_off(failures: u32, longest: Duration) -> Duration {
    let pause = (FIRST_PAUSE.as_secs_f64() * GROWTH.powf(failures.into())).min(longest.as_secs_f64());
    Duration::from_secs_f64(pause * (0.5 + fastrand::f64() / 2.0))
}

//! How far a capture is behind. It has a thread of its own, since that matters most while the others are stuck.

use std::{
    sync::{
        Mutex, MutexGuard, PoisonError,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use jobdeck_model::time::Timestamp;

use crate::{Event, pipeline::Context};

const TELL_EVERY: Duration = Duration::from_millis(500);
/// A source's log grows a little even while nothing happens, and that is no news.
const NOTABLE_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub struct Gauge(Mutex<State>);

#[derive(Default)]
struct State {
    /// That of the latest commit.
    lag_ms: Option<u64>,
    /// Since when the changes that are not yet committed have waited.
    waiting_since: Option<Timestamp>,
    retained_bytes: Option<u64>,
    told: Option<(u64, Option<u64>)>,
}

impl Gauge {
    /// Tells the listener what is new for as long as `work` lasts, and then what the source retains.
    pub fn watch<T>(&self, context: &Context<'_>, work: impl FnOnce() -> T) -> T {
        let outcome = thread::scope(|scope| {
            let (_at_work, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(TELL_EVERY) == Err(RecvTimeoutError::Timeout) {
                    let news = self.state().take_news();
                    news.into_iter().for_each(|event| context.tell(event));
                }
            });
            work()
        });
        context.tell(Event::Behind { lag_ms: None, retained_bytes: self.state().retained_bytes });
        outcome
    }

    /// The lag grows until `applied`.
    pub fn waiting(&self, since: Timestamp) {
        self.state().waiting_since = Some(since);
    }

    /// With the time of the last change, if there was one.
    pub fn applied(&self, last: Option<Timestamp>) {
        let mut state = self.state();
        (state.lag_ms, state.waiting_since) = (Some(last.map_or(0, age_ms)), None);
    }

    pub fn retained(&self, bytes: Option<u64>) {
        self.state().retained_bytes = bytes;
    }

    /// For a listener that has started afresh.
    pub fn tell_again(&self) {
        self.state().told = None;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn take_news(&mut self) -> Option<Event> {
        let (lag_ms, retained_bytes) = (self.lag_ms.max(self.waiting_since.map(age_ms))?, self.retained_bytes);
        let is_known = |(lag, retained): (u64, Option<u64>)| {
            let is_near = retained.unwrap_or(0).abs_diff(retained_bytes.unwrap_or(0)) < NOTABLE_BYTES;
            lag == lag_ms && is_near && retained.is_some() == retained_bytes.is_some()
        };
        (!self.told.is_some_and(is_known)).then(|| {
            self.told = Some((lag_ms, retained_bytes));
            Event::Behind { lag_ms: Some(lag_ms), retained_bytes }
        })
    }
}

fn age_ms(time: Timestamp) -> u64 {
    Timestamp::now().since(time).0.max(0).unsigned_abs()
}

//! A network between an agent and the server that a test can cut.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex, Weak},
    thread,
};

use super::wait_until;

pub struct Relay {
    address: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    is_cut: bool,
    /// Connections from an earlier era stay open, and nothing passes them.
    era: u32,
    carried: usize,
    /// Nothing passes once so many bytes have.
    limit: Option<usize>,
    sockets: Vec<TcpStream>,
}

impl Relay {
    pub fn to(target: String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self { address: listener.local_addr().unwrap().to_string(), state: Arc::default() };
        let weak = Arc::downgrade(&relay.state);
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let Some(state) = weak.upgrade() else { return };
                let mut state = state.lock().unwrap();
                let Some(far) = (!state.is_cut).then(|| TcpStream::connect(&target).ok()).flatten() else { continue };
                for (from, to) in [(&near, &far), (&far, &near)] {
                    to.set_nodelay(true).ok();
                    state.sockets.push(from.try_clone().unwrap());
                    let (ends, weak, era) = ([from, to].map(|it| it.try_clone().unwrap()), weak.clone(), state.era);
                    thread::spawn(move || carry(ends, &weak, era));
                }
            }
        });
        relay
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Both ends see their connections close, and new ones fail.
    pub fn cut(&self) {
        let mut state = self.state.lock().unwrap();
        (state.is_cut, state.limit) = (true, None);
        state.sockets.drain(..).for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
    }

    pub fn mend(&self) {
        self.state.lock().unwrap().is_cut = false;
    }

    /// The present connections fall silent without closing, as when a router has forgotten them. New ones work.
    pub fn forget_connections(&self) {
        self.state.lock().unwrap().era += 1;
    }

    /// In both directions together.
    pub fn bytes_carried(&self) -> usize {
        self.state.lock().unwrap().carried
    }

    /// Calls `start`, and returns once so many more bytes have passed. No more do until the relay is cut.
    pub fn stall_after<T>(&self, bytes: usize, start: impl FnOnce() -> T) -> T {
        let limit = self.bytes_carried() + bytes;
        self.state.lock().unwrap().limit = Some(limit);
        let started = start();
        wait_until("a transfer to get so far", || self.bytes_carried() >= limit);
        started
    }
}

fn carry([mut from, mut to]: [TcpStream; 2], state: &Weak<Mutex<State>>, era: u32) -> Option<()> {
    let mut buffer = [0; 16 * 1024];
    loop {
        let count = from.read(&mut buffer).unwrap_or(0);
        let state = state.upgrade()?;
        let mut state = state.lock().unwrap();
        if state.era != era || state.limit.is_some_and(|limit| state.carried >= limit) {
            return None;
        }
        state.carried += count;
        drop(state);
        if count == 0 || to.write_all(&buffer[..count]).is_err() {
            return to.shutdown(Shutdown::Write).ok();
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.cut();
        // Wakes the listener, which then ends.
        self.state = Arc::default();
        TcpStream::connect(&self.address).ok();
    }
}

//! Runs work that may go on until the process is told to stop.

use std::{
    process,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use jobdeck_replicate::{Error, Listener, Result, TableResult, Work};
use tokio::signal::unix::{SignalKind, signal};

/// A snapshot or a huge transaction is not waited for. It is undone, as after a kill.
const PATIENCE: Duration = Duration::from_secs(5);
/// As a shell reports SIGTERM.
const TERMINATED: i32 = 143;

/// A continuous capture takes SIGTERM or SIGINT as the order to end at its next commit.
pub fn run(work: &Work, streams: bool, listener: Listener) -> Result<Vec<TableResult>> {
    static STOP: AtomicBool = AtomicBool::new(false);
    if streams {
        watch(&STOP).map_err(|fault| Error::caused("Cannot listen for signals", &fault))?;
    }
    jobdeck_replicate::run_until(work, listener, &STOP)
}

fn watch(stop: &'static AtomicBool) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let (mut terminate, mut interrupt) = {
        let _within = runtime.enter();
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?)
    };
    thread::spawn(move || {
        runtime.block_on(async { tokio::select!(_ = terminate.recv() => (), _ = interrupt.recv() => ()) });
        stop.store(true, Ordering::Relaxed);
        thread::sleep(PATIENCE);
        process::exit(TERMINATED)
    });
    Ok(())
}

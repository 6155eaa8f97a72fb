//! The same scripts in the same shell, with nothing recorded.

use std::{
    fs::{self, File},
    process::Command,
    time::{Instant, SystemTime},
};

use anyhow::{Context, Result, ensure};
use tokio::time::sleep;

use super::{DO_NOTHING, PAUSE, PRINT_TIME, wait_ms};
use crate::{
    Options,
    server::SLOTS,
    table::{Section, per_second},
};

pub async fn measure(options: &Options, section: &mut Section) -> Result<()> {
    let folder = options.throwaway_folder()?;
    let scripts = folder.path().join("scripts");
    fs::write(&scripts, format!("{DO_NOTHING}\n").repeat(options.backlog as usize))?;
    let mut xargs = Command::new("xargs");
    xargs.args([&format!("-P{SLOTS}"), "-n1", "bash", "-e", "-o", "pipefail", "-c"]).stdin(File::open(scripts)?);
    let started = Instant::now();
    ensure!(xargs.status().context("cannot run xargs")?.success(), "xargs failed");
    section.record(&format!("xargs -P{SLOTS}, runs/s"), per_second(options.backlog, started.elapsed()));

    let mut waits = Vec::new();
    for _ in 0..options.samples {
        sleep(PAUSE).await;
        waits.push(wait_ms(SystemTime::now(), &Command::new("/bin/bash").args(["-c", PRINT_TIME]).output()?.stdout)?);
    }
    section.record_waits("One spawn to the script's first line", &waits);
    Ok(())
}

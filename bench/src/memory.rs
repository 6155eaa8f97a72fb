//! What Linux tells of a process's memory.

use std::fs;

use anyhow::{Context, Result};

/// The proportional set size, in which a shared page is divided among the processes that use it.
pub fn pss_mib(pid: u32) -> Result<f64> {
    mib(&format!("/proc/{pid}/smaps_rollup"), "Pss:")
}

pub fn peak_resident_mib(pid: u32) -> Result<f64> {
    mib(&format!("/proc/{pid}/status"), "VmHWM:")
}

fn mib(path: &str, field: &str) -> Result<f64> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
    let kib = text.lines().find_map(|line| line.strip_prefix(field)?.strip_suffix("kB")?.trim().parse::<f64>().ok());
    Ok(kib.with_context(|| format!("{path} has no {field}"))? / 1024.0)
}

//! What the agent must not forget, as a file of lines that is only added to.
//!
//! One sync makes all earlier lines durable too. So only an attempt's start needs one, and a power cut takes away a
//! tail that is safe to lose.

mod memory;

use std::{fs::File, io::Write, path::PathBuf, time::SystemTime};

use anyhow::{Context, Result};
use jobdeck_model::time::Timestamp;
use jobdeck_runner::files;

pub use self::memory::{Fate, Finished, Line, Memory, Note, Page, Subject};
use crate::Home;

const FILE: &str = "journal.jsonl";
/// It is written afresh when it has grown by this, and has doubled.
const SLACK_BYTES: usize = 256 << 10;
/// A receipt's number is a stamp with a count in these bits. Only stamps are saved, and each start draws a new one.
const COUNT_BITS: u32 = 16;

pub struct Journal {
    pub memory: Memory,
    path: PathBuf,
    /// None after a failed write, which may have left half a line.
    file: Option<File>,
    bytes: usize,
    fresh_bytes: usize,
    /// The last that this process has drawn.
    receipt: Option<u64>,
}

impl Journal {
    /// Also says whether lines may be missing, because the file is damaged, gone, or a copy.
    pub fn read(home: &Home) -> Result<(Memory, bool)> {
        let (mut memory, bytes) = (Memory::default(), home.read(FILE)?.unwrap_or_default());
        let (mut is_damaged, mut is_original) = (false, false);
        // A last line without its line break was cut short, and so was never synced.
        for line in bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n")) {
            match serde_json::from_slice(line) {
                Ok(Line::Born(at)) => is_original = at == birth(&File::open(home.file(FILE))?),
                Ok(line) => memory.apply(line),
                Err(_) => is_damaged = true,
            }
        }
        Ok((memory, is_damaged || !is_original))
    }

    /// The file is written with the first line or sync.
    pub fn new(home: &Home, memory: Memory) -> Self {
        Self { memory, path: home.file(FILE), file: None, bytes: 0, fresh_bytes: 0, receipt: None }
    }

    /// It counts at once. If the disk does not take it, the next sync tries again.
    pub fn add(&mut self, line: Line) {
        let text = text(&line);
        self.memory.apply(line);
        self.bytes += text.len();
        self.file.take_if(|file| file.write_all(&text).is_err());
        if self.file.is_none() || self.bytes > SLACK_BYTES + 2 * self.fresh_bytes {
            self.rewrite().ok();
        }
    }

    pub fn sync(&mut self) -> Result<()> {
        self.file.take_if(|file| file.sync_data().is_err());
        let synced = if self.file.is_none() { self.rewrite() } else { Ok(()) };
        synced.with_context(|| format!("cannot write {}", self.path.display()))
    }

    /// For what is better told to the server than kept back, also if the disk is full.
    pub fn try_sync(&mut self) {
        self.sync().unwrap_or_else(|error| tracing::warn!("{error:#}"));
    }

    fn rewrite(&mut self) -> std::io::Result<()> {
        self.file = None;
        let lines: Vec<u8> = self.memory.lines().flat_map(|line| text(&line)).collect();
        let fill = |file: &mut File| file.write_all(&[text(&Line::Born(birth(file))), lines.clone()].concat());
        self.file = Some(files::replace(&self.path, true, fill)?);
        (self.bytes, self.fresh_bytes) = (lines.len(), lines.len());
        Ok(())
    }

    /// Later receipts get numbers that no copy of the folder from before now knows. It needs a sync.
    pub fn stamp(&mut self) -> u64 {
        let first = self.coming_receipt();
        self.add(Line::Stamp(first >> COUNT_BITS));
        *self.receipt.insert(first)
    }

    /// The first number of a stamp that is drawn now.
    pub fn coming_receipt(&self) -> u64 {
        Timestamp::now().0.unsigned_abs().max((self.last_receipt() >> COUNT_BITS) + 1) << COUNT_BITS
    }

    pub fn next_receipt(&mut self) -> u64 {
        let is_usable = |next: &u64| next.trailing_zeros() < COUNT_BITS && *next > self.memory.receipt;
        let next = self.receipt.map(|last| last + 1).filter(is_usable).unwrap_or_else(|| {
            let first = self.stamp();
            self.try_sync();
            first
        });
        *self.receipt.insert(next)
    }

    /// No receipt from this folder has had a higher number.
    pub fn last_receipt(&self) -> u64 {
        let of_stamps = self.memory.stamps.last().map_or(0, |stamp| ((stamp + 1) << COUNT_BITS) - 1);
        self.receipt.unwrap_or(of_stamps).max(self.memory.receipt)
    }

    /// Whether the server has a receipt of which this folder knows nothing.
    pub fn has_missed(&self, receipt: u64) -> bool {
        receipt > self.memory.receipt && !self.memory.stamps.contains(&(receipt >> COUNT_BITS))
    }
}

/// No copy shares it. Some file systems do not keep it.
fn birth(file: &File) -> Option<SystemTime> {
    file.metadata().and_then(|metadata| metadata.created()).ok()
}

fn text(line: &Line) -> Vec<u8> {
    let mut text = serde_json::to_vec(line).expect("a line is JSON");
    text.push(b'\n');
    text
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn home() -> (tempfile::TempDir, Home) {
        let dir = tempfile::tempdir().unwrap();
        let home = Home::new(dir.path());
        home.create().unwrap();
        (dir, home)
    }

    fn reopened(home: &Home) -> Journal {
        Journal::new(home, Journal::read(home).unwrap().0)
    }

    #[test]
    fn a_cut_line_is_passed_over_and_a_damaged_one_is_told() {
        let (_dir, home) = home();
        let mut journal = reopened(&home);
        (1..30_000).for_each(|number| journal.add(Line::Orders(number)));
        assert!(fs::metadata(home.file(FILE)).unwrap().len() < 2 * SLACK_BYTES as u64);
        for (bytes, is_doubtful) in [(&b"{\"Orders\":7"[..], false), (b"\0\0\n", true)] {
            journal.file.as_ref().unwrap().write_all(bytes).unwrap();
            let (memory, has_gaps) = Journal::read(&home).unwrap();
            assert_eq!((memory.orders, has_gaps), (29_999, is_doubtful));
        }
    }

    #[test]
    fn a_restored_journal_misses_later_receipts_however_many_it_makes() {
        let (_dir, home) = home();
        let mut journal = reopened(&home);
        let early: Vec<_> = (0..70_000).map(|_| journal.next_receipt()).collect();
        let backup = fs::read(home.file(FILE)).unwrap();
        journal.stamp();
        let late = journal.next_receipt();
        assert!(early.is_sorted_by(|a, b| a < b) && early[69_999] < late);
        assert!(!reopened(&home).has_missed(late) && reopened(&home).last_receipt() >= late);

        fs::write(home.file(FILE), backup).unwrap();
        let mut restored = reopened(&home);
        assert!(restored.last_receipt() < late);
        while Timestamp::now().0.unsigned_abs() <= late >> COUNT_BITS {}
        assert!(restored.next_receipt() > late);
        assert!(restored.has_missed(late) && early.iter().all(|&number| !restored.has_missed(number)));
    }
}

//! Shows a run as it goes: a bar for each table on a terminal, and now and then a line elsewhere.

use std::{
    io::{self, Write},
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use indicatif::{MultiProgress, ProgressBar, ProgressState, ProgressStyle};
use jobdeck_model::{format, replication::Verbosity};
use jobdeck_replicate::Event;
use jobdeck_runner::Mask;

use crate::cli::{Output, failure::printable, output};

const LINE_EVERY: Duration = Duration::from_secs(10);

pub struct Progress {
    mask: Mask,
    output: Output,
    /// Differences are then the result, and no complaint.
    is_comparing: bool,
    bars: MultiProgress,
    tables: Mutex<Vec<Table>>,
    /// When a capture's lag was last printed.
    lag_line: Mutex<Instant>,
}

struct Table {
    name: String,
    /// While it is at work, with the time of its last line.
    bar: Option<(ProgressBar, Instant)>,
}

impl Progress {
    pub fn new(mask: Mask, output: Output, is_comparing: bool) -> Self {
        Self {
            mask,
            output,
            is_comparing,
            bars: MultiProgress::new(),
            tables: Mutex::default(),
            lag_line: Mutex::new(Instant::now()),
        }
    }

    pub fn planned(&self) -> usize {
        self.tables().len()
    }

    pub fn hear(&self, event: Event) {
        let mut tables = self.tables();
        match event {
            Event::Planned { tasks } => *tables = tasks.into_iter().map(|name| Table { name, bar: None }).collect(),
            Event::Started { task, estimate } => {
                tables[task].bar.take().into_iter().for_each(|(bar, _)| bar.finish_and_clear());
                let bar = self.bars.add(bar(estimate).with_prefix(printable(&tables[task].name)));
                tables[task].bar = Some((bar, Instant::now()));
            }
            Event::Progress { task, read } => {
                let Table { name, bar: Some((bar, last_line)) } = &mut tables[task] else { return };
                bar.set_position(read);
                if self.bars.is_hidden() && last_line.elapsed() >= LINE_EVERY {
                    *last_line = Instant::now();
                    self.line(false, &format!("{name}: {}", output::pace(read, Some(bar.per_sec() as u32))));
                }
            }
            Event::Log { level, text } => {
                match level == Verbosity::Normal || level == Verbosity::Quiet && self.is_comparing {
                    true if self.output.json => {}
                    is_result => self.line(is_result, &text),
                }
            }
            Event::Behind { lag_ms: Some(lag_ms), retained_bytes } => self.behind(lag_ms, retained_bytes),
            Event::Behind { .. } | Event::Packs(_) => {}
            Event::Finished { task, .. } => {
                tables[task].bar.take().into_iter().for_each(|(bar, _)| bar.finish_and_clear())
            }
        }
    }

    fn behind(&self, lag_ms: u64, retained_bytes: Option<u64>) {
        let mut last_line = self.lag_line.lock().unwrap_or_else(PoisonError::into_inner);
        if last_line.elapsed() >= LINE_EVERY {
            *last_line = Instant::now();
            let retained = retained_bytes.map(|bytes| format!(", {} retained at the source", format::bytes(bytes)));
            self.line(false, &format!("lag {}{}", format::duration(lag_ms), retained.unwrap_or_default()));
        }
    }

    /// A reader that has gone does not stop the run.
    fn line(&self, is_result: bool, text: &str) {
        let text = printable(&self.mask.hide(text));
        self.bars
            .suspend(|| if is_result { writeln!(io::stdout(), "{text}") } else { writeln!(io::stderr(), "{text}") })
            .ok();
    }

    fn tables(&self) -> MutexGuard<'_, Vec<Table>> {
        self.tables.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn bar(estimate: Option<u64>) -> ProgressBar {
    let (bar, template) = match estimate.filter(|&rows| rows > 0) {
        Some(rows) => (ProgressBar::new(rows), "{prefix} {wide_bar} {pace}, of about {human_len}"),
        None => (ProgressBar::no_length(), "{prefix} {spinner} {pace}"),
    };
    let pace = |state: &ProgressState, text: &mut dyn std::fmt::Write| {
        text.write_str(&output::pace(state.pos(), Some(state.per_sec() as u32))).ok();
    };
    bar.with_style(ProgressStyle::with_template(template).expect("the template is well formed").with_key("pace", pace))
}

//! The server's own log goes to standard error, and its recent lines stay in memory for the API.

use std::{
    collections::VecDeque,
    fmt::{Debug, Write},
    io,
    sync::{Arc, Mutex, PoisonError},
};

use jobdeck_model::{
    server::{LOG_LINES, LogLine},
    time::Timestamp,
};
use tracing::{Event, Subscriber, field::Field};
use tracing_subscriber::{Layer, layer::Context, prelude::*};

const MAX_LINE_BYTES: usize = 2000;

#[derive(Clone, Default)]
pub struct RecentLog(Arc<Mutex<VecDeque<LogLine>>>);

impl RecentLog {
    pub fn install() -> Self {
        let log = Self::default();
        // Complaining of a failed write would panic, as when standard error is a file on a full disk.
        let printer = tracing_subscriber::fmt().with_writer(io::stderr).with_target(false).log_internal_errors(false);
        printer.finish().with(log.clone()).init();
        log
    }

    pub fn after(&self, number: u64) -> Vec<LogLine> {
        let lines = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        lines.iter().filter(|line| line.number > number).cloned().collect()
    }
}

impl<S: Subscriber> Layer<S> for RecentLog {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut whole = String::new();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            _ = if field.name() == "message" {
                write!(whole, "{value:?}")
            } else {
                write!(whole, " {field}={value:?}")
            };
        });
        // A line break in a user's text must not pass for a line of the server's.
        let text = whole[..whole.floor_char_boundary(MAX_LINE_BYTES)].replace(char::is_control, " ");

        let (mut lines, at) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), Timestamp::now());
        // Starting from the time in microseconds puts the numbers above an earlier server's.
        let number = lines.back().map_or(at.0.unsigned_abs() * 1000, |last| last.number + 1);
        if lines.len() == LOG_LINES {
            lines.pop_front();
        }
        lines.push_back(LogLine { number, at, level: event.metadata().level().to_string(), text });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_recent_lines_are_kept_and_each_is_one_short_line() {
        let log = RecentLog::default();
        tracing::subscriber::with_default(tracing_subscriber::registry().with(log.clone()), || {
            (0..LOG_LINES).for_each(|count| tracing::info!("line {count}"));
            tracing::warn!("a\nb {}", "é".repeat(MAX_LINE_BYTES));
        });
        let lines = log.after(0);
        assert_eq!((lines.len(), lines[0].text.as_str()), (LOG_LINES, "line 1"));
        let [last] = &log.after(lines[LOG_LINES - 2].number)[..] else { panic!("one line follows") };
        assert_eq!((last.level.as_str(), &last.text[..6], last.text.len()), ("WARN", "a b é", MAX_LINE_BYTES));
    }
}

//! How far a check column has been read, such that no row is ever missed.
//!
//! A transaction can commit long after it took its check values. So a run notes the greatest value, then which
//! transactions are open, and only then reads. That value becomes safe once a run has read again after all of those
//! transactions have ended; until then, runs read from the last safe value.

use std::{
    thread,
    time::{Duration, Instant},
};

use jobdeck_model::{job::Task, time::Period};
use serde::{Deserialize, Serialize};

use crate::{
    Error, Result,
    connectors::{Connection, End, Mark, Range, Rows, Scale, Selection},
    data::{Batch, Column, Type, calendar::MICROS_PER_DAY},
    sql::marks,
};

/// Before a first load, waiting this long for open transactions usually saves reading the whole table twice.
const FIRST_LOAD_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Position {
    /// Every row below it has been copied. Rows at it are read again, since more may join them.
    safe: Option<Saved>,
    /// The greatest value seen. A source that has less has been rewound.
    high: Option<Saved>,
    /// A value that will be safe once these transactions have ended.
    pending: Option<(Saved, Vec<String>)>,
    /// Where a load in windows goes on, if that is past `safe`.
    resume: Option<Saved>,
}

/// As text, since JSON's numbers are too small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
struct Saved(Mark);

/// A task's check column, and the settings that are measured on it.
pub struct Check {
    pub column: Column,
    scale: Scale,
    start: Option<Mark>,
    window: Option<Mark>,
    overlap: Mark,
}

/// One run's way from the saved position to the source's present.
pub struct Route {
    from: Option<Mark>,
    before: Position,
    after: Position,
    pub was_rewound: bool,
    /// A row whose check value lies far in the future.
    pub outlier: Option<String>,
}

impl Route {
    pub fn starts_afresh(&self) -> bool {
        self.before.resume.or(self.before.safe).is_none()
    }

    pub fn found_no_mark(&self) -> bool {
        self.after.high.is_none()
    }
}

type Parser = fn(&str) -> Option<Mark>;

impl Check {
    pub fn new(column: Column, scale: Scale, task: &Task) -> Result<Self> {
        let setting = |name: &str, text: Option<&str>, read: Parser, example: &str| {
            let fault =
                |text| Error::usage(format!("`{text}` is no `{name}` for this check column. Write it as {example}."));
            text.map(|text| read(text.trim()).ok_or_else(|| fault(text).in_column(&column.name))).transpose()
        };
        let (value, length, examples, overlap): (Parser, Parser, _, _) = match scale {
            Scale::Integer => {
                (|text| text.parse().ok(), |text| text.parse().ok().filter(|&n| n > 0), ["1000"; 2], 1000)
            }
            Scale::Time => (
                time_mark,
                |text| Some(Mark::from(text.parse::<Period>().ok()?.0) * 1000),
                ["2027-01-31", "7d"],
                300_000_000,
            ),
        };
        Ok(Self {
            start: setting("start", task.start.as_deref(), value, examples[0])?,
            window: setting("window", task.window.as_deref(), length, examples[1])?,
            overlap: setting("overlap", task.overlap.as_deref(), length, examples[1])?.unwrap_or(overlap),
            column,
            scale,
        })
    }

    /// All the rows that the task is about.
    pub fn whole(&self) -> Range {
        self.range(self.start, None, true)
    }

    pub fn route(&self, source: &mut dyn Connection, selection: &Selection, saved: Position) -> Result<Route> {
        let (high, outlier) = self.greatest(source, selection)?;
        let was_rewound = high < saved.high;
        let before = if was_rewound { Position::default() } else { saved };
        let mut after = Position { high, resume: None, ..before.clone() };
        match (high, open_transactions(source, before.safe.is_none())?) {
            (None, _) => {}
            (Some(high), None) => after.safe = after.safe.max(Some(Saved(high.0.saturating_sub(self.overlap)))),
            (Some(high), Some(open)) => {
                // A resumed load does not look back to `safe`, so it settles nothing.
                if before.resume.is_none() {
                    let settled =
                        after.pending.take_if(|(_, waited_for)| !waited_for.iter().any(|each| open.contains(each)));
                    after.safe = after.safe.max(settled.map(|(mark, _)| mark)).max(open.is_empty().then_some(high));
                }
                after.pending = after.pending.or((after.safe < Some(high)).then_some((high, open)));
            }
        }
        let from = before.resume.or(before.safe).map(|mark| mark.0).max(self.start);
        Ok(Route { from, before, after, was_rewound, outlier })
    }

    /// The rows of the next commit, the position after it, and whether it is the last.
    pub fn next(
        &self,
        route: &mut Route,
        source: &mut dyn Connection,
        selection: &Selection,
        in_windows: bool,
    ) -> Result<(Range, Position, bool)> {
        let end = match self.window.filter(|_| in_windows) {
            // Starting at a row that exists skips the gaps.
            Some(window) => self
                .extreme(source, selection, End::Least, route.from, None)?
                .map(|least| Saved(least.saturating_add(window))),
            None => None,
        };
        let Some(end) = end.filter(|&end| Some(end) <= route.after.high) else {
            return Ok((self.range(route.from, None, true), route.after.clone(), true));
        };
        let safe = route.after.safe.min(Some(end)).max(route.before.safe);
        let position = Position { safe, resume: (safe != Some(end)).then_some(end), ..route.after.clone() };
        Ok((self.range(route.from.replace(end.0), Some(end.0), false), position, false))
    }

    /// A time in the future is never the position, or the rows written until then would be missed.
    fn greatest(&self, source: &mut dyn Connection, selection: &Selection) -> Result<(Option<Saved>, Option<String>)> {
        let greatest = self.extreme(source, selection, End::Greatest, None, None)?;
        let now = (self.scale == Scale::Time).then(|| source.now(&self.column)).transpose()?;
        let Some(now) = now.filter(|&now| greatest.is_none_or(|greatest| greatest > now)) else {
            return Ok((greatest.map(Saved), None));
        };
        let range = Some(self.range(Some(now + Mark::from(MICROS_PER_DAY)), None, false));
        let far = Selection { range, limit: Some(1), ..selection.clone() };
        let outlier = Rows::gather(|rows| source.read(&far, rows))?.rows().next().map(|row| row.describe(&far.schema));
        Ok((self.extreme(source, selection, End::Greatest, None, Some(now))?.map(Saved), outlier))
    }

    fn extreme(
        &self,
        source: &mut dyn Connection,
        selection: &Selection,
        end: End,
        from: Option<Mark>,
        before: Option<Mark>,
    ) -> Result<Option<Mark>> {
        source.extreme(&Selection { range: Some(self.range(from, before, false)), ..selection.clone() }, end)
    }

    fn range(&self, from: Option<Mark>, before: Option<Mark>, with_unmarked: bool) -> Range {
        Range { column: self.column.clone(), from, before, with_unmarked }
    }
}

/// Those that are open now and, if it is worth waiting, still open a little later.
fn open_transactions(source: &mut dyn Connection, is_worth_waiting: bool) -> Result<Option<Vec<String>>> {
    let Some(mut open) = source.open_transactions()? else { return Ok(None) };
    let started = Instant::now();
    while is_worth_waiting && !open.is_empty() && started.elapsed() < FIRST_LOAD_PATIENCE {
        thread::sleep(started.elapsed().max(Duration::from_millis(10)));
        if let Some(later) = source.open_transactions()? {
            open.retain(|each| later.contains(each));
        }
    }
    Ok(Some(open))
}

fn time_mark(text: &str) -> Option<Mark> {
    let kind = Type::TimestampTz(6);
    marks::of(Batch::parsed(text.as_bytes(), kind)?.first_value(kind)?)
}

impl TryFrom<String> for Saved {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> std::result::Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

impl From<Saved> for String {
    fn from(mark: Saved) -> Self {
        mark.0.to_string()
    }
}

//! The figures of every round, and the table that sums them up.

use std::{collections::BTreeMap, fmt, time::Duration};

#[derive(Default)]
pub struct Table(Vec<Section>);

pub struct Section {
    title: String,
    rows: Vec<Row>,
}

struct Row {
    label: String,
    /// For each case, a figure per round.
    cases: BTreeMap<String, Vec<f64>>,
}

impl Table {
    pub fn section(&mut self, title: &str) -> &mut Section {
        find_or_add(&mut self.0, |section| section.title == title, || Section { title: title.into(), rows: Vec::new() })
    }
}

impl Section {
    pub fn record(&mut self, label: &str, figure: f64) {
        self.record_case(label, "", figure);
    }

    /// The row shows the case with the highest median.
    pub fn record_case(&mut self, label: &str, case: &str, figure: f64) {
        let new = || Row { label: label.into(), cases: BTreeMap::new() };
        find_or_add(&mut self.rows, |row| row.label == label, new).cases.entry(case.into()).or_default().push(figure);
    }

    pub fn record_waits(&mut self, label: &str, waits_ms: &[f64]) {
        self.record(&format!("{label}, median ms"), percentile(waits_ms, 50));
        self.record(&format!("{label}, p99 ms"), percentile(waits_ms, 99));
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |[label, median, low, high]: [&str; 4]| writeln!(f, "{label:66}{median:>9}{low:>9}{high:>9}");
        for section in &self.0 {
            line([&section.title, "Median", "Lowest", "Highest"])?;
            for Row { label, cases } in &section.rows {
                let worst = cases.iter().max_by(|a, b| percentile(a.1, 50).total_cmp(&percentile(b.1, 50)));
                let (case, rounds) = worst.expect("a row has a figure");
                let label = if case.is_empty() { format!("  {label}") } else { format!("  {label} (worst: {case})") };
                let [median, low, high] = [50, 0, 100].map(|rank| rounded(percentile(rounds, rank)));
                line([&label, &median, &low, &high])?;
            }
        }
        Ok(())
    }
}

pub fn per_second(count: u64, time: Duration) -> f64 {
    count as f64 / time.as_secs_f64()
}

fn percentile(figures: &[f64], rank: usize) -> f64 {
    let mut sorted = figures.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() * rank / 100).min(sorted.len() - 1)]
}

fn rounded(figure: f64) -> String {
    format!("{figure:.*}", usize::from(figure < 100.0) + usize::from(figure < 10.0))
}

fn find_or_add<T>(items: &mut Vec<T>, is_wanted: impl Fn(&T) -> bool, new: impl FnOnce() -> T) -> &mut T {
    let position = items.iter().position(is_wanted).unwrap_or_else(|| {
        items.push(new());
        items.len() - 1
    });
    &mut items[position]
}

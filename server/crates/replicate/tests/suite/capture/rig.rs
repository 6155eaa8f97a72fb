//! One source that is captured into several destinations.

use jobdeck_model::{job::Task, replication::Mode};
use jobdeck_replicate::Work;

use crate::harness::{Place, Running, sync};

/// With no tasks, all tables.
pub fn capture(from: &Place, to: &Place, tasks: impl Into<Vec<Task>>) -> Work {
    sync(from, to, tasks).changed(|work| work.settings.mode = Mode::Cdc)
}

/// The source is left as it was found, since a server has room for only so many captures.
pub struct Rig {
    pub source: Place,
    pub destinations: Vec<Place>,
    pub tasks: Vec<Task>,
}

impl Rig {
    /// All tables, into one destination of each connector.
    pub fn new(source: Place) -> Self {
        Self::into(source, Place::all())
    }

    pub fn into(source: Place, destinations: impl Into<Vec<Place>>) -> Self {
        Self { source, destinations: destinations.into(), tasks: Vec::new() }
    }

    pub fn works(&self) -> impl Iterator<Item = (&Place, Work)> {
        self.destinations.iter().map(|to| (to, capture(&self.source, to, self.tasks.clone())))
    }

    /// Gives the rows that were inserted, updated and deleted in each destination.
    #[track_caller]
    pub fn run(&self) -> Vec<[u64; 3]> {
        let mut all = Vec::new();
        for (to, work) in self.works() {
            let results = work.attempt().0.unwrap_or_else(|error| panic!("into {}: {error}", to.url));
            let total = |count: fn(&jobdeck_replicate::TableResult) -> u64| results.iter().map(count).sum();
            all.push([total(|it| it.counts.inserted), total(|it| it.counts.updated), total(|it| it.counts.deleted)]);
        }
        all
    }

    /// Changes the source, and captures that.
    #[track_caller]
    pub fn after(&self, sql: &str) -> &Self {
        self.source.execute(sql);
        self.run();
        self
    }

    /// The source and every destination have just these rows.
    #[track_caller]
    pub fn has(&self, table: &str, rows: &[&str]) -> &Self {
        assert_eq!(self.source.rows(table), rows, "in the source");
        self.is_equal(table)
    }

    #[track_caller]
    pub fn is_equal(&self, table: &str) -> &Self {
        let rows = self.source.rows(table);
        for to in &self.destinations {
            assert_eq!(self.rows_in(to, table), rows, "{table} in {}", to.url);
        }
        self
    }

    #[track_caller]
    pub fn is_verified(&self) {
        for (to, work) in self.works() {
            let outcome = work.changed(|work| work.options.verify = true).attempt().0;
            outcome.unwrap_or_else(|error| panic!("in {}: {error}", to.url));
        }
    }

    #[track_caller]
    pub fn rows_in(&self, to: &Place, table: &str) -> Vec<String> {
        rows_in(&self.source, to, table)
    }
}

/// As `Place::rows`, but a change log is replayed.
#[track_caller]
pub fn rows_in(source: &Place, to: &Place, table: &str) -> Vec<String> {
    if to.is_database() { to.rows(table) } else { replay(to, table, &source.schema(table).key) }
}

impl Drop for Rig {
    fn drop(&mut self) {
        for (_, work) in self.works() {
            let outcome = work.changed(|work| work.options.teardown = true).attempt().0;
            assert!(outcome.is_ok() || std::thread::panicking(), "{outcome:?}");
        }
    }
}

/// A change log's rows in order, each as its cells, none of which may have a bar.
#[track_caller]
pub fn log_rows(place: &Place, table: &str) -> Vec<Vec<String>> {
    let mut rows = Vec::from_iter(place.rows(table).iter().map(|row| Vec::from_iter(row.split('|').map(String::from))));
    rows.sort_by_key(|row| row[0].parse::<u64>().unwrap());
    rows
}

/// What the manual tells a reader to do, but a change that was lost or repeated is a failure.
#[track_caller]
fn replay(place: &Place, table: &str, key: &[usize]) -> Vec<String> {
    let (columns, mut rows, mut moved) = (place.schema(table).columns, Vec::<Vec<String>>::new(), None);
    for (number, logged) in (1..).zip(log_rows(place, table)) {
        let (head, mut cells) = (&logged[..5], logged[5..].to_vec());
        assert_eq!(head[0], number.to_string());
        let is_same =
            |row: &Vec<String>| if key.is_empty() { *row == cells } else { key.iter().all(|&at| row[at] == cells[at]) };
        let found = rows.iter().position(is_same);
        let mut take = || rows.swap_remove(found.unwrap_or_else(|| panic!("no row for {logged:?} in {}", place.url)));
        match head[1].as_str() {
            "delete" => drop(take()),
            "update_from" => moved = Some(take()),
            "update" => {
                let before = moved.take().unwrap_or_else(take);
                for name in serde_json::from_str::<Vec<String>>(&head[4]).unwrap_or_default() {
                    let at = columns[5..].iter().position(|column| column.name == name).unwrap();
                    cells[at] = before[at].clone();
                }
                rows.push(cells);
            }
            "truncate" => rows.clear(),
            operation => {
                assert!(["insert", "snapshot"].contains(&operation), "{operation}");
                assert!(key.is_empty() || found.is_none(), "{logged:?} is repeated in {}", place.url);
                rows.push(cells);
            }
        }
    }
    let mut rows = Vec::from_iter(rows.iter().map(|row| row.join("|")));
    rows.sort();
    rows
}

//! Capture by binlog. `Follower` uses the source alone, so that tests see each change that it gives.

mod runs;
mod servers;
mod snapshots;
mod transactions;
mod values;

use jobdeck_replicate::{
    Error, Result,
    capture::{Action, Captured, ChangeSource, Position, Receiver},
    connectors::{self, Options, Relation, Rows, Selection},
    data::{Row, Schema, TableName},
};

use crate::harness::Place;

struct Follower {
    source: Box<dyn ChangeSource>,
    copy: Copy,
}

/// The tables as the snapshot and the changes leave them. A change that does not fit them fails the test.
#[derive(Default)]
struct Copy {
    tables: Vec<Captured>,
    rows: Vec<Vec<Vec<String>>>,
    /// The changes since they were last asked for, with `;` for a commit.
    heard: Vec<String>,
    position: Position,
}

impl Follower {
    fn connect(place: &Place, tables: &[&str]) -> Self {
        let captured =
            |name: &&str| Captured { table: TableName::plain(*name), schema: place.schema(name), watched: Vec::new() };
        let source = connectors::connect_changes(&place.url, "jobdeck_0", &Options::default()).unwrap();
        Self { source, copy: Copy { tables: tables.iter().map(captured).collect(), ..Copy::default() } }
    }

    #[track_caller]
    fn start(place: &Place, tables: &[&str]) -> Self {
        let Self { mut source, mut copy } = Self::connect(place, tables);
        assert_eq!(source.check(&copy.tables).unwrap().missing, []);
        source.set_up(&copy.tables).unwrap();
        let mut snapshot = source.snapshot(&copy.tables).unwrap();
        for Captured { table, schema, .. } in copy.tables.clone() {
            let selection =
                Selection { relation: Relation::Table(table), schema, filter: None, range: None, limit: None };
            let rows = Rows::gather(|rows| snapshot.source.read(&selection, rows)).unwrap();
            copy.rows.push(rows.rows().map(|row| texts(row, &selection.schema)).collect());
        }
        copy.position = snapshot.position;
        Self { source, copy }
    }

    /// Reads on from the last commit, as a new run would, and gives what was heard.
    fn follow(&mut self) -> Result<String> {
        let end = self.source.end()?;
        self.source.open(&self.copy.tables, &self.copy.position)?;
        while self.copy.position != end {
            self.copy.position = self.source.read(Some(&end), &mut self.copy)?;
        }
        Ok(std::mem::take(&mut self.copy.heard).join(" "))
    }

    #[track_caller]
    fn hears(&mut self, changes: &str) {
        assert_eq!(self.follow().unwrap(), changes);
    }

    /// It stops again when it is tried again.
    #[track_caller]
    fn stops(&mut self, parts: &[&str]) {
        for _ in 0..2 {
            let error = self.follow().unwrap_err().to_string();
            assert!(parts.iter().all(|part| error.contains(part)), "{parts:?} are not all in: {error}");
        }
    }

    #[track_caller]
    fn catches_up_with(&mut self, place: &Place) {
        self.follow().unwrap();
        for (Captured { table, .. }, rows) in self.copy.tables.iter().zip(&self.copy.rows) {
            let (mut own, its) = (rows.iter().map(|row| row.join("|")).collect::<Vec<_>>(), place.rows(&table.name));
            own.sort();
            assert_eq!(own.iter().zip(&its).find(|(own, its)| own != its), None, "in {table}");
            assert_eq!(own.len(), its.len(), "in {table}");
        }
    }
}

impl Receiver for Copy {
    fn at(&mut self, sequence: u64, _: i64) {
        assert!(sequence >= self.position.sequence);
    }

    fn wants(&self, _: usize) -> bool {
        true
    }

    fn change(&mut self, table: usize, action: Action<'_>) -> Result<()> {
        let (schema, rows) = (&self.tables[table].schema, &mut self.rows[table]);
        let find = |rows: &[Vec<String>], row: &Vec<String>| match &schema.key[..] {
            [] => rows.iter().position(|own| own == row),
            key => rows.iter().position(|own| key.iter().all(|&part| own[part] == row[part])),
        };
        let (old, new) = match action {
            Action::Insert(new) => (None, Some(new)),
            Action::Update { old, new, .. } => (old.or(Some(new)), Some(new)),
            Action::Delete(old) => (Some(old), None),
            Action::Truncate => {
                rows.clear();
                self.heard.push("truncate".into());
                (None, None)
            }
        };
        if let Some(old) = old.map(|old| texts(old, schema)) {
            rows.swap_remove(find(rows, &old).unwrap_or_else(|| panic!("{old:?} is not there")));
            self.heard.push(format!("-{}", old[0]));
        }
        if let Some(new) = new.map(|new| texts(new, schema)) {
            assert!(schema.key.is_empty() || find(rows, &new).is_none(), "{new:?} comes twice");
            self.heard.push(format!("+{}", new[0]));
            rows.push(new);
        }
        Ok(())
    }

    fn reshaped(&mut self, table: usize) -> Error {
        Error::new(format!("{} needs a snapshot", self.tables[table].table))
    }

    fn commit(&mut self, position: &Position) -> Result<()> {
        if self.heard.last().is_some_and(|last| last != ";") {
            self.heard.push(";".into());
        }
        self.position = position.clone();
        Ok(())
    }
}

fn texts(row: Row<'_>, schema: &Schema) -> Vec<String> {
    row.values(schema).map(|value| value.text().unwrap_or("NULL".into())).collect()
}

fn is_mariadb(place: &Place) -> bool {
    place.query("SELECT @@version")[0].contains("MariaDB")
}

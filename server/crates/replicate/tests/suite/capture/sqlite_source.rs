//! The SQLite source by itself, between the steps of a run.

use jobdeck_replicate::{
    Error, Result,
    capture::{Action, Captured, ChangeSource, Position, Receiver},
    connectors::{self, Options, Relation, Rows, Selection},
    data::TableName,
};

use crate::harness::Place;

/// Notes each change as `c`, and each commit as `.`.
struct Heard(String);

impl Receiver for Heard {
    fn at(&mut self, _: u64, _: i64) {}

    fn wants(&self, _: usize) -> bool {
        true
    }

    fn change(&mut self, _: usize, _: Action<'_>) -> Result<()> {
        self.0.push('c');
        Ok(())
    }

    fn reshaped(&mut self, _: usize) -> Error {
        Error::new("reshaped")
    }

    fn commit(&mut self, _: &Position) -> Result<()> {
        self.0.push('.');
        Ok(())
    }
}

fn connect(place: &Place, tables: &[&str]) -> (Box<dyn ChangeSource>, Vec<Captured>) {
    let captured =
        |name: &&str| Captured { table: TableName::plain(*name), schema: place.schema(name), watched: Vec::new() };
    let source = connectors::connect_changes(&place.url, "jobdeck_0123456789abcdef", &Options::default());
    (source.unwrap(), tables.iter().map(captured).collect())
}

fn follow(source: &mut dyn ChangeSource) -> String {
    let mut heard = Heard(String::new());
    source.read(None, &mut heard).map_or_else(|error| error.to_string(), |_| heard.0)
}

#[test]
fn writers_go_on_during_a_snapshot_and_their_transactions_come_whole() {
    for mode in ["WAL", "DELETE"] {
        let place = Place::sqlite().with(&format!(
            "PRAGMA journal_mode = {mode}; CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, '')"
        ));
        let (mut source, tables) = connect(&place, &["t"]);
        let epochs = source.set_up(&tables).unwrap();
        let mut snapshot = source.snapshot(&tables).unwrap();
        let application = rusqlite::Connection::open(place.folder.path().join("test.db")).unwrap();
        application.busy_timeout(std::time::Duration::ZERO).unwrap();
        application
            .execute_batch("INSERT INTO t VALUES (2, printf('%5000s', '')); BEGIN; DELETE FROM t WHERE id = 1")
            .unwrap();

        let (relation, schema) = (Relation::Table(tables[0].table.clone()), tables[0].schema.clone());
        let selection = Selection { relation, schema, filter: None, range: None, limit: None };
        assert_eq!(Rows::gather(|rows| snapshot.source.read(&selection, rows)).unwrap().len(), 1);
        source.open(&tables, &snapshot.position).unwrap();
        assert_eq!([follow(&mut *source), follow(&mut *source)], ["c.", ""]);

        // The application holds the write lock, which neither of these may wait for.
        assert_eq!(source.set_up(&tables).unwrap(), epochs);
        source.acknowledge(&snapshot.position).unwrap();
        application.execute_batch("UPDATE t SET id = 3, v = ''; COMMIT").unwrap();
        assert_eq!(follow(&mut *source), "cc.");

        assert!((4000..6000).contains(&source.retained_bytes().unwrap().unwrap()));
        let end = source.end().unwrap();
        source.read(Some(&end), &mut Heard(String::new())).unwrap();
        source.acknowledge(&end).unwrap();
        assert_eq!(source.retained_bytes().unwrap(), Some(0));

        application.execute_batch("ALTER TABLE t ADD n; INSERT INTO t VALUES (4, '', 4)").unwrap();
        assert_eq!(follow(&mut *source), "c.");
        assert!(source.may_have_changed());
        assert_eq!(source.set_up(&tables).unwrap(), epochs);
        assert!(!source.may_have_changed());

        application.execute_batch("CREATE UNIQUE INDEX late ON t (n)").unwrap();
        assert_eq!(follow(&mut *source), "reshaped");
        assert_ne!(source.set_up(&tables).unwrap(), epochs);
    }
}

#[test]
fn the_check_changes_nothing_and_names_what_is_made_or_missing() {
    let place = Place::sqlite().with(
        "CREATE TABLE t (id INTEGER PRIMARY KEY); CREATE VIEW seen AS SELECT * FROM t; CREATE VIRTUAL TABLE words USING fts5(a)",
    );
    let (mut source, tables) = connect(&place, &["t", "seen", "words"]);
    let check = source.check(&tables).unwrap();
    assert!(check.creates[0].contains("_jobdeck_0123456789abcdef_log") && check.creates[1..] == ["triggers on t"]);
    assert!(
        check.missing[0].problem.contains("seen is a view") && check.missing[1].problem.contains("words is a virtual")
    );
    assert_eq!(place.query("SELECT name FROM sqlite_schema WHERE name GLOB '_jobdeck*'"), [""; 0]);

    place.execute(check.warnings[0].fix.as_ref().unwrap());
    let check = connect(&place, &[]).0.check(&tables[..1]).unwrap();
    assert_eq!((check.missing, check.warnings), (vec![], vec![]));

    // A later version of the format makes a file read-only even for root, who may write whatever the mode says.
    let place = Place::sqlite().with("CREATE TABLE t (id INTEGER PRIMARY KEY)");
    let file = std::fs::File::options().write(true).open(place.folder.path().join("test.db")).unwrap();
    std::os::unix::fs::FileExt::write_all_at(&file, &[3], 18).unwrap();
    let (mut source, tables) = connect(&place, &["t"]);
    assert!(source.check(&tables).unwrap().missing[0].problem.contains("test.db is read-only"));
}

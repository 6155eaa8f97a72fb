//! What SQLite's triggers do not see by themselves, and what they must not do to the application.

use fastrand::Rng;
use jobdeck_model::job::Task;
use jobdeck_replicate::browse;

use super::rig::{Rig, log_rows};
use crate::harness::{Place, Running, table};

/// Two captures of one file, which have had their first run. The second writes a change log.
fn rig(sql: &str) -> Rig {
    let rig = Rig::into(Place::sqlite().with(sql), [Place::sqlite(), Place::folder("jsonl")]);
    rig.run();
    rig
}

fn snapshots(rig: &Rig, table: &str) -> usize {
    1 + log_rows(&rig.destinations[1], table).iter().filter(|row| row[1] == "truncate").count()
}

fn own(rig: &Rig, sort: &str) -> Vec<String> {
    rig.source.query(&format!("SELECT name FROM sqlite_schema WHERE type = '{sort}' AND name GLOB '_jobdeck*'"))
}

#[test]
fn every_way_of_settling_a_conflict_is_followed() {
    let shapes = [
        "(id INTEGER PRIMARY KEY, a INT UNIQUE, b TEXT)",
        "(id INT PRIMARY KEY, a INT, b TEXT COLLATE NOCASE, UNIQUE (a, b))",
        "(id INT, a INT UNIQUE, b TEXT COLLATE NOCASE NOT NULL DEFAULT x PRIMARY KEY) WITHOUT ROWID",
        "(id INT, a INT NOT NULL DEFAULT (1 + 1) UNIQUE, b TEXT)",
        "(id INTEGER PRIMARY KEY ON CONFLICT REPLACE, a INT UNIQUE ON CONFLICT IGNORE, b TEXT UNIQUE ON CONFLICT REPLACE)",
        "(id INTEGER PRIMARY KEY, a INT, b TEXT); CREATE UNIQUE INDEX i ON t (lower(b) DESC, a % 2) WHERE t.a > 1 -- (",
        "(id INTEGER PRIMARY KEY, a INT, b TEXT); CREATE UNIQUE INDEX i ON t (b COLLATE NOCASE) WHERE a IS NULL",
        "(id INTEGER PRIMARY KEY, a INT, b TEXT, g TEXT AS (a || b) UNIQUE)",
    ];
    for (seed, shape) in (0..).zip(shapes) {
        let (rig, mut rng) = (rig(&format!("CREATE TABLE t {shape}")), Rng::with_seed(seed));
        let mut session = rig.source.session();
        session.script("PRAGMA synchronous = OFF").unwrap();
        for round in 0..4 {
            session.script(&format!("PRAGMA recursive_triggers = {}", round % 2)).unwrap();
            for _ in 0..80 {
                let (id, other) = (rng.i8(-1..7), rng.i8(-1..7));
                let [a, b] = [["1", "2", "'3'", "4", "NULL"], ["'x'", "'X'", "'y'", "'z'", "NULL"]]
                    .map(|all| all[rng.usize(..5)]);
                let or = ["OR REPLACE", "OR REPLACE", "OR IGNORE", "OR FAIL", ""][rng.usize(..5)];
                let statement = match rng.u8(..9) {
                    0..=2 => format!("INSERT {or} INTO t (id, a, b) VALUES ({id}, {a}, {b}), ({other}, 5, 'w')"),
                    3 => format!(
                        "INSERT {or} INTO t (a, b, id) VALUES ({a}, {b}, {id}) ON CONFLICT DO UPDATE SET b = {b}"
                    ),
                    4 => format!("UPDATE {or} t SET a = {a} WHERE id >= {id}"),
                    5 => format!("UPDATE {or} t SET b = {b} WHERE id = {id}"),
                    6 => format!("UPDATE {or} t SET id = {other} WHERE id = {id}"),
                    7 => format!("DELETE FROM t WHERE id = {id}"),
                    _ => "VACUUM".into(),
                };
                let outcome = session.script(&statement).map_err(|error| error.to_string());
                assert!(outcome.as_ref().err().is_none_or(|error| error.contains("constraint")), "{outcome:?}");
            }
            rig.run();
            rig.is_equal("t");
        }
        // The first VACUUM may move the table, which looks like a rebuild.
        assert!(snapshots(&rig, "t") <= 2, "{shape}");
    }
}

#[test]
fn replace_evicts_other_keys_as_deletes() {
    let rig = rig("CREATE TABLE t (id INTEGER PRIMARY KEY, a INT UNIQUE, b INT UNIQUE);
        INSERT INTO t VALUES (1, 1, 1), (2, 2, 2), (3, 3, 3)");
    rig.after("INSERT OR REPLACE INTO t VALUES (4, 1, 2); INSERT OR IGNORE INTO t VALUES (5, 3, 9)");
    rig.has("t", &["3|3|3", "4|1|2"]).after("UPDATE OR REPLACE t SET b = 3 WHERE id = 4").has("t", &["4|1|3"]);
    let logged = Vec::from_iter(log_rows(&rig.destinations[1], "t").iter().map(|row| format!("{} {}", row[1], row[5])));
    assert_eq!(logged[3..], ["delete 1", "delete 2", "insert 4", "delete 3", "update 4"]);
}

#[test]
fn rowids_that_a_vacuum_renumbers_mislead_nothing() {
    let rig = rig("CREATE TABLE t (v INT); INSERT INTO t VALUES (1), (5), (5), (5); VACUUM");
    rig.after(
        "INSERT OR IGNORE INTO t (rowid, v) VALUES (4, 0); REPLACE INTO t (rowid, v) VALUES (3, 6);
         DELETE FROM t WHERE v = 1; VACUUM; UPDATE t SET v = 7 WHERE rowid = 1",
    );
    rig.has("t", &["5", "6", "7"]);
    assert_eq!(snapshots(&rig, "t"), 1);
}

#[test]
fn cascades_and_the_applications_own_triggers_are_followed() {
    let rig = rig("CREATE TABLE parent (id INTEGER PRIMARY KEY, name TEXT UNIQUE, edits INT DEFAULT 0);
        CREATE TABLE child (id INTEGER PRIMARY KEY, parent INT REFERENCES parent ON DELETE CASCADE ON UPDATE CASCADE);
        CREATE TABLE new (old TEXT, made INT);
        INSERT INTO parent (name) VALUES ('a'), ('b'), ('c'); INSERT INTO child VALUES (1, 1), (2, 2), (3, 3)");
    rig.after("DELETE FROM parent WHERE id = 1; REPLACE INTO parent VALUES (4, 'b', 0); UPDATE parent SET id = 9 WHERE id = 3");
    rig.has("child", &["3|9"]).has("parent", &["4|b|0", "9|c|0"]);
    rig.after(
        "CREATE TRIGGER counted AFTER UPDATE OF name ON parent BEGIN
             UPDATE parent SET edits = edits + 1 WHERE id = NEW.id; SELECT RAISE(IGNORE);
         END;
         CREATE TRIGGER stamped AFTER INSERT ON new BEGIN UPDATE new SET made = 1; END;
         UPDATE parent SET name = 'd' WHERE id = 4",
    );
    rig.after("UPDATE parent SET name = 'e' WHERE id = 4; INSERT INTO new VALUES ('x', NULL)");
    rig.has("parent", &["4|e|2", "9|c|0"]).has("new", &["x|1"]);
}

#[test]
fn the_application_can_change_its_tables_and_nothing_is_missed() {
    let rig =
        rig("CREATE TABLE t (id INTEGER PRIMARY KEY, a INT, b TEXT); INSERT INTO t VALUES (1, 1, 'x'), (2, 2, 'y')");
    rig.after("CREATE INDEX plain ON t (b); CREATE TABLE other (n INT); INSERT INTO t VALUES (3, 3, 'z')");
    assert_eq!(snapshots(&rig, "t"), 1);
    rig.after("CREATE UNIQUE INDEX late ON t (b); REPLACE INTO t VALUES (4, 4, 'z')").is_equal("t");

    let rebuild =
        "CREATE TABLE next (id INTEGER PRIMARY KEY, a INT, b TEXT); INSERT INTO next SELECT id, a + 1, b FROM t;
        DROP TABLE t; ALTER TABLE next RENAME TO t";
    rig.after(rebuild).after("DELETE FROM t WHERE id = 4").has("t", &["1|2|x", "2|3|y"]);
    let triggers = rig
        .source
        .query("SELECT group_concat(sql, ';') AS sql FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = 't'");
    rig.after(&format!("{rebuild}; {}", triggers[0])).has("t", &["1|3|x", "2|4|y"]);
    let dropped = own(&rig, "trigger").into_iter().filter(|name| name.ends_with("after_delete"));
    rig.after(
        &(dropped.map(|name| format!("DROP TRIGGER {name};")).collect::<String>() + "DELETE FROM t WHERE id = 2"),
    );
    rig.has("t", &["1|3|x"]);

    rig.after("ALTER TABLE t DROP COLUMN a; INSERT INTO t VALUES (5, 'v')");
    rig.after("ALTER TABLE t RENAME COLUMN b TO c; INSERT INTO t VALUES (6, 'w')").is_verified();
}

#[test]
fn changes_from_before_the_triggers_knew_a_column_stay_in_the_change_log() {
    let rig = rig("CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1)");
    rig.after(
        "INSERT INTO t VALUES (2); ALTER TABLE t ADD n INT; INSERT INTO t VALUES (3, 7); DELETE FROM t WHERE id = 2",
    );
    rig.has("t", &["1|NULL", "3|7"]);
    let logged = Vec::from_iter(log_rows(&rig.destinations[1], "t").into_iter().map(|row| row[1].clone()));
    assert_eq!(logged, ["snapshot", "insert", "insert", "delete", "truncate", "snapshot", "snapshot"]);
}

#[test]
fn a_value_that_fits_no_longer_widens_its_column_or_is_named() {
    let rig = rig("CREATE TABLE t (id INTEGER PRIMARY KEY, loose, n INTEGER); INSERT INTO t VALUES (1, NULL, 1)");
    rig.after("INSERT INTO t VALUES (2, 'text', 'passing'); UPDATE t SET n = 2 WHERE id = 2");
    rig.has("t", &["1|NULL|1", "2|text|2"]).source.execute("UPDATE t SET n = x'ff' WHERE id = 2");
    rig.works().for_each(|(_, work)| work.fails(&["table t", "column n", "id = 2"]));
    rig.after("UPDATE t SET n = 3 WHERE id = 2").is_equal("t");
}

#[test]
fn a_restored_file_stops_the_job_until_it_is_reloaded() {
    let rig = rig("CREATE TABLE t (id INTEGER PRIMARY KEY)");
    let [file, backup] = ["test.db", "backup"].map(|name| rig.source.folder.path().join(name));
    std::fs::copy(&file, &backup).unwrap();
    rig.after("INSERT INTO t VALUES (1), (2)");
    std::fs::rename(backup, file).unwrap();
    for more in ["INSERT INTO t VALUES (3)", "INSERT INTO t VALUES (4), (5)"] {
        rig.source.execute(more);
        rig.works().for_each(|(_, work)| work.fails(&["restored", "reload"]));
    }
    rig.works().for_each(|(_, work)| _ = work.changed(|work| work.options.reload = true).succeeds());
    rig.after("DELETE FROM t WHERE id = 3").has("t", &["4", "5"]);
}

#[test]
fn only_the_tasks_columns_are_recorded_under_its_key() {
    let source = Place::sqlite().with("CREATE TABLE t (id INTEGER PRIMARY KEY, secret TEXT, code TEXT, n INT)");
    let mut rig = Rig::into(source, [Place::sqlite()]);
    rig.tasks = vec![Task { columns: vec!["n".into(), "code".into()], key: vec!["code".into()], ..table("t") }];
    rig.after("INSERT INTO t VALUES (1, '', 'a', 1), (2, '', 'b', 2)");
    rig.after("REPLACE INTO t VALUES (1, '', 'c', 3); UPDATE t SET code = 'd', secret = 'hunter2' WHERE id = 2");
    assert_eq!(rig.destinations[0].rows("t"), ["2|d", "3|c"]);
    assert!(own(&rig, "table").iter().all(|name| !rig.source.rows(name).concat().contains("hunter2")));
}

#[test]
fn each_capture_prunes_hides_and_removes_only_its_own() {
    let rig = rig("CREATE TABLE t (id INTEGER PRIMARY KEY)");
    let works = Vec::from_iter(rig.works().map(|(_, work)| work));
    let entries = || {
        let logs = own(&rig, "table").into_iter().filter(|name| name.ends_with("_log"));
        std::collections::BTreeSet::from_iter(logs.map(|name| rig.source.rows(&name).len()))
    };
    rig.source
        .execute("WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 12000) INSERT INTO t SELECT i FROM n");
    assert_eq!(works[0].changes(), [12_000, 0, 0]);
    assert_eq!(entries(), [1, 12_001].into());
    assert_eq!(Vec::from_iter(browse::tables(&rig.source.url).unwrap().into_iter().map(|table| table.name)), ["t"]);

    let tear_down = |at: usize| works[at].changed(|work| work.options.teardown = true).succeeds();
    tear_down(0);
    assert_eq!(works[1].changes(), [12_000, 0, 0]);
    assert_eq!(entries(), [1].into());
    tear_down(1);
    assert_eq!(rig.source.query("SELECT name FROM sqlite_schema"), ["t"]);
    rig.after("DELETE FROM t WHERE id > 1").has("t", &["1"]);
}

#[test]
fn a_wide_table_is_followed() {
    let columns: String = (0..150).map(|at| format!(", c{at} INT")).collect();
    let rig = rig(&format!("CREATE TABLE t (id INTEGER PRIMARY KEY{columns})"));
    rig.after("INSERT INTO t (id, c149) VALUES (1, 7)").is_equal("t");
}

#[test]
fn a_file_can_be_its_own_destination() {
    let place = Place::sqlite().with("CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1)");
    let work = super::rig::capture(&place, &place, [Task { to: Some("copy".into()), ..table("t") }]);
    work.succeeds();
    place.execute("UPDATE t SET id = 2");
    work.succeeds();
    assert_eq!(place.rows("copy"), ["2"]);
}

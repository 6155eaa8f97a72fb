//! What is particular to SQLite: loose types, affinities, and one writer to a file.

use std::{fs, time::Duration};

use jobdeck_model::{job::Task, replication::ExistingRows};
use jobdeck_replicate::{
    connectors::{self, Options},
    data::TableName,
    run_sql,
};

use crate::harness::{Place, Running, checked, sync, table};

fn kinds(place: &Place, table: &str) -> String {
    place.schema(table).columns.iter().map(|column| column.kind.to_string()).collect::<Vec<_>>().join(", ")
}

fn query(sql: &str) -> Task {
    Task { name: "q".into(), query: Some(sql.into()), to: Some("q".into()), ..Task::default() }
}

/// Fills a table with the numbers up to `rows`, each as `i` in `values`.
fn fill(table: &str, rows: u32, values: &str) -> String {
    let numbers = format!("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})");
    format!("{numbers} INSERT INTO {table} SELECT {values} FROM n")
}

#[test]
fn a_mistyped_path_is_named_and_never_created() {
    let (missing, to) = (Place::local("sqlite:{}/typo.db"), Place::sqlite());
    sync(&missing, &to, []).fails(&["There is no SQLite file", "typo.db"]);
    assert_eq!(fs::read_dir(&missing.folder).unwrap().count(), 0);

    let from = Place::sqlite().with("CREATE TABLE t (a INT); INSERT INTO t VALUES (1)");
    sync(&from, &Place::local("sqlite:{}/unmounted/test.db"), []).fails(&["There is no folder", "unmounted"]);
    fs::write(missing.folder.path().join("typo.db"), "id,name\n".repeat(100)).unwrap();
    sync(&missing, &to, []).fails(&["typo.db", "not a database"]);
    sync(&Place::at("sqlite::memory:"), &to, []).fails(&["names a file"]);
}

#[test]
fn every_spelling_of_a_path_is_one_database() {
    let place = Place::sqlite().with("CREATE TABLE t (a)");
    let identity = |url: &str| connectors::connect(url, &Options::default()).unwrap().identity().unwrap();
    for (usual, other) in [("sqlite:", "sqlite://"), ("sqlite:", "sqlite:///"), ("/test.db", "/./test.db")] {
        assert_eq!(identity(&place.url.replace(usual, other)), identity(&place.url));
    }
    assert_ne!(identity(&Place::sqlite().with("CREATE TABLE t (a)").url), identity(&place.url));
}

#[test]
fn declared_types_become_logical_ones() {
    let from = Place::sqlite().with(
        "CREATE TABLE [Invoice] ([Id] INTEGER NOT NULL, [At] DATETIME, [City] NVARCHAR(40), [Total] NUMERIC(10, 2),
             ok boolean, r DOUBLE PRECISION, b BLOB, twice INT AS (Id * 2), CONSTRAINT pk PRIMARY KEY ([Id]));
         INSERT INTO Invoice VALUES (1, '2021-01-01T10:00', 'Köln', 1.9, 1, 2, x'00ff'), (2, NULL, '', 3, 'f', 0.1, x'')",
    );
    let to = Place::postgres();
    sync(&from, &to, []).succeeds();
    assert_eq!(
        kinds(&to, "Invoice"),
        "bigint, timestamp, varchar(40), decimal(10,2), boolean, double precision, binary, bigint"
    );
    let rows = [r"1|2021-01-01 10:00:00|Köln|1.90|true|2.0|\x00ff|2", r"2|NULL||3.00|false|0.1|\x|4"];
    assert_eq!(to.rows("Invoice"), rows);
}

#[test]
fn loose_values_among_the_first_rows_widen_their_column() {
    let from = Place::sqlite().with(
        "CREATE TABLE t (a INTEGER, b INTEGER, c VARCHAR(2), d DATETIME, e DATETIME, f DATETIME, g DECIMAL(4,1));
         INSERT INTO t VALUES (1, 1, 'ab', 1700000000, '2024-01-01T10:00:00+02:00', '2024-01-01 10:00', 1.5),
             (2.5, 2.5, 'abc', 1700000001, '2024-01-01T10:00:00Z', '2024-01-01 10:00+02:00', 1.25),
             ('n/a', NULL, NULL, NULL, NULL, NULL, NULL)",
    );
    let to = Place::sqlite();
    sync(&from, &to, []).succeeds();
    assert_eq!(kinds(&to, "t"), "text, double precision, text, bigint, timestamptz, text, decimal");
    let rows = [
        "1|1.0|ab|1700000000|2024-01-01 08:00:00+00:00|2024-01-01 10:00|1.5",
        "2.5|2.5|abc|1700000001|2024-01-01 10:00:00+00:00|2024-01-01 10:00+02:00|1.25",
        "n/a|NULL|NULL|NULL|NULL|NULL|NULL",
    ];
    assert_eq!(to.rows("t"), rows);
}

#[test]
fn a_later_misfit_is_named_with_its_cure() {
    for (declared, usual, odd, cure) in [
        ("INTEGER", "1", "2.5", "CAST(v AS TEXT)"),
        ("INTEGER", "1", "'n/a'", "CAST(v AS TEXT)"),
        ("VARCHAR(2)", "'a'", "'abc'", "CAST(v AS TEXT)"),
        ("DECIMAL(4,1)", "1.5", "1.25", "CAST(v AS TEXT)"),
        ("DATETIME", "'2024-01-01'", "'2024-01-01 10:00+02:00'", "CAST(v AS TEXT)"),
        ("DATETIME", "'2024-01-01'", "1700000000", "datetime(v, 'auto')"),
        ("JSON", "'{}'", "'{'", "CAST(v AS TEXT)"),
        ("TEXT", "'a'", "CAST(x'e9' AS TEXT)", "CAST(v AS BLOB)"),
    ] {
        let rows = fill("t", 1001, &format!("i, iif(i <= 1000, {usual}, {odd})"));
        let from = Place::sqlite().with(&format!("CREATE TABLE t (id INTEGER PRIMARY KEY, v {declared}); {rows}"));
        let to = Place::sqlite();
        sync(&from, &to, []).fails(&["table t, column v, key id = 1001", cure]);
        assert_eq!(sync(&from, &to, [query(&format!("SELECT id, {cure} AS v FROM t"))]).changes(), [1001, 0, 0]);
    }
}

#[test]
fn null_in_a_primary_key_is_named() {
    let from =
        Place::sqlite().with("CREATE TABLE t (a TEXT, b INT, PRIMARY KEY (b, a)); INSERT INTO t VALUES (NULL, 7)");
    sync(&from, &Place::sqlite(), []).fails(&["table t, column a, key b = 7, a = NULL", "a key cannot"]);
}

#[test]
fn untyped_columns_and_expressions_take_their_type_from_all_their_values() {
    let rows = fill("t", 1500, "i, iif(i < 1500, i, 0.5), iif(i < 1500, i, '007'), x'ff'");
    let from = Place::sqlite().with(&format!("CREATE TABLE t (a, b, c STRING, d); {rows}; UPDATE t SET c = c || 'x'"));
    assert_eq!(kinds(&from, "t"), "bigint, double precision, text, binary");

    let to = Place::sqlite();
    let work = sync(&from, &to, [query("SELECT max(a) AS n, max(b) / 2.0 AS half, '007' AS code FROM t")]);
    work.succeeds();
    assert_eq!(to.rows("q"), ["1500|749.5|007"]);
    from.execute("DELETE FROM t");
    work.succeeds();
    assert_eq!(kinds(&to, "q"), "bigint, double precision, text");
}

#[test]
fn text_times_in_mixed_spellings_serve_as_a_check_column() {
    let from = Place::sqlite().with(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, at TEXT);
         INSERT INTO t VALUES (1, '2024-01-01'), (2, '2024-03-01T09:00:00Z'), (3, '2024-03-01T14:00:00+05:30')",
    );
    let to = Place::sqlite();
    let work = sync(&from, &to, [checked("t", "at")]);
    work.succeeds();
    // As plain text, all of these sort before the third row.
    from.execute(
        "INSERT INTO t VALUES (4, '2024-03-01 09:00:00.000001234'), (5, '2024-03-01T05:00-05:00'), (6, '123')",
    );
    let counts = work.succeeds()[0].counts;
    assert_eq!((counts.read, counts.inserted), (4, 3));
    assert_eq!(to.rows("t"), from.rows("t"));
}

#[test]
fn no_affinity_changes_a_value() {
    let from = Place::postgres().with(
        "CREATE TABLE t (id int PRIMARY KEY, free numeric, long numeric(20,2), price numeric(15,2), f float8, r real,
             code text, j json, at timestamptz(3), span interval);
         INSERT INTO t VALUES (1, 5, 123456789012345678.90, 9999999999999.99, '-0', 0.1, '007', '1.50', 'infinity', '-1s'),
             (2, 7e-30, 0, 'NaN', 'NaN', '-0', '1e5', '9007199254740993', '0044-03-15 00:00Z BC', '1 mon'),
             (3, 1234567890123456789012345678901234567890123, -0.5, 3, '-Infinity', 'NaN', ' 1', 'null', NULL, NULL),
             (4, 'NaN', 'NaN', 0.07, 1, NULL, '', NULL, '2024-01-01 10:00:00.5+05:30', NULL)",
    );
    let to = Place::sqlite();
    let work = sync(&from, &to, []);
    work.succeeds();
    assert_eq!(kinds(&to, "t"), kinds(&from, "t"));
    assert_eq!(to.rows("t"), from.rows("t"));
    let natural = "SELECT typeof(price), price * 100 > 6, typeof(f), datetime(at) FROM t WHERE id = 4";
    assert_eq!(to.query(natural), ["real|1|real|2024-01-01 04:30:00"]);

    assert_eq!(work.changes(), [0, 0, 0]);
    from.execute("UPDATE t SET f = 0 WHERE id = 1; UPDATE t SET free = free * 1.0 WHERE id = 3");
    assert_eq!(work.changes(), [0, 2, 0]);
    assert_eq!(to.rows("t"), from.rows("t"));
}

#[test]
fn an_existing_column_refuses_what_its_affinity_would_change() {
    for (declared, kept, changed) in [
        ("NUMERIC", "0.1", "0.12345678901234567890"),
        ("DECIMAL(30,0)", "9007199254740993::numeric", "12345678901234567890123"),
        ("REAL", "0.5::float8", "'-0'"),
        ("STRING", "'x'::text", "'007'"),
        ("JSON", "'1.5'::json", "'1.50'"),
    ] {
        let from = Place::postgres()
            .with(&format!("CREATE TABLE t AS SELECT 1 AS id, {kept} AS v; ALTER TABLE t ADD PRIMARY KEY (id)"));
        let to = Place::sqlite().with(&format!("CREATE TABLE t (id INTEGER PRIMARY KEY, v {declared})"));
        let (work, before) = (sync(&from, &to, []), from.rows("t"));
        work.succeeds();
        from.execute(&format!("INSERT INTO t VALUES (2, {changed})"));
        work.fails(&["column v, key id = 2", "would change"]);
        assert_eq!(to.rows("t"), before);
    }
}

#[test]
fn constraints_name_the_row_at_fault() {
    let from = Place::sqlite().with(&format!("CREATE TABLE t (id INT, v INT); {}", fill("t", 500, "i, i")));
    let keyed = [Task { key: vec!["id".into()], ..table("t") }];
    let into = |columns: &str| Place::sqlite().with(&format!("CREATE TABLE t (id INTEGER PRIMARY KEY, {columns})"));
    sync(&from, &into("v INT CHECK (v <> 77)"), keyed.clone()).fails(&["key id = 77", "CHECK"]);
    sync(&from, &into("v INT, w INT DEFAULT 501 REFERENCES t"), keyed.clone()).fails(&["table t", "foreign key"]);
    from.execute("UPDATE t SET v = 501 - v");
    sync(&from, &into("v INT REFERENCES t"), keyed.clone()).succeeds();

    from.execute("UPDATE t SET v = NULL WHERE id = 200");
    sync(&from, &into("v INT NOT NULL ON CONFLICT IGNORE"), keyed.clone()).fails(&["column v, key id = 200", "NULL"]);
    from.execute("UPDATE t SET id = 13 WHERE id = 150");
    sync(&from, &Place::sqlite(), keyed).fails(&["table t, key id = 13", "Two rows"]);
}

#[test]
fn an_existing_table_keeps_its_triggers_and_must_not_merge_keys() {
    let from = Place::sqlite().with("CREATE TABLE t (k TEXT PRIMARY KEY); INSERT INTO t VALUES ('a'), ('A')");
    for columns in ["k TEXT PRIMARY KEY COLLATE NOCASE", "k TEXT, PRIMARY KEY (k COLLATE RTRIM)"] {
        let to = Place::sqlite().with(&format!("CREATE TABLE t ({columns})"));
        sync(&from, &to, []).fails(&["column k", "collation"]);
    }
    let to = Place::sqlite().with(
        "CREATE TABLE t (k TEXT PRIMARY KEY, small TEXT AS (lower(k))); CREATE TABLE seen (k TEXT PRIMARY KEY);
         CREATE TRIGGER note AFTER INSERT ON t BEGIN INSERT OR IGNORE INTO seen VALUES (new.small); END;
         INSERT INTO t VALUES ('B')",
    );
    sync(&from, &to, []).changed(|work| work.settings.existing_rows = ExistingRows::Append).succeeds();
    assert_eq!(to.rows("seen"), ["a", "b"]);
}

#[test]
fn widening_keeps_rows_indexes_and_views() {
    let from = Place::postgres().with(
        "CREATE TABLE t (id int, price numeric(6,2), n int NOT NULL, s varchar(2), PRIMARY KEY (id, price));
         INSERT INTO t VALUES (1, 1.1, 1, 'a'), (2, 3, -2, 'b'), (3, 'NaN', 3, NULL)",
    );
    let to = Place::sqlite();
    let work = sync(&from, &to, []);
    work.succeeds();
    to.execute("CREATE INDEX by_n ON t (n); CREATE VIEW v AS SELECT n FROM t");
    from.execute(
        "ALTER TABLE t ALTER id TYPE bigint, ALTER price TYPE numeric(30,4), ALTER n TYPE numeric, ALTER s TYPE text,
             ALTER n DROP NOT NULL;
         INSERT INTO t VALUES (5000000000, 12345678901234567890.1234, NULL, 'longer')",
    );
    assert_eq!(work.changes(), [1, 0, 0]);
    assert_eq!((kinds(&to, "t"), to.rows("t")), (kinds(&from, "t"), from.rows("t")));
    assert_eq!(to.query("SELECT * FROM pragma_integrity_check"), ["ok"]);
    assert_eq!(to.rows("v").len(), 4);
}

#[test]
fn names_are_kept_or_refused() {
    let from = Place::postgres().with(
        r#"CREATE TABLE s ("order" int PRIMARY KEY, "a""b" int, "c`d" int); INSERT INTO s VALUES (1, 2, 3), (4, 5, 6);
           CREATE TABLE twins ("Qty" int, qty int); INSERT INTO twins VALUES (1, 2)"#,
    );
    let to = Place::sqlite();
    sync(&from, &to, [table("twins")]).fails(&["column qty", "Qty"]);
    let work = sync(&from, &to, [table("s")]);
    work.succeeds();
    from.execute(r#"DELETE FROM s WHERE "order" = 1; UPDATE s SET "c`d" = 7"#);
    assert_eq!(work.changes(), [0, 1, 1]);
    assert_eq!(to.schema("s").columns.iter().map(|column| &column.name).collect::<Vec<_>>(), ["order", "a\"b", "c`d"]);
}

#[test]
fn one_file_can_be_both_ends_of_tables_in_parallel() {
    for mode in ["delete", "wal"] {
        let place = Place::sqlite().with(&format!("PRAGMA journal_mode = {mode}"));
        // Each is more than the writer's cache holds.
        for name in ["a", "b", "c"] {
            let rows = fill(name, 1200, "i, zeroblob(10000)");
            place.execute(&format!("CREATE TABLE {name} (id INTEGER PRIMARY KEY, v BLOB); {rows}"));
        }
        let work = sync(&place, &place, ["a", "b", "c"].map(table))
            .changed(|work| (work.settings.prefix, work.settings.parallel) = ("copy_".into(), Some(3)));
        assert_eq!(work.changes(), [3600, 0, 0]);
        assert_eq!(place.query("SELECT * FROM pragma_journal_mode"), [mode]);
        assert_eq!(fs::read_dir(&place.folder).unwrap().count(), 1);
    }
}

#[test]
fn a_table_is_locked_until_its_connection_ends() {
    let (place, [a, b]) = (Place::sqlite(), ["a", "b"].map(TableName::plain));
    let (mut first, mut second) = (place.session(), place.session());
    assert!(first.lock(&a).unwrap() && second.lock(&b).unwrap());
    assert!(!second.lock(&TableName::plain("A")).unwrap());
    drop(first);
    assert!(second.lock(&a).unwrap());
}

#[test]
fn statements_count_their_rows_and_keep_to_the_time_out() {
    let (place, brief) = (Place::sqlite(), Some(Duration::from_millis(50)));
    let script = "CREATE TABLE t (a); INSERT INTO t VALUES (1), (2); CREATE INDEX i ON t (a); SELECT 1; -- done";
    assert_eq!(run_sql(&place.url, script, &Default::default(), None), Ok(2));
    let error = |sql: &str, timeout| run_sql(&place.url, sql, &Default::default(), timeout).unwrap_err().to_string();
    assert!(error("BEGIN; DELETE FROM t", None).contains("COMMIT"));
    assert!(error(&fill("t", u32::MAX, "i"), brief).contains("time-out"));

    let other = rusqlite::Connection::open(place.folder.path().join("test.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert!(error("DELETE FROM t", brief).contains("locked"));
    assert_eq!(place.rows("t"), ["1", "2"]);
}

#[test]
fn an_untyped_column_that_gains_text_is_followed() {
    let from = Place::sqlite().with("CREATE TABLE t (k TEXT PRIMARY KEY, v); INSERT INTO t VALUES ('a', 1)");
    let to = Place::sqlite();
    let work = sync(&from, &to, []);
    work.succeeds();
    from.execute("INSERT INTO t VALUES ('b', '007')");
    assert_eq!(work.changes(), [1, 0, 0]);
    assert_eq!(to.query("SELECT k, quote(v) FROM t"), ["a|'1'", "b|'007'"]);
}

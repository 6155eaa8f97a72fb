//! What a destination table already has, such as constraints, triggers and types, loses no row and changes no value.

use std::fs;

use jobdeck_model::{job::Task, replication::Deletes};

use crate::harness::{Place, Running, checked, sync, table};

#[test]
fn a_table_that_refers_to_itself_cascades_nothing_away() {
    let staff = "CREATE TABLE staff (id INTEGER PRIMARY KEY, boss INTEGER,
                                     FOREIGN KEY (boss) REFERENCES staff (id) ON DELETE CASCADE)";
    let source = Place::sqlite().with(staff).with("INSERT INTO staff VALUES (1, NULL), (2, 1), (3, 2), (4, NULL)");
    for destination in Place::databases() {
        let only = |filter: &str| sync(&source, &destination, [Task { filter: Some(filter.into()), ..table("staff") }]);
        destination.execute(staff);
        only("id > 0").succeeds();
        only("id > 1").fails(&["table staff", "key id = 1", "still refer"]);
        assert_eq!(destination.rows("staff").len(), 4);
        only("id IN (1, 4)").succeeds();
        assert_eq!(destination.rows("staff"), ["1|NULL", "4|NULL"]);
    }
}

#[test]
fn a_conflict_clause_drops_no_row() {
    let triggers = ["", "CREATE TRIGGER idle AFTER INSERT ON t BEGIN SELECT 1; END"];
    for (clause, trigger) in ["REPLACE", "IGNORE"].into_iter().flat_map(|clause| triggers.map(|each| (clause, each))) {
        let source = Place::sqlite()
            .with("CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, 'a'), (2, 'a')");
        let destination = Place::sqlite()
            .with(&format!("CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT UNIQUE ON CONFLICT {clause}); {trigger}"));
        let work = sync(&source, &destination, []);
        work.fails(&["UNIQUE"]);
        source.execute("UPDATE t SET v = 'b' WHERE id = 2");
        work.succeeds();
        for change in ["INSERT INTO t VALUES (3, 'a')", "DELETE FROM t WHERE id = 3; UPDATE t SET v = 'a'"] {
            source.execute(change);
            work.fails(&["UNIQUE"]);
            assert_eq!(destination.rows("t"), ["1|a", "2|b"]);
        }
    }
}

#[test]
fn a_trigger_that_drops_a_row_stops_the_run() {
    let create = "CREATE TABLE t (id INTEGER PRIMARY KEY)";
    let postgres = Place::postgres().with(create).with(
        "CREATE FUNCTION picky() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN IF NEW.id = 2 THEN RETURN NULL; END IF; RETURN NEW; END';
         CREATE TRIGGER picky BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION picky()",
    );
    let sqlite = Place::sqlite()
        .with(create)
        .with("CREATE TRIGGER picky BEFORE INSERT ON t WHEN NEW.id = 2 BEGIN SELECT RAISE(IGNORE); END");
    for destination in [postgres, sqlite] {
        let source = Place::sqlite().with(create).with("INSERT INTO t VALUES (1), (2)");
        let work = sync(&source, &destination, []);
        work.fails(&["table t", "trigger"]);
        source.execute("DELETE FROM t WHERE id = 2");
        work.succeeds();
        source.execute("INSERT INTO t VALUES (2), (3)");
        work.fails(&["table t", "key id = 2", "trigger"]);
        assert_eq!(destination.rows("t"), ["1"]);
    }
}

#[test]
fn a_rule_that_drops_a_row_stops_the_run() {
    let source = Place::sqlite().with("CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1)");
    let destination = Place::postgres();
    let work = sync(&source, &destination, []);
    work.succeeds();
    destination.execute("CREATE RULE closed AS ON INSERT TO t DO INSTEAD NOTHING");
    source.execute("INSERT INTO t VALUES (2)");
    work.fails(&["table t", "key id = 2", "rule"]);
}

#[test]
fn a_postgres_type_that_would_round_a_value_refuses_it() {
    let cases = [
        ("interval", "interval(1)", "00:00:01.5", "00:00:01.55"),
        ("interval", "interval day", "3 days", "3 days 04:00:00"),
        ("interval", "interval year to month", "1 year 2 mons", "1 year 2 days"),
        ("interval[]", "interval(0)[]", "{00:00:01}", "{00:00:01.5}"),
        ("numeric[]", "numeric(5,2)[]", "{1.5,NULL}", "{1.5,1.005}"),
        ("numeric", "numeric(5,-2)", "1200", "1234"),
        ("numeric", "money", "1.25", "1.005"),
        ("timestamp[]", "timestamp(0)[]", "{2027-01-01 10:00}", "{2027-01-01 10:00:00.5}"),
        ("timetz", "timetz(0)", "10:00+02", "10:00:00.5+02"),
        ("text", "\"char\"", "a", "ab"),
    ];
    let (source, destination) = (Place::postgres(), Place::postgres());
    for (number, (wide, narrow, fitting, other)) in cases.into_iter().enumerate() {
        let name = format!("t{number}");
        source.execute(&format!(
            "CREATE TABLE {name} (id int PRIMARY KEY, v {wide}); INSERT INTO {name} VALUES (1, '{fitting}'), (2, NULL)"
        ));
        destination.execute(&format!("CREATE TABLE {name} (id int PRIMARY KEY, v {narrow})"));
        let work = sync(&source, &destination, [table(&name)]);
        assert_eq!(work.changes(), [2, 0, 0]);
        source.execute(&format!("INSERT INTO {name} VALUES (3, '{other}')"));
        work.fails(&["column v", "key id = 3", "does not fit"]);
    }
}

#[test]
fn a_widened_interval_is_followed() {
    let source = Place::postgres().with("CREATE TABLE t (v interval(0)); INSERT INTO t VALUES ('1 s')");
    let destination = Place::postgres();
    let work = sync(&source, &destination, []);
    work.succeeds();
    source.execute("ALTER TABLE t ALTER v TYPE interval; UPDATE t SET v = '1.5 s'");
    work.succeeds();
    assert_eq!(destination.rows("t"), ["00:00:01.5"]);
}

#[test]
fn a_files_column_that_comes_back_empty_keeps_its_type() {
    for destination in Place::all() {
        let source = Place::folder("csv");
        let work = sync(&source, &destination, []);
        let kinds = ["id,n,day\n1,5,2027-01-01\n", "id,n,day\n1,,\n"].map(|text| {
            fs::write(source.folder.path().join("t.csv"), text).unwrap();
            work.succeeds();
            work.is_verified();
            Vec::from_iter(destination.schema("t").columns.iter().map(|column| column.kind))
        });
        assert_eq!(kinds[0], kinds[1]);
        assert_eq!(destination.rows("t"), ["1|NULL|NULL"]);
    }
}

#[test]
fn a_row_that_comes_back_loses_its_mark_though_deletes_are_no_longer_soft() {
    for deletes in [None, Some(Deletes::Hard)] {
        for destination in Place::all() {
            let source = Place::sqlite()
                .with("CREATE TABLE t (id INTEGER PRIMARY KEY, at INTEGER); INSERT INTO t VALUES (1, 1), (2, 2)");
            let with = |deletes| sync(&source, &destination, [Task { deletes, ..checked("t", "at") }]);
            with(Some(Deletes::Soft)).succeeds();
            source.execute("DELETE FROM t WHERE id = 1");
            with(Some(Deletes::Soft)).succeeds();
            source.execute("INSERT INTO t VALUES (1, 3)");
            with(deletes).succeeds();
            assert_eq!(destination.rows("t"), ["1|3|NULL", "2|2|NULL"]);
        }
    }
}

use jobdeck_model::job::Task;
use jobdeck_testbed::Mariadb;

use super::{SERVERS, as_user};
use crate::harness::{Place, Running, checked, sync};

const EVENTS: &str =
    "CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, at timestamp(6) NOT NULL DEFAULT NOW(6), KEY (at));
    INSERT INTO t () VALUES ()";

#[test]
fn a_late_commit_arrives_however_far_back() {
    for (server, column) in SERVERS.into_iter().flat_map(|server| [(server, "id"), (server, "at")]) {
        let (from, to) = (server().with(EVENTS), Place::sqlite());
        let work = sync(&from, &to, [checked("t", column)]);
        work.succeeds();
        let mut late = from.session();
        late.begin().unwrap();
        late.execute("INSERT INTO t (id) VALUES (2)").unwrap();
        from.execute("INSERT INTO t (id) VALUES (5000)");
        for _ in 0..3 {
            work.succeeds();
        }
        late.execute("COMMIT").unwrap();
        assert_eq!(work.changes(), [1, 0, 0]);
        assert_eq!(to.query("SELECT id FROM t"), ["1", "2", "5000"]);
    }
}

#[test]
fn without_the_process_privilege_the_overlap_catches_a_late_commit() {
    for server in SERVERS {
        let (from, to) = (as_user(&server(), "p@ss/w:rd").with(EVENTS), Place::sqlite());
        assert_eq!(from.session().open_transactions().unwrap(), None);
        let (work, mut late) = (sync(&from, &to, [checked("t", "id")]), from.session());
        late.begin().unwrap();
        late.execute("INSERT INTO t (id) VALUES (2)").unwrap();
        from.execute("INSERT INTO t (id) VALUES (900)");
        assert_eq!([work.changes(), work.changes()], [[2, 0, 0], [0, 0, 0]]);
        late.execute("COMMIT").unwrap();
        assert_eq!(work.changes(), [1, 0, 0]);
    }
}

#[test]
fn a_transaction_is_seen_at_once_and_keeps_a_name_when_it_first_writes() {
    for place in SERVERS.map(|server| server().with(EVENTS)) {
        let (mut watcher, mut writer) = (place.session(), place.session());
        let mut open = || watcher.open_transactions().unwrap().unwrap();
        writer.execute("INSERT INTO t (id) VALUES (CONNECTION_ID() + 1)").unwrap();
        let prefix = format!("{}@", place.query("SELECT MAX(id) - 1 AS id FROM t")[0]);
        assert!(!open().iter().any(|name| name.starts_with(&prefix)));
        writer.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT").unwrap();
        let name = open().into_iter().find(|name| name.starts_with(&prefix)).unwrap();
        writer.execute("INSERT INTO t () VALUES ()").unwrap();
        assert!(open().contains(&name));
        writer.execute("COMMIT").unwrap();
        assert!(!open().contains(&name));
    }
}

#[test]
fn bounds_beyond_a_check_columns_type_and_zero_dates_lose_no_row() {
    let columns = [
        ("timestamp NULL", "(0), ('2020-01-01'), ('2020-03-01')", "'2020-04-01'", "1900-01-01", "36500d"),
        ("timestamp NULL", "(0), ('2020-01-01'), ('2020-03-01')", "'2020-04-01'", "2020-01-01", "7d"),
        ("datetime", "(0), ('2020-04-29'), ('2020-05-00')", "'2020-05-01'", "2020-01-01", "1h"),
        ("date", "(0), ('2020-04-29'), ('2020-05-00')", "'2020-05-01'", "2020-01-01", "1d"),
        ("tinyint unsigned", "(NULL), (0), (254)", "255", "-5", "1000"),
        ("bigint unsigned", "(NULL), (1), (18446744073709551614)", "18446744073709551615", "-5", "1000"),
    ];
    for server in SERVERS {
        for (kind, first, next, start, window) in columns {
            let from = server().with(&format!(
                "SET sql_mode = '', time_zone = '+00:00';
                 CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, c {kind}, KEY (c));
                  INSERT INTO t (c) VALUES {first}"
            ));
            let (from, to) = (as_user(&from, "x"), server());
            let task = Task { start: Some(start.into()), window: Some(window.into()), ..checked("t", "c") };
            let work = sync(&from, &to, [task]);
            assert_eq!(work.changes(), [3, 0, 0], "{kind}");
            from.execute(&format!("INSERT INTO t (c) VALUES ({next})"));
            assert_eq!(work.changes(), [1, 0, 0], "{kind}");
        }
    }
}

#[test]
fn the_present_of_a_wall_time_follows_a_zone_behind_utc() {
    let server = Mariadb::start(|_| Vec::new());
    let place = Place::at(server.database());
    place.execute("SET GLOBAL time_zone = '-05:30'; CREATE TABLE t (wall datetime, instant timestamp NULL)");
    let (columns, mut session) = (place.schema("t").columns, place.session());
    let [wall, instant] = [0, 1].map(|at| session.now(&columns[at]).unwrap());
    assert_eq!((instant - wall) / 60_000_000, 330);
}

use super::{Follower, is_mariadb};
use crate::{harness::Place, mysql::SERVERS};

const TABLES: &str = "CREATE TABLE t (id int PRIMARY KEY, v int, j json); CREATE TABLE other (id int PRIMARY KEY)";

fn started(server: fn() -> Place) -> (Place, Follower) {
    let place = server().with(TABLES);
    let follower = Follower::start(&place, &["t"]);
    (place, follower)
}

#[test]
fn transactions_come_whole_and_in_the_order_of_their_commits() {
    for (place, mut follower) in SERVERS.map(started) {
        let mut early = place.session();
        early.begin().unwrap();
        early.execute("INSERT INTO t (id) VALUES (5)").unwrap();
        place.execute(
            "INSERT INTO t (id) VALUES (1); INSERT INTO other VALUES (1); FLUSH BINARY LOGS;
             BEGIN; UPDATE t SET id = 9 WHERE id = 1; INSERT INTO t (id) VALUES (1); UPDATE t SET id = 10 WHERE id = 9; COMMIT",
        );
        follower.hears("+1 ; -1 +9 +1 -9 +10 ;");
        early.execute("COMMIT").unwrap();
        place.execute("TRUNCATE other; TRUNCATE t; INSERT INTO t (id) VALUES (2); FLUSH BINARY LOGS");
        follower.hears("+5 ; truncate ; +2 ;");
        follower.hears("");
    }
}

#[test]
fn what_was_rolled_back_is_left_out_even_where_it_was_logged() {
    for (place, mut follower) in SERVERS.map(started) {
        // A change that cannot be undone makes the server log the rest too.
        place.execute(
            "CREATE TABLE plain (n int) ENGINE = MyISAM;
             BEGIN; INSERT INTO t (id) VALUES (1); SAVEPOINT `a b`; INSERT INTO t (id) VALUES (2); SAVEPOINT c;
             INSERT INTO t (id, j) VALUES (3, JSON_ARRAY(REPEAT('x', 200000))); INSERT INTO plain VALUES (1);
             ROLLBACK TO `A B`; INSERT INTO t (id) VALUES (4); COMMIT;
             BEGIN; SAVEPOINT s; INSERT INTO t (id) VALUES (5); INSERT INTO plain VALUES (2); ROLLBACK TO s; COMMIT;
             BEGIN; INSERT INTO t (id) VALUES (6); CREATE TEMPORARY TABLE x (n int); INSERT INTO plain VALUES (3); ROLLBACK",
        );
        follower.hears("+1 +4 ;");
    }
}

#[test]
fn an_xa_transaction_counts_when_it_commits_however_long_ago_it_was_prepared() {
    for place in SERVERS.map(|server| server().with(TABLES)) {
        let name = place.url.rsplit('/').next().unwrap();
        let run = |id: u8, last: &str| {
            let mut session = place.session();
            let steps = format!("XA START @;INSERT INTO t (id) VALUES ({id});XA END @;{last}")
                .replace('@', &format!("'{name}-{id}'"));
            steps.split(';').for_each(|step| _ = session.execute(step).unwrap());
            move |verb: &str| _ = session.execute(&format!("XA {verb} '{name}-{id}'")).unwrap()
        };
        let mut first = run(1, "XA PREPARE @");
        let mut follower = Follower::start(place.execute("FLUSH BINARY LOGS"), &["t"]);
        let [mut second, mut third] = [2, 3].map(|id| run(id, "XA PREPARE @"));
        drop((run(4, "XA COMMIT @ ONE PHASE"), run(5, "XA PREPARE @;XA COMMIT @")));
        follower.hears("+4 ; +5 ;");
        second("COMMIT");
        third("ROLLBACK");
        first("COMMIT");
        follower.hears("+2 ; +1 ;");
    }
}

#[test]
fn a_writer_that_logs_less_is_a_stop_that_names_its_setting() {
    for server in SERVERS {
        for (setting, statement, named) in [
            ("binlog_format = STATEMENT", "UPDATE t SET v = 2", "binlog_format"),
            ("binlog_format = STATEMENT", "INSERT INTO other VALUES (1)", "binlog_format"),
            ("binlog_row_image = MINIMAL", "UPDATE t SET v = 2", "binlog_row_image"),
            ("binlog_row_value_options = PARTIAL_JSON", "UPDATE t SET j = JSON_SET(j, '$[0]', 2)", "PARTIAL_JSON"),
        ] {
            let (place, mut follower) = started(server);
            if named == "PARTIAL_JSON" && is_mariadb(&place) {
                continue;
            }
            place.execute("CREATE TRIGGER g AFTER INSERT ON other FOR EACH ROW UPDATE t SET v = 2");
            place.execute("INSERT INTO t VALUES (1, 1, JSON_ARRAY(1, REPEAT('x', 100)))");
            server().with(TABLES).execute(&format!("SET {setting}; INSERT INTO t VALUES (7, 1, '[1]'); {statement}"));
            follower.hears("+1 ;");
            place.execute(&format!("SET {setting}; {statement}"));
            follower.stops(&["table t", named, "reload"]);
        }
    }
}

#[test]
fn a_compressed_transaction_is_unpacked() {
    let (place, mut follower) = started(Place::mysql);
    place.execute(
        "SET binlog_transaction_compression = ON, binlog_rows_query_log_events = ON;
         BEGIN; INSERT INTO t (id, j) VALUES (1, JSON_ARRAY(REPEAT('x', 300000))), (2, '2'); DELETE FROM t WHERE id = 2; COMMIT",
    );
    follower.hears("+1 +2 -2 ;");
    follower.catches_up_with(&place);
}

#[test]
fn only_a_statement_that_can_change_a_table_asks_for_its_snapshot() {
    for server in SERVERS {
        let (place, mut follower) = started(server);
        server().with(TABLES).execute("ALTER TABLE t DROP v; TRUNCATE t; DROP TABLE t");
        place.execute(
            "ALTER TABLE other ADD t int; CREATE INDEX i ON t (v); ALTER TABLE t DROP INDEX i, ALTER v SET DEFAULT 1;
             CREATE TABLE u AS SELECT * FROM t; RENAME TABLE u TO w; DROP TABLE w; OPTIMIZE TABLE t; ANALYZE TABLE t;
             CREATE TEMPORARY TABLE t (n int); TRUNCATE t; DROP TEMPORARY TABLE t; CREATE VIEW s AS SELECT * FROM t;
             INSERT INTO t (id) VALUES (1)",
        );
        follower.hears("+1 ;");
        for statements in [
            "ALTER TABLE t MODIFY v int FIRST; INSERT INTO t (id, v) VALUES (1, 2); ALTER TABLE t MODIFY id int FIRST",
            "CREATE TABLE u LIKE t; RENAME TABLE t TO old, u TO t",
            "CREATE TABLE u LIKE t; DROP TABLE t; ALTER TABLE u RENAME t",
            "ALTER TABLE t PARTITION BY LIST (id) (PARTITION a VALUES IN (1), PARTITION b VALUES IN (2));
             ALTER TABLE t DROP PARTITION a",
            "SET sql_log_bin = 0; ALTER TABLE t ADD n int AFTER id; SET sql_log_bin = 1; INSERT INTO t (id) VALUES (1)",
        ] {
            let (place, mut follower) = started(server);
            place.execute(statements);
            follower.stops(&["t needs a snapshot"]);
            assert_eq!(follower.copy.heard, [""; 0]);
        }
    }
}

#[test]
fn only_a_change_that_can_cascade_asks_for_the_childs_snapshot() {
    for server in SERVERS {
        for cause in ["DELETE FROM top WHERE id = 1", "UPDATE parent SET code = 5 WHERE id = 1", "DELETE FROM parent"] {
            let place = server().with(
                "CREATE TABLE top (id int PRIMARY KEY); INSERT INTO top VALUES (1), (2);
                 CREATE TABLE parent (id int PRIMARY KEY, top int, code int UNIQUE, note text,
                     FOREIGN KEY (top) REFERENCES top (id) ON DELETE CASCADE ON UPDATE CASCADE);
                 CREATE TABLE child (id int PRIMARY KEY, code int,
                     FOREIGN KEY (code) REFERENCES parent (code) ON DELETE SET NULL ON UPDATE CASCADE)",
            );
            let mut follower = Follower::start(&place, &["child"]);
            place.execute(
                "INSERT INTO parent VALUES (1, 1, 1, ''), (2, 2, 2, ''); INSERT INTO child VALUES (1, 1);
                 UPDATE parent SET note = 'x'; UPDATE top SET id = 3 WHERE id = 2;
                 SET foreign_key_checks = 0; DELETE FROM parent WHERE id = 2",
            );
            follower.hears("+1 ;");
            place.execute(cause);
            follower.stops(&["child needs a snapshot"]);
        }
    }
}

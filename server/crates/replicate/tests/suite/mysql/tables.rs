use jobdeck_model::{
    job::Task,
    replication::{Deletes, ExistingRows},
};

use super::{SERVERS, types};
use crate::harness::{Place, Running, sync, table};

#[test]
fn keys_that_a_collation_would_merge_stay_apart() {
    let from = Place::sqlite().with(
        "CREATE TABLE t (k text PRIMARY KEY, v text);
         INSERT INTO t VALUES ('a', 'x'), ('A', 'x'), ('á', 'x'), ('a ', 'x')",
    );
    for server in SERVERS {
        let to = server();
        from.execute("UPDATE t SET v = 'x'");
        assert_eq!(sync(&from, &to, []).changes(), [4, 0, 0]);
        from.execute("UPDATE t SET v = 'X' WHERE k = 'A'; UPDATE t SET v = 'x ' WHERE k = 'a '");
        assert_eq!(sync(&from, &to, []).changes(), [0, 2, 0]);
        assert_eq!(to.rows("t"), ["A|X", "a |x ", "a|x", "á|x"]);
        for collation in ["utf8mb4_general_ci", "utf8mb4_bin"] {
            let to = server().with(&format!("CREATE TABLE t (k varchar(9) COLLATE {collation} PRIMARY KEY, v text)"));
            sync(&from, &to, []).fails(&["column k", "collation"]);
        }
    }
}

#[test]
fn a_key_that_is_too_long_or_comes_twice_is_named() {
    for server in SERVERS {
        let from = Place::postgres().with(
            "CREATE TABLE t (a text, b bytea, n int, PRIMARY KEY (a, b));
             INSERT INTO t VALUES (repeat('😀', 384), '', 1);
             CREATE TABLE twice AS SELECT n FROM generate_series(1, 500) n UNION ALL SELECT 321",
        );
        let to = server();
        sync(&from, &to, [table("t")]).succeeds();
        from.execute("INSERT INTO t VALUES (repeat('y', 385), '', 2)");
        sync(&from, &to, [table("t")]).fails(&["column a", "key a = \"yyy", "384"]);
        sync(&from, &to, [Task { key: vec!["n".into()], ..table("twice") }]).fails(&["key n = 321", "Two rows"]);
        // The failed runs' temporary tables and locks are gone.
        from.execute("UPDATE t SET a = 'z' WHERE n = 2");
        assert_eq!(sync(&from, &to, [table("t")]).changes(), [1, 0, 0]);
    }
}

#[test]
fn wide_tables_fit() {
    for (count, kind) in [(100, "varchar(255)"), (150, "varchar(40)"), (300, "text")] {
        let columns: String = (0..count).map(|at| format!(", c{at} {kind} DEFAULT 'value'")).collect();
        let from =
            Place::postgres().with(&format!("CREATE TABLE t (id int PRIMARY KEY {columns}); INSERT INTO t VALUES (1)"));
        for to in SERVERS.map(|server| server()) {
            let work = sync(&from, &to, []);
            let mapping = jobdeck_replicate::preview(&work).unwrap().remove(0).mapping;
            assert_eq!(mapping.iter().any(|column| column.caveat.is_some()), kind != "text");
            work.succeeds();
            assert_eq!(types(&to, "t"), mapping.iter().map(|column| &*column.destination_type).collect::<Vec<_>>());
            from.execute("UPDATE t SET c9 = c9 || '!'");
            assert_eq!(work.changes(), [0, 1, 0]);
            assert_eq!(to.rows("t"), from.rows("t"));
        }
    }
}

#[test]
fn names_are_kept_or_refused_before_writing() {
    let long = "é".repeat(63);
    let from = Place::sqlite().with(&format!(
        r#"CREATE TABLE "a`'\b" ("order" integer PRIMARY KEY, "a""b" text, "c`?:d" text, {long}1 text, {long}2 text);
           INSERT INTO "a`'\b" VALUES (1, 'x', 'y', '1', '2');
           CREATE TABLE longer ({long}12 text); INSERT INTO longer VALUES ('')"#
    ));
    let twins = Place::postgres().with(r#"CREATE TABLE t ("Qty" int, qty int); INSERT INTO t VALUES (1, 2)"#);
    for to in SERVERS.map(|server| server()) {
        sync(&from, &to, [table("longer")]).fails(&["12", "64 characters"]);
        sync(&twins, &to, []).fails(&["column qty", "Qty"]);
        assert_eq!(jobdeck_replicate::browse::tables(&to.url).unwrap().len(), 0);
        let work = sync(&from, &to, [table(r"a`'\b")]);
        assert_eq!([work.changes(), work.changes()], [[1, 0, 0], [0, 0, 0]]);
        assert_eq!(to.rows(r"a`'\b"), ["1|x|y|1|2"]);
    }
}

#[test]
fn generated_and_invisible_columns_and_views_are_copied() {
    for server in SERVERS {
        let from = server().with(
            "CREATE TABLE t (id int NOT NULL UNIQUE, twice int AS (2 * id), hidden int DEFAULT 3 INVISIBLE, n int UNIQUE);
             INSERT INTO t (id) VALUES (4); CREATE VIEW v AS SELECT id + 0.5 AS half FROM t",
        );
        let to = server();
        sync(&from, &to, [table("t"), table("v")]).succeeds();
        assert_eq!([to.rows("t"), to.rows("v")], [["4|8|3|NULL"], ["4.5"]]);
        assert_eq!(to.schema("t").key, [0]);
        sync(&from, &to, [table("tt")]).fails(&["tt", "`t`"]);
    }
}

#[test]
fn a_table_that_cannot_roll_back_is_refused() {
    let from = Place::sqlite().with("CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (1)");
    for server in SERVERS {
        let to =
            server().with("CREATE TABLE t (id int PRIMARY KEY) ENGINE = MyISAM; CREATE TABLE T (id int PRIMARY KEY)");
        sync(&from, &to, []).fails(&["table t", "MyISAM", "ENGINE = InnoDB"]);
        sync(&from, &to, [Task { to: Some("T".into()), ..table("t") }]).succeeds();
        assert_eq!(to.rows("t"), [""; 0]);
    }
}

#[test]
fn widening_keeps_the_values_and_the_columns_other_attributes() {
    for server in SERVERS {
        let from = server().with(
            "CREATE TABLE t (id tinyint PRIMARY KEY, e enum('b','a NOT NULL') NOT NULL, s varchar(2) NOT NULL,
             gone int NOT NULL);
             INSERT INTO t VALUES (1, 'b', 'x', 5)",
        );
        let to = server();
        sync(&from, &to, []).succeeds();
        to.execute("ALTER TABLE t MODIFY s varchar(2) NOT NULL DEFAULT 'd' COMMENT 'is NOT NULL'");
        from.execute(
            "ALTER TABLE t MODIFY id smallint, MODIFY e enum('new','b','a NOT NULL') NULL,
             MODIFY s varchar(9) NULL, DROP gone, ADD n int;
             INSERT INTO t VALUES (300, 'new', 'longer', 7)",
        );
        sync(&from, &to, []).succeeds();
        assert_eq!(to.rows("t"), ["1|b|x|5|NULL", "300|new|longer|NULL|7"]);
        assert_eq!(types(&to, "t"), ["smallint", "enum('new','b','a NOT NULL')", "varchar(9)", "int", "int"]);
        let kept = "SELECT COLUMN_COMMENT, COLUMN_DEFAULT LIKE '%d%' AS d FROM information_schema.COLUMNS \
            WHERE TABLE_SCHEMA = DATABASE() AND COLUMN_NAME = 's'";
        assert_eq!(to.query(kept), ["is NOT NULL|1"]);
        from.execute("ALTER TABLE t MODIFY id smallint unsigned");
        sync(&from, &to, []).fails(&["column id", "smallint unsigned"]);
    }
}

#[test]
fn columns_that_fill_themselves_take_the_sources_values() {
    for server in SERVERS {
        let from = server().with(
            "CREATE TABLE t (id int PRIMARY KEY, v int, at datetime);
             INSERT INTO t VALUES (0, 1, '2020-01-01'), (1, 1, '2020-01-01')",
        );
        let to = server()
            .with("CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, v int, at datetime ON UPDATE CURRENT_TIMESTAMP)");
        let work = sync(&from, &to, [Task { deletes: Some(Deletes::Soft), ..table("t") }]);
        work.succeeds();
        from.execute("UPDATE t SET v = 2 WHERE id = 0; DELETE FROM t WHERE id = 1");
        assert_eq!(work.changes(), [0, 1, 1]);
        assert_eq!(to.query("SELECT id, v, at FROM t"), ["0|2|2020-01-01 00:00:00", "1|1|2020-01-01 00:00:00"]);
    }
}

#[test]
fn foreign_keys_order_the_tables_and_cascade_nothing_away() {
    let tables = "CREATE TABLE z_order (id int PRIMARY KEY);
        CREATE TABLE a_line (id int PRIMARY KEY, z int, FOREIGN KEY (z) REFERENCES z_order (id) ON DELETE CASCADE)";
    for server in SERVERS {
        let from =
            server().with(tables).with("INSERT INTO z_order VALUES (1), (2); INSERT INTO a_line VALUES (7, 1), (8, 2)");
        let to = server().with(tables);
        sync(&from, &to, []).succeeds();
        from.execute("DELETE FROM z_order WHERE id = 1");
        sync(&from, &to, [table("z_order")]).fails(&["id = 1", "a_line"]);
        assert_eq!(to.rows("a_line"), ["7|1", "8|2"]);
        assert_eq!(sync(&from, &to, []).changes(), [0, 0, 2]);
    }
}

#[test]
fn a_failure_after_many_rows_leaves_the_old_ones() {
    let from = Place::postgres().with("CREATE TABLE t AS SELECT n, 1::float8 AS v FROM generate_series(1, 50) n");
    from.execute("UPDATE t SET v = 'NaN' WHERE n = 50");
    for server in SERVERS {
        let to = server().with("CREATE TABLE t (n int, v double); INSERT INTO t VALUES (0, 0)");
        let replace = |work: &mut jobdeck_replicate::Work| {
            (work.settings.batch_size, work.settings.existing_rows) = (Some(10), ExistingRows::Replace);
        };
        sync(&from, &to, []).changed(replace).fails(&["column v", "n = 50"]);
        assert_eq!(to.rows("t"), ["0|0.0"]);
    }
}

//! Captured changes in a destination whose tables have rules of their own, or keep what the source deletes.

use jobdeck_model::{job::Task, replication::Deletes};

use super::rig::Rig;
use crate::harness::{Place, Running, table};

/// The child's name comes first, so that the tasks' order is the wrong one.
const SHOP: &str = "CREATE TABLE orders (id int PRIMARY KEY, code int NOT NULL UNIQUE);
    CREATE TABLE lines_ (id int PRIMARY KEY, order_id int,
        FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE ON UPDATE CASCADE)";

fn shop() -> Rig {
    let source = Place::postgres().with(SHOP).with(
        "INSERT INTO orders VALUES (1, 10), (2, 20), (3, 30); INSERT INTO lines_ VALUES (1, 1), (2, 1), (3, 2), (4, 3)",
    );
    let rig = Rig::into(source, Vec::from_iter(Place::databases().into_iter().map(|to| to.with(SHOP))));
    rig.run();
    rig
}

#[test]
fn foreign_keys_and_unique_indexes_hold() {
    let rig = shop();
    for changes in [
        "INSERT INTO orders VALUES (4, 40); INSERT INTO lines_ VALUES (5, 4); UPDATE lines_ SET order_id = 4 WHERE id = 3;
         DELETE FROM orders WHERE id = 2",
        "UPDATE orders SET code = 0 WHERE id = 1; UPDATE orders SET code = 10 WHERE id = 3;
         UPDATE orders SET code = 30 WHERE id = 1",
        "UPDATE orders SET id = 9 WHERE id = 1",
        "DELETE FROM orders WHERE id = 3; INSERT INTO orders VALUES (5, 10), (3, 33); INSERT INTO lines_ VALUES (4, 5)",
        "TRUNCATE orders, lines_; INSERT INTO orders VALUES (9, 40), (6, 30); INSERT INTO lines_ VALUES (1, 9)",
    ] {
        rig.after(changes).is_equal("orders").is_equal("lines_");
    }
}

#[test]
fn nothing_cascades_that_the_source_has_kept() {
    let rig = shop();
    rig.source.execute("ALTER TABLE lines_ DROP CONSTRAINT lines__order_id_fkey; DELETE FROM orders WHERE id = 2");
    for (to, work) in rig.works() {
        work.fails(&["table orders", "id = 2", "lines_ still refer"]);
        assert_eq!((to.rows("orders").len(), to.rows("lines_").len()), (3, 4));
    }
}

#[test]
fn a_table_that_refers_to_itself_grows_and_shrinks() {
    let tree =
        "CREATE TABLE tree (id int PRIMARY KEY, up int, FOREIGN KEY (up) REFERENCES tree (id) ON DELETE CASCADE)";
    let rig =
        Rig::into(Place::postgres().with(tree), Vec::from_iter(Place::databases().into_iter().map(|to| to.with(tree))));
    rig.run();
    rig.after("INSERT INTO tree VALUES (9, NULL), (8, 9), (7, 8), (6, 7), (5, 9)").is_equal("tree");
    rig.after("DELETE FROM tree WHERE id = 8").has("tree", &["5|9", "9|NULL"]);
}

#[test]
fn deleted_rows_are_kept_or_marked_by_choice() {
    let source =
        Place::postgres().with("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (2, 'b')");
    let mut rig = Rig::into(source, Place::databases());
    let task = |to: &str, deletes| Task { name: to.into(), to: Some(to.into()), deletes: Some(deletes), ..table("t") };
    rig.tasks = vec![task("kept", Deletes::Ignore), task("marked", Deletes::Soft)];
    rig.run();
    let is = |rows: &[&str], live: &[&str]| {
        for to in &rig.destinations {
            assert_eq!(to.query("SELECT id, v FROM kept"), rows, "{}", to.url);
            assert_eq!(to.query("SELECT id, v FROM marked"), rows, "{}", to.url);
            assert_eq!(to.query("SELECT id FROM marked WHERE _jobdeck_deleted_at IS NULL"), live, "{}", to.url);
        }
    };
    rig.after("INSERT INTO t VALUES (3, 'c'); DELETE FROM t WHERE id <> 2; UPDATE t SET id = 4");
    is(&["1|a", "3|c", "4|b"], &["4"]);
    rig.after("TRUNCATE t; INSERT INTO t VALUES (1, 'again')");
    is(&["1|again", "3|c", "4|b"], &["1"]);
    // The row that came and went is not lost to the snapshot that the new column needs.
    rig.after("ALTER TABLE t ADD tier int DEFAULT 3; INSERT INTO t VALUES (5, 'e'); DELETE FROM t WHERE id = 5");
    is(&["1|again", "3|c", "4|b", "5|e"], &["1"]);
    rig.is_verified();
}

#[test]
fn a_repair_and_an_emptied_table_lead_to_a_snapshot_and_an_emptied_source_does_not() {
    let rig = Rig::into(Place::postgres().with("CREATE TABLE t (n int); INSERT INTO t VALUES (5)"), [Place::sqlite()]);
    let (to, work) = rig.works().next().unwrap();
    let takes_a_snapshot = || work.succeeds()[0].summary.contains("snapshot");
    assert!(takes_a_snapshot());
    rig.source.execute("INSERT INTO t VALUES (5)");
    work.changed(|work| (work.options.verify, work.options.repair) = (true, true)).succeeds();
    assert!(takes_a_snapshot());
    to.execute("DELETE FROM t");
    assert!(takes_a_snapshot());
    rig.has("t", &["5", "5"]).after("DELETE FROM t").source.execute("INSERT INTO t VALUES (6)");
    assert!(!takes_a_snapshot());
    rig.has("t", &["6"]);
}

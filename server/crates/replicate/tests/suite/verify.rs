//! A comparison finds every difference, and a repair removes it.

use jobdeck_model::{job::Task, replication::Deletes};
use jobdeck_replicate::{Owner, Work};

use crate::harness::{Place, Running, checked, sync};

fn verifying(work: &Work, repair: bool) -> Work {
    work.changed(|work| (work.options.verify, work.options.repair) = (true, repair))
}

fn numbers() -> Place {
    Place::sqlite().with(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT);
         WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000) INSERT INTO t SELECT i, '' FROM n",
    )
}

#[test]
fn differences_are_listed_and_repaired() {
    for destination in Place::all() {
        let source = numbers();
        let work = sync(&source, &destination, []);
        work.succeeds();
        assert_eq!(verifying(&work, false).succeeds()[0].summary, "2000 rows are equal");

        source
            .execute("DELETE FROM t WHERE id = 5; UPDATE t SET v = NULL WHERE id = 6; INSERT INTO t VALUES (0, 'new')");
        verifying(&work, false).fails(&[
            "1 missing, 1 changed, 1 only in the destination",
            "key id = 0 is missing",
            "key id = 5 is only in the destination",
            r#"key id = 6 has v = NULL in the source and \"\" in the destination"#,
        ]);
        assert_eq!(verifying(&work, true).changes(), [1, 1, 1], "{}", destination.url);
        work.is_verified();
    }
}

#[test]
fn equal_rows_are_counted_where_there_is_no_key() {
    let (source, destination) =
        (Place::sqlite().with("CREATE TABLE t (v INTEGER); INSERT INTO t VALUES (5), (5)"), Place::postgres());
    let work = sync(&source, &destination, []);
    work.succeeds();
    destination.execute("INSERT INTO t VALUES (5), (5)");
    verifying(&work, false).fails(&["2 only in the destination"]);
    verifying(&work, true).succeeds();
    assert_eq!(destination.rows("t"), ["5", "5"]);
}

#[test]
fn a_missing_table_or_column_is_a_difference() {
    let (source, destination) = (numbers(), Place::postgres());
    let work = sync(&source, &destination, []);
    verifying(&work, false).fails(&["no table t", "Every row is missing"]);
    verifying(&work, true).succeeds();
    destination.execute("ALTER TABLE t DROP v");
    verifying(&work, false).fails(&["no column v", "Every value of v"]);
    verifying(&work, true).succeeds();
    work.is_verified();
}

#[test]
fn a_command_can_repair_a_jobs_table_and_leaves_it_the_jobs() {
    let (source, destination) = (numbers(), Place::postgres());
    let owner = Some(Owner { id: "1".into(), label: "the job".into() });
    let job = Work { owner, ..sync(&source, &destination, [checked("t", "id")]) };
    job.succeeds();
    destination.execute("UPDATE t SET v = 'damaged' WHERE id = 1");
    assert_eq!(verifying(&sync(&source, &destination, []), true).changes(), [0, 1, 0]);
    assert_eq!(job.succeeds()[0].counts.read, 1, "its position stands");
}

#[test]
fn rows_that_a_task_keeps_on_purpose_are_no_difference() {
    let (source, destination) = (numbers(), Place::postgres());
    let work = sync(&source, &destination, [Task { deletes: Some(Deletes::Ignore), ..checked("t", "id") }]);
    work.succeeds();
    source.execute("DELETE FROM t WHERE id < 1000");
    work.is_verified();
    source.execute("UPDATE t SET v = 'unseen' WHERE id = 1000");
    assert_eq!(verifying(&work, true).changes(), [0, 1, 0]);
}

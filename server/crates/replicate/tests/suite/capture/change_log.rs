//! Files as the destination of a capture.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use super::rig::{Rig, capture, log_rows};
use crate::{
    files::Shelf,
    harness::{Place, Running, sync},
};

fn items() -> Place {
    Place::sqlite().with("CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, 'a')")
}

/// Each row without its sequence, position and time.
fn changes(place: &Place) -> Vec<String> {
    log_rows(place, "t").iter().map(|row| [&row[1..2], &row[4..]].concat().join(" ")).collect()
}

#[test]
fn each_change_is_a_row_with_its_position_and_time() {
    let source = Place::postgres().with(
        "CREATE TABLE t (id int PRIMARY KEY, n int, body text); ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
         INSERT INTO t VALUES (1, 1, repeat('x', 20000))",
    );
    let rig = Rig::into(source, ["csv", "jsonl", "parquet"].map(Place::folder));
    let now = || rig.source.query("SELECT date_trunc('milliseconds', now())").remove(0);
    let started = now();
    rig.run();
    rig.after("UPDATE t SET n = 2").after("UPDATE t SET id = 9").is_equal("t").is_verified();
    rig.source
        .execute("UPDATE t SET body = NULL")
        .execute("DELETE FROM t; TRUNCATE t; INSERT INTO t VALUES (2, 3, '')");
    let written = now();
    rig.run();
    for to in &rig.destinations {
        let expected = [
            r#"update ["body"] 1 2 NULL"#,
            "update_from NULL 1 NULL NULL",
            r#"update ["body"] 9 2 NULL"#,
            "update NULL 9 2 NULL",
            "delete NULL 9 NULL NULL",
            "truncate NULL NULL NULL NULL",
            "insert NULL 2 3 ",
        ];
        assert_eq!(changes(to)[0], format!("snapshot NULL 1 1 {}", "x".repeat(20_000)));
        assert_eq!(changes(to)[1..], expected);
        let rows = log_rows(to, "t");
        let positions = Vec::from_iter(rows.iter().map(|row| row[2].parse::<u64>().unwrap()));
        assert!(
            positions.is_sorted() && positions[0] > 0 && positions[1] < positions[2] && positions[5] == positions[7]
        );
        assert!(rows.iter().all(|row| (&started..=&written).contains(&&row[3])), "{started} {written} {:?}", rows[7]);
    }
}

#[test]
fn a_written_file_is_never_touched_again() {
    for (shelf, format) in Shelf::both().into_iter().zip(["format=parquet", "format=csv"]) {
        let (from, to, mut written) = (items(), shelf.and(format), Vec::new());
        let work = capture(&from, &to, []);
        let inserts = (3..23).map(|id| format!("INSERT INTO t (id) VALUES ({id})"));
        let others = ["SELECT 1", "ALTER TABLE t ADD n DEFAULT 1", "INSERT INTO t VALUES (2, 'b', 'wider')"];
        for sql in others.map(String::from).into_iter().chain(inserts) {
            from.execute(&sql);
            work.succeeds();
            work.succeeds();
            let files = shelf.files("t");
            assert_eq!(files.len(), written.len() + 1, "after {sql}");
            written.extend(files.last().map(|name| (name.clone(), shelf.get(name))));
        }
        assert!(written.iter().all(|(name, content)| shelf.get(name) == *content));
        let first = ["snapshot NULL 1 a NULL", "truncate NULL NULL NULL NULL", "snapshot NULL 1 a 1"];
        assert_eq!(changes(&to)[..3], first);
        work.is_verified();
    }
}

#[test]
fn what_a_kill_has_left_before_the_manifest_is_swept_and_written_again() {
    for shelf in Shelf::both() {
        let rig = Rig::into(items(), [shelf.and("format=csv")]);
        rig.run();
        // The source as it was before it heard that the change is safe.
        let (manifest, file) = (shelf.get("t/_jobdeck.json"), rig.source.folder.path().join("test.db"));
        let unacknowledged = std::fs::read(rig.source.execute("UPDATE t SET v = 'b'").folder.path().join("test.db"));
        rig.run();
        shelf.put("t/_jobdeck.json", manifest).put("t/.jobdeck-draft-2-0", "half");
        std::fs::write(file, unacknowledged.unwrap()).unwrap();
        assert_eq!(changes(&rig.destinations[0]), ["snapshot NULL 1 a"]);
        rig.run();
        assert_eq!(changes(&rig.destinations[0]), ["snapshot NULL 1 a", "update NULL 1 b"]);
        assert_eq!(shelf.files("t").len(), 2);
    }
}

#[test]
fn a_continuous_run_gathers_many_transactions_in_a_file() {
    let (from, shelf, stop) = (items().with("PRAGMA journal_mode = WAL"), Shelf::local(), AtomicBool::new(false));
    let work = capture(&from, &shelf, []);
    work.succeeds();
    let (continuous, started) = (work.changed(|work| work.settings.continuous = true), Instant::now());
    thread::scope(|scope| {
        let run = scope.spawn(|| jobdeck_replicate::run_until(&continuous, Arc::new(drop), &stop));
        for id in 2..22 {
            from.execute(&format!("INSERT INTO t (id) VALUES ({id})"));
            // Far enough apart to be read one by one.
            thread::sleep(Duration::from_millis(40));
        }
        while shelf.files("t").len() < 2 && !run.is_finished() {
            thread::sleep(Duration::from_millis(10));
        }
        stop.store(true, Ordering::Relaxed);
        assert_eq!(run.join().unwrap().unwrap()[0].error, None);
    });
    assert!(shelf.files("t").len() as u64 <= 2 + started.elapsed().as_secs() / 10);
    work.succeeds();
    assert_eq!(changes(&shelf).len(), 21);
}

#[test]
fn verify_replays_the_log() {
    let (from, shelf) = (items(), Shelf::local());
    let (work, plain) = (capture(&from, &shelf, []), sync(&from, &shelf, []));
    work.succeeds();
    from.execute("INSERT INTO t VALUES (2, 'b'); DELETE FROM t WHERE id = 1");
    let verify = plain.changed(|work| work.options.verify = true);
    verify.fails(&["1 missing", "1 only in the destination"]);
    work.succeeds();
    verify.succeeds();

    // A reader may remove the files that it has dealt with.
    shelf.remove(&shelf.files("t")[0]);
    from.execute("INSERT INTO t VALUES (3, 'c')");
    assert_eq!(work.changes(), [1, 0, 0]);
    verify.fails(&["cannot be replayed", "reload"]);
    work.changed(|work| work.options.reload = true).succeeds();
    verify.succeeds();

    for name in shelf.files("t") {
        shelf.remove(&name);
    }
    from.execute("DELETE FROM t WHERE id = 2");
    work.succeeds();
    assert_eq!(changes(&shelf), ["truncate NULL NULL NULL", "snapshot NULL 3 c"]);
}

#[test]
fn a_log_and_a_table_never_share_a_folder() {
    let (from, log, table) = (items(), Place::folder("csv"), Place::folder("csv"));
    capture(&from, &log, []).succeeds();
    sync(&from, &table, []).succeeds();
    sync(&from, &log, []).fails(&["table t", "change log", "cdc"]);
    capture(&from, &table, []).fails(&["table t", "another folder"]);
    assert_eq!((changes(&log), table.rows("t")), (vec!["snapshot NULL 1 a".into()], vec!["1|a".into()]));
}

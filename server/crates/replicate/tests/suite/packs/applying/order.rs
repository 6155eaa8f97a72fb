//! Packs apply in order, once and whole.

use std::fs;

use fastrand::Rng;
use jobdeck_model::{
    job::Task,
    pack::PackNews,
    replication::{Deletes, ExistingRows, Mode},
};

use super::{ITEMS, Line, news};
use crate::{
    harness::{Place, Running, checked, table},
    kills::run_and_kill,
};

fn mirrored() -> Task {
    Task { deletes: Some(Deletes::Hard), ..checked("items", "version") }
}

#[test]
fn an_early_pack_waits_and_an_old_one_changes_nothing() {
    let (line, hosts) = (Line::new(Place::sqlite().with(ITEMS), Mode::Standard, [mirrored()]), Place::all());
    let first = line.read();
    hosts.iter().for_each(|host| line.makes_equal(host, &["items"]));
    let deletes = line.after("DELETE FROM items WHERE id = 5; UPDATE items SET version = 3");
    let inserts = line.after("INSERT INTO items VALUES (5, 'cat', 4)");

    let put_back = line.withhold(deletes);
    for host in &hosts {
        assert!(line.gap(host, Some(first)).contains("from pack 1, the last one applied, to pack 3"));
        assert_eq!(host.rows("items"), ["1|ant|1", "5|bee|2"]);
    }
    put_back();
    for host in &hosts {
        let summary = &line.applier(0, host).succeeds()[0].summary;
        assert!(summary.ends_with("1 inserted, 1 updated, 1 deleted, from pack 2 to pack 3"), "{summary}");
        let (outcome, events) = line.applier_through(Some(deletes), host).attempt();
        assert_eq!(outcome.unwrap()[0].summary, "nothing to do, as pack 3 was applied before");
        assert_eq!(news(&events), Some(PackNews::Applied { mark: inserts }));
        assert_eq!(host.rows("items"), ["1|ant|3", "5|cat|4"]);
    }
    line.drop_packs();
    hosts.iter().for_each(|host| line.makes_equal(host, &["items"]));
}

#[test]
fn rows_without_a_key_come_once_however_often_their_pack_does() {
    let source = Place::sqlite().with("CREATE TABLE fives (n integer); INSERT INTO fives VALUES (5), (5)");
    let mut line = Line::new(source, Mode::Standard, [Task { deletes: Some(Deletes::Ignore), ..table("fives") }]);
    line.work.settings.existing_rows = ExistingRows::Append;
    line.read();
    for host in Place::all() {
        (0..2).for_each(|_| assert_eq!(line.deliver(0, &host).rows("fives"), ["5", "5"], "{}", host.url));
    }
}

/// As after a kill between the manifests of the table and of the stream.
#[test]
fn a_folder_that_has_half_a_pack_takes_only_the_rest() {
    let source = Place::sqlite().with("CREATE TABLE fives (n integer); INSERT INTO fives VALUES (5)");
    let (line, host) = (Line::new(source, Mode::Cdc, [table("fives")]), Place::folder("csv"));
    line.read();
    line.deliver(0, &host);
    let mut folders = fs::read_dir(host.folder.path()).unwrap().map(|entry| entry.unwrap().path());
    let record = folders.find(|path| path.to_string_lossy().contains("_jobdeck_packs")).unwrap().join("_jobdeck.json");
    let before = fs::read(&record).unwrap();
    line.after("INSERT INTO fives VALUES (5)");
    line.deliver(0, &host);
    fs::write(record, before).unwrap();
    line.after("INSERT INTO fives VALUES (5)");
    assert_eq!(line.deliver(0, &host).rows("fives").len(), 3);
}

#[test]
fn an_emptied_or_dropped_table_needs_a_snapshot() {
    for loss in ["DELETE FROM items", "DROP TABLE items", "ALTER TABLE items DROP COLUMN name"] {
        let source = Place::sqlite().with(ITEMS).with("CREATE TABLE notes (text text); INSERT INTO notes VALUES ('a')");
        let line = Line::new(source, Mode::Standard, [table("notes"), checked("items", "version")]);
        let (first, hosts) = (line.read(), Place::databases());
        hosts.iter().for_each(|host| _ = line.deliver(0, host).execute(loss));
        line.drop_packs();
        line.after("INSERT INTO items VALUES (6, 'cat', 9000); UPDATE notes SET text = 'b'");
        for host in &hosts {
            assert!(line.gap(host, Some(first)).contains("The table items has"));
            assert_eq!(host.rows("notes"), ["a"]);
        }
        line.start_from_snapshot();
        for host in &hosts {
            assert_eq!(line.deliver(0, host).query("SELECT name FROM items"), ["ant", "bee", "cat"], "{loss}");
            assert_eq!(host.rows("notes"), ["b"]);
        }
    }
}

#[test]
fn a_restored_destination_gets_a_snapshot_that_makes_up_for_missed_deletes() {
    let (line, host) = (Line::new(Place::sqlite().with(ITEMS), Mode::Standard, [mirrored()]), Place::sqlite());
    let (first, file) = (line.read(), host.folder.path().join("test.db"));
    line.deliver(0, &host);
    let backup = fs::read(&file).unwrap();
    line.after("DELETE FROM items WHERE id = 1");
    line.deliver(0, &host);
    line.drop_packs();
    fs::write(&file, backup).unwrap();
    line.after("INSERT INTO items VALUES (6, 'cat', 9000)");
    line.gap(&host, Some(first));
    line.start_from_snapshot();
    assert_eq!(line.applier(0, &host).changes(), [1, 0, 1]);
    assert_eq!(host.rows("items"), line.source.rows("items"));

    host.execute("UPDATE items SET name = 'edited'");
    assert_eq!(line.applier(0, &host).changes(), [0, 0, 0]);
    assert_eq!(line.applier(0, &host).changed(|work| work.options.snapshot = true).changes(), [0, 2, 0]);
}

#[test]
fn a_pack_that_fails_in_one_table_changes_none() {
    let source = Place::sqlite().with(ITEMS).with("CREATE TABLE stock (id integer PRIMARY KEY, n integer)");
    let line = Line::new(source, Mode::Standard, [checked("items", "version"), table("stock")]);
    let hosts = Place::databases();
    line.read();
    for host in &hosts {
        line.deliver(0, host.execute("CREATE TABLE stock (id integer PRIMARY KEY, n integer CHECK (n > 0))"));
    }
    line.after("INSERT INTO items VALUES (6, 'cat', 9000); INSERT INTO stock VALUES (1, -1)");
    for host in &hosts {
        line.applier(0, host).fails(&["stock"]);
        assert_eq!(host.rows("items").len(), 2);
    }
}

#[test]
fn a_damaged_pack_changes_nothing() {
    let (line, host) = (Line::new(Place::sqlite().with(ITEMS), Mode::Standard, [table("items")]), Place::sqlite());
    line.read();
    line.deliver(0, &host);
    let mark = line.after("UPDATE items SET name = 'new'");
    let path = line.shelf().path(line.packs().into_iter().find(|pack| pack.mark == mark).unwrap());
    let mut bytes = fs::read(&path).unwrap();
    bytes[20] ^= 1;
    fs::write(path, bytes).unwrap();
    line.applier(0, &host).fails(&["damaged"]);
    assert_eq!(host.query("SELECT name FROM items"), ["ant", "bee"]);
}

#[test]
fn kills_skip_and_repeat_nothing() {
    let source = Place::postgres().with(
        "CREATE TABLE keyed AS SELECT n AS id, 0 AS version FROM generate_series(1, 500) n;
         ALTER TABLE keyed ADD PRIMARY KEY (id); CREATE TABLE fives AS SELECT 5 AS n FROM generate_series(1, 2)",
    );
    let tasks = [Task { deletes: Some(Deletes::Ignore), ..table("fives") }, checked("keyed", "version")];
    let (mut line, mut rng) = (Line::new(source, Mode::Standard, tasks), Rng::with_seed(27));
    line.work.settings.existing_rows = ExistingRows::Append;
    line.read();
    (1..6).for_each(|round| _ = line.after(&format!("UPDATE keyed SET version = {round}0000 WHERE id % 6 = {round}")));
    for (host, twin) in Place::all().into_iter().zip(Place::all()) {
        let length = run_and_kill(&line.applier(0, &twin), None);
        (0..8).for_each(|_| _ = run_and_kill(&line.applier(0, &host), Some(length.mul_f64(rng.f64() * 0.6))));
        line.makes_equal(&host, &["keyed"]);
        assert_eq!(host.rows("fives"), ["5"; 12], "{}", host.url);
    }
}

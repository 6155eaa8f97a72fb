//! A pack's tables meet the destination by the rules of any other run.

use jobdeck_model::{
    job::Task,
    replication::{Deletes, ExistingRows, Mode},
};

use super::{ITEMS, Line};
use crate::harness::{Place, Running, checked, sync, table};

fn items(task: Task) -> Line {
    let line = Line::new(Place::sqlite().with(ITEMS), Mode::Standard, [task]);
    line.read();
    line
}

#[test]
fn names_and_types_are_those_of_a_direct_run() {
    let source = Place::postgres().with(
        "CREATE SCHEMA sales; CREATE TABLE sales.days (day date PRIMARY KEY, total numeric(12,2), at timestamptz, id uuid);
         INSERT INTO sales.days VALUES ('2027-01-02', 1.50, now(), gen_random_uuid()), ('2027-01-03', NULL, NULL, NULL)",
    );
    let mut line = Line::new(source, Mode::SyncAll, []);
    line.work.settings.prefix = "hq_".into();
    line.read();
    let pairs = Vec::from_iter(Place::every_form().into_iter().zip(Place::every_form()));
    for change in ["SELECT 1", "ALTER TABLE sales.days ADD note text DEFAULT '', ALTER total TYPE numeric(14,3)"] {
        line.after(change);
        for (host, twin) in &pairs {
            sync(&line.source, twin, []).changed(|work| work.settings.prefix = "hq_".into()).succeeds();
            let tables = |place: &Place| jobdeck_replicate::browse::tables(&place.url).unwrap();
            let [shipped, direct] = [line.deliver(0, host), twin].map(|place| {
                let names = Vec::from_iter(tables(place).into_iter().map(|table| table.name));
                (place.schema(&names[0]), place.rows(&names[0]), names)
            });
            assert_eq!(shipped, direct, "{}", host.url);
        }
    }
}

#[test]
fn tables_that_the_destination_cannot_tell_apart_are_refused() {
    let source = Place::postgres().with(r#"CREATE TABLE "Items" (id int); CREATE TABLE items (id int)"#);
    let line = Line::new(source, Mode::SyncAll, []);
    line.read();
    line.applier(0, &Place::sqlite()).fails(&["would both be written to"]);
}

#[test]
fn parents_go_first_and_leave_last() {
    let source = Place::sqlite().with(
        "CREATE TABLE lines (id integer PRIMARY KEY, sale integer); CREATE TABLE sales (id integer PRIMARY KEY);
         INSERT INTO lines VALUES (1, 1); INSERT INTO sales VALUES (1)",
    );
    let line = Line::new(source, Mode::Standard, [table("lines"), table("sales")]);
    let tied = "CREATE TABLE sales (id integer PRIMARY KEY);
        CREATE TABLE `lines` (id integer PRIMARY KEY, sale integer, FOREIGN KEY (sale) REFERENCES sales (id))";
    let hosts = [Place::mysql().with(tied), Place::postgres().with(&tied.replace('`', ""))];
    for change in ["", "UPDATE sales SET id = 2; UPDATE lines SET id = 2, sale = 2"] {
        line.after(change);
        hosts.iter().for_each(|host| line.makes_equal(host, &["lines", "sales"]));
    }
}

#[test]
fn rows_from_elsewhere_are_refused_merged_or_replaced() {
    let line = items(table("items"));
    let found = || Place::sqlite().with(ITEMS).with("UPDATE items SET name = 'own', id = id * 5 WHERE id = 5");
    let with = |choice, host: &Place| line.applier(0, host).changed(|work| work.settings.existing_rows = choice);
    let [merged, replaced] = [found(), found()];
    with(ExistingRows::Refuse, &merged).fails(&["came from elsewhere"]);
    with(ExistingRows::Append, &merged).fails(&["id = 1"]);
    for change in ["", "DELETE FROM items WHERE id = 1"] {
        line.after(change);
        with(ExistingRows::Merge, &merged).succeeds();
        with(ExistingRows::Replace, &replaced).succeeds();
    }
    assert_eq!(merged.query("SELECT name FROM items"), ["ant", "bee", "own"]);
    assert_eq!(replaced.query("SELECT name FROM items"), ["bee"]);
}

#[test]
fn another_jobs_table_is_shared_or_taken_over() {
    let (one, other, host, common) = (items(table("items")), items(table("items")), Place::sqlite(), Place::sqlite());
    let first = one.read();
    other.after("UPDATE items SET id = id + 10");
    one.deliver(0, &host);
    other.applier(0, &host).fails(&["belongs to the job prices"]);
    let mut taking = other.applier(0, &host);
    (taking.options.take_over, taking.settings.existing_rows) = (true, ExistingRows::Replace);
    taking.succeeds();
    assert_eq!(host.query("SELECT id FROM items"), ["11", "15"]);
    one.drop_packs();
    one.gap(&host, Some(first));

    one.start_from_snapshot();
    [one, other]
        .iter()
        .for_each(|line| _ = line.applier(0, &common).changed(|it| it.settings.shared = true).succeeds());
    assert_eq!(common.query("SELECT id FROM items"), ["1", "11", "15", "5"]);
}

#[test]
fn a_snapshot_marks_soft_deletes_and_keeps_ignored_ones() {
    for (deletes, expected) in [(Some(Deletes::Soft), [0, 0, 1]), (None, [0, 0, 0])] {
        let (line, hosts) = (items(Task { deletes, ..checked("items", "version") }), Place::all());
        hosts.iter().for_each(|host| _ = line.deliver(0, host));
        line.after("DELETE FROM items WHERE id = 1");
        line.start_from_snapshot();
        for host in &hosts {
            assert_eq!((line.applier(0, host).changes(), host.rows("items").len()), (expected, 2), "{}", host.url);
        }
    }
}

#[test]
fn a_source_that_is_empty_to_a_new_reader_empties_nothing_unless_it_may() {
    let (mut line, host) = (items(table("items")), Place::sqlite());
    line.deliver(0, &host);
    line.shelf().remove_stream(line.stream).unwrap();
    line.after("DELETE FROM items");
    line.applier(0, &host).fails(&["allow_empty"]);
    assert_eq!(host.rows("items").len(), 2);
    line.work.settings.allow_empty = true;
    line.makes_equal(&host, &["items"]);
    line.drop_packs();
    line.makes_equal(&host, &["items"]);
}

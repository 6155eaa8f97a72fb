//! An operator's mistake changes nothing.

use jobdeck_model::{job::Task, replication::ExistingRows};
use jobdeck_replicate::{
    Owner, Work,
    connectors::{self, Options},
    data::TableName,
};

use crate::harness::{Place, Running, checked, sync, table};

fn items(rows: &str) -> Place {
    Place::sqlite()
        .with(&format!("CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT); INSERT INTO items VALUES {rows}"))
}

fn job(work: &Work, id: &str, name: &str) -> Work {
    work.changed(|work| work.owner = Some(Owner { id: id.into(), label: format!("the job {name}") }))
}

#[test]
fn rows_from_elsewhere_are_kept_until_the_job_says_what_to_do() {
    let expected: [(_, &[_]); 2] =
        [(ExistingRows::Merge, &["1|a", "2|b", "9|theirs"]), (ExistingRows::Replace, &["1|a", "2|b"])];
    for (choice, rows) in expected {
        for destination in Place::databases() {
            destination.execute("CREATE TABLE items (id INTEGER PRIMARY KEY, name VARCHAR(9)); INSERT INTO items VALUES (2, 'x'), (9, 'theirs')");
            let source = items("(1, 'a'), (2, 'b')");
            let work = sync(&source, &destination, []);
            work.fails(&["items", "existing_rows"]);
            work.changed(|work| work.options.reload = true).fails(&["existing_rows"]);
            work.changed(|work| work.settings.existing_rows = ExistingRows::Append).fails(&["table items"]);
            assert_eq!(destination.rows("items"), ["2|x", "9|theirs"]);

            work.changed(|work| work.settings.existing_rows = choice).succeeds();
            work.succeeds();
            assert_eq!(destination.rows("items"), rows);
            work.is_verified();
        }
    }
}

#[test]
fn a_table_with_no_key_can_be_appended_to() {
    let (source, destination) = (Place::sqlite(), Place::sqlite());
    source.execute("CREATE TABLE log (line TEXT); INSERT INTO log VALUES ('new')");
    destination.execute("CREATE TABLE log (line TEXT); INSERT INTO log VALUES ('old')");
    let work = |choice| sync(&source, &destination, []).changed(|work| work.settings.existing_rows = choice);
    work(ExistingRows::Merge).fails(&["no key"]);
    work(ExistingRows::Append).succeeds();
    assert_eq!(destination.rows("log"), ["new", "old"]);
}

#[test]
fn a_second_writer_is_refused_by_the_owners_name() {
    for destination in Place::all() {
        let (north, south) = (items("(1, 'north')"), items("(2, 'south')"));
        let first = sync(&north, &destination, [checked("items", "id")]);
        job(&first, "1", "prices").succeeds();
        sync(&south, &destination, []).fails(&["belongs to the job prices"]);
        job(&first, "2", "prices-copy").fails(&["belongs to the job prices"]);
        assert_eq!(job(&first, "1", "renamed").changes(), [0, 0, 0]);

        let shared = |work: Work| work.changed(|work| work.settings.shared = true);
        let second = shared(sync(&south, &destination, []));
        second.fails(&["belongs to the job renamed"]);
        shared(job(&first, "1", "renamed")).succeeds();
        second.succeeds();
        second.changed(|work| work.options.reload = true).succeeds();
        assert_eq!(destination.rows("items"), ["1|north", "2|south"]);
        job(&first, "1", "renamed").fails(&["belongs to `jobdeck sync` of items"]);
    }
}

#[test]
fn a_table_can_be_taken_over() {
    let (source, other, destination) = (items("(1, 'a'), (2, 'b')"), items("(3, 'c')"), Place::postgres());
    let work = sync(&source, &destination, [checked("items", "id")]);
    job(&work, "1", "removed").succeeds();
    let taking = |work: &Work| work.changed(|work| work.options.take_over = true);
    assert_eq!(taking(&job(&work, "2", "heir")).succeeds()[0].counts.read, 1, "the same source keeps its position");
    job(&work, "1", "removed").fails(&["the job heir"]);

    let stranger = taking(&sync(&other, &destination, []));
    stranger.fails(&["existing_rows"]);
    stranger.changed(|work| work.settings.existing_rows = ExistingRows::Replace).succeeds();
    assert_eq!(destination.rows("items"), ["3|c"]);
}

#[test]
fn two_runs_at_once_do_not_both_write() {
    let source = items("(1, 'a')");
    std::thread::scope(|scope| {
        // S3 has no locks: there the second to commit is refused.
        for destination in Place::all().into_iter().filter(|place| !place.url.starts_with("s3:")) {
            let source = &source;
            scope.spawn(move || {
                let work = sync(source, &destination, []);
                work.succeeds();
                let mut other =
                    connectors::connect(&destination.url, &Options { is_writer: true, ..Options::default() }).unwrap();
                assert!(other.lock(&TableName::plain("items")).unwrap());
                work.fails(&["Another run is writing to items", "`jobdeck sync` of items"]);
                drop(other);
                work.succeeds();
            });
        }
    });
}

#[test]
fn swapped_ends_are_refused() {
    for copy in Place::all() {
        let original = items("(1, 'a')");
        sync(&original, &copy, []).succeeds();
        original.execute("INSERT INTO items VALUES (2, 'b')");
        let back = sync(&copy, &original, []).changed(|work| work.settings.existing_rows = ExistingRows::Replace);
        back.fails(&["swapped"]);
        back.changed(|work| (work.options.verify, work.options.repair) = (true, true)).fails(&["swapped"]);
        sync(&copy, &copy, []).fails(&["the same table"]);
        assert_eq!(original.rows("items"), ["1|a", "2|b"]);
    }
}

#[test]
fn a_table_can_be_copied_within_its_database() {
    let place = Place::postgres().with("CREATE TABLE items (id int); INSERT INTO items VALUES (1)");
    sync(&place, &place, [Task { to: Some("archive.items".into()), ..table("public.items") }]).succeeds();
    assert_eq!(place.rows("archive.items"), ["1"]);
}

#[test]
fn an_emptied_source_empties_nothing_unless_allowed() {
    for destination in Place::all() {
        let source = items("(1, 'a')");
        let work = sync(&source, &destination, []);
        work.succeeds();
        source.execute("DELETE FROM items");
        work.fails(&["table items", "allow_empty"]);
        assert_eq!(destination.rows("items"), ["1|a"]);
        assert_eq!(work.changed(|work| work.settings.allow_empty = true).changes(), [0, 0, 1]);
        assert_eq!(work.changes(), [0, 0, 0]);
    }
}

#[test]
fn matching_no_table_fails() {
    let (source, destination) = (items("(1, 'a')"), Place::sqlite());
    sync(&source, &destination, [table("itms")]).fails(&["no table or view `itms`", "Did you mean `items`?"]);
    sync(&source, &destination, [])
        .changed(|work| work.settings.exclude_tables = vec!["I*".into()])
        .fails(&["no table to replicate"]);
    sync(&source, &destination, [])
        .changed(|work| work.options.tasks = vec!["other".into()])
        .fails(&["no task or table named other"]);
}

use std::fs;

use jobdeck_model::{job::Task, replication::Mode};

use super::{Line, by_store};
use crate::harness::{Place, Running, table};

fn folder(task: Task) -> Line {
    Line::new(Place::folder("csv"), Mode::LoadFolder, [task])
}

fn put(line: &Line, name: &str, content: &str) {
    fs::write(line.source.folder.path().join(name), content).unwrap();
}

fn remove(line: &Line, name: &str) {
    fs::remove_file(line.source.folder.path().join(name)).unwrap();
}

#[track_caller]
fn numbers(line: &Line, host: &Place) -> Vec<String> {
    line.deliver(0, host).query("SELECT n FROM t")
}

#[test]
fn a_snapshot_neither_doubles_rows_nor_deletes_those_of_files_that_are_gone() {
    let (line, away) = (folder(table("t")), Place::sqlite());
    put(&line, "a.csv", "n\n1\n");
    put(&line, "b.csv", "n\n2\n");
    line.read();
    assert_eq!(numbers(&line, &away), ["1", "2"]);
    remove(&line, "a.csv");
    remove(&line, "b.csv");
    put(&line, "grown.csv", "n\n2\n3\n");
    line.read();
    put(&line, "late.csv", "n\n4\n");
    let warning = line.start_from_snapshot().remove(0).warning.unwrap();
    assert!(warning.contains("lacks the rows of a.csv"), "{warning}");
    assert_eq!(numbers(&line, &away), ["1", "2", "3"]);
    line.read();
    assert_eq!(numbers(&line, &away), ["1", "2", "3", "4"]);
    assert_eq!(numbers(&line, &Place::sqlite()), ["2", "3", "4"]);
}

#[test]
fn a_reader_that_has_lost_its_state_loses_and_doubles_nothing() {
    let (line, host) = (folder(table("t")), Place::sqlite());
    for content in ["n\n1\n", "n\n2\n"] {
        put(&line, "daily.csv", content);
        line.read();
    }
    assert_eq!(numbers(&line, &host), ["1", "2"]);
    line.shelf().remove_stream(line.stream).unwrap();
    assert!(line.carry_out(line.reader(false)).1[0].warning.is_some());
    assert_eq!(numbers(&line, &host), ["1", "2"]);
    line.carry_out(line.reader(false).changed(|work| work.options.reload = true));
    assert_eq!(numbers(&line, &host), ["2"]);
}

#[test]
fn with_a_key_the_latest_file_wins_also_in_a_snapshot() {
    let line = folder(by_store(Task { key: vec!["id".into()], ..table("t") })).for_stores(&["7", "8"]);
    let host = Place::sqlite();
    put(&line, "1.csv", "id,store,n\n1,7,10\n2,7,20\n3,7,30\n");
    put(&line, "2.csv", "id,store,n\n1,7,11\n");
    line.read();
    assert_eq!(numbers(&line, &host), ["11", "20", "30"]);
    put(&line, "3.csv", "id,store,n\n2,8,21\n");
    line.read();
    assert_eq!(numbers(&line, &host), ["11", "30"]);
    assert_eq!(line.deliver(1, &Place::sqlite()).query("SELECT n FROM t"), ["21"]);
    remove(&line, "2.csv");
    line.read();
    line.start_from_snapshot();
    assert_eq!(numbers(&line, &host), ["11", "30"]);
}

#[test]
fn a_bad_file_lets_no_pack_be_written() {
    let line = folder(table("t"));
    put(&line, "a.csv", "n\n1\n");
    put(&line, "b.csv", "n\n1,2,3\n");
    line.reader(false).fails(&["b.csv"]);
    assert_eq!(line.packs(), []);
}

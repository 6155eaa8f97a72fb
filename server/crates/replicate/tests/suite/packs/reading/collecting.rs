use std::fs;

use jobdeck_model::{job::Task, replication::Mode};

use super::{Line, sources};
use crate::harness::{Place, checked, table};

const SALES: &str = "CREATE TABLE sales (id INTEGER PRIMARY KEY, amount INTEGER)";

fn store(source: Place, mode: Mode, task: Task) -> Line {
    let mut line =
        Line::new(source.with(SALES).with("INSERT INTO sales VALUES (1, 11), (2, 12), (3, 13)"), mode, [task]);
    line.stream.source = 7;
    line
}

/// Every source, read whole, by a check column and by capture.
fn stores() -> impl Iterator<Item = Line> {
    let ways =
        [(Mode::Standard, table("sales")), (Mode::Standard, checked("sales", "id")), (Mode::Cdc, table("sales"))];
    ways.into_iter().flat_map(|(mode, task)| sources().map(|source| store(source, mode, task.clone())))
}

#[track_caller]
fn has(line: &Line, office: &Place, amounts: &[u32]) {
    let found = line.deliver(0, office).query("SELECT amount FROM sales");
    let (mode, task) = (line.work.settings.mode, &line.work.tasks[0].check_column);
    assert_eq!(
        found,
        Vec::from_iter(amounts.iter().map(u32::to_string)),
        "{mode} by {task:?} from {}",
        line.source.url
    );
}

fn replace_agent(line: &Line) {
    line.shelf().remove_stream(line.stream).unwrap();
}

#[test]
fn pruning_lost_packs_and_a_new_agent_lose_and_double_nothing() {
    for line in stores() {
        let office = Place::sqlite();
        line.read();
        line.after("DELETE FROM sales WHERE id < 3; INSERT INTO sales VALUES (4, 14)");
        has(&line, &office, &[11, 12, 13, 14]);
        line.after("INSERT INTO sales VALUES (5, 15)");
        line.start_from_snapshot();
        has(&line, &office, &[11, 12, 13, 14, 15]);
        replace_agent(&line);
        line.after("UPDATE sales SET amount = 16 WHERE id = 5");
        has(&line, &office, &[11, 12, 13, 14, 16]);
        line.after("DELETE FROM sales");
        line.after("INSERT INTO sales VALUES (6, 17)");
        has(&line, &office, &[11, 12, 13, 14, 16, 17]);
    }
}

#[test]
fn keys_that_start_again_overwrite_nothing() {
    for line in stores() {
        let office = Place::sqlite();
        line.read();
        line.after("INSERT INTO sales VALUES (4, 14)");
        line.after(&format!("DROP TABLE sales; {SALES}; INSERT INTO sales VALUES (1, 21), (2, 22), (3, 23)"));
        // The packs from before the reinstall still count.
        has(&line, &office, &[11, 12, 13, 14, 21, 22, 23]);
        replace_agent(&line);
        line.after("DELETE FROM sales; INSERT INTO sales VALUES (1, 31)");
        has(&line, &office, &[11, 12, 13, 14, 21, 22, 23, 31]);
        line.after("DELETE FROM sales");
        line.after("INSERT INTO sales VALUES (1, 41), (2, 42)");
        has(&line, &office, &[11, 12, 13, 14, 21, 22, 23, 31, 41, 42]);
    }
}

#[test]
fn a_new_database_is_told_from_a_copy_although_it_has_more_rows() {
    for (mode, has_new_agent) in
        [(Mode::Standard, false), (Mode::Standard, true), (Mode::Cdc, false), (Mode::Cdc, true)]
    {
        let (mut line, office) = (store(Place::sqlite(), mode, table("sales")), Place::sqlite());
        line.read();
        line.deliver(0, &office);
        line.source = Place::sqlite().with(SALES);
        has_new_agent.then(|| replace_agent(&line));
        line.after("INSERT INTO sales VALUES (1, 11), (2, 12), (3, 13), (4, 14)");
        has(&line, &office, &[11, 12, 13, 14]);

        fs::remove_file(line.source.folder.path().join("test.db")).unwrap();
        has_new_agent.then(|| replace_agent(&line));
        line.after(&format!("{SALES}; INSERT INTO sales VALUES (1, 11), (2, 22), (3, 23), (4, 24), (5, 25)"));
        has(&line, &office, &[11, 11, 12, 13, 14, 22, 23, 24, 25]);
    }
}

#[test]
fn a_table_that_is_refilled_past_its_old_keys_is_another() {
    let refills =
        [(Place::sqlite(), format!("DROP TABLE sales; {SALES}")), (Place::postgres(), "TRUNCATE sales".into())];
    for (source, emptying) in refills {
        let (line, office) = (store(source, Mode::Standard, checked("sales", "id")), Place::sqlite());
        line.read();
        line.after(&format!("{emptying}; INSERT INTO sales VALUES (1, 21), (2, 22), (3, 23), (4, 24)"));
        has(&line, &office, &[11, 12, 13, 21, 22, 23, 24]);
    }
}

#[test]
fn only_rows_that_differ_throughout_tell_a_refill_by_delete_from_an_update() {
    let (line, office) = (store(Place::mysql(), Mode::Standard, table("sales")), Place::sqlite());
    line.after("ALTER TABLE sales ADD item INTEGER DEFAULT 1");
    line.after("UPDATE sales SET amount = amount + 10");
    line.after("DELETE FROM sales WHERE id = 3");
    has(&line, &office, &[21, 22, 23]);
    line.after("DELETE FROM sales; INSERT INTO sales VALUES (1, 31, 2), (2, 32, 2), (3, 33, 2)");
    has(&line, &office, &[21, 22, 23, 31, 32, 33]);
}

#[test]
fn a_query_with_a_key_is_watched_like_a_table() {
    let query = Some("SELECT id * 1000 AS id, amount FROM sales".into());
    let task = Task { query, to: Some("sales".into()), key: vec!["id".into()], ..Task::default() };
    for source in sources() {
        let (line, office) = (store(source, Mode::Standard, task.clone()), Place::sqlite());
        line.read();
        line.after("DELETE FROM sales WHERE id = 3");
        line.after("DELETE FROM sales; INSERT INTO sales VALUES (1, 21)");
        has(&line, &office, &[11, 12, 13, 21]);
    }
}

//! Packs of captured changes.

use std::{
    iter, panic,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::Duration,
};

use jobdeck_model::{
    pack::{Mark, PackNews},
    replication::Mode,
};
use jobdeck_replicate::Event;

use super::{ITEMS, Line};
use crate::{
    capture::rig::rows_in,
    harness::{Place, Running, table},
};

#[track_caller]
fn are_equal(line: &Line, hosts: &[Place], table: &str) {
    for host in hosts {
        assert!(rows_in(&line.source, line.deliver(0, host), table) == line.source.rows(table), "{}", host.url);
    }
}

#[test]
fn an_unchanged_external_value_stays() {
    let source = Place::postgres().with(
        "CREATE TABLE docs (id int PRIMARY KEY, n int, body text NOT NULL); ALTER TABLE docs ALTER body SET STORAGE EXTERNAL;
         INSERT INTO docs SELECT n, 0, repeat(n::text, 20000) FROM generate_series(1, 2) n",
    );
    let (line, hosts) = (Line::new(source, Mode::Cdc, [table("docs")]), Place::all());
    line.read();
    let mark = line.after("UPDATE docs SET n = 1; UPDATE docs SET id = 9, n = 2 WHERE id = 1");
    let rows = jobdeck_replicate::packs::view::page(&line.open(0, mark), 0, 0, 1).unwrap().0;
    assert_eq!(rows[0].values[2].as_deref(), Some("(unchanged)"));
    are_equal(&line, &hosts, "docs");
}

#[test]
fn edits_that_a_snapshot_has_are_skipped() {
    let source = Place::postgres().with("CREATE TABLE fives AS SELECT 5 AS n; ALTER TABLE fives REPLICA IDENTITY FULL");
    let (line, hosts) = (Line::new(source, Mode::Cdc, [table("fives")]), Place::all());
    line.read();
    line.source.execute("INSERT INTO fives VALUES (5)");
    line.start_from_snapshot();
    let mark = line.after("INSERT INTO fives VALUES (6)");
    assert_eq!(line.open(0, mark).contents.tables[0].rows, 2);
    are_equal(&line, &hosts, "fives");
}

#[test]
fn a_backlog_of_edits_applies_in_its_order_and_may_empty_a_table() {
    let source = Place::sqlite().with(ITEMS).with("CREATE TABLE fives (n integer)");
    let (line, hosts) = (Line::new(source, Mode::Cdc, []), Place::all());
    line.read();
    line.after("DELETE FROM items WHERE id = 5; INSERT INTO fives VALUES (5), (5)");
    line.after("");
    line.after("INSERT INTO items VALUES (5, 'cat', 3)");
    line.after("DELETE FROM fives WHERE rowid = 1; UPDATE items SET id = 6 WHERE id = 1");
    for change in ["DELETE FROM fives", "INSERT INTO fives VALUES (7)", ""] {
        ["items", "fives"].into_iter().for_each(|table| are_equal(&line, &hosts, table));
        line.drop_packs();
        line.after(change);
    }
}

#[test]
fn a_follower_takes_packs_as_they_come_until_it_finds_a_loss() {
    let (line, host) = (Line::new(Place::sqlite().with(ITEMS), Mode::Cdc, [table("items")]), Place::postgres());
    type WaitFor<'a> = &'a dyn Fn(PackNews);
    let follow = |steps: &dyn Fn(WaitFor<'_>)| {
        let (stop, (sender, heard)) = (AtomicBool::new(false), mpsc::channel());
        let listener = Arc::new(move |event| _ = sender.send(event));
        let wait_for = |news| {
            let mut events = iter::repeat_with(|| heard.recv_timeout(Duration::from_secs(60)).unwrap());
            let awaited = Event::Packs(news);
            events.find(|event| *event == awaited);
        };
        let follower = line.applier_through(None, &host);
        thread::scope(|scope| {
            let following = scope.spawn(|| jobdeck_replicate::run_until(&follower, listener, &stop));
            let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| steps(&wait_for)));
            stop.store(true, Relaxed);
            outcome.map(|()| following.join().unwrap().unwrap().remove(0)).unwrap()
        })
    };
    let applied = |mark: Mark| PackNews::Applied { mark };
    let result = follow(&|wait_for| {
        wait_for(applied(line.read()));
        wait_for(applied(line.after("UPDATE items SET name = 'new'")));
        assert_eq!(host.rows("items"), line.source.rows("items"));
        line.applier(0, &host).fails(&["Another run is applying"]);
    });
    assert_eq!(result.summary, "4 read, 2 inserted, 2 updated, 0 deleted, from snapshot 1 to pack 2");

    let marks = [3, 4, 5].map(|id| line.after(&format!("INSERT INTO items VALUES ({id}0, 'eel', 3)")));
    let (bring_second, bring_third) = (line.withhold(marks[1]), line.withhold(marks[2]));
    let trips = std::cell::Cell::new(Some((bring_second, bring_third)));
    follow(&|wait_for| {
        let (bring_second, bring_third) = trips.take().unwrap();
        wait_for(applied(marks[0]));
        bring_third();
        // Longer than a follower that is not in step would wait.
        thread::sleep(Duration::from_secs(3));
        bring_second();
        wait_for(applied(marks[2]));
    });

    let last = *line.known.lock().unwrap();
    line.drop_packs();
    let result = follow(&|wait_for| {
        wait_for(applied(last.unwrap()));
        host.execute("TRUNCATE items");
        line.after("INSERT INTO items VALUES (6, 'cat', 3)");
        wait_for(PackNews::Gap { applied: last });
    });
    assert!(result.error.is_some() && !result.needs_person && host.rows("items").is_empty());
}

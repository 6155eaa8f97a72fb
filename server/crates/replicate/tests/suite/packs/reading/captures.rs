use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::Duration,
};

use fastrand::Rng;
use jobdeck_model::{pack::PackNews, replication::Mode};
use jobdeck_replicate::Event;

use super::{Line, sources};
use crate::{
    capture::busy::{bank, while_writing},
    harness::{Place, Running, table},
    kills::run_and_kill,
};

const TABLES: [&str; 2] = ["accounts", "history"];
const EXCESS: &str = "SELECT (SELECT SUM(balance) FROM accounts) - (SELECT SUM(amount) FROM history) AS excess";

fn line(source: Place) -> Line {
    Line::new(bank(source), Mode::Cdc, [table("*")])
}

#[test]
fn snapshots_and_kills_among_writers_end_equal() {
    for source in sources() {
        let (line, mut rng) = (line(source), Rng::with_seed(29));
        let hosts = [Place::sqlite(), Place::sqlite(), Place::postgres()];
        while_writing(&line.source, |_| {
            let length = run_and_kill(&line.reader(false), None);
            for (round, host) in hosts.iter().enumerate() {
                for _ in 0..2 {
                    run_and_kill(&line.reader(false), Some(length.mul_f64(rng.f64())));
                }
                line.read();
                for host in &hosts[..round] {
                    assert_eq!(line.deliver(0, host).query(EXCESS), ["0"]);
                }
                // Certainly after the mark, so that the next pack repeats it.
                line.source.execute("INSERT INTO history VALUES (0)");
                line.start_from_snapshot();
                assert_eq!(line.deliver(0, host).query(EXCESS), ["0"]);
            }
        });
        line.read();
        hosts.iter().for_each(|host| line.makes_equal(host, &TABLES));
    }
}

#[test]
fn new_columns_tables_and_reloads_travel_in_the_stream() {
    for source in sources() {
        let (line, host) = (line(source), Place::sqlite());
        let first = line.read();
        assert_eq!(line.read().number, 2);
        line.after(
            "DELETE FROM history; UPDATE accounts SET balance = 1; ALTER TABLE accounts ADD region INTEGER DEFAULT 4;
             CREATE TABLE later (id INTEGER PRIMARY KEY); INSERT INTO later VALUES (1)",
        );
        line.makes_equal(&host, &["accounts", "history", "later"]);
        host.execute("INSERT INTO later VALUES (2)");
        let reload = |tasks: &[&str]| {
            let options = |work: &mut jobdeck_replicate::Work| {
                (work.options.reload, work.options.tasks) = (true, tasks.iter().map(|&task| task.into()).collect())
            };
            line.carry_out(line.reader(true).changed(options)).0.epoch
        };
        assert_eq!(reload(&["later"]), first.epoch);
        line.makes_equal(&host, &["later"]);
        assert!(reload(&[]) > first.epoch);
        line.makes_equal(&host, &["accounts", "history", "later"]);
    }
}

#[test]
fn the_source_keeps_its_changes_until_their_pack_is_durable() {
    let (line, host) = (line(Place::postgres()), Place::sqlite());
    line.read();
    line.source.execute("INSERT INTO history VALUES (5), (5)");
    // The shelf can no longer take a pack once the changes are being read.
    let drafts = line.folder.path().join("unfinished");
    let spoiled = drafts.clone();
    let spoil = move |event| {
        if matches!(event, Event::Planned { .. }) {
            fs::remove_dir_all(&spoiled).and_then(|()| fs::write(&spoiled, "")).unwrap();
        }
    };
    assert!(jobdeck_replicate::run(&line.reader(false), Arc::new(spoil)).unwrap()[0].error.is_some());
    fs::remove_file(drafts).unwrap();
    assert_eq!(line.read().number, 2);
    line.makes_equal(&host, &TABLES);
}

#[test]
fn a_continuous_read_packs_only_changes_and_lets_a_snapshot_be_taken_beside_it() {
    thread::scope(|scope| sources().into_iter().for_each(|source| drop(scope.spawn(|| follow(source)))));
}

fn follow(source: Place) {
    let (mut line, hosts) = (line(source), [Place::sqlite(), Place::sqlite()]);
    line.work.settings.continuous = true;
    let (stop, (sender, marks)) = (AtomicBool::new(false), mpsc::channel());
    let listener = move |event| {
        if let Event::Packs(PackNews::Written { mark, .. }) = event {
            sender.send(mark).ok();
        }
    };
    let reader = line.reader(false);
    let catch_up = |host: &Place| {
        while {
            *line.known.lock().unwrap() = Some(marks.recv_timeout(Duration::from_secs(60)).unwrap());
            line.deliver(0, host).rows("history") != line.source.rows("history")
        } {}
    };
    thread::scope(|scope| {
        let reading = scope.spawn(|| jobdeck_replicate::run_until(&reader, Arc::new(listener), &stop));
        let steps = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            catch_up(&hosts[0]);
            (0..20).for_each(|_| _ = line.source.execute("INSERT INTO history VALUES (5)"));
            catch_up(&hosts[0]);
            line.start_from_snapshot();
            line.source.execute("INSERT INTO history VALUES (6)");
            catch_up(&hosts[1]);
        }));
        stop.store(true, Relaxed);
        steps.unwrap();
        assert_eq!(reading.join().unwrap().unwrap()[0].error, None);
    });
    let last = line.known.lock().unwrap().unwrap();
    assert!(last.number < 10 && marks.try_recv().is_err(), "{last:?}");
    line.makes_equal(&hosts[0], &TABLES);
}

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use super::Follower;
use crate::mysql::SERVERS;

#[test]
fn a_snapshot_amid_writers_has_no_gap_and_no_repeat() {
    for place in SERVERS.map(|server| server()) {
        place.execute("CREATE TABLE t (id int PRIMARY KEY, n int); CREATE TABLE keyless (n int)");
        let is_done = AtomicBool::new(false);
        let followers = thread::scope(|scope| {
            for writer in 0..3 {
                let (mut session, is_done) = (place.session(), &is_done);
                scope.spawn(move || {
                    for n in (0..).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                        let id = n * 3 + writer;
                        let steps = format!(
                            "BEGIN;INSERT INTO t VALUES ({id}, 0), ({id} + 1000000, 0);UPDATE t SET n = 1, id = -id WHERE id = {id};\
                             INSERT INTO keyless VALUES (5);COMMIT;DELETE FROM t WHERE id IN (-{id}, {id} + 1000000) AND {n} % 20 > 0"
                        );
                        steps.split(';').for_each(|step| _ = session.execute(step).unwrap());
                    }
                });
            }
            let start = || [0, 1, 0, 1, 0, 1].map(|last| Follower::start(&place, &["t", "keyless"][..=last]));
            let followers = scope.spawn(start).join();
            is_done.store(true, Ordering::Relaxed);
            followers.unwrap()
        });
        followers.into_iter().for_each(|mut follower| follower.catches_up_with(&place));
    }
}

#[test]
fn an_open_transaction_neither_delays_a_snapshot_nor_is_lost() {
    for place in SERVERS.map(|server| server().with("CREATE TABLE keyless (n int)")) {
        let mut open = place.session();
        open.begin().unwrap();
        open.execute("INSERT INTO keyless VALUES (1)").unwrap();
        let mut follower = Follower::start(&place, &["keyless"]);
        open.execute("COMMIT").unwrap();
        follower.hears("+1 ;");
    }
}

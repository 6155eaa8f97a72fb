//! A source whose writers never rest.

use std::{
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    thread,
};

use fastrand::Rng;

use super::rig::Rig;
use crate::{
    harness::{Place, Running},
    kills::run_and_kill,
};

const ACCOUNTS: u32 = 200;

on_every_source!(the_snapshot_hands_over_with_no_gap_or_repeat, a_kill_splits_loses_and_repeats_nothing);

/// The balances add up to the history. That has no key, so a change that is repeated shows.
pub fn bank(source: Place) -> Place {
    let accounts = Vec::from_iter((0..ACCOUNTS).map(|id| format!("({id}, 0)"))).join(", ");
    source.with(&format!(
        "CREATE TABLE accounts (id INTEGER PRIMARY KEY, balance INTEGER); CREATE TABLE history (amount INTEGER);
         INSERT INTO accounts VALUES {accounts}; INSERT INTO history VALUES (0)"
    ))
}

/// `act` may look at how many transactions have been committed.
pub fn while_writing(source: &Place, act: impl FnOnce(&AtomicU64) + Send) {
    let (commits, is_over) = (AtomicU64::new(0), AtomicBool::new(false));
    thread::scope(|scope| {
        for seed in 0..2 {
            let (commits, is_over, mut session) = (&commits, &is_over, source.session());
            scope.spawn(move || {
                let mut rng = Rng::with_seed(seed);
                while !is_over.load(Relaxed) {
                    let (id, amount) = (rng.u32(..ACCOUNTS), rng.u32(1..10));
                    let change = format!("UPDATE accounts SET balance = balance + {amount} WHERE id = {id}");
                    session.script(&format!("BEGIN; {change}; INSERT INTO history VALUES ({amount}); COMMIT")).unwrap();
                    commits.fetch_add(1, Relaxed);
                    // This sets the pace, so that the tables stay small.
                    thread::sleep(std::time::Duration::from_millis(rng.u64(..30)));
                }
            });
        }
        let outcome = scope.spawn(|| act(&commits)).join();
        is_over.store(true, Relaxed);
        outcome.unwrap();
    });
}

fn the_snapshot_hands_over_with_no_gap_or_repeat(source: Place) {
    let rig = Rig::new(bank(source));
    while_writing(&rig.source, |commits| {
        for (to, work) in rig.works() {
            let before = commits.load(Relaxed);
            work.changed(|work| work.settings.rate_limit = Some(ACCOUNTS * 5)).succeeds();
            assert!(commits.load(Relaxed) > before, "the writers stood still for {}", to.url);
        }
    });
    rig.run();
    rig.is_equal("accounts").is_equal("history").is_verified();
}

fn a_kill_splits_loses_and_repeats_nothing(source: Place) {
    let (rig, mut rng) = (Rig::new(bank(source)), Rng::with_seed(19));
    while_writing(&rig.source, |_| {
        for (to, work) in rig.works() {
            let length = run_and_kill(&work, None);
            for reload in [false, false, true, false] {
                run_and_kill(&work.changed(|work| work.options.reload = reload), Some(length.mul_f64(rng.f64())));
                // A snapshot commits table by table, and so does a folder.
                if reload {
                    work.succeeds();
                }
                if to.is_database() {
                    let sum =
                        "SELECT (SELECT SUM(balance) FROM accounts) - (SELECT SUM(amount) FROM history) AS excess";
                    assert_eq!(to.query(sum), ["0"], "in {}", to.url);
                }
            }
        }
    });
    rig.run();
    rig.is_equal("accounts").is_equal("history");
}

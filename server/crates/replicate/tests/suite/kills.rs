//! `kill -9` at seeded moments leaves the destination as it was at a commit, and a rerun ends equal.

use std::{
    env,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use fastrand::Rng;
use jobdeck_model::{job::Task, replication::Deletes};
use jobdeck_replicate::Work;

use crate::harness::{Place, Running, checked, sync, table};

/// With this variable set, the test is the process that gets killed.
const WORK: &str = "JOBDECK_TEST_WORK";
const ROUNDS: u32 = 4;

/// Gives how long the run took, if it was left to end.
pub fn run_and_kill(work: &Work, after: Option<Duration>) -> Duration {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "kills::a_rerun_always_ends_equal"]).env(WORK, serde_json::to_string(work).unwrap());
    let (mut child, started) = (command.stdout(Stdio::null()).spawn().unwrap(), Instant::now());
    if let Some(after) = after {
        thread::sleep(after);
        child.kill().unwrap();
    }
    let status = child.wait().unwrap();
    assert!(status.code().is_none_or(|code| code == 0), "the run failed by itself");
    started.elapsed()
}

#[test]
fn a_rerun_always_ends_equal() {
    if let Ok(work) = env::var(WORK) {
        serde_json::from_str::<Work>(&work).unwrap().succeeds();
        return;
    }
    let mut rng = Rng::with_seed(9);
    for destination in Place::all() {
        let source = Place::postgres().with(
            "CREATE TABLE keyed AS SELECT n AS id, md5(n::text) AS v, n / 3 AS version FROM generate_series(1, 2000) n;
             ALTER TABLE keyed ADD PRIMARY KEY (id); CREATE VIEW whole AS TABLE keyed;
             CREATE VIEW keyless AS SELECT version % 7 AS v FROM keyed",
        );
        let tasks = [
            Task { window: Some("250".into()), deletes: Some(Deletes::Hard), ..checked("keyed", "version") },
            Task { key: vec!["id".into()], ..table("whole") },
            table("keyless"),
        ];
        let work = sync(&source, &destination, tasks);
        let length = run_and_kill(&work.changed(|work| work.settings.prefix = "timed_".into()), None);
        for round in 1..=ROUNDS {
            let before = (round > 1).then(|| destination.rows("keyless"));
            for _ in 0..3 {
                run_and_kill(&work, Some(length.mul_f64(rng.f64())));
                let is_at_a_commit = |before| [before, &source.rows("keyless")].contains(&&destination.rows("keyless"));
                assert!(before.as_ref().is_none_or(is_at_a_commit), "{}", destination.url);
            }
            work.succeeds();
            for name in ["keyed", "whole", "keyless"] {
                assert!(destination.rows(name) == source.rows(name), "{name} in {}, round {round}", destination.url);
            }
            source.execute(&format!(
                "DELETE FROM keyed WHERE id % 17 = {round};
                 UPDATE keyed SET v = md5(v), version = {round} * 1000 + id / 3 WHERE id % 5 = {round};
                 INSERT INTO keyed SELECT -{round} * 1000 - n, 'new', {round} * 1000 + 700 FROM generate_series(1, 200) n"
            ));
        }
    }
}

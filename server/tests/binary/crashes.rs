//! Wherever the server dies, an accepted run starts exactly once.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use jobdeck_model::run::RunDetail;
use serde_json::json;

use crate::harness::{Server, wait_for, wait_until};

/// Only a debug build has the crash points.
#[cfg(debug_assertions)]
#[test]
fn a_crash_at_any_step_of_a_start_or_an_end_neither_loses_nor_repeats_a_run() {
    for point in ["decided:start", "committed:start", "ordered:start", "decided:end", "committed:end", "ordered:end"] {
        let server = Server::prepare(&[]);
        server.launch(server.serve_command().env("JOBDECK_CRASH_AT", point));
        let gate = server.gate("go");
        server.add_script("job", "echo $JOBDECK_RUN >> starts; flock -s go true; echo done");
        // The second run's start shares a commit with the first one's end.
        let submit_both = || ["first", "second"].map(|key| server.try_submit("job", key, &json!({})));

        assert_eq!(submit_both()[0].is_ok(), point.ends_with("end"), "{point}");
        gate.open();
        assert_eq!(server.wait_for_exit().code(), Some(70), "{point}");
        server.start_again();
        for reply in submit_both() {
            assert_eq!(server.output_of(reply.unwrap().json::<RunDetail>().row.id), "done\n", "{point}");
        }
        assert_eq!(server.lines_of("starts"), ["1", "2"], "{point}");
        assert_eq!(server.runs("").len(), 2, "{point}");
    }
}

#[test]
fn crashes_at_random_moments_under_load_neither_lose_nor_repeat_a_run() {
    let server = Server::start();
    let tasks = json!([{"run": "echo $JOBDECK_RUN $JOBDECK_PARAM_KEY >> starts"}, {"run": "true"}]);
    server.add_job(json!({"name": "job", "concurrency": 4, "params": {"key": ""}, "tasks": tasks}));
    let is_over = AtomicBool::new(false);
    let submit_until_over = |client: usize| {
        let keys = (0..).map(|number| format!("{client}-{number}")).take_while(|_| !is_over.load(Ordering::Relaxed));
        let accepted = keys.map(|key| {
            let reply = wait_for("an answer", || server.try_submit("job", &key, &json!({"params": {"key": key}})).ok());
            format!("{} {key}", reply.json::<RunDetail>().row.id)
        });
        accepted.collect::<Vec<_>>()
    };

    let mut accepted: Vec<_> = thread::scope(|scope| {
        let clients = [0, 1, 2].map(|client| scope.spawn(move || submit_until_over(client)));
        let crashes = scope.spawn(|| {
            let mut random = fastrand::Rng::with_seed(1);
            for _ in 0..15 {
                let before = server.lines_of("starts").len();
                wait_until("work to go on", || server.lines_of("starts").len() > before);
                thread::sleep(Duration::from_millis(random.u64(..150)));
                server.kill_and_restart();
            }
        });
        let outcome = crashes.join();
        is_over.store(true, Ordering::Relaxed);
        outcome.unwrap();
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
    });

    server.wait_until_idle();
    let mut started = server.lines_of("starts");
    started.sort();
    accepted.sort();
    assert_eq!(started, accepted);
    assert_eq!((server.runs("").len(), server.runs("-status:succeeded")), (accepted.len(), vec![]));
}

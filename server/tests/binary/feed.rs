//! The WebSocket feed, with clients that stall, reconnect or talk nonsense.

use std::{collections::HashMap, thread};

use jobdeck_model::{
    feed::{MAX_WINDOW_ROWS, Message},
    status::Status::{Queued, Running, Succeeded},
};
use rustix::net::sockopt;
use serde_json::json;

use crate::harness::{Feed, Server, assert_contains, peak_memory_mib};

#[test]
fn a_client_that_stops_reading_costs_no_memory_delays_nobody_and_catches_up() {
    const WAITING: usize = 500;
    const CHANGES: usize = 50_000;
    let server = Server::start_with(&["--slots", "1"]);
    let _gate = server.gate("never");
    let spec = |limit| json!({"name": "job", "concurrency": limit, "tasks": [{"run": "flock -s never true"}]});
    server.start_job(spec(1));
    thread::scope(|scope| {
        for _ in 0..10 {
            scope.spawn(|| (0..WAITING / 10).for_each(|_| _ = server.submit("job")));
        }
    });
    let (mut frozen, mut live) = (server.feed(), server.feed());
    sockopt::set_socket_recv_buffer_size(frozen.socket.get_ref(), 64 * 1024).unwrap();
    (0..4).for_each(|_| frozen.open("", MAX_WINDOW_ROWS));
    frozen.advance_to(&server.runs(""));
    live.open("", 10);
    live.advance();
    let before = peak_memory_mib(server.pid());

    // Each edit changes every waiting run's reason and adds no row, so memory has no cause to grow. Sent one by one,
    // the frozen client's frames would come to over 100 MiB.
    for (limit, reason) in [(1000, "free slot"), (1, "concurrency limit")].into_iter().cycle().take(CHANGES / WAITING) {
        server.put("/jobs/job", spec(limit)).has_status(200);
        while !live.views[0].rows().all(|run| run.reason.as_ref().unwrap().contains(reason)) {
            live.advance();
        }
    }
    let after = peak_memory_mib(server.pid());
    assert!(after < before + 32, "from {before} to {after} MiB");

    server.post("/jobs/job/stop", json!({})).has_status(200);
    server.wait_until_idle();
    let present = server.runs("");
    frozen.advance_to(&present);
    live.advance_to(&present[..10]);
}

#[test]
fn a_status_never_goes_backwards_across_reconnects_and_restarts() {
    let server = Server::start();
    server.add_job(json!({"name": "job", "concurrency": 2, "tasks": [{"run": "sleep 0.02"}]}));
    let (mut stages, mut seq) = (HashMap::new(), 0);
    let mut advance = |feed: &mut Feed| {
        for run in feed.advance() {
            let stage = [Queued, Running, Succeeded].iter().position(|&status| status == run.status).unwrap();
            assert!(stages.insert(run.id, stage) <= Some(stage), "run {} went back to {}", run.id, run.status);
        }
        assert!(std::mem::replace(&mut seq, feed.views[0].seq) <= seq);
    };

    for round in 0..=10 {
        let mut feed = server.feed();
        feed.open("", 100);
        let newest = (0..6).map(|_| server.submit("job")).max().unwrap();
        while feed.views[0].row(newest).is_none() {
            advance(&mut feed);
        }
        if round == 10 {
            while feed.views[0].rows().any(|run| run.status != Succeeded) {
                advance(&mut feed);
            }
            assert!(feed.views[0].rows().eq(&server.runs("")));
        } else if round % 2 == 0 {
            server.kill_and_restart();
        }
    }
}

#[test]
fn a_bad_view_is_refused_and_a_bad_message_closes_the_socket() {
    let server = Server::start();
    let mut feed = server.feed();
    for (filter, limit, fault) in [("status:faild", 10, "failed"), ("", u64::MAX, "at most 1000 rows")] {
        feed.open(filter, limit);
        let Ok(Message::Refused { detail, .. }) = feed.receive() else { panic!("the view was not refused") };
        assert_contains(&detail, fault);
    }

    server.start_script("job", "true");
    for paused in [false, true] {
        let (mut feed, window) = (server.feed(), json!({"offset": u64::MAX, "limit": 10}));
        feed.send(&json!({"type": "open", "view": 0, "list": "runs", "window": window, "paused": paused}).to_string());
        assert!(matches!(feed.receive(), Ok(Message::Runs(frame)) if frame.total == 1));
    }

    feed.send(&json!({"type": "ü".repeat(200)}).to_string());
    assert_contains(&feed.receive().unwrap_err(), "Not a request");
}

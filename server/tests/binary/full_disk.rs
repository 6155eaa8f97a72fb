//! A data folder of 20 MiB.

use jobdeck_model::{purge::Purged, status::Status, time::Timestamp};
use serde_json::json;

use crate::harness::{Server, SmallDisk, assert_contains, wait_until};

const MIB: u64 = 1 << 20;
const NO_ROOM: &str = "Waiting for room on the disk";

fn purge(server: &Server) -> u64 {
    server.post("/purge", json!({"before": Timestamp(Timestamp::now().0 + 1)})).json::<Purged>().runs
}

fn assert_store_is_sound(server: &Server, disk: &SmallDisk) {
    server.kill();
    // SQLite would follow the path's links out of the namespace.
    for name in ["jobdeck.db", "jobdeck.db-wal"] {
        std::fs::copy(disk.file(name), server.file(name)).unwrap();
    }
    let store = rusqlite::Connection::open(server.file("jobdeck.db")).unwrap();
    assert_eq!(store.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
}

#[test]
fn a_log_stops_short_of_the_store_and_work_resumes_after_a_purge() {
    let (server, disk) = Server::start_on_disk_of(20);
    let (gate, mut feed) = (server.gate("gate"), server.feed());
    let loud = server.start_script("loud", "flock -s gate true; yes | head -c 50000000 || exit 7");
    let next = server.start_script("next", "echo ran");
    gate.open();

    let ended = server.ends_as(loud, Status::Failed);
    assert_eq!(ended.exit_code, Some(7));
    assert_contains(&ended.reason.unwrap(), "Some output was lost");
    server.assert_queued(next, NO_ROOM);
    feed.wait_for_heartbeat(|_, disk_full| disk_full);
    let log = server.log(loud);
    let (kept, notice) = log.split_once("[jobdeck] ").unwrap();
    let lost: usize = notice.split_once(" bytes were lost here").unwrap().0.parse().unwrap();
    assert!(kept.len() > 8_000_000 && (50_000_000..=50_000_001).contains(&(kept.len() + lost)), "{lost}");

    // Enough commits to take the write-ahead log to its full size.
    let later: Vec<_> = (0..150).map(|_| server.submit("next")).collect();
    later.iter().for_each(|&id| drop(server.act(id, "cancel")));
    assert!(server.status().disk.full);

    assert_eq!(purge(&server), 151);
    assert_eq!(server.output_of(next), "ran\n");
    feed.wait_for_heartbeat(|_, disk_full| !disk_full);
    let own = server.own_log();
    assert_eq!(
        ["nearly full", "has room again", "could not"].map(|part| own.matches(part).count()),
        [1, 1, 0],
        "{own}"
    );
    assert_store_is_sound(&server, &disk);
}

#[test]
fn a_run_that_lost_output_still_succeeds() {
    let (server, _disk) = Server::start_on_disk_of(20);
    let run = server.ends_as(server.start_script("loud", "head -c 50000000 /dev/zero"), Status::Succeeded);
    assert_contains(&run.reason.unwrap(), "Some output was lost");
}

#[test]
fn the_very_next_run_waits_and_a_little_room_does_not_start_it() {
    let (server, disk) = Server::start_on_disk_of(20);
    server.add_script("job", "true");
    disk.leave_free(5 * MIB);
    let first = server.submit("job");
    server.assert_queued(first, NO_ROOM);

    disk.leave_free(7 * MIB);
    server.add_script("other", "true");
    server.assert_queued(server.submit("other"), NO_ROOM);
    assert_contains(&server.cli(&["status"]).exits_with(0).stdout(), "free of 20.0 MiB; runs start again at 8.0 MiB");

    disk.leave_free(9 * MIB);
    server.ends_as(first, Status::Succeeded);
}

#[test]
fn a_disk_that_another_program_has_filled_still_takes_a_restart_and_a_purge() {
    let (server, disk) = Server::start_on_disk_of(20);
    server.ends_as(server.start_script("job", "head -c 9000000 /dev/zero"), Status::Succeeded);
    server.kill();
    disk.leave_free(0);
    server.start_on(&disk);
    let waiting = server.submit("job");
    server.assert_queued(waiting, NO_ROOM);

    assert_eq!(purge(&server), 1);
    disk.leave_free(12 * MIB);
    server.ends_as(waiting, Status::Succeeded);
    assert!(disk.file("reserved.space").exists());
    assert_store_is_sound(&server, &disk);
}

#[test]
fn a_purge_gives_the_disk_what_the_store_took() {
    let (server, _disk) = Server::start_on_disk_of(20);
    server.add_job(json!({"name": "job", "params": {"text": ""}, "tasks": [{"run": "true"}]}));
    let large = json!({"params": {"text": "x".repeat(100_000)}, "at": "2100-01-01T00:00:00Z"});
    while !server.status().disk.full {
        server.act(server.submit_with("job", large.clone()), "cancel");
    }
    let before = server.status().store_bytes;
    purge(&server);
    wait_until("room", || !server.status().disk.full);
    assert!(server.status().store_bytes + MIB < before);
}

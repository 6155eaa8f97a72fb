//! The server is killed, and another takes over.

use std::{fs, process::Command, thread, time::Duration};

use jobdeck_model::{
    status::Status::*,
    work::{Assignment, Order},
};

use crate::site::*;

/// Kills the server during the second of three tasks. Gives the PIDs of the supervisor and of that task.
fn crash(site: &Site) -> (Assignment, [u32; 2]) {
    let work = job(&["printf '%s ' $PPID", "echo $$; read < gate; echo two", "echo three; exit 3"]);
    let server = site.serve();
    server.start(&work);
    let pids = site.pids(&work);
    (work, pids)
}

fn assert_true_result(site: &Site, work: &Assignment, ended: &Ended) {
    assert_eq!((ended.result(), ended.statuses()), ((Failed, Some(3)), vec![Succeeded, Succeeded, Failed]));
    assert_eq!(site.log(work).split_once('\n').unwrap().1, "two\nthree\n");
}

#[test]
fn a_running_attempt_is_picked_up() {
    let site = Site::new();
    let (work, [_, task]) = crash(&site);
    let server = site.resume(&work);
    server.start(&work);
    assert_eq!(server.report().tasks[1].pid, Some(task));
    site.open_gate();
    assert_true_result(&site, &work, &server.ending());
}

#[test]
fn a_result_waits_on_disk_until_it_is_forgotten() {
    let site = Site::new();
    let (work, [supervisor, _]) = crash(&site);
    site.open_gate();
    until("the supervisor has gone", || !is_alive(supervisor));
    let ended = site.resume(&work).run(&work);
    assert_true_result(&site, &work, &ended);
    assert_eq!(site.resume(&work).stop(&work), ended);

    let server = site.resume(&work);
    assert_eq!(server.run(&Assignment { boot: "earlier".into(), ..work.clone() }), ended);
    server.send(Order::Forget(work.attempt));
    until("the claim is removed", || site.work("claims").is_empty());
}

#[test]
fn stop_alone_reaches_an_earlier_servers_attempt() {
    let site = Site::new();
    let (work, [_, task]) = crash(&site);
    assert_eq!(site.resume(&work).stop(&work).statuses(), [Succeeded, Killed, Skipped]);
    assert!(is_reaped(task));
}

#[test]
fn an_attempt_of_another_boot_never_starts() {
    let site = Site::new();
    let work = Assignment { boot: "earlier".into(), ..job(&["echo ran"]) };
    site.resume(&work).run(&work).assert(Failed, "machine restarted");
    assert_eq!(site.log(&work), "");
}

#[test]
fn a_claim_that_a_power_cut_emptied_counts_as_a_restart() {
    let site = Site::new();
    let work = job(&["echo ran"]);
    site.serve().run(&work);
    fs::write(&site.work("claims")[0], "").unwrap();
    site.resume(&work).run(&Assignment { boot: "earlier".into(), ..work.clone() }).assert(Failed, "machine restarted");
    site.resume(&work).run(&work).assert(Failed, "may have run");
    assert_eq!(site.log(&work), "ran\n");
}

#[test]
fn an_attempt_that_the_store_does_not_know_is_swept() {
    let site = Site::new();
    let (_, pids) = crash(&site);
    site.serve().stop(&job(&[]));
    assert!(!pids.into_iter().any(is_alive));
    assert!(site.work("claims").is_empty());
}

#[test]
fn a_server_on_a_copy_of_the_folder_leaves_the_original_alone() {
    let (site, copy) = (Site::new(), Site::new());
    let (work, _) = crash(&site);
    assert!(Command::new("cp").arg("-a").args([&site.data, &copy.data]).status().unwrap().success());
    copy.resume(&work).run(&work).assert(Failed, "");
    site.open_gate();
    assert_true_result(&site, &work, &site.resume(&work).run(&work));
}

#[test]
fn a_supervisor_that_wakes_late_does_not_start_it_again() {
    let site = Site::new();
    let (old, work) = (site.serve(), job(&["echo ran >> runs"]));
    let late = old.supervisor_pid(&site);
    freeze(late);
    old.start(&work);
    // Orders are carried out in turn, so this answer shows that the start has been sent.
    old.stop(&job(&[]));
    drop(old);

    let new = site.resume(&work);
    new.run(&work).assert(Succeeded, "");
    new.send(Order::Forget(work.attempt));
    until("the claim is removed", || site.work("claims").is_empty());
    signal(late, Signal::CONT);
    until("the old supervisor has gone", || !is_alive(late));
    assert_eq!(fs::read_to_string(site.path("runs")).unwrap(), "ran\n");
}

#[test]
fn a_server_that_just_misses_the_ending_still_gets_it() {
    let site = Site::new();
    let work = job(&["echo $PPID $$; read < gate"]);
    let old = site.serve();
    old.start(&work);
    let [supervisor, task] = site.pids(&work);
    freeze(supervisor);
    site.open_gate();
    until("the task has ended", || !is_alive(task));
    drop(old);
    let new = site.resume(&work);
    new.start(&work);
    new.stop(&job(&[]));
    signal(supervisor, Signal::CONT);
    new.ending().assert(Succeeded, "");
}

#[test]
fn a_crash_at_any_moment_gives_one_execution() {
    let site = Site::new();
    let mut random = fastrand::Rng::with_seed(26);
    let mut server = site.serve();
    for round in 0..150 {
        let work = job(&["echo >> runs; echo one", "echo two; exit 3"]);
        for _ in 0..random.usize(1..3) {
            server.start(&work);
            let spread = 1 << random.u32(6..15);
            thread::sleep(Duration::from_micros(random.u64(..spread)));
            drop(server);
            server = site.resume(&work);
        }
        assert_eq!(server.run(&work).result(), (Failed, Some(3)));
        assert_eq!(site.log(&work), "one\ntwo\n");
        assert_eq!(fs::read(site.path("runs")).unwrap().len(), round + 1);
    }
}

//! The life and death of supervisor processes.

use std::{
    fs,
    io::{Read, Write},
    os::{
        fd::OwnedFd,
        unix::{fs::PermissionsExt, net::UnixStream},
    },
    process::Command,
    thread,
    time::Duration,
};

use jobdeck_model::{status::Status::*, work::Assignment};

use crate::site::*;

#[test]
fn a_supervisor_stands_apart_from_its_server() {
    let site = Site::new();
    let server = site.serve();
    let pid = server.supervisor_pid(&site);
    assert_eq!(status_of(pid, "Name").unwrap(), "jobdeck-super");
    assert_eq!(status_of(pid, "Threads").unwrap(), "1");
    assert_eq!(status_of(pid, "NSsid").unwrap(), pid.to_string());
    assert!(!fs::read_to_string(format!("/proc/{pid}/environ")).unwrap().contains("CANARY"));
    let open = |pid: u32| -> Vec<_> {
        let entries = fs::read_dir(format!("/proc/{pid}/fd")).unwrap();
        entries.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok()).collect()
    };
    let servers = open(server.child.id());
    assert!(open(pid).iter().all(|file| !servers.contains(file) || file == "/dev/null"), "{:?}", open(pid));
    for private in ["work", "logs"] {
        assert_eq!(site.data.join(private).metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
}

#[test]
fn a_supervisor_is_reused_and_leaves_nothing_when_its_server_goes() {
    let site = Site::new();
    let server = site.serve();
    let pid = server.supervisor_pid(&site);
    assert_eq!(server.supervisor_pid(&site), pid);
    let cgroup = site.cgroup();
    drop(server);
    until("the supervisor has gone", || !is_alive(pid));
    assert!(site.work("supervisors").is_empty() && !cgroup.is_some_and(|path| path.exists()));
}

#[test]
fn attempts_run_side_by_side() {
    let site = Site::new();
    let server = site.serve();
    server.start(&job(&["read < gate"]));
    server.start(&job(&["echo > gate"]));
    server.ending().assert(Succeeded, "");
    server.ending().assert(Succeeded, "");
}

#[test]
fn a_server_that_does_not_read_holds_nothing_up() {
    let site = Site::new();
    // The names make a report larger than a socket's buffer.
    let work = job_with(&["echo $$; read < gate", "sleep 0.2", "sleep 0.2", "touch done"], |job| {
        job.tasks.iter_mut().for_each(|task| task.name = "n".repeat(100_000));
    });
    let server = site.serve();
    server.start(&work);
    site.pids::<1>(&work);
    freeze(server.child.id());
    site.open_gate();
    until("the last task has run", || site.path("done").exists());
    signal(server.child.id(), Signal::CONT);
    assert_eq!(server.ending().statuses(), [Succeeded; 4]);
}

#[test]
fn a_killed_supervisors_attempt_fails_and_is_swept() {
    let text = "sleep 601 & a=$!; setsid sleep 602 & b=$!; c=$(setsid sleep 603 > /dev/null & echo $!)
                echo $PPID $$ $a $b $c; wait";
    for (supervisor, server_is_down) in
        [SUPERVISOR, WITHOUT_CGROUP].into_iter().flat_map(|it| [(it, false), (it, true)])
    {
        let site = Site::new();
        let (mut server, work) = (site.serve_with(&[], supervisor), job(&["true", text, "true"]));
        server.start(&work);
        let [supervisor, in_reach @ .., daemon]: [_; 5] = site.pids(&work);
        until("the daemon has its session", || status_of(daemon, "NSsid") == Some(daemon.to_string()));
        while server.report().tasks.len() < 2 {}
        let cgroup = site.cgroup();
        if server_is_down {
            drop(server);
            kill(supervisor);
            server = site.resume(&work);
            server.start(&work);
        } else {
            kill(supervisor);
            until("the supervisor is reaped", || is_reaped(supervisor));
        }
        let ended = server.ending();
        ended.assert(Failed, "The supervisor process was killed.");
        assert_eq!(ended.statuses(), [Succeeded, Failed, Skipped]);
        assert!(!in_reach.into_iter().any(is_alive));
        match cgroup {
            Some(cgroup) => assert!(!is_alive(daemon) && !cgroup.exists()),
            None => kill(daemon),
        }
    }
}

/// Leaves an attempt without server or supervisor. The task's first line is `$PPID` and other PIDs.
fn orphan<const N: usize>(site: &Site, text: &str) -> (Assignment, [u32; N]) {
    let (server, work) = (site.serve_with(&[], WITHOUT_CGROUP), job(&[text]));
    server.start(&work);
    server.report();
    let pids = site.pids(&work);
    drop(server);
    kill(pids[0]);
    (work, pids)
}

#[test]
fn a_session_is_recognised_after_its_task_has_gone() {
    let site = Site::new();
    let (work, [supervisor, task, late]) = orphan(&site, "sleep 0.1; sleep 600 & echo $PPID $$ $!; read < gate");
    site.open_gate();
    until("only the late process is left", || !is_alive(task) && !is_alive(supervisor));
    site.resume(&work).run(&work).assert(Failed, "was killed");
    assert!(!is_alive(late));
}

#[test]
fn a_pid_that_has_passed_to_another_process_is_not_signalled() {
    let site = Site::new();
    let (work, [supervisor, task]) = orphan(&site, "echo $PPID $$; read < gate");
    kill(task);
    // Start times are in ticks of 10 ms, within which PIDs cannot come round.
    thread::sleep(Duration::from_millis(20));
    // As after a reuse: a stranger has the PID, and leads the session and the group of that number.
    let mut stranger = Command::new("setsid").args(["sleep", "600"]).spawn().unwrap();
    until("it has its session", || status_of(stranger.id(), "NSsid") == Some(stranger.id().to_string()));
    let claim = &site.work("claims")[0];
    let as_pid = |pid| format!("\"pid\":{pid},");
    let record = fs::read_to_string(claim).unwrap();
    assert!(record.contains(&as_pid(supervisor)) && record.contains(&as_pid(task)));
    let reused =
        [supervisor, task].iter().fold(record, |text, &pid| text.replace(&as_pid(pid), &as_pid(stranger.id())));
    fs::write(claim, reused).unwrap();

    site.resume(&work).run(&work).assert(Failed, "was killed");
    assert!(is_alive(stranger.id()));
    stranger.kill().unwrap();
    stranger.wait().unwrap();
}

#[test]
fn a_supervisor_that_is_asked_to_end_takes_its_tasks_along() {
    let site = Site::new();
    let (server, work) = (site.serve(), job(&["echo $PPID $$; read < gate"]));
    server.start(&work);
    let [supervisor, task] = site.pids(&work);
    signal(supervisor, Signal::TERM);
    server.ending().assert(Failed, "The supervisor process was killed");
    assert!(is_reaped(task));
    until("the supervisor is reaped", || is_reaped(supervisor));
}

#[test]
fn an_idle_supervisors_death_costs_no_run() {
    let site = Site::new();
    let (server, work) = (site.serve(), job(&["echo ran"]));
    let pid = server.supervisor_pid(&site);
    freeze(pid);
    server.start(&work);
    server.stop(&job(&[]));
    kill(pid);
    server.ending().assert(Succeeded, "");
    assert_eq!(site.log(&work), "ran\n");
}

#[test]
fn what_a_supervisor_killed_with_its_server_left_is_cleared() {
    let site = Site::new();
    let server = site.serve();
    let pid = server.supervisor_pid(&site);
    let mut left = site.work("supervisors");
    left.extend(site.cgroup());
    freeze(pid);
    drop(server);
    kill(pid);
    site.serve().stop(&job(&[]));
    assert!(!left.iter().any(|path| path.exists()));
}

#[test]
fn a_supervisor_that_cannot_work_fails_the_attempt() {
    let from_the_future = ["sh", "-c", "read -r order; echo '99 {}' >&0; cat"];
    for (supervisor, cause) in
        [(&["/missing"][..], "No such file"), (&["false"], "ended at once"), (&from_the_future, "protocol version 99")]
    {
        let site = Site::new();
        let (server, work) = (site.serve_with(&[], supervisor), job(&["true"]));
        server.run(&work).assert(Failed, cause);
        assert!(site.work("offers").is_empty());
    }
}

#[test]
fn a_supervisor_refuses_another_version() {
    let site = Site::new();
    site.serve().stop(&job(&[]));
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    let mut supervisor = Command::new(FIXTURE)
        .arg("supervise")
        .arg(&site.data)
        .arg("name")
        .stdin(OwnedFd::from(theirs))
        .spawn()
        .unwrap();
    ours.write_all(b"99 {}\n").unwrap();
    let mut answer = String::new();
    ours.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("2 {\"Refusal\":\"protocol version 99"), "{answer}");
    supervisor.wait().unwrap();
}

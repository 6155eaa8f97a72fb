//! How tasks run, and what their endings mean.

use std::{collections::BTreeMap, time::Instant};

use jobdeck_model::{job::Variables, status::Status::*};

use crate::site::*;

#[test]
fn tasks_run_in_order_into_one_log() {
    let site = Site::new();
    let work = job(&["echo $$; echo two >&2; echo three", "printf four"]);
    let ended = site.serve().run(&work);
    let [pid] = site.pids(&work);
    let log = site.log(&work);
    assert_eq!(log, format!("{pid}\ntwo\nthree\nfour"));
    assert_eq!((ended.result(), ended.statuses()), ((Succeeded, Some(0)), vec![Succeeded; 2]));
    assert_eq!(ended.0.tasks[0].pid, Some(pid));
    assert_eq!(&log[ended.0.tasks[1].log_offset as usize..], "four");
}

#[test]
fn the_environment_is_the_documented_one() {
    let site = Site::new();
    let work = job_with(&["env -u PWD -u SHLVL -u _"], |job| {
        job.params = [("region".into(), jobdeck_model::job::Param::text("$(id) 'x'"))].into();
        job.env = Variables::from([("MODE".into(), "fast".into()), ("JOBDECK_RUN".into(), "forged".into())]);
    });
    site.serve().run(&work);
    let (log, uuid, home) = (site.log(&work), work.attempt.uuid.to_string(), site.path(""));
    let expected = BTreeMap::from([
        ("HOME", home.to_str().unwrap().trim_end_matches('/')),
        ("PATH", "/usr/bin:/bin"),
        ("LC_TIME", "C"),
        ("MODE", "fast"),
        ("JOBDECK_PARAM_REGION", "$(id) 'x'"),
        ("JOBDECK_JOB", "report"),
        ("JOBDECK_FOLDER", "main"),
        ("JOBDECK_RUN", "7"),
        ("JOBDECK_RUN_UUID", &uuid),
        ("JOBDECK_ATTEMPT", "2"),
        ("JOBDECK_HOST", "local"),
        ("JOBDECK_TASK", "task-1"),
        ("JOBDECK_USER", "operator"),
        ("JOBDECK_PLANNED_AT", "1970-01-01T00:00:00.000Z"),
        ("JOBDECK_PLANNED_DATE", "1970-01-01"),
    ]);
    assert_eq!(log.lines().map(|line| line.split_once('=').unwrap()).collect::<BTreeMap<_, _>>(), expected);
}

#[test]
fn a_task_inherits_no_input_descriptor_or_signal_setting() {
    let site = Site::new();
    let work = job(&["cat", "ls /proc/$$/fd; true", "grep -E '^Sig(Blk|Ign)' /proc/self/status"]);
    site.serve().run(&work);
    assert_eq!(site.log(&work), "0\n1\n2\nSigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
}

#[test]
fn failures_are_explained_and_skip_the_rest() {
    let site = Site::new();
    let server = site.serve();
    for (text, code, explanation) in [
        ("exit 3", 3, "Task `task-1` exited with code 3."),
        ("cd /missing\necho reached", 1, "code 1"),
        ("false | cat", 1, "code 1"),
        ("/dev/null", 126, "not executable"),
        ("nosuchtool", 127, "not found"),
        ("yes | head -1", 141, "`| head`"),
        ("sh -c 'kill -9 $$'; true", 137, "SIGKILL, perhaps for lack of memory"),
        ("kill -9 $$", 137, "was ended by SIGKILL"),
        ("kill 0", 143, "Task `task-1` was ended by SIGTERM."),
    ] {
        let work = job(&[text, "echo reached"]);
        let ended = server.run(&work);
        ended.assert(Failed, explanation);
        assert_eq!((ended.result().1, ended.statuses()), (Some(code), vec![Failed, Skipped]), "{text}");
        assert!(ended.0.tasks[1].reason.as_ref().unwrap().contains("task-1"));
        assert!(!site.log(&work).contains("reached"));
    }
}

#[test]
fn a_warning_lets_the_next_task_run() {
    let site = Site::new();
    let ended = site.serve().run(&job_with(&["exit 4", "true"], |job| job.warning_exit_codes = vec![4]));
    assert_eq!((ended.result(), ended.statuses()), ((Warning, Some(4)), vec![Warning, Succeeded]));
}

#[test]
fn continuing_on_error_still_ends_with_the_first_failure() {
    let site = Site::new();
    let ended = site.serve().run(&job_with(&["exit 4", "exit 5", "exit 6", "true"], |job| {
        (job.warning_exit_codes, job.continue_on_error) = (vec![4], true);
    }));
    assert_eq!((ended.result(), ended.statuses()), ((Failed, Some(5)), vec![Warning, Failed, Failed, Succeeded]));
}

#[test]
fn shell_and_directory_are_the_jobs_or_the_defaults() {
    let site = Site::new();
    let server = site.serve();
    let chosen = job_with(&["echo $0 $-; pwd"], |job| {
        (job.shell, job.working_dir) = (Some("sh  -u".into()), Some("/proc".into()));
    });
    server.run(&chosen);
    assert!(matches!(site.log(&chosen).split_whitespace().collect::<Vec<_>>()[..], ["sh", options, "/proc"]
        if options.contains('u') && !options.contains('e')));

    let default = job_with(&["test -p gate; echo $0"], |job| _ = job.env.insert("PATH".into(), "/nowhere".into()));
    server.run(&default);
    assert_eq!(site.log(&default), "bash\n");
}

#[test]
fn what_cannot_start_says_why() {
    let site = Site::new();
    let server = site.serve();
    let in_missing = job_with(&["true"], |job| job.working_dir = Some("/missing".into()));
    server.run(&in_missing).assert(Failed, "the working directory `/missing` cannot be entered");
    for (shell, cause) in [("nosuchshell -e", "`nosuchshell` was not found"), ("/dev/null", "Permission denied")] {
        server.run(&job_with(&["true"], |job| job.shell = Some(shell.into()))).assert(Failed, cause);
    }
}

#[test]
fn usage_is_per_task_and_counts_orphans() {
    let site = Site::new();
    // The orphan works until it has had 20 ticks of user time, however busy the machine is.
    let burn = "until read -a stat < /proc/$BASHPID/stat; ((stat[13] >= 20)); do :; done";
    let orphan = format!("( (printf -v big '%30000000s' x; {burn}; echo > gate) & ); read < gate");
    let ended = site.serve().run(&job(&[&orphan, "true"]));
    let [heavy, light] = &ended.0.tasks[..] else { panic!("{ended:?}") };
    assert!(heavy.cpu_ms >= Some(190) && heavy.peak_memory_bytes > Some(30_000_000), "{heavy:?}");
    assert!(light.cpu_ms.unwrap() < 190 && light.peak_memory_bytes.unwrap() < 30_000_000, "{light:?}");
}

#[test]
fn a_lasting_task_is_reported_with_its_pid() {
    let site = Site::new();
    let (server, work) = (site.serve(), job(&["echo $$; read < gate"]));
    server.start(&work);
    let progress = server.report();
    let [pid] = site.pids(&work);
    assert_eq!((progress.tasks[0].status, progress.tasks[0].pid, &progress.ending), (Running, Some(pid), &None));
    server.start(&work);
    assert_eq!(server.report(), progress);
    site.open_gate();
    server.ending().assert(Succeeded, "");
}

#[test]
fn progress_is_delayed_and_coalesced() {
    let site = Site::new();
    let server = site.serve();
    for tasks in [1, 300] {
        let began = Instant::now();
        server.start(&job(&vec!["true"; tasks]));
        let progress = std::iter::repeat_with(|| server.report()).take_while(|it| it.ending.is_none()).count();
        assert!(progress as u128 <= (began.elapsed().as_millis() + 50) / 100, "{progress} reports");
    }
}

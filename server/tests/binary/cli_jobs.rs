//! The commands about jobs: apply, export and clone.

use std::fs::{self, File};

use jobdeck_model::job::{Job, JobFile};
use serde_json::{Value, json};

use crate::harness::{Process, Server, assert_contains};

const JOBS: &str = include_str!("jobs.toml");

fn apply(server: &Server, text: impl AsRef<[u8]>, options: &[&str]) -> Process {
    fs::write(server.file("jobs.toml"), text).unwrap();
    Process::spawn(server.command(&["apply", "jobs.toml"]).args(options))
}

fn exported(server: &Server) -> JobFile {
    server.get("/export").json()
}

#[test]
fn apply_creates_and_updates_and_a_dry_run_only_tells() {
    let server = Server::start();
    let told = apply(&server, JOBS, &["--dry-run"]).exits_with(0).stdout();
    assert_eq!(told, "would create nightly-report\nwould create Übertrag 2\n");
    assert_eq!(exported(&server).jobs, []);
    assert_eq!(apply(&server, JOBS, &[]).exits_with(0).stdout(), "created nightly-report\ncreated Übertrag 2\n");

    let (before, edited) = (exported(&server), JOBS.replace("30m", "45m"));
    let told = apply(&server, &edited, &["--dry-run"]).exits_with(0).stdout();
    assert_eq!((told.as_str(), exported(&server)), ("would update nightly-report\nunchanged Übertrag 2\n", before));
    let applied: Value = apply(&server, &edited, &["--json"]).exits_with(0).json();
    assert_eq!(applied, json!({"created": [], "updated": ["nightly-report"], "unchanged": ["Übertrag 2"]}));
    assert_eq!(
        ["nightly-report", "Übertrag 2"].map(|name| server.get(&format!("/jobs/{name}")).json::<Job>().version),
        [2, 1]
    );
}

#[test]
fn a_fault_in_a_job_file_is_placed_and_nothing_is_applied() {
    let server = Server::start();
    let cases = [
        ("name = 'b'\ntimeot = '5m'", "line 5: unknown key `timeot`; the nearest known key is `timeout`"),
        ("name = 'b'\ntasks = [\n  { rn = 'true' },\n]", "line 6: unknown key `rn`; the nearest known key is `run`"),
        ("name = 'b'\n[[job]]", "line 5: unknown key `job`; the nearest known key is `jobs`"),
        ("name = 'b'\ntimeout = '5'", "line 5: `5` is not a length of time"),
        ("name = 'b'\ntimeout = 5", "line 5: invalid type: integer `5`, expected a length of time with a unit"),
        ("name = 'b'\nparams = { rate = 1.10 }", "put the value in quotes"),
        ("name = 'b'\nconcurrency = 0", "line 5: concurrency: Use a number from 1"),
        ("name = 'b'\n[[jobs.tasks]]\nrun = 'true'\n[[jobs.tasks]]\nrun = ''", "line 8: run: Enter the command"),
        ("name = 'b'\n[jobs.env]\n'a.b' = ''", "line 6: a.b: Use up to"),
        ("name = 'b'\nconcurrency = '2'", "line 5: invalid type: string \"2\", expected a positive whole number"),
        ("name = 'b'\nwarning_exit_codes = [256]", "expected a whole number from 0 to 255"),
        ("name = 'b'\ntasks = ['ls']", "line 5: invalid type: string \"ls\", expected a task, as in { run ="),
        ("name = 'b'\n[jobs.tasks]\nrun = 'ls'", "take double brackets"),
        ("name = 'b'\nschedule = '30 2 * * *'", "expected a table, as in { cron ="),
        ("name = 'b'\nretry = 3", "expected a table, as in { count ="),
        ("name = 'b'\noverdue = '1h'", "expected a table, as in { after ="),
        ("name = 'b'\nevents = ['true']", "expected an event, as in { when ="),
        ("name = 'b'\nlocks = 'erp'", "expected a list, in square brackets"),
        ("name = 'b'\nparams = { day = 2027-01-01 }", "line 5: put a date or time in quotes"),
        ("name = 'b'\n[[calendars]]\nname = 'c'\ndays = ['2027-02-30']", "line 7: days: "),
        ("name = 'A'", "line 4: name: An earlier job in the file has this name"),
        ("name = 'b", "line 4: "),
        ("folder = 'b'", "line 3: missing field `name`"),
    ];
    for (second_job, fault) in cases {
        let refusal = apply(&server, format!("[[jobs]]\nname = 'a'\n[[jobs]]\n{second_job}\n"), &[]).exits_with(2);
        assert_contains(&refusal.stderr(), "jobs.toml, line ");
        assert_contains(&refusal.stderr(), fault);
    }
    assert_contains(&server.cli(&["apply", "missing.toml"]).exits_with(2).stderr(), "cannot read missing.toml");
    assert_eq!(exported(&server).jobs, []);
}

#[test]
fn a_file_saved_on_windows_gives_the_same_jobs() {
    let server = Server::start();
    apply(&server, JOBS, &[]).exits_with(0);
    let saved = format!("\u{feff}{}", JOBS.replace('\n', "\r\n"));
    assert_eq!(apply(&server, saved, &[]).exits_with(0).stdout(), "unchanged nightly-report\nunchanged Übertrag 2\n");
}

#[test]
fn an_export_applies_elsewhere_to_the_same_jobs() {
    let (server, elsewhere) = (Server::start(), Server::start());
    apply(&server, JOBS, &[]).exits_with(0);
    server.add_script("odd text", "printf '''\"\"\"\\\r\n\t\x1b \n\n");
    assert_eq!(server.cli(&["export", "--json"]).exits_with(0).json::<JobFile>(), exported(&server));

    fs::write(server.file("all.toml"), server.cli(&["export"]).exits_with(0).stdout()).unwrap();
    Process::spawn(elsewhere.command(&["apply", "-"]).stdin(File::open(server.file("all.toml")).unwrap()))
        .exits_with(0);
    assert_eq!(exported(&elsewhere), exported(&server));
}

#[test]
fn clone_copies_everything_unless_told_otherwise() {
    let server = Server::start();
    apply(&server, JOBS, &[]).exits_with(0);
    let clone = |args: &[&str]| Process::spawn(server.command(&["clone", "nightly-report"]).args(args));
    let parts = |args| {
        let spec = clone(args).exits_with(0).json::<Job>().spec;
        (spec.tasks.len(), spec.timeout.is_some())
    };

    assert_eq!(parts(&["whole", "--json"]), (2, true));
    assert_eq!(parts(&["empty", "--json", "--no-tasks"]), (0, true));
    assert_eq!(parts(&["plain", "--json", "--no-settings"]), (2, false));
    assert_eq!(clone(&["copy"]).exits_with(0).stdout(), "created copy\n");
    assert_contains(&clone(&["Copy"]).exits_with(1).stderr(), "already exists");
    assert_contains(&clone(&["a/b"]).exits_with(2).stderr(), "“/”");
}

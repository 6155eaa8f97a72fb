//! Processes that a test starts, and those that they start in turn.

use std::{
    fs,
    path::Path,
    process::{Child, Command, ExitStatus},
};

use rustix::process::{Pid, Signal};
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use super::wait_for;

/// Its output goes to files, so it never waits for a reader. Dropping it kills it.
pub struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let child = command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap()).spawn().unwrap();
        Self { child, stdout, stderr }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn exit(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    pub fn wait(&mut self) -> ExitStatus {
        wait_for("a process to end", || self.exit())
    }

    /// Waits for the end, which must come with this exit status.
    #[track_caller]
    pub fn exits_with(mut self, status: i32) -> Self {
        assert_eq!(self.wait().code(), Some(status), "stdout: {}\nstderr: {}", self.stdout(), self.stderr());
        self
    }

    pub fn stdout_bytes(&self) -> Vec<u8> {
        fs::read(&self.stdout).unwrap()
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.stdout_bytes()).into()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into()
    }

    pub fn json<T: DeserializeOwned>(&self) -> T {
        serde_json::from_str(&self.stdout()).unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

pub struct Descendant {
    pub pid: u32,
    /// The arguments, with spaces between.
    pub command: String,
}

impl Descendant {
    pub fn is_supervisor(&self) -> bool {
        self.command.starts_with("jobdeck-supervisor")
    }
}

/// The living processes that have inherited a test's home folder, whoever their parent is by now.
pub fn descendants(home: &Path) -> Vec<Descendant> {
    let mark = format!("HOME={}", home.display());
    let descendant = |entry: fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let read = |file| Some(String::from_utf8_lossy(&fs::read(entry.path().join(file)).ok()?).into_owned());
        read("environ")?.split('\0').find(|variable| *variable == mark)?;
        Some(Descendant { pid, command: read("cmdline")?.trim_end_matches('\0').replace('\0', " ") })
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(descendant).collect()
}

/// The process may have ended already.
pub fn signal(pid: u32, signal: Signal) {
    rustix::process::kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), signal).ok();
}

pub fn kill(pid: u32) {
    signal(pid, Signal::KILL);
}

pub fn terminate(pid: u32) {
    signal(pid, Signal::TERM);
}

pub fn peak_memory_mib(pid: u32) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    peak.unwrap().trim().parse::<u64>().unwrap() / 1024
}

use std::{
    fs::{self, Permissions},
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::PathBuf,
    process::Command,
};

use tempfile::TempDir;

const NOBODY: u32 = 65_534;
/// Another test can take a free port before the server does.
const PORTS_TO_TRY: usize = 5;

pub struct Postgres {
    folder: TempDir,
    port: u16,
}

impl Postgres {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        fs::set_permissions(&folder, Permissions::from_mode(0o777)).expect("the folder is ours");
        let mut server = Self { folder, port: 0 };
        server.run("initdb", &["-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"]).unwrap();
        let mut outcome = Ok(());
        for _ in 0..PORTS_TO_TRY {
            server.port = crate::free_port();
            let settings = format!("-p {} -c listen_addresses=127.0.0.1 -c unix_socket_directories=", server.port);
            outcome = server.run("pg_ctl", &["start", "--wait", "-l", "log", "-o", &settings]);
            if outcome.is_ok() {
                break;
            }
        }
        outcome.map(|()| server).unwrap()
    }

    pub fn url(&self) -> String {
        format!("postgres://postgres@127.0.0.1:{}/postgres", self.port)
    }

    /// Cuts every connection.
    pub fn restart(&self) {
        self.run("pg_ctl", &["restart", "--wait", "-l", "log", "-m", "fast"]).unwrap();
    }

    fn run(&self, program: &str, args: &[&str]) -> Result<(), String> {
        let mut command = Command::new(installed(program));
        command.args(["-D", "data"]).args(args).current_dir(&self.folder);
        // PostgreSQL refuses to run as root.
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        let output =
            command.output().map_err(|error| format!("{program}: {error}; `make test` installs PostgreSQL"))?;
        let log = || fs::read_to_string(self.folder.path().join("log")).unwrap_or_default();
        output.status.success().then_some(()).ok_or_else(|| format!("{program}: {output:?} {}", log()))
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.run("pg_ctl", &["stop", "-m", "immediate"]).ok();
    }
}

/// Debian keeps the server's programs off PATH.
fn installed(program: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    versions
        .map(|version| version.path().join("bin").join(program))
        .filter(|path| path.exists())
        .max()
        .unwrap_or(program.into())
}

use std::{
    fs::{self, File, Permissions},
    net::TcpStream,
    os::unix::{
        fs::{PermissionsExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

const NOBODY: u32 = 65_534;
const START_TIMEOUT: Duration = Duration::from_secs(120);
/// Ends the server and removes its folder when standard input closes, as it does however the tests end.
const WATCH: &str = r#"signal=$1; shift; "$@" & read -r _; kill -s "$signal" $!; wait; rm -rf "$PWD""#;

/// A server's folder and process, which do not outlive the tests even if this is kept in a static.
pub struct Leash {
    folder: PathBuf,
    watcher: Option<Child>,
}

impl Default for Leash {
    fn default() -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder").keep();
        fs::set_permissions(&folder, Permissions::from_mode(0o777)).expect("the folder is ours");
        // Only its owner can remove it from /tmp.
        if rustix::process::geteuid().is_root() {
            chown(&folder, Some(NOBODY), Some(NOBODY)).expect("root can give a folder away");
        }
        Self { folder, watcher: None }
    }
}

impl Leash {
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A command in the folder, and not as root, which databases refuse.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.folder).env("HOME", &self.folder);
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    pub fn run(&self, program: impl AsRef<Path>, args: &[&str]) {
        let output = self.command(&program).args(args).output();
        let name = program.as_ref().display();
        assert!(
            output.as_ref().is_ok_and(|output| output.status.success()),
            "{name}: {output:?}; `make test` installs it"
        );
    }

    /// Makes `{name}.crt` and `{name}.key`, with these further arguments for `openssl req`.
    pub fn certify(&self, name: &str, further: &str) {
        let key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes";
        let line = format!("req -x509 {key} -subj /CN={name} -keyout {name}.key -out {name}.crt {further}");
        self.run("openssl", &line.split_whitespace().collect::<Vec<_>>());
    }

    /// Starts the command line that `line` gives for a free port, and gives that port once it answers.
    pub fn serve(&mut self, ended_by: &str, line: impl Fn(u16) -> Vec<String>) -> u16 {
        let port = crate::free_port();
        let log = File::create(self.folder.join("log")).expect("the folder is ours");
        let mut command = self.command("sh");
        command.args(["-c", WATCH, "leash", ended_by]).args(line(port)).process_group(0);
        command.stdin(Stdio::piped()).stdout(log.try_clone().expect("a descriptor is free")).stderr(log);
        self.watcher = Some(command.spawn().expect("sh starts"));
        self.wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
        port
    }

    pub fn wait_until(&self, is_ready: impl Fn() -> bool) {
        let started = Instant::now();
        while !is_ready() {
            assert!(started.elapsed() < START_TIMEOUT, "no answer: {:?}", fs::read_to_string(self.folder.join("log")));
            thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for Leash {
    fn drop(&mut self) {
        // Waiting closes its standard input first.
        self.watcher.take().map(|mut watcher| watcher.wait());
        fs::remove_dir_all(&self.folder).ok();
    }
}

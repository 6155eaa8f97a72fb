//! MySQL and MariaDB with their default settings, except for the time zone and what makes them start and write quickly.

use std::sync::{
    LazyLock,
    atomic::{AtomicUsize, Ordering},
};

use crate::{Leash, installed};

const SETTINGS: [&str; 8] = [
    "--bind-address=127.0.0.1",
    "--socket=socket",
    "--default-time-zone=+05:30",
    "--max-connections=500",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-use-native-aio=0",
    "--sync-binlog=0",
    "--performance-schema=OFF",
];

/// It makes itself a certificate, and so offers TLS.
pub struct Mysql;
/// It offers no TLS.
pub struct Mariadb;

impl Mysql {
    /// The URL of a new database on a server that all tests share. Its user, root, has no password.
    pub fn database() -> String {
        static SERVER: LazyLock<MysqlServer> = LazyLock::new(Mysql::start);
        SERVER.database()
    }

    /// A server of its own.
    pub fn start() -> MysqlServer {
        let (leash, program) = (Leash::default(), installed("mysqld"));
        let [data, scratch] = folders(&leash);
        let common = [
            "--no-defaults",
            &data,
            &scratch,
            "--innodb-flush-method=nosync",
            "--innodb-doublewrite=OFF",
            "--innodb-redo-log-capacity=32M",
        ];
        leash.run(&program, &[&common[..], &["--initialize-insecure"]].concat());
        MysqlServer::start(leash, &[&[&*program.to_string_lossy()], &common[..], &["--mysqlx=OFF"]].concat())
    }
}

impl Mariadb {
    /// As `Mysql::database`. The server logs rows, as capture needs and MySQL does by default.
    pub fn database() -> String {
        static SERVER: LazyLock<MysqlServer> =
            LazyLock::new(|| Mariadb::start(|_| vec!["--log-bin".into(), "--binlog-format=ROW".into()]));
        SERVER.database()
    }

    /// A server of its own, with the further settings that `settings` gives once it has put any files in its folder.
    pub fn start(settings: impl FnOnce(&Leash) -> Vec<String>) -> MysqlServer {
        let leash = Leash::default();
        let [data, scratch] = folders(&leash);
        let common = ["--no-defaults", &data, &scratch, "--debug-no-sync", "--innodb-log-file-size=32M"];
        let accounts = ["--auth-root-authentication-method=normal", "--skip-test-db"];
        leash.run(installed("mariadb-install-db"), &[&common[..], &accounts].concat());
        let (program, settings) = (installed("mariadbd").to_string_lossy().into_owned(), settings(&leash));
        let line: Vec<&str> =
            [&*program].into_iter().chain(common).chain(settings.iter().map(String::as_str)).collect();
        MysqlServer::start(leash, &line)
    }
}

pub struct MysqlServer {
    leash: Leash,
    port: u16,
    databases: AtomicUsize,
}

impl MysqlServer {
    fn start(mut leash: Leash, line: &[&str]) -> Self {
        let port = leash.serve("KILL", |port| {
            let fixed = line.iter().chain(&SETTINGS).map(ToString::to_string);
            fixed.chain([format!("--port={port}")]).collect()
        });
        Self { leash, port, databases: AtomicUsize::new(0) }
    }

    pub fn database(&self) -> String {
        let name = format!("test{}", self.databases.fetch_add(1, Ordering::Relaxed));
        let (port, create) = (self.port.to_string(), format!("CREATE DATABASE {name}"));
        let client = ["--no-defaults", "--skip-ssl", "-h", "127.0.0.1", "-P", &port, "-u", "root", "-e", &create];
        self.leash.run(installed("mariadb"), &client);
        format!("mysql://root@127.0.0.1:{port}/{name}")
    }
}

/// A server sweeps its temporary folder as it starts, so each needs its own.
fn folders(leash: &Leash) -> [String; 2] {
    let folder = leash.folder().display();
    [format!("--datadir={folder}/data"), format!("--tmpdir={folder}")]
}

//! Whole `jobdeck sync` processes, beside PostgreSQL's own COPY.

use std::{
    fs,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Result, ensure};
use jobdeck_testbed::{Mariadb, MysqlServer, Postgres};
use tempfile::TempDir;

use crate::{Options, table::Table};

const COLUMNS: &str = "l_orderkey bigint, l_partkey int, l_suppkey int, l_linenumber int, l_quantity decimal(15,2), \
    l_extendedprice decimal(15,2), l_discount decimal(15,2), l_tax decimal(15,2), l_returnflag varchar(1), \
    l_linestatus varchar(1), l_shipdate date, l_commitdate date, l_receiptdate date, l_shipinstruct varchar(25), \
    l_shipmode varchar(10), l_comment varchar(44)";
const KEY: &str = "PRIMARY KEY (l_orderkey, l_linenumber)";

/// Each as a label, a source and a destination, in the words of `Sources::shell`.
const COPIES: [(&str, &str, &str); 5] = [
    ("PostgreSQL to PostgreSQL", "$PG", "$COPY"),
    ("MariaDB to PostgreSQL", "$MARIADB", "$COPY"),
    ("CSV to PostgreSQL", "file:$PWD/csv", "$COPY"),
    ("PostgreSQL to SQLite", "$PG", "sqlite:$PWD/out/copy.db"),
    ("PostgreSQL to Parquet", "$PG", "file:$PWD/out?format=parquet"),
];

/// The same rows in PostgreSQL, MariaDB and a CSV file.
pub struct Sources {
    variables: Vec<(&'static str, String)>,
    folder: TempDir,
    _servers: (Postgres, MysqlServer),
}

impl Sources {
    pub fn make(options: &Options) -> Result<Self> {
        eprintln!("Making {} rows to replicate", options.rows);
        let durable = ["--fsync=on", "--max_wal_size=8GB", "--autovacuum=off", "--timezone=UTC"];
        let postgres = Postgres::start_with(|_| durable.map(String::from).into());
        let mariadb = Mariadb::start(|_| vec!["--innodb-buffer-pool-size=2G".into()]);
        let variables = vec![
            ("JOBDECK", fs::canonicalize(&options.binary)?.display().to_string()),
            ("PG", postgres.url()),
            ("COPY", postgres.url_of("copy")),
            ("MARIADB", mariadb.database()),
            ("COLUMNS_SQL", format!("{COLUMNS}, {KEY}")),
        ];
        let sources = Self { variables, folder: options.throwaway_folder()?, _servers: (postgres, mariadb) };
        fs::write(sources.folder.path().join("lineitem.sql"), include_str!("lineitem.sql"))?;
        sources.shell(&format!(
            r#"psql -Xq -v ON_ERROR_STOP=1 -v rows={} -v columns="$COLUMNS_SQL" -f lineitem.sql "$PG"
               mkdir csv; psql -Xq "$PG" -c 'COPY lineitem TO STDOUT CSV HEADER' > csv/lineitem.csv
               "$JOBDECK" sync --from "$PG" --to "$MARIADB" --table lineitem"#,
            options.rows
        ))?;
        Ok(sources)
    }

    fn shell(&self, script: &str) -> Result<()> {
        let mut bash = Command::new("bash");
        bash.args(["-e", "-o", "pipefail", "-c", script]).current_dir(&self.folder).envs(self.variables.clone());
        let output = bash.stdin(Stdio::null()).output()?;
        let said = [output.stdout, output.stderr].concat();
        ensure!(output.status.success(), "{script} failed: {}", String::from_utf8_lossy(&said));
        Ok(())
    }

    fn empty_destinations(&self) -> Result<()> {
        self.shell(
            r#"psql -Xq "$PG" -c 'DROP DATABASE IF EXISTS copy' -c 'CREATE DATABASE copy'; rm -rf out; mkdir out"#,
        )
    }

    fn seconds(&self, script: &str) -> Result<f64> {
        self.shell(r#"psql -Xq "$PG" -c CHECKPOINT"#)?;
        let started = Instant::now();
        self.shell(script).map(|()| started.elapsed().as_secs_f64())
    }

    /// Times a sync, then compares every row with PostgreSQL's.
    fn sync(&self, table: &mut Table, label: &str, from: &str, to: &str, what: &str) -> Result<()> {
        let seconds = self.seconds(&format!(
            r#"command time -f %M -o peak "$JOBDECK" sync --from "{from}" --to "{to}" --table {what}"#
        ))?;
        let peak_kib: f64 = fs::read_to_string(self.folder.path().join("peak"))?.trim().parse()?;
        table.section("Replication").record(&format!("{label}, s"), seconds);
        table.section("Replication memory").record(&format!("{label}, peak MiB"), peak_kib / 1024.0);
        let name = what.split(' ').next().unwrap_or(what);
        self.shell(&format!(r#""$JOBDECK" verify --from "$PG" --to "{to}" --table {name}"#))
    }
}

pub fn measure(sources: &Sources, table: &mut Table) -> Result<()> {
    eprintln!("replication");
    let dump = r#"psql -Xq "$PG" -c 'COPY lineitem TO STDOUT BINARY'"#;
    let load = format!(
        r#"-c 'CREATE TABLE t ({COLUMNS})' -c 'COPY t FROM STDIN (FORMAT binary, FREEZE)' -c 'ALTER TABLE t ADD {KEY}'"#
    );
    sources.empty_destinations()?;
    let floors = [
        ("reading only", format!("{dump} > /dev/null")),
        ("to PostgreSQL, with the key", format!(r#"{dump} | psql -Xq1 "$COPY" {load}"#)),
    ];
    for (label, script) in floors {
        table.section("Replication floor").record(&format!("psql COPY, {label}, s"), sources.seconds(&script)?);
    }
    for (label, from, to) in COPIES {
        sources.empty_destinations()?;
        sources.sync(table, label, from, to, "lineitem --key l_orderkey,l_linenumber")?;
    }
    let verify = r#""$JOBDECK" verify --from "$PG" --to "file:$PWD/out" --table lineitem"#;
    table.section("Replication").record("Verify PostgreSQL against Parquet, s", sources.seconds(verify)?);

    let incremental = "changing --check-column changed_at";
    sources.shell(&format!(
        r#""$JOBDECK" sync --from "$PG" --to "$COPY" --table {incremental}; psql -Xq "$COPY" -c 'VACUUM ANALYZE'"#
    ))?;
    let change =
        "UPDATE changing SET l_quantity = l_quantity + 1, changed_at = localtimestamp WHERE l_orderkey % 100 = 7";
    sources.shell(&format!(r#"psql -Xq "$PG" -c '{change}' -c 'VACUUM ANALYZE changing'"#))?;
    sources.sync(table, "Merge 1% changed", "$PG", "$COPY", incremental)?;
    sources.sync(table, "Nothing changed", "$PG", "$COPY", incremental)
}

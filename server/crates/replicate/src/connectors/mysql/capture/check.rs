//! What the server, the user and the tables lack for capture.

use std::collections::HashMap;

use jobdeck_model::replication::{CaptureCheck, Finding};

use super::{
    binlog::{self, Link, Place},
    cascades, layout,
};
use crate::{
    Result,
    capture::Captured,
    connectors::mysql::{
        catalog, quoting,
        session::{Outcome, Session},
    },
    data::Type,
};

/// The errors for a missing privilege: on a database, as a replica, on a table, on a column, and on the server.
const DENIED: [u16; 5] = [1044, 1045, 1142, 1143, 1227];
const DAY: u64 = 86_400;

struct Check<'a> {
    session: &'a mut Session,
    /// As GRANT names it.
    user: String,
    variables: HashMap<String, String>,
    found: CaptureCheck,
}

pub fn check(link: &Link, session: &mut Session, tables: &[Captured]) -> Result<CaptureCheck> {
    let user = session.query::<String>("SELECT CURRENT_USER()")?.concat();
    let (name, host) = user.rsplit_once('@').unwrap_or((&user, "%"));
    let variables = session.query("SHOW GLOBAL VARIABLES WHERE Variable_name REGEXP '^(log_|binlog_|read_only)'")?;
    let user = format!("{}@{}", quoting::text(name), quoting::text(host));
    let mut check = Check { session, user, variables: variables.into_iter().collect(), found: CaptureCheck::default() };
    check.settings(tables)?;
    check.access(link)?;
    tables.iter().try_for_each(|each| check.table(each).map_err(|error| error.in_table(&each.table)))?;
    Ok(check.found)
}

impl Check<'_> {
    fn settings(&mut self, tables: &[Captured]) -> Result<()> {
        if self.variable("log_bin") != "ON" {
            self.lack("The server keeps no binlog. Put `log_bin` in its configuration file, and restart it.", None);
        }
        self.require("binlog_format", "ROW", "so the server can log statements instead of rows");
        self.require("binlog_row_image", "FULL", "so the server leaves columns out of the rows that it logs");
        if tables.iter().flat_map(|each| &each.schema.columns).any(|column| column.kind == Type::Json) {
            self.require("binlog_row_value_options", "", "so the server logs only parts of JSON values");
        }
        let is_replica = self.variable("read_only") == "ON"
            || self
                .session
                .query::<(String, String)>("SHOW GLOBAL STATUS LIKE 'Slave_running'")?
                .iter()
                .any(|it| it.1 == "ON");
        let relaying =
            ["log_replica_updates", "log_slave_updates"].into_iter().find(|name| self.variable(name) == "OFF");
        if let Some(name) = relaying.filter(|_| is_replica) {
            let cure = format!("Put `{name}` in its configuration file and restart it, or capture the primary.");
            self.lack(&format!("The server is a replica that does not log its primary's changes. {cure}"), None);
        }
        if let Ok(seconds @ 1..DAY) = self.variable("binlog_expire_logs_seconds").parse() {
            let problem =
                format!("The server keeps its binlog for {seconds} s. A job that rests for longer needs a reload.");
            let fix = Some(self.set("binlog_expire_logs_seconds", &(7 * DAY).to_string()));
            self.found.warnings.push(Finding { problem, fix });
        }
        Ok(())
    }

    fn access(&mut self, link: &Link) -> Result<()> {
        let status = binlog::status(self.session);
        if let Some(Some([.., only, ignored])) =
            self.granted(status, "REPLICATION CLIENT", "see where the binlog ends")?
        {
            let lists = |list: &str| list.split(',').any(|name| name == self.session.server.database);
            if (!only.is_empty() && !lists(&only)) || (only.is_empty() && lists(&ignored)) {
                let cure = "Change `binlog_do_db` or `binlog_ignore_db` in its configuration file, and restart it.";
                self.lack(&format!("The server leaves this database out of its binlog. {cure}"), None);
            }
        }
        self.granted(link.request(&Place::default()), "REPLICATION SLAVE", "read the binlog")?;
        if !self.session.server.is_mariadb {
            // Without the privilege, the list of connections is short rather than refused.
            let guarded = self.session.query::<u8>("SELECT 1 FROM information_schema.INNODB_METRICS LIMIT 1");
            self.granted(guarded, "PROCESS", "see which transactions are committing as a snapshot begins")?;
        }
        Ok(())
    }

    fn table(&mut self, Captured { table, schema, .. }: &Captured) -> Result<()> {
        let qualified = layout::qualified(self.session, table);
        let (quoted, database) = (quoting::table(&qualified), quoting::name(qualified.schema.as_deref().unwrap_or("")));
        let about = catalog::about("TABLE_SCHEMA", "TABLE_NAME", table);
        let sql = format!("SELECT TABLE_TYPE, ENGINE FROM information_schema.TABLES WHERE {about}");
        match self.session.query::<(String, Option<String>)>(&sql)?.pop() {
            Some((_, None)) => {
                self.lack(&format!("{table} is a view, whose changes are not logged. Capture its tables."), None);
                return Ok(());
            }
            Some((kind, _)) if kind == "SYSTEM VERSIONED" => {
                let problem =
                    "is system-versioned, so its log mixes rows and their history. Use the mode standard for it.";
                self.lack(&format!("{table} {problem}"), None)
            }
            Some((_, Some(engine))) if engine != "InnoDB" => {
                let problem =
                    format!("{table} has the engine {engine}, which gives no snapshot without blocking its writers.");
                self.lack(&problem, Some(format!("ALTER TABLE {quoted} ENGINE = InnoDB;")))
            }
            _ => {}
        }
        let causes = match cascades::causes(self.session, &qualified) {
            Err(fault) if DENIED.contains(&fault.code) => {
                let problem =
                    format!("The user may not see the foreign keys that can change {table}: {}.", fault.message);
                self.lack(&problem, Some(format!("GRANT SELECT ON {database}.* TO {};", self.user)));
                return Ok(());
            }
            causes => causes?,
        };
        let deleted: Vec<_> = causes.iter().filter(|it| it.updated.is_none()).map(|it| &*it.table.name).collect();
        if !deleted.is_empty() {
            let problem = format!(
                "The server does not log what foreign keys do to {table}, so each delete from {} brings a new snapshot \
                 of it. Where that is too slow, have the application change the children, and drop the action.",
                deleted.join(" or ")
            );
            self.found.warnings.push(Finding { problem, fix: None });
        }
        if !self.session.server.is_mariadb
            && (schema.key.is_empty() || !deleted.is_empty())
            && self.may_not_lock(&database)
        {
            let problem = format!("The snapshot of {table} can need a lock for a moment, which the user may not take.");
            let fix = Some(format!("GRANT LOCK TABLES ON {database}.* TO {};", self.user));
            self.found.warnings.push(Finding { problem, fix });
        }
        Ok(())
    }

    /// The privilege is checked before the table is looked for.
    fn may_not_lock(&mut self, database: &str) -> bool {
        let sql = format!("LOCK TABLES {database}.`{}` READ", uuid::Uuid::new_v4());
        self.session.run(&sql).is_err_and(|fault| DENIED.contains(&fault.code))
    }

    /// Empty if this kind of server has no such variable.
    fn variable(&self, name: &str) -> &str {
        self.variables.get(name).map_or("", String::as_str)
    }

    fn require(&mut self, name: &str, value: &str, effect: &str) {
        if self.variable(name) != value {
            let lasting = if self.session.server.is_mariadb { " Change it in the configuration file too." } else { "" };
            let problem = format!(
                "{name} is {}, {effect}.{lasting} Writers get a new value when they reconnect.",
                self.variable(name)
            );
            self.lack(&problem, Some(self.set(name, &quoting::text(value))));
        }
    }

    fn set(&self, name: &str, value: &str) -> String {
        format!("SET {} {name} = {value};", if self.session.server.is_mariadb { "GLOBAL" } else { "PERSIST" })
    }

    /// None if the attempt was refused for want of the privilege.
    fn granted<T>(&mut self, attempt: Outcome<T>, privilege: &str, to: &str) -> Result<Option<T>> {
        match attempt {
            Err(fault) if DENIED.contains(&fault.code) => {
                self.lack(
                    &format!("The user may not {to}."),
                    Some(format!("GRANT {privilege} ON *.* TO {};", self.user)),
                );
                Ok(None)
            }
            attempt => Ok(Some(attempt?)),
        }
    }

    fn lack(&mut self, problem: &str, fix: Option<String>) {
        self.found.missing.push(Finding { problem: problem.into(), fix });
    }
}

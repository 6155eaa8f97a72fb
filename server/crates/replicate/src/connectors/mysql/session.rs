//! One connection: its settings, its statements and their faults.

use std::{error::Error as _, io, time::Duration};

use mysql::{Conn, Row, prelude::*};

use super::address::Address;
use crate::{Error, Result, connectors::Options};

/// What users' scripts are spared. Zero dates, February 30 and a key of 0 are stored as they come.
const STRICT: &str = "time_zone = '+00:00', \
    sql_mode = 'STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'";
/// Whatever the server's defaults: no result is cut short, and a slow destination does not end its source's read.
const SETTINGS: &str = "NAMES utf8mb4, autocommit = 1, lc_messages = 'en_US', sql_notes = 1, sql_safe_updates = 0, \
    sql_auto_is_null = 0, sql_quote_show_create = 1, sql_big_selects = 1, sql_select_limit = 18446744073709551615, \
    group_concat_max_len = 4294967295, net_read_timeout = 86400, net_write_timeout = 86400, wait_timeout = 604800";
/// Warnings about the server's set-up rather than a value: deprecated syntax, and statements unsafe for its binlog.
const HARMLESS: [u16; 3] = [1287, 1592, 1681];
/// Without a telling SQLSTATE: a host, an expired password or a locked account that is refused; mixed collations, a
/// broken view, a missing default, and values that do not fit.
const LASTING: [u16; 13] = [1130, 1820, 1862, 3118, 4151, 1267, 1356, 1364, 1366, 1525, 3819, 3854, 3988];
/// A user's limits on connections, which share their SQLSTATE with bad SQL.
const BUSY: [u16; 2] = [1203, 1226];
const WARNING: &str = "01000";
const IN_TRANSACTION: u16 = 1568;
const LOST: &str = "The connection to MySQL was lost. Run again.";

pub struct Session {
    address: Address,
    options: Options,
    /// None once it has been lost or abandoned.
    connection: Option<Conn>,
    /// It has a snapshot or locks, which a new connection would not.
    is_pinned: bool,
    pub server: Server,
}

#[derive(Default)]
pub struct Server {
    pub is_mariadb: bool,
    pub version: (u16, u16, u16),
    pub id: String,
    pub database: String,
    pub max_packet: usize,
}

pub struct Fault {
    /// The server's number for it and its SQLSTATE, or 0 and nothing if it is not the server's.
    pub code: u16,
    pub state: String,
    pub message: String,
}

pub type Outcome<T> = std::result::Result<T, Fault>;

impl Session {
    pub fn open(url: &str, options: &Options) -> Result<Self> {
        let address = Address::parse(url, options.timeout)?;
        let (connection, server) = prepared(&address, options)?;
        Ok(Self {
            address,
            options: options.clone(),
            connection: Some(connection),
            is_pinned: options.is_writer,
            server,
        })
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.options.timeout
    }

    /// Lends the connection for the statement that the trace is to show as `sql`.
    pub fn with<T>(&mut self, sql: &str, act: impl FnOnce(&mut Conn) -> mysql::Result<T>) -> Outcome<T> {
        self.options.trace.iter().for_each(|trace| trace(sql));
        let connection = match &mut self.connection {
            Some(connection) => connection,
            None if self.is_pinned => return Err(Fault::own(LOST)),
            lost => lost.insert(prepared(&self.address, &self.options).map_err(Fault::own)?.0),
        };
        act(connection).map_err(|fault| self.explain(fault))
    }

    /// As `with`, for what takes the connection over.
    pub fn finish_with<T>(mut self, sql: &str, act: impl FnOnce(Conn) -> mysql::Result<T>) -> Outcome<T> {
        self.options.trace.iter().for_each(|trace| trace(sql));
        act(self.connection.take().ok_or_else(|| Fault::own(LOST))?).map_err(|fault| self.explain(fault))
    }

    /// From now on, a lost connection is not replaced.
    pub fn pin(&mut self) {
        self.is_pinned = true;
    }

    /// Gives the rows that the statement changed.
    pub fn run(&mut self, sql: &str) -> Outcome<u64> {
        self.with(sql, |connection| connection.query_drop(sql).map(|()| connection.affected_rows()))
    }

    /// As `run`, but a warning is an error, since it can mean that a value was changed.
    pub fn run_exactly(&mut self, sql: &str) -> Result<u64> {
        let changed = self.run(sql)?;
        self.warnings()?.into_iter().next().map_or(Ok(changed), |warning| Err(warning.into()))
    }

    pub fn query<T: FromRow>(&mut self, sql: &str) -> Outcome<Vec<T>> {
        self.with(sql, |connection| {
            let rows = connection.query_iter(sql)?;
            rows.map(|row| Ok(T::from_row_opt(row?)?)).collect()
        })
    }

    /// Those of the last statement.
    pub fn warnings(&mut self) -> Outcome<Vec<Fault>> {
        if self.connection.as_ref().is_none_or(|connection| connection.warnings() == 0) {
            return Ok(Vec::new());
        }
        let all = self.query::<(String, u16, Vec<u8>)>("SHOW WARNINGS")?.into_iter();
        let grave = all.filter(|(_, code, _)| !HARMLESS.contains(code));
        let fault =
            |code, text: &[u8]| Fault { code, state: WARNING.into(), message: String::from_utf8_lossy(text).into() };
        Ok(grave.map(|(_, code, text)| fault(code, &text)).collect())
    }

    /// Runs in the server's own time zone and mode, as it would in any other client.
    pub fn script(&mut self, sql: &str) -> Result<u64> {
        self.run("SET time_zone = DEFAULT, sql_mode = DEFAULT")?;
        let changed = self.with(sql, |connection| {
            let (mut results, mut changed) = (connection.query_iter(sql)?, 0);
            while let Some(mut result) = results.iter() {
                changed += result.affected_rows();
                result.try_for_each(|row| row.map(drop::<Row>))?;
            }
            Ok(changed)
        });
        // The server refuses this within a transaction, and has no other way to tell of one.
        let is_open = self
            .run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            .is_err_and(|fault| fault.code == IN_TRANSACTION);
        let restored = self.run("ROLLBACK").and_then(|_| self.run(&format!("SET {STRICT}")));
        let changed = changed.and_then(|changed| restored.map(|_| changed))?;
        if is_open { Err(crate::sql::left_open()) } else { Ok(changed) }
    }

    /// Closes the connection, which is the one way to be spared the rest of a result.
    pub fn abandon(&mut self) {
        self.connection = None;
    }

    fn explain(&mut self, fault: mysql::Error) -> Fault {
        let message = reason(&fault);
        match fault {
            mysql::Error::MySqlError(fault) => Fault { code: fault.code, state: fault.state, message },
            _ if is_timeout(&fault) => {
                self.cancel();
                let seconds = self.options.timeout.unwrap_or_default().as_secs_f64();
                Fault::own(format!("The statement passed its time-out of {seconds} s. Raise the command time-out."))
            }
            _ if fault.is_connectivity_error() => {
                self.abandon();
                Fault::own(format!("The connection to MySQL ended: {message}"))
            }
            _ => Fault::own(message),
        }
    }

    /// Left alone, the server would carry on with the statement and commit it.
    fn cancel(&mut self) {
        let Some(id) = self.connection.take().map(|connection| connection.connection_id()) else { return };
        // Behind a balancer, the number may be someone else's on another server.
        if let Ok((mut other, server)) = prepared(&self.address, &self.options)
            && server.id == self.server.id
        {
            other.query_drop(format!("KILL {id}")).ok();
        }
    }
}

impl Fault {
    pub fn own(message: impl ToString) -> Self {
        Self { code: 0, state: String::new(), message: message.to_string() }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let error = match fault.code {
            0 => Self::new(fault.message),
            code => Self::new(format!("{} (MySQL error {code}).", fault.message.trim_end_matches('.'))),
        };
        error.lasting_if(lasts(fault.code, &fault.state))
    }
}

/// Faults of the statement, its data, its rights or the login.
pub fn lasts(code: u16, state: &str) -> bool {
    let classes = ["01", "0A", "21", "22", "23", "28", "3D", "42", "44", "45"];
    LASTING.contains(&code) || classes.iter().any(|class| state.starts_with(class)) && !BUSY.contains(&code)
}

/// The library's own wording wraps each reason in the names of its types.
pub fn reason(fault: &mysql::Error) -> String {
    match fault {
        mysql::Error::MySqlError(fault) => fault.message.clone(),
        mysql::Error::IoError(fault) => fault.to_string(),
        mysql::Error::CodecError(fault) => fault.to_string(),
        mysql::Error::DriverError(mysql::DriverError::CouldNotConnect(Some((_, reason, _)))) => reason.clone(),
        mysql::Error::DriverError(fault) => fault.to_string(),
        mysql::Error::TlsError(fault) => fault.to_string(),
        other => other.to_string(),
    }
}

pub fn is_timeout(fault: &mysql::Error) -> bool {
    let cause = match fault {
        mysql::Error::IoError(cause) => Some(cause),
        mysql::Error::CodecError(fault) => fault.source().and_then(|cause| cause.downcast_ref::<io::Error>()),
        _ => None,
    };
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::WouldBlock)
}

fn prepared(address: &Address, options: &Options) -> Result<(Conn, Server)> {
    let mut connection = address.open()?;
    let server = set_up(&mut connection, options.is_writer);
    Ok((
        connection,
        server.map_err(|fault| Error::passing(format!("Cannot set up the MySQL session: {}", reason(&fault))))?,
    ))
}

fn set_up(connection: &mut Conn, is_writer: bool) -> mysql::Result<Server> {
    connection.query_drop(format!("SET {SETTINGS}, {STRICT}"))?;
    let access = if is_writer { "WRITE" } else { "ONLY" };
    connection.query_drop(format!("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ {access}"))?;
    // MariaDB has no server_uuid, and takes what MySQL 8 reads in these comments as mere comments.
    let facts = "SELECT @@version, COALESCE(/*!80000 @@server_uuid, */ CONCAT_WS(':', @@hostname, @@port, @@datadir)), \
        DATABASE(), @@max_allowed_packet, @@explicit_defaults_for_timestamp";
    let (version, id, database, max_packet, has_plain_timestamps): (String, _, _, _, bool) =
        connection.query_first_opt(facts)?.ok_or(mysql::DriverError::SetupError)??;
    // Otherwise a new table's first TIMESTAMP column would update itself.
    if is_writer && !has_plain_timestamps {
        connection.query_drop("SET explicit_defaults_for_timestamp = 1")?;
    }
    let mut numbers = version.split(['.', '-']).map(|number| number.parse().unwrap_or(0));
    let [major, minor, patch] = [(); 3].map(|()| numbers.next().unwrap_or(0));
    Ok(Server { is_mariadb: version.contains("MariaDB"), version: (major, minor, patch), id, database, max_packet })
}

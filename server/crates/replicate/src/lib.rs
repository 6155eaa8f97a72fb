//! Copies tables between databases and files. It knows nothing of the queue.
//!
//! `connectors` read rows into the forms of `data` and apply the `stream` of changes; `pipeline` decides what goes
//! into that stream.

pub mod browse;
pub mod capture;
pub mod connectors;
pub mod data;
mod error;
pub mod packs;
mod params;
mod pipeline;
mod preview;
pub mod sql;
pub mod stream;
mod verify;
mod work;

use std::time::Duration;

pub use self::{
    error::{Error, Result},
    params::{Dialect, Params},
    pipeline::{run, run_until},
    preview::{preview, preview_source},
    work::{Event, Listener, Owner, TableResult, Work},
};

/// Runs a SQL task's statements, and gives the rows that they changed.
pub fn run_sql(url: &str, sql: &str, params: &Params, timeout: Option<Duration>) -> Result<u64> {
    let options = connectors::Options { is_writer: true, timeout, ..connectors::Options::default() };
    let mut database = connectors::connect_database(&connectors::resolve(url)?, &options)?;
    let sql = params.bind(sql, database.script_dialect()?)?;
    database.script(&sql)
}

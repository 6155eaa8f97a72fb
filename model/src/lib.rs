//! Types and pure rules that the server, the command line and the console all compile.

pub mod actor;
pub mod api;
pub mod change;
pub mod connection;
pub mod feed;
pub mod filter;
pub mod format;
pub mod host;
pub mod job;
pub mod key_value;
pub mod lifecycle;
pub mod list;
pub mod name;
pub mod pack;
pub mod plan;
pub mod purge;
pub mod replication;
pub mod run;
mod scalar;
pub mod schedule;
pub mod server;
pub mod setup;
pub mod status;
pub mod time;
pub mod validation;
pub mod work;

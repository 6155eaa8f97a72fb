//! Replication between real servers and files, which the tests start and make.

mod check_columns;
mod conformance;
mod harness;
mod kills;
mod mysql;
mod ownership;
mod postgres;
mod sqlite;
mod tables;
mod verify;

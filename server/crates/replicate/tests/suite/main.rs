//! Replication between real servers and files, which the tests start and make.

mod capture;
mod check_columns;
mod conformance;
mod existing_tables;
mod files;
mod harness;
mod kills;
mod load_folder;
mod mysql;
mod ownership;
mod packs;
mod postgres;
mod sqlite;
mod tables;
mod verify;

//! Tests of the built binary, through its API, its feed and its command line. One module per feature.

mod bad_input;
mod capture;
mod cli_import;
mod cli_jobs;
mod cli_runs;
mod cli_schedule;
mod cli_sync;
mod connections;
mod crashes;
mod feed;
mod harness;
mod jobs;
mod logs;
mod queue;
mod replication;
mod restarts;
mod schedule_preview;
mod scripts;
mod secrets;
mod serve;
mod sign_in;
mod site;
mod stopping;
mod user_text;

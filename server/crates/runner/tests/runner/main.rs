//! The runner with real processes, inside a server process that can be killed.

mod logs;
mod restarts;
mod site;
mod stopping;
mod supervisors;
mod tasks;

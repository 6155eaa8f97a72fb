//! The engine with a fleet of played hosts.

mod actions;
mod random;
mod waiting;
mod world;

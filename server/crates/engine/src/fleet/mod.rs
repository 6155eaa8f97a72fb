//! Work on remote hosts: who gets a delivery, what keeps it back, and what is known of it once it is handed over.

mod amend;
mod handover;
mod hosts;
mod lanes;
mod roster;
mod shipping;
mod snapshots;
mod targets;

pub use self::{
    handover::confirmed,
    lanes::{Lanes, Passage},
    roster::Roster,
};

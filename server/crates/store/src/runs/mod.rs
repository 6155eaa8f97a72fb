//! Runs, with their deliveries, attempts, task results and actions.

mod read;
mod write;

pub use self::{
    read::{Depth, read},
    write::write,
};

//! Change Data Capture: a snapshot of each table, and from then on the source's own record of what changed.

mod edits;
mod source;

pub use self::{
    edits::{Action, Edit, Edits, Step, Steps},
    source::{Captured, ChangeSource, Position, Receiver, Snapshot, lost_position},
};

//! Remote hosts: the host list, their rows and dialogs, and what can be done to them.

mod cells;
mod dialog;
mod exchange;
mod invitations;
mod list;
mod steering;
mod targets;

pub use self::{
    cells::{layout, named, route_label, state_label},
    list::host_list,
    steering::Steering,
    targets::targets_field,
};

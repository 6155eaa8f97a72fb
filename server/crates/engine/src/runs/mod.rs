//! The life of runs, from the request to the end.

mod actions;
mod attempts;
mod events;
mod family;
mod groups;
mod keys;
mod ledger;
mod retries;
mod submit;
mod waiting;

pub use self::{
    actions::told,
    keys::Keyed,
    ledger::Ledger,
    submit::{check_runnable, passed_on},
};

pub mod connectors;
pub mod data;
mod error;
pub mod sql;
pub mod stream;
mod work;

pub use self::{
    error::{Error, Result},
    work::{Event, Listener, Owner, TableResult, Work},
};

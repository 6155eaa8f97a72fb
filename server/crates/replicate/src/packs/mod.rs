//! Packs as a destination and as a source: rows are `read` on one host, and applied on another.

pub(crate) mod apply;
pub mod content;
pub mod origin;
pub(crate) mod read;
pub mod view;

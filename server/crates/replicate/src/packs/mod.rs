//! Packs as a destination and as a source: rows are `read` on one host, and applied on another.

pub mod content;
pub mod origin;

//! Rows that travel in packs.

mod reading;

//! Seeded random work, driven through the real engine, store and index, with only the host and the clock played.

mod feed;
mod fleet_lists;
mod month;
mod naive;
mod retention;
mod timing;
mod world;

//! Seeded random work, driven through the real engine, store and index, with only the host and the clock played.

mod feed;
mod naive;
mod queue;
mod world;

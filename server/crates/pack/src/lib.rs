//! What travels between the server and a host, by any route: packs, orders and receipts.

pub mod link;
pub mod mail;

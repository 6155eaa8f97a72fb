//! S3 and its likes, for the cloud route and for replication to and from files.

mod address;
mod client;

pub use self::{
    address::{Bucket, FILE_OPTIONS, Query, decoded},
    client::{Client, if_present, local_fault, stamp},
};

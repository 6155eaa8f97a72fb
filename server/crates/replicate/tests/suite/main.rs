//! Replication between real servers and files, which the tests start and make.

mod harness;

//! A remote host.

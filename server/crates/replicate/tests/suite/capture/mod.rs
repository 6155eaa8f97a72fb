//! Change Data Capture.

mod sqlite_source;

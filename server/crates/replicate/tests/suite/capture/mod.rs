//! Change Data Capture. `scenarios`, `busy` and `values` run on every source, into every destination.

/// Makes a test of each function for each source.
macro_rules! on_every_source {
    ($($scenario:ident),* $(,)?) => {$(
        mod $scenario {
            use crate::harness::Place;

            on_every_source!(@each $scenario,
                from_postgresql: Place::postgres(),
                from_mysql: Place::mysql(),
                from_mariadb: Place::mariadb(),
                from_sqlite: Place::sqlite().with("PRAGMA journal_mode = WAL"),
            );
        }
    )*};
    (@each $scenario:ident, $($name:ident: $place:expr,)*) => {$(
        #[test]
        fn $name() {
            super::$scenario($place);
        }
    )*};
}

pub mod busy;
mod change_log;
mod constraints;
mod postgres;
pub mod rig;
mod scenarios;
mod sqlite;
mod sqlite_source;
mod values;

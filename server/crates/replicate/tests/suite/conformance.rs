//! Every source against every destination, with seeded random values of every type.
//!
//! The values enter each database as its own literals. Whatever comes out is brought into PostgreSQL, which compares
//! it with a table made of the same literals.

use fastrand::Rng;
use jobdeck_model::job::Task;

use crate::harness::{Place, Running, sync, table};

const ROWS: usize = 150;

/// A column's name, its type in PostgreSQL, MySQL and SQLite, and a maker of values as text.
type Kind = (&'static str, [&'static str; 3], fn(&mut Rng) -> String);

const KINDS: &[Kind] = &[
    ("flag", ["boolean", "BOOLEAN", "BOOLEAN"], |rng| rng.u8(..2).to_string()),
    ("small", ["smallint", "SMALLINT", "SMALLINT"], |rng| edge(rng, [i16::MIN, i16::MAX], |rng| rng.i16(..))),
    ("medium", ["integer", "INT", "INT"], |rng| edge(rng, [i32::MIN, i32::MAX], |rng| rng.i32(..))),
    ("big", ["bigint", "BIGINT", "BIGINT"], |rng| edge(rng, [i64::MIN, i64::MAX], |rng| rng.i64(..))),
    // Sixteenths are exact in both widths, so a database that has only doubles holds the same number.
    ("single", ["real", "FLOAT", "REAL"], |rng| (f64::from(rng.i32(-16_000_000..16_000_000)) / 16.0).to_string()),
    ("wide", ["float8", "DOUBLE", "DOUBLE"], |rng| format!("{:e}", (rng.f64() - 0.5) * 10_f64.powi(rng.i32(-20..20)))),
    ("price", ["numeric(12,2)", "DECIMAL(12,2)", "DECIMAL(12,2)"], |rng| decimal(rng, 10, 2)),
    ("exact", ["numeric(60,20)", "DECIMAL(60,20)", "TEXT"], |rng| decimal(rng, 40, 20)),
    ("code", ["varchar(12)", "VARCHAR(12)", "VARCHAR(12)"], |rng| text(rng, 3)),
    ("body", ["text", "LONGTEXT", "TEXT"], |rng| text(rng, 60)),
    ("raw", ["bytea", "BLOB", "BLOB"], |rng| (0..rng.usize(..40)).map(|_| format!("{:02x}", rng.u8(..))).collect()),
    ("day", ["date", "DATE", "DATE"], date),
    ("clock", ["time", "TIME(6)", "TIME"], clock),
    ("wall", ["timestamp", "DATETIME(6)", "DATETIME"], |rng| format!("{} {}", date(rng), clock(rng))),
    ("instant", ["timestamptz", "TIMESTAMP(6) NULL", "TIMESTAMPTZ"], |rng| {
        format!("{}-06-15 {}", rng.u32(1971..2038), clock(rng))
    }),
    ("span", ["interval", "TIME(6)", "TEXT"], |rng| format!("{}{}", ["", "-", "3", "-7"][rng.usize(..4)], clock(rng))),
    ("uid", ["uuid", "CHAR(36)", "UUID"], |rng| uuid::Uuid::from_u128(rng.u128(..)).to_string()),
    ("doc", ["jsonb", "JSON", "JSON"], |rng| {
        serde_json::json!({"n": rng.i64(..), "s": [text(rng, 4), null]}).to_string()
    }),
];

fn edge<T: ToString + Copy>(rng: &mut Rng, edges: [T; 2], other: fn(&mut Rng) -> T) -> String {
    edges.get(rng.usize(..10)).copied().unwrap_or_else(|| other(rng)).to_string()
}

fn decimal(rng: &mut Rng, before: usize, after: usize) -> String {
    let (sign, before) = (if rng.bool() { "-" } else { "" }, rng.usize(1..=before));
    let [whole, fraction] = [before, after].map(|count| (0..count).map(|_| rng.digit(10)).collect::<String>());
    format!("{sign}{whole}.{fraction}")
}

/// Pieces that mean something to some format.
fn text(rng: &mut Rng, most: usize) -> String {
    let pieces = [
        "a", "É", "夜", "🙂", " ", ",", ";", "\t", "\n", "\r\n", "\"", "'", "\\", "\\N", "\\.", "NULL", "007", "=1",
        "\u{feff}",
    ];
    (0..rng.usize(..=most)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}

fn date(rng: &mut Rng) -> String {
    format!("{}-{:02}-{:02}", rng.u32(1000..=9999), rng.u32(1..=12), rng.u32(1..=28))
}

fn clock(rng: &mut Rng) -> String {
    format!("{:02}:{:02}:{:02}.{:06}", rng.u32(..24), rng.u32(..60), rng.u32(..60), rng.u32(..1_000_000) * rng.u32(..2))
}

/// The position of the place's types in a `Kind`.
pub fn dialect(place: &Place) -> usize {
    ["postgres", "m", "sqlite"].iter().position(|scheme| place.url.starts_with(scheme)).unwrap()
}

pub fn create(place: &Place, name: &str) {
    let columns: Vec<_> =
        KINDS.iter().map(|(column, types, _)| format!("{column} {}", types[dialect(place)])).collect();
    let charset = if dialect(place) == 1 { "CHARACTER SET utf8mb4" } else { "" };
    place.execute(&format!("CREATE TABLE {name} (id INTEGER PRIMARY KEY, {}) {charset}", columns.join(", ")));
}

/// Replaces the rows of `t` by the same ones in every database, for one seed.
pub fn fill(place: &Place, seed: u64) {
    let literal = |column: &str, value: String| match (column, dialect(place)) {
        ("raw", 0) => format!("'\\x{value}'"),
        ("raw", _) => format!("X'{value}'"),
        (_, 1) => format!("'{}'", value.replace('\\', "\\\\").replace('\'', "''")),
        _ => format!("'{}'", value.replace('\'', "''")),
    };
    let row = |id: usize| {
        // From one seed to the next, two rows in three stay as they were.
        let mut rng = Rng::with_seed(if id.is_multiple_of(3) { seed << 32 } else { 0 } + id as u64);
        let cells = KINDS
            .iter()
            .map(|(column, _, make)| if rng.u8(..8) == 0 { "NULL".into() } else { literal(column, make(&mut rng)) });
        format!("({id}, {})", cells.collect::<Vec<_>>().join(", "))
    };
    let in_utc = ["SET TIME ZONE 'UTC';", "SET time_zone = '+00:00';", ""][dialect(place)];
    let first = seed as usize * 10;
    place.execute(&format!(
        "{in_utc} DELETE FROM t; INSERT INTO t VALUES {}",
        (first..first + ROWS).map(row).collect::<Vec<_>>().join(", ")
    ));
}

fn assert_equal(reference: &Place, copy: &Place, about: &str) {
    reference.execute("DROP TABLE IF EXISTS back, _jobdeck_tables");
    create(reference, "back");
    let back = sync(copy, reference, [Task { to: Some("back".into()), ..table("t") }]);
    back.attempt().0.unwrap_or_else(|error| panic!("{about}: {error}"));
    let differing = "(SELECT 'lost' AS side, * FROM (TABLE t EXCEPT TABLE back) a) UNION ALL (SELECT 'made', * FROM (TABLE back EXCEPT TABLE t) b)";
    assert_eq!(reference.query(&format!("{differing} ORDER BY id LIMIT 2")), [""; 0], "{about}");
}

fn goes_everywhere(source: Place) {
    let (reference, destinations) = (Place::postgres(), Place::every_form());
    let is_database = source.is_database();
    let origin = if is_database { &source } else { &reference };
    create(&reference, "t");
    if is_database {
        create(origin, "t");
    }
    for (seed, expected) in [(1, [ROWS as u64, 0, 0]), (2, [10, 47, 10])] {
        fill(&reference, seed);
        if is_database {
            fill(origin, seed);
        } else {
            sync(origin, &source, [table("t")]).succeeds();
        }
        for destination in &destinations {
            let (work, about) = (sync(&source, destination, []), format!("seed {seed} into {}", destination.url));
            let counts = work.attempt().0.unwrap_or_else(|error| panic!("{about}: {error}"))[0].counts;
            assert_eq!([counts.inserted, counts.updated, counts.deleted], expected, "{about}");
            assert_equal(&reference, destination, &about);
            work.is_verified();
        }
    }
}

macro_rules! sources {
    ($($name:ident: $place:expr,)*) => {$(
        #[test]
        fn $name() {
            goes_everywhere($place);
        }
    )*};
}

sources! {
    from_postgresql: Place::postgres(),
    from_mysql: Place::mysql(),
    from_mariadb: Place::mariadb(),
    from_sqlite: Place::sqlite(),
    from_csv: Place::folder("csv"),
    from_gzipped_tsv: Place::folder("tsv&compression=gzip"),
    from_json_lines: Place::folder("jsonl"),
    from_parquet: Place::folder("parquet"),
    from_s3: Place::bucket("parquet"),
}

#[test]
fn a_value_at_the_edge_arrives_exactly_or_is_refused_by_name() {
    let edges = [
        ("numeric", "5|7e-30|1234567890123456789012345678901234567890123|1.50|NaN"),
        ("numeric(9,2)", "NaN"),
        ("float8", "NaN|Infinity|-Infinity|5e-324|1.7976931348623157e308"),
        ("real", "NaN|3.4028235e38|0.1"),
        ("date", "infinity|0044-03-15 BC|0001-01-01|10000-01-01"),
        ("timestamptz", "-infinity|0044-03-15 12:00Z BC|1582-10-10 00:00Z|294276-12-31 23:59:59.999999Z"),
        ("time", "24:00"),
        ("interval", "1 year -2 days 00:00:00.000001|-100000:00"),
        ("jsonb", "null|\"\"|{\"n\": 9007199254740993, \"x\": 1.10}"),
        ("uuid[]", "{10a1bf21-cc4e-4aea-a1a1-dd1c6c01ef8d,NULL}|{}"),
    ];
    let (source, destinations) = (Place::postgres(), Place::every_form());
    for (number, (kind, value)) in
        edges.iter().flat_map(|(kind, all)| all.split('|').map(move |value| (kind, value))).enumerate()
    {
        let (name, back) = (format!("t{number}"), format!("back{number}"));
        source.execute(&format!(
            "CREATE TABLE {name} (id int PRIMARY KEY, v {kind}); INSERT INTO {name} VALUES (7, '{value}')"
        ));
        for destination in &destinations {
            let about = format!("{kind} {value} into {}", destination.url);
            if let Err(error) = sync(&source, destination, [table(&name)]).attempt().0 {
                let is_named = error.contains("column v") && error.contains("id = 7");
                assert!(is_named && !destination.url.starts_with("postgres"), "{about}: {error}");
                continue;
            }
            source.execute(&format!("DROP TABLE IF EXISTS {back}, _jobdeck_tables; CREATE TABLE {back} (LIKE {name})"));
            sync(destination, &source, [Task { to: Some(back.clone()), ..table(&name) }]).succeeds();
            assert_eq!(source.query(&format!("SELECT a.v = b.v FROM {name} a, {back} b")), ["true"], "{about}");
        }
    }
}

//! A value is the same whether it comes by a snapshot or as a change.

use fastrand::Rng;

use super::rig::Rig;
use crate::{
    conformance::{create, dialect, fill},
    harness::{Place, Running},
    mysql::values::SAMPLES,
};

/// Beyond those that all databases share: a type, and some of its values as SQL between bars.
const OF_POSTGRESQL: &[(&str, &str)] = &[
    ("numeric", "5|7e-30|1234567890123456789012345678901234567890123|1.50|'NaN'"),
    ("float8", "'NaN'|'-Infinity'|'5e-324'|'-0'|0.1::float8 + 0.2::float8"),
    ("real", "'NaN'|3.4028235e38|0.1"),
    ("date", "'infinity'|'0044-03-15 BC'|'10000-01-01'"),
    ("timestamptz", "'-infinity'|'0044-03-15 12:00Z BC'|'1582-10-10 00:00Z'"),
    ("timestamp(0)", "'infinity'|'2024-03-10 02:30'"),
    ("time", "'24:00'|'00:00:00.000001'"),
    ("timetz", "'12:00+05:30'"),
    ("interval", "'1 year -2 days 00:00:00.000001'|'-100000:00'"),
    ("char(3)", "'a'|''"),
    ("json", r#"'null'|'{"b": 1.0,  "a": 2, "a": 3}'"#),
    ("jsonb", r#"'null'|'""'|'{"n": 9007199254740993, "x": 1.10}'"#),
    ("uuid[]", "'{10a1bf21-cc4e-4aea-a1a1-dd1c6c01ef8d,NULL}'|'{}'"),
    ("int[][]", "'{{1,2},{3,4}}'|'[0:1]={1,2}'"),
    ("timestamptz[]", r#"'{"2024-01-01 00:00Z",infinity}'"#),
    ("float8[]", "'{0.30000000000000004,-0}'"),
    ("interval[]", r#"'{"1 mon -2 days"}'"#),
    ("bytea[]", r"ARRAY['\x00ff'::bytea]"),
    ("int4range", "'[1,5)'|'empty'"),
    ("inet", "'10.0.0.1'|'10.0.0.0/8'"),
    ("money", "1234.5"),
    ("bit(3)", "B'101'"),
    ("point", "'(0.1,2)'"),
    ("tsvector", "'a:1 b'"),
    ("oid", "4294967295"),
    ("mood", "'1'|'2'"),
    ("pair", "ROW(1, 'a b')|ROW(NULL, NULL)"),
    ("price", "1.5"),
    ("text", "repeat(md5('a'), 9000)|(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 700) n)"),
];
const POSTGRESQL_TYPES: &str =
    "CREATE TYPE mood AS ENUM ('2', '1'); CREATE TYPE pair AS (a int, b text); CREATE DOMAIN price AS numeric(6,2);";

const OF_SQLITE: &[(&str, &str)] = &[
    ("REAL", "0.1 + 0.2|1|9e999|4.9406564584124654e-324|1.7976931348623157e308"),
    ("DOUBLE_BLOB", "-0.0|0.0|'NaN'"),
    ("BLOB", "x''|x'00ff'|zeroblob(70000)"),
    ("TEXT", "''|char(97, 0, 98)|7"),
    ("NUMERIC", "5|2.5|9007199254740993"),
    ("INTEGER", "1|2.5|'n/a'"),
    ("", "1|2.5|'007'"),
    ("UUID", "x'10a1bf21cc4e4aeaa1a1dd1c6c01ef8d'"),
    ("DATETIME", "'2024-03-10T02:30'|'2024-03-10 02:30:00.5'"),
];

on_every_source!(the_types_that_all_share_come_alike, the_types_of_its_own_come_alike);

fn the_types_that_all_share_come_alike(source: Place) {
    create(&source, "t");
    let rig = Rig::into(source, Place::every_form());
    rig.run();
    fill(&rig.source, 1);
    assert_come_alike(&rig);
    fill(&rig.source, 2);
    rig.source.execute("UPDATE t SET id = id + 1000 WHERE id % 2 = 0; UPDATE t SET small = 1 WHERE id % 3 = 0");
    assert_come_alike(&rig);
}

fn the_types_of_its_own_come_alike(source: Place) {
    let (prelude, kinds, ending, kin) = match dialect(&source) {
        0 => (POSTGRESQL_TYPES, OF_POSTGRESQL.to_vec(), "", Place::postgres()),
        1 => ("", SAMPLES.map(|(kind, value, _)| (kind, value)).into(), "CHARSET utf8mb4", Place::mysql()),
        _ => ("", OF_SQLITE.to_vec(), "", Place::sqlite()),
    };
    let columns: String = kinds.iter().enumerate().map(|(at, (kind, _))| format!(", c{at} {kind}")).collect();
    let mut rng = Rng::with_seed(11);
    let mut insert = |ids: std::ops::Range<u32>| {
        let mut pick = |values: &'static str| rng.choice(Vec::from_iter(values.split('|').chain(["NULL"]))).unwrap();
        let rows = ids
            .map(|id| format!("({id}, {})", Vec::from_iter(kinds.iter().map(|(_, values)| pick(values))).join(", ")));
        format!("INSERT INTO t VALUES {}", Vec::from_iter(rows).join(", "))
    };
    let source = source.with(&format!("{prelude} CREATE TABLE t (id INTEGER PRIMARY KEY{columns}) {ending}"));
    let rig = Rig::into(source, [kin, Place::folder("csv"), Place::folder("jsonl")]);
    // SQLite's types go by the values, so the first snapshot has all sorts of them.
    rig.after(&insert(0..30));
    rig.source.execute(&insert(30..60)).execute("UPDATE t SET id = id + 100 WHERE id % 2 = 0");
    assert_come_alike(&rig);
}

/// After the changes have been applied, a new snapshot finds nothing to correct.
fn assert_come_alike(rig: &Rig) {
    rig.run();
    rig.is_verified();
    for (to, work) in rig.works() {
        if to.is_database() {
            let before = to.rows("t");
            let reload = work.changed(|work| work.options.reload = true);
            assert_eq!(reload.changes(), [0, 0, 0], "in {}", to.url);
            assert_eq!(to.rows("t"), before, "in {}", to.url);
        } else {
            let operations = to.rows("t");
            let is_streamed = |word: &str| operations.iter().any(|row| row.split('|').nth(1) == Some(word));
            assert!(is_streamed("insert") && !is_streamed("truncate"), "a snapshot has hidden the changes");
        }
    }
}

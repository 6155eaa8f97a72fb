use fastrand::Rng;

use super::{Follower, is_mariadb};
use crate::{
    harness::Place,
    mysql::{SERVERS, values::SAMPLES},
};

/// Writes each value to a column of its type, in a table without a key, so that old rows must be exact too.
#[track_caller]
fn arrive_as_they_read(place: &Place, samples: &[(impl AsRef<str>, Vec<String>)]) {
    let columns = samples.iter().enumerate().map(|(at, (kind, _))| format!(", c{at} {}", kind.as_ref()));
    place.execute(&format!(
        "DROP TABLE IF EXISTS t; CREATE TABLE t (n int {}) CHARSET utf8mb4",
        columns.collect::<String>()
    ));
    let rows = (0..samples.iter().map(|(_, values)| values.len()).max().unwrap()).map(|n| {
        let values = samples.iter().map(|(_, values)| values.get(n).map_or("NULL", String::as_str));
        format!("({n}, {})", values.collect::<Vec<_>>().join(","))
    });
    let insert =
        format!("SET sql_mode = 'ALLOW_INVALID_DATES'; INSERT INTO t VALUES {}", rows.collect::<Vec<_>>().join(","));
    let mut follower = Follower::start(place.execute(&insert), &["t"]);
    place.execute(&format!("UPDATE t SET n = -1 - n; {insert}; DELETE FROM t WHERE n = -1"));
    follower.catches_up_with(place);
}

fn listed(kind: &str, values: &[&str]) -> (String, Vec<String>) {
    (kind.into(), values.iter().map(ToString::to_string).collect())
}

fn drawn(kind: impl Into<String>, mut draw: impl FnMut() -> String) -> (String, Vec<String>) {
    (kind.into(), (0..150).map(|_| draw()).collect())
}

#[test]
fn each_type_and_its_edges_arrive_as_they_read() {
    let labels = |count: usize| (0..count).map(|at| format!("'l{at}'")).collect::<Vec<_>>().join(",");
    let mut samples = Vec::from(SAMPLES.map(|(kind, value, _)| listed(kind, &[value])));
    samples.extend([
        listed("mediumint", &["-8388608", "8388607"]),
        listed("mediumint unsigned", &["16777215"]),
        listed("tinyint unsigned", &["255"]),
        listed("int(5) zerofill", &["42"]),
        listed("decimal(6,2) zerofill", &["4.2", "0"]),
        listed("decimal(10,0)", &["0", "-1000000000"]),
        listed("float(5,2)", &["1.126"]),
        listed("year", &["1901"]),
        listed("date", &["0", "'2024-00-15'", "'2023-02-30'"]),
        listed("datetime(2)", &["0", "'0000-01-01 00:00:00.01'"]),
        listed("timestamp(1) NULL", &["0", "'1970-01-01 05:30:01'", "'2038-01-19 08:44:07.9'"]),
        listed("time(6)", &["'-838:59:59'", "'838:59:59'", "0", "'-00:00:00.000001'"]),
        listed("char(255)", &["''", "' a  '", "REPEAT('😀', 255)"]),
        listed("char(4) CHARSET utf16", &["'a 😀 '", "'Ġ†'"]),
        listed("binary(3)", &["''", "x'200020'", "x'000100'"]),
        listed("varbinary(300)", &["x'0000'", "REPEAT(x'FF', 300)"]),
        listed("varchar(2) CHARSET latin1", &["'é€'", "x'819D'"]),
        listed("longtext", &["REPEAT('é', 70000)"]),
        listed("enum('😀','why?','é')", &["1", "2", "3", "'none'"]),
        listed("set('😀','x')", &["3", "''"]),
        listed("enum('é','€') CHARSET latin1", &["2"]),
        listed(&format!("enum({})", labels(300)), &["300"]),
        listed(&format!("set({})", labels(64)), &["'l0,l63'"]),
        listed("geometry", &["ST_GeomFromText('LINESTRING(1 2, 3 4)', 3857)"]),
    ]);
    SERVERS.into_iter().for_each(|server| arrive_as_they_read(&server(), &samples));
}

#[test]
fn times_and_decimals_of_every_size_arrive_as_they_read() {
    let (mut rng, mut samples) = (Rng::with_seed(1), Vec::new());
    for digits in 0..=6 {
        let clock = |rng: &mut Rng| format!("{}:{}.{:06}", rng.u8(..60), rng.u8(..60), rng.u32(..1_000_000));
        let moment = |rng: &mut Rng, years| {
            format!("'{:04}-{}-{} {}:{}'", rng.u16(years), rng.u8(1..13), rng.u8(1..29), rng.u8(..24), clock(rng))
        };
        samples.extend([
            drawn(format!("time({digits})"), || {
                format!("'{}:{}'", rng.i16(-837..838) / rng.i16(1..500), clock(&mut rng))
            }),
            drawn(format!("datetime({digits})"), || moment(&mut rng, 1..9999)),
            drawn(format!("timestamp({digits}) NULL"), || moment(&mut rng, 1971..2038)),
        ]);
    }
    for _ in 0..30 {
        let (before, after) = (rng.usize(1..=35), rng.usize(..=30));
        samples.push(drawn(format!("decimal({},{after})", before + after), || {
            let mut digits = |most| {
                (0..rng.usize(..=most))
                    .map(|_| rng.choice("0000123789".chars().collect::<Vec<_>>()).unwrap())
                    .collect::<String>()
            };
            let number = format!("0{}.{}0", digits(before), digits(after));
            if rng.bool() { number } else { format!("-{number}") }
        }));
    }
    SERVERS.into_iter().for_each(|server| arrive_as_they_read(&server(), &samples));
}

#[test]
fn every_character_set_arrives_as_it_reads() {
    for place in SERVERS.map(|server| server()) {
        let names = place.query("SELECT CHARACTER_SET_NAME FROM information_schema.CHARACTER_SETS");
        assert!(names.len() > 35);
        let samples = names.iter().map(|name| {
            let text = format!("CONVERT('a\\\\~é€ßЖЖαאş日本語ｱ한丂～¥😀 ' USING {name})");
            listed(&format!("text CHARSET `{name}`"), &[&text, "''"])
        });
        arrive_as_they_read(&place, &samples.collect::<Vec<_>>());
    }
}

#[test]
fn json_is_spelled_as_the_server_spells_it() {
    let mut rng = Rng::with_seed(2);
    let numbers = drawn("json", || {
        let any = Some(f64::from_bits(rng.u64(..))).filter(|number| number.is_finite()).unwrap_or(0.0);
        let [short, long] = [3, 17].map(|digits| format!("{}e{}", rng.i64(..) % 10_i64.pow(digits), rng.i8(-35..20)));
        let tied = (rng.u64(1 << 49..1 << 51) as f64) + 0.25;
        format!("JSON_ARRAY({any:e}, {short}, {long}, {tied:e}, {})", rng.i64(..) >> rng.u8(..64))
    });
    let documents = [
        r#"'{"b": [], "a": {}, "é\\n\\"": [true, false, null, "\\u0001\\u007f\\b\\f\\r\\t/\\\\😀"], "": -0.0}'"#,
        "'null'",
        "'18446744073709551615'",
        "'[0.0, 1.0, 1e14, 1e15, 1e-15, 1e-16, 65535, -32768, 4294967295]'",
        "JSON_OBJECT('long', REPEAT('x', 70000), 'n', JSON_ARRAY(-70000, REPEAT('y', 70000), 70000, true), 'm', -70000)",
        "JSON_ARRAY(1.50, -0.001, 0.0, 12345678901234567890.123456789012, CAST(7 AS UNSIGNED))",
        "JSON_ARRAY(DATE '2024-02-29', TIME '-300:01:02.5', TIME '01:02:03', TIMESTAMP '2024-02-29 01:02:03.04')",
        "JSON_ARRAY(x'CAFE', CAST(REPEAT('z', 200) AS BINARY), CAST(REPEAT('z', 57) AS BINARY), b'101', POINT(1, 2))",
    ];
    arrive_as_they_read(&Place::mysql(), &[numbers, listed("json", &documents)]);
}

#[test]
fn mariadbs_own_types_arrive_as_they_read() {
    let mut rng = Rng::with_seed(3);
    let samples = [
        drawn("inet6", || {
            let groups = [(); 8].map(|()| rng.choice(["0", "0", "0", "0", "0", "ffff", "a0"]).unwrap());
            format!("'{}'", groups.join(":"))
        }),
        drawn("uuid", || {
            format!("'{:032x}'", (rng.u128(..) & !(8 << 76) | 1 << 63) >> (rng.u8(..2) * 64) << (rng.u8(..2) * 80))
        }),
        listed("inet4", &["'10.0.0.0'", "'0.0.0.0'", "'1.2.3.32'"]),
        listed("json", &[r#"'{"b":1.10,  "a":2}'"#]),
        listed("varchar(255) COMPRESSED CHARSET latin1", &["''", "'é'", "REPEAT('é€', 100)"]),
        listed("blob COMPRESSED", &["x'00'", "REPEAT('ab', 3000)"]),
    ];
    arrive_as_they_read(&Place::mariadb(), &samples);
}

#[test]
fn generated_invisible_and_hidden_columns_shift_nothing() {
    for place in SERVERS.map(|server| server()) {
        let index = if is_mariadb(&place) { "UNIQUE (s)" } else { "INDEX ((a + 1))" };
        place.execute(&format!(
            "CREATE TABLE t (a int, v int AS (a * 2) VIRTUAL, i int INVISIBLE DEFAULT 7, s text, g int AS (a * 3) STORED,
             {index}); ALTER TABLE t ADD z int DEFAULT 9; INSERT INTO t (a, s) VALUES (1, 'x'), (2, 'y')"
        ));
        let mut follower = Follower::start(&place, &["t"]);
        place
            .execute("INSERT INTO t (a, s) VALUES (3, 'z'); UPDATE t SET z = 5 WHERE a = 1; DELETE FROM t WHERE a = 2");
        follower.catches_up_with(&place);
        assert_eq!(place.rows("t"), ["1|2|7|x|3|5", "3|6|7|z|9|9"]);
    }
}

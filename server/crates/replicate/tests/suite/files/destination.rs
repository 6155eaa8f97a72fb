use std::collections::BTreeMap;

use jobdeck_model::{
    job::Task,
    replication::{Deletes, ExistingRows},
};
use jobdeck_replicate::{
    Error, Result,
    connectors::{self, Options},
    data::{Batch, Column, Schema, TableName, Type, Value},
    stream::{Change, Claim, ClaimUpdate, Target},
};

use super::{Shelf, names};
use crate::harness::{Place, Running, checked, sync, table};

const FORMATS: [&str; 4] = ["format=csv", "format=tsv&compression=gzip", "format=jsonl", "format=parquet"];

fn items(rows: &str) -> Place {
    Place::sqlite().with(&format!("CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT); INSERT INTO t VALUES {rows}"))
}

fn numbers(rows: impl IntoIterator<Item = Vec<i64>>) -> Batch {
    let mut batch = Batch::default();
    for row in rows {
        batch.begin_row(row.len());
        row.iter().for_each(|&number| batch.push(Value::Int(number), Type::Int64));
    }
    batch
}

/// One transaction on the table `t (id, v)`. Gives the rows inserted, updated and deleted.
fn apply(place: &Place, changes: impl IntoIterator<Item = Result<Change>>) -> Result<[u64; 3]> {
    let columns = ["id", "v"].map(|name| Column::new(name, Type::Int64)).into();
    let (table, schema) = (TableName::plain("t"), Schema { columns, key: vec![0], is_guessed: false });
    let mut folder = connectors::connect(&place.url, &Options { is_writer: true, ..Options::default() })?;
    let (existing, before) = (folder.inspect(&table)?, folder.claims(&table)?);
    let after = vec![Claim { version: Claim::latest_version(&before) + 1, ..Claim::default() }];
    let has_rows = existing.as_ref().is_some_and(|existing| existing.has_rows);
    let target = Target {
        table,
        schema,
        alterations: existing.map(|_| Vec::new()),
        has_rows,
        soft_delete: None,
        snapshot_at: 0,
        scope: None,
    };
    let commit = Ok(Change::Commit(vec![ClaimUpdate { before, after }]));
    let counts = folder.apply(&[target], &mut [Ok(Change::Table(0))].into_iter().chain(changes).chain([commit]))?[0];
    Ok([counts.inserted, counts.updated, counts.deleted])
}

#[test]
fn random_changes_give_the_rows_and_counts_that_a_map_gives() {
    let shelves = FORMATS
        .map(|format| (Shelf::local(), format))
        .into_iter()
        .chain(Shelf::both().map(|shelf| (shelf, FORMATS[3])));
    for (seed, (shelf, format)) in (0..).zip(shelves) {
        let (mut random, mut model) = (fastrand::Rng::with_seed(seed), BTreeMap::new());
        for _ in 0..25 {
            let first = random.i64(0..60);
            let rows: BTreeMap<i64, i64> =
                (0..random.usize(..12)).map(|_| (first + random.i64(0..15), random.i64(0..3))).collect();
            let (batch, mut changes) = (numbers(rows.iter().map(|(&id, &v)| vec![id, v])), Vec::new());
            let (kind, chosen, count) = (random.u8(..10), random.i64(0..3), model.len());
            match kind {
                0 => {
                    model.retain(|id, _| rows.contains_key(id));
                    changes = vec![Change::Truncate, Change::Insert(batch)];
                }
                1 => {
                    model.retain(|id, _| id % 3 != chosen || rows.contains_key(id));
                    let kept = numbers(model.keys().chain(rows.keys()).map(|&id| vec![id]));
                    changes = vec![Change::Retain, Change::Upsert(batch), Change::Keep(kept)];
                }
                2 => {
                    model.retain(|_, v| *v != chosen);
                    changes = vec![
                        Change::Delete { columns: vec![1], values: numbers([vec![chosen]]) },
                        Change::Upsert(batch),
                    ];
                }
                _ => changes.push(Change::Upsert(batch)),
            }
            let mut expected = [0, 0, (count - model.len()) as u64];
            for (id, v) in rows {
                let old = model.insert(id, v);
                expected[usize::from(old.is_some())] += u64::from(old != Some(v));
            }
            assert_eq!(apply(&shelf.and(format), changes.into_iter().map(Ok)), Ok(expected), "seed {seed}");
            let mut lines = Vec::from_iter(model.iter().map(|(id, v)| format!("{id}|{v}")));
            lines.sort();
            assert_eq!(shelf.rows("t"), lines, "seed {seed}");
            assert!(lines.is_empty() || shelf.globbed("t") == lines, "seed {seed}");
        }
    }
}

#[test]
fn only_the_parts_that_change_are_written_again_and_small_ones_are_merged() {
    let shelf = Shelf::local();
    let upsert = |id, v| apply(&shelf, [Ok(Change::Upsert(numbers([vec![id, v]])))]).unwrap();
    (0..3).for_each(|id| _ = upsert(id, 0));
    let before = shelf.files("t");
    assert_eq!((upsert(1, 0), shelf.files("t")), ([0, 0, 0], before.clone()));
    assert_eq!(upsert(1, 1), [0, 1, 0]);
    assert_eq!(shelf.files("t")[..2], [&*before[0], &before[2]]);
    (3..60).for_each(|id| _ = upsert(id, 0));
    assert!(shelf.files("t").len() <= 16);
    assert_eq!(shelf.globbed("t").len(), 60);
}

#[test]
fn a_key_that_comes_twice_is_named_however_far_apart() {
    let shelf = Shelf::local();
    let many = (0..30).map(|block| numbers((0..10_000).map(|id| vec![block * 10_000 + id, 0])));
    let error = apply(&shelf, many.chain([numbers([vec![7, 1]])]).map(Change::Insert).map(Ok)).unwrap_err();
    assert!(error.to_string().contains("key id = 7: Two rows"), "{error}");
    assert_eq!((names(&shelf), shelf.files("t")), (vec![], vec![]));

    let row = || numbers([vec![7, 0]]);
    apply(&shelf, [Ok(Change::Insert(row()))]).unwrap();
    for changes in [vec![Change::Insert(row())], vec![Change::Upsert(row()), Change::Upsert(row())]] {
        assert!(apply(&shelf, changes.into_iter().map(Ok)).unwrap_err().to_string().contains("key id = 7"));
    }
}

#[test]
fn a_stream_that_fails_or_is_overtaken_leaves_nothing_behind() {
    for shelf in Shelf::both() {
        let insert = |id| Ok(Change::Insert(numbers([vec![id, 0]])));
        // The first time, the two also race to make the manifest.
        for (id, expected) in [(1, vec!["1|0"]), (2, vec!["1|0", "2|0"])] {
            let rival = std::iter::once_with(|| apply(&shelf, [insert(id)]).and(insert(9)));
            assert_eq!(apply(&shelf, rival), Err(ClaimUpdate::overtaken().in_table("t")));
            assert!(apply(&shelf, [Ok(Change::Truncate), insert(8), Err(Error::new("broken"))]).is_err());
            assert_eq!(shelf.files("t").len(), expected.len());
            assert_eq!(shelf.globbed("t"), expected);
        }
    }
}

#[test]
fn what_a_kill_leaves_is_not_read_and_is_removed_by_the_next_run() {
    for shelf in Shelf::both() {
        let source = items("(1, 'a')");
        let work = sync(&source, &shelf, []);
        let snapshot = || Vec::from_iter(shelf.files("t").into_iter().map(|path| (shelf.get(&path), path)));
        work.succeeds();
        let (old, old_manifest) = (snapshot(), shelf.get("t/_jobdeck.json"));
        source.execute("UPDATE t SET v = 'b'");
        // Killed just after the manifest was replaced, and then just before.
        for (manifest, expected) in [(None, "1|b"), (Some(&old_manifest), "1|a")] {
            work.succeeds();
            old.iter().for_each(|(content, path)| _ = shelf.put(path, content));
            manifest.iter().for_each(|manifest| _ = shelf.put("t/_jobdeck.json", manifest));
            shelf.put("t/.jobdeck-draft-2-0123", "half");
            assert_eq!(shelf.rows("t"), [expected]);
            work.succeeds();
            assert_eq!((shelf.globbed("t"), shelf.files("t").len()), (vec!["1|b".into()], 1));
        }
    }
}

#[test]
fn columns_are_added_widened_and_kept_and_rows_marked_as_deleted() {
    for format in FORMATS {
        let (source, shelf) = (Place::postgres(), Shelf::local());
        source.execute("CREATE TABLE t (id int PRIMARY KEY, f real, gone text NOT NULL); INSERT INTO t VALUES (1, 0.1, 'a'), (2, 2, 'b'), (3, 3, 'c')");
        let work = sync(&source, &shelf.and(format), [Task { deletes: Some(Deletes::Soft), ..table("t") }]);
        work.succeeds();
        source.execute(
            "ALTER TABLE t ALTER id TYPE bigint, ALTER f TYPE float8, DROP gone; UPDATE t SET f = 5 WHERE id = 2",
        );
        source.execute("DELETE FROM t WHERE id = 3; INSERT INTO t VALUES (4, 4)");
        assert_eq!((work.changes(), work.changes()), ([1, 1, 1], [0, 0, 0]), "{format}");
        assert!(shelf.rows("t")[2].starts_with("3|3.0|c|2"));
        source.execute("ALTER TABLE t ADD more int; INSERT INTO t VALUES (3, 3, 7)");
        assert_eq!(work.changes(), [0, 1, 0]);
        let expected =
            ["1|0.10000000149011612|a|NULL|NULL", "2|5.0|b|NULL|NULL", "3|3.0|c|NULL|7", "4|4.0|NULL|NULL|NULL"];
        assert_eq!(shelf.rows("t"), expected);
    }
}

#[test]
fn special_values_and_a_lone_null_read_back_and_count_as_unchanged() {
    let source = Place::postgres().with(
        r#"CREATE TABLE lone (v text); INSERT INTO lone VALUES (NULL), (''), (' '), ('007'), (NULL);
        CREATE TABLE t (id int PRIMARY KEY, f float8, n numeric, d date, at timestamptz, i interval, j json, b bytea);
        INSERT INTO t VALUES (1, 'NaN', 'NaN', 'infinity', '-infinity', '-1 mon 2 days -0.000001 s', 'null', ''),
            (2, '-Infinity', 7e-30, '0044-03-15 BC', '0044-03-15 10:00Z BC', '300 hours', E'{\n"a": 1.0 }', '\x00ff'),
            (3, '-0', 1.50, NULL, NULL, NULL, '"a"', NULL), (4, NULL, NULL, NULL, NULL, NULL, ' [] ', NULL)"#,
    );
    for format in FORMATS {
        let shelf = Shelf::local();
        let work = sync(&source, &shelf.and(format), []);
        work.succeeds();
        assert_eq!((shelf.rows("t"), shelf.rows("lone")), (source.rows("t"), source.rows("lone")), "{format}");
        assert_eq!((shelf.schema("t").key, shelf.schema("t").columns[0].nullable), (vec![0], false));
        assert_eq!(work.changed(|work| work.tasks = vec![table("t")]).changes(), [0, 0, 0], "{format}");
    }
    source.execute("CREATE TABLE fixed (id int PRIMARY KEY, n numeric(5, 2)); INSERT INTO fixed VALUES (3, 'NaN')");
    sync(&source, &Place::folder("parquet"), [table("fixed")]).fails(&["column n", "key id = 3", "NaN"]);
}

#[test]
fn files_from_elsewhere_are_someone_elses_rows() {
    let source = items("(1, 'new'), (2, 'new')");
    for (choice, expected, files) in [
        (ExistingRows::Merge, vec!["1|new", "2|new", "8|old", "9|old"], 2),
        (ExistingRows::Replace, vec!["1|new", "2|new"], 1),
    ] {
        for shelf in Shelf::both() {
            shelf.put("t/a.csv", "id,v\n1,old\n8,old\n").put("t/b.csv", "v;id\nold;9\n");
            let work = sync(&source, &shelf, []);
            work.fails(&["came from elsewhere"]);
            let work = work.changed(|work| work.settings.existing_rows = choice);
            work.succeeds();
            assert_eq!((work.changes(), shelf.files("t").len()), ([0, 0, 0], files));
            assert_eq!(shelf.rows("t"), expected);

            shelf.put("t/late.csv", "id,v\n5,x\n");
            work.fails(&["t/late.csv", "did not write"]);
            assert_eq!(shelf.rows("t"), expected);
        }
    }
}

#[test]
fn a_lost_part_or_another_format_is_never_passed_over() {
    let (source, shelf) = (items("(1, 'a')"), Shelf::local());
    let work = sync(&source, &shelf, [checked("t", "id")]);
    work.succeeds();
    source.execute("INSERT INTO t VALUES (2, 'b')");
    work.succeeds();
    shelf.remove(&shelf.files("t")[0]);
    work.fails(&["is missing", "reload"]);
    work.changed(|work| work.options.reload = true).succeeds();
    assert_eq!(shelf.globbed("t"), ["1|a", "2|b"]);
    shelf.files("t").iter().for_each(|path| _ = shelf.remove(path));
    assert_eq!(work.changes(), [2, 0, 0]);
    sync(&source, &shelf.and("format=parquet"), [table("t")]).fails(&["as csv, not as parquet"]);
}

#[test]
fn any_name_stays_inside_the_folder() {
    let (source, expected) = (items("(1, 'a')"), ["..", "../up", ".hidden", "100%2F", "a/b", "naïve #1?"]);
    let renamed = |name: &str| Task { name: name.into(), to: Some(name.into()), ..table("t") };
    for shelf in Shelf::both() {
        let work = sync(&source, &shelf, expected.map(renamed));
        work.succeeds();
        work.is_verified();
        assert_eq!(names(&shelf), expected);
        sync(&source, &shelf, [renamed(&"x".repeat(300))]).fails(&["255 bytes"]);
    }
}

#[test]
fn a_large_part_goes_to_s3_in_pieces() {
    let source = items("(1, hex(randomblob(3000000))), (2, hex(randomblob(3000000)))");
    let work = sync(&source, &Place::bucket("csv"), []);
    work.succeeds();
    work.is_verified();
}

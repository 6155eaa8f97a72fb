use std::fs;

use fastrand::Rng;
use jobdeck_model::{
    job::{Param, Task},
    replication::{Deletes, Mode},
};
use jobdeck_replicate::Params;

use super::{Line, sources};
use crate::{
    harness::{Place, Running, checked, table},
    kills::run_and_kill,
};

const ITEMS: &str = "CREATE TABLE items (id INTEGER PRIMARY KEY, name VARCHAR(20), version INTEGER);
    INSERT INTO items VALUES (1, 'tea', 10000), (2, 'rice', 20000), (3, 'salt', 30000)";

fn items(task: Task) -> Line {
    Line::new(Place::sqlite().with(ITEMS), Mode::Standard, [task])
}

#[test]
fn every_way_of_reading_ends_equal_with_or_without_snapshots() {
    for source in sources() {
        let named = |name: &str, task| Task { name: name.into(), to: Some(name.into()), ..task };
        let mirrored =
            |deletes| Task { deletes: Some(deletes), window: Some("7".into()), ..checked("items", "version") };
        let query = |sql: &str| Task { query: Some(sql.into()), ..Task::default() };
        let tasks = [
            table("items"),
            named("hard", mirrored(Deletes::Hard)),
            named("soft", mirrored(Deletes::Soft)),
            named("names", query("SELECT name FROM items")),
        ];
        let line = Line::new(source.with(ITEMS), Mode::Standard, tasks);
        let (hosts, mut rng) = ([Place::sqlite(), Place::postgres(), Place::sqlite()], Rng::with_seed(6));
        for round in 1..=6 {
            let (version, id) = (round * 100_000, rng.u32(2..8));
            line.source.execute(&format!(
                "INSERT INTO items VALUES ({round} + 3, 'new', {version}); DELETE FROM items WHERE id = {id};
                 UPDATE items SET name = 'v{round}', version = {version} WHERE id % 3 = {}",
                rng.u32(..3)
            ));
            match round {
                3 => line.drop_packs(),
                5 => drop(line.start_from_snapshot()),
                _ => {}
            }
            line.carry_out(line.reader(round == 3));
            // The second is away for a while, and the third comes late.
            for host in hosts.iter().take([2, 1, 1, 2, 3, 3][round as usize - 1]) {
                line.makes_equal(host, &["items"]);
                assert_eq!(host.rows("hard"), line.source.rows("items"));
                assert_eq!(
                    host.query("SELECT id, name, version FROM soft WHERE _jobdeck_deleted_at IS NULL"),
                    host.rows("hard")
                );
                assert_eq!(host.rows("names"), line.source.query("SELECT name FROM items"));
            }
        }
        assert!(hosts[0].rows("soft").len() > hosts[0].rows("hard").len());
    }
}

#[test]
fn a_pack_has_what_changed_and_the_query_that_read_it() {
    let line = items(checked("items", "version"));
    let first = line.read();
    let second = line.after("UPDATE items SET name = 'oats', version = 40000 WHERE id = 1");
    assert_eq!(line.sent(0, second), ["write 1|oats|40000", "write 3|salt|30000"]);
    assert_eq!(
        Vec::from_iter(line.packs().iter().map(|pack| (pack.mark.number, pack.is_snapshot))),
        [(1, true), (2, false)]
    );
    let pack = line.open(0, second);
    assert_eq!((pack.pack.header().follows, pack.pack.header().job.as_str()), (Some(first), "prices"));
    let query = &pack.contents.tables[0].query;
    assert!(query.starts_with("SELECT") && query.contains("items") && query.contains(">= 30000"), "{query}");
}

#[test]
fn a_full_refresh_is_a_snapshot_and_never_empties_by_mistake() {
    let (line, host) = (items(table("items")), Place::sqlite());
    line.read();
    line.read();
    assert_eq!(Vec::from_iter(line.packs().iter().map(|pack| pack.is_snapshot)), [true, true]);
    line.deliver(0, &host);
    line.source.execute("DELETE FROM items");
    line.reader(false).fails(&["items", "allow_empty"]);
    // A reader that has lost its state cannot tell, so the host does.
    line.shelf().remove_stream(line.stream).unwrap();
    line.read();
    line.applier(0, &host).fails(&["allow_empty"]);
    assert_eq!(host.rows("items").len(), 3);
}

#[test]
fn a_failed_read_leaves_the_stream_as_it_was() {
    let source = Place::sqlite().with(ITEMS).with("CREATE TABLE notes (n INTEGER); INSERT INTO notes VALUES (1)");
    let (line, host) =
        (Line::new(source, Mode::Standard, [checked("items", "version"), table("notes")]), Place::sqlite());
    line.read();
    line.source.execute("DELETE FROM notes; INSERT INTO items VALUES (4, 'oil', 40000), (5, 'jam', 50000)");
    line.reader(false).fails(&["notes"]);
    assert_eq!(line.packs().len(), 1);
    assert_eq!(line.after("INSERT INTO notes VALUES (2)").number, 2);
    line.makes_equal(&host, &["items", "notes"]);
}

#[test]
fn parameters_gather_rows() {
    let (mut line, host) = (items(Task { filter: Some("id = :id".into()), ..table("items") }), Place::sqlite());
    for id in ["1", "3"] {
        let declared = [("id".to_owned(), serde_json::from_value::<Param>(id.into()).unwrap())].into();
        line.work.params = Params::new(&declared, &Default::default());
        line.read();
    }
    assert_eq!(line.deliver(0, &host).rows("items"), ["1|tea|10000", "3|salt|30000"]);
}

#[test]
fn new_tables_and_columns_reach_every_host() {
    let mut line = Line::new(Place::sqlite().with(ITEMS), Mode::SyncAll, [table("*")]);
    (line.work.settings.check_columns, line.work.settings.parallel) = (vec!["version".into()], Some(2));
    let hosts = [Place::postgres(), Place::sqlite()];
    line.read();
    hosts.iter().for_each(|host| line.makes_equal(host, &["items"]));
    line.after("ALTER TABLE items ADD price INTEGER DEFAULT 5; CREATE TABLE later (id INTEGER PRIMARY KEY); INSERT INTO later VALUES (1)");
    line.makes_equal(&hosts[0], &["items", "later"]);
    line.start_from_snapshot();
    line.makes_equal(&hosts[1], &["items", "later"]);
}

#[test]
fn a_reload_of_one_task_reaches_a_host_that_missed_its_pack() {
    let tasks = [
        checked("items", "version"),
        Task { name: "other".into(), to: Some("other".into()), ..checked("items", "version") },
    ];
    let (line, hosts) =
        (Line::new(Place::sqlite().with(ITEMS), Mode::Standard, tasks), [Place::sqlite(), Place::sqlite()]);
    let first = line.read();
    hosts.iter().for_each(|host| line.makes_equal(host, &["items"]));
    line.source.execute("DELETE FROM items WHERE id = 1");
    let reload =
        line.reader(false).changed(|work| (work.elsewhere, work.options.reload) = (work.tasks.split_off(1), true));
    assert_eq!(line.carry_out(reload).0.epoch, first.epoch);
    line.makes_equal(&hosts[0], &["items"]);
    line.start_from_snapshot();
    line.makes_equal(&hosts[1], &["items"]);
    hosts.iter().for_each(|host| assert_eq!(host.rows("other").len(), 3));
}

#[test]
fn a_reload_a_lost_state_and_a_restored_reader_start_an_epoch() {
    let (line, host) = (items(checked("items", "version")), Place::sqlite());
    let (mut last, state) = (line.read(), line.shelf().own_path(line.stream, "state.json").unwrap());
    for case in ["reload", "lost", "damaged", "restored"] {
        let backup = fs::read(&state).unwrap();
        line.after("UPDATE items SET version = version + 100000");
        line.deliver(0, &host);
        match case {
            "lost" => fs::remove_file(&state).unwrap(),
            "damaged" => fs::write(&state, "{").unwrap(),
            "restored" => fs::write(&state, backup).unwrap(),
            _ => {}
        }
        line.source.execute("UPDATE items SET name = name || 'x'");
        let (mark, _) = line.carry_out(line.reader(false).changed(|work| work.options.reload = case == "reload"));
        assert!(mark.epoch > last.epoch && mark.number == 1, "{case}");
        line.makes_equal(&host, &["items"]);
        last = mark;
    }
}

#[test]
fn a_killed_read_skips_and_repeats_nothing() {
    let source = Place::postgres().with(
        "CREATE TABLE t AS SELECT n AS id, n % 3 AS store, n AS version FROM generate_series(1, 3000) n; ALTER TABLE t ADD PRIMARY KEY (id)",
    );
    let task = super::by_store(Task { deletes: Some(Deletes::Hard), ..checked("t", "version") });
    let line = Line::new(source, Mode::Standard, [task]).for_stores(&["0", "1", "2"]);
    let (hosts, mut rng) = ([Place::sqlite(), Place::sqlite(), Place::sqlite()], Rng::with_seed(27));
    let length = run_and_kill(&line.reader(false), None);
    for round in 1..=4 {
        for _ in 0..3 {
            let (part, version) = (rng.u32(..7), "(SELECT max(version) + 1 FROM t)");
            line.source
                .execute(&format!("UPDATE t SET store = (store + 1) % 3, version = {version} WHERE id % 7 = {part}"));
            run_and_kill(&line.reader(false), Some(length.mul_f64(rng.f64())));
        }
        let mark = line.after(&format!("DELETE FROM t WHERE id % 11 = {round}"));
        assert_eq!(line.packs().len() as u64, mark.number * 3);
        for (store, host) in (0..).zip(&hosts) {
            assert!(
                line.deliver(store, host).rows("t")
                    == line.source.query(&format!("SELECT * FROM t WHERE store = {store}"))
            );
        }
    }
}

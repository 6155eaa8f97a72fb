//! Many hosts write to one table.

use std::thread;

use jobdeck_model::{
    job::Task,
    replication::{Deletes, Mode},
};

use super::Line;
use crate::{
    capture::rig::log_rows,
    harness::{Place, Running, checked, table},
};

const SALES: &str = "CREATE TABLE sales (id integer PRIMARY KEY, amount integer NOT NULL)";
const REINSTALL: &str = "DROP TABLE sales; CREATE TABLE sales (id integer PRIMARY KEY, amount integer NOT NULL);
    INSERT INTO sales VALUES (1, 21)";

/// The hosts `a`, `b` and so on, each with the same two sales, which it has read.
fn stores<const N: usize>(source: fn() -> Place, mode: Mode, task: Task) -> [Line; N] {
    let job = Line::new(Place::at(""), Mode::Standard, []);
    std::array::from_fn(|number| {
        let mut line = Line::new(source().with(SALES), mode, [task.clone()]);
        (line.stream.job, line.work.owner) = (job.stream.job, job.work.owner.clone());
        (line.stream.source, line.host) = (number as u64 + 1, char::from(b'a' + number as u8).into());
        line.after("INSERT INTO sales VALUES (1, 11), (2, 12)");
        line
    })
}

fn collect<'a>(stores: &[Line], office: &'a Place) -> &'a Place {
    stores.iter().fold(office, |office, store| store.deliver(0, office))
}

fn deleting(deletes: Deletes, task: Task) -> Task {
    Task { deletes: Some(deletes), ..task }
}

#[test]
fn pruning_and_a_reinstall_take_nothing_from_the_office() {
    let (stores, offices) = (stores::<2>(Place::sqlite, Mode::Standard, table("sales")), Place::all());
    stores[0].after("DELETE FROM sales WHERE id = 1; INSERT INTO sales VALUES (3, 13)");
    offices.iter().for_each(|office| _ = collect(&stores, office));
    stores[0].carry_out(stores[0].reader(false).changed(|work| work.options.reload = true));
    stores[1].after(REINSTALL);
    for _ in 0..2 {
        for office in &offices {
            let expected = ["1|11|a|1", "1|11|b|1", "1|21|b|2", "2|12|a|1", "2|12|b|1", "3|13|a|1"];
            assert_eq!(collect(&stores, office).rows("sales"), expected, "{}", office.url);
        }
        stores.iter().for_each(|store| _ = (store.read(), store.start_from_snapshot()));
    }
    assert_eq!(offices[1].schema("sales").key_names(), ["_jobdeck_host", "_jobdeck_host_generation", "id"]);
}

#[test]
fn kept_packs_from_before_a_reinstall_are_not_collected_again() {
    let ([store], office) = (stores(Place::sqlite, Mode::Standard, checked("sales", "id")), Place::sqlite());
    let from_snapshot = || {
        store.carry_out(store.reader(true).changed(|work| work.options.snapshot = true));
        store.applier(0, &office).changed(|work| work.options.snapshot = true).succeeds();
        office.query("SELECT amount, _jobdeck_host_generation FROM sales WHERE amount > 0")
    };
    store.after(REINSTALL);
    store.deliver(0, &office);
    store.after("INSERT INTO sales VALUES (2, 22)");
    store.source.execute("DELETE FROM sales WHERE id = 2; INSERT INTO sales VALUES (3, 23)");
    assert_eq!(from_snapshot(), ["11|1", "12|1", "21|2", "22|2", "23|2"]);
    office.execute("ALTER TABLE sales DROP COLUMN amount");
    let applied = *store.known.lock().unwrap();
    store.shelf().remove(store.packs().into_iter().rfind(|pack| pack.is_snapshot).unwrap()).unwrap();
    store.after("INSERT INTO sales VALUES (4, 24)");
    store.gap(&office, applied);
    assert_eq!((from_snapshot(), office.rows("sales").len()), (["21|2", "23|2", "24|2"].map(String::from).into(), 6));
}

#[test]
fn captured_deletes_and_truncates_take_nothing_by_default() {
    let (stores, office) = (stores::<2>(Place::postgres, Mode::Cdc, table("sales")), Place::mysql());
    stores[0].after("DELETE FROM sales WHERE id = 1; UPDATE sales SET amount = 22");
    stores[1].after("TRUNCATE sales");
    assert_eq!(collect(&stores, &office).rows("sales"), ["1|11|a|1", "1|11|b|1", "2|12|b|1", "2|22|a|1"]);
}

#[test]
fn chosen_deletes_reach_only_their_own_hosts_rows() {
    let keyless =
        Task { query: Some("SELECT id, amount FROM sales".into()), to: Some("sales".into()), ..Task::default() };
    for task in [table("sales"), checked("sales", "id"), keyless] {
        let stores = stores::<2>(Place::sqlite, Mode::Standard, deleting(Deletes::Hard, task));
        let offices = Place::all();
        offices.iter().for_each(|office| _ = collect(&stores, office));
        stores[0].after("DELETE FROM sales WHERE id = 1");
        for office in &offices {
            assert_eq!(collect(&stores, office).rows("sales"), ["1|11|b|1", "2|12|a|1", "2|12|b|1"], "{}", office.url);
        }
    }
    let stores = stores::<2>(Place::sqlite, Mode::Standard, deleting(Deletes::Soft, table("sales")));
    let office = Place::postgres();
    collect(&stores, &office);
    stores[0].after("DELETE FROM sales WHERE id = 1");
    let marked = "SELECT id, _jobdeck_host FROM sales WHERE _jobdeck_deleted_at IS NOT NULL";
    assert_eq!(collect(&stores, &office).query(marked), ["1|a"]);
}

#[test]
fn a_captured_truncate_reaches_only_its_own_hosts_rows() {
    let stores = stores::<2>(Place::postgres, Mode::Cdc, deleting(Deletes::Hard, table("sales")));
    stores[0].after("TRUNCATE sales; INSERT INTO sales VALUES (3, 13)");
    let referred = Place::postgres();
    stores[1].deliver(0, &referred).execute(
        "CREATE TABLE notes (host varchar(100), generation int, id int, FOREIGN KEY (host, generation, id) REFERENCES sales);
         INSERT INTO notes VALUES ('b', 1, 1)",
    );
    for office in Place::databases().iter().chain([&referred]) {
        stores[1].deliver(0, office);
        assert_eq!(collect(&stores, office).rows("sales"), ["1|11|b|1", "2|12|b|1", "3|13|a|1"], "{}", office.url);
    }
    let log = log_rows(collect(&stores, &Place::folder("csv")), "sales");
    let truncates = Vec::from_iter(log.iter().filter(|row| row[1] == "truncate").map(|row| row[5..].join("|")));
    assert_eq!(truncates, ["NULL|NULL|a|1", "NULL|NULL|b|1"]);
}

#[test]
fn a_host_that_is_upgraded_first_holds_up_no_other() {
    for mode in [Mode::Standard, Mode::Cdc] {
        let stores = stores::<2>(Place::postgres, mode, table("sales"));
        stores[0].after("ALTER TABLE sales ADD till int NOT NULL DEFAULT 7, ALTER amount TYPE bigint");
        stores[0].start_from_snapshot();
        stores[1].after("INSERT INTO sales VALUES (3, 13)");
        for (office, order) in Place::databases().iter().zip([[0, 1], [1, 0]].into_iter().cycle()) {
            order.into_iter().for_each(|store| _ = stores[store].deliver(0, office));
            let expected = ["11|a|7", "11|b|NULL", "12|a|7", "12|b|NULL", "13|b|NULL"];
            assert_eq!(office.query("SELECT amount, _jobdeck_host, till FROM sales"), expected, "{}", office.url);
        }
    }
}

#[test]
fn an_emptied_office_needs_a_snapshot_of_every_host() {
    let (stores, office) = (stores::<2>(Place::sqlite, Mode::Standard, checked("sales", "id")), Place::postgres());
    collect(&stores, &office).execute("TRUNCATE sales");
    for store in &stores {
        store.drop_packs();
        let applied = *store.known.lock().unwrap();
        store.after("INSERT INTO sales VALUES (3, 13)");
        store.gap(&office, applied);
        store.start_from_snapshot();
        store.deliver(0, &office);
    }
    assert_eq!(office.rows("sales").len(), 6);
}

#[test]
fn hosts_take_turns_at_one_table() {
    let stores = stores::<8>(Place::sqlite, Mode::Standard, checked("sales", "id"));
    for office in Place::databases().iter().chain([&Place::folder("jsonl")]) {
        thread::scope(|scope| stores.iter().for_each(|store| _ = scope.spawn(|| _ = store.deliver(0, office))));
        assert_eq!(office.rows("sales").len(), 16, "{}", office.url);
    }
}

#[test]
fn a_users_own_table_needs_the_generation_only_after_a_reinstall() {
    let [mut store] = stores(Place::sqlite, Mode::Standard, table("sales"));
    let office = Place::postgres().with("CREATE TABLE sales (store text, id int, amount int, PRIMARY KEY (store, id))");
    store.work.settings.host_column = Some("amount".into());
    store.applier(0, &office).fails(&["column amount", "host_column"]);
    store.work.settings.host_column = Some("store".into());
    assert_eq!(store.deliver(0, &office).rows("sales"), ["a|1|11", "a|2|12"]);
    store.after(REINSTALL);
    store.applier(0, &office).fails(&["would overwrite", "store_generation"]);
    office.execute(
        "ALTER TABLE sales ADD store_generation int NOT NULL DEFAULT 1, DROP CONSTRAINT sales_pkey,
            ADD PRIMARY KEY (store, store_generation, id)",
    );
    assert_eq!(store.deliver(0, &office).rows("sales"), ["a|1|11|1", "a|1|21|2", "a|2|12|1"]);
}

#[test]
fn a_table_without_a_key_is_refused_with_the_cure() {
    let source = Place::sqlite().with("CREATE TABLE fives (n integer); INSERT INTO fives VALUES (5), (5)");
    let mut line = Line::new(source, Mode::Standard, [table("fives")]);
    line.stream.source = 1;
    line.reader(false).fails(&["fives", "no key", "`key`", "`deletes` to hard"]);
}

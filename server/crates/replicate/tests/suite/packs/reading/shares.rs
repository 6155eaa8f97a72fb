use jobdeck_model::{
    job::Task,
    replication::{Deletes, Mode},
};

use super::{Line, by_store, sources};
use crate::harness::{Place, Running, checked, table};

const STOCK: &str = "CREATE TABLE stock (id INTEGER PRIMARY KEY, store INTEGER, note TEXT, version INTEGER);
    INSERT INTO stock VALUES (1, 7, 'a', 10000), (2, 8, 'b', 20000), (3, 7, 'c', 30000), (4, NULL, 'd', 40000)";

#[test]
fn a_row_leaves_one_share_and_arrives_in_another() {
    let ignoring = |task| Task { deletes: Some(Deletes::Ignore), ..task };
    let standard = [
        table("stock"),
        checked("stock", "version"),
        Task { deletes: Some(Deletes::Hard), ..checked("stock", "version") },
    ];
    let cases = standard.map(|task| (Place::sqlite(), Mode::Standard, task)).into_iter();
    let cases = cases.chain(sources().map(|source| (source, Mode::Cdc, table("stock"))));
    for (source, mode, task) in cases.chain([(Place::sqlite(), Mode::Cdc, ignoring(table("stock")))]) {
        let line = Line::new(source.with(STOCK), mode, [by_store(task)]).for_stores(&["07", "8", "9"]);
        let (hosts, away) = ([Place::sqlite(), Place::sqlite(), Place::sqlite()], Place::sqlite());
        let is_equal = |share: u64, host: &Place| {
            let own = line.source.query(&format!("SELECT * FROM stock WHERE store = {}", share + 7));
            assert_eq!(line.deliver(share, host).rows("stock"), own, "{mode} from {}", line.source.url);
        };
        line.read();
        is_equal(0, &away);
        let changes = [
            "store = 8 WHERE id = 1",
            "note = 'x' WHERE id = 1",
            "store = 7 WHERE id = 4",
            "store = 6 WHERE id IN (3, 2)",
        ];
        for (round, change) in (5..).zip(changes) {
            line.after(&format!("UPDATE stock SET version = {round} * 10000, {change}"));
            (0..).zip(&hosts).for_each(|(share, host)| is_equal(share, host));
        }
        line.start_from_snapshot();
        is_equal(0, &away);
    }
}

#[test]
fn a_pack_has_nothing_of_other_hosts() {
    let task = by_store(Task { deletes: Some(Deletes::Hard), ..checked("stock", "version") });
    let line = Line::new(Place::sqlite().with(STOCK), Mode::Standard, [task]).for_stores(&["7", "8", "9"]);
    let first = line.read();
    assert_eq!(line.sent(1, first), ["write 2|8|b|20000"]);
    let second = line.after("UPDATE stock SET store = 9, version = 50000 WHERE id = 2");
    assert_eq!(line.sent(0, second), ["keep 1", "keep 3"]);
    assert_eq!(line.sent(1, second), ["delete 2", "keep 2"]);
    assert_eq!(line.sent(2, second), ["write 2|9|b|50000", "keep 2"]);
}

#[test]
fn a_filter_within_the_key_sorts_deletes_too() {
    let source = Place::postgres().with(
        "CREATE TABLE t (id INT, store CHAR(4), version INT, PRIMARY KEY (id, store));
         INSERT INTO t VALUES (1, 'n', 1), (1, 's', 2), (2, 's', 3)",
    );
    let task = by_store(Task { deletes: Some(Deletes::Hard), ..checked("t", "version") });
    let line = Line::new(source, Mode::Standard, [task]).for_stores(&["n", "s"]);
    line.read();
    line.after("DELETE FROM t WHERE version = 2");
    assert_eq!(line.deliver(0, &Place::sqlite()).query("SELECT version FROM t"), ["1"]);
    assert_eq!(line.deliver(1, &Place::sqlite()).query("SELECT version FROM t"), ["3"]);
}

#[test]
fn a_moved_row_brings_its_unchanged_values() {
    let long = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 625) n)";
    let source = Place::postgres().with(STOCK).with(&format!("UPDATE stock SET note = {long}"));
    let source = source.with("CREATE TABLE plain (LIKE stock INCLUDING ALL); INSERT INTO plain TABLE stock");
    let line = Line::new(source, Mode::Cdc, [by_store(table("stock")), table("plain")]).for_stores(&["8"]);
    line.read();
    let mark = line.after("UPDATE stock SET store = 8 WHERE id = 1; UPDATE plain SET id = 9, store = 8 WHERE id = 1");
    let pack = line.open(0, mark);
    let edits = Vec::from_iter(pack.edits(|_, _| true).map(Result::unwrap));
    let unchanged = edits.iter().flat_map(|(_, edits)| edits.iter().map(|edit| edit.action.parts().2.to_vec()));
    assert_eq!(Vec::from_iter(unchanged), [vec![], vec![2]]);
    let host = Place::sqlite();
    line.makes_equal(&host, &["plain"]);
    assert_eq!(host.query("SELECT id, length(note) AS length FROM stock"), ["1|20000", "2|20000"]);
}

#[test]
fn a_label_that_does_not_fit_fails_only_its_host() {
    let line =
        Line::new(Place::sqlite().with(STOCK), Mode::Standard, [by_store(table("stock"))]).for_stores(&["8", "north"]);
    let (_, results) = line.carry_out(line.reader(false));
    assert!(results[0].warning.as_ref().unwrap().contains("Store=north"), "{results:?}");
    assert_eq!(line.deliver(0, &Place::sqlite()).rows("stock").len(), 1);
    line.applier(1, &Place::sqlite()).fails(&["column store", "Store=north", "Correct the label"]);
    line.reader(false).changed(|work| work.tasks[0].columns = vec!["id".into()]).fails(&["`store`", "host_filter"]);
}

#[test]
fn a_host_whose_label_changes_loses_its_old_rows() {
    let line = Line::new(Place::sqlite().with(STOCK), Mode::Standard, [by_store(checked("stock", "version"))])
        .for_stores(&["7", "8"]);
    let host = Place::sqlite();
    line.read();
    line.deliver(0, &host);
    line.start_from_snapshot();
    assert_eq!(line.deliver(1, &host).rows("stock"), ["2|8|b|20000"]);
}

#[test]
fn each_of_many_shares_gets_its_rows_and_the_common_ones() {
    let source = Place::postgres().with(
        "CREATE TABLE t AS SELECT n % 500 AS store, repeat(md5(n::text), 20) AS filler FROM generate_series(1, 20000) n;
         CREATE TABLE common AS SELECT 1 AS n",
    );
    let stores = Vec::from_iter((0..500).map(|store| store.to_string()));
    let line = Line::new(source, Mode::Standard, [by_store(table("t")), table("common")]);
    let line = line.for_stores(&Vec::from_iter(stores.iter().map(String::as_str)));
    let mark = line.read();
    assert_eq!(line.packs().len(), 500);
    for store in [0, 263, 499] {
        assert_eq!(Vec::from_iter(line.open(store, mark).contents.tables.iter().map(|table| table.rows)), [40, 1]);
        let own = line.source.query(&format!("SELECT * FROM t WHERE store = {store}"));
        assert!(line.deliver(store, &Place::sqlite()).rows("t") == own);
    }
}

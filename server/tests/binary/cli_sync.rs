//! `sync` and `verify`, with no server running.

use serde_json::Value;

use crate::harness::{Process, Server, assert_contains};

fn shop() -> Server {
    let home = Server::prepare(&[]);
    home.fill_shop("shop");
    home
}

/// `words` are the command and its further flags.
#[track_caller]
fn run(home: &Server, words: &str, status: i32) -> Process {
    let args: Vec<_> = words.split(' ').chain(["--from", "env:SHOP", "--to", "sqlite:copy.db"]).collect();
    Process::spawn(home.command(&args).env("SHOP", "sqlite:shop.db")).exits_with(status)
}

#[test]
fn sync_copies_all_tables_and_verify_tells_when_they_differ() {
    let home = shop();
    let plan = run(&home, "sync --dry-run", 0).stdout();
    assert!(plan.contains("orders → orders") && plan.contains("Creates the table.") && !home.file("copy.db").exists());
    let first = run(&home, "sync", 0);
    assert_contains(&first.stdout(), "items: 3 read, 3 inserted");
    assert_eq!((first.stderr(), home.tables("copy")), (String::new(), "items notes orders".into()));
    run(&home, "verify", 0);

    home.execute("copy", "DELETE FROM items WHERE id = 2");
    assert_contains(&run(&home, "verify", 1).stdout(), "id = 2");
    run(&home, "verify --table orders", 0);
    run(&home, "verify --repair", 0);
    assert_eq!(home.item_names("copy"), "ant bee cat");
    assert!(!home.data_file("").exists());
}

#[test]
fn a_check_column_is_a_default_for_all_tables_and_a_must_for_a_named_one() {
    let home = shop();
    run(&home, "sync --check-column version", 0);
    home.execute(
        "shop",
        "INSERT INTO items VALUES (4, 'doe', 20000); DELETE FROM items WHERE id = 1; DELETE FROM orders WHERE id = 1",
    );
    let results: Value = run(&home, "sync --check-column version --json", 0).json();
    assert_eq!((&results[0]["task"], &results[0]["rows"]), (&"items".into(), &1.into()));
    assert_eq!(
        (home.item_names("copy"), home.select("copy", "SELECT id FROM orders")),
        ("ant bee cat doe".into(), "2".into())
    );
    assert_contains(&run(&home, "sync --table orders --check-column version", 1).stderr(), "version");
}

#[test]
fn flags_stand_for_the_keys_of_a_job_file() {
    let home = shop();
    run(&home, "sync --table items --to-table few --columns id,name --filter id>1 --prefix a_", 0);
    assert_eq!(home.select("copy", "SELECT name FROM a_few"), "bee cat");
    run(&home, "sync --exclude-tables no* --exclude-columns total --parallel 2", 0);
    assert_eq!(home.tables("copy"), "a_few items orders");
    assert_eq!(home.select("copy", "SELECT name FROM pragma_table_info('orders')"), "id");
}

#[test]
fn bad_usage_exits_with_2_and_failed_work_with_1() {
    let home = shop();
    for (words, status, message) in [
        ("sync --key id", 2, "--key: The task for all tables has no such setting."),
        ("sync --table items --window 5", 2, "--window: This needs a check column."),
        ("sync --mode load-folder", 2, "--table: Name a table."),
        ("sync --query x", 2, "--to-table"),
        ("sync --table itmes", 1, "Did you mean `items`?"),
        ("sync --filter nonsense", 1, "tables failed: 1 of 3; not started: 2"),
    ] {
        assert_contains(&run(&home, words, status).stderr(), message);
    }
    for (from, status) in [("mysql://u:W0rd".into(), 2), (format!("postgres://u:W0rd/9@{}/a", home.port.address()), 1)]
    {
        assert!(
            !home.cli(&["sync", "--from", &from, "--to", "sqlite:b.db"]).exits_with(status).stderr().contains("W0rd")
        );
    }
}

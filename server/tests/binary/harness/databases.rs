//! SQLite files in the home folder, and connections.

use rusqlite::Connection;
use serde_json::json;

use super::Server;

impl Server {
    pub fn add_connection(&self, name: &str, url: &str) {
        self.post("/connections", json!({"name": name, "url": url})).has_status(201);
    }

    /// Each is a connection to the file `NAME.db`.
    pub fn add_databases(&self, names: &[&str]) {
        for name in names {
            self.add_connection(name, &format!("sqlite:{}/{name}.db", self.home().display()));
        }
    }

    pub fn execute(&self, database: &str, sql: &str) {
        self.database(database).execute_batch(sql).unwrap();
    }

    /// The rows of a query with one column, with spaces between.
    pub fn select(&self, database: &str, query: &str) -> String {
        let sql = format!("WITH found(value) AS ({query}) SELECT coalesce(group_concat(value, ' '), '') FROM found");
        self.database(database).query_row(&sql, [], |row| row.get(0)).unwrap()
    }

    pub fn tables(&self, database: &str) -> String {
        self.select(
            database,
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB '_jobdeck*' ORDER BY 1",
        )
    }

    /// Three items, two orders and a note.
    pub fn fill_shop(&self, database: &str) {
        self.execute(
            database,
            "CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT, version INTEGER);
             CREATE TABLE notes (text TEXT);
             CREATE TABLE orders (id INTEGER PRIMARY KEY, total INTEGER);
             INSERT INTO items VALUES (1, 'ant', 1), (2, 'bee', 5000), (3, 'cat', 10000);
             INSERT INTO notes VALUES ('hello');
             INSERT INTO orders VALUES (1, 10), (2, 20);",
        );
    }

    pub fn item_names(&self, database: &str) -> String {
        self.select(database, "SELECT name FROM items ORDER BY id")
    }

    fn database(&self, name: &str) -> Connection {
        Connection::open(self.file(&format!("{name}.db"))).unwrap()
    }
}

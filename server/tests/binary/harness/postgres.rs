//! A PostgreSQL database, and a session in it.

use jobdeck_testbed::Postgres;
use postgres::{Client, NoTls};

use super::wait_until;

pub struct Database {
    pub url: String,
    client: Client,
}

impl Database {
    pub fn with(sql: &str) -> Self {
        Self::at(Postgres::database(), sql)
    }

    pub fn at(url: String, sql: &str) -> Self {
        let mut database = Self { client: Client::connect(&url, NoTls).unwrap(), url };
        database.execute(sql);
        database
    }

    pub fn execute(&mut self, sql: &str) {
        self.client.batch_execute(sql).unwrap();
    }

    /// False also while a table is missing.
    pub fn holds(&mut self, condition: &str) -> bool {
        self.client
            .query_one(&format!("SELECT {condition}"), &[])
            .is_ok_and(|row| row.get::<_, Option<bool>>(0) == Some(true))
    }

    pub fn text(&mut self, expression: &str) -> String {
        self.client.query_one(&format!("SELECT ({expression})::text"), &[]).unwrap().get(0)
    }

    #[track_caller]
    pub fn comes_to(&mut self, condition: &str) {
        wait_until(condition, || self.holds(condition));
    }

    /// To new sessions, a closed database is like a server that is away.
    pub fn set_open(&self, is_open: bool) {
        let (server, name) = self.url.rsplit_once('/').unwrap();
        Self::at(format!("{server}/postgres"), &format!("ALTER DATABASE {name} ALLOW_CONNECTIONS {is_open}"));
    }
}

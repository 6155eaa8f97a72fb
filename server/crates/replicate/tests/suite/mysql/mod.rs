//! What is peculiar to MySQL and MariaDB, on both.

mod capture;
mod changes;
mod sessions;
mod tables;
pub mod values;

use crate::harness::Place;

const SERVERS: [fn() -> Place; 2] = [Place::mysql, Place::mariadb];

/// The columns' types, each in its database's own words.
fn types(place: &Place, table: &str) -> Vec<String> {
    place.schema(table).columns.iter().map(|column| column.type_name()).collect()
}

/// The same database for a new user, who has every right on it and none on the server.
fn as_user(place: &Place, password: &str) -> Place {
    let database = place.url.rsplit('/').next().unwrap();
    place.execute(&format!(
        "CREATE USER {database} IDENTIFIED BY '{password}'; GRANT ALL ON {database}.* TO {database}"
    ));
    let encoded = percent_encoding::utf8_percent_encode(password, percent_encoding::NON_ALPHANUMERIC);
    Place::at(place.url.replace("root@", &format!("{database}:{encoded}@")))
}

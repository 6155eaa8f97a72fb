//! MySQL 8 and MariaDB.

mod address;
pub mod capture;
mod catalog;
mod ddl;
mod json;
mod literals;
mod load;
mod mapping;
mod quoting;
mod read;
mod session;
mod transactions;
mod types;

use std::time::Duration;

use self::{capture::Amendments, session::Session, types::SqlType};
use super::{
    Birth, Existing, LOCK_PATIENCE, Listed, Mapped, Mark, Naming, Options, Relation, Rows, Scale, Selection,
    wait_for_lock,
};
use crate::{
    Dialect, Error, Result,
    data::{
        Batch, Column, Schema, TableName, Type,
        calendar::{MICROS_PER_SECOND, UNIX_MICROS},
    },
    sql::{Database, Loadable, Reference, marks},
    stream::Alteration,
};

const LOCK_POLL: Duration = Duration::from_millis(50);
/// The marks of the first and the last TIMESTAMP.
const FIRST_INSTANT: Mark = (MICROS_PER_SECOND - UNIX_MICROS) as Mark;
const LAST_INSTANT: Mark = (i32::MAX as i64 * MICROS_PER_SECOND - UNIX_MICROS) as Mark;

pub fn connect(url: &str, options: &Options) -> Result<Box<dyn Database>> {
    Ok(Box::new(Mysql(Session::open(url, options)?, Amendments::default())))
}

/// Only a capture's snapshot has amendments.
struct Mysql(Session, Amendments);

impl Mysql {
    /// Locks are the whole server's, and their names have at most 64 characters.
    fn lock_name(&self, table: &TableName) -> String {
        let database = table.schema.as_ref().unwrap_or(&self.0.server.database);
        let whole = format!("{database}\0{}", self.naming().folded(&table.name));
        format!("'jobdeck-{:032x}'", xxhash_rust::xxh3::xxh3_128(whole.as_bytes()))
    }
}

impl Database for Mysql {
    fn identity(&mut self) -> Result<String> {
        Ok(format!("mysql:{}/{}", self.0.server.id, self.0.server.database))
    }

    fn birth(&mut self, table: Option<&TableName>) -> Result<Birth> {
        let made = table.map(|table| catalog::created(&mut self.0, table)).transpose()?;
        Ok(Birth { made: made.unwrap_or_default(), ..Birth::default() })
    }

    fn tables(&mut self) -> Result<Vec<Listed>> {
        catalog::tables(&mut self.0)
    }

    fn describe(&mut self, relation: &Relation) -> Result<Schema> {
        match relation {
            Relation::Table(table) => catalog::describe(&mut self.0, table),
            Relation::Query(query) => read::describe(&mut self.0, query),
        }
    }

    fn inspect(&mut self, table: &TableName) -> Result<Option<Existing>> {
        catalog::inspect(&mut self.0, table)
    }

    fn references_to(&mut self, parent: &TableName) -> Result<Vec<Reference>> {
        catalog::references_to(&mut self.0, parent)
    }

    fn now(&mut self, column: &Column) -> Result<Mark> {
        let now = match column.kind {
            Type::TimestampTz(_) => "NOW(6)",
            _ => "LEAST(NOW(6), CONVERT_TZ(NOW(6), '+00:00', @@GLOBAL.time_zone))",
        };
        let micros = self.0.query::<i64>(&format!("SELECT TIMESTAMPDIFF(MICROSECOND, '2000-01-01', {now})"))?;
        micros.first().map(|&micros| micros.into()).ok_or_else(|| Error::passing("MySQL does not tell the time."))
    }

    fn open_transactions(&mut self) -> Result<Option<Vec<String>>> {
        transactions::open(&mut self.0)
    }

    fn naming(&self) -> Naming {
        Naming { has_schemas: false, ignores_case: true, check: quoting::check_name }
    }

    fn column_for(&self, source: &Column, key_columns: usize) -> Mapped {
        mapping::column_for(&self.0.server, source, key_columns)
    }

    fn fit_row(&self, columns: &mut [Mapped], key: &[usize]) {
        mapping::fit_row(columns, key);
    }

    fn holds(&self, column: &Column, other: &Column) -> bool {
        match SqlType::of(column).zip(SqlType::of(other)) {
            Some((own, its)) => own.holds(&its),
            None => column.kind.holds(other.kind),
        }
    }

    fn holds_zero_dates(&self) -> bool {
        true
    }

    fn lock(&mut self, table: &TableName) -> Result<bool> {
        // Waiting in the server would count against the command time-out.
        let sql = format!("SELECT GET_LOCK({}, 0)", self.lock_name(table));
        let take = || Ok((self.0.query::<Option<u8>>(&sql)? == [Some(1)]).then_some(()));
        Ok(wait_for_lock(LOCK_PATIENCE, LOCK_POLL, take)?.is_some())
    }

    fn unlock(&mut self, table: &TableName) -> Result<()> {
        Ok(self.0.run(&format!("DO RELEASE_LOCK({})", self.lock_name(table))).map(drop)?)
    }

    fn execute(&mut self, sql: &str) -> Result<u64> {
        self.0.run_exactly(sql)
    }

    fn dialect(&self) -> Dialect {
        Dialect::of_mysql_mode("")
    }

    fn script_dialect(&mut self) -> Result<Dialect> {
        Ok(Dialect::of_mysql_mode(&self.0.query::<String>("SELECT @@GLOBAL.sql_mode")?.concat()))
    }

    fn script(&mut self, sql: &str) -> Result<u64> {
        self.0.script(sql)
    }

    fn read(&mut self, schema: &Schema, from: &str, rows: &mut Rows<'_>) -> Result<()> {
        read::read(&mut self.0, schema, from, rows)
    }

    fn read_selection(&mut self, selection: &Selection, from: &str, rows: &mut Rows<'_>) -> Result<()> {
        self.1.apply(selection, rows, |rows| read::read(&mut self.0, &selection.schema, from, rows))
    }

    fn load(&mut self, table: &Loadable<'_>, batches: &mut dyn Iterator<Item = Result<Batch>>) -> Result<()> {
        load::load(&mut self.0, table, batches)
    }

    fn has_transactional_ddl(&self) -> bool {
        false
    }

    fn begin(&mut self) -> Result<()> {
        self.execute("START TRANSACTION").map(drop)
    }

    /// The server warns that the temporary tables stay.
    fn roll_back_to(&mut self, savepoint: &str) -> Result<()> {
        Ok(self.0.run(&format!("ROLLBACK TO SAVEPOINT {savepoint}")).map(drop)?)
    }

    fn create(&mut self, table: &TableName, schema: &Schema) -> Result<()> {
        ddl::create(&mut self.0, table, schema)
    }

    fn create_temporary(&mut self, name: &str, schema: &Schema) -> Result<String> {
        ddl::create_temporary(&mut self.0, name, schema)
    }

    /// InnoDB keeps rows in their key, so that is there from the start, and ANALYZE would end the transaction.
    fn finish(&mut self, _: &Loadable<'_>) -> Result<()> {
        Ok(())
    }

    fn drop_temporary(&mut self, quoted: &str) -> Result<()> {
        ddl::drop_temporary(&mut self.0, quoted)
    }

    fn alter(&mut self, table: &TableName, alteration: &Alteration) -> Result<()> {
        ddl::alter(&mut self.0, table, alteration)
    }

    fn quote(&self, name: &str) -> String {
        quoting::name(name)
    }

    fn quote_table(&self, table: &TableName) -> String {
        quoting::table(table)
    }

    fn literal(&self, text: &str) -> String {
        quoting::text(text)
    }

    fn differs(&self, column: &Column, left: &str, right: &str) -> String {
        let (equal, alike) =
            (format!("{left} <=> {right}"), format!("CAST({left} AS BINARY) <=> CAST({right} AS BINARY)"));
        match column.kind {
            Type::Text(_) | Type::Json => format!("NOT ({alike})"),
            // Only its text tells -0 from 0, and that has too few digits for the rest.
            Type::Float32 | Type::Float64 => format!("NOT ({equal} AND {alike})"),
            _ => format!("NOT ({equal})"),
        }
    }

    fn update_from(&self, table: &str, stage: &str, values: &[(String, String)], condition: &str) -> String {
        let assignments: Vec<_> = values.iter().map(|(column, value)| format!("t.{column} = {value}")).collect();
        format!("{table} AS t JOIN {stage} AS s ON {condition} SET {}", assignments.join(", "))
    }

    fn delete_joined(&self, table: &str, _: &[String], stage: &str, condition: &str) -> String {
        format!("DELETE t FROM {table} AS t JOIN {stage} AS s ON {condition}")
    }

    fn may_update_itself(&self, column: &Column) -> bool {
        matches!(column.kind, Type::Timestamp(_) | Type::TimestampTz(_))
    }

    fn scale(&self, column: &Column) -> Option<Scale> {
        // A YEAR compares with 70 as with 1970.
        marks::scale(column.kind).filter(|_| !matches!(SqlType::of(column), Some(SqlType::Year | SqlType::Bit(_))))
    }

    /// With an index, both servers give wrong answers for a bound that the column's type cannot hold.
    fn compare(&self, column: &Column, operator: &str, mark: Mark) -> String {
        let name = quoting::name(&column.name);
        let rounded_up = |digits: u8| mark + (-mark).rem_euclid(10_i128.pow(6_u32.saturating_sub(digits.into())));
        let (name, mark) = match column.kind {
            Type::TimestampTz(_) if mark > LAST_INSTANT => (format!("CAST({name} AS DATETIME(6))"), mark),
            Type::TimestampTz(digits) => (name, rounded_up(digits).max(FIRST_INSTANT)),
            Type::Timestamp(digits) => (name, rounded_up(digits)),
            _ => (name, mark),
        };
        format!("{name} {operator} {}", marks::literal(mark, column.kind))
    }
}

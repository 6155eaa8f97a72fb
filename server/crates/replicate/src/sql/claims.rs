//! The table, one in each destination schema, that records who writes to each table and how far they have come.

use super::{Database, Loadable, select};
use crate::{
    Error, Result,
    data::{Batch, Column, Schema, TableName, Type},
    stream::{Claim, ClaimUpdate},
};

const NAME: &str = "_jobdeck_tables";

pub fn read(database: &mut dyn Database, table: &TableName) -> Result<Vec<Claim>> {
    if database.inspect(&home(table))?.is_none() {
        return Ok(Vec::new());
    }
    let (schema, from) = (schema(database).select(&[2]), rows_about(database, table));
    let found = select::first(database, &schema, &from)?;
    let claims = found.rows().find_map(|row| row.cells().next()?).map_or(Ok(Vec::new()), serde_json::from_slice);
    claims.map_err(|fault| {
        Error::caused(format!("Its entry in {NAME} cannot be read"), &fault).lasting_if(true).in_table(table)
    })
}

/// Comes before the transaction, and under a lock, since tables that are written at once share this one.
pub fn prepare(database: &mut dyn Database, table: &TableName) -> Result<()> {
    let home = home(table);
    if database.inspect(&home)?.is_some() {
        return Ok(());
    }
    if !database.lock(&home)? {
        return Err(Error::passing(format!("Another run is creating {NAME}. Try again.")));
    }
    if database.inspect(&home)?.is_none() {
        let (name, schema) = (database.quote_table(&home), schema(database));
        database.begin()?;
        database.create(&home, &schema)?;
        database.finish(&Loadable { name: &name, schema: &schema, is_new: true })?;
        database.execute("COMMIT")?;
    }
    database.unlock(&home)
}

pub fn write(database: &mut dyn Database, table: &TableName, update: &ClaimUpdate) -> Result<()> {
    let claims = serde_json::to_string(&update.after).expect("claims are JSON");
    if !update.before.is_empty() {
        let (home, entry) = (database.quote_table(&home(table)), database.literal(&entry_name(database, table)));
        let (before, after, claims) = (version(&update.before), version(&update.after), database.literal(&claims));
        let sql = format!(
            "UPDATE {home} SET version = '{after}', claims = {claims} WHERE table_name = {entry} AND version = '{before}'"
        );
        return if database.execute(&sql)? == 1 { Ok(()) } else { Err(ClaimUpdate::overtaken().in_table(table)) };
    }
    // With no claim before, the key refuses a second writer's row.
    let mut batch = Batch::default();
    batch.begin_row(3);
    [entry_name(database, table), version(&update.after), claims]
        .iter()
        .for_each(|cell| batch.push_cell(Some(cell.as_bytes())));
    let (name, schema) = (database.quote_table(&home(table)), schema(database));
    database.load(&Loadable { name: &name, schema: &schema, is_new: false }, &mut std::iter::once(Ok(batch)))
}

fn home(table: &TableName) -> TableName {
    TableName { schema: table.schema.clone(), name: NAME.into() }
}

fn schema(database: &dyn Database) -> Schema {
    let columns =
        [("table_name", Some(500), 1), ("version", Some(20), 0), ("claims", None, 0)].map(|(name, most, key)| {
            database.column_for(&Column { nullable: false, ..Column::new(name, Type::Text(most)) }, key).column
        });
    Schema { columns: columns.into(), key: vec![0], is_guessed: false }
}

fn rows_about(database: &dyn Database, table: &TableName) -> String {
    format!(
        "{} WHERE table_name = {}",
        database.quote_table(&home(table)),
        database.literal(&entry_name(database, table))
    )
}

fn entry_name(database: &dyn Database, table: &TableName) -> String {
    database.naming().folded(&table.name)
}

fn version(claims: &[Claim]) -> String {
    Claim::latest_version(claims).to_string()
}

//! What must be known of a table to read its changes, since the binlog does not tell it.

use super::cascades::{self, Cause};
use crate::{
    Result,
    connectors::mysql::{
        catalog::{self, Described},
        session::Session,
    },
    data::TableName,
};

pub struct Layout {
    /// With its schema.
    pub table: TableName,
    pub columns: Vec<Described>,
    pub causes: Vec<Cause>,
}

impl Layout {
    pub fn of(session: &mut Session, table: &TableName) -> Result<Self> {
        let qualified = qualified(session, table);
        let columns = catalog::columns(session, table)?;
        Ok(Self { causes: cascades::causes(session, &qualified)?, table: qualified, columns })
    }

    /// Only the present layout can be known, so changes that were logged under another are of no use.
    pub fn epoch(&self) -> String {
        let columns = self.columns.iter().map(|each| (&each.column.name, each.kind.to_string(), &each.collation));
        let causes = self.causes.iter().map(|cause| (&cause.table, &cause.updated));
        let whole = serde_json::json!([columns.collect::<Vec<_>>(), causes.collect::<Vec<_>>()]);
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(whole.to_string().as_bytes()))
    }
}

pub fn qualified(session: &Session, table: &TableName) -> TableName {
    TableName { schema: table.schema.clone().or_else(|| Some(session.server.database.clone())), ..table.clone() }
}

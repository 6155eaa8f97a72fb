use jobdeck_model::name::find_name;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Type;
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TableName {
    /// None for the connection's default schema, which in PostgreSQL is `public`, and where there are no schemas.
    pub schema: Option<String>,
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    pub columns: Vec<Column>,
    /// Positions in `columns`. Empty if nothing tells rows apart.
    pub key: Vec<usize>,
    /// The types were guessed from values, so the next file may differ.
    #[serde(default)]
    pub is_guessed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub kind: Type,
    pub nullable: bool,
    /// Lets a database of the same dialect keep the very type, such as `uuid[]` or an `ENUM`.
    pub native: Option<Native>,
    /// Its type was to be guessed, and it has no value to guess by.
    #[serde(skip)]
    pub is_blank: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Native {
    pub dialect: Dialect,
    /// The type as a `CREATE TABLE` writes it.
    pub sql: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dialect {
    Postgres,
    Mysql,
    Sqlite,
}

impl TableName {
    pub fn plain(name: impl Into<String>) -> Self {
        Self { schema: None, name: name.into() }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schema.iter().try_for_each(|schema| write!(f, "{schema}."))?;
        f.write_str(&self.name)
    }
}

impl Column {
    pub fn new(name: impl Into<String>, kind: Type) -> Self {
        Self { name: name.into(), kind, nullable: true, native: None, is_blank: false }
    }

    pub fn native_in(&self, dialect: Dialect) -> Option<&str> {
        self.native.as_ref().filter(|native| native.dialect == dialect).map(|native| native.sql.as_str())
    }

    /// In its database's own words, if it has any.
    pub fn type_name(&self) -> String {
        self.native.as_ref().map_or_else(|| self.kind.to_string(), |native| native.sql.clone())
    }
}

impl Schema {
    pub fn find(&self, name: &str) -> Option<usize> {
        find_name(name, self.columns.iter().map(|column| column.name.as_str()))
    }

    pub fn position(&self, name: &str) -> Result<usize> {
        self.find(name).ok_or_else(|| {
            let hint = jobdeck_model::name::did_you_mean(name, self.columns.iter().map(|column| column.name.as_str()));
            Error::new(format!("There is no column `{name}`.{hint}"))
        })
    }

    /// These columns, in this order. The key is kept if it is among them.
    pub fn select(&self, positions: &[usize]) -> Self {
        let key = self.key.iter().map(|part| positions.iter().position(|position| position == part));
        Self {
            columns: positions.iter().map(|&position| self.columns[position].clone()).collect(),
            key: key.collect::<Option<_>>().unwrap_or_default(),
            is_guessed: self.is_guessed,
        }
    }

    pub fn key_names(&self) -> Vec<String> {
        self.key.iter().map(|&part| self.columns[part].name.clone()).collect()
    }
}

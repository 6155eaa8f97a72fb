//! What the server tells of its tables.

use mysql::{Row, prelude::FromValue};

use super::{
    ddl, quoting,
    session::{Outcome, Session},
    types::SqlType,
};
use crate::{
    Error, Result,
    connectors::{Existing, Listed},
    data::{Column, Schema, TableName},
    sql::Reference,
};

pub const NO_SUCH_TABLE: u16 = 1146;
const UNDER_DDL: u16 = 1684;

pub struct Described {
    pub column: Column,
    pub kind: SqlType,
    /// Empty unless it holds text.
    pub collation: String,
    is_generated: bool,
    is_inexact: bool,
}

pub fn tables(session: &mut Session) -> Result<Vec<Listed>> {
    let found = session.query::<(String, bool, Option<u64>, Option<u64>)>(
        "SELECT TABLE_NAME, TABLE_TYPE LIKE '%VIEW', TABLE_ROWS, DATA_LENGTH FROM information_schema.TABLES \
         WHERE TABLE_SCHEMA = DATABASE() AND TABLE_TYPE NOT IN ('SEQUENCE', 'TEMPORARY')",
    )?;
    let listed =
        |(name, is_view, rows, bytes)| Listed { table: TableName { schema: None, name }, is_view, rows, bytes };
    Ok(found.into_iter().map(listed).collect())
}

pub fn created(session: &mut Session, table: &TableName) -> Result<String> {
    let about = about("TABLE_SCHEMA", "TABLE_NAME", table);
    let sql = format!("SELECT CAST(CREATE_TIME AS CHAR) FROM information_schema.TABLES WHERE {about}");
    Ok(session.query::<Option<String>>(&sql)?.into_iter().flatten().collect())
}

pub fn describe(session: &mut Session, table: &TableName) -> Result<Schema> {
    match columns(session, table) {
        Ok(described) => schema(session, table, described),
        Err(fault) if fault.code == NO_SUCH_TABLE => {
            let known = tables(session)?;
            let hint =
                jobdeck_model::name::did_you_mean(&table.name, known.iter().map(|each| each.table.name.as_str()));
            Err(Error::new(format!("There is no table `{table}` in the database {}.{hint}", session.server.database)))
        }
        Err(fault) => Err(fault.into()),
    }
}

pub fn inspect(session: &mut Session, table: &TableName) -> Result<Option<Existing>> {
    let mut described = match columns(session, table) {
        Err(fault) if fault.code == NO_SUCH_TABLE => return Ok(None),
        outcome => outcome?,
    };
    refuse_untransactional(session, table)?;
    described.retain(|each| !each.is_generated);
    let inexact_columns =
        described.iter().filter(|each| each.is_inexact).map(|each| each.column.name.clone()).collect();
    let parents = session.query::<(String, String)>(&format!(
        "SELECT DISTINCT REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME FROM information_schema.KEY_COLUMN_USAGE \
         WHERE {} AND REFERENCED_TABLE_NAME IS NOT NULL",
        about("TABLE_SCHEMA", "TABLE_NAME", table)
    ))?;
    Ok(Some(Existing {
        schema: schema(session, table, described)?,
        has_rows: !session.query::<u8>(&format!("SELECT 1 FROM {} LIMIT 1", quoting::table(table)))?.is_empty(),
        inexact_columns,
        parents: parents.into_iter().map(|(database, name)| table_in(session, database, name)).collect(),
    }))
}

pub fn references_to(session: &mut Session, parent: &TableName) -> Result<Vec<Reference>> {
    let parts = session.query::<(String, String, String, String, String)>(&format!(
        "SELECT TABLE_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, COLUMN_NAME, REFERENCED_COLUMN_NAME \
         FROM information_schema.KEY_COLUMN_USAGE WHERE {} ORDER BY 1, 2, 3",
        about("REFERENCED_TABLE_SCHEMA", "REFERENCED_TABLE_NAME", parent)
    ))?;
    let constraints = parts.chunk_by(|a, b| (&a.0, &a.1, &a.2) == (&b.0, &b.1, &b.2));
    Ok(constraints
        .map(|parts| Reference {
            child: table_in(session, parts[0].0.clone(), parts[0].1.clone()),
            columns: parts.iter().map(|part| (part.3.clone(), part.4.clone())).collect(),
        })
        .collect())
}

/// Each column's definition as `CREATE TABLE` would write it, on a line that starts with its name.
pub fn definitions(session: &mut Session, table: &TableName) -> Outcome<String> {
    let shown = session.query::<Row>(&format!("SHOW CREATE TABLE {}", quoting::table(table)))?;
    Ok(shown.first().map(|row| text(row, 1)).unwrap_or_default())
}

pub fn columns(session: &mut Session, table: &TableName) -> Outcome<Vec<Described>> {
    let show = format!("SHOW FULL COLUMNS FROM {}", quoting::table(table));
    let rows = match session.query::<Row>(&show) {
        // SHOW does not wait for a table that is being created or altered, and SELECT does.
        Err(fault) if fault.code == UNDER_DDL => {
            session.query::<u8>(&format!("SELECT 1 FROM {} LIMIT 0", quoting::table(table)))?;
            session.query(&show)?
        }
        rows => rows?,
    };
    // MariaDB's JSON shows only as a check on a long text.
    let may_be_json = |row: &Row| text(row, 1) == "longtext" && text(row, 2) == "utf8mb4_bin";
    let checks = match session.server.is_mariadb && rows.iter().any(may_be_json) {
        true => session.query::<String>(&format!(
            "SELECT CHECK_CLAUSE FROM information_schema.CHECK_CONSTRAINTS WHERE {}",
            about("CONSTRAINT_SCHEMA", "TABLE_NAME", table)
        ))?,
        false => Vec::new(),
    };
    let described = rows.iter().map(|row| {
        let [name, spelled, collation, nullable, extra] = [0, 1, 2, 3, 6].map(|at| text(row, at));
        let is_json = may_be_json(row) && checks.contains(&format!("json_valid({})", quoting::name(&name)));
        let kind = if is_json { SqlType::JsonText } else { SqlType::parse(&spelled) };
        let is_collated = matches!(kind, SqlType::Text(_) | SqlType::Enum(_) | SqlType::Set(_));
        let own = Some(&*collation).filter(|&own| is_collated && own != ddl::collation(&session.server));
        // Other binary collations ignore trailing spaces.
        let is_exact = collation.ends_with("_nopad_bin") || collation.ends_with("_0900_bin");
        Described {
            column: kind.column(&name, nullable == "YES", own),
            is_generated: extra.contains("VIRTUAL GENERATED") || extra.contains("STORED GENERATED"),
            is_inexact: matches!(kind, SqlType::Text(_) | SqlType::JsonText) && !is_exact,
            kind,
            collation,
        }
    });
    Ok(described.collect())
}

/// The key is the primary one, or else the first unique index whose columns are all there and never NULL.
fn schema(session: &mut Session, table: &TableName, described: Vec<Described>) -> Result<Schema> {
    let columns: Vec<Column> = described.into_iter().map(|each| each.column).collect();
    let parts = session.query::<Row>(&format!("SHOW INDEX FROM {} WHERE Non_unique = 0", quoting::table(table)))?;
    let position = |part: &Row| {
        let name = text(part, 4);
        columns.iter().position(|column| column.name == name && !column.nullable)
    };
    let key = parts.chunk_by(|a, b| a[2] == b[2]).find_map(|index| index.iter().map(position).collect());
    Ok(Schema { columns, key: key.unwrap_or_default(), is_guessed: false })
}

fn refuse_untransactional(session: &mut Session, table: &TableName) -> Result<()> {
    let engines = session.query::<(Option<String>, Option<String>)>(&format!(
        "SELECT t.ENGINE, (SELECT e.TRANSACTIONS FROM information_schema.ENGINES AS e WHERE e.ENGINE = t.ENGINE) \
         FROM information_schema.TABLES AS t WHERE {}",
        about("TABLE_SCHEMA", "TABLE_NAME", table)
    ))?;
    let message = match engines.first() {
        Some((None, _)) => "It is a view, and Jobdeck writes only to tables. Choose another destination name.".into(),
        Some((Some(engine), transactions)) if transactions.as_deref() != Some("YES") => format!(
            "Its engine, {engine}, cannot undo a failed run. Change that with ALTER TABLE {} ENGINE = InnoDB.",
            quoting::table(table)
        ),
        _ => return Ok(()),
    };
    Err(Error::new(message).in_table(table))
}

/// A condition that these two columns of the catalog name the table.
pub fn about(database: &str, name: &str, table: &TableName) -> String {
    let (schema, own) =
        (table.schema.as_deref().map_or("DATABASE()".into(), quoting::text), quoting::text(&table.name));
    // The catalog can ignore letter case where the tables' names do not.
    format!(
        "{database} = {schema} AND {name} = {own} AND (@@lower_case_table_names > 0 OR {name} = CAST({own} AS BINARY))"
    )
}

fn table_in(session: &Session, database: String, name: String) -> TableName {
    TableName { schema: Some(database).filter(|database| *database != session.server.database), name }
}

/// Empty for NULL.
pub fn text(row: &Row, at: usize) -> String {
    let bytes = row.as_ref(at).and_then(|value| Vec::<u8>::from_value_opt(value.clone()).ok());
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
}

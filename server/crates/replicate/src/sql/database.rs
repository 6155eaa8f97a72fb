//! What differs between SQL databases. `Sql` builds the source and the destination on top of it.

use crate::{
    Dialect, Result,
    connectors::{Birth, Existing, Listed, Mapped, Mark, Naming, Relation, Rows, Scale, Selection},
    data::{Batch, Column, Schema, TableName},
    stream::Alteration,
};

/// A table as a statement names it, and what is known of it.
pub struct Loadable<'a> {
    /// Quoted.
    pub name: &'a str,
    pub schema: &'a Schema,
    /// `create` has made it for this transaction.
    pub is_new: bool,
}

/// A foreign key that refers to some table.
pub struct Reference {
    pub child: TableName,
    /// Pairs of the child's column and the parent's.
    pub columns: Vec<(String, String)>,
}

/// The methods that share a name with one of `Source` or `Destination` mean the same.
pub trait Database: Send {
    fn identity(&mut self) -> Result<String>;
    fn birth(&mut self, table: Option<&TableName>) -> Result<Birth>;
    fn tables(&mut self) -> Result<Vec<Listed>>;
    /// A query has no key, and its columns allow NULL.
    fn describe(&mut self, relation: &Relation) -> Result<Schema>;
    fn inspect(&mut self, table: &TableName) -> Result<Option<Existing>>;
    fn references_to(&mut self, parent: &TableName) -> Result<Vec<Reference>>;
    fn now(&mut self, column: &Column) -> Result<Mark>;
    fn open_transactions(&mut self) -> Result<Option<Vec<String>>>;

    fn naming(&self) -> Naming;
    fn column_for(&self, source: &Column, key_columns: usize) -> Mapped;
    fn fit_row(&self, _columns: &mut [Mapped], _key: &[usize]) {}
    fn holds(&self, column: &Column, other: &Column) -> bool {
        column.kind.holds(other.kind)
    }
    fn holds_zero_dates(&self) -> bool {
        false
    }
    fn lock(&mut self, table: &TableName) -> Result<bool>;
    fn unlock(&mut self, table: &TableName) -> Result<()>;

    /// One statement. Gives the rows that it changed.
    fn execute(&mut self, sql: &str) -> Result<u64>;
    fn dialect(&self) -> Dialect;
    /// That of a `script`, which has the server's own settings.
    fn script_dialect(&mut self) -> Result<Dialect> {
        Ok(self.dialect())
    }
    /// A user's statements, as typed. Gives the rows that they changed.
    fn script(&mut self, sql: &str) -> Result<u64>;
    /// Reads these columns by `SELECT … FROM {from}`, where `from` may go on with WHERE and LIMIT. A value that is not
    /// of its column's type is an error that names the column and the row.
    fn read(&mut self, schema: &Schema, from: &str, rows: &mut Rows<'_>) -> Result<()>;
    /// As `read`, where `from` is this selection's.
    fn read_selection(&mut self, selection: &Selection, from: &str, rows: &mut Rows<'_>) -> Result<()> {
        self.read(&selection.schema, from, rows)
    }
    /// Adds rows by the database's bulk path, within the open transaction. A value that the database would change,
    /// or a key that comes twice, is an error that names the column and the row.
    fn load(&mut self, table: &Loadable<'_>, batches: &mut dyn Iterator<Item = Result<Batch>>) -> Result<()>;

    /// Whether creating and altering tables is part of a transaction. If not, that is done before it begins.
    fn has_transactional_ddl(&self) -> bool;
    /// Whether a transaction here and the read that feeds it could wait for each other, as in one SQLite file.
    fn blocks_its_source(&mut self) -> Result<bool> {
        Ok(false)
    }
    fn begin(&mut self) -> Result<()>;
    fn roll_back_to(&mut self, savepoint: &str) -> Result<()> {
        self.execute(&format!("ROLLBACK TO SAVEPOINT {savepoint}")).map(drop)
    }
    /// Creates the table, and its schema if need be. The primary key may be left to `finish`.
    fn create(&mut self, table: &TableName, schema: &Schema) -> Result<()>;
    /// As `create`, for a table that only this connection sees, and without ending a transaction. Gives its quoted name.
    fn create_temporary(&mut self, name: &str, schema: &Schema) -> Result<String>;
    /// Follows the last `load` of a new or temporary table: builds its key, and tells the planner its size.
    fn finish(&mut self, table: &Loadable<'_>) -> Result<()>;
    /// Must not end a transaction.
    fn drop_temporary(&mut self, quoted: &str) -> Result<()>;
    /// An empty temporary table, which may be left from an earlier call with the same name and schema.
    fn empty_stage(&mut self, name: &str, schema: &Schema) -> Result<String> {
        self.create_temporary(name, schema)
    }
    /// Tells the planner the size of such a table, if it would not know.
    fn measure_stage(&mut self, _quoted: &str) -> Result<()> {
        Ok(())
    }
    fn alter(&mut self, table: &TableName, alteration: &Alteration) -> Result<()>;

    fn quote(&self, name: &str) -> String {
        format!("\"{}\"", name.replace('"', "\"\""))
    }
    fn quote_table(&self, table: &TableName) -> String {
        self.quote(&table.name)
    }
    /// What follows FROM to select the rows that count as this source table's.
    fn rows_of(&mut self, table: &TableName) -> Result<String> {
        Ok(self.quote_table(table))
    }
    /// Text as a literal.
    fn literal(&self, text: &str) -> String {
        format!("'{}'", text.replace('\'', "''"))
    }
    /// A condition that holds unless two cells of this column are the very same, NULLs included: it tells `a` from
    /// `A` and `1.0` from `1.00`, and works for types that have no equality.
    fn differs(&self, column: &Column, left: &str, right: &str) -> String;
    /// What follows UPDATE to update `{table} t` from `{stage} s`, giving quoted columns these values where `condition` holds.
    fn update_from(&self, table: &str, stage: &str, values: &[(String, String)], condition: &str) -> String {
        let assignments: Vec<_> = values.iter().map(|(column, value)| format!("{column} = {value}")).collect();
        format!("{table} AS t SET {} FROM {stage} AS s WHERE {condition}", assignments.join(", "))
    }
    /// A statement that deletes the rows of `{table} t` for which `condition` holds with a row of `{stage} s`. It reads
    /// no more of the table than it must. `key` is the table's, quoted.
    fn delete_joined(&self, table: &str, key: &[String], stage: &str, condition: &str) -> String;
    /// The opposite of `differs` for two cells that are not NULL, in a form that a join can hash or look up.
    fn is_same(&self, column: &Column, left: &str, right: &str) -> String {
        format!("{left} = {right} AND NOT ({})", self.differs(column, left, right))
    }
    /// What must follow INSERT or UPDATE so that a conflict in this table is an error, whatever the table declares.
    fn on_conflict(&mut self, _quoted: &str) -> Result<&'static str> {
        Ok("")
    }
    /// Whether a trigger of this table could pass over a row without an error.
    fn may_drop_rows(&mut self, _quoted: &str) -> Result<bool> {
        Ok(false)
    }
    /// Whether the column can take a new value by itself when an UPDATE does not set it.
    fn may_update_itself(&self, _column: &Column) -> bool {
        false
    }
    /// What stands between an INSERT's columns and its SELECT.
    fn insert_modifier(&self) -> &'static str {
        ""
    }

    fn scale(&self, column: &Column) -> Option<Scale> {
        super::marks::scale(column.kind)
    }
    /// The expression by which a check column is compared, and its type: an integer, a date or a timestamp. It is
    /// NULL where a value has no mark. Zero dates may instead sort before the year 1.
    fn marked(&self, column: &Column) -> (String, Column) {
        (self.quote(&column.name), column.clone())
    }
    /// A condition on a check column. `operator` is `>=` or `<`.
    fn compare(&self, column: &Column, operator: &str, mark: Mark) -> String {
        let (marked, Column { kind, .. }) = self.marked(column);
        format!("{marked} {operator} {}", super::marks::literal(mark, kind))
    }
}

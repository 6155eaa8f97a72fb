//! What a database says of its tables and transactions, to any user.

use tokio_postgres::Row;

use super::{
    DEFAULT_SCHEMA,
    faults::failure,
    quote_table,
    session::{READER_NAME, Session},
    types::Catalogued,
};
use crate::{
    Error, Result,
    connectors::{Existing, Listed},
    data::{Column, Schema, TableName},
    sql::Reference,
};

/// Children that add no columns are partitions of an older kind, and are read through their parent. Where some
/// descendant adds one, the parent stands apart: it gives only its own rows, and its children are tables of their own.
pub const APART: &str = "WITH RECURSIVE apart(oid) AS (
        SELECT inhparent FROM pg_inherits JOIN pg_class parent ON parent.oid = inhparent AND parent.relkind = 'r'
        WHERE EXISTS (SELECT FROM pg_attribute own WHERE attrelid = inhrelid AND NOT attisdropped AND NOT EXISTS (
            SELECT FROM pg_attribute WHERE attrelid = inhparent AND attname = own.attname))
        UNION SELECT inhparent FROM pg_inherits JOIN apart ON apart.oid = inhrelid)";

/// A domain's base type stands in for it. `to_regclass` would refuse a user who may not use the schema.
const COLUMNS: &str = "SELECT a.attname::text AS name, base.oid, base.modifier, format_type(base.oid, base.modifier),
        a.attnotnull, array_position(k.conkey, a.attnum) AS key_part, a.attgenerated <> '' AS is_generated,
        coalesce(NOT o.collisdeterministic, false) OR base.oid::regtype::text ~ '(^|[.])citext$' AS is_inexact,
        c.relkind IN ('r', 'p') AS is_table
    FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
    LEFT JOIN pg_collation o ON o.oid = a.attcollation,
    LATERAL (WITH RECURSIVE chain(oid, modifier, depth) AS (
            SELECT a.atttypid, a.atttypmod, 0
            UNION ALL SELECT typbasetype, typtypmod, depth + 1 FROM chain JOIN pg_type USING (oid) WHERE typtype = 'd')
        SELECT * FROM chain ORDER BY depth DESC LIMIT 1) base
    WHERE c.relnamespace = to_regnamespace(quote_ident((parse_ident($1))[1])) AND c.relname = (parse_ident($1))[2]::name
    ORDER BY a.attnum";

pub fn tables(session: &mut Session) -> Result<Vec<Listed>> {
    let sql = format!(
        "{APART}, tree(root, oid) AS (
            SELECT c.oid, c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^(pg_|information_schema$)'
                AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid AND inhparent NOT IN (TABLE apart))
            UNION SELECT root, inhrelid FROM tree JOIN pg_inherits ON inhparent = tree.oid
            WHERE inhparent NOT IN (TABLE apart))
        SELECT n.nspname::text, c.relname::text, c.relkind NOT IN ('r', 'p'), size.rows, size.bytes
        FROM (SELECT root, sum(reltuples::int8) FILTER (WHERE reltuples >= 0)::int8 AS rows,
                nullif(sum(relpages), 0) * current_setting('block_size')::int8 AS bytes
            FROM tree LEFT JOIN pg_class part ON part.oid = tree.oid AND part.relkind <> 'p' GROUP BY root) size
        JOIN pg_class c ON c.oid = size.root JOIN pg_namespace n ON n.oid = c.relnamespace"
    );
    let listed = |row: &Row| {
        let [rows, bytes] = [3, 4].map(|at| row.get::<_, Option<i64>>(at).map(i64::unsigned_abs));
        Listed { table: table_in(row), is_view: row.get(2), rows, bytes }
    };
    Ok(session.rows(&sql, &[])?.iter().map(listed).collect())
}

pub fn stands_apart(session: &mut Session, table: &TableName) -> Result<bool> {
    let sql = format!("{APART} SELECT EXISTS (SELECT FROM apart WHERE oid = to_regclass($1))");
    session.value(&sql, &[&quote_table(table)])
}

pub fn describe(session: &mut Session, table: &TableName) -> Result<Schema> {
    let rows = session.rows(COLUMNS, &[&quote_table(table)])?;
    if rows.is_empty() {
        return Err(Error::new("There is no such table, or it has no columns. Check its name and schema."));
    }
    Ok(schema_of(&rows, Catalogued::portable_column))
}

pub fn describe_query(session: &mut Session, query: &str) -> Result<Schema> {
    let sql = format!("SELECT * FROM ({query}\n) AS q");
    let (runtime, client) = session.client(&sql)?;
    let statement = runtime.block_on(client.prepare(&sql)).map_err(failure)?;
    let found = statement.columns();
    let calls = found.iter().map(|each| format!("format_type({}, {})", each.type_().oid(), each.type_modifier()));
    let spellings: Vec<String> =
        session.value(&format!("SELECT ARRAY[{}]::text[]", calls.collect::<Vec<_>>().join(", ")), &[])?;
    let mut columns: Vec<Column> = Vec::new();
    for (each, sql) in found.iter().zip(spellings) {
        if columns.iter().any(|earlier| earlier.name == each.name()) {
            return Err(
                Error::new("The query has two columns of this name. Rename one with AS.").in_column(each.name())
            );
        }
        columns.push(
            Catalogued { oid: each.type_().oid(), modifier: each.type_modifier(), sql }.portable_column(each.name()),
        );
    }
    Ok(Schema { columns, ..Schema::default() })
}

pub fn inspect(session: &mut Session, table: &TableName) -> Result<Option<Existing>> {
    let quoted = quote_table(table);
    let mut rows = session.rows(COLUMNS, &[&quoted])?;
    let Some(first) = rows.first() else { return Ok(None) };
    if !first.get::<_, bool>("is_table") {
        return Err(Error::new("The destination has a view or an index of this name. Choose another name."));
    }
    rows.retain(|row| !row.get::<_, bool>("is_generated"));
    let parents = "SELECT DISTINCT n.nspname::text, c.relname::text FROM pg_constraint k
        JOIN pg_class c ON c.oid = k.confrelid JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE k.conrelid = to_regclass($1) AND k.conparentid = 0";
    Ok(Some(Existing {
        schema: schema_of(&rows, Catalogued::column),
        has_rows: session.value(&format!("SELECT EXISTS (SELECT FROM {quoted})"), &[])?,
        inexact_columns: rows.iter().filter(|row| row.get("is_inexact")).map(|row| row.get("name")).collect(),
        parents: session.rows(parents, &[&quoted])?.iter().map(table_in).collect(),
    }))
}

pub fn references_to(session: &mut Session, parent: &TableName) -> Result<Vec<Reference>> {
    let names = |table: &str, numbers: &str| {
        format!(
            "ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = {table} AND attnum = ANY ({numbers})
             ORDER BY array_position({numbers}, attnum))"
        )
    };
    let sql = format!(
        "SELECT n.nspname::text, c.relname::text, {}, {} FROM pg_constraint k
         JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace n ON n.oid = c.relnamespace
         WHERE k.confrelid = to_regclass($1) AND k.conparentid = 0",
        names("k.conrelid", "k.conkey"),
        names("k.confrelid", "k.confkey")
    );
    let reference = |row: &Row| {
        let [own, referred] = [2, 3].map(|at| row.get::<_, Vec<String>>(at));
        Reference { child: table_in(row), columns: own.into_iter().zip(referred).collect() }
    };
    Ok(session.rows(&sql, &[&quote_table(parent)])?.iter().map(reference).collect())
}

pub fn has_heirs(session: &mut Session, quoted: &str) -> Result<bool> {
    session.value("SELECT relhassubclass AND relkind = 'r' FROM pg_class WHERE oid = to_regclass($1)", &[quoted])
}

pub fn refers_to_itself(session: &mut Session, quoted: &str) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT FROM pg_constraint WHERE conrelid = to_regclass($1) AND confrelid = conrelid)";
    session.value(sql, &[quoted])
}

/// Every transaction holds a lock on its virtual id, and from its first write also one on its real id. Both are names:
/// a prepared transaction keeps the first until the server restarts, and the second for good. Autovacuum has no user.
pub fn open_transactions(session: &mut Session) -> Result<Option<Vec<String>>> {
    let sql = "SELECT CASE WHEN NOT pg_is_in_recovery() THEN ARRAY(
        SELECT DISTINCT name FROM pg_locks l, unnest(ARRAY[l.virtualtransaction, l.transactionid::text]) AS name
        WHERE l.locktype IN ('virtualxid', 'transactionid') AND l.mode = 'ExclusiveLock' AND l.granted
            AND name IS NOT NULL AND l.pid IS DISTINCT FROM pg_backend_pid()
            AND (l.pid IS NULL OR l.pid IN (SELECT pid FROM pg_stat_activity
                WHERE datname = current_database() AND usesysid IS NOT NULL AND application_name <> $1))
            AND NOT EXISTS (SELECT FROM pg_prepared_xacts p
                WHERE p.transaction = l.transactionid AND p.database <> current_database())) END";
    session.value(sql, &[READER_NAME])
}

fn schema_of(rows: &[Row], column: fn(&Catalogued, &str) -> Column) -> Schema {
    let columns = rows.iter().map(|row| {
        let found = Catalogued { oid: row.get("oid"), modifier: row.get("modifier"), sql: row.get("format_type") };
        Column { nullable: !row.get::<_, bool>("attnotnull"), ..column(&found, row.get("name")) }
    });
    let part = |position: &usize| rows[*position].get::<_, Option<i32>>("key_part");
    let mut key: Vec<usize> = (0..rows.len()).filter(|position| part(position).is_some()).collect();
    key.sort_by_key(part);
    Schema { columns: columns.collect(), key, is_guessed: false }
}

fn table_in(row: &Row) -> TableName {
    TableName { schema: Some(row.get(0)).filter(|schema| schema != DEFAULT_SCHEMA), name: row.get(1) }
}

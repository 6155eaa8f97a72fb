//! The relations that make up the captured tables: each table itself, and its partitions.

use serde::Deserialize;

use super::{
    super::{catalog::APART, quote_table},
    Server,
};
use crate::{Error, Result, capture::Captured};

/// From this version on, the log has the values of stored generated columns.
pub const SENDS_GENERATED: i32 = 180_000;

const MEMBERS: &str = "tree(number, oid, is_root) AS (
        SELECT n::int4 - 1, c.oid, true
        FROM json_array_elements_text($1::json) WITH ORDINALITY given(name, n), parse_ident(name) part, pg_class c
        WHERE c.relnamespace = to_regnamespace(quote_ident(part[1])) AND c.relname = part[2]::name
        UNION SELECT number, inhrelid, false FROM tree JOIN pg_inherits ON inhparent = tree.oid
        WHERE inhparent NOT IN (TABLE apart))
    SELECT to_json(member)::text FROM (SELECT number AS table, c.oid::int8, c.relkind AS kind, is_root,
        format('%I.%I', n.nspname, c.relname) AS name, c.relpersistence = 'p' AS is_logged,
        quote_ident(o.rolname) AS owner, o.rolsuper AS owner_is_superuser, pg_has_role(o.oid, 'USAGE') AS is_owned,
        NOT is_root OR has_any_column_privilege(c.oid, 'SELECT') AS is_readable,
        quote_ident(n.nspname) AS schema, has_schema_privilege(n.oid, 'USAGE') AS is_schema_usable,
        is_root AND c.relforcerowsecurity AND row_security_active(c.oid) AS hides_rows,
        CASE c.relreplident WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING' ELSE coalesce((SELECT 'USING INDEX ' ||
            quote_ident(relname) FROM pg_class WHERE oid = i.indexrelid AND c.relreplident = 'i'), 'DEFAULT') END AS identity,
        ARRAY(SELECT attname FROM pg_attribute
            WHERE attrelid = c.oid AND attnum = ANY (i.indkey[0:i.indnkeyatts - 1])) AS identifying,
        ARRAY(SELECT attname FROM pg_attribute JOIN pg_index ON indrelid = attrelid AND attnum = ANY (indkey)
            WHERE attrelid = c.oid AND indisprimary AND NOT indimmediate) AS deferrable_key,
        (SELECT r.oid::int8 FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid
            WHERE pubname = $2 AND prrelid = c.oid) AS entry,
        ARRAY(SELECT to_json(attribute) FROM (SELECT attname AS name, attnum || '.' || a.xmin AS version,
                atttypid::int8 AS type_oid, atttypmod AS modifier, format_type(atttypid, atttypmod) AS declared,
                nullif(attcollation, 0)::regcollation::text AS collation,
                t.typtype = 'e' OR atttypid = ANY ('{text,varchar,bpchar,json,jsonb}'::regtype[]) AS sends_text,
                attgenerated::text AS generated, CASE WHEN attgenerated <> '' THEN (SELECT pg_get_expr(adbin, adrelid)
                    FROM pg_attrdef WHERE adrelid = attrelid AND adnum = attnum) END AS expression
            FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid
            WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum) attribute) AS attributes
    FROM tree JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_roles o ON o.oid = c.relowner
    LEFT JOIN pg_index i ON i.indrelid = c.oid AND i.indimmediate AND i.indisvalid
        AND CASE c.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END
    ORDER BY 1, 2) member";

#[derive(Deserialize)]
pub struct Member {
    /// The position of the captured table.
    pub table: usize,
    pub oid: u32,
    pub kind: char,
    pub is_root: bool,
    /// Quoted, as are the schema and the owner.
    pub name: String,
    pub schema: String,
    pub is_logged: bool,
    pub owner: String,
    pub owner_is_superuser: bool,
    pub is_owned: bool,
    pub is_readable: bool,
    pub is_schema_usable: bool,
    /// From this user by row-level security, even with the owner's rights.
    pub hides_rows: bool,
    /// What follows REPLICA IDENTITY, and the columns by which the log then names an old row.
    pub identity: String,
    identifying: Vec<String>,
    pub deferrable_key: Vec<String>,
    /// Its entry in the publication.
    pub entry: Option<u32>,
    pub attributes: Vec<Attribute>,
}

#[derive(Deserialize)]
pub struct Attribute {
    pub name: String,
    /// New whenever the column is altered, which can rewrite its values and leave no record of that.
    pub version: String,
    pub type_oid: u32,
    pub modifier: i32,
    pub declared: String,
    pub collation: Option<String>,
    /// Its binary form is its text, but for the version byte of `jsonb`.
    pub sends_text: bool,
    pub generated: String,
    pub expression: Option<String>,
}

pub fn of(server: &mut Server, tables: &[Captured]) -> Result<Vec<Member>> {
    let names: Vec<_> = tables.iter().map(|each| quote_table(&each.table)).collect();
    let names = serde_json::to_string(&names).expect("names are JSON");
    let rows = server.database.0.rows(&format!("{APART}, {MEMBERS}"), &[&names, &server.publication.0])?;
    let members = rows.iter().map(|row| serde_json::from_str(row.get(0))).collect::<serde_json::Result<_>>();
    members.map_err(|fault| Error::caused("Cannot read PostgreSQL's catalog", &fault))
}

impl Member {
    /// Partitions are published one by one. A new one then never makes the application's updates fail for want of a
    /// replica identity, and a TRUNCATE of one is seen.
    pub fn has_rows(&self) -> bool {
        self.kind == 'r'
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    /// Whether the log must be made to hold whole old rows: to find a row or its host, or to compute a generated column.
    pub fn lacks_identity(&self, tables: &[Captured], version: i32) -> bool {
        let Captured { schema, watched, .. } = &tables[self.table];
        let is_keyed = !schema.key.is_empty() && schema.key_names().iter().all(|name| self.identifying.contains(name));
        let mut attributes = schema.columns.iter().filter_map(|column| self.attribute(&column.name));
        let computes = version < SENDS_GENERATED && attributes.any(|attribute| attribute.expression.is_some());
        self.has_rows() && self.identity != "FULL" && (!is_keyed || computes || !watched.is_empty())
    }
}

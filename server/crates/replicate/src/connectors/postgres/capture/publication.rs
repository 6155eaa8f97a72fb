//! The publication, which says whose changes the log gives. Its comment lists the replica identities that were
//! changed for it, as they were before.

use std::{collections::BTreeMap, fmt};

use xxhash_rust::xxh3::xxh3_128;

use super::{
    super::session::Session,
    Server, literal,
    members::{self, Member, SENDS_GENERATED},
};
use crate::{Result, capture::Captured};

/// Changing a replica identity waits for the table's users, and those who come later wait behind it.
const BEGIN: &str = "BEGIN; SET LOCAL lock_timeout = '2s'";
const EVERY_CHANGE: &str = "publish = 'insert, update, delete, truncate'";

pub struct Publication(pub String);

/// By each table's OID.
type Identities = BTreeMap<u32, String>;

struct Found {
    version: String,
    is_complete: bool,
    identities: Identities,
    /// Each table's OID and quoted name.
    tables: Vec<(u32, String)>,
}

/// Gives each table's epoch.
pub fn set_up(server: &mut Server, tables: &[Captured]) -> Result<Vec<String>> {
    let mut members = members::of(server, tables)?;
    let Server { database, publication, slot, version, .. } = server;
    let (session, name) = (&mut database.0, &publication.0);
    let (found, mut statements) = (publication.find(session)?, Vec::new());
    let generated = if *version >= SENDS_GENERATED { ", publish_generated_columns = stored" } else { "" };
    match &found {
        Some(found) if found.is_complete => {}
        Some(_) => statements.push(format!("ALTER PUBLICATION {name} SET ({EVERY_CHANGE}{generated})")),
        None => {
            // A slot cannot decode from before its publication.
            slot.remove(session)?;
            statements.push(format!("CREATE PUBLICATION {name} WITH ({EVERY_CHANGE}{generated})"));
        }
    }
    let (mut identities, mut gone) =
        found.as_ref().map(|it| (it.identities.clone(), it.tables.clone())).unwrap_or_default();
    gone.retain(|(oid, _)| members.iter().all(|member| member.oid != *oid));
    statements.extend(gone.iter().map(|(_, table)| format!("ALTER PUBLICATION {name} DROP TABLE ONLY {table}")));
    statements
        .extend(publication.restore(session, &mut identities, &gone)?.into_iter().map(|(_, statement)| statement));
    for member in members.iter().filter(|member| member.lacks_identity(tables, *version)) {
        identities.insert(member.oid, member.identity.clone());
        statements.push(format!("ALTER TABLE ONLY {} REPLICA IDENTITY FULL", member.name));
    }
    let added: BTreeMap<u32, &String> =
        members.iter().filter(|it| it.has_rows() && it.entry.is_none()).map(|it| (it.oid, &it.name)).collect();
    if !added.is_empty() {
        // Whichever capture is the last to need an identity puts it back.
        identities.extend(others_identities(session)?.into_iter().filter(|(oid, _)| added.contains_key(oid)));
        statements.extend(added.values().map(|table| format!("ALTER PUBLICATION {name} ADD TABLE ONLY {table}")));
    }
    let mut version = found.map(|found| found.version);
    if !statements.is_empty() {
        statements.push(publication.comment(&identities));
        transact(session, &statements)?;
        version = publication.find(session)?.map(|found| found.version);
        members = members::of(server, tables)?;
    }
    Ok((0..tables.len()).map(|table| epoch(&version, &members, table, &tables[table])).collect())
}

/// A partition that is attached or dropped brings or takes rows without a record, so it too makes a new one.
fn epoch(publication: &Option<String>, members: &[Member], position: usize, table: &Captured) -> String {
    let facts = members.iter().filter(|member| member.table == position).map(|member| {
        let attributes = table.schema.columns.iter().map(|column| Some(&member.attribute(&column.name)?.version));
        (member.oid, member.entry, attributes.collect::<Vec<_>>())
    });
    format!(
        "{:032x}",
        xxh3_128(&serde_json::to_vec(&(publication, facts.collect::<Vec<_>>())).expect("these are JSON"))
    )
}

fn others_identities(session: &mut Session) -> Result<Identities> {
    let sql = "SELECT obj_description(oid, 'pg_publication') FROM pg_publication WHERE pubname ~ '^jobdeck_'";
    Ok(session.rows(sql, &[])?.iter().flat_map(|row| identities(row.get(0))).collect())
}

/// Whoever may write a comment must not be able to make this user run a statement.
fn identities(comment: Option<&str>) -> Identities {
    let is_name = |name: &str| match name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(quoted) => !quoted.replace("\"\"", "").contains('"'),
        None => name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_'),
    };
    let mut identities: Identities = serde_json::from_str(comment.unwrap_or_default()).unwrap_or_default();
    identities.retain(|_, identity| is_name(identity.strip_prefix("USING INDEX ").unwrap_or(identity)));
    identities
}

fn transact(session: &mut Session, statements: &[String]) -> Result<()> {
    let outcome = session.execute(&format!("{BEGIN}; {}; COMMIT", statements.join("; ")));
    outcome.map(drop).inspect_err(|_| drop(session.execute("ROLLBACK")))
}

impl Publication {
    pub fn exists(&self, session: &mut Session) -> Result<bool> {
        Ok(self.find(session)?.is_some())
    }

    /// Says what that has removed.
    pub fn remove(&self, session: &mut Session) -> Result<Vec<String>> {
        let Some(Found { mut identities, tables, .. }) = self.find(session)? else { return Ok(Vec::new()) };
        let (restored, mut statements): (Vec<_>, Vec<_>) =
            self.restore(session, &mut identities, &tables)?.into_iter().unzip();
        statements.insert(0, format!("DROP PUBLICATION {}", self.0));
        transact(session, &statements)?;
        let restored = restored.iter().map(|table| format!("REPLICA IDENTITY FULL on {table}"));
        Ok([self.to_string()].into_iter().chain(restored).collect())
    }

    /// Commits a write that changes nothing, which takes all the log before it to disk.
    pub fn flush_log(&self, session: &mut Session) -> Result<()> {
        let identities = self.find(session)?.map(|found| found.identities).unwrap_or_default();
        transact(session, &["SET LOCAL synchronous_commit = local".into(), self.comment(&identities)])
    }

    fn comment(&self, identities: &Identities) -> String {
        let text = serde_json::to_string(identities).expect("identities are JSON");
        format!("COMMENT ON PUBLICATION {} IS {}", self.0, literal(&text))
    }

    fn find(&self, session: &mut Session) -> Result<Option<Found>> {
        let tables = "FROM pg_publication_rel JOIN pg_class c ON c.oid = prrelid
            JOIN pg_namespace n ON n.oid = c.relnamespace WHERE prpubid = p.oid ORDER BY c.oid";
        let sql = format!(
            "SELECT oid || '.' || xmin, pubinsert AND pubupdate AND pubdelete AND pubtruncate,
                obj_description(oid, 'pg_publication'), ARRAY(SELECT c.oid {tables}),
                ARRAY(SELECT format('%I.%I', n.nspname, c.relname) {tables})
            FROM pg_publication p WHERE pubname = $1"
        );
        Ok(session.rows(&sql, &[&self.0])?.first().map(|row| Found {
            version: row.get(0),
            is_complete: row.get(1),
            identities: identities(row.get(2)),
            tables: row.get::<_, Vec<u32>>(3).into_iter().zip(row.get::<_, Vec<String>>(4)).collect(),
        }))
    }

    /// Each table and the statement that gives it its identity back, unless another publication may depend on the full one.
    fn restore(
        &self,
        session: &mut Session,
        identities: &mut Identities,
        tables: &[(u32, String)],
    ) -> Result<Vec<(String, String)>> {
        let can_restore = "SELECT NOT EXISTS (SELECT FROM pg_publication_tables
                WHERE pubname <> $1 AND format('%I.%I', schemaname, tablename) = $2)
            AND ($3 !~ '^USING' OR EXISTS (SELECT FROM pg_index JOIN pg_class ON oid = indexrelid
                WHERE indrelid = to_regclass($2) AND 'USING INDEX ' || quote_ident(relname) = $3))";
        let mut restored = Vec::new();
        for (oid, table) in tables {
            if let Some(identity) = identities.remove(oid)
                && session.value(can_restore, &[&self.0, table, &identity])?
            {
                restored.push((table.clone(), format!("ALTER TABLE ONLY {table} REPLICA IDENTITY {identity}")));
            }
        }
        Ok(restored)
    }
}

impl fmt::Display for Publication {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the publication {}", self.0)
    }
}

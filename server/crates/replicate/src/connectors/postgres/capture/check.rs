//! What the server, the user and the tables lack for logical replication.

use jobdeck_model::replication::{CaptureCheck, Finding};

use super::{
    Server,
    members::{self, Member, SENDS_GENERATED},
};
use crate::{Result, capture::Captured};

const OLDEST: i32 = 130_000;
const RESTART: &str = "The change needs a restart of the server.";
/// Amazon RDS gives the right to replicate through a role.
const FACTS: &str = "SELECT quote_ident(current_user) AS user, quote_ident(current_database()) AS database,
        pg_is_in_recovery() AS is_standby, current_setting('wal_level') AS wal_level,
        rolsuper OR rolreplication OR EXISTS (SELECT FROM pg_roles
            WHERE rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE')) AS may_replicate,
        has_database_privilege(current_database(), 'CREATE') AS may_publish,
        current_setting('max_replication_slots')::int8 AS max_replication_slots,
        (SELECT count(*) FROM pg_replication_slots WHERE NOT temporary AND slot_name <> $1) + 2 AS slots_needed,
        current_setting('max_wal_senders')::int8 AS max_wal_senders,
        (SELECT count(*) FROM pg_stat_replication WHERE application_name <> $2) + 2 AS senders_needed,
        current_setting('max_slot_wal_keep_size') = '-1' AS keeps_all,
        current_setting('synchronous_standby_names') ~ '[*]' AS waits_for_any
    FROM pg_roles WHERE rolname = current_user";

pub fn check(server: &mut Server, tables: &[Captured]) -> Result<CaptureCheck> {
    let mut check = CaptureCheck::default();
    if server.version < OLDEST {
        check.missing.push(finding("Capture needs PostgreSQL 13 or later.", None));
        return Ok(check);
    }
    let session = &mut server.database.0;
    let facts = session.rows(FACTS, &[&server.slot.0, super::super::session::READER_NAME])?.swap_remove(0);
    let [user, database, level] = ["user", "database", "wal_level"].map(|name| facts.get::<_, &str>(name));
    let has_publication = server.publication.exists(session)?;
    let mut require = |holds: bool, problem: String, fix| check.missing.extend((!holds).then(|| finding(problem, fix)));

    require(!facts.get::<_, bool>("is_standby"), "The server is a standby. Connect to its primary.".into(), None);
    let logical = Some("ALTER SYSTEM SET wal_level = logical;".into());
    require(level == "logical", format!("wal_level is {level}. {RESTART}"), logical);
    for (setting, needed) in [("max_replication_slots", "slots_needed"), ("max_wal_senders", "senders_needed")] {
        let [most, needed] = [setting, needed].map(|name| facts.get::<_, i64>(name));
        let problem = format!("{setting} is {most}, and a capture needs two beside those in use. {RESTART}");
        require(most >= needed, problem, Some(format!("ALTER SYSTEM SET {setting} = {};", needed.max(10))));
    }
    let replicate = Some(format!("ALTER ROLE {user} REPLICATION;"));
    require(facts.get("may_replicate"), format!("The user {user} may not replicate."), replicate);
    let create = Some(format!("GRANT CREATE ON DATABASE {database} TO {user};"));
    require(
        has_publication || facts.get("may_publish"),
        format!("The user {user} may not create a publication."),
        create,
    );

    if facts.get("keeps_all") {
        let problem = "max_slot_wal_keep_size sets no limit, so a capture that has stopped can fill the source's disk.";
        let fix = "ALTER SYSTEM SET max_slot_wal_keep_size = '20GB'; SELECT pg_reload_conf();";
        check.warnings.push(finding(problem, Some(fix.into())));
    }
    if facts.get("waits_for_any") {
        let problem =
            "With * in synchronous_standby_names, commits may wait for a continuous capture. Name the standbys.";
        check.warnings.push(finding(problem, None));
    }
    check.creates = vec![server.publication.to_string(), server.slot.to_string()];
    for member in members::of(server, tables)? {
        let lacks_identity = member.lacks_identity(tables, server.version);
        check.creates.extend(lacks_identity.then(|| format!("REPLICA IDENTITY FULL on {}", member.name)));
        let unfit = unfit(&member, &tables[member.table], lacks_identity && server.version >= SENDS_GENERATED);
        let needs_owner = member.has_rows() && (lacks_identity || member.entry.is_none());
        for found in unfit.into_iter().chain(rights(&member, user, needs_owner)) {
            if !check.missing.contains(&found) {
                check.missing.push(found);
            }
        }
    }
    Ok(check)
}

fn unfit(member: &Member, table: &Captured, refuses_virtual: bool) -> Option<Finding> {
    let (name, key) = (&member.name, table.schema.key_names());
    let problem = match member.kind {
        'p' => return None,
        'r' if !member.is_logged => {
            return Some(finding(
                format!("The table {name} is unlogged."),
                Some(format!("ALTER TABLE {name} SET LOGGED;")),
            ));
        }
        'r' if !key.is_empty() && key.iter().all(|column| member.deferrable_key.contains(column)) => {
            format!("The primary key of {name} is deferrable, so two rows can share it for a while. Set another `key`.")
        }
        'r' if refuses_virtual && member.attributes.iter().any(|attribute| attribute.generated == "v") => {
            format!(
                "{name} has a virtual column, so publishing it by whole rows would stop its updates. Use its primary key."
            )
        }
        'r' => return None,
        _ => format!("{name} is no table, so the log has no changes of it. Copy it in the mode standard."),
    };
    Some(finding(problem, None))
}

fn rights(member: &Member, user: &str, needs_owner: bool) -> impl Iterator<Item = Finding> {
    let Member { name, schema, owner, .. } = member;
    let (may_own, own) = match member.owner_is_superuser {
        true => (format!("Only its owner may publish {name}."), format!("ALTER TABLE {name} OWNER TO {user};")),
        false => (format!("Only {owner} may publish its tables."), format!("GRANT {owner} TO {user};")),
    };
    let rights = [
        (
            !member.is_schema_usable && (needs_owner || member.is_root),
            format!("The user {user} may not use the schema {schema}."),
            format!("GRANT USAGE ON SCHEMA {schema} TO {user};"),
        ),
        (
            !member.is_readable,
            format!("The user {user} may not read {name}."),
            format!("GRANT SELECT ON {name} TO {user};"),
        ),
        (needs_owner && !member.is_owned, may_own, own),
        (
            member.hides_rows,
            format!("Row-level security would hide rows from the user {user}."),
            format!("ALTER ROLE {user} BYPASSRLS;"),
        ),
    ];
    rights.into_iter().filter(|(lacks, ..)| *lacks).map(|(_, problem, fix)| finding(problem, Some(fix)))
}

fn finding(problem: impl Into<String>, fix: Option<String>) -> Finding {
    Finding { problem: problem.into(), fix }
}

//! What a statement in the binlog means for the tables. Where that is in doubt, it counts as a change.

pub mod tokens;

use self::tokens::Tokens;
use crate::data::TableName;

/// Statements that start so change no table's rows or columns, but for those that `effect` picks out.
const ADMINISTRATION: [&str; 13] = [
    "CREATE",
    "ALTER",
    "DROP",
    "RENAME",
    "GRANT",
    "REVOKE",
    "SET",
    "FLUSH",
    "ANALYZE",
    "OPTIMIZE",
    "REPAIR",
    "INSTALL",
    "UNINSTALL",
];
/// Nor do the parts of an ALTER TABLE that start so.
const HARMLESS: [&str; 39] = [
    "ADD INDEX",
    "ADD KEY",
    "ADD UNIQUE",
    "ADD FULLTEXT",
    "ADD SPATIAL",
    "ADD CONSTRAINT",
    "ADD FOREIGN KEY",
    "ADD CHECK",
    "ADD PARTITION",
    "DROP INDEX",
    "DROP KEY",
    "DROP CONSTRAINT",
    "DROP FOREIGN KEY",
    "DROP CHECK",
    "RENAME INDEX",
    "RENAME KEY",
    "ALTER",
    "ALGORITHM",
    "LOCK",
    "FORCE",
    "ENGINE",
    "COMMENT",
    "AUTO_INCREMENT",
    "ROW_FORMAT",
    "KEY_BLOCK_SIZE",
    "STATS_AUTO_RECALC",
    "STATS_PERSISTENT",
    "STATS_SAMPLE_PAGES",
    "DEFAULT",
    "ENABLE KEYS",
    "DISABLE KEYS",
    "PARTITION BY",
    "REMOVE PARTITIONING",
    "REORGANIZE PARTITION",
    "COALESCE PARTITION",
    "REBUILD PARTITION",
    "OPTIMIZE PARTITION",
    "ANALYZE PARTITION",
    "CHECK PARTITION",
];

/// Each table here has its schema.
#[derive(Debug, PartialEq)]
pub enum Effect {
    None,
    Truncates(TableName),
    /// These may have other columns or rows now, or be gone.
    Redefines(Vec<TableName>),
    DropsDatabase(String),
    /// Rows were written, and only the statement was logged. These are all its words.
    Writes(Vec<TableName>),
}

/// `database` is the writer's default one.
pub fn effect(sql: &str, database: &str) -> Effect {
    let tokens = tokens::split(sql);
    let mut rest = Tokens(&tokens);
    if rest.eat("SET STATEMENT") {
        rest = rest.after("FOR").unwrap_or(rest);
    }
    let effect = if rest.eat_any(&["TRUNCATE TABLE", "TRUNCATE"]) {
        rest.table(database).map(Effect::Truncates)
    } else if rest.eat_any(&["ALTER TABLE", "ALTER ONLINE TABLE"]) {
        altered(rest, database, false)
    } else if rest.eat_any(&["ALTER IGNORE TABLE", "ALTER ONLINE IGNORE TABLE", "ALTER IGNORE ONLINE TABLE"]) {
        altered(rest, database, true)
    } else if rest.eat_any(&["DROP TABLE", "DROP TABLES", "RENAME TABLE", "RENAME TABLES"]) {
        Some(Effect::Redefines(rest.tables(database)))
    } else if rest.eat("CREATE OR REPLACE TABLE") {
        rest.table(database).map(|table| Effect::Redefines(vec![table]))
    } else if rest.eat_any(&["DROP DATABASE", "DROP SCHEMA", "CREATE OR REPLACE DATABASE", "CREATE OR REPLACE SCHEMA"])
    {
        rest.eat("IF EXISTS");
        rest.name().map(Effect::DropsDatabase)
    } else {
        (tokens.is_empty() || rest.eat_any(&ADMINISTRATION)).then_some(Effect::None)
    };
    effect.unwrap_or_else(|| Effect::Writes(Tokens(&tokens).tables(database)))
}

/// With IGNORE, a new constraint deletes the rows that break it.
fn altered(mut rest: Tokens<'_>, database: &str, ignores: bool) -> Option<Effect> {
    rest.eat("IF EXISTS");
    let table = rest.table(database)?;
    if !ignores && rest.parts().all(is_harmless) {
        return Some(Effect::None);
    }
    // The table's new name, or one that it trades a partition with.
    let others = rest.parts().filter_map(|mut part| match part.eat_any(&["RENAME TO", "RENAME AS", "RENAME"]) {
        true => part.table(database),
        false => part.after("TABLE")?.table(database),
    });
    Some(Effect::Redefines([table].into_iter().chain(others).collect()))
}

fn is_harmless(mut part: Tokens<'_>) -> bool {
    let has_action = part.has("CASCADE") || part.has("SET NULL");
    let leaves_innodb = part.has("ENGINE") && !part.has("InnoDB");
    // A primary key can turn NULL into zero, and a partition's new list drops the rows that it leaves out.
    let may_change_rows = part.has("PRIMARY KEY") || (part.has("REORGANIZE") && part.has("VALUES IN"));
    part.0.is_empty() || (part.eat_any(&HARMLESS) && !has_action && !leaves_innodb && !may_change_rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn told(sql: &str) -> String {
        let list = |tables: Vec<TableName>| tables.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
        match effect(sql, "d") {
            Effect::None => String::new(),
            Effect::Truncates(table) => format!("truncates {table}"),
            Effect::Redefines(tables) => format!("redefines {}", list(tables)),
            Effect::DropsDatabase(name) => format!("drops {name}"),
            Effect::Writes(_) => "writes".into(),
        }
    }

    #[test]
    fn statements_are_told_apart_however_they_are_spelled() {
        for (sql, expected) in [
            ("/* app */ truncate `a``b`", "truncates d.a`b"),
            ("-- why\nTRUNCATE TABLE e . \"t\" # so", "truncates e.t"),
            ("SET STATEMENT max_statement_time=1 FOR TRUNCATE é", "truncates d.é"),
            ("/*!40000 ALTER TABLE `t` DISABLE KEYS */", ""),
            ("/*M!100100 ALTER TABLE t DROP c */", "redefines d.t"),
            ("ALTER TABLE t ADD INDEX (a, b), COMMENT 'it''s \\', DROP c', ALGORITHM = INPLACE", ""),
            ("ALTER TABLE t ADD INDEX (a), ADD `index` int", "redefines d.t"),
            ("ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES p (a)", ""),
            ("ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES p (a) ON DELETE SET NULL", "redefines d.t"),
            ("ALTER IGNORE TABLE t ADD UNIQUE (a)", "redefines d.t"),
            ("ALTER TABLE t REORGANIZE PARTITION p INTO (PARTITION q VALUES IN (1))", "redefines d.t"),
            ("ALTER TABLE t ENGINE = innodb", ""),
            ("ALTER TABLE t COMMENT 'x' ENGINE = MyISAM", "redefines d.t"),
            ("ALTER TABLE t EXCHANGE PARTITION p WITH TABLE e.u", "redefines d.t e.u"),
            ("ALTER TABLE t RENAME TO u", "redefines d.t d.u"),
            ("DROP TABLE `t`,`e`.`u` /* generated by server */", "redefines d.t e.u"),
            ("DROP /*!40005 TEMPORARY */ TABLE IF EXISTS t", ""),
            ("CREATE TABLE IF NOT EXISTS t (a int)", ""),
            ("CREATE OR REPLACE TABLE t LIKE u", "redefines d.t"),
            ("drop schema if exists e", "drops e"),
            ("WITH x AS (SELECT 1) DELETE FROM t", "writes"),
            ("SELECT `d`.`f`()", "writes"),
        ] {
            assert_eq!(told(sql), expected, "{sql}");
        }
    }
}

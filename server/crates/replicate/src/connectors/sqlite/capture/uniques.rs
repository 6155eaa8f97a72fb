//! Finds the rows that a new row collides with. REPLACE removes them without firing a delete trigger.

use super::super::{quote, session::Session};
use crate::Result;

struct Field {
    name: String,
    /// What a trigger calls the value that the row will have.
    coming: String,
    is_generated: bool,
}

/// For each unique index, the condition under which a stored row, called `alias`, collides with a trigger's NEW row.
pub fn collisions(session: &Session, table: &str, alias: &str) -> Result<Vec<String>> {
    let fields = fields(session, table)?;
    let sql = "SELECT list.name, coalesce(made.sql, '') FROM pragma_index_list(?1, 'main') AS list
        LEFT JOIN sqlite_schema AS made ON made.type = 'index' AND made.name = list.name WHERE list.`unique` ORDER BY 1";
    let indexes: Vec<(String, String)> = session.rows(sql, [table], |row| row.try_into())?;
    let collision = |(index, declaration): (String, String)| {
        let sql = "SELECT name, coll FROM pragma_index_xinfo(?1, 'main') WHERE key ORDER BY seqno";
        let parts: Vec<(Option<String>, String)> = session.rows(sql, [index], |row| row.try_into())?;
        let Declared { terms, filter, words } = Declared::parse(&declaration);
        let is_used = |field: &&Field| {
            words
                .iter()
                .chain(parts.iter().flat_map(|(name, _)| name))
                .any(|word| word.eq_ignore_ascii_case(&field.name))
        };
        // Before an update, SQLite computes a generated column from only those columns that a trigger mentions.
        let needs_all = fields.iter().filter(is_used).any(|field| field.is_generated);
        let used = fields.iter().filter(|field| needs_all || is_used(field));
        let cells = used.map(|field| format!("{} AS {}", field.coming, quote(&field.name)));
        let row: Vec<_> = cells.chain(["1".into()]).collect();
        let of_new = |term: &str, filter: &str| {
            format!("(SELECT {term} FROM (SELECT {}) AS {alias} WHERE {filter})", row.join(", "))
        };
        // An expression may fail for a row that a partial index leaves out.
        let filter = filter.unwrap_or("1".into());
        let equal = parts.iter().enumerate().map(|(position, (name, collation))| {
            let (stored, coming) = match fields.iter().find(|field| Some(&field.name) == name.as_ref()) {
                Some(field) if needs_all => (quote(&field.name), of_new(&quote(&field.name), "1")),
                Some(field) => (quote(&field.name), field.coming.clone()),
                None => (format!("({})", terms[position]), of_new(&terms[position], &filter)),
            };
            format!(" AND {stored} COLLATE {} = {coming}", quote(collation))
        });
        Ok(format!("({filter}){}", equal.collect::<String>()))
    };
    indexes.into_iter().map(collision).collect()
}

fn fields(session: &Session, table: &str) -> Result<Vec<Field>> {
    let sql = "SELECT name, iif(`notnull`, dflt_value, NULL), hidden > 1 FROM pragma_table_xinfo(?1, 'main')";
    let field = |(name, default, is_generated): (String, Option<String>, bool)| {
        let given = format!("NEW.{}", quote(&name));
        // REPLACE puts the default in place of a NULL that is not allowed. A bare word there stands for text.
        let default = default.map(|default| match &tokens(&default)[..] {
            [word] if session.connection.prepare(&format!("SELECT {word}")).is_err() || word.starts_with('"') => {
                format!("'{}'", unquoted(word).replace('\'', "''"))
            }
            tokens => tokens.concat(),
        });
        let coming = default.map_or(given.clone(), |default| format!("coalesce({given}, {default})"));
        Field { name, coming, is_generated }
    };
    session.rows(sql, [table], |row| row.try_into().map(field))
}

/// What only the text of a CREATE INDEX tells.
#[derive(Debug, Default, PartialEq)]
struct Declared {
    terms: Vec<String>,
    filter: Option<String>,
    /// All that could be a column's name.
    words: Vec<String>,
}

impl Declared {
    fn parse(sql: &str) -> Self {
        let tokens = tokens(sql);
        let mut rest = tokens.iter().copied().skip_while(|&token| token != "(").skip(1);
        let (mut declared, mut term, mut depth) = (Self::default(), Vec::new(), 0);
        declared.words = rest.clone().map(unquoted).collect();
        for token in rest.by_ref() {
            if depth == 0 && [",", ")"].contains(&token) {
                while term.pop_if(|last: &mut &str| is_among(last, &[" ", "ASC", "DESC"])).is_some() {}
                declared.terms.push(std::mem::take(&mut term).concat());
                if token == ")" {
                    break;
                }
            } else {
                depth += i32::from(token == "(") - i32::from(token == ")");
                term.push(token);
            }
        }
        declared.filter = rest.find(|token| is_among(token, &["WHERE"])).map(|_| rest.collect());
        declared
    }
}

fn is_among(token: &str, words: &[&str]) -> bool {
    words.iter().any(|word| token.eq_ignore_ascii_case(word))
}

/// Words, quoted texts and single signs. Each comment and each white space becomes a space.
fn tokens(mut sql: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let is_letter = |letter: char| letter.is_ascii_alphanumeric() || "_$".contains(letter) || !letter.is_ascii();
    while let Some(first) = sql.chars().next() {
        let through = |from: usize, end: &str| sql[from..].find(end).map_or(sql.len(), |at| from + at + end.len());
        let (length, is_blank) = match first {
            _ if sql.starts_with("--") => (through(2, "\n"), true),
            _ if sql.starts_with("/*") => (through(2, "*/"), true),
            '[' => (through(1, "]"), false),
            '\'' | '"' | '`' => {
                let mut length = 0;
                while sql[length..].starts_with(first) {
                    length = through(length + 1, &sql[..1]);
                }
                (length, false)
            }
            _ if is_letter(first) => (sql.find(|letter| !is_letter(letter)).unwrap_or(sql.len()), false),
            _ => (1, first.is_ascii_whitespace()),
        };
        tokens.push(if is_blank { " " } else { &sql[..length] });
        sql = &sql[length..];
    }
    tokens
}

fn unquoted(token: &str) -> String {
    let inner = || token.get(1..token.len() - 1).unwrap_or_default();
    match token.get(..1) {
        Some("[") => inner().into(),
        Some(mark @ ("'" | "\"" | "`")) => inner().replace(&mark.repeat(2), mark),
        _ => token.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::Declared;

    #[test]
    fn quotes_and_comments_hide_no_part_of_an_index() {
        let sql = "CREATE UNIQUE INDEX \"a(\" ON [t(] /* ( */ (substr(\"x\"\",\", 1, 2) DESC, y||',)' -- )\n) where z > 0 -- z";
        let Declared { terms, filter, words } = Declared::parse(sql);
        assert_eq!(terms, ["substr(\"x\"\",\", 1, 2)", " y||',)'"]);
        assert_eq!(filter.as_deref(), Some(" z > 0  "));
        assert!(words.contains(&"x\",".into()));
    }
}

//! A run's parameters, as `:name` in a user's SQL.
//!
//! PostgreSQL's COPY and scripts of several statements take no bind parameters. So each value is written into the
//! statement as a literal of its type, in a spelling that holds nothing but data.

mod dialect;

use std::collections::BTreeMap;

use jobdeck_model::{
    job::{Param, ParamType, Task, Variables},
    name::did_you_mean,
};
use serde::{Deserialize, Serialize};

pub use self::dialect::Dialect;
use crate::{Error, Result};

/// By name: the type, and the value unless it is NULL.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Params(BTreeMap<String, (ParamType, Option<String>)>);

impl Params {
    /// Those that are not given take their defaults.
    pub fn new(declared: &BTreeMap<String, Param>, given: &Variables) -> Self {
        let entry = |(name, param): (&String, &Param)| {
            let value = given.get(name).or(param.default.as_ref());
            let value = value.filter(|value| !value.is_empty() || param.r#type == ParamType::Text);
            (name.to_ascii_lowercase(), (param.r#type, value.cloned()))
        };
        Self(declared.iter().map(entry).collect())
    }

    /// The task with values in its query and filter.
    pub fn bind_task(&self, task: &Task, dialect: Dialect) -> Result<Task> {
        let bind = |sql: &Option<String>| sql.as_deref().map(|sql| self.bind(sql, dialect)).transpose();
        Ok(Task { query: bind(&task.query)?, filter: bind(&task.filter)?, ..task.clone() })
    }

    pub fn bind(&self, sql: &str, dialect: Dialect) -> Result<String> {
        let (mut bound, mut done) = (String::new(), 0);
        for (at, name) in dialect.placeholders(sql) {
            match self.0.get(&name.to_ascii_lowercase()) {
                Some((kind, value)) => {
                    let value = value.as_deref().map(|value| kind.read(value)).transpose();
                    let value =
                        value.map_err(|cure| Error::usage(format!("The value of :{name} does not fit. {cure}")))?;
                    bound += &format!("{} {} ", &sql[done..at], dialect.literal(*kind, value.as_deref()));
                    done = at + ":".len() + name.len();
                }
                // The others refuse it themselves, where SQLite would take it for NULL.
                None if dialect == Dialect::Sqlite => {
                    let hint = did_you_mean(name, self.0.keys().map(String::as_str));
                    return Err(Error::usage(format!("There is no parameter :{name} in the job's `params`.{hint}")));
                }
                None => {}
            }
        }
        Ok(bound + &sql[done..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bound(sql: &str, dialect: Dialect) -> Result<String> {
        let declared = r#"{"n": {"type": "integer", "default": -3}, "bad": {"type": "number", "default": "1; DROP"}}"#;
        Params::new(&serde_json::from_str(declared).unwrap(), &Variables::new()).bind(sql, dialect)
    }

    #[test]
    fn a_name_is_taken_only_where_a_value_can_stand() {
        let (postgres, mysql) = (Dialect::Postgres, Dialect::of_mysql_mode(""));
        for (dialect, untouched) in [
            (postgres, r#"':n' 'a'':n' '\' E'\':n' e'a''\':n' ":n" x::n a[1:n] a[f(1):n] :nn :other a$b$ $1"#),
            (postgres, "$$ :n $$ $é1$ $$ :n $é1$ /* /* */ :n */ --:n\r"),
            (mysql, r#"'\':n' "\":n" `\` `:n` /* /* :n */ lbl:n @a:=1 $$ 1--1"#),
            (mysql, "# :n\r:n\n-- :n\n"),
            (Dialect::of_mysql_mode("NO_BACKSLASH_ESCAPES"), r#"'\' ':n' "\""#),
            (Dialect::of_mysql_mode("ANSI_QUOTES"), r#"'\':n' "\""#),
            (Dialect::Sqlite, "'\\' [:n] `:n` \":n\" /* /* :n */ --:n\n"),
        ] {
            assert_eq!(bound(&format!("{untouched} 5-:N"), dialect), Ok(format!("{untouched} 5- (-3) ")));
        }
        for unclosed in ["' :n", "/* :n", "$a$ :n", "E'\\"] {
            assert_eq!(bound(unclosed, postgres).as_deref(), Ok(unclosed));
        }
    }

    #[test]
    fn a_value_of_another_type_and_a_name_that_sqlite_would_take_for_null_are_refused() {
        assert!(bound(":bad", Dialect::Postgres).unwrap_err().to_string().contains(":bad does not fit"));
        assert!(bound("a = :nn", Dialect::Sqlite).unwrap_err().to_string().contains("no parameter :nn"));
    }
}

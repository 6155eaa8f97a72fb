//! A statement's words, without its comments and strings.

use crate::data::TableName;

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// A keyword, a number or a bare name.
    Word(String),
    Quoted(String),
    Text,
    Mark(char),
}

/// What is left of a statement.
#[derive(Clone, Copy)]
pub struct Tokens<'a>(pub &'a [Token]);

pub fn split(mut sql: &str) -> Vec<Token> {
    let is_in_word = |each: char| each.is_ascii_alphanumeric() || matches!(each, '_' | '$' | '\u{80}'..);
    let mut tokens = Vec::new();
    while let Some(first) = sql.chars().next() {
        let after = |end: &str| sql.split_once(end).map_or("", |(_, rest)| rest);
        sql = match first {
            // The server runs what is in these.
            '/' if sql.starts_with("/*!") || sql.starts_with("/*M!") => after("!").trim_start_matches(char::is_numeric),
            '*' if sql.starts_with("*/") => &sql[2..],
            '/' if sql.starts_with("/*") => after("*/"),
            '#' => after("\n"),
            '-' if sql.strip_prefix("--").is_some_and(|rest| rest.starts_with(char::is_whitespace)) => after("\n"),
            // Whether double quotes hold a name depends on the writer's mode.
            '`' | '"' | '\'' => {
                let (inside, rest) = unquote(&sql[1..], first);
                tokens.push(if first == '\'' { Token::Text } else { Token::Quoted(inside) });
                rest
            }
            _ if is_in_word(first) => {
                let (word, rest) = sql.split_at(sql.find(|each| !is_in_word(each)).unwrap_or(sql.len()));
                tokens.push(Token::Word(word.into()));
                rest
            }
            _ => {
                tokens.extend((!first.is_ascii_whitespace()).then_some(Token::Mark(first)));
                &sql[1..]
            }
        };
    }
    tokens
}

fn unquote(sql: &str, quote: char) -> (String, &str) {
    let (mut inside, mut chars) = (String::new(), sql.chars());
    while let Some(each) = chars.next() {
        if each == quote && !chars.as_str().starts_with(quote) {
            break;
        }
        inside.extend(if each == quote || (each == '\\' && quote != '`') { chars.next() } else { Some(each) });
    }
    (inside, chars.as_str())
}

impl<'a> Tokens<'a> {
    /// Takes these keywords, given with spaces between, if they come next.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let mut rest = self.0.iter();
        let is_next = |word| matches!(rest.next(), Some(Token::Word(own)) if own.eq_ignore_ascii_case(word));
        let found = phrase.split(' ').all(is_next);
        if found {
            self.0 = rest.as_slice();
        }
        found
    }

    pub fn eat_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat(phrase))
    }

    /// What follows the first occurrence of these keywords.
    pub fn after(self, phrase: &str) -> Option<Self> {
        (0..self.0.len()).map(|at| Self(&self.0[at..])).find_map(|mut rest| rest.eat(phrase).then_some(rest))
    }

    pub fn has(self, phrase: &str) -> bool {
        self.after(phrase).is_some()
    }

    pub fn mark(&mut self, mark: char) -> bool {
        self.0.strip_prefix(&[Token::Mark(mark)]).map(|rest| self.0 = rest).is_some()
    }

    pub fn name(&mut self) -> Option<String> {
        let [Token::Word(name) | Token::Quoted(name), rest @ ..] = self.0 else { return None };
        self.0 = rest;
        Some(name.clone())
    }

    /// With `database` as its schema unless it names another.
    pub fn table(&mut self, database: &str) -> Option<TableName> {
        let first = self.name()?;
        let (schema, name) = if self.mark('.') { (first, self.name()?) } else { (database.into(), first) };
        Some(TableName { schema: Some(schema), name })
    }

    /// Every word that is left, as if it named a table.
    pub fn tables(mut self, database: &str) -> Vec<TableName> {
        let mut tables = Vec::new();
        while !self.0.is_empty() {
            match self.table(database) {
                Some(table) => tables.push(table),
                None => self.0 = self.0.get(1..).unwrap_or_default(),
            }
        }
        tables
    }

    /// Takes the next list in parentheses, and gives its parts.
    pub fn list(&mut self) -> Option<Vec<Self>> {
        let start = self.0.iter().position(|token| *token == Token::Mark('('))? + 1;
        let mut depth = Depth(1);
        let (inside, rest) =
            self.0[start..].split_at(self.0[start..].iter().position(|token| depth.after(token) == 0)?);
        self.0 = &rest[1..];
        Some(Self(inside).parts().collect())
    }

    /// Between the commas that are outside parentheses.
    pub fn parts(self) -> impl Iterator<Item = Self> {
        let mut depth = Depth(0);
        self.0.split(move |token| depth.after(token) == 0 && *token == Token::Mark(',')).map(Self)
    }
}

struct Depth(i32);

impl Depth {
    fn after(&mut self, token: &Token) -> i32 {
        self.0 += i32::from(*token == Token::Mark('(')) - i32::from(*token == Token::Mark(')'));
        self.0
    }
}

//! Tells whether a crontab has a user column.

use std::{env, fs, path::Path};

use super::line::{self, Line, first_word};

const SHELL_WORDS: [&str; 12] =
    ["cd", "command", "eval", "exec", "export", "for", "if", "set", "source", "ulimit", "umask", "while"];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Kind {
    /// As `crontab -l` prints it
    User,
    /// With a user before each command, as in /etc/crontab and /etc/cron.d
    System,
}

impl Kind {
    /// Goes by the file's place, as cron does, or else by its entries. If they disagree or none is telling, this
    /// fails with the number of a line that could be read either way.
    pub fn of(path: &Path, text: &str) -> Result<Self, usize> {
        Self::by_place(path).map_or_else(|| Self::by_entries(text), Ok)
    }

    fn by_place(path: &Path) -> Option<Self> {
        let path = std::path::absolute(path).ok().filter(|_| path != Path::new("-"))?;
        let folder = path.parent()?;
        if path.ends_with("etc/crontab") || folder.ends_with("etc/cron.d") {
            Some(Self::System)
        } else {
            (folder.ends_with("spool/cron") || folder.ends_with("cron/crontabs")).then_some(Self::User)
        }
    }

    fn by_entries(text: &str) -> Result<Self, usize> {
        let accounts = fs::read_to_string("/etc/passwd").unwrap_or_default();
        let accounts: Vec<_> = accounts.lines().filter_map(|line| line.split(':').next()).collect();
        let signs = line::all(text).filter_map(|(number, _, line)| match line {
            Line::Entry(entry) => Some((number, Self::shown_by(entry.rest, &accounts))),
            _ => None,
        });
        let signs: Vec<_> = signs.collect();
        let first = |kind| signs.iter().find(|(_, sign)| *sign == kind).map(|(number, _)| *number);
        match (first(Some(Self::System)), first(Some(Self::User)), first(None)) {
            (Some(_), None, _) => Ok(Self::System),
            (Some(doubtful), Some(_), _) | (None, None, Some(doubtful)) => Err(doubtful),
            (None, ..) => Ok(Self::User),
        }
    }

    /// What the word after an entry's times must be, if it can only be one of a user and a program.
    fn shown_by(rest: &str, accounts: &[&str]) -> Option<Self> {
        let (word, after) = first_word(rest);
        if !could_be_user(word) || after.is_empty() || after.starts_with(['-', '>', '<', '|', '&', ';', '#']) {
            return Some(Self::User);
        }
        match (accounts.contains(&word), is_program(word)) {
            (true, false) => Some(Self::System),
            (false, true) => Some(Self::User),
            _ => None,
        }
    }
}

pub fn could_be_user(word: &str) -> bool {
    word.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && word.chars().all(|c| c.is_alphanumeric() || "_-.@".contains(c))
}

fn is_program(word: &str) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    SHELL_WORDS.contains(&word) || env::split_paths(&path).any(|folder| folder.join(word).is_file())
}

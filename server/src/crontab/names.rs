//! Names for imported jobs, such as `certbot-renew-3f2a`.

use std::collections::HashMap;

use jobdeck_model::name::{self, folded};
use sha2::{Digest, Sha256};

use super::line::Entry;

/// Programs that prepare for the real work, or tidy up after it.
const SIDE_STEPS: &str = "[ [[ . cd command export set sleep source test umask";
/// Programs that start the one that matters.
const STARTERS: &str =
    "bash chronic env exec flock ionice nice node nohup perl php python ruby run-parts sh sudo time timeout";
const MAX_WORD_CHARS: usize = 30;

/// How often each name has been given.
#[derive(Default)]
pub struct Names(HashMap<String, usize>);

impl Names {
    /// The ending comes from the entry's text. So `apply` cannot replace a job that is merely named alike, and a
    /// second import gives each entry its name again, wherever the line has moved.
    pub fn next(&mut self, entry: &Entry, command: &str) -> String {
        let words: Vec<_> = entry.times.split(' ').chain(entry.rest.split_whitespace()).collect();
        let ending = hex::encode(&Sha256::digest(words.join(" "))[..2]);
        let name = format!("{}-{ending}", subject(command).unwrap_or_else(|| "cron".into()));
        match self.0.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => name,
            count => format!("{name}-{count}"),
        }
    }
}

/// The first program that does real work, with its subcommand.
fn subject(command: &str) -> Option<String> {
    command.split(['&', '|', ';']).find_map(|step| {
        let words = step.split(['>', '<', '#']).next()?.split_whitespace();
        let mut words = words.map(|word| word.trim_matches(['"', '\'', '(', ')', '{', '}'])).filter(|it| !is_aside(it));
        let program = file_name(words.next()?);
        let is_lower = |word: &&str| word.chars().all(|c| c.is_ascii_lowercase() || "_-:".contains(c));
        let stem = program.rsplit_once('.').filter(|(_, extension)| extension.len() <= 3).map_or(program, |it| it.0);
        let parts: Vec<_> = [Some(stem), words.next().filter(is_lower)].into_iter().flatten().map(slug).collect();
        Some(parts.join("-")).filter(|subject| !is_among(SIDE_STEPS, program) && name::check(subject).is_ok())
    })
}

/// An option, a number, a variable, a lock file, or a program that starts another.
fn is_aside(word: &str) -> bool {
    word.is_empty()
        || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
        || word.contains('=')
        || word.ends_with("lock")
        || is_among(STARTERS, file_name(word).trim_end_matches(|c: char| c == '.' || c.is_ascii_digit()))
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn slug(word: &str) -> String {
    let short = folded(&word.chars().take(MAX_WORD_CHARS).collect::<String>());
    short.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-")
}

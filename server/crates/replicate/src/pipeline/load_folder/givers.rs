//! Which of a commit's files gave each key.

use std::collections::HashMap;

use rusqlite::{Connection, OptionalExtension};

use crate::{Error, Result};

/// More come only in a pack, which takes all files at once.
const MOST_IN_MEMORY: usize = 500_000;

#[derive(Default)]
pub struct Givers {
    first: HashMap<u128, usize>,
    /// A temporary database.
    others: Option<Connection>,
}

impl Givers {
    /// Gives the file that had the key before.
    pub fn insert(&mut self, key: u128, file: usize) -> Result<Option<usize>> {
        if self.first.len() < MOST_IN_MEMORY || self.first.contains_key(&key) {
            return Ok(self.first.insert(key, file));
        }
        let former = self.insert_other(key.to_be_bytes(), file as u32);
        let former = former.map_err(|fault| Error::caused("Cannot keep the keys in a temporary file", &fault))?;
        Ok(former.map(|file| file as usize))
    }

    fn insert_other(&mut self, key: [u8; 16], file: u32) -> rusqlite::Result<Option<u32>> {
        let others = match &mut self.others {
            Some(others) => others,
            none => {
                let others = none.insert(Connection::open("")?);
                others.execute_batch("CREATE TABLE givers (key BLOB PRIMARY KEY, file INT) WITHOUT ROWID; BEGIN")?;
                others
            }
        };
        let former =
            others.prepare_cached("SELECT file FROM givers WHERE key = ?1")?.query_row([key], |row| row.get(0));
        others.prepare_cached("REPLACE INTO givers VALUES (?1, ?2)")?.execute((key, file))?;
        former.optional()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_beyond_memory_are_known_too() {
        let first = (0..MOST_IN_MEMORY as u128).map(|key| (key, 0)).collect();
        let mut givers = Givers { first, others: None };
        let former =
            [(7, 1), (u128::MAX, 1), (u128::MAX, 2), (u128::MAX, 2)].map(|(key, file)| givers.insert(key, file));
        assert_eq!(former, [Some(0), None, Some(1), Some(2)].map(Ok));
        assert_eq!(givers.first.len(), MOST_IN_MEMORY);
    }
}

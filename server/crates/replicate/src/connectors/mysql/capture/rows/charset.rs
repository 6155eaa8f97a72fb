//! Text in any character set, as the server would convert it for a query.
//!
//! The server's tables differ in places from those of any library, so it is asked, once for each character.

use std::collections::HashMap;

use crate::{
    Result,
    connectors::mysql::{quoting, session::Session},
};

const LONGEST_CHARACTER: usize = 4;

pub struct Charset {
    name: String,
    /// Each character in UTF-8: those of one byte, and the longer ones.
    short: Vec<Option<Vec<u8>>>,
    long: HashMap<Vec<u8>, Vec<u8>>,
}

impl Charset {
    /// None if the collation's text needs no converting.
    pub fn of(collation: &str) -> Option<Self> {
        let name = collation.split('_').next().filter(|name| !name.starts_with("utf8") && *name != "binary")?;
        Some(Self { name: name.into(), short: vec![None; 256], long: HashMap::new() })
    }

    /// None if the text is not valid in this character set.
    pub fn convert(&mut self, mut text: &[u8], session: &mut Session) -> Result<Option<Vec<u8>>> {
        let mut converted = Vec::with_capacity(text.len());
        while !text.is_empty() {
            if let Some((length, character)) = self.first(text) {
                converted.extend_from_slice(character);
                text = &text[length..];
            } else if !self.learn_first(text, session)? {
                return Ok(None);
            }
        }
        Ok(Some(converted))
    }

    /// No character's bytes are the start of another's, so the first match is the only one.
    #[inline]
    fn first(&self, text: &[u8]) -> Option<(usize, &[u8])> {
        match &self.short[usize::from(text[0])] {
            Some(character) => Some((1, character)),
            None => (2..=LONGEST_CHARACTER).find_map(|length| Some((length, &**self.long.get(text.get(..length)?)?))),
        }
    }

    fn learn_first(&mut self, text: &[u8], session: &mut Session) -> Result<bool> {
        let name = quoting::name(&self.name);
        for bytes in (1..=LONGEST_CHARACTER).filter_map(|length| text.get(..length)) {
            let literal = format!("x'{}'", hex::encode(bytes));
            // Part of a character does not come back as it was, at least where a space follows it.
            let probe = format!("CONCAT({literal}, CAST(CONVERT(' ' USING {name}) AS BINARY))");
            let sql = format!(
                "SELECT CONVERT(CONVERT({literal} USING {name}) USING utf8mb4) FROM DUAL \
                 WHERE CAST(CONVERT({probe} USING {name}) AS BINARY) = {probe}"
            );
            let Some(character) = session.query::<Option<Vec<u8>>>(&sql)?.pop().flatten() else { continue };
            match bytes {
                &[byte] => self.short[usize::from(byte)] = Some(character),
                _ => drop(self.long.insert(bytes.into(), character)),
            }
            return Ok(true);
        }
        Ok(false)
    }
}

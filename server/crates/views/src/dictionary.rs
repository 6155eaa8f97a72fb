//! A text column's distinct values. Rows hold a value's number, so a filter tests each text once.

use std::{collections::HashMap, sync::Arc};

use jobdeck_model::name;

#[derive(Default)]
pub struct Dictionary {
    numbers: HashMap<Arc<str>, u32>,
    texts: Vec<Arc<str>>,
    folded: Vec<Box<str>>,
}

impl Dictionary {
    pub fn number(&mut self, text: &str) -> u32 {
        self.numbers.get(text).copied().unwrap_or_else(|| {
            let (number, shared) = (self.texts.len() as u32, Arc::<str>::from(text));
            self.numbers.insert(shared.clone(), number);
            self.texts.push(shared);
            self.folded.push(name::folded(text).into());
            number
        })
    }

    pub fn text(&self, number: i64) -> &str {
        &self.texts[number as usize]
    }

    /// By number.
    pub fn folded(&self) -> &[Box<str>] {
        &self.folded
    }

    /// By number, each text's place in alphabetical order. Texts that differ only in letter case share a place.
    pub fn ranks(&self) -> Vec<i64> {
        let mut sorted: Vec<usize> = (0..self.folded.len()).collect();
        sorted.sort_unstable_by_key(|&number| &self.folded[number]);
        let mut ranks = vec![0; sorted.len()];
        for (rank, equals) in (0..).zip(sorted.chunk_by(|&a, &b| self.folded[a] == self.folded[b])) {
            equals.iter().for_each(|&number| ranks[number] = rank);
        }
        ranks
    }
}

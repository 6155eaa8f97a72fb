//! A text column's distinct values. Rows hold a value's number, so a filter tests each text once.
//!
//! A text goes with the last record that holds it, and its number is given out again. A summary, such as
//! `500 hosts`, is shown and sorted as it is, but filtered and counted by the names that it stands for.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use jobdeck_model::name;

/// A reader that has missed more new texts than this reads them all again.
const NEWS_LENGTH: usize = 4096;

/// Comes before each name in a summary's key.
const SEPARATOR: char = '\0';

#[derive(Default)]
pub struct Dictionary {
    numbers: HashMap<Arc<str>, u32>,
    /// By number.
    words: Vec<Word>,
    free: Vec<u32>,
    /// The numbers of the latest texts to be added, and how many have been added in all.
    news: VecDeque<u32>,
    added: u64,
}

#[derive(Default)]
struct Word {
    /// The text, and after it a summary's names.
    key: Arc<str>,
    text_bytes: u32,
    folded: Arc<str>,
    holders: u32,
}

impl Dictionary {
    /// The text stays until its number has been released as often as it was held.
    pub fn hold(&mut self, text: &str) -> i64 {
        self.hold_key(text, text.len())
    }

    pub fn hold_summary(&mut self, text: &str, names: &[&str]) -> i64 {
        let mut key = text.to_owned();
        for name in names {
            key.push(SEPARATOR);
            key.push_str(name);
        }
        self.hold_key(&key, text.len())
    }

    pub fn release(&mut self, number: i64) {
        let word = &mut self.words[number as usize];
        word.holders -= 1;
        if word.holders == 0 {
            self.numbers.remove(&std::mem::take(word).key);
            self.free.push(number as u32);
        }
    }

    pub fn text(&self, number: i64) -> &str {
        let word = &self.words[number as usize];
        &word.key[..word.text_bytes as usize]
    }

    /// Those of a summary, or else the text itself.
    pub fn names(&self, number: i64) -> impl Iterator<Item = &str> {
        let names = self.words[number as usize].names();
        names.into_iter().flat_map(|names| names.split(SEPARATOR)).chain(names.is_none().then(|| self.text(number)))
    }

    pub fn folded(&self, number: i64) -> &str {
        &self.words[number as usize].folded
    }

    /// Brings `answers`, which has one for each number, up to date. `seen` is what the last call gave, or 0.
    pub fn answer(&self, answers: &mut Vec<bool>, seen: u64, test: impl Fn(&str) -> bool) -> u64 {
        answers.resize(self.words.len(), false);
        let count = answers.len();
        let ask = |number: usize| {
            let word = &self.words[number];
            let any = |names| name::folded(names).split(SEPARATOR).any(&test);
            answers[number] = word.names().map_or_else(|| test(&word.folded), any);
        };
        match self.news.len().checked_sub((self.added - seen) as usize) {
            Some(first) => self.news.range(first..).map(|&number| number as usize).for_each(ask),
            None => (0..count).for_each(ask),
        }
        self.added
    }

    /// By number, each text's place in alphabetical order. Texts that differ only in letter case share a place.
    pub fn ranks(&self) -> Vec<i64> {
        let folded = |number: usize| &self.words[number].folded;
        let mut sorted: Vec<usize> = (0..self.words.len()).collect();
        sorted.sort_unstable_by_key(|&number| folded(number));
        let mut ranks = vec![0; sorted.len()];
        for (rank, equals) in (0..).zip(sorted.chunk_by(|&a, &b| folded(a) == folded(b))) {
            equals.iter().for_each(|&number| ranks[number] = rank);
        }
        ranks
    }

    fn hold_key(&mut self, key: &str, text_bytes: usize) -> i64 {
        let number = self.numbers.get(key).copied().unwrap_or_else(|| self.add(key.into(), text_bytes));
        self.words[number as usize].holders += 1;
        number.into()
    }

    fn add(&mut self, key: Arc<str>, text_bytes: usize) -> u32 {
        let number = self.free.pop().unwrap_or_else(|| {
            self.words.push(Word::default());
            self.words.len() as u32 - 1
        });
        let folded = Some(name::folded(&key[..text_bytes])).filter(|it| *it != *key).map_or(key.clone(), Arc::from);
        self.numbers.insert(key.clone(), number);
        self.words[number as usize] = Word { key, text_bytes: text_bytes as u32, folded, holders: 0 };
        if self.news.len() == NEWS_LENGTH {
            self.news.pop_front();
        }
        self.news.push_back(number);
        self.added += 1;
        number
    }
}

impl Word {
    fn names(&self) -> Option<&str> {
        self.key[self.text_bytes as usize..].strip_prefix(SEPARATOR)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_serves_again_and_its_readers_learn_of_it() {
        let (mut dictionary, mut answers, mut seen) = (Dictionary::default(), Vec::new(), 0);
        let kept = dictionary.hold("Even");
        for texts_between in [1, 2, NEWS_LENGTH, NEWS_LENGTH + 1] {
            for word in ["EVEN 2", "odd"] {
                for count in 1..texts_between {
                    let number = dictionary.hold(&count.to_string());
                    dictionary.release(number);
                }
                let number = dictionary.hold(word);
                seen = dictionary.answer(&mut answers, seen, |text| text.starts_with("even"));
                assert_eq!(answers, [true, word != "odd"]);
                dictionary.release(number);
            }
        }
        assert_eq!((dictionary.text(kept), dictionary.numbers.len()), ("Even", 1));
    }
}

//! The training text of a model.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::memory::{Grow, probe_allocation};
use crate::text::{Conventions, Forms};
use crate::tree::Sentence;
use crate::{Error, Result};

/// The vocabulary key of a word, given its normal form.
pub(super) fn key(form: &str) -> String {
    form.to_lowercase()
}

/// Writes [`key`] into a reusable `buffer`, with fallible allocation.
pub(super) fn write_key<'a>(form: &str, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    buffer.clear();
    if form.is_ascii() {
        buffer.try_extend(form.as_bytes())?;
        buffer.make_ascii_lowercase();
    } else {
        // A lower-case letter may be longer than its capital, so the key may be reallocated once.
        probe_allocation(5 * form.len())?;
        *buffer = key(form).into_bytes();
    }
    Ok(buffer)
}

/// Training sentences, stored at four bytes a token.
#[derive(Clone, Debug, Default)]
pub struct Corpus {
    pub(super) ids: FxHashMap<String, u32>,
    /// How often each id occurs.
    pub(super) counts: Vec<u64>,
    pub(super) tokens: Vec<u32>,
    pub(super) ends: Vec<usize>,
    forms: Forms,
}

impl Corpus {
    /// Adds a sentence, in lower case.
    pub fn add(&mut self, sentence: &Sentence) -> Result<()> {
        if self.tokens.len() + sentence.len() >= u32::MAX as usize {
            return Err(Error::limit("a corpus must have fewer than 4 billion tokens"));
        }
        self.forms.set(sentence)?;
        for token in 0..self.forms.len() {
            self.ids.try_reserve(1)?;
            let id =
                *self.ids.entry(key(self.forms.get(token))).or_insert(self.counts.len() as u32);
            self.counts.try_grow(id as usize + 1, 0)?;
            self.counts[id as usize] += 1;
            self.tokens.try_push(id)?;
        }
        self.ends.try_push(self.tokens.len())
    }

    /// The words, by id.
    pub(super) fn words(&self) -> Vec<&str> {
        let mut words = vec![""; self.counts.len()];
        self.ids.iter().for_each(|(word, &id)| words[id as usize] = word);
        words
    }

    /// The ids, most frequent first.
    pub(super) fn rank_words(&self) -> Vec<u32> {
        let mut ids = Vec::from_iter(0..self.counts.len() as u32);
        ids.sort_unstable_by_key(|&id| (Reverse(self.counts[id as usize]), id));
        ids
    }

    /// The ids of each sentence's tokens.
    pub(super) fn iterate_sentences(&self) -> impl Iterator<Item = &[u32]> {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        starts.zip(&self.ends).map(|(start, &end)| &self.tokens[start..end])
    }

    /// A corpus with the same ids and counts, and no sentences.
    pub(super) fn copy_vocabulary(&self) -> Self {
        Self { ids: self.ids.clone(), counts: self.counts.clone(), ..Self::default() }
    }

    pub(super) fn learn_conventions(&self) -> Conventions {
        let words = self.words();
        Conventions::learn(self.tokens.iter().map(|&id| words[id as usize]))
    }
}

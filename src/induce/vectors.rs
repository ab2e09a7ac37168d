//! Word vectors from the text files of GloVe, word2vec and fastText.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use rustc_hash::FxHashMap;

use super::Corpus;
use super::corpus::key;
use crate::text::normal_form;
use crate::vector_file::for_each_vector;
use crate::{Error, Result};

/// Pretrained word vectors, restricted to those that a model stores.
#[derive(Clone, Debug)]
pub struct WordVectors {
    pub(super) rows: FxHashMap<String, usize>,
    pub(super) values: Vec<f32>,
    pub(super) size: usize,
}

impl WordVectors {
    /// As [`Self::read`], from a file.
    pub fn open(path: impl AsRef<Path>, corpus: &Corpus, first: usize) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let file = File::open(path).map_err(|error| Error::from(error).at(&name))?;
        Self::read(BufReader::with_capacity(1 << 16, file), &name, corpus, first)
    }

    /// Reads lines of a word and its vector, after an optional header line with the word count and
    /// the dimension. It keeps the words of `corpus` and the `first` words of the file. Of words
    /// that differ only in case, the earliest is kept.
    pub fn read(input: impl BufRead, name: &str, corpus: &Corpus, first: usize) -> Result<Self> {
        let (mut rows, mut values, mut word_count) = (FxHashMap::default(), Vec::new(), 0);
        let size = for_each_vector(input, name, |line| {
            word_count += 1;
            let key = key(&normal_form(line.word));
            if word_count > first && !corpus.ids.contains_key(&key) || rows.contains_key(&key) {
                return Ok(());
            }
            rows.try_reserve(1)?;
            rows.insert(key, rows.len());
            line.append_to(&mut values)
        })?;
        match corpus.ids.keys().any(|word| rows.contains_key(word)) {
            true => Ok(Self { rows, values, size }),
            false => Err(Error::input("it has no word of the text").at(name)),
        }
    }

    pub(super) fn get_vector(&self, word: &str) -> Option<&[f32]> {
        self.rows.get(word).map(|row| &self.values[row * self.size..][..self.size])
    }

    /// The fraction of the tokens of `corpus` that have a vector.
    pub fn coverage(&self, corpus: &Corpus) -> f64 {
        let known = corpus.ids.iter().filter(|(word, _)| self.rows.contains_key(*word));
        known.map(|(_, &id)| corpus.counts[id as usize]).sum::<u64>() as f64
            / corpus.tokens.len().max(1) as f64
    }
}

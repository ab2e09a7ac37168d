//! Pretrained word vectors as the initial embeddings of whole words.

use std::io::BufRead;

use rustc_hash::FxHashSet;

use super::model::Model;
use crate::nn::matrix::add_assign;
use crate::random::Random;
use crate::span_scorer::features::{WORD, for_each_feature};
use crate::text::normal_form;
use crate::vector_file::for_each_vector;
use crate::{Error, Result};

/// Only this many words are kept, because each adds to the size of the model.
const MAX_WORDS: usize = 45_000;
/// The root mean square of the initial embeddings' components.
const COMPONENT_SCALE: f32 = 0.2;

/// The first words of a vector file.
pub(crate) struct WordVectors {
    /// The key of each word's feature.
    pub(super) keys: Vec<Vec<u8>>,
    values: Vec<f32>,
    size: usize,
}

impl WordVectors {
    /// Reads a vector file. Of words that have the same feature, the first is kept.
    pub fn read(input: impl BufRead, name: &str) -> Result<Self> {
        let (mut keys, mut values, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        let size = for_each_vector(input, name, |line| {
            if keys.len() == MAX_WORDS {
                return Ok(());
            }
            let mut word_key = Vec::new();
            for_each_feature(&normal_form(line.word), false, |key| {
                if word_key.is_empty() && key[0] == WORD {
                    word_key.extend_from_slice(key);
                }
            });
            if seen.insert(word_key.clone()) {
                keys.push(word_key);
                line.append_to(&mut values)?;
            }
            Ok(())
        })?;
        if keys.is_empty() {
            return Err(Error::input("it has no word vectors").at(name));
        }
        Ok(Self { keys, values, size })
    }

    /// Sets the embeddings of the words in `model`, whose vocabulary has all of [`Self::keys`].
    pub(super) fn initialize(&self, model: &mut Model, random: &mut Random) {
        let size = model.layout.embedding;
        let mut values = self.resize_vectors(size, random);
        let mut sums = vec![0.0; size];
        values.chunks_exact(size).for_each(|vector| add_assign(&mut sums, vector));
        for (value, sum) in values.iter_mut().zip(sums.iter().cycle()) {
            *value -= sum / self.keys.len() as f32;
        }
        let squares: f64 = values.iter().map(|&value| f64::from(value).powi(2)).sum();
        let scale = COMPONENT_SCALE / (squares / values.len() as f64).sqrt().max(1e-9) as f32;
        for (key, vector) in self.keys.iter().zip(values.chunks_exact(size)) {
            let row = model.vocabulary.features.find(key).expect("the vocabulary has the word");
            let embedding = &mut model.embeddings[row as usize * size..][..size];
            embedding.iter_mut().zip(vector).for_each(|(target, value)| *target = scale * value);
        }
    }

    /// The vectors with `size` components each, by a random projection if theirs differs. Their
    /// largest magnitude is about 1, so that no sum overflows.
    fn resize_vectors(&self, size: usize, random: &mut Random) -> Vec<f32> {
        let largest = self.values.iter().fold(1e-30_f32, |max, value| max.max(value.abs()));
        let values: Vec<_> = self.values.iter().map(|value| value / largest).collect();
        if self.size == size {
            return values;
        }
        let matrix: Vec<_> =
            (0..size * self.size).map(|_| random.fraction() as f32 - 0.5).collect();
        let multiply = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum();
        (values.chunks_exact(self.size))
            .flat_map(|vector| matrix.chunks_exact(self.size).map(move |row| multiply(row, vector)))
            .collect()
    }
}

//! Training on text: the vocabulary, and words as leaves.

use std::cmp::Reverse;

use xxhash_rust::xxh3::Xxh3;

use super::model::{Contents, find_word};
use super::trainer::{self, Examples, Leaves};
use super::{Corpus, Model, Options, Progress, WordVectors};
use crate::Result;
use crate::memory::Grow;
use crate::model_file::{Strings, Tensor};
use crate::random::Random;
use crate::training::CallbackOutput;

/// Words as leaves.
struct Words {
    size: usize,
    /// A row for each word: its fixed vector, or the initial value of its trainable one.
    vectors: Vec<f32>,
    is_trainable: bool,
    /// The cumulative weights with which negative samples are drawn.
    cumulative_weights: Vec<f64>,
    branches_left: bool,
}

impl Leaves for Words {
    fn dimension(&self) -> usize {
        self.size
    }

    fn initialize_weights(&self, random: &mut Random) -> Vec<f32> {
        let initial_values = if self.is_trainable { &self.vectors[..] } else { &[] };
        // Components that the counts leave at 0 start at random.
        initial_values
            .iter()
            .map(|&value| if value == 0.0 { random.normal() } else { value })
            .collect()
    }

    fn branches_left(&self) -> Option<bool> {
        Some(self.branches_left)
    }

    fn hash_data(&self, hash: &mut Xxh3) {
        if !self.is_trainable {
            hash.update(bytemuck::cast_slice(&self.vectors));
        }
    }

    fn sample_negatives(&self, count: usize, random: &mut Random) -> Vec<u32> {
        let mut samples = Vec::with_capacity(count);
        for _ in 0..8 * count {
            let word = random.weighted(&self.cumulative_weights) as u32;
            if !samples.contains(&word) {
                samples.push(word);
            }
            if samples.len() == count {
                return samples;
            }
        }
        // A few words have nearly all the weight. Taking the smallest exponential keys samples
        // without replacement.
        let previous_totals = [&0.0].into_iter().chain(&self.cumulative_weights);
        let key =
            |(total, previous): (&f64, &f64)| -(1.0 - random.fraction()).ln() / (total - previous);
        let mut keys: Vec<_> =
            self.cumulative_weights.iter().zip(previous_totals).map(key).zip(0..).collect();
        keys.sort_by(|a, b| a.0.total_cmp(&b.0));
        keys.into_iter().take(count).map(|(_, word)| word).collect()
    }

    fn embed(&mut self, weights: &[f32], leaves: &[u32], vectors: &mut [f32]) -> Result<()> {
        let table = if self.is_trainable { weights } else { &self.vectors };
        for (&word, vector) in leaves.iter().zip(vectors.chunks_exact_mut(self.size)) {
            vector.copy_from_slice(&table[word as usize * self.size..][..self.size]);
        }
        Ok(())
    }

    fn backward(&mut self, _: &[f32], leaves: &[u32], grads: &[f32], gradient: &mut [f32]) {
        for (&word, grads) in leaves.iter().zip(grads.chunks_exact(self.size)) {
            let row = gradient.iter_mut().skip(word as usize * self.size);
            row.zip(grads).for_each(|(total, grad)| *total += grad);
        }
    }
}

/// The sorted words that have their own vectors.
fn select_vocabulary(
    corpus: &Corpus,
    vectors: Option<&WordVectors>,
    max_count: usize,
) -> Strings<'static> {
    let mut words: Vec<&str> = match vectors {
        Some(vectors) => vectors.rows.keys().map(String::as_str).collect(),
        None => {
            // Words that occur once train the vector of unknown words.
            let repeated =
                corpus.counts.iter().zip(corpus.words()).filter(|(count, _)| **count > 1);
            let mut ranked: Vec<_> =
                repeated.map(|(&count, word)| (Reverse(count), word)).collect();
            ranked.sort_unstable();
            ranked.into_iter().take(max_count).map(|(_, word)| word).collect()
        }
    };
    words.sort_unstable();
    let mut strings = Strings::default();
    words.into_iter().for_each(|word| strings.push(word));
    strings
}

/// Trains a DIORA model on `corpus`. Word vectors are learnt from co-occurrence counts and then trained
/// too, unless `vectors` is given; a word that it lacks then has zeros. On one back end, the same
/// text and options give the same file.
/// `progress` may return [`ControlFlow::Break`](std::ops::ControlFlow) to cancel.
pub fn train<Output: CallbackOutput>(
    corpus: &Corpus,
    vectors: Option<&WordVectors>,
    options: &Options,
    progress: impl FnMut(Progress) -> Output + Send,
) -> Result<Model> {
    train_with_direction(corpus, vectors, super::prior::branches_left(corpus), options, progress)
}

/// [`train`], for a text whose branching direction is known.
pub(super) fn train_with_direction<Output: CallbackOutput>(
    corpus: &Corpus,
    vectors: Option<&WordVectors>,
    branches_left: bool,
    options: &Options,
    progress: impl FnMut(Progress) -> Output + Send,
) -> Result<Model> {
    options.check()?;
    let (words, spellings) =
        (select_vocabulary(corpus, vectors, options.vocabulary), corpus.words());
    let ids: Vec<_> =
        spellings.iter().map(|word| find_word(&words, word.as_bytes()) as u32).collect();
    let mut counts = vec![0; words.len() + 1];
    ids.iter().zip(&corpus.counts).for_each(|(&id, count)| counts[id as usize] += count);
    let smoothing = 0.01 / counts.len() as f64;
    let cumulative_weights = counts.iter().scan(0.0, |total, &count| {
        *total += (count as f64).powf(0.75) + smoothing;
        Some(*total)
    });
    let tokens = corpus.tokens.iter().map(|&word| ids[word as usize]).collect();
    let examples = Examples::new(tokens, &corpus.ends, options)?;

    let mut learned = None;
    let source = match vectors {
        Some(vectors) => vectors,
        None => learned.insert(WordVectors::learn(corpus, options.vector_size, options.seed)?),
    };
    let mut leaves = Words {
        size: source.size,
        vectors: Vec::new(),
        is_trainable: vectors.is_none(),
        cumulative_weights: cumulative_weights.collect(),
        branches_left,
    };
    leaves.vectors.try_fill(counts.len().saturating_mul(source.size), 0.0)?;
    for (index, row) in leaves.vectors.chunks_mut(source.size).take(words.len()).enumerate() {
        let vector = str::from_utf8(words.get(index)).ok().and_then(|word| source.get_vector(word));
        vector.into_iter().for_each(|vector| row.copy_from_slice(vector));
    }

    let (contents, trained) = trainer::train(&examples, &mut leaves, options, progress)?;
    let (conventions, branches_left) = (corpus.learn_conventions().to_bits(), branches_left.into());
    let values = if leaves.is_trainable { trained } else { leaves.vectors };
    let vectors = Tensor::new(&[words.len() + 1, leaves.size], values);
    Model::from_contents(&Contents { conventions, branches_left, words, vectors, ..contents })
}

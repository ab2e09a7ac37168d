//! Word vectors from co-occurrence counts.
//!
//! A word's row counts the frequent words at each of a few offsets from it. Such positional contexts
//! reflect its part of speech more than its topic. The vectors are the rows' projections on their
//! leading singular vectors.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::suffixes::{SuffixVectors, normalize};
use super::{Corpus, WordVectors};
use crate::arrays::Matrix;
use crate::memory::Grow;
use crate::random::Random;
use crate::{Error, Result};

/// The maximum number of words that get a vector.
const MAX_WORDS: usize = 100_000;
/// The maximum number of singular vectors. Further components of a word vector are 0.
const MAX_RANK: usize = 128;
/// The offsets of a token's contexts, and their weights.
const OFFSETS: [(isize, f32); 4] = [(-2, 0.5), (-1, 1.0), (1, 1.0), (2, 0.5)];
/// The number of most frequent words that are distinct contexts.
const CONTEXT_WORDS: usize = 1000;
/// An entry is the square root of its count, times its context's frequency to this power.
const CONTEXT_EXPONENT: f32 = -0.15;
/// The number of most frequent words that do not contribute to the vectors of suffixes.
const FUNCTION_WORDS: usize = 500;
/// The weight of a word's suffix in its vector, in occurrences of the word.
const SUFFIX_PSEUDOCOUNT: f32 = 4.0;
/// The number of subspace iterations.
const ITERATION_COUNT: usize = 6;
/// The number of most frequent words whose rows determine the singular vectors.
const BASIS_WORDS: usize = 5000;

/// A sparse matrix with a row of unit L2 norm for each word, and a column for each context.
struct ContextRows {
    entries: Vec<(u32, f32)>,
    rows: Vec<Range<usize>>,
    column_count: usize,
}

impl ContextRows {
    /// `ranked` has the ids of the words that get a row, most frequent first.
    fn count(corpus: &Corpus, ranked: &[u32]) -> Result<Self> {
        // The contexts at one offset: the frequent words, any other word, and the sentence boundary.
        let other = ranked.len().min(CONTEXT_WORDS);
        let (boundary, context_count) = (other + 1, other + 2);
        let mut ranks = Vec::new();
        ranks.try_fill(corpus.counts.len(), u32::MAX)?;
        ranked.iter().zip(0..).for_each(|(&word, rank)| ranks[word as usize] = rank);

        // A counting sort groups the contexts of the tokens by word.
        let mut cursors = Vec::new();
        let mut token_count = 0;
        for &word in ranked {
            cursors.try_push(token_count)?;
            token_count += corpus.counts[word as usize] as usize;
        }
        let (mut contexts, mut totals) = (Vec::new(), vec![0u64; context_count]);
        contexts.try_fill(token_count, [0u16; 4])?;
        for sentence in corpus.iterate_sentences() {
            let get_context = |index: Option<usize>| match index.and_then(|i| sentence.get(i)) {
                Some(&word) => other.min(ranks[word as usize] as usize),
                None => boundary,
            };
            totals[boundary] += 1;
            for (index, &word) in sentence.iter().enumerate() {
                totals[get_context(Some(index))] += 1;
                if let Some(cursor) = cursors.get_mut(ranks[word as usize] as usize) {
                    contexts[*cursor] = OFFSETS
                        .map(|(offset, _)| get_context(index.checked_add_signed(offset)) as u16);
                    *cursor += 1;
                }
            }
        }

        let weights = Vec::from_iter(OFFSETS.iter().flat_map(|&(_, weight)| {
            totals.iter().map(move |&total| weight * (total.max(1) as f32).powf(CONTEXT_EXPONENT))
        }));
        let mut matrix =
            Self { entries: Vec::new(), rows: Vec::new(), column_count: weights.len() };
        let (mut counts, mut start) = (vec![0u32; weights.len()], 0);
        for end in cursors {
            let first_entry = matrix.entries.len();
            for token_contexts in &contexts[std::mem::replace(&mut start, end)..end] {
                for (offset_index, &context) in token_contexts.iter().enumerate() {
                    let column = offset_index * context_count + usize::from(context);
                    if counts[column] == 0 {
                        matrix.entries.try_push((column as u32, 0.0))?;
                    }
                    counts[column] += 1;
                }
            }
            let row = &mut matrix.entries[first_entry..];
            for (column, value) in &mut *row {
                let count = std::mem::take(&mut counts[*column as usize]);
                *value = (count as f32).sqrt() * weights[*column as usize];
            }
            let norm = row.iter().map(|(_, value)| value * value).sum::<f32>().sqrt();
            row.iter_mut().for_each(|(_, value)| *value /= norm);
            matrix.rows.try_push(first_entry..matrix.entries.len())?;
        }
        Ok(matrix)
    }

    /// Sets `output` to the product of row `index` and `basis`.
    fn project(&self, index: usize, basis: &Matrix, output: &mut [f32]) {
        output.fill(0.0);
        for &(column, value) in &self.entries[self.rows[index].clone()] {
            add_multiple(output, value, basis.row(column as usize));
        }
    }

    /// The leading `rank` right singular vectors, as columns, by subspace iteration.
    fn compute_basis(&self, rank: usize, random: &mut Random) -> Result<Matrix> {
        let mut basis = Matrix::zeros(self.column_count, rank)?;
        basis.values.fill_with(|| random.normal());
        let mut projection = vec![0.0; rank];
        for _ in 0..ITERATION_COUNT {
            let mut next = Matrix::zeros(self.column_count, rank)?;
            for (index, row) in self.rows.iter().enumerate().take(BASIS_WORDS) {
                self.project(index, &basis, &mut projection);
                // Frequent words have more reliable rows, and matter more.
                let weight = (index as f32 + 10.0).sqrt().recip();
                for &(column, value) in &self.entries[row.clone()] {
                    add_multiple(next.row_mut(column as usize), weight * value, &projection);
                }
            }
            orthonormalize_columns(&mut next);
            basis = next;
        }
        Ok(basis)
    }
}

fn add_multiple(sums: &mut [f32], factor: f32, values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

/// Modified Gram-Schmidt. A column that depends linearly on earlier ones becomes 0.
fn orthonormalize_columns(matrix: &mut Matrix) {
    let column_count = matrix.columns();
    let mut squared_norms = vec![0.0; column_count];
    for row in matrix.values.chunks(column_count) {
        squared_norms.iter_mut().zip(row).for_each(|(sum, value)| *sum += value * value);
    }
    for (column, original_squared_norm) in squared_norms.into_iter().enumerate() {
        let mut products = vec![0.0; column_count - column];
        for row in matrix.values.chunks(column_count) {
            add_multiple(&mut products, row[column], &row[column..]);
        }
        let is_independent = products[0] > 1e-9 * original_squared_norm && products[0].is_normal();
        let scale = if is_independent { products[0].sqrt().recip() } else { 0.0 };
        for row in matrix.values.chunks_mut(column_count) {
            row[column] *= scale;
            let factor = -row[column] * scale;
            add_multiple(&mut row[column + 1..], factor, &products[1..]);
        }
    }
}

/// Centres the columns on their means over the first [`BASIS_WORDS`] rows, partially whitens them,
/// and normalizes the rows.
fn standardize(vectors: &mut Matrix) {
    let (size, row_count) = (vectors.columns(), vectors.rows().min(BASIS_WORDS));
    for column in 0..size {
        let values = || vectors.values[column..].iter().step_by(size).take(row_count);
        let mean = values().sum::<f32>() / row_count as f32;
        let variance = values().map(|value| (value - mean).powi(2)).sum::<f32>() / row_count as f32;
        let scale = (variance + 1e-8).powf(-0.25);
        for value in vectors.values[column..].iter_mut().step_by(size) {
            *value = (*value - mean) * scale;
        }
    }
    vectors.values.chunks_mut(size).for_each(normalize);
}

impl WordVectors {
    /// Learns vectors of dimension `size` for the most frequent words of `corpus`. Their first
    /// [`MAX_RANK`] components have a mean square of 1.
    pub(super) fn learn(corpus: &Corpus, size: usize, seed: u64) -> Result<Self> {
        let (words, mut ranked) = (corpus.words(), corpus.rank_words());
        ranked.truncate(MAX_WORDS);
        if ranked.is_empty() {
            return Err(Error::input("the text has no words"));
        }
        let (contexts, rank) = (ContextRows::count(corpus, &ranked)?, size.min(MAX_RANK));
        let basis = contexts.compute_basis(rank, &mut Random::new(seed))?;
        let mut vectors = Matrix::zeros(ranked.len(), rank)?;
        for (index, vector) in vectors.values.chunks_mut(rank).enumerate() {
            contexts.project(index, &basis, vector);
        }
        standardize(&mut vectors);

        // A rare word has few contexts, so its vector is interpolated with that of its suffix.
        let entries = ranked.iter().enumerate();
        let entries = entries.map(|(index, &word)| (words[word as usize], vectors.row(index)));
        let suffixes = SuffixVectors::new(entries.clone().skip(FUNCTION_WORDS), rank)?;
        let mut learned = Self { rows: FxHashMap::default(), values: Vec::new(), size };
        learned.rows.try_reserve(ranked.len())?;
        learned.values.try_fill(ranked.len().saturating_mul(size), 0.0)?;
        for (index, (word, own)) in entries.enumerate() {
            let vector = &mut learned.values[index * size..][..rank];
            add_multiple(vector, corpus.counts[ranked[index] as usize] as f32, own);
            add_multiple(vector, SUFFIX_PSEUDOCOUNT, suffixes.get_vector(word));
            normalize(vector);
            vector.iter_mut().for_each(|value| *value *= (rank as f32).sqrt());
            learned.rows.insert(word.to_owned(), index);
        }
        Ok(learned)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::Sentence;

    #[test]
    fn words_of_one_category_have_the_nearest_vectors() {
        let categories = [["the", "a", "no"], ["owl", "hen", "fox"], ["sees", "hunts", "eats"]];
        let (mut corpus, mut sentence) = (Corpus::default(), Sentence::default());
        let mut random = Random::new(1);
        for _ in 0..200 {
            let words = [0, 1, 2, 0, 1].map(|category| categories[category][random.below(3)]);
            sentence.set_tokens(words).unwrap();
            corpus.add(&sentence).unwrap();
        }
        // The second size exceeds both the rank of the counts and `MAX_RANK`.
        for size in [3, 200] {
            let vectors = WordVectors::learn(&corpus, size, 0).unwrap();
            let compute_cosine = |first: &str, second: &str| {
                let [first, second] = [first, second].map(|word| vectors.get_vector(word).unwrap());
                let product: f32 = first.iter().zip(second).map(|(a, b)| a * b).sum();
                product / size.min(MAX_RANK) as f32
            };
            for (index, [first, second, _]) in categories.into_iter().enumerate() {
                let other = categories[(index + 1) % 3][0];
                assert!((compute_cosine(first, first) - 1.0).abs() < 1e-4);
                assert!(compute_cosine(first, second) > 0.5, "{size}: {first}, {second}");
                assert!(compute_cosine(first, other) < 0.0, "{size}: {first}, {other}");
            }
        }
    }
}

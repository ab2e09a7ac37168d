//! The terminals of a PCFG: the frequent words, and k-means classes of the other words' vectors.

use std::cmp::Reverse;

use super::sentence::Token;
use super::tables::{MAX_EDGE_SCORE, PcfgTables, TerminalMap};
use crate::arrays::Matrix;
use crate::induce::suffixes::{SuffixVectors, normalize};
use crate::induce::{Corpus, WordVectors, kmeans};
use crate::memory::{Grow, try_collect};
use crate::{Error, Result};

/// The minimum frequency of a word that is a terminal of its own.
const MIN_COUNT: u64 = 5;
/// The maximum number of word classes.
const CLASS_COUNT: usize = 256;
/// The maximum number of words that the classes are fitted to.
const MAX_FITTED_WORDS: usize = 4096;

pub(super) struct Terminals {
    /// The lexicon, without probabilities.
    pub tables: PcfgTables<'static>,
    /// The token of each word id of the corpus.
    pub tokens: Vec<Token>,
    /// A row for each terminal, whose components have a mean square of at most 1.
    pub vectors: Matrix,
    pub log_frequencies: Vec<f32>,
}

/// The rows of [`PcfgTables::edge_scores`]. `counts` has each terminal's frequency.
fn compute_edge_scores(corpus: &Corpus, tokens: &[Token], counts: &[u64]) -> Vec<f32> {
    let (mut edge_counts, mut segment_count) = (vec![[0u64; 2]; counts.len()], 0u64);
    let is_separator = |&word: &u32| matches!(tokens[word as usize], Token::Separator { .. });
    for segment in corpus.iterate_sentences().flat_map(|sentence| sentence.split(is_separator)) {
        let mut terminals = segment.iter().filter_map(|&word| match tokens[word as usize] {
            Token::Word(terminal) => Some(terminal as usize),
            _ => None,
        });
        if let Some(first) = terminals.next() {
            edge_counts[first][0] += 1;
            edge_counts[terminals.next_back().unwrap_or(first)][1] += 1;
            segment_count += 1;
        }
    }
    // One is added to both the observed and the expected count.
    let rate = segment_count as f32 / counts.iter().sum::<u64>() as f32;
    let compute_scores = |(edges, &count): ([u64; 2], &u64)| {
        let ratios =
            edges.map(|edge_count| (edge_count as f32 + 1.0) / (rate * count as f32 + 1.0));
        ratios.map(|ratio| ratio.ln().clamp(-MAX_EDGE_SCORE, MAX_EDGE_SCORE))
    };
    edge_counts.into_iter().zip(counts).flat_map(compute_scores).collect()
}

impl Terminals {
    /// At most `vocabulary` words become terminals of their own.
    pub fn new(
        corpus: &Corpus,
        vectors: &WordVectors,
        vocabulary: usize,
        seed: u64,
    ) -> Result<Self> {
        let size = vectors.size;
        let get_count =
            |word: &str| corpus.ids.get(word).map_or(0, |&id| corpus.counts[id as usize]);
        let words = vectors.rows.keys().filter(|word| Token::classify_punctuation(word).is_none());
        let mut words =
            try_collect(words.map(|word| Ok((Reverse(get_count(word)), word.as_str()))))?;
        words.sort_unstable();
        if words.is_empty() {
            return Err(Error::input("no word of the text, apart from punctuation, has a vector"));
        }
        let mut points = Matrix::zeros(words.len(), size)?;
        for (point, (_, word)) in points.values.chunks_mut(size).zip(&words) {
            point.copy_from_slice(vectors.get_vector(word).expect("the word is a key"));
            normalize(point);
        }

        // At least one word is left for the classes, which unknown words need.
        let frequent_count = words.partition_point(|(count, _)| count.0 >= MIN_COUNT);
        let own_count = frequent_count.min(vocabulary).min(words.len() - 1);
        let rare_points = Matrix::new(points.values.split_off(own_count * size), size)?;
        let rare_words = words[own_count..].iter().map(|&(_, word)| word);
        let fitted = &rare_points.values[..rare_points.rows().min(MAX_FITTED_WORDS) * size];
        let fitted = Matrix::new(fitted.to_vec(), size)?;
        let centroids = kmeans::fit_centroids(&fitted, fitted.rows().min(CLASS_COUNT), seed)?;
        let assign_classes = |points: &Matrix| -> Result<_> {
            let nearest = kmeans::find_nearest(points, centroids.values())?;
            Ok(nearest.into_iter().map(|(class, _)| own_count as u32 + class))
        };

        let terminals = (0..own_count as u32).chain(assign_classes(&rare_points)?);
        let mut entries = try_collect(words.iter().map(|&(_, word)| word).zip(terminals).map(Ok))?;
        entries.sort_unstable();
        let suffixes = SuffixVectors::new(rare_words.zip(rare_points.values.chunks(size)), size)?;
        let mut suffix_points = Matrix::zeros(0, size)?;
        suffixes.0.values().try_for_each(|vector| suffix_points.values.try_extend(vector))?;
        suffix_points.values.chunks_mut(size).for_each(normalize);
        let mut tables = PcfgTables {
            words: TerminalMap::from_sorted(entries),
            suffixes: TerminalMap::from_sorted(
                suffixes.0.keys().zip(assign_classes(&suffix_points)?),
            ),
            ..PcfgTables::default()
        };

        points.append(&centroids)?;
        points.values.iter_mut().for_each(|value| *value *= (size as f32).sqrt());
        let mut buffer = Vec::new();
        let tokens =
            corpus.words().into_iter().map(|word| tables.classify_token(word, &mut buffer));
        let tokens = try_collect(tokens)?;
        let mut counts = vec![1; points.rows()];
        for (token, count) in tokens.iter().zip(&corpus.counts) {
            if let Token::Word(terminal) = *token {
                counts[terminal as usize] += count;
            }
        }
        tables.edge_scores = compute_edge_scores(corpus, &tokens, &counts).into();
        let log_frequencies = counts.into_iter().map(|count| (count as f32).ln()).collect();
        Ok(Self { tables, tokens, vectors: points, log_frequencies })
    }
}

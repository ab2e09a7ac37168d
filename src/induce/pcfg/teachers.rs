//! The DIORA models whose trees guide the training of a PCFG.

use std::ops::ControlFlow;

use rayon::prelude::*;

use super::PcfgOptions;
use super::counts::Example;
use super::trainer::cycle_shuffled;
use crate::induce::binary::try_binary_spans;
use crate::induce::{Corpus, Model, Options, ParseOptions, Parser, Progress, WordVectors, words};
use crate::memory::{Grow, try_collect};
use crate::random::Random;
use crate::tree::Sentence;
use crate::{Error, Result};

/// A teacher's cell dimension and batch size.
const CELL_SIZE: usize = 32;
const BATCH_SIZE: usize = 16;
/// The maximum number of tokens in a teacher's training sentences, unless all are longer.
const MAX_LENGTH: usize = 20;
/// The number of sentences that a teacher trains on, counting repetitions, and its maximum number
/// of epochs.
const VISIT_COUNT: usize = 24_000;
const MAX_EPOCHS: usize = 10;
/// The number of sentences in one parallel task of parsing.
const CHUNK_SIZE: usize = 1024;

/// What the teachers of one PCFG share.
pub(super) struct Teachers<'a> {
    pub corpus: &'a Corpus,
    pub vectors: &'a WordVectors,
    /// Whether each word id of the corpus is a word, and not punctuation.
    pub is_word: Vec<bool>,
    pub branches_left: bool,
    pub options: &'a PcfgOptions,
}

impl Teachers<'_> {
    fn get_word_ids(&self, example: &Example) -> &[u32] {
        &self.corpus.tokens[example.tokens.clone()]
    }

    /// Trains one teacher on a sample of the short `examples`. `report` receives the fraction of
    /// its training that is done.
    pub fn train_model(
        &self,
        examples: &[Example],
        seed: u64,
        report: &mut (dyn FnMut(f64) -> Result<()> + Send),
    ) -> Result<Model> {
        let min_length = examples.iter().map(|example| example.tokens.len()).min().unwrap_or(0);
        let options = Options {
            size: CELL_SIZE,
            batch: BATCH_SIZE,
            max_length: min_length.max(MAX_LENGTH),
            prior: true,
            epochs: 1,
            seed,
            threads: self.options.threads,
            ..Options::default()
        };
        let short = examples.iter().filter(|example| example.tokens.len() <= options.max_length);
        let short = try_collect(short.map(Ok))?;
        let sample_size = VISIT_COUNT.min(MAX_EPOCHS * short.len());
        let mut sample = self.corpus.copy_vocabulary();
        for index in cycle_shuffled(short.len(), Random::new(seed)).take(sample_size) {
            sample.tokens.try_extend(self.get_word_ids(short[index]))?;
            sample.ends.try_push(sample.tokens.len())?;
        }
        let report_progress = |progress| match progress {
            Progress::Step { done, total } if report(done as f64 / total as f64).is_err() => {
                ControlFlow::Break(())
            }
            _ => ControlFlow::Continue(()),
        };
        words::train_with_direction(
            &sample,
            Some(self.vectors),
            self.branches_left,
            &options,
            report_progress,
        )
    }

    /// Adds the spans of the tree that `model` gives to each example to its votes. `report` is
    /// called between groups of examples.
    pub fn add_votes(
        &self,
        model: Model,
        examples: &mut [Example],
        report: &mut (dyn FnMut() -> Result<()> + Send),
    ) -> Result<()> {
        let (words, models) = (self.corpus.words(), [model]);
        let parse_chunk = |chunk: &mut [Example]| {
            let sentences = try_collect(chunk.iter().map(|example| {
                let mut sentence = Sentence::default();
                sentence.set_tokens(
                    self.get_word_ids(example).iter().map(|&word| words[word as usize]),
                )?;
                Ok(sentence)
            }))?;
            let trees = Parser::new(&models, &ParseOptions::default())?.parse_batch(&sentences)?;
            for (example, tree) in chunk.iter_mut().zip(trees) {
                // The number of words before each token fencepost.
                let mut word_counts = [0u8; Parser::LONGEST + 1];
                for (index, &word) in self.get_word_ids(example).iter().enumerate() {
                    word_counts[index + 1] =
                        word_counts[index] + u8::from(self.is_word[word as usize]);
                }
                let spans = try_binary_spans(&tree)?.into_iter();
                let mut spans = try_collect(
                    spans.map(|span| Ok([span.start, span.end].map(|i| word_counts[i]))),
                )?;
                spans.retain(|&[start, end]| end - start > 1);
                spans.sort_unstable();
                spans.dedup();
                example.votes.try_extend(&spans)?;
            }
            Ok::<(), Error>(())
        };
        for group in examples.chunks_mut(CHUNK_SIZE * rayon::current_num_threads()) {
            group.par_chunks_mut(CHUNK_SIZE).try_for_each(parse_chunk)?;
            report()?;
        }
        Ok(())
    }
}

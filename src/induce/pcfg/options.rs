//! The options of PCFG training.

use std::num::NonZeroUsize;

use super::tables::MAX_NONTERMINALS;
use crate::Result;
use crate::error::check_range;
use crate::induce::Options;

/// The options of [`train_pcfg`](super::train_pcfg). Start from [`PcfgOptions::default`] and set
/// the fields that should differ.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PcfgOptions {
    /// The number of nonterminals in a grammar, rounded up to a multiple of 16; 64 by default.
    pub size: usize,
    /// The dimension of learnt word vectors; 64 by default.
    pub vector_size: usize,
    /// The maximum number of words that are terminals of their own; 1,000 by default. The other
    /// words are clustered into classes.
    pub vocabulary: usize,
    /// The number of DIORA models whose trees guide training; 2 by default.
    pub teachers: usize,
    /// The maximum number of sentences in a batch; 32 by default.
    pub batch: usize,
    /// Adam's initial learning rate; 0.01 by default.
    pub rate: f32,
    /// The number of epochs; 0 gives the untrained model. By default training ends after a fixed
    /// number of sentences or 10 epochs, whichever comes first.
    pub epochs: Option<usize>,
    /// Sentences with more words are skipped, as are those with fewer than 3; 30 by default.
    /// Punctuation does not count.
    pub max_length: usize,
    /// The random seed; 0 by default.
    pub seed: u64,
    /// The number of threads; by default one for each core. The model does not depend on it.
    pub threads: Option<NonZeroUsize>,
}

impl Default for PcfgOptions {
    fn default() -> Self {
        Self {
            size: 64,
            vector_size: 64,
            vocabulary: 1000,
            teachers: 2,
            batch: 32,
            rate: 0.01,
            epochs: None,
            max_length: 30,
            seed: 0,
            threads: None,
        }
    }
}

impl PcfgOptions {
    /// Fails if an option is out of range. Training calls it too.
    pub fn check(&self) -> Result<()> {
        check_range("size", self.size, 1..=MAX_NONTERMINALS)?;
        check_range("teachers", self.teachers, 0..=64)?;
        let Self { vector_size, batch, rate, max_length, threads, .. } = *self;
        let epochs = self.epochs.unwrap_or(0);
        Options { vector_size, batch, rate, epochs, max_length, threads, ..Options::default() }
            .check()
    }
}

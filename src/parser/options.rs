//! A parser's settings.

use std::sync::Arc;
use std::time::Duration;

use crate::chart::Stop;
use crate::error::check_range;
use crate::tree::HeadRules;
use crate::{Backend, Cancel, Error, Result};

/// How one tree is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decoder {
    /// The tree of the likeliest derivation.
    Viterbi,
    /// The tree whose rules and brackets are likeliest to be right, by their posteriors. It is the
    /// more accurate. Where that tree has no derivation, Viterbi's is taken, with its score.
    MaxRule,
}

/// How a [`Parser`](super::Parser) works. The defaults suit every grammar.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// Turns pruning off. A grammar without subsymbols, such as a rule-based one, is never pruned.
    pub exact: bool,
    /// Trades accuracy for speed: from 1, the most accurate, to [`Self::FASTEST`]; 2 by default.
    pub speed: u32,
    /// The posterior, from 0 to 1, that an item needs to survive the first pass; none for
    /// what the grammar and `speed` give. The later passes' thresholds change in proportion.
    pub threshold: Option<f32>,
    /// None for max-rule with a latent grammar, and for Viterbi with any other.
    pub decoder: Option<Decoder>,
    /// A sentence of more tokens is parsed in pieces. From 1 to [`Self::LONGEST`]; 500 by default.
    pub max_length: usize,
    /// A sentence whose charts need more bytes is parsed in pieces. 2 GiB by default.
    pub memory_limit: usize,
    /// Also finds the log partition and the posteriors of spans.
    pub posteriors: bool,
    /// Whether [`Parse::log_probability`](super::Parse::log_probability) and the scores of samples
    /// are needed; true by default. If not, they may be NaN, and a Markov grammar parses faster.
    pub log_probabilities: bool,
    /// The rules that give each node its head; none for the English ones.
    pub heads: Option<Arc<HeadRules>>,
    /// Also finds each token's head, relation and UPOS tag: see
    /// [`Tree::dependencies`](crate::tree::Tree::dependencies). It needs a grammar that
    /// [has dependencies](crate::Grammar::has_dependencies).
    pub dependencies: bool,
    /// Also finds each phrase's [function tags](crate::tree::Tree::function_tags). It needs a
    /// grammar that [has them](crate::Grammar::has_function_tags), and excludes `binarised`.
    pub function_tags: bool,
    /// How many of the best distinct trees to find: from 1, the default, to [`Self::MOST_TREES`].
    pub k_best: usize,
    /// How many trees to draw at random, by their posteriors: from 0 to [`Self::MOST_TREES`].
    pub samples: usize,
    /// With a sentence's words, it decides the samples.
    pub seed: u64,
    /// Shows the intermediate nodes that split a node `X` into pairs, labelled `@X`. Their ids are
    /// those of [`Grammar::binarised_labels`](crate::Grammar::binarised_labels).
    pub binarised: bool,
    /// Also counts the sentence's trees, which needs a rule-based grammar.
    pub count: bool,
    /// A call that takes longer fails with [`TimedOut`](crate::ErrorKind::TimedOut). None by
    /// default.
    pub time_limit: Option<Duration>,
    /// A sentence that takes longer gets fragments and
    /// [`Status::TimedOut`](crate::Status::TimedOut), and the call continues with the other
    /// sentences. None by default.
    pub sentence_timeout: Option<Duration>,
    /// A flag that cancels calls from another thread. None by default.
    pub cancel: Option<Cancel>,
    /// None for [`Backend::detect`].
    pub backend: Option<Backend>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            exact: false,
            speed: 2,
            threshold: None,
            decoder: None,
            max_length: 500,
            memory_limit: 2 << 30,
            posteriors: false,
            log_probabilities: true,
            heads: None,
            dependencies: false,
            function_tags: false,
            k_best: 1,
            samples: 0,
            seed: 0,
            binarised: false,
            count: false,
            time_limit: None,
            sentence_timeout: None,
            cancel: None,
            backend: None,
        }
    }
}

impl Options {
    /// The largest `max_length`.
    pub const LONGEST: usize = 4096;

    /// The largest `k_best`, and the most `samples`.
    pub const MOST_TREES: usize = 10_000;

    /// The highest `speed`.
    pub const FASTEST: u32 = 5;

    pub(super) fn check(&self) -> Result<()> {
        self.threshold.map_or(Ok(()), |value| check_range("threshold", value, 0.0..=1.0))?;
        if self.function_tags && self.binarised {
            return Err(Error::argument("function_tags cannot be combined with binarised"));
        }
        check_range("speed", self.speed, 1..=Self::FASTEST)?;
        check_range("k_best", self.k_best, 1..=Self::MOST_TREES)?;
        check_range("samples", self.samples, 0..=Self::MOST_TREES)?;
        check_range("max_length", self.max_length, 1..=Self::LONGEST)
    }

    /// Returns the stop conditions of a call that begins now.
    pub(super) fn start_call(&self) -> Stop {
        Stop::start(self.time_limit, self.cancel.as_ref())
    }
}

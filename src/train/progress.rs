//! Progress reports and cancellation.

use crate::Result;
use crate::training::{CallbackOutput, check_cancelled};

/// A step that training has finished.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Progress {
    /// The trees to learn from have been chosen.
    Selected {
        /// How many are used.
        trees: usize,
        /// How many are left out for having more than [`max_length`](super::Options::max_length) words.
        too_long: usize,
    },
    /// The CoNLL-U sentences to learn from have been chosen.
    Dependencies {
        /// How many are used.
        sentences: usize,
        /// How many are left out, for their length or because a spoken model has no root for them.
        skipped: usize,
    },
    /// An epoch of the function tag classifier's training is over.
    FunctionTags {
        /// The number of training phrases that have a function tag.
        phrases: usize,
        /// The completed fraction of all epochs.
        fraction: f64,
    },
    /// Fine-tuning has sampled a batch of trees from the initial model.
    Rehearsing {
        /// The batches so far.
        done: usize,
        /// All batches.
        total: usize,
    },
    /// A pass of latent training is over.
    Refining {
        /// The work done so far.
        done: usize,
        /// All the work, if no cycle is given up.
        total: usize,
    },
    /// A cycle of splitting and merging is over.
    Cycle {
        /// Its number, from 1.
        cycle: usize,
        /// The number of latent subsymbols that it ended with.
        states: usize,
        /// The mean log likelihood of the held-out trees, if there are any.
        held_out: Option<f64>,
        /// If not, it did not help: the cycle before it is the last.
        kept: bool,
    },
    /// A grammar has been estimated.
    Estimated {
        /// The number of its subsymbols.
        states: usize,
        /// Its rules, without those for words.
        rules: usize,
    },
    /// The span scorer has taken a gradient step.
    Step {
        /// The completed fraction of all epochs.
        fraction: f64,
    },
    /// An epoch of the span scorer's training is over.
    Epoch {
        /// Its number, from 1.
        epoch: usize,
        /// The number of epochs.
        epochs: usize,
        /// Its loss, in nats a word.
        loss: f64,
    },
    /// The held-out trees have been parsed with one more setting.
    Tuning,
    /// The held-out trees have chosen the parser's settings.
    Tuned {
        /// The exponent of the scorer's probabilities.
        power: f32,
        /// The probability that an item needs.
        threshold: f32,
        /// The F1 on those trees.
        f1: f64,
    },
}

/// Passes progress to the caller, and fails if the caller cancels.
pub(crate) type Reporter<'a> = &'a mut dyn FnMut(Progress) -> Result<()>;

/// Wraps the caller's callback for use as a [`Reporter`].
pub(super) fn create_reporter<Output: CallbackOutput>(
    mut callback: impl FnMut(Progress) -> Output,
) -> impl FnMut(Progress) -> Result<()> {
    move |progress| check_cancelled(callback(progress))
}

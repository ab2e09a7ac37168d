//! Training the span scorer.
//!
//! The loss is the CRF negative log-likelihood of the binarized tree's spans, plus the
//! cross-entropy of each span's symbol and unary chain, plus the dependency head's loss.

mod backward;
mod checkpoint;
mod examples;
mod exchange;
mod frozen_encoder;
mod hyperparameters;
mod model;
mod optimizer;
mod pretrained;
mod schedule;
mod shard;
mod store;
#[cfg(test)]
mod tests;
mod word_vectors;

pub use exchange::is_example_file;
pub(crate) use exchange::{export_examples, import_scorer};
pub(crate) use frozen_encoder::train_dependency_head;
pub(crate) use hyperparameters::Hyperparameters;
pub(crate) use pretrained::PretrainedScorer;
pub(crate) use schedule::ScorerTraining;
pub(crate) use store::{ExampleStore, MAX_LENGTH, Origin};
pub(crate) use word_vectors::WordVectors;

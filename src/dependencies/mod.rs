//! The dependency head: classifiers for arcs, relations and universal part-of-speech (UPOS) tags
//! over the token vectors of the span scorer's encoder.
//!
//! Within this module a head is numbered as in CoNLL-U: 0 is the root, and token `i` is `i + 1`.

pub(crate) mod classes;
mod decoder;
mod forward;
pub(crate) mod layout;
mod predictor;
#[cfg(feature = "train")]
pub(crate) mod train;

pub(crate) use forward::HeadWeights;
pub(crate) use predictor::Predictor;

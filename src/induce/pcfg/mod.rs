//! A simple neural PCFG, trained with parse-focusing (Park and Kim 2024) on
//! the trees of DIORA models.
//!
//! A nonterminal chooses its two children independently, so a chart cell is projected once for
//! each side, and a split is an elementwise product. The grammar generates words only: punctuation
//! enters through the span weights of [`sentence`].
//!
//! A model is an ensemble of such grammars, which are trained with different branching biases.

mod chart;
mod counts;
mod network;
mod options;
mod runner;
mod sentence;
mod tables;
mod teachers;
mod terminals;
#[cfg(test)]
mod tests;
mod trainer;

pub use options::PcfgOptions;
pub(super) use runner::PcfgRunner;
pub(super) use tables::{Ensemble, PcfgTables};
pub use trainer::train_pcfg;

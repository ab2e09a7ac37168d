//! Learning a grammar and its span scorer from treebanks.

mod annotate;
mod annotations;
mod augment;
pub(crate) mod binarise;
mod calibration;
mod compression;
pub(crate) mod corpus;
mod latent;
mod lexicon;
mod markov;
mod options;
mod progress;
mod rehearsal;
mod silver;
mod subsymbols;
#[cfg(test)]
mod tests;
mod trainer;
mod tune;

pub use crate::training::{CallbackOutput, MAX_THREADS, thread_count};
pub use annotations::{add_dependencies, add_function_tags};
pub use compression::{decompress, open_decompressed};
pub use options::{DEFAULT_CYCLES, MAX_CYCLES, MAX_ORDER, Model, Options, Size};
pub use progress::Progress;
pub(crate) use progress::Reporter;
pub use trainer::{Trainer, TrainingData};

pub use crate::dependencies::train::validate_conllu;
pub use crate::span_scorer::train::is_example_file;
use crate::tree::Tree;
use crate::{Grammar, Result};

/// Learns a grammar from trees in which every word has a tag. The same trees and options always
/// give the same grammar, byte for byte.
///
/// A tree whose root is not labelled `ROOT` is put under one that is. Trees without words are
/// skipped. `progress` may return [`ControlFlow::Break`](std::ops::ControlFlow) to cancel. For silver
/// trees, development trees and fine-tuning, use a [`Trainer`].
///
/// ```
/// use pleach::tree::Tree;
/// use pleach::{Options, Parser, train};
///
/// let tree = Tree::from_penn("(S (NP (N owls)) (VP (V hunt)))")?;
/// let grammar = train::train(&[tree.clone()], &train::Options::default(), |_progress| {})?;
/// let parse = Parser::new(&grammar, &Options::default())?.parse_text("owls hunt")?;
/// assert_eq!(parse.tree().to_string(), tree.to_string());
/// # Ok::<(), pleach::Error>(())
/// ```
pub fn train<Output: CallbackOutput>(
    trees: &[Tree],
    options: &Options,
    progress: impl FnMut(Progress) -> Output,
) -> Result<Grammar> {
    Trainer::new(TrainingData::new(trees), options)?.train(progress)
}

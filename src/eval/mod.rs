//! Labelled bracket scores, by EVALB's COLLINS conventions with three changes: the root never
//! counts, punctuation is determined by the gold tag, and a failed parse counts as misses. Also
//! the protocols for trees that were induced without a treebank, and the scores of dependencies.

mod brackets;
mod dependencies;
mod induced;
mod label_options;
mod pairing;
mod scorer;
mod scores;
mod timed;

pub use dependencies::{DependencyScores, score_dependencies};
pub use induced::{ClusterScores, InducedScorer, Unlabelled};
pub use label_options::LabelOptions;
pub use pairing::{pair_treebanks, score_treebanks};
pub use scorer::{Options, Scorer};
pub use scores::{Counts, Scores};
pub use timed::{TimedSpans, match_leaves, score_timed};

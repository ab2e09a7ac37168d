//! A linear classifier of sentence boundaries in long English passages without punctuation. It
//! replaces the grammar's [boundary scores](super::boundary_scores), which take five times as long
//! as parsing the words.

use super::Word;
use super::boundary_features::{WEIGHT_COUNT, WEIGHT_SCALE, WordKey, compute_features};
use super::boundary_scores::{MAX_UTTERANCE_WORDS, MIN_SCORE};
use super::segmentation::NO_PAUSE_LOG_ODDS;
use crate::memory::try_collect;
use crate::{Grammar, Result};

/// The output of `examples/train_boundaries.rs`.
static WEIGHTS: &[u8; WEIGHT_COUNT] = include_bytes!("../../models/english-boundaries.bin");

/// Added to the classifier's log odds, so that precision and recall are about equal on LJ Speech.
const BIAS: f32 = 1.0;

/// A grammar that has all these words is taken for an English one.
const ENGLISH_WORDS: [&str; 8] =
    ["the", "and", "that", "with", "they", "would", "which", "because"];

/// Whether the classifier suits `words`, which `grammar` will parse.
pub(super) fn is_applicable(words: &[Word], grammar: &Grammar) -> bool {
    let is_known = |word: &&str| grammar.tables().lexicon.keys.find(word.as_bytes()).is_some();
    words.len() > MAX_UTTERANCE_WORDS && ENGLISH_WORDS.iter().all(is_known)
}

/// Adds the classifier's scores to the `log_odds` that each of `words` ends a sentence.
pub(super) fn add_classifier_scores(words: &[Word], log_odds: &mut [f32]) -> Result<()> {
    let keys = try_collect(words.iter().map(|word| Ok(WordKey::new(&word.text))))?;
    for (fencepost, log_odds) in (1..).zip(log_odds) {
        let weights = compute_features(&keys, fencepost).map(|index| WEIGHTS[index].cast_signed());
        let score = WEIGHT_SCALE * weights.map(f32::from).sum::<f32>() + BIAS - NO_PAUSE_LOG_ODDS;
        *log_odds += score.max(MIN_SCORE);
    }
    Ok(())
}

//! A grammar's scores for sentence boundaries at the fenceposts between words.
//!
//! A fencepost's *gain* is the log likelihood ratio, in nats, of the words around it as two
//! sentences and as one. The base grammar gives every fencepost a coarse score, and the full parser
//! rescores those above a threshold. The weights were fitted to the periods of 12,000 words of
//! LJ Speech.

use super::batch::Batch;
use super::segmentation::NO_PAUSE_LOG_ODDS;
use super::tokens::Tokens;
use crate::breaks::count_expected_phrases;
use crate::memory::{Grow, try_collect};
use crate::{Parser, Result};

/// Up to this many words are probably one utterance, so only fenceposts with a pause are scored.
pub(super) const MAX_UTTERANCE_WORDS: usize = 40;
/// The words on each side of a fencepost in the coarse windows, and in the rescoring window.
const COARSE_RADII: [usize; 2] = [2, 4];
const RESCORE_RADIUS: usize = 6;
/// The coarse score above which a fencepost without a pause is rescored.
const RESCORE_THRESHOLD: f32 = -1.5;
/// The score of a fencepost that is not rescored, and the minimum of one that is.
const PRUNED_SCORE: f32 = -3.0;
pub(super) const MIN_SCORE: f32 = -5.0;
/// The linear model of a boundary's log odds.
const UTTERANCE_BIAS: f32 = 3.3;
const STREAM_BIAS: f32 = 4.9;
const COARSE_GAIN_WEIGHT: f32 = 0.28;
const RESCORED_GAIN_WEIGHT: f32 = 0.29;
const BREAK_COST_WEIGHT: f32 = 0.21;
/// The number of fenceposts that are scored together.
const BATCH_SIZE: usize = 512;

/// The word count and the first word of a window.
type Window = (usize, usize);

/// The windows around some fenceposts, each with its log partition.
struct Windows<'a> {
    tokens: &'a Tokens,
    word_count: usize,
    /// Sorted and distinct.
    windows: Vec<Window>,
    log_partitions: Vec<f64>,
}

impl Windows<'_> {
    /// Returns the windows before `fencepost`, after it, and across it.
    fn get_adjacent(&self, fencepost: usize, radius: usize) -> [Window; 3] {
        let (before, after) = (radius.min(fencepost), radius.min(self.word_count - fencepost));
        [(before, fencepost - before), (after, fencepost), (before + after, fencepost - before)]
    }

    /// Lists the windows of `fenceposts`, and fills `batch` with them.
    fn fill_batch(
        &mut self,
        fenceposts: impl Iterator<Item = usize>,
        radii: &[usize],
        batch: &mut Batch,
    ) -> Result<()> {
        self.windows.clear();
        for fencepost in fenceposts {
            for &radius in radii {
                self.windows.try_extend(&self.get_adjacent(fencepost, radius))?;
            }
        }
        self.windows.sort_unstable();
        self.windows.dedup();
        let (tokens, windows) = (self.tokens, self.windows.iter());
        batch.fill(windows.map(|&(len, start)| (tokens, tokens.get_range(start..start + len))))
    }

    fn get_index(&self, window: Window) -> usize {
        self.windows.partition_point(|&other| other < window)
    }

    fn compute_gain(&self, fencepost: usize, radius: usize) -> f32 {
        let [before, after, across] = self
            .get_adjacent(fencepost, radius)
            .map(|window| self.log_partitions[self.get_index(window)].max(-1e4));
        (before + after - across).clamp(-25.0, 10.0) as f32
    }
}

/// Adds the grammar's scores to the `log_odds` that each word ends a sentence.
pub(super) fn add_boundary_scores(
    parser: &mut Parser,
    batch: &mut Batch,
    tokens: &Tokens,
    log_odds: &mut [f32],
) -> Result<()> {
    let word_count = log_odds.len();
    let mut windows =
        Windows { tokens, word_count, windows: Vec::new(), log_partitions: Vec::new() };
    let is_stream = word_count > MAX_UTTERANCE_WORDS;
    let bias = if is_stream { STREAM_BIAS } else { UTTERANCE_BIAS };
    for first in (1..word_count).step_by(BATCH_SIZE) {
        let fenceposts = first..word_count.min(first + BATCH_SIZE);
        let has_pause = |fencepost: usize| log_odds[fencepost - 1] > NO_PAUSE_LOG_ODDS;
        let candidates = fenceposts.clone().filter(|&fencepost| is_stream || has_pause(fencepost));
        windows.fill_batch(candidates.clone(), &COARSE_RADII, batch)?;
        batch.compute_coarse_log_partitions(parser, &mut windows.log_partitions)?;
        let coarse_scores = candidates.map(|fencepost| {
            let gains = COARSE_RADII.iter().map(|&radius| windows.compute_gain(fencepost, radius));
            (fencepost, COARSE_GAIN_WEIGHT * gains.sum::<f32>())
        });
        let rescored = coarse_scores
            .filter(|&(fencepost, score)| score > RESCORE_THRESHOLD || has_pause(fencepost));
        let rescored = try_collect(rescored.map(Ok))?;

        let rescored_fenceposts = rescored.iter().map(|&(fencepost, _)| fencepost);
        windows.fill_batch(rescored_fenceposts, &[RESCORE_RADIUS], batch)?;
        let parses = batch.parse(parser)?;
        windows.log_partitions = try_collect(
            parses.iter().map(|parse| Ok(parse.log_partition().unwrap_or(f64::NEG_INFINITY))),
        )?;
        fenceposts.for_each(|fencepost| log_odds[fencepost - 1] += PRUNED_SCORE);
        for (fencepost, coarse_score) in rescored {
            let across @ (_, start) = windows.get_adjacent(fencepost, RESCORE_RADIUS)[2];
            let break_cost = count_expected_phrases(&parses[windows.get_index(across)])?
                [tokens.get_range(start..fencepost).len() - 1];
            let gain = windows.compute_gain(fencepost, RESCORE_RADIUS);
            let score =
                bias + coarse_score + RESCORED_GAIN_WEIGHT * gain - BREAK_COST_WEIGHT * break_cost;
            log_odds[fencepost - 1] += score.max(MIN_SCORE) - PRUNED_SCORE;
        }
    }
    Ok(())
}

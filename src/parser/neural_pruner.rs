//! Masks and potentials from the span scorer.

use super::batch_entry::{Batch, Piece};
use super::config::Config;
use crate::Result;
use crate::chart::dense::MAX_BATCH;
use crate::chart::forest::{Forest, ForestCapacity};
use crate::chart::{Mask, Stop};
use crate::memory::{try_box, try_create_defaults};
use crate::span_scorer::weights::Network;
use crate::span_scorer::{PruningRequest, SpanScorer, SpanScores};

/// The scorer knows only of the constraints that close spans. The threshold is therefore multiplied
/// by its probability of meeting the others, but by no less than this.
const MIN_CONSTRAINED_SCALE: f32 = 0.03;

/// The maximum number of spans that are labelled for a forest of `node_count` nodes.
fn get_max_spans(node_count: usize) -> usize {
    node_count / 4
}

fn get_network(config: &Config) -> &Network<'_> {
    config.network().expect("a neural pruner's grammar has a span scorer")
}

/// The span scorer's scratch memory, and its scores for each entry of the batch.
pub(super) struct NeuralPruner {
    pub stop: Stop,
    pub scorer: Box<SpanScorer>,
    span_scores: Vec<SpanScores>,
}

impl NeuralPruner {
    #[inline(never)]
    pub fn new(config: &Config) -> Result<Self> {
        let scorer = SpanScorer::new(get_network(config), &config.tables().base, config.backend)
            .and_then(try_box)?;
        Ok(Self { stop: Stop::default(), scorer, span_scores: try_create_defaults(MAX_BATCH)? })
    }

    pub fn reserve(
        &mut self,
        length: usize,
        batch_size: usize,
        capacity: ForestCapacity,
    ) -> Result<()> {
        let max_spans = get_max_spans(capacity.nodes);
        self.scorer.reserve(length, batch_size)?;
        self.span_scores[..batch_size]
            .iter_mut()
            .try_for_each(|scores| self.scorer.reserve_scores(scores, length, max_spans))
    }

    /// Adds the items whose probability is at least `threshold` to the empty `masks`.
    pub fn prune(&mut self, batch: Batch, threshold: f32, masks: &mut [Mask]) -> Result<()> {
        let (network, base) = (get_network(batch.config), &batch.config.tables().base);
        self.scorer.encode(
            network,
            batch.entries.iter().map(|entry| entry.features()),
            &self.stop,
        )?;
        for (sentence_index, (piece, mask)) in batch.pieces().zip(masks).enumerate() {
            let scale = match piece.entry {
                entry if !entry.is_constrained => 1.0,
                entry if entry.has_given_tags() => MIN_CONSTRAINED_SCALE,
                _ => (self.scorer.estimate_constraint_probability(
                    sentence_index,
                    network,
                    base,
                    piece.constraints,
                )?)
                .max(MIN_CONSTRAINED_SCALE),
            };
            let request = PruningRequest {
                network,
                constraints: piece.constraints,
                is_given_tag: &|position, symbol| piece.entry.is_given(position, symbol, base),
                threshold: threshold * scale,
                max_spans: get_max_spans(mask.limit()),
                mask,
                stop: &self.stop,
                scores: &mut self.span_scores[piece.entry_index],
            };
            self.scorer.prune_spans(sentence_index, request)?;
            piece.constraints.remove_bracket_splits(base, mask);
        }
        Ok(())
    }

    /// Multiplies the scorer's probabilities into the forest that was built from the mask of
    /// `piece`.
    pub fn apply_potentials(&self, piece: Piece, forest: &mut Forest) -> Result<()> {
        let (config, scores) = (piece.config, &self.span_scores[piece.entry_index]);
        let (network, power) = (get_network(config), config.thresholds.scorer_power);
        if power == 0.0 {
            return Ok(());
        }
        forest.apply_potentials(self.scorer.create_potentials(
            scores,
            network,
            &config.tables().base,
            power,
        ))
    }
}

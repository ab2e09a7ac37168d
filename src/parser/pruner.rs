//! The second stage: it selects the items of each piece that are worth refining.

use super::batch_entry::{Batch, Piece};
use super::budget::{estimate_dense_work, estimate_scorer_work};
use super::config::{Config, DenseLevel};
use super::dense_chart::DenseChart;
use super::neural_pruner::NeuralPruner;
use crate::Result;
use crate::chart::dense::MAX_BATCH;
use crate::chart::forest::{Forest, ForestCapacity};
use crate::chart::{Mask, Stop};
use crate::memory::{try_box, try_create_defaults};
use crate::span_scorer::SpanScorer;

/// The model that computes a mask.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PruningMethod {
    /// Inside-outside with the X-bar grammar, on the dense chart.
    XBar(DenseLevel),
    /// The span scorer.
    Neural,
}

/// The settings of one pruning pass.
#[derive(Clone, Copy)]
pub(super) struct PruningPass {
    pub method: PruningMethod,
    /// The factor of the grammar's thresholds.
    pub scale: f32,
}

impl PruningPass {
    /// The pass that every piece gets first.
    pub fn create_first(config: &Config) -> Self {
        let method = match config.network() {
            Some(_) => PruningMethod::Neural,
            None if config.is_loosely_pruned() => PruningMethod::XBar(DenseLevel::Base),
            None => PruningMethod::XBar(DenseLevel::Thin),
        };
        Self { method, scale: config.get_pruning_scale() }
    }

    pub fn estimate_work(self, piece: Piece) -> u64 {
        match self.method {
            PruningMethod::XBar(_) => {
                estimate_dense_work(&piece.config.tables().base, piece.len()).saturating_mul(2)
            }
            PruningMethod::Neural => estimate_scorer_work(piece.len()),
        }
    }

    /// The posterior, by the scores of its items, that an edge needs to enter the forest.
    pub fn get_edge_threshold(self, config: &Config) -> f32 {
        match self.method {
            PruningMethod::XBar(_) => self.scale * config.thresholds.edge,
            PruningMethod::Neural => 0.0,
        }
    }
}

/// The mask of each entry of the batch, and the model that computes them.
pub(super) struct Pruner {
    masks: Vec<Mask>,
    /// None if the grammar has no span scorer, and so prunes with its X-bar grammar.
    neural: Option<Box<NeuralPruner>>,
}

impl Pruner {
    pub fn new(config: &Config) -> Result<Self> {
        let has_scorer = config.network().is_some() && !config.is_dense;
        let neural = has_scorer.then(|| NeuralPruner::new(config).and_then(try_box)).transpose()?;
        Ok(Self { masks: try_create_defaults(MAX_BATCH)?, neural })
    }

    pub fn set_stop(&mut self, stop: &Stop) {
        self.neural.iter_mut().for_each(|neural| neural.stop.clone_from(stop));
    }

    /// Allocates for `batch_size` pieces of `length` tokens.
    pub fn reserve(&mut self, config: &Config, length: usize, batch_size: usize) -> Result<()> {
        let capacity = config.limits.get_pruned_capacity(length);
        self.masks[..batch_size].iter_mut().try_for_each(|mask| mask.reserve(capacity.nodes))?;
        self.neural.iter_mut().try_for_each(|neural| neural.reserve(length, batch_size, capacity))
    }

    /// Computes the mask of each piece. One that exceeds its `get_capacity` overflows.
    pub fn prune(
        &mut self,
        batch: Batch,
        pass: PruningPass,
        get_capacity: impl Fn(Piece) -> ForestCapacity,
        chart: &mut DenseChart,
    ) -> Result<()> {
        let (masks, thresholds) =
            (&mut self.masks[batch.entry_indices()], &batch.config.thresholds);
        for (mask, piece) in masks.iter_mut().zip(batch.pieces()) {
            mask.reset(get_capacity(piece).nodes);
        }
        match pass.method {
            PruningMethod::XBar(level) => {
                chart.prune(batch, level, pass.scale * thresholds.item, masks)
            }
            PruningMethod::Neural => {
                let neural = self.neural.as_mut().expect("a neural pass needs a span scorer");
                neural.prune(batch, pass.scale * thresholds.scorer_item, masks)
            }
        }
    }

    /// The span scorer, which holds the encoder's output for the last neural pass.
    pub fn get_scorer(&self) -> Option<&SpanScorer> {
        self.neural.as_ref().map(|neural| &*neural.scorer)
    }

    pub fn get_mask(&self, piece: Piece) -> &Mask {
        &self.masks[piece.entry_index]
    }

    /// Gives the edges of the forest that was built from the mask of `piece` their potentials, if
    /// the method of `pass` has any.
    pub fn apply_potentials(
        &self,
        piece: Piece,
        pass: PruningPass,
        forest: &mut Forest,
    ) -> Result<()> {
        match self.neural.as_ref().filter(|_| pass.method == PruningMethod::Neural) {
            Some(neural) => neural.apply_potentials(piece, forest),
            None => Ok(()),
        }
    }
}

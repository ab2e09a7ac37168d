//! The optional stage that gives each sentence its dependency tree, from the pruner's encoder pass.

use std::sync::Arc;

use super::batch_entry::{Batch, Piece};
use super::config::Config;
use super::{Parse, Status};
use crate::Result;
use crate::chart::Stop;
use crate::chart::dense::MAX_BATCH;
use crate::dependencies::classes::{FALLBACK_RELATION, FALLBACK_TAG, ROOT_RELATION};
use crate::dependencies::layout::HeadLayout;
use crate::dependencies::{HeadWeights, Predictor};
use crate::memory::Grow;
use crate::span_scorer::SpanScorer;
use crate::span_scorer::weights::Network;
use crate::tree::{Dependency, Labels, NO_NODE};

fn get_head_parts(config: &Config) -> (&Network<'_>, &Arc<Labels>) {
    let parts = config.network().zip(config.grammar.dependency_labels());
    parts.expect("the configuration has checked for a dependency head")
}

/// The dependency head's scratch memory, and its results for each entry of the batch.
pub(super) struct DependencyDecoder {
    layout: HeadLayout,
    predictor: Predictor,
    /// By entry and position: a tree for each piece that has been encoded.
    piece_trees: [Vec<Dependency>; MAX_BATCH],
}

impl DependencyDecoder {
    pub fn new(config: &Config) -> Result<Self> {
        let (network, labels) = get_head_parts(config);
        let head = network.layout().dependency_head.zip(network.dependency_classes.as_ref());
        let (layout, classes) = head.expect("dependency labels come from a dependency head");
        let predictor = Predictor::new(classes, labels)?;
        Ok(Self { layout, predictor, piece_trees: Default::default() })
    }

    /// Allocates for sentences of `token_count` tokens, in pieces of at most `max_length`.
    pub fn reserve(&mut self, token_count: usize, max_length: usize) -> Result<()> {
        self.piece_trees[0].try_reserve_total(token_count)?;
        self.piece_trees.iter_mut().try_for_each(|trees| trees.try_reserve_total(max_length))?;
        self.predictor.reserve(&self.layout, max_length)
    }

    pub fn begin_sentence(&mut self, entry_index: usize) {
        self.piece_trees[entry_index].clear();
    }

    /// Decodes the pieces that `scorer` has just encoded. A part of an earlier piece is skipped,
    /// since that piece's tree had more context.
    pub fn decode(&mut self, batch: Batch, scorer: &SpanScorer, stop: &Stop) -> Result<()> {
        let (backend, parameters) =
            (batch.config.backend, get_head_parts(batch.config).0.parameters());
        let weights = HeadWeights { backend, layout: &self.layout, parameters };
        for (sentence_index, piece) in batch.pieces().enumerate() {
            let trees = &mut self.piece_trees[piece.entry_index];
            if trees.len() == piece.offset() as usize {
                stop.check()?;
                self.predictor.append_tree(
                    weights,
                    scorer.iterate_token_vectors(sentence_index),
                    trees,
                )?;
            }
        }
        Ok(())
    }

    /// Gives every tree of the finished `parse` the sentence's dependencies. The first piece's root
    /// is the root. The other pieces' roots, white space, and the tokens of a sentence that was
    /// not parsed attach to it with the unspecified relation.
    pub fn finish(&self, piece: Piece, parse: &mut Parse) -> Result<()> {
        let labels = get_head_parts(piece.config).1;
        let trees = match parse.status {
            Status::TimedOut => &[][..],
            _ => &self.piece_trees[piece.entry_index],
        };
        let map_to_input = |position: u32| piece.entry.map_to_input(position..position + 1).start;
        let root = trees.iter().position(|dependency| dependency.head == NO_NODE);
        let root = root.map_or(0, |position| map_to_input(position as u32));
        for tree in parse.iterate_trees_mut() {
            let output = tree.reset_dependencies(labels)?;
            output.fill(Dependency { head: root, relation: FALLBACK_RELATION, upos: FALLBACK_TAG });
            for (&dependency, position) in trees.iter().zip(0..) {
                let target = &mut output[map_to_input(position) as usize];
                *target = match dependency.head {
                    NO_NODE => Dependency { upos: dependency.upos, ..*target },
                    head => Dependency { head: map_to_input(head), ..dependency },
                };
            }
            if let Some(root) = output.get_mut(root as usize) {
                (root.head, root.relation) = (NO_NODE, ROOT_RELATION);
            }
        }
        Ok(())
    }
}

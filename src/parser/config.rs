//! The settings that every stage reads.

use super::limits::Limits;
use super::{Decoder, Options};
use crate::chart::forest::ForestCapacity;
use crate::grammar::binarized::BinarizedGrammar;
use crate::grammar::tables::{Tables, flag};
use crate::grammar::thresholds::PruningThresholds;
use crate::span_scorer::weights::Network;
use crate::{Backend, Error, ErrorKind, Grammar, Result};

/// The factor of the pruning thresholds at each speed. Beyond these, retries cost more than is
/// saved.
const SPEED_SCALES: [f32; Options::FASTEST as usize] = [0.1, 1.0, 3.0, 7.0, 7.0];

/// A grammar, its options, and what follows from them.
pub(super) struct Config {
    pub grammar: Grammar,
    pub options: Options,
    pub decoder: Decoder,
    pub backend: Backend,
    pub thresholds: PruningThresholds,
    pub limits: Limits,
    /// Whether the dense chart alone gives the tree, without a pruner or a forest.
    pub is_dense: bool,
}

impl Config {
    pub fn new(grammar: &Grammar, options: &Options) -> Result<Self> {
        options.check()?;
        let tables = grammar.tables();
        let default_decoder = if tables.is_latent() { Decoder::MaxRule } else { Decoder::Viterbi };
        let decoder = options.decoder.unwrap_or(default_decoder);
        let needs_sums = options.posteriors || options.samples > 0 || decoder == Decoder::MaxRule;
        if needs_sums && tables.has(flag::DIVERGENT) {
            let message = "the grammar has no posteriors or samples: a cycle of unary rules has infinite weight";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let is_dense = decoder == Decoder::Viterbi
            && (tables.levels.is_empty() || options.exact && tables.flat.is_some());
        if options.dependencies && (is_dense || !grammar.has_dependencies()) {
            let message = "the grammar has no dependency head; `pleach train --conllu` adds one";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        if options.function_tags && !grammar.has_function_tags() {
            let message = "the grammar has no function tag classifier; `pleach train --function-tags` adds one";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let level = if is_dense { DenseLevel::Exact } else { DenseLevel::Base };
        let symbol_count =
            level.select_grammar(tables).symbols.len().max(tables.base.symbols.len());
        Ok(Self {
            grammar: grammar.clone(),
            options: options.clone(),
            decoder,
            backend: options.backend.map_or_else(Backend::detect, Backend::checked)?,
            thresholds: tables.thresholds,
            limits: Limits::new(tables, options, symbol_count, options.posteriors || !is_dense)?,
            is_dense,
        })
    }

    #[inline]
    pub fn tables(&self) -> &Tables<'_> {
        self.grammar.tables()
    }

    /// The weights of the span scorer, if the grammar has one.
    #[inline]
    pub fn network(&self) -> Option<&Network<'_>> {
        self.grammar.scorer_weights()
    }

    /// The factor that the options apply to the grammar's thresholds. 0 turns pruning off.
    pub fn get_pruning_scale(&self) -> f32 {
        if self.options.exact || self.tables().levels.is_empty() {
            return 0.0;
        }
        let PruningThresholds { item, scorer_item, .. } = self.thresholds;
        let default_threshold = if self.network().is_some() { scorer_item } else { item };
        let speed_scale = SPEED_SCALES[self.options.speed as usize - 1];
        self.options.threshold.map_or(speed_scale, |threshold| threshold / default_threshold)
    }

    /// Whether the options ask for less pruning than the default, and so for larger forests.
    pub fn is_loosely_pruned(&self) -> bool {
        self.get_pruning_scale() < 1.0
    }

    /// The largest forest of a piece of `length` tokens.
    pub fn get_forest_capacity(&self, length: usize) -> ForestCapacity {
        match self.is_loosely_pruned() {
            true => self.limits.get_full_capacity(),
            false => self.limits.get_pruned_capacity(length),
        }
    }
}

/// The grammar of a pass over the dense chart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DenseLevel {
    /// The X-bar grammar without its rarest binary rules.
    Thin,
    /// The X-bar grammar.
    Base,
    /// The flat grammar, which has a symbol for each subsymbol, or else the base grammar.
    Exact,
}

impl DenseLevel {
    pub fn select_grammar<'a>(self, tables: &'a Tables) -> &'a BinarizedGrammar<'a> {
        tables.flat.as_ref().filter(|_| self == Self::Exact).unwrap_or(&tables.base)
    }
}

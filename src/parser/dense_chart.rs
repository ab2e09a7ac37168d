//! Passes over the dense chart, which the X-bar pruner and the dense decoder share.

use super::batch_entry::{Batch, Piece};
use super::config::{Config, DenseLevel};
use crate::Result;
use crate::chart::Mask;
use crate::chart::dense::{Best, Dense, Semiring, Sum};
use crate::chart::sparse::{self, SparseChart, SparseIndex};
use crate::grammar::binarized::Pairs;
use crate::grammar::tables::Tables;
use crate::memory::{Grow, try_box};

/// The dense chart of one grammar.
pub(super) struct DenseChart {
    pub values: Dense,
    /// For each lower symbol, the flat grammar's symbol of its first subsymbol.
    first_subsymbols: Vec<u32>,
}

fn select_pairs<'a>(tables: &'a Tables, level: DenseLevel) -> &'a Pairs<'a> {
    let thin_pairs = tables.thin.as_ref().filter(|_| level == DenseLevel::Thin);
    thin_pairs.unwrap_or(&level.select_grammar(tables).pairs)
}

impl DenseChart {
    pub fn new(config: &Config) -> Result<Self> {
        let (tables, mut first_subsymbols, mut total) = (config.tables(), Vec::new(), 0);
        for symbol in (0..tables.base.lower).take_while(|_| tables.flat.is_some()) {
            first_subsymbols.try_push(total)?;
            total += tables.finest_subsymbol_count(symbol) as u32;
        }
        Ok(Self { values: Dense::default(), first_subsymbols })
    }

    /// Adds the sparse chart, if exact parsing with this grammar is faster on it.
    pub fn add_sparse_chart(&mut self, config: &Config) -> Result<()> {
        if config.is_dense && config.limits.symbol_count >= sparse::MIN_SYMBOLS {
            let chart = self.create_sparse_chart(config)?;
            // It takes the half of the memory limit that a forest would have.
            let max_length = config.limits.max_piece_length.min(sparse::MAX_LENGTH);
            let fits = chart.count_bytes(max_length) <= config.limits.bytes_per_chart;
            self.values.sparse =
                (fits && chart.has_few_corners()).then(|| try_box(chart)).transpose()?;
        }
        Ok(())
    }

    pub fn create_sparse_chart(&self, config: &Config) -> Result<SparseChart> {
        let tables = config.tables();
        let preterminals = tables.lexicon.tags.iter().flat_map(|tag| {
            match self.first_subsymbols.get(tag.symbol as usize) {
                Some(&first) => first..first + tables.finest_subsymbol_count(tag.symbol) as u32,
                None => tag.symbol..tag.symbol + 1,
            }
        });
        SparseIndex::new(DenseLevel::Exact.select_grammar(tables), preterminals)
            .map(SparseChart::new)
    }

    /// Whether the exact tree of `piece` comes from the sparse chart, which takes no batches.
    pub fn is_sparse(&self, piece: Piece) -> bool {
        self.values.sparse.is_some()
            && piece.len() <= sparse::MAX_LENGTH
            && piece.constraints.is_empty()
    }

    /// Runs the [`Best`] pass of `batch` at [`DenseLevel::Exact`].
    pub fn run_exact_inside(&mut self, batch: Batch) -> Result<()> {
        let mut pieces = batch.pieces();
        let piece = match (pieces.next(), pieces.next()) {
            (Some(piece), None) if self.is_sparse(piece) => piece,
            _ => return self.run_inside::<Best>(batch, DenseLevel::Exact),
        };
        let grammar = DenseLevel::Exact.select_grammar(batch.config.tables());
        let add_words = |chart: &mut SparseChart| {
            for_each_word(
                piece,
                DenseLevel::Exact,
                &self.first_subsymbols,
                |position, symbol, weight| {
                    chart.add_word(position, symbol, weight);
                },
            );
        };
        self.values.run_sparse_inside(
            batch.config.backend,
            grammar,
            piece.constraints,
            piece.len(),
            add_words,
        )
    }

    /// Runs the inside pass of `batch` in the semiring `S`.
    pub fn run_inside<S: Semiring>(&mut self, batch: Batch, level: DenseLevel) -> Result<()> {
        let tables = batch.config.tables();
        let grammar = level.select_grammar(tables);
        self.values.begin(grammar, batch.pieces().map(Piece::len))?;
        for (sentence_index, piece) in batch.pieces().enumerate() {
            for_each_word(piece, level, &self.first_subsymbols, |position, symbol, weight| {
                self.values.add_word(sentence_index, position, symbol, weight);
            });
        }
        let pairs = select_pairs(tables, level);
        self.values.inside::<S>(batch.config.backend, grammar, pairs, batch.constraints)
    }

    /// After a [`Sum`] pass at `level`, adds the items whose posterior is above `threshold` to
    /// `masks`.
    pub fn run_outside(
        &mut self,
        batch: Batch,
        level: DenseLevel,
        threshold: f32,
        masks: &mut [Mask],
    ) -> Result<()> {
        let tables = batch.config.tables();
        let (grammar, pairs) = (level.select_grammar(tables), select_pairs(tables, level));
        self.values.outside(
            batch.config.backend,
            grammar,
            pairs,
            batch.constraints,
            threshold,
            masks,
        )
    }

    /// Adds the X-bar items whose posterior is above `threshold` to the empty `masks`. A threshold
    /// of 0 adds every item that has a derivation.
    pub fn prune(
        &mut self,
        batch: Batch,
        level: DenseLevel,
        threshold: f32,
        masks: &mut [Mask],
    ) -> Result<()> {
        if threshold == 0.0 {
            self.run_inside::<Best>(batch, DenseLevel::Base)?;
            let mut masks = masks.iter_mut().enumerate();
            return masks.try_for_each(|(index, mask)| self.values.fill_unpruned_mask(index, mask));
        }
        self.run_inside::<Sum>(batch, level)?;
        self.run_outside(batch, level, threshold, masks)
    }
}

/// Calls `add_word` with each position of `piece`, each of its preterminals, and the weight.
fn for_each_word(
    piece: Piece,
    level: DenseLevel,
    first_subsymbols: &[u32],
    mut add_word: impl FnMut(usize, u32, f32),
) {
    let tables = piece.config.tables();
    let is_flat = level == DenseLevel::Exact && tables.flat.is_some();
    let finest_level = tables.levels.last().filter(|_| is_flat);
    for position in 0..piece.len() {
        piece.entry.iterate_tags(tables, position).for_each(|(tag, factor)| {
            let Some(finest_level) = finest_level else {
                return add_word(position, tag.symbol, factor * tag.weight);
            };
            let weights = tables.lexicon.subsymbols_of(tag, finest_level);
            (first_subsymbols[tag.symbol as usize]..)
                .zip(weights)
                .filter(|&(_, weight)| weight > 0.0)
                .for_each(|(subsymbol, weight)| add_word(position, subsymbol, factor * weight));
        });
    }
}

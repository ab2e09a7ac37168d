//! The inside pass of the sparse chart.
//!
//! The row of a corner symbol depends on shorter spans of the same start, so those rows are computed
//! one end at a time, from continuations. All other rows depend only on complete rows. No inner loop
//! branches on a score, since such branches are unpredictable.

use std::ops::Range;

use super::filter::Context;
use super::{Continuation, Continuations, MAX_WIDTH, SparseChart};
use crate::Result;
use crate::chart::constraints::is_phrase;
use crate::chart::dense::{Best, Semiring};
use crate::chart::{ConstraintTable, Stop};
use crate::grammar::binarized::{BinarizedGrammar, NONE};
use crate::memory::Grow;
use crate::simd::{Backend, Kernel, LANES, Vector, set_bit_indices};

/// `max(best, weight + scores)`.
#[inline(always)]
fn maximize<V: Vector>(best: V, weight: f32, scores: &[f32; LANES]) -> V {
    Best::add_product(V::splat(weight), V::from_array(scores), best)
}

/// The rows of one start.
#[derive(Clone, Copy)]
struct Block {
    start: usize,
    context: Context,
    /// The index of the first corner's first vector.
    first_vector: usize,
    /// The ends at which a span splits a pair of brackets.
    bracket_splits: u64,
}

struct InsideKernel<'a> {
    chart: &'a mut SparseChart,
    grammar: &'a BinarizedGrammar<'a>,
    block: Block,
}

impl Kernel for InsideKernel<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<V: Vector>(self) -> Result<()> {
        let Self { chart, grammar, block } = self;
        match block.start.div_ceil(LANES) {
            1 => chart.fill_block::<V, 1>(grammar, block),
            2 => chart.fill_block::<V, 2>(grammar, block),
            3 => chart.fill_block::<V, 3>(grammar, block),
            _ => chart.fill_block::<V, MAX_WIDTH>(grammar, block),
        }
    }
}

impl SparseChart {
    /// Fills the chart. Of `constraints`, only the pairs of brackets are applied.
    pub fn run_inside(
        &mut self,
        backend: Backend,
        grammar: &BinarizedGrammar,
        constraints: &ConstraintTable,
        stop: &Stop,
    ) -> Result<()> {
        self.vector_count = (1 + self.index.pair_count()) * MAX_WIDTH;
        self.scores.grow(self.vector_count * LANES)?;
        self.scores[..MAX_WIDTH * LANES].fill(Best::ZERO);
        self.continuations.clear();
        self.continuations_by_start.try_fill(1, Continuations::default())?;
        for start in 1..=self.length {
            stop.check()?;
            let block = self.open_block(constraints, start)?;
            backend.run(InsideKernel { chart: self, grammar, block })?;
        }
        Ok(())
    }

    /// Appends an empty row for each corner, and sets the scores of the word at `start`.
    fn open_block(&mut self, constraints: &ConstraintTable, start: usize) -> Result<Block> {
        let Self { index, scores, current_rows, .. } = self;
        let (width, first_vector) = (start.div_ceil(LANES), self.vector_count);
        scores
            .grow((first_vector + (index.symbol_count() + index.group_count()) * width) * LANES)?;
        current_rows.fill(0);
        for &symbol in &index.corners {
            current_rows[symbol as usize] = self.vector_count as u32;
            self.vector_count += width;
        }
        self.current_count = index.corners.len();
        self.current_symbols[..self.current_count].copy_from_slice(&index.corners);
        scores[first_vector * LANES..self.vector_count * LANES].fill(Best::ZERO);
        let weights = &self.word_weights[(start - 1) * index.tags.len()..];
        for (&tag, &weight) in index.tags.iter().zip(weights).filter(|&(_, &weight)| weight > 0.0) {
            scores[current_rows[tag as usize] as usize * LANES + start - 1] = weight.ln();
        }
        let splits_brackets = |&end: &usize| match index.is_mirrored {
            true => constraints.splits_brackets(end as u32, start as u32),
            false => constraints
                .splits_brackets((self.length - start) as u32, (self.length - end) as u32),
        };
        let bracket_splits = (0..start).filter(splits_brackets).map(|end| 1 << end).sum();
        let context = Context {
            first_tags: self.word_tags[start],
            preceding_tags: self.word_tags[start + 1],
        };
        Ok(Block { start, context, first_vector, bracket_splits })
    }

    /// Completes a block whose rows have `W` vectors.
    #[inline(always)]
    fn fill_block<V: Vector, const W: usize>(
        &mut self,
        grammar: &BinarizedGrammar,
        block: Block,
    ) -> Result<()> {
        let (corner_count, word_end) = (self.index.corners.len(), 1 << (block.start - 1));
        self.compute_corners::<V, W>(grammar, block);
        self.compute_pairs::<V, W>(block);
        self.append_rows::<V, W, false>(block);
        // A longer phrase has a lower symbol, but one over a word has only an upper symbol.
        self.clear_phrases(
            grammar,
            block,
            corner_count..self.current_count,
            block.bracket_splits & !word_end,
        );
        self.append_rows::<V, W, true>(block);
        self.clear_phrases(
            grammar,
            block,
            corner_count..self.current_count,
            block.bracket_splits & word_end,
        );
        let rows = (block.first_vector as u32..).step_by(W);
        for (&symbol, row) in self.current_symbols[..self.current_count].iter().zip(rows) {
            self.rows[symbol as usize * self.length + block.start - 1] = row;
        }
        self.compute_continuations::<V, W>(block)
    }

    /// Clears the phrases among a range of `current_symbols` that end at one of `ends`.
    fn clear_phrases(
        &mut self,
        grammar: &BinarizedGrammar,
        block: Block,
        symbols: Range<usize>,
        ends: u64,
    ) {
        let tag_count = self.index.tags.len();
        let weights = &self.word_weights[(block.start - 1) * tag_count..][..tag_count];
        let is_tag = |tag: u32| {
            weights
                .get(self.index.tag_indices[tag as usize] as usize)
                .is_some_and(|&weight| weight > 0.0)
        };
        for end in set_bit_indices(ends) {
            for &symbol in &self.current_symbols[symbols.clone()] {
                let score =
                    &mut self.scores[self.current_rows[symbol as usize] as usize * LANES + end];
                if *score > Best::ZERO && is_phrase(grammar, symbol, block.start - end, is_tag) {
                    *score = Best::ZERO;
                }
            }
        }
    }

    #[inline(always)]
    fn compute_corners<V: Vector, const W: usize>(
        &mut self,
        grammar: &BinarizedGrammar,
        block: Block,
    ) {
        let ([phrasal, lexical], corner_count) =
            (&self.index.corner_unaries, self.index.corners.len());
        self.unaries.clear();
        self.unaries.extend(phrasal.select(block.context, &mut self.selection));
        let phrasal_count = self.unaries.len();
        self.unaries.extend(lexical.select(block.context, &mut self.selection));
        for end in (0..block.start).rev() {
            let (is_word, splits_brackets) =
                (block.start - end == 1, block.bracket_splits >> end & 1 != 0);
            if splits_brackets && !is_word {
                self.clear_phrases(grammar, block, 0..corner_count, 1 << end);
            }
            let cell = &mut self.scores[block.first_vector * LANES + end..];
            for rule in if is_word { &self.unaries } else { &self.unaries[..phrasal_count] } {
                let score = cell[rule.child as usize * W * LANES] + rule.weight;
                let best = &mut cell[rule.parent as usize * W * LANES];
                *best = if score > *best { score } else { *best };
            }
            if splits_brackets && is_word {
                self.clear_phrases(grammar, block, 0..corner_count, 1 << end);
            }
            self.apply_continuations::<V, W>(block, end);
        }
    }

    /// Extends the first children that end at `split` by the continuations from there.
    #[inline(always)]
    fn apply_continuations<V: Vector, const W: usize>(&mut self, block: Block, split: usize) {
        let Continuations { first_index, count, phrasal_count, first_vector } =
            self.continuations_by_start[split];
        let used_count = if block.start - split == 1 { count } else { phrasal_count };
        let continuations = &self.continuations[first_index..][..used_count];
        let (previous, current) =
            self.scores.as_chunks_mut::<LANES>().0.split_at_mut(block.first_vector);
        let (rows, split_width) = (current.as_chunks_mut::<W>().0, split.div_ceil(LANES));
        for part in 0..split_width.min(W) {
            let mut source = first_vector + part;
            for &Continuation { parent, first_child } in continuations {
                let score = rows[first_child as usize].as_flattened()[split];
                let target = &mut rows[parent as usize][part];
                *target = maximize(V::from_array(target), score, &previous[source]).to_array();
                source += split_width;
            }
        }
    }

    /// Finds the best split of each pair of children over each span of the block.
    #[inline(always)]
    fn compute_pairs<V: Vector, const W: usize>(&mut self, block: Block) {
        let vectors = self.scores.as_chunks_mut::<LANES>().0;
        for (pairs, min_split) in self.index.pairs.iter().zip([0, block.start - 1]) {
            for pair in pairs.select(block.context, &mut self.selection) {
                let first_row = block.first_vector + pair.first_child as usize * W;
                let second_rows =
                    &self.rows[pair.second_child as usize * self.length..][..block.start - 1];
                for part in 0..W {
                    // The rows of lower starts do not have this part.
                    let (first_split, mut best) =
                        (min_split.max(part * LANES + 1), V::splat(Best::ZERO));
                    let first_scores = &vectors[first_row..][..W].as_flattened()[first_split..];
                    for (&score, &row) in first_scores.iter().zip(&second_rows[first_split - 1..]) {
                        best = maximize(best, score, &vectors[row as usize + part]);
                    }
                    vectors[MAX_WIDTH + pair.id as usize * W + part] = best.to_array();
                }
            }
        }
    }

    /// Appends the rows of the lower or the upper symbols that are not corners.
    #[inline(always)]
    fn append_rows<V: Vector, const W: usize, const IS_UPPER: bool>(&mut self, block: Block) {
        let rules = if IS_UPPER { &self.index.other_unaries } else { &self.index.other_binaries };
        let vectors = self.scores.as_chunks_mut::<LANES>().0;
        let (symbols, current_rows) = (&mut self.current_symbols[..], &mut self.current_rows[..]);
        let (mut best, mut parent, mut count) =
            ([V::splat(Best::ZERO); W], NONE, self.current_count);
        for rule in rules.select(block.context, &mut self.selection) {
            // At a parent's first rule the maximum restarts. Every rule stores the maximum so far.
            let is_first = usize::from(rule.parent != parent);
            let limit = V::splat([f32::INFINITY, Best::ZERO][is_first]);
            (parent, count) = (rule.parent, count + is_first);
            let child_row = match IS_UPPER {
                true => current_rows[rule.child as usize] as usize,
                false => MAX_WIDTH + rule.child as usize * W,
            };
            for (best, scores) in best.iter_mut().zip(&vectors[child_row..][..W]) {
                *best = maximize(best.min(limit), rule.weight, scores);
            }
            for (best, scores) in
                best.iter().zip(&mut vectors[block.first_vector + (count - 1) * W..][..W])
            {
                *scores = best.to_array();
            }
            symbols[count - 1] = parent;
        }
        for &symbol in &symbols[self.current_count..count] {
            current_rows[symbol as usize] = self.vector_count as u32;
            self.vector_count += W;
        }
        self.current_count = count;
    }

    /// For each corner and each of its first children that can end at the block's start, maximizes
    /// over the second children from there.
    #[inline(always)]
    fn compute_continuations<V: Vector, const W: usize>(&mut self, block: Block) -> Result<()> {
        let (first_index, first_vector) = (self.continuations.len(), self.vector_count);
        let (vectors, mut counts) = (self.scores.as_chunks_mut::<LANES>().0, [0; 2]);
        for (groups, count) in self.index.groups.iter().zip(&mut counts) {
            for group in groups.select(block.context, &mut self.selection) {
                let mut best = [V::splat(Best::ZERO); W];
                for &(symbol, weight) in &self.index.second_children[group.rules.range()] {
                    let row = &vectors[self.current_rows[symbol as usize] as usize..][..W];
                    for (best, scores) in best.iter_mut().zip(row) {
                        *best = maximize(*best, weight, scores);
                    }
                }
                for (best, scores) in best.iter().zip(&mut vectors[self.vector_count..][..W]) {
                    *scores = best.to_array();
                }
                self.continuations.try_push(Continuation {
                    parent: group.parent,
                    first_child: group.first_child,
                })?;
                self.vector_count += W;
            }
            *count = self.continuations.len() - first_index;
        }
        let [phrasal_count, count] = counts;
        self.continuations_by_start.try_push(Continuations {
            first_index,
            count,
            phrasal_count,
            first_vector,
        })
    }
}

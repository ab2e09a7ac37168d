//! The inside pass of the PCFG over weighted spans, and its backward pass, which gives posteriors
//! and expected rule counts.
//!
//! Only spans of non-zero weight have cells. A cell's inside scores are scaled by a power of two so
//! that their sum is near 1.

use std::ops::Range;

use super::tables::Pcfg;
use crate::induce::network::elementwise::{as_vectors, as_vectors_mut, row, row_mut};
use crate::memory::Grow;
use crate::nn::matrix::dot;
use crate::simd::{AlignedBuffer, Kernel, Vector, exp2_whole, log2_whole};
use crate::{Backend, Result};

/// The cell index of a span that has no cell.
const NO_CELL: u32 = u32::MAX;
/// A split is skipped if its scale is below its cell's largest by more than this power of two.
const MAX_EXPONENT_GAP: i32 = 50;
/// Cells with a lower marginal are not backpropagated, and smaller gradients are rounded to 0. That
/// avoids denormal products.
const MIN_MARGINAL: f32 = 1e-7;
const MIN_GRADIENT: f32 = 1e-12;

#[derive(Clone, Default)]
struct Cell {
    /// The span's weight. After the inside pass, it includes the scaling of the cell's scores.
    weight: f32,
    /// The binary logarithm of the scale of its scores, and the largest such among its splits.
    exponent: i32,
    split_exponent: i32,
    /// Its range of [`Chart::splits`].
    splits: Range<usize>,
    marginal: f32,
}

/// Values, or their gradients, with a row for each cell.
#[derive(Default)]
struct Rows {
    /// The preterminals' scores of the words.
    leaves: AlignedBuffer,
    /// The nonterminals' scores. The rows of words are unused.
    scores: AlignedBuffer,
    /// The score of the cell as the left child of each nonterminal, and then as the right child.
    projections: AlignedBuffer,
}

impl Rows {
    fn grow(&mut self, pcfg: &Pcfg, word_count: usize, cell_count: usize) -> Result<()> {
        self.leaves.grow(word_count * pcfg.preterminal_count())?;
        self.scores.grow(cell_count * pcfg.nonterminal_count())?;
        self.projections.grow(2 * cell_count * pcfg.nonterminal_count())
    }
}

/// The chart of one sentence. Its memory is reused between sentences.
#[derive(Default)]
pub(super) struct Chart {
    word_count: usize,
    /// Ordered by span length and then by start, so the words come first and the root is last.
    cells: Vec<Cell>,
    /// The cells of each span length from 2 on.
    levels: Vec<Range<usize>>,
    /// The cell of each start and end.
    cell_indices: Vec<u32>,
    /// The cells of the two children of each split.
    splits: Vec<[u32; 2]>,
    values: Rows,
    gradients: Rows,
}

impl Chart {
    /// Runs the inside pass over two or more words, and returns the logarithm of the weighted sum
    /// of their trees. Some tree must have no span of weight 0.
    pub fn run_inside(
        &mut self,
        pcfg: &Pcfg,
        backend: Backend,
        terminals: &[u32],
        get_weight: impl Fn(Range<usize>) -> f32,
    ) -> Result<f64> {
        let (size, leaf_size) = (pcfg.nonterminal_count(), pcfg.preterminal_count());
        self.word_count = terminals.len();
        self.create_cells(get_weight)?;
        self.values.grow(pcfg, self.word_count, self.cells.len())?;
        let leaves = &mut self.values.leaves[..self.word_count * leaf_size];
        for ((leaf, cell), &terminal) in
            leaves.chunks_mut(leaf_size).zip(&mut self.cells).zip(terminals)
        {
            let emissions = row(pcfg.emissions, terminal as usize, leaf_size);
            cell.exponent = log2_whole(emissions.iter().sum());
            let scale = exp2_whole(-cell.exponent);
            leaf.iter_mut().zip(emissions).for_each(|(score, emission)| *score = scale * emission);
        }
        let layer = pcfg.layout.preterminals.to_linear(pcfg.rules);
        layer.forward(backend, leaves, &mut self.values.projections);
        let layer = pcfg.layout.nonterminals.to_linear(pcfg.rules);
        for index in 0..self.levels.len() {
            let cells = self.levels[index].clone();
            backend.run(SumSplits { chart: self, cells: cells.clone(), size });
            let Rows { scores, projections, .. } = &mut self.values;
            let scores = &scores[cells.start * size..cells.end * size];
            layer.forward(backend, scores, &mut projections[2 * cells.start * size..]);
        }
        let exponent = self.cells[self.cells.len() - 1].exponent;
        Ok(f64::from(self.sum_root(pcfg)).ln() + f64::from(exponent) * std::f64::consts::LN_2)
    }

    /// Lists the spans that have a weight and a split, with their splits.
    fn create_cells(&mut self, get_weight: impl Fn(Range<usize>) -> f32) -> Result<()> {
        let (word_count, stride) = (self.word_count, self.word_count + 1);
        self.cells.try_fill(word_count, Cell::default())?;
        self.cell_indices.try_fill(stride * stride, NO_CELL)?;
        self.levels.clear();
        self.splits.clear();
        (0..word_count).for_each(|word| self.cell_indices[word * stride + word + 1] = word as u32);
        for length in 2..=word_count {
            let first_cell = self.cells.len();
            for (start, end) in (0..).zip(length..=word_count) {
                let (weight, first_split) = (get_weight(start..end), self.splits.len());
                if weight == 0.0 {
                    continue;
                }
                self.splits.try_reserve(length)?;
                let splits = (start + 1..end).map(|middle| {
                    [start * stride + middle, middle * stride + end].map(|i| self.cell_indices[i])
                });
                self.splits.extend(splits.filter(|children| !children.contains(&NO_CELL)));
                let splits = first_split..self.splits.len();
                if !splits.is_empty() {
                    self.cell_indices[start * stride + end] = self.cells.len() as u32;
                    self.cells.try_push(Cell { weight, splits, ..Cell::default() })?;
                }
            }
            self.levels.try_push(first_cell..self.cells.len())?;
        }
        assert_ne!(self.cell_indices[word_count], NO_CELL, "the span weights allow a tree");
        Ok(())
    }

    /// The scaled sum of all trees.
    fn sum_root(&self, pcfg: &Pcfg) -> f32 {
        let scores = row(&self.values.scores, self.cells.len() - 1, pcfg.nonterminal_count());
        scores.iter().zip(pcfg.root).map(|(score, probability)| score * probability).sum()
    }

    /// Computes the gradient of the result of [`Self::run_inside`] with respect to every cell.
    pub fn run_backward(&mut self, pcfg: &Pcfg, backend: Backend) -> Result<()> {
        let (size, root) = (pcfg.nonterminal_count(), self.cells.len() - 1);
        self.gradients.grow(pcfg, self.word_count, self.cells.len())?;
        self.gradients.projections[..2 * self.cells.len() * size].fill(0.0);
        let total = self.sum_root(pcfg);
        let root_gradients = row_mut(&mut self.gradients.scores, root, size);
        root_gradients.iter_mut().zip(pcfg.root).for_each(|(to, from)| *to = from / total);
        let layer = pcfg.layout.nonterminals.transposed().to_linear(pcfg.transposed);
        for index in (0..self.levels.len()).rev() {
            let cells = self.levels[index].clone();
            if cells.end <= root {
                let Rows { scores, projections, .. } = &mut self.gradients;
                let projections = &projections[2 * cells.start * size..2 * cells.end * size];
                layer.forward(backend, projections, &mut scores[cells.start * size..]);
            }
            backend.run(SumSplitsBackward { chart: self, cells, size });
        }
        let Rows { leaves, projections, .. } = &mut self.gradients;
        let layer = pcfg.layout.preterminals.transposed().to_linear(pcfg.transposed);
        layer.forward(backend, &projections[..2 * self.word_count * size], leaves);
        Ok(())
    }

    /// After the backward pass, adds the gradient with respect to the rules to `gradient`. Its
    /// product with a rule's probability is the rule's expected count.
    pub fn accumulate_rule_gradient(&self, pcfg: &Pcfg, backend: Backend, gradient: &mut [f32]) {
        let (size, word_count) = (pcfg.nonterminal_count(), self.word_count);
        let leaves = &self.values.leaves[..word_count * pcfg.preterminal_count()];
        let scores = &self.values.scores[word_count * size..self.cells.len() * size];
        let (of_words, of_phrases) = self.gradients.projections.split_at(2 * word_count * size);
        pcfg.layout.preterminals.accumulate_gradient(backend, leaves, of_words, gradient);
        pcfg.layout.nonterminals.accumulate_gradient(backend, scores, of_phrases, gradient);
    }

    fn find_cell(&self, span: &Range<usize>) -> Option<usize> {
        let index = self.cell_indices[span.start * (self.word_count + 1) + span.end];
        (index != NO_CELL).then_some(index as usize)
    }

    /// After the backward pass, the posterior probability of a span of two or more words.
    pub fn get_marginal(&self, span: &Range<usize>) -> f32 {
        self.find_cell(span).map_or(0.0, |index| self.cells[index].marginal)
    }

    /// After the backward pass, the posterior probability of each nonterminal over `span`, or of
    /// each preterminal if that is one word. It is empty if the span has no cell.
    pub fn iterate_posteriors(
        &self,
        pcfg: &Pcfg,
        span: &Range<usize>,
    ) -> impl Iterator<Item = f32> + use<'_> {
        let [values, gradients] =
            [&self.values, &self.gradients].map(|rows| match (self.find_cell(span), span.len()) {
                (None, _) => &[][..],
                (Some(index), 1) => row(&rows.leaves, index, pcfg.preterminal_count()),
                (Some(index), _) => row(&rows.scores, index, pcfg.nonterminal_count()),
            });
        values.iter().zip(gradients).map(|(value, gradient)| value * gradient)
    }
}

/// The sum of the exponents of a split's children.
#[inline(always)]
fn sum_exponents(cells: &[Cell], [left, right]: [u32; 2]) -> i32 {
    cells[left as usize].exponent + cells[right as usize].exponent
}

/// The indices, among rows of `size` floats, of the projections of a split's children.
#[inline(always)]
fn get_projection_rows([left, right]: [u32; 2]) -> [usize; 2] {
    [2 * left as usize, 2 * right as usize + 1]
}

/// `sums += factor * first * second`.
#[inline(always)]
fn add_product<V: Vector>(sums: &mut [f32], factor: f32, first: &[f32], second: &[f32]) {
    let factors = as_vectors(first).iter().zip(as_vectors(second));
    for (sum, (first, second)) in as_vectors_mut(sums).iter_mut().zip(factors) {
        let scaled = V::from_array(first).mul(V::splat(factor));
        *sum = scaled.mul_add(V::from_array(second), V::from_array(sum)).to_array();
    }
}

/// Computes the scaled inside scores of `cells`.
struct SumSplits<'a> {
    chart: &'a mut Chart,
    cells: Range<usize>,
    size: usize,
}

impl Kernel for SumSplits<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let (Chart { cells, splits, values, .. }, size) = (self.chart, self.size);
        let projections = &*values.projections;
        for index in self.cells {
            let splits = &splits[cells[index].splits.clone()];
            let exponents = splits.iter().map(|&children| sum_exponents(cells, children));
            let split_exponent = exponents.fold(i32::MIN, i32::max);
            let scores = row_mut(&mut values.scores, index, size);
            scores.fill(0.0);
            for &children in splits {
                let gap = split_exponent - sum_exponents(cells, children);
                if gap <= MAX_EXPONENT_GAP {
                    let [left, right] = get_projection_rows(children);
                    let (left, right) =
                        (row(projections, left, size), row(projections, right, size));
                    add_product::<V>(scores, exp2_whole(-gap), left, right);
                }
            }
            let mut total = V::splat(0.0);
            for scores in as_vectors(scores) {
                total = total.add(V::from_array(scores));
            }
            let cell = &mut cells[index];
            let (weight_shift, score_shift) = (log2_whole(cell.weight), log2_whole(total.sum()));
            cell.weight = cell.weight * exp2_whole(-weight_shift) * exp2_whole(-score_shift);
            cell.split_exponent = split_exponent;
            cell.exponent = split_exponent + weight_shift + score_shift;
            for scores in as_vectors_mut(scores) {
                *scores = V::from_array(scores).mul(V::splat(cell.weight)).to_array();
            }
        }
    }
}

/// Computes the marginals of `cells`, and backpropagates to the projections of their children.
struct SumSplitsBackward<'a> {
    chart: &'a mut Chart,
    cells: Range<usize>,
    size: usize,
}

impl Kernel for SumSplitsBackward<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let (Chart { cells, splits, values, gradients, .. }, size) = (self.chart, self.size);
        let (projections, projection_gradients) =
            (&*values.projections, &mut *gradients.projections);
        for index in self.cells {
            let gradient = row_mut(&mut gradients.scores, index, size);
            cells[index].marginal = dot::<V>(gradient, row(&values.scores, index, size));
            let cell = &cells[index];
            if cell.marginal < MIN_MARGINAL {
                continue;
            }
            for lanes in as_vectors_mut(gradient) {
                *lanes = V::from_array(lanes).keep_above(V::splat(MIN_GRADIENT)).to_array();
            }
            for &children in &splits[cell.splits.clone()] {
                let gap = cell.split_exponent - sum_exponents(cells, children);
                if gap <= MAX_EXPONENT_GAP {
                    let factor = cell.weight * exp2_whole(-gap);
                    let [left, right] = get_projection_rows(children);
                    for (child, sibling) in [(left, right), (right, left)] {
                        let sums = row_mut(projection_gradients, child, size);
                        add_product::<V>(sums, factor, row(projections, sibling, size), gradient);
                    }
                }
            }
        }
    }
}
